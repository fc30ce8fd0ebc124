"""From what an amplifier wrote to one recording, in the same way for every amplifier.

An amplifier writes streams, each with its own channels and rate, and events. All are on its one
clock. A stream may be spread over several files, by time or by channel.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import RecordingError
from rtdecode._core.limits import MAX_TARGET_VALUES
from rtdecode._core.words import listed
from rtdecode.recordings import clock
from rtdecode.recordings.assembly import assembled, signals_in, tracks_and_triggers
from rtdecode.recordings.channel_kinds import Channel, why_not_brain
from rtdecode.recordings.events import Event, in_order
from rtdecode.recordings.recording import Recording, Track
from rtdecode.recordings.samples import Samples, SamplesInFile, Stretches


@dataclass(frozen=True, eq=False)
class Stream:
    """The samples `rows` were taken at the times `onsets`, and the others follow at `rate`.

    `rows` begins with 0. A stream that `may_be_movement` does not say what it records, so its
    channels are offered as targets when it is not the ECoG.
    """

    name: str
    rate: float
    channels: tuple[Channel, ...]
    samples: Samples
    rows: Array
    onsets: Array
    may_be_movement: bool = False

    @property
    def n_brain(self) -> int:
        return why_not_brain(self.channels).count("")

    def __str__(self) -> str:
        return f"{self.name!r} ({len(self.channels)} × {self.rate:g} Hz)"


@dataclass
class Contents:
    """Streams of one name are parts of one stream. Parts that follow one another are in order.

    `events` has a list for each run of the clock, which some amplifiers restart after a pause.
    `ecog` names the stream of the file that the user chose.
    """

    name: str
    streams: list[Stream] = field(default_factory=list)
    events: list[list[Event]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    ecog: str | None = None


def anchors(ticks: Array, ticks_a_row: float, rate: float) -> Array:
    """The rows whose stamps give the times of all: those after a gap, and one every second."""
    is_anchor = np.abs(np.diff(ticks, prepend=ticks[:1]) - ticks_a_row) > ticks_a_row / 2
    is_anchor[:: max(round(rate), 1)] = True
    return np.flatnonzero(is_anchor)


def recording_of(contents: Contents, wanted: str | None) -> Recording:
    """The ECoG is the stream that is `wanted`, or else the one with the most brain channels."""
    name, notes = contents.name, list(contents.notes)
    streams = _whole_streams(contents.streams, notes)
    ecog = _ecog_among(streams, wanted or contents.ecog, name)
    timestamps, pause_notes = clock.with_pauses(
        ecog.rows, ecog.onsets, len(ecog.samples), ecog.rate, name, exact=True
    )
    # What takes each run of the amplifier's clock to the recording's.
    starts = [0, *clock.restarts(ecog.rows, ecog.onsets, ecog.rate)]
    shifts = timestamps[ecog.rows[starts]] - ecog.onsets[starts]
    events = _placed(contents.events, shifts, ecog.onsets[starts], ecog, notes)
    recording = assembled(
        name, ecog.rate, ecog.channels, timestamps, ecog.samples, events=events, notes=pause_notes
    )
    for stream in streams:
        if stream is not ecog:
            recording = _with_targets(recording, stream, shifts, notes)
    if unused := [str(s) for s in streams if s is not ecog and s.n_brain]:
        notes.append(
            f"The ECoG of {name} is its stream {ecog}. It also has {listed(unused)}. "
            "To use another, name it with `stream`."
        )
    return replace(recording, notes=(*recording.notes, *notes))


def all_as_tracks(contents: Contents) -> tuple[Track, ...]:
    """Each channel of the chosen file as movement, with times from its first sample."""
    stream = _ecog_among(_whole_streams(contents.streams, []), contents.ecog, contents.name)
    n_rows, channels = len(stream.samples), [replace(c, type="analog") for c in stream.channels]
    times, _ = clock.with_pauses(stream.rows, stream.onsets, n_rows, stream.rate, "", exact=True)
    signals = signals_in(stream.samples, times, list(range(len(channels))))
    tracks, _ = tracks_and_triggers(channels, signals, contents.name)
    return tuple(replace(track, is_movement=True) for track in tracks)


def _ecog_among(streams: list[Stream], wanted: str | None, name: str) -> Stream:
    if not streams:
        raise RecordingError(f"{name} holds no samples. Check that the amplifier was recording.")
    if not (matches := [stream for stream in streams if wanted in (None, stream.name)]):
        raise RecordingError(
            f"{name} has no samples in a stream named {wanted}. Pick one with `stream`, from: "
            f"{listed(list(map(str, streams)))}."
        )
    return max(matches, key=lambda stream: (stream.n_brain, -stream.rate))


def _whole_streams(parts: list[Stream], notes: list[str]) -> list[Stream]:
    by_name: dict[str, dict[tuple[Channel, ...], list[Stream]]] = {}
    for part in parts:
        if len(part.samples):
            by_name.setdefault(part.name, {}).setdefault(part.channels, []).append(part)
    return [
        _side_by_side([_end_to_end(in_time) for in_time in by_channels.values()], notes)
        for by_channels in by_name.values()
    ]


def _end_to_end(parts: list[Stream]) -> Stream:
    before = np.cumsum([0, *(len(part.samples) for part in parts)])
    return replace(
        parts[0],
        samples=Stretches([(part.samples, slice(0, len(part.samples))) for part in parts]),
        rows=np.concatenate([part.rows + n for part, n in zip(parts, before, strict=False)]),
        onsets=np.concatenate([part.onsets for part in parts]),
    )


def _side_by_side(parts: list[Stream], notes: list[str]) -> Stream:
    """Files of a channel each. They take the times that most of them have."""

    def outline(part: Stream) -> tuple[int, float]:
        return len(part.samples), part.onsets[0]

    def labels(chosen: list[Stream]) -> str:
        return listed([channel.label for part in chosen for channel in part.channels])

    def is_in_step(part: Stream) -> bool:
        n = min(len(part.rows), len(usual.rows))
        return np.array_equal(part.rows[:n], usual.rows[:n]) and np.allclose(
            part.onsets[:n], usual.onsets[:n], rtol=0, atol=0.5 / usual.rate
        )

    votes = Counter(map(outline, parts))
    usual = max(parts, key=lambda part: (votes[outline(part)], len(part.samples)))
    kept, n_rows = list(filter(is_in_step, parts)), len(usual.samples)
    if others := [part for part in parts if part not in kept]:
        notes.append(f"{labels(others)}: left out, since their times differ from the others'.")
    if uneven := [part for part in kept if len(part.samples) != n_rows]:
        notes.append(
            f"{labels(uneven)}: not as long as the other channels. Samples that they lack are read "
            "as missing, and samples beyond the others' end are left out."
        )
    channels = tuple(channel for part in kept for channel in part.channels)
    return replace(usual, channels=channels, samples=_Columns(kept, n_rows))


class _Columns(SamplesInFile):
    def __init__(self, parts: list[Stream], n_rows: int) -> None:
        self._parts, self.n_rows = parts, n_rows

    def read(self, start: int, stop: int) -> Array:
        blocks = [part.samples[start:stop] for part in self._parts]
        for i, block in enumerate(blocks):
            if n_missing := stop - start - len(block):
                blocks[i] = np.vstack([block, np.full((n_missing, block.shape[1]), np.nan)])
        return np.hstack(blocks)


def _placed(
    runs: list[list[Event]], shifts: Array, begins: Array, ecog: Stream, notes: list[str]
) -> list[Event]:
    """Each run's events on the recording's clock."""
    if not (n_events := sum(map(len, runs))):
        return []
    if len(runs) == 1 < len(shifts):
        # A run with no event leaves no trace among them, so see if only one run can hold them.
        lengths = np.diff(begins + shifts, append=_end_of(ecog) + shifts[-1])
        shifts = shifts[max(event.onset for event in runs[0]) <= begins + lengths]
    if len(runs) != len(shifts):
        notes.append(
            f"The amplifier's clock was restarted, and its {n_events} events cannot be matched to "
            "the signal, so they are left out. Give them in a table with `events`."
        )
        return []
    pairs = zip(runs, shifts, strict=True)
    return [replace(event, onset=event.onset + shift) for run, shift in pairs for event in run]


def _end_of(stream: Stream) -> float:
    return float(stream.onsets[-1] + (len(stream.samples) - stream.rows[-1]) / stream.rate)


def _with_targets(
    recording: Recording, stream: Stream, shifts: Array, notes: list[str]
) -> Recording:
    """Adds the channels of another stream that are not brain, as tracks and events."""
    channels: Sequence[Channel] = stream.channels
    if stream.may_be_movement and len(stream.samples) * len(channels) <= MAX_TARGET_VALUES:
        channels = [replace(channel, type="analog") for channel in channels]
    reasons = {
        i: why
        for i, why in enumerate(why_not_brain(channels))
        if why and channels[i].label not in recording.targets
    }
    if not reasons:
        return recording
    edges = [0, *clock.restarts(stream.rows, stream.onsets, stream.rate), len(stream.rows)]
    if len(edges) - 1 != len(shifts):
        notes.append(f"{stream} is left out, since its clock restarts differently from the ECoG's.")
        return recording
    onsets = stream.onsets + np.repeat(shifts, [stop - start for start, stop in pairwise(edges)])
    lengths = np.diff(stream.rows, append=len(stream.samples))
    timestamps = np.arange(len(stream.samples)) / stream.rate
    timestamps += np.repeat(onsets - stream.rows / stream.rate, lengths)
    signals = signals_in(stream.samples, timestamps, list(reasons))
    tracks, events = tracks_and_triggers(channels, signals, "marker")
    left_out = {channels[i].label: why for i, why in reasons.items()}
    return replace(
        recording,
        tracks=(*recording.tracks, *tracks),
        events=in_order([*recording.events, *events]),
        left_out={
            **recording.left_out,
            **{c: why for c, why in left_out.items() if c not in recording.channels},
        },
    )
