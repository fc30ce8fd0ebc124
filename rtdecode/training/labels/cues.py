"""Labels of states: from a recording's events, a button or a channel of codes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import RecordingError
from rtdecode._core.scores import standardised
from rtdecode._core.targets import Target, TargetSpec
from rtdecode._core.words import listed
from rtdecode.model.heads import MOST_STATES, StateHead
from rtdecode.recordings.events import Event, is_instant
from rtdecode.recordings.recording import Recording, Track
from rtdecode.training.examples import UNKNOWN, Examples

_LABEL_HZ = 100.0
_BRIEF_SECONDS, LONGEST_CUE_SECONDS = 0.5, 10.0  # of a state that an instant begins
_LONGEST_DELAY_SECONDS = 1.0


def state_spec(names: Sequence[str]) -> TargetSpec:
    return TargetSpec(tuple(Target(name, is_marker=False) for name in names))


def source_of(name: str) -> str:
    """The channel that a state such as "trigger=3" or "button" would be read from."""
    return name.rpartition("=")[0] or name


def with_state_tracks(
    recording: Recording, names: Sequence[str], insist: bool = False
) -> Recording:
    """With a track for each state, which is 1 while that is cued and otherwise 0.

    If it shows none of them it stays as it is, unless we `insist` on them all.
    """
    if not names:
        return recording
    times = np.unique(recording.timestamps[:: max(int(recording.rate / _LABEL_HZ), 1)])
    cued = {name: _is_cued(recording, name, times) for name in names}
    if insist and (missing := [name for name, found in cued.items() if not found.any()]):
        labels = list(dict.fromkeys(event.label for event in recording.events))
        raise RecordingError(
            f"{recording.name} never shows the state {missing[0]}. Its events are: "
            f"{listed(labels, 16)}. A state is one of those, a button's channel, or a channel's "
            "code, as in trigger=1. If the cues are in a file of their own, add `events`."
        )
    if not any(found.any() for found in cued.values()):
        return recording
    kept = [track for track in recording.tracks if track.target.name not in names]
    added = [
        Track(Target(name, False), times, 1.0 * found[:, None]) for name, found in cued.items()
    ]
    return replace(recording, tracks=(*kept, *added))


def _is_cued(recording: Recording, name: str, times: Array) -> Array:
    is_cued = np.zeros(len(times), bool)
    for event, end in _spans(recording.events, name):
        is_cued[slice(*np.searchsorted(times, [event.onset, end]))] = True
    channel = name if recording.has_track(name) else source_of(name)
    if is_cued.any() or not recording.has_track(channel):
        return is_cued
    track = recording.track(channel)
    held = np.searchsorted(np.maximum.accumulate(track.timestamps), times, "right") - 1
    values = np.nan_to_num(track.values[:, 0])[held.clip(0)] * (held >= 0)
    if channel == name:  # a button
        if 2 < len(codes := np.unique(values)) <= MOST_STATES and (codes % 1 == 0).all():
            named = listed([f"{name}={code:g}" for code in codes if code])
            raise RecordingError(
                f"{name} holds several codes. Name those that are states: {named}."
            )
        return np.asarray(values > (values.min() + values.max()) / 2)
    try:
        return np.asarray(np.abs(values - float(name.rpartition("=")[2])) < 0.01)
    except ValueError:
        return is_cued


def _spans(events: Sequence[Event], label: str) -> list[tuple[Event, float]]:
    """Each event of that label with its end. An instant lasts until its source's next event.

    If that has the same label, as with a marker for each click, it is brief.
    """
    spans, following = [], dict[str, Event]()
    for event in reversed(events):
        if event.label == label:
            seconds, later = event.duration, following.get(event.source)
            if is_instant(event):
                seconds = _BRIEF_SECONDS
                if later and later.label != label:
                    seconds = min(later.onset - event.onset, LONGEST_CUE_SECONDS)
            spans.append((event, event.onset + seconds))
        if not event.is_bad:
            following[event.source] = event
    return spans


def cued_states(recording: Recording, names: Sequence[str], rows: Array) -> Array:
    """The number of the state, or `UNKNOWN`, at samples of a recording `with_state_tracks`."""
    return states_of(recording.positions_if_known(state_spec(names), rows))


def states_of(indicators: Array) -> Array:
    """From a column for each state other than rest."""
    numbers = np.where(
        indicators.max(axis=1) > 0.5, np.nan_to_num(indicators).argmax(axis=1) + 1, 0
    )
    return np.where(np.isnan(indicators).any(axis=1), UNKNOWN, numbers)


def indicators_of(states: Array, n_names: int) -> Array:
    return np.asarray(states[:, None] == np.arange(1, n_names + 1), float)


def with_cues(examples: Examples, recordings: Sequence[Recording], head: StateHead) -> Examples:
    """With the states that were cued in their recordings, as late as the head says they show."""
    rows = (examples.newest_samples[examples.sources == n] for n in range(len(recordings)))
    states = [
        cued_states(each, head.names, own) for each, own in zip(recordings, rows, strict=True)
    ]
    return with_states(examples, np.concatenate(states), head)


def with_states(examples: Examples, cued: Array, head: StateHead) -> Examples:
    states = _delayed(cued, examples, round(head.delay_seconds / examples.settings.bin_seconds))
    Y = examples.Y if head.predictor else indicators_of(states, len(head.names))
    return replace(examples, states=states, Y=Y)


def response_delay(examples: Examples, cued: Array) -> float:
    """In seconds: the delay of the cues with which single bins correlate best."""
    step = examples.settings.bin_seconds
    delays = range(round(_LONGEST_DELAY_SECONDS / step) + 1)
    labels = [standardised(indicators_of(_delayed(cued, examples, d), cued.max())) for d in delays]
    bins = standardised(examples.bins[examples.X.index].reshape(len(cued), -1))
    products = bins.T @ np.hstack(labels, dtype=np.float32) / len(cued)
    # The fourth power lets the few features that respond count for more than the many that do not.
    return step * int((products**4).sum(axis=0).reshape(len(delays), -1).sum(axis=1).argmax())


def _delayed(states: Array, examples: Examples, n_bins: int) -> Array:
    index = examples.X.index
    return np.asarray(states[np.searchsorted(index, index - n_bins)])
