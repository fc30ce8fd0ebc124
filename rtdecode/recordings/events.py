"""Things that happened during a recording: cues, trials, annotations and triggers."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from rtdecode._core.arrays import Array

# MNE's "BAD_...", BrainVision's "Bad Interval/...", and BIDS's "artefact". Not "badge".
TASK_EVENTS = "rtdecode-task"  # the source of those that a reaching task records

_BAD = re.compile(r"(bad|art[ei]facts?)(?![a-z])", re.IGNORECASE)
_MOST_CODES_A_SECOND = 50  # a channel that changes more often is a measurement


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
        """Whether it marks a span to leave out of training: "BAD_noise", or "artefact"."""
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


def is_marked_bad(events: Sequence[Event], timestamps: Array) -> Array:
    """Which samples lie in a bad span. A span's end is not part of it."""
    if not any(event.is_bad for event in events):
        return np.zeros(len(timestamps), bool)
    times = timestamps + 1e-7  # so that rounding does not move an edge by a sample
    return within_bad_spans(events, times, times)


def code_events(timestamps: Array, codes: Array, source: str) -> list[Event]:
    """An event for each stretch in which a trigger is not at rest, labelled with its code."""
    codes = np.round(np.nan_to_num(codes), 2)  # calibration leaves whole numbers slightly off
    starts = np.append(0, np.flatnonzero(np.diff(codes)) + 1)
    if not 1 < len(starts) <= 3 + _MOST_CODES_A_SECOND * np.ptp(timestamps):
        return []
    onsets, held = timestamps[starts], codes[starts]
    durations = np.diff(onsets, append=timestamps[-1])
    rest = 0 if (held == 0).any() else held[durations.argmax()]
    return [
        Event(onset, duration, f"{code:.10g}", source)
        for onset, duration, code in zip(onsets, durations, held, strict=True)
        if code != rest
    ]
