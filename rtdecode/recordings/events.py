"""Things that happened during a recording: cues, trials, annotations and triggers."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from rtdecode._core.arrays import Array

# MNE's "BAD_...", BrainVision's "Bad Interval/...", and BIDS's "artefact". Not "badge".
_BAD = re.compile(r"(bad|art[ei]facts?)(?![a-z])", re.IGNORECASE)


@dataclass(frozen=True)
class Event:
    """Something that happened at a known time.

    Attributes
    ----------
    onset : float
        In seconds, on the clock of `Recording.timestamps`.
    duration : float
        In seconds. It is 0 for an instant.
    label : str
        What happened, as its source wrote it.
    source : str
        The stream or table that it came from.
    """

    onset: float
    duration: float
    label: str
    source: str

    @property
    def is_bad(self) -> bool:
        """Whether it marks a span to leave out of training: its label begins with "bad"."""
        return self.duration > 0 and _BAD.match(self.label) is not None


def in_order(events: Iterable[Event]) -> tuple[Event, ...]:
    """By onset. One with no usable onset is dropped, and an unknown duration becomes 0."""
    usable = (
        Event(float(e.onset), float(e.duration) if e.duration > 0 else 0.0, e.label, e.source)
        for e in events
        if math.isfinite(e.onset)
    )
    return tuple(sorted(usable, key=lambda event: event.onset))


def within_bad_spans(events: Iterable[Event], starts: Array, stops: Array) -> Array:
    """Which of the intervals from `starts` to `stops` overlap a bad span."""
    bad = [event for event in events if event.is_bad]
    onsets = np.sort([event.onset for event in bad])
    ends = np.sort([event.onset + event.duration for event in bad])
    begun, ended = np.searchsorted(onsets, stops, "right"), np.searchsorted(ends, starts, "right")
    return np.asarray(begun > ended)
