"""Choosing among settings by their cross-validated r, from sums over each held-out block."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from rtdecode._core.arrays import Array
from rtdecode._core.scores import moves
from rtdecode.predictors.base import Predictor

MUST_GAIN = 0.001  # in mean r, for a further setting, which costs time in every hop

_MAX_SCORED_ROWS = 3000  # neighbouring rows are nearly equal, so more would only cost time
_LEAST_VARIANCE = 1e-10  # of a target's. A prediction that varies less is rounding, and has r = 0.


@dataclass(frozen=True, order=True)
class Choice:
    """One of a method's settings, by name, and a number of components."""

    setting: str
    n_components: int


@dataclass(frozen=True)
class Trial:
    """One setting's latent scores on one held-out block, and the loadings that give targets.

    `member` makes the predictor behind them, from a number of components and a share. It is `None`
    for a method whose fits are too large to keep.
    """

    scores: Array
    loadings: Array
    y_mean: Array
    member: Callable[[int, float], Predictor] | None = None

    def at(self, rows: Array) -> "Trial":
        return replace(self, scores=self.scores[rows])

    def predict(self, n_components: int, rows: slice = slice(None)) -> Array:
        y: Array = self.scores[rows, :n_components] @ self.loadings[:n_components] + self.y_mean
        return y


class Chooser:
    """Finds the average of settings that has the best mean r on any set of the blocks.

    Parameters
    ----------
    trials : list of dict
        For each block, the `Trial` of each setting.
    recorded : list of arrays of shape (n_rows, n_targets)
        For each block, the targets.
    counts : sequence of int or None
        The numbers of components to try, or `None` to use all.
    """

    def __init__(
        self, trials: list[dict[str, Trial]], recorded: list[Array], counts: Sequence[int] | None
    ) -> None:
        self._choices = []
        for setting in trials[0]:
            found = max(len(trial[setting].loadings) for trial in trials)
            numbers = sorted({min(count, found) for count in counts or [found]})
            self._choices += [Choice(setting, number) for number in numbers]
        Y = np.vstack(recorded)
        scored = slice(None, None, -(-len(Y) // _MAX_SCORED_ROWS))
        mean, gain = Y.mean(axis=0), 1 / np.where(moves(Y), Y.std(axis=0), np.inf)

        def products(trial: dict[str, Trial], y: Array) -> Array:
            """Among the choices' predictions, the targets and 1: (targets, values, values)."""
            values = np.ones((y.shape[1], len(self._choices) + 2, len(y[scored])))
            predictions = (trial[c.setting].predict(c.n_components, scored) for c in self._choices)
            for i, poses in enumerate([*predictions, y[scored]]):
                values[:, i] = ((poses - mean) * gain).T
            return values @ values.mT

        with threadpool_limits(1):  # the products are many and small
            sums = [products(*block) for block in zip(trials, recorded, strict=True)]
        self._sums = np.array(sums)

    def choose(self, blocks: Array, n_members: int) -> dict[Choice, float]:
        """Give each setting its best number of components, then greedily build the best average."""
        sums = self._sums[blocks].sum(axis=0)
        moments = sums / sums[0, -1, -1]
        covariance = moments[:, :-1, :-1] - moments[:, :-1, -1:] * moments[:, -1:, :-1]
        covariance = covariance[covariance[:, -1, -1] > _LEAST_VARIANCE]
        if len(covariance) == 0:
            return {self._choices[0]: 1.0}

        alone = np.eye(len(self._choices))
        best_counts: dict[str, int] = {}
        for i in np.argsort(-_mean_r(alone, covariance), kind="stable"):
            best_counts.setdefault(self._choices[i].setting, int(i))
        candidates = list(best_counts.values())
        picked: list[int] = []
        best = -np.inf
        while len(picked) < n_members:
            scores = _mean_r(alone[picked].sum(axis=0) + alone[candidates], covariance)
            gains = scores - MUST_GAIN * ~np.isin(candidates, picked)
            if gains.max() <= best + 1e-9:
                break
            picked.append(candidates[gains.argmax()])
            best = scores[gains.argmax()]
        return {self._choices[i]: times / len(picked) for i, times in Counter(picked).items()}


def _mean_r(mixes: Array, covariance: Array) -> Array:
    """For each row of weights on the choices. In `covariance` the targets follow the choices."""
    with_target = covariance[:, -1, :-1] @ mixes.T
    variance = np.vecdot(mixes @ covariance[:, :-1, :-1], mixes)
    variance = np.where(variance > _LEAST_VARIANCE, variance, np.inf)
    return np.asarray((with_target / np.sqrt(variance * covariance[:, -1, -1:])).mean(axis=0))
