"""Pairing a running decoder's features with motion and cues, which have their own timestamps."""

from collections import deque
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.frame import Frame, Status
from rtdecode.decoding.decoder import Decoder
from rtdecode.model.model import Model
from rtdecode.recordings.arrays import recording_from_arrays
from rtdecode.recordings.events import Event, in_order
from rtdecode.recordings.recording import Recording, Track
from rtdecode.training.examples import UNKNOWN
from rtdecode.training.labels.cleaning import clean_targets
from rtdecode.training.labels.cues import LONGEST_CUE_SECONDS, cued_states, with_state_tracks

_WAIT_SECONDS = 1.0  # for the motion to arrive, and for a spike in it to show itself as one
_BATCH_SECONDS = 2.0
_CONTEXT_SECONDS = 60.0  # of motion, from which the cleaning learns what is usual


class TimeBin(NamedTuple):
    """The newest time bin at one frame. `number` counts the bins, so that a lost one shows."""

    number: int
    time: float
    values: Array
    is_ok: bool


class BinPicker:
    """Shown every frame of a decoder from its first, it picks those that end a bin."""

    def __init__(self, model: Model) -> None:
        self._every, self._hops = model.features.hops_per_bin, 0

    def step(self, decoder: Decoder, frame: Frame) -> TimeBin | None:
        self._hops += 1
        if self._hops % self._every:
            return None
        values, is_ok = decoder.tensor[..., -1].T.copy(), frame.status is Status.OK
        return TimeBin(self._hops // self._every, frame.time, values, is_ok)


class Pairing:
    """Gives each time bin its pose and state, from motion and cues that are read as in training.

    A state is known only during a cue and for a while after it. Otherwise all that the person does
    of their own accord would be learned as rest.
    """

    def __init__(self, model: Model) -> None:
        self._spec, self._features = model.target_spec, model.features
        self._tracks: dict[str, Track] = {}
        self._states, self._events = model.states[1:], list[Event]()
        self._waiting: deque[TimeBin] = deque()
        self._next = self._whole_from = 1
        step = model.features.bin_seconds
        # A marker's state lasts until the next marker, so that must be waited for.
        ahead = max(self._spec.lead_seconds, LONGEST_CUE_SECONDS if self._states else 0)
        self._n_held_back = round((_WAIT_SECONDS + ahead) / step)
        self._batch = max(2, round(_BATCH_SECONDS / step))

    def add_motion(self, piece: Track) -> None:
        """The next samples of one target, on the time bins' clock."""
        times, values = piece.timestamps, piece.values
        if earlier := self._tracks.get(piece.target.name):
            times, values = (
                np.append(earlier.timestamps, times),
                np.vstack([earlier.values, values]),
            )
        times, values = times[np.isfinite(times)], values[np.isfinite(times)]
        if len(times):
            # Where the clock was set back, the later samples win.
            is_rising = np.append(times[:-1] < np.minimum.accumulate(times[::-1])[::-1][1:], True)
            kept = is_rising & (times > times[-1] - _CONTEXT_SECONDS)
            track = replace(piece, timestamps=times[kept], values=values[kept])
            self._tracks[piece.target.name] = track

    def add_event(self, event: Event) -> None:
        """The next one, on the time bins' clock."""
        since = event.onset - _CONTEXT_SECONDS
        self._events = [*(e for e in self._events if e.onset + e.duration > since), event]

    def add_bin(self, time_bin: TimeBin) -> tuple[Array, Array, Array] | None:
        """Now and then, the bins, poses and states of earlier time bins, for `Learner.add`."""
        if time_bin.number != self._next:
            self._whole_from = time_bin.number + self._features.n_bins
        self._next = time_bin.number + 1
        self._waiting.append(
            time_bin._replace(is_ok=time_bin.is_ok and time_bin.number >= self._whole_from)
        )
        if len(self._waiting) < self._n_held_back + self._batch:
            return None
        ready = [self._waiting.popleft() for _ in range(self._batch)]
        _, times, bins, is_ok = map(np.array, zip(*ready, strict=True))
        poses = np.full((len(ready), len(self._spec.coordinates)), np.nan)
        states = np.full(len(ready), UNKNOWN)
        if is_ok.any():
            labels = self._labels_up_to(times[is_ok])
            rows = np.searchsorted(labels.timestamps, times[is_ok])
            needed = {self._spec.relative_to, *(t.name for t in self._spec.targets)} - {""}
            if all(map(labels.has_track, needed)):
                poses[is_ok] = clean_targets(labels, self._spec)[0].positions(self._spec, rows)
            if self._states:
                states[is_ok] = cued_states(labels, self._states, rows)
        return bins, poses, states

    def forget_waiting(self) -> None:
        """The time bins that wait for their motion are not to be learned from."""
        self._waiting = deque(time_bin._replace(is_ok=False) for time_bin in self._waiting)

    def _labels_up_to(self, times: Array) -> Recording:
        """Labels belong to a recording, so one with no signal carries these."""
        earlier = times.min() - np.arange(0, LONGEST_CUE_SECONDS, self._features.bin_seconds)
        carrier = replace(
            recording_from_arrays(np.zeros((2, 1)), 100),
            timestamps=np.union1d(earlier, times),
            tracks=tuple(self._tracks.values()),
            events=in_order(self._events),
        )
        return with_state_tracks(carrier, self._states)
