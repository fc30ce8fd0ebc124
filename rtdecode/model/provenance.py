"""The part of a model that says how it was trained. Decoding does not depend on it."""

import datetime
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.parts import Count, OneOf, Part, Shape
from rtdecode._core.words import listed

RELIABLE_SECONDS = 60.0  # of training data
_LONGEST_HISTORY = 1000


@dataclass(frozen=True)
class Revision(Part):
    """One update of a model.

    Attributes
    ----------
    number : int
        Counted from 1.
    kind : {"learned", "learned live", "aligned", "refitted", "kept"}
        The last three used no new labels. A model is "refitted" for other channels, and "kept" as
        it was if nothing would have made it better.
    date : str
    recordings : tuple of str
        The names of the recordings, or of the stream.
    seconds : float
        How much data it used.
    r2_before, r2_after : float or None
        The mean R² on the new movement, of predictions made without training on it.
    old_weight : float or None
        What validation chose to multiply the older examples' weights by.
    notes : tuple of str
        What it found, for the user to read.
    """

    number: Count
    kind: Annotated[str, OneOf("learned", "learned live", "aligned", "refitted", "kept")]
    date: str
    recordings: tuple[str, ...]
    seconds: float
    r2_before: float | None = None
    r2_after: float | None = None
    old_weight: float | None = None
    notes: tuple[str, ...] = ()

    @property
    def described(self) -> str:
        text = f"{self.date}: {self.kind}, {self.seconds:.0f} s of {listed(self.recordings)}"
        if self.r2_before is not None and self.r2_after is not None:
            text += f"; R² {self.r2_before:.2f} before, {self.r2_after:.2f} after"
        elif self.r2_after is not None:
            text += f"; R² {self.r2_after:.2f} at the end"
        if self.old_weight is not None:
            text += f"; older examples weighted by {self.old_weight:g}"
        return text


@dataclass(frozen=True, eq=False)
class Provenance(Part):
    """How a model was trained, and how well it scored.

    Attributes
    ----------
    method : str
    choices : tuple of str
        The settings that cross-validation chose.
    cv_r, chance_r : float
        The cross-validated mean r, and the r that chance stays below.
    seconds : float
        How much data was trained on.
    recordings : tuple of str
        Their names, with a folder only where that tells two apart.
    simulated : bool
        Whether any of them was simulated.
    channel_faults : dict of str to str
        What is wrong with each channel that is not read.
    notes : tuple of str
        What training found, for the user to read.
    fingerprints : array of shape (n,)
        Hashes of about one sample a second, by which the training data is recognised.
    version, date : str
        The release that trained it, and the day.
    history : tuple of Revision
        The updates since then, oldest first. `cv_r` is from the last one that learned.
    identities : tuple of str
        For a model from a file of an earlier format: the `model_id` by which the recordings of that
        release know it, and last its present one.
    failed_test : bool
        Whether it was tested in a task, frozen and with no help, and hit no more than chance does.
    subjects, recorded_on : tuple of str
        The codes and the days of all that it has learned from or been aligned to, as far as known.
    """

    method: str
    choices: tuple[str, ...]
    cv_r: float
    chance_r: float
    seconds: float
    recordings: tuple[str, ...]
    simulated: bool
    channel_faults: dict[str, str]
    notes: tuple[str, ...]
    fingerprints: Annotated[Array, Shape("hashes", dtypes=(np.int64,))]
    version: str
    date: str
    history: tuple[Revision, ...] = ()
    identities: tuple[str, ...] = ()
    failed_test: bool = False
    subjects: tuple[str, ...] = ()
    recorded_on: tuple[str, ...] = ()

    @property
    def bad_channels(self) -> tuple[str, ...]:
        """`channel_faults` in words, such as "ch3 (noisy)"."""
        return tuple(f"{name} ({why})" for name, why in self.channel_faults.items())

    @property
    def beats_chance(self) -> bool:
        return self.cv_r > self.chance_r and not self.failed_test

    def revised(self, kind: str, names: Iterable[str], seconds: float, **found: Any) -> Self:
        """With one more entry in the history, which has those fields. The oldest make room."""
        number, today = (
            self.history[-1].number + 1 if self.history else 1,
            datetime.date.today().isoformat(),
        )
        revision = Revision(number, kind, today, tuple(names), seconds, **found)
        return replace(self, history=(*self.history, revision)[-_LONGEST_HISTORY:])

    @property
    def is_reliable(self) -> bool:
        return self.seconds >= RELIABLE_SECONDS
