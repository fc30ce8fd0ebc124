"""Evaluations of several methods or models on the same frames, and how they differ."""

from typing import Any

import numpy as np

from rtdecode._core.errors import InputError
from rtdecode._core.words import listed
from rtdecode.evaluation.scores.intervals import SCORES, Difference
from rtdecode.evaluation.scores.scoring import Evaluation, plain


class Comparison(dict[str, Evaluation]):
    """A dict of evaluations by name, which gives paired intervals for their differences.

    `compare` returns one. To compare models of your own, evaluate each on the same recording,
    and pass the results as to `dict`: `Comparison(old=first, new=second)`.
    """

    def difference(self, method: str, other: str, score: str = "r") -> Difference:
        """One method's mean score minus another's.

        Each resample draws the same blocks of time for both, so what is hard for both cancels.
        The interval says what these two trained models would do on more data like this. It does
        not include how the models would change with other training data.

        Parameters
        ----------
        method, other : str
            Two of the names.
        score : {"r", "r2", "q2", "rmse"}, default="r"

        Returns
        -------
        Difference
            Its `value`, the 95% interval from `low` to `high`, and the two-sided `p`. They are
            not corrected for the number of differences that you look at.
        """
        for name, choices in ((method, self), (other, self), (score, SCORES)):
            if name not in choices:
                raise InputError(f"There is no {name!r} here. Use one of {listed([*choices], 24)}.")
        ours, theirs = self[method], self[other]
        if not np.array_equal(ours.recorded, theirs.recorded, equal_nan=True):
            raise InputError(
                f"{method} and {other} were not scored on the same movement. Evaluate both on "
                "one stretch, with models that have the same targets, lead and hop."
            )
        return ours.scores[score].minus(theirs.scores[score])

    def as_dict(self) -> dict[str, Any]:
        """Give the results as plain values, ready for JSON.

        Returns
        -------
        dict
            By method, its `Evaluation.as_dict`, with "differences" added: for each other method
            and each score, the "value", "interval" and "p" of this one minus the other.
        """

        def described(method: str, other: str, score: str) -> dict[str, Any]:
            value, low, high, p = self.difference(method, other, score)
            return {"value": plain(value), "interval": plain([low, high]), "p": plain(p)}

        summary = {method: evaluation.as_dict() for method, evaluation in self.items()}
        for method, own in summary.items():
            own["differences"] = {
                other: {score: described(method, other, score) for score in SCORES}
                for other in self
                if other != method
            }
        return summary
