"""A recording's frames on its real clock, with the outages between them, its faults and events."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.frame import Status
from rtdecode.recordings import clock
from rtdecode.recordings.events import TASK_EVENTS
from rtdecode.recordings.operator_log import Kind, kind_and_text
from rtdecode.recordings.recording import Recording
from rtdecode.recordings.task_log import in_words


class Mark(NamedTuple):
    """Something to show on a timeline. `kind` is a `Kind` of the event log, or "event"."""

    seconds: float
    duration: float
    kind: str
    text: str


@dataclass(frozen=True, eq=False)
class Slots:
    """One slot for each frame, and one for each hop of an outage.

    Attributes
    ----------
    frame : int array of shape (n_slots,)
        The slot's frame, or in an outage the last one before it.
    is_outage : bool array of shape (n_slots,)
    seconds : array of shape (n_slots,)
        Since the recording's first sample. They never fall.
    """

    frame: Array
    is_outage: Array
    seconds: Array

    @classmethod
    def of(cls, recording: Recording, rows: Array, hop_seconds: float) -> Self:
        """`rows` are the frames' newest samples."""
        seconds = np.maximum.accumulate(clock.elapsed(recording.timestamps)[rows])
        seconds += 1 / recording.rate
        waits = np.diff(seconds, append=seconds[-1])
        is_hole = waits > hop_seconds + clock.HOLE_SECONDS
        counts = np.where(is_hole, np.round(waits / hop_seconds), 1).astype(int)
        frame = np.repeat(np.arange(len(rows)), counts)
        hops_since = np.arange(len(frame)) - (np.cumsum(counts) - counts)[frame]
        return cls(frame, hops_since > 0, seconds[frame] + hops_since * hop_seconds)

    def at(self, seconds: float) -> int:
        """The newest slot at that time."""
        return max(int(np.searchsorted(self.seconds, seconds + 1e-6)) - 1, 0)

    def statuses(self, status: Array, which: slice = slice(None)) -> Array:
        """From the frames' to the slots'."""
        return np.where(self.is_outage[which], Status.STALLED.value, status[self.frame[which]])


def fault_marks(slots: Slots, status: Array, hop_seconds: float) -> list[Mark]:
    """One for each stretch that was not ok, after the warm-up."""
    names, codes = np.unique(status, return_inverse=True)
    codes = np.where(slots.is_outage, len(names), codes[slots.frame])
    marks = []
    for start, stop in pairwise([0, *(np.flatnonzero(np.diff(codes)) + 1).tolist(), len(codes)]):
        name = "no samples" if slots.is_outage[start] else str(names[codes[start]])
        if name not in (Status.OK, Status.WARMING_UP):
            seconds = float(slots.seconds[start])
            duration = float(slots.seconds[stop - 1]) - seconds + hop_seconds
            text = f"{name.replace('_', ' ').capitalize()} for {duration:.1f} s."
            marks.append(
                Mark(seconds, duration, Kind.CONTROL if name == Status.HELD else Kind.FAULT, text)
            )
    return marks


def event_marks(recording: Recording) -> list[Mark]:
    """An event before the first sample is put at the start, and one after the last at the end."""
    times, elapsed = recording.timestamps, clock.elapsed(recording.timestamps)
    onsets = np.array([event.onset for event in recording.events])
    seconds = np.where(onsets < times[0], 0.0, elapsed[-1])
    for rows in reversed(clock.segments(times)):  # a time that recurs counts where it first did
        rising = np.maximum.accumulate(times[rows])
        within = (rising[0] <= onsets) & (onsets <= rising[-1])
        seconds[within] = np.interp(onsets[within], rising, elapsed[rows])
    marks = []
    for event, at in zip(recording.events, seconds.tolist(), strict=True):
        kind, text = kind_and_text(event)
        text = in_words(text) if event.source == TASK_EVENTS else text
        marks.append(Mark(at, event.duration, kind or "event", text))
    return marks
