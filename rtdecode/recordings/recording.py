"""One type for every recording, whatever file it came from."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from rtdecode._core.arrays import Array, row_blocks
from rtdecode._core.channels import auxiliary_inputs, match_channels, places_named
from rtdecode._core.errors import InputError, RecordingError
from rtdecode._core.progress import Progress, no_progress
from rtdecode._core.targets import Target, TargetSpec
from rtdecode._core.words import listed
from rtdecode.recordings import clock
from rtdecode.recordings.channel_kinds import with_columns
from rtdecode.recordings.clock import is_cue
from rtdecode.recordings.controls import Control
from rtdecode.recordings.events import TASK_EVENTS, Event, is_marked_bad
from rtdecode.recordings.samples import Samples, only_rows, runs_of
from rtdecode.recordings.units import to_microvolts

UP_AXES = ("x", "y", "z", "-x", "-y", "-z")


@dataclass(frozen=True, eq=False)
class Track:
    """A target as it was recorded, on its own timestamps.

    Attributes
    ----------
    target : Target
        Its `name`, `unit` and `is_marker`.
    timestamps : array of shape (n,)
        In seconds, on the ECoG's clock.
    values : array of shape (n, 3) for a marker, or (n, 1)
        In the target's unit. NaN where it was not seen.
    is_movement : bool
        Whether a single channel is known to be movement, and not events, for example.
    set_aside : str
        Why it is not decoded by default, such as "unlabelled". Usually empty.
    """

    target: Target
    timestamps: Array
    values: Array
    is_movement: bool = False
    set_aside: str = ""

    @property
    def unseen(self) -> float:
        """The share of its samples in which it is occluded."""
        return float(np.isnan(self.values).any(axis=1).mean())

    @cached_property
    def is_cue(self) -> bool:
        """Whether each value stands until the next, so that it is held and not interpolated."""
        return is_cue(self.timestamps, self.values)


@dataclass(frozen=True, eq=False, repr=False)
class Recording:
    """ECoG and the movement that goes with it.

    Made by `read_recording`, `recording_from_arrays` or `Simulation.recording`. It never changes:
    `pick` and `crop` return a new recording that shares its samples. Read those with `blocks`.

    Attributes
    ----------
    name : str
        What messages call it, usually its file's name.
    rate : float
        The ECoG's sampling rate, in Hz.
    channels : tuple of str
        The names of the ECoG's channels.
    timestamps : array of shape (n_samples,)
        The time of each ECoG sample, in seconds, with any gaps and steps of the clock.
    tracks : tuple of Track
        The recorded targets.
    events : tuple of Event
        Cues, trials, annotations and triggers, in order of onset.
    electrodes : mapping of str to (x, y, z)
        Where each channel's electrode is, in mm. A channel whose place is unknown has no entry.
    notes : tuple of str
        What the user should be told about the file, such as that it is cut short.
    left_out : mapping of str to str
        The channels that are not inputs by default, each with the reason. Those that are not
        brain are not in `channels` either, but `pick` takes them.
    up : str
        The axis of the markers that points upwards: "x", "y", "z", "-x", "-y" or "-z". Empty if
        it is unknown.
    named : bool
        False if the source gave no channel names, so that they are "ch1", "ch2" and so on.
    simulated : bool
        Whether it came from `Simulation`.
    subject, date : str
        The subject's code, and the day of recording as "2026-01-31". Each is empty if unknown.
    folders : tuple of str
        Those on the way to its file. They serve to tell it from another of the same name.
    samples : array-like of shape (n_samples, n_columns)
        The raw values, which may stay on disk until they are sliced.
    columns, scale : arrays of shape (n_channels,)
        Channel i, in microvolts, is column `columns[i]` of `samples` times `scale[i]`.
    auxiliary : mapping of str to (int, float)
        The column and the scale of each channel that is not brain.
    first_row : int
        How many of the source's samples `crop` has cut off before the first.
    start_seconds : float
        How long after its file's first sample it begins. It is 0 unless it was cropped.
    controls : tuple of Control
        The holds and output settings of the live session that recorded it, which `decode` repeats.
    unmarked_scale : mapping of str to float
        The scale that each channel had before that session's last marks made it NaN.
    """

    name: str
    rate: float
    channels: tuple[str, ...]
    timestamps: Array
    samples: Samples
    columns: Array
    scale: Array
    tracks: tuple[Track, ...] = ()
    named: bool = True
    simulated: bool = False
    notes: tuple[str, ...] = ()
    left_out: Mapping[str, str] = field(default_factory=dict)
    first_row: int = 0
    controls: tuple[Control, ...] = ()
    events: tuple[Event, ...] = ()
    electrodes: Mapping[str, tuple[float, float, float]] = field(default_factory=dict)
    auxiliary: Mapping[str, tuple[int, float]] = field(default_factory=dict)
    up: str = ""
    start_seconds: float = 0.0
    unmarked_scale: Mapping[str, float] = field(default_factory=dict)
    subject: str = ""
    date: str = ""
    folders: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if len(self.timestamps) == 0:
            raise RecordingError(f"{self.name} holds no ECoG samples. Check that it was recording.")
        if not self.channels:
            others = listed([f"{name} ({why})" for name, why in self.left_out.items()])
            raise RecordingError(
                f"{self.name} has no brain channels. It has only trigger, movement and other "
                f"auxiliary channels: {others}. Open the file that holds the ECoG, or pick another "
                "stream with `stream`. If these are brain, mend their types and names."
            )
        for timestamps in (self.timestamps, *(track.timestamps for track in self.tracks)):
            if not np.isfinite(timestamps).all():
                raise RecordingError(f"{self.name} has timestamps that are NaN. Restore the file.")

    @property
    def targets(self) -> tuple[str, ...]:
        """The names of the tracks, as a tuple of str."""
        return tuple(track.target.name for track in self.tracks)

    @property
    def default_channels(self) -> tuple[str, ...]:
        """The inputs that training uses by default: the `channels` that are not in `left_out`."""
        return tuple(name for name in self.channels if name not in self.left_out)

    @property
    def default_targets(self) -> tuple[str, ...]:
        """The names of the targets that training uses by default.

        These are all the markers. If there are none, they are the single channels that are known
        to be movement. Tracks that are `set_aside` count only if there is nothing else.
        """
        for tracks in ([track for track in self.tracks if not track.set_aside], self.tracks):
            markers = tuple(track.target.name for track in tracks if track.target.is_marker)
            if names := markers or tuple(t.target.name for t in tracks if t.is_movement):
                return names
        return ()

    @cached_property
    def seconds(self) -> float:
        """The duration. Gaps count in full, and a step of the clock counts as one second."""
        return float(clock.elapsed(self.timestamps)[-1] + 1 / self.rate)

    def blocks(
        self, progress: Progress = no_progress, seconds: float | None = None
    ) -> Iterator[tuple[Array, Array]]:
        """Read the ECoG in order, a block at a time.

        Parameters
        ----------
        progress : callable, optional
            Called after each block with the fraction that has been read.
        seconds : float, optional
            The length of a block. By default a block is a few megabytes.

        Yields
        ------
        samples : float32 array of shape (n, n_channels)
            In microvolts, in the order of `channels`. A channel that its file marks bad is NaN.
        timestamps : array of shape (n,)
            In seconds.
        """
        n_rows, step = len(self.timestamps), math.ceil((seconds or 0) * self.rate)
        timed = [slice(i, min(i + step, n_rows)) for i in range(0, n_rows, step)] if step else []
        for rows in timed or row_blocks(n_rows, int(self.columns.max()) + 1):
            yield to_microvolts(self.samples[rows], self.columns, self.scale), self.timestamps[rows]
            progress(rows.stop / len(self.timestamps))

    def pick(self, channels: Sequence[str]) -> Self:
        """Keep some of the ECoG's channels.

        Parameters
        ----------
        channels : sequence of str
            Their names. Letter case is ignored if there is no exact match.

        Returns
        -------
        Recording
            With these channels in this order, and all the tracks.
        """
        offered = self.with_auxiliary(channels)
        return offered.pick_places(match_channels(channels, offered.channels, self.name))

    def with_auxiliary(self, wanted: Sequence[str], n_unnamed: int | None = None) -> Self:
        """Add channels that are not brain to `channels`.

        Parameters
        ----------
        wanted : sequence of str
            Names. Those that are not in `auxiliary` are skipped.
        n_unnamed : int, optional
            Add them only if that makes this many channels.

        Returns
        -------
        Recording
        """
        if not (names := auxiliary_inputs(wanted, self.channels, list(self.auxiliary), n_unnamed)):
            return self
        columns, scale = with_columns(self.columns, self.scale, [self.auxiliary[n] for n in names])
        return replace(self, channels=(*self.channels, *names), columns=columns, scale=scale)

    def pick_places(self, places: Array) -> Self:
        """Like `pick`, but by index, for when names repeat or are made up.

        Parameters
        ----------
        places : int array of shape (n_picked,)
            Indices into `channels`.

        Returns
        -------
        Recording
        """
        channels = tuple(self.channels[place] for place in places)
        return replace(
            self,
            channels=channels,
            electrodes={c: self.electrodes[c] for c in channels if c in self.electrodes},
            columns=self.columns[places],
            scale=self.scale[places],
        )

    def crop(self, start: float | None = None, stop: float | None = None) -> Self:
        """Keep a stretch of time.

        Parameters
        ----------
        start, stop : float, optional
            In seconds from the first ECoG sample. A sample at `stop` is left out. By default,
            the recording's beginning and end.

        Returns
        -------
        Recording
            Its timestamps keep their values. Its tracks may reach beyond the stretch. It has the
            events that overlap the stretch, and all earlier ones of a task, which say how it stood.
        """
        if start is None and stop is None:
            return self
        start, stop = start or 0.0, np.inf if stop is None else stop
        seconds = np.maximum.accumulate(clock.elapsed(self.timestamps)) + 0.01 / self.rate
        first, last = np.searchsorted(seconds, [start, stop]).tolist()
        if not 0 <= start < stop or first == last:
            raise InputError(
                f"{self.name} lasts {self.seconds:.1f} s, and has no samples from {start:g} s to "
                f"{stop:g} s. Change `start` and `stop`."
            )
        stretches = clock.segments(self.timestamps)
        kept = [i for i, rows in enumerate(stretches) if rows.start < last and first < rows.stop]
        tracks = []
        for track in self.tracks:
            paired = clock.segments(track.timestamps)
            if len(paired) == len(stretches):
                rows = slice(paired[kept[0]].start, paired[kept[-1]].stop)
                track = replace(track, timestamps=track.timestamps[rows], values=track.values[rows])
            tracks.append(track)
        timestamps = self.timestamps[first:last]
        # An event just before the first sample or after the last belongs to the outer stretches.
        begin = timestamps.min() if first else -np.inf
        end = timestamps.max() + 0.99 / self.rate if last < len(self.timestamps) else np.inf
        return replace(
            self,
            timestamps=timestamps,
            samples=only_rows(self.samples, [slice(first, last)]),
            first_row=self.first_row + first,
            start_seconds=self.start_seconds + float(seconds[first] - seconds[0]),
            tracks=tuple(tracks),
            events=tuple(
                e
                for e in self.events
                if e.onset < end and (e.onset + e.duration >= begin or e.source == TASK_EVENTS)
            ),
        )

    def without_bad_spans(self) -> Self:
        """Leave out the ECoG of every event that `is_bad`, as training does.

        Returns
        -------
        Recording
            With a gap in place of each such span.
        """
        if not (bad := is_marked_bad(self.events, self.timestamps)).any():
            return self
        if bad.all():
            raise RecordingError(
                f"All of {self.name} is marked bad. Check its events, and `start` and `stop`."
            )
        samples = only_rows(self.samples, runs_of(~bad))
        return replace(self, timestamps=self.timestamps[~bad], samples=samples, controls=())

    def track(self, name: str) -> Track:
        """Find a recorded target.

        Parameters
        ----------
        name : str
            One of `targets`, or one of `channels` to use an ECoG channel as a target. A subject's
            name before a colon, as in "Anna:wrist", may differ or be left out.

        Returns
        -------
        Track
        """
        found = self._tracks_named(name)
        if len(found) > 1:
            raise RecordingError(f"{self.name} has several targets named {name}. Rename them.")
        if found:
            return found[0]
        if not places_named(name, self.channels):
            raise RecordingError(
                f"{self.name} has no target {name}. "
                + (
                    f"Its targets are {listed(self.targets, 24)}."
                    if self.tracks
                    else "It holds no movement, so it can only be decoded and replayed."
                )
            )
        channel = self.pick([name])
        values = np.vstack([samples for samples, _ in channel.blocks()])
        return Track(Target(channel.channels[0], is_marker=False), self.timestamps, values)

    def has_track(self, name: str) -> bool:
        """Whether `track` knows this name.

        Parameters
        ----------
        name : str

        Returns
        -------
        bool
        """
        return bool(self._tracks_named(name) or places_named(name, self.channels))

    def with_tracks(self, names: Sequence[str]) -> Self:
        """Copy ECoG channels into tracks, so that they remain as targets after `pick`.

        Parameters
        ----------
        names : sequence of str
            Names that are tracks already are skipped.

        Returns
        -------
        Recording
        """
        added = [self.track(name) for name in names if not self._tracks_named(name)]
        return replace(self, tracks=(*self.tracks, *added))

    def positions(self, target_spec: TargetSpec, rows: Array) -> Array:
        """The recorded poses that frames at these ECoG samples should match.

        Parameters
        ----------
        target_spec : TargetSpec
            The targets, their origin and their lead, such as `model.target_spec`.
        rows : int array of shape (n,)
            Indices into `timestamps`.

        Returns
        -------
        array of shape (n, n_coordinates)
            NaN where a target was not seen.
        """
        origin = (
            self._aligned(self.track(target_spec.relative_to), rows, target_spec)
            if target_spec.relative_to
            else 0
        )
        positions = []
        for target in target_spec.targets:
            track = self.track(target.name)
            units = {target.unit, track.target.unit} - {""}
            if track.target.is_marker != target.is_marker or len(units) > 1:
                raise RecordingError(
                    f"{target.name} in {self.name} differs in kind or unit from the target of that "
                    "name in training. Use recordings of the same set-up."
                )
            positions.append(
                self._aligned(track, rows, target_spec) - (origin if target.is_marker else 0)
            )
        return np.hstack(positions)

    def positions_if_known(self, target_spec: TargetSpec, rows: Array) -> Array:
        """Like `positions`, but all NaN if the targets are missing or cannot be aligned.

        Parameters
        ----------
        target_spec : TargetSpec
            The targets, their origin and their lead, such as `model.target_spec`.
        rows : int array of shape (n,)
            Indices into `timestamps`.

        Returns
        -------
        array of shape (n, n_coordinates)
            NaN where a target was not seen.
        """
        try:
            return self.positions(target_spec, rows)
        except RecordingError:
            return np.full((len(rows), len(target_spec.coordinates)), np.nan)

    def _tracks_named(self, name: str) -> list[Track]:
        places = places_named(name, self.targets)
        if not places and not places_named(name, self.channels):
            bare = [target.rpartition(":")[2] for target in self.targets]
            places = places_named(name.rpartition(":")[2], bare)
        return [self.tracks[place] for place in places]

    def _aligned(self, track: Track, rows: Array, target_spec: TargetSpec) -> Array:
        """Interpolate a track, or hold a cue, at the times of these ECoG samples.

        If the clocks step back, the ECoG's first stretch is paired with the track's first,
        and so on.
        """
        ours, theirs = clock.segments(self.timestamps), clock.segments(track.timestamps)
        if len(ours) != len(theirs):
            raise RecordingError(
                f"In {self.name} the ECoG's clock steps back {len(ours) - 1} times and that of "
                f"{track.target.name} {len(theirs) - 1} times, so they cannot be aligned. Pick a "
                "stretch on which they agree with `start` and `stop`."
            )
        values = np.empty((len(rows), track.values.shape[1]))
        resample = clock.hold if track.is_cue else clock.interpolate
        for ecog, motion in zip(ours, theirs, strict=True):
            within = (ecog.start <= rows) & (rows < ecog.stop)
            at = self.timestamps[rows[within]] + target_spec.lead_seconds
            values[within] = resample(track.timestamps[motion], track.values[motion], at)
        return values

    def __repr__(self) -> str:
        return (
            f"<Recording {self.name}: {len(self.channels)} channels at {self.rate:g} Hz, "
            f"{self.seconds:.1f} s, targets {listed(self.targets)}>"
        )


def told_apart(tracks: list[tuple[str, Track]]) -> tuple[Track, ...]:
    """A name that several streams use gets its stream's name in front."""
    counts = Counter(track.target.name for _, track in tracks)
    return tuple(
        track
        if counts[track.target.name] == 1
        else replace(track, target=replace(track.target, name=f"{stream}/{track.target.name}"))
        for stream, track in tracks
    )
