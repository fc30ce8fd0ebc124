"""Trials, found from a recording's events and cut from one continuous decode."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import InputError
from rtdecode._core.scores import mean_score
from rtdecode._core.words import listed
from rtdecode.evaluation.scores.intervals import Score, score_values, with_intervals
from rtdecode.recordings import clock
from rtdecode.recordings.events import Event, bad_span_edges
from rtdecode.recordings.recording import Recording
from rtdecode.training.inputs import as_names

LEAST_TRIAL_SECONDS = 0.25  # a shorter event is a pulse, which marks an instant
LONGEST_INSTANT_SECONDS = 10.0  # so that the last trial before a break does not include the break
MOST_OVERLAP = 30  # windows that hold one moment, on average

_OWN_SOURCES = ("rtdecode-log", "rtdecode-task")  # the operator's log, and a task's own records
# What recording programs write where a file starts or was joined.
_NO_CONDITION = re.compile(r"(new segment|edge|boundary)(?![a-z])", re.IGNORECASE)
_LEAST_SCORED_SHARE = 0.5  # of a trial's frames
_LEAST_FRAMES = 3
_SHARE_TOO_SHORT = (
    0.1  # of the trials, so that one that was broken off does not shorten the average
)


class Span(NamedTuple):
    """A trial before it is scored. `start` and `stop` are in seconds from its event's `onset`."""

    condition: str
    onset: float
    start: float
    stop: float


class Frames(NamedTuple):
    """A continuous decode. `times` are those of the movement that each frame predicts."""

    times: Array
    seconds: Array
    is_ok: Array
    decoded: Array
    recorded: Array
    moving: Array  # which coordinates move at all
    hop_seconds: float


@dataclass(frozen=True, eq=False)
class Trial:
    """One trial's part of a decode.

    Attributes
    ----------
    number : int
        Its place among the trials that were found, from 1. Those that were left out count too.
    condition : str
        Its event's label.
    onset : float
        Its event's time, on the recording's clock.
    seconds : float
        The same, from the start of the file.
    duration : float
    frames : slice
        Its rows in the evaluation's `decoded` and `recorded`.
    ok_share : float
        The share of those frames that were ok.
    scores : dict of str to float
        "r", "r2", "q2" and "rmse", each a mean over the coordinates that move in this trial.
        RMSE also counts those that rest in it, and move elsewhere.
    """

    number: int
    condition: str
    onset: float
    seconds: float
    duration: float
    frames: slice
    ok_share: float
    scores: dict[str, float]


@dataclass(frozen=True, eq=False)
class Condition:
    """All the trials with one label.

    Attributes
    ----------
    trials : tuple of Trial
    scores : dict of str to Score
        Of all their frames together. The intervals come from drawing runs of whole trials, and
        need four trials or more.
    times : array of shape (n_times,)
        Seconds from the event, for as long as nine trials in ten last.
    decoded, recorded : array of shape (n_times, n_coordinates)
        The average paths of those trials.
    decoded_sd, recorded_sd : array of shape (n_times, n_coordinates)
        The trials' standard deviation around them.
    """

    trials: tuple[Trial, ...]
    scores: dict[str, Score]
    times: Array
    decoded: Array
    recorded: Array
    decoded_sd: Array
    recorded_sd: Array


class ScoredTrials(NamedTuple):
    trials: tuple[Trial, ...]
    conditions: dict[str, Condition]
    left_out: dict[str, int]  # how many trials, for each reason


def find_trials(
    recording: Recording,
    conditions: Sequence[str] | None = None,
    window: tuple[float, float] | None = None,
) -> list[Span]:
    """The trials that the recording's events mark, as `evaluate` describes."""
    labels = [str(label) for label in as_names(conditions)]
    events = [event for event in recording.events if event.source not in _OWN_SOURCES]
    usual = [
        e for e in events if e.label.strip() and not (e.is_bad or _NO_CONDITION.match(e.label))
    ]
    if missing := sorted(set(labels) - {event.label.strip() for event in events}):
        found = list(dict.fromkeys(event.label.strip() for event in usual))
        raise InputError(
            f"{recording.name} has no event {listed(missing)} in this stretch. Its labels are: "
            f"{listed(found, 24)}. Change `conditions`."
        )
    chosen = [event for event in events if event.label.strip() in labels] if labels else usual
    if window is not None:
        start, stop = _checked(window)
        if not chosen:
            raise InputError(
                f"{recording.name} has no events to cut trials at. Leave out `window`."
            )
        if len(chosen) * (stop - start) > MOST_OVERLAP * recording.seconds:
            raise InputError(
                f"{len(chosen)} trials of {stop - start:g} s would cover {recording.name} more "
                f"than {MOST_OVERLAP} times. Shorten `window`, or pick events with `conditions`."
            )
        spans = [Span(event.label.strip(), event.onset, start, stop) for event in chosen]
    else:
        spans = [
            Span(event.label.strip(), event.onset, 0.0, length)
            for _, own in groupby(sorted(chosen, key=lambda e: e.source), lambda e: e.source)
            for event, length in _with_lengths(list(own))
        ]
    # A file may hold one trial twice, as a trigger and as an annotation.
    distinct = {(round(span.onset, 3), span.condition): span for span in spans}
    return [distinct[key] for key in sorted(distinct)]


def score_trials(spans: Sequence[Span], events: Sequence[Event], frames: Frames) -> ScoredTrials:
    """Score each trial and each condition. `events` are searched for bad spans."""
    if not spans:
        return ScoredTrials((), {}, {})
    starts = np.array([span.onset + span.start for span in spans])
    stops = np.array([span.onset + span.stop for span in spans])
    is_known = np.asarray(~np.isnan(frames.recorded).any(axis=1))
    is_bad = overlap_bad_spans(events, starts, stops)
    times, stretches = _never_falling(frames.times)
    trials, left_out = [], Counter[str]()
    edges = zip(spans, starts, stops, is_bad, strict=True)
    for number, (span, start, stop, bad) in enumerate(edges, start=1):
        found = _rows_between(times, stretches, start, stop, frames.hop_seconds)
        least = max(_LEAST_FRAMES, _LEAST_SCORED_SHARE * (stop - start) / frames.hop_seconds)
        if not found:
            left_out["not wholly within the decoded span"] += 1
        elif len(found) > 1:
            left_out["at a time that the clock gave twice"] += 1
        elif bad:
            left_out["overlapping a bad span"] += 1
        elif is_known[found[0]].sum() < least:
            left_out["with too little signal or movement"] += 1
        else:
            trials.append(_trial(number, span, found[0], is_known, frames))

    by_label = defaultdict(list)
    for trial in trials:
        by_label[trial.condition].append(trial)
    start_of = {span.condition: span.start for span in spans}
    conditions = {
        label: _condition(by_label[label], start_of[label], is_known, frames._replace(times=times))
        for label in sorted(by_label, key=_natural_order)
    }
    return ScoredTrials(tuple(trials), conditions, dict(left_out))


def overlap_bad_spans(events: Sequence[Event], starts: Array, stops: Array) -> Array:
    """Which intervals do: more spans have begun by their stop than have ended by their start."""
    onsets, ends = bad_span_edges(events)
    return np.asarray(np.searchsorted(onsets, stops) > np.searchsorted(ends, starts, "right"))


def plain_trial(trial: Trial) -> dict[str, Any]:
    """As values that JSON can hold."""
    scores = {name: None if math.isnan(value) else value for name, value in trial.scores.items()}
    named = ("number", "condition", "onset", "seconds", "duration", "ok_share")
    return {name: getattr(trial, name) for name in named} | scores


def _checked(window: tuple[float, float]) -> tuple[float, float]:
    edges = np.asarray(window, float)
    if edges.shape != (2,) or not -math.inf < edges[0] < edges[1] < math.inf:
        raise InputError(
            f"`window` is {window}. Give its start and then its end, in seconds from each event, "
            "such as -0.5 and 2."
        )
    return float(edges[0]), float(edges[1])


def _with_lengths(events: list[Event]) -> list[tuple[Event, float]]:
    """An instant lasts until the next of these events, and the last one as long as is usual."""
    onsets = np.unique([event.onset for event in events])
    waits = np.minimum(np.diff(onsets), LONGEST_INSTANT_SECONDS)
    waits = np.append(waits, np.median(waits) if len(waits) else LONGEST_INSTANT_SECONDS)
    until_next = dict(zip(onsets.tolist(), waits.tolist(), strict=True))
    return [
        (
            event,
            event.duration if event.duration >= LEAST_TRIAL_SECONDS else until_next[event.onset],
        )
        for event in events
    ]


def _never_falling(times: Array) -> tuple[Array, list[slice]]:
    """The times without their jitter, and the stretches between backward steps of the clock."""
    stretches = clock.segments(times)
    return np.concatenate([np.maximum.accumulate(times[rows]) for rows in stretches]), stretches


def _rows_between(
    times: Array, stretches: list[slice], start: float, stop: float, hop: float
) -> list[slice]:
    """The frames from `start` to `stop`, in each stretch that covers that time."""
    return [
        slice(*(rows.start + np.searchsorted(times[rows], [start, stop])).tolist())
        for rows in stretches
        if times[rows.start] - 2 * hop <= start and stop <= times[rows.stop - 1] + 2 * hop
    ]


def _trial(number: int, span: Span, rows: slice, is_known: Array, frames: Frames) -> Trial:
    pair = frames.decoded[rows][is_known[rows]], frames.recorded[rows][is_known[rows]]
    return Trial(
        number,
        span.condition,
        span.onset,
        round(float(frames.seconds[rows.start] + span.onset - frames.times[rows.start]), 6),
        span.stop - span.start,
        rows,
        float(frames.is_ok[rows].mean()),
        {name: mean_score(values) for name, values in score_values(*pair, frames.moving).items()},
    )


def _condition(trials: list[Trial], start: float, is_known: Array, frames: Frames) -> Condition:
    own = [trial.frames.start + np.flatnonzero(is_known[trial.frames]) for trial in trials]
    rows, firsts = np.concatenate(own), np.cumsum([0, *map(len, own[:-1])])
    spread_over = trials[-1].seconds - trials[0].seconds + trials[-1].duration
    scores = with_intervals(
        frames.decoded[rows], frames.recorded[rows], spread_over, firsts, frames.moving
    )

    # The mean would jump wherever a trial ended, so all that are averaged last to its end.
    length = np.quantile([trial.duration for trial in trials], _SHARE_TOO_SHORT, method="lower")
    averaged = [(t, known) for t, known in zip(trials, own, strict=True) if t.duration >= length]
    hop = frames.hop_seconds
    times = start + hop * np.arange(max(1, round(length / hop)))
    paths = np.full((len(averaged), len(times), 2, frames.decoded.shape[1]), np.nan)
    for path, (trial, known) in zip(paths, averaged, strict=True):
        since = frames.times[known] - trial.onset
        nearest = np.searchsorted((since[1:] + since[:-1]) / 2, times)
        is_near = np.abs(since[nearest] - times) <= hop
        at = known[nearest[is_near]]
        path[is_near] = np.stack([frames.decoded[at], frames.recorded[at]], axis=1)
    counts = (~np.isnan(paths)).sum(axis=0)
    mean = np.nansum(paths, axis=0) / np.where(counts, counts, np.nan)
    variance = np.nansum(np.square(paths - mean), axis=0) / np.where(counts > 1, counts - 1, np.nan)
    sd = np.sqrt(variance)
    return Condition(tuple(trials), scores, times, mean[:, 0], mean[:, 1], sd[:, 0], sd[:, 1])


def _natural_order(label: str) -> list[tuple[str, int, str]]:
    """Puts "target 2" before "target 10"."""
    parts = re.findall(r"([^0-9]*)0*([0-9]*)", label.casefold())
    return [(text, len(digits), digits) for text, digits in parts]
