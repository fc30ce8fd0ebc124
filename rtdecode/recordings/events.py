"""Things that happened during a recording: cues, trials, annotations and triggers."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rtdecode._core.arrays import Array

TASK_EVENTS = "rtdecode-task"  # the source of those that a reaching task records

# MNE's "BAD_...", which it exports to BrainVision as a comment, BrainVision's "Bad Interval/...",
# and BIDS's "artefact", also as "artifact" or "Artefakt". Not "badge".
_BAD = re.compile(r"(comment/)?(bad|art[ei]fa[ck]t[se]?)(?![a-z])", re.IGNORECASE)
_EDGE = re.compile(r"(.*?)[\W_]+(?:(start|begin|onset|on)|end|stop|offset|off)", re.IGNORECASE)
_LONGEST_INSTANT_SECONDS = 0.0101  # BrainVision gives an instant the length of one sample
_AROUND_BAD_INSTANT_SECONDS = 0.5  # a mark by hand is about this near to what it means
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
        """Whether it marks a span to leave out of training: "BAD_noise", or "artefact".

        If it has no duration, the span is the second around its onset.
        """
        return _BAD.match(self.label) is not None


def in_order(events: Iterable[Event]) -> tuple[Event, ...]:
    """By onset. One with no usable onset is dropped, and an unknown duration becomes 0."""
    usable = (
        Event(float(e.onset), float(e.duration) if e.duration > 0 else 0.0, e.label, e.source)
        for e in events
        if math.isfinite(e.onset)
    )
    return _with_bad_edges_joined(sorted(usable, key=lambda event: event.onset))


def _with_bad_edges_joined(events: list[Event]) -> tuple[Event, ...]:
    """A stream of text has no durations, so there "artefact start" lasts until "artefact end"."""
    begun: dict[tuple[str, str], int] = {}
    for i, event in enumerate(events):
        if event.is_bad and is_instant(event) and (edge := _EDGE.fullmatch(event.label)):
            kind, is_start = (event.source, edge[1].casefold()), edge[2] is not None
            if is_start:
                begun.setdefault(kind, i)
            elif (first := begun.pop(kind, None)) is not None:
                events[first] = replace(events[first], duration=event.onset - events[first].onset)
    return tuple(events)


def is_instant(event: Event) -> bool:
    return not event.duration > _LONGEST_INSTANT_SECONDS


def bad_span_edges(events: Iterable[Event]) -> tuple[Array, Array]:
    """When the bad spans begin, and when they end. Each is sorted by itself."""
    bad = [event for event in events if event.is_bad]
    margins = _AROUND_BAD_INSTANT_SECONDS * np.array([is_instant(event) for event in bad])
    onsets = np.array([event.onset for event in bad])
    durations = np.nan_to_num([event.duration for event in bad])
    return np.sort(onsets - margins), np.sort(onsets + durations + margins)


def within_bad_spans(events: Iterable[Event], starts: Array, stops: Array) -> Array:
    """Which of the intervals from `starts` to `stops` overlap a bad span."""
    onsets, ends = bad_span_edges(events)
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


def marker_events(timestamps: Array, samples: Iterable[Any], source: str) -> list[Event]:
    """An instant for each sample of a stream of words or codes, unless it is empty."""
    labels = (
        " ".join(
            value if isinstance(value, str) else f"{value:.10g}" for value in row if value != ""
        )
        for row in samples
    )
    pairs = zip(timestamps, labels, strict=True)
    return [Event(onset, 0.0, label, source) for onset, label in pairs if label]
