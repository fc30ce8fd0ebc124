"""Opening a recording by its path, whatever its kind."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rtdecode._core.channels import RATE_MATCH
from rtdecode._core.errors import InputError, RecordingError
from rtdecode._core.files import PathLike
from rtdecode._core.words import listed
from rtdecode.recordings import bids
from rtdecode.recordings.clock import STEP_FORWARD_SECONDS
from rtdecode.recordings.electrodes import of_channels, read_electrodes
from rtdecode.recordings.event_table import read_events
from rtdecode.recordings.events import Event, in_order
from rtdecode.recordings.formats import file_meant, read_file
from rtdecode.recordings.motion_formats.matlab import ecog_variable_for
from rtdecode.recordings.motion_formats.reading import read_motion
from rtdecode.recordings.operator_log import with_marks
from rtdecode.recordings.recording import UP_AXES, Recording, Track
from rtdecode.recordings.signal_formats import mne_raw
from rtdecode.recordings.subjects import iso_date, strangers, subject_code
from rtdecode.recordings.tidying import with_strays_set_aside, without_zeroed_markers


def read_recording(
    source: PathLike | Any,
    *,
    start: float | None = None,
    stop: float | None = None,
    stream: str | None = None,
    rate: float | None = None,
    motion: PathLike | None = None,
    motion_offset: float = 0.0,
    motion_rate: float | None = None,
    motion_unit: str | None = None,
    markers: Sequence[str] | None = None,
    least_likelihood: float | None = None,
    up: str | None = None,
    events: PathLike | None = None,
    electrodes: PathLike | None = None,
    marked_bad: Sequence[str] | None = None,
    subject: str | None = None,
    date: str | None = None,
) -> Recording:
    """Open a recording of any supported kind.

    Parameters
    ----------
    source : str, path or mne.io.Raw
        A file or a folder: XDF, NeuroTycho, BIDS-iEEG, EDF, NWB, BCI2000, Blackrock, Ripple, Intan,
        Neuralynx, Open Ephys, TDT, Micromed, MATLAB, FieldTrip, or a format that MNE reads.
    start, stop : float, optional
        Keep only this stretch, in seconds from the first ECoG sample. See `Recording.crop`.
    stream : str, optional
        Which stream, series or variable is the ECoG, where several could be.
    rate : float, optional
        The sampling rate in Hz, for a file that does not give it, or an EDF that has several.
    motion : str or path, optional
        A file of movement, which replaces the recording's own: a table, C3D, or an export of
        Motive, Vicon, Qualisys, OpenSim, DeepLabCut or Anipose, or BIDS-Motion.
    motion_offset : float, default 0
        Seconds to add to the motion's times, whether it is that file's or the recording's own, to
        put them on the ECoG's clock.
    motion_rate : float, optional
        The motion file's rate in Hz, if it has no times.
    motion_unit : {"mm", "cm", "m"}, optional
        That file's unit, if it names none.
    markers : sequence of str, optional
        New names for all the 3-D markers, in order.
    least_likelihood : float, optional
        A sample of the motion file that its tracker rates below this is unseen. By default 0.6
        for a likelihood, and 0.3 for a score or a confidence.
    up : {"x", "y", "z", "-x", "-y", "-z"}, optional
        The axis that points upwards, for drawing. By default the tracker's, if that is known.
    events : str or path, optional
        A table of more events, with the columns onset, duration (or end) and label. Its onsets
        count from the first ECoG sample. Training leaves out spans whose label begins with the
        word "bad", "artefact", "artifact" or "Artefakt".
    electrodes : str or path, optional
        A table with the columns name, x, y and z, which replaces the recording's own positions.
    subject, date : str, optional
        The subject's code, and the day of recording as "2026-01-31". By default they are
        those of BIDS, of NWB, or of a file that rtdecode recorded. No clinical header is read.
    marked_bad : sequence of str, optional
        Channels to read as NaN and leave out of training, in place of any marks that the desktop
        app stored in the file.

    Returns
    -------
    Recording
        Its `notes` say if anything about the file was doubtful.
    """
    if up is not None and (up := up.lower().lstrip("+")) not in UP_AXES:
        raise InputError(f"`up` is {up!r}. Give one of {listed(UP_AXES)}.")
    path = None
    if isinstance(source, str | os.PathLike):
        path = file_meant(Path(source))
        if motion is not None and path.suffix.lower() == ".mat":
            stream = ecog_variable_for(Path(motion), stream)
        recording = _with_sidecars(read_file(path, stream, rate), path, electrodes is None)
    elif hasattr(source, "get_channel_types") and hasattr(source, "n_times"):
        recording = mne_raw.from_mne(source)
    else:
        raise InputError("Pass a path or an MNE Raw. For arrays, use recording_from_arrays.")
    if rate is not None and not abs(rate - recording.rate) <= RATE_MATCH * rate:
        raise InputError(f"{recording.name} is at {recording.rate:g} Hz. Leave out `rate`.")
    if motion is not None:
        if path and (later := bids.seconds_between(path, Path(motion))) is not None:
            motion_offset += recording.timestamps[0] + later
        moved = read_motion(
            Path(motion), motion_offset, motion_rate, motion_unit, least_likelihood, recording.rate
        )
        recording = replace(
            recording,
            tracks=moved.tracks,
            events=in_order(dict.fromkeys([*recording.events, *moved.events])),
            up=moved.up,
            notes=(*recording.notes, *moved.notes, *_coverage(recording, moved.tracks[0])),
        )
    elif motion_rate or motion_unit or least_likelihood is not None:
        raise InputError(
            "A rate, unit or likelihood of motion describes a motion file. Name it with `motion`."
        )
    elif motion_offset:
        recording = _with_own_motion_offset(recording, motion_offset)
    if motion is None:
        recording = replace(recording, notes=(*recording.notes, *_on_other_clocks(recording)))
    recording = with_marks(recording, [marked_bad] if isinstance(marked_bad, str) else marked_bad)
    recording = with_strays_set_aside(without_zeroed_markers(recording))
    if markers is not None:
        recording = _renamed(recording, markers)
    if events is not None:
        recording = _with_table_of_events(recording, Path(events))
    if electrodes is not None:
        recording = _with_electrodes(recording, Path(electrodes))
    recording = _with_subject(recording, subject_code(subject), iso_date(date))
    places = of_channels(recording.electrodes, recording.channels)
    return replace(recording, up=up or recording.up, electrodes=places).crop(start, stop)


def _with_sidecars(recording: Recording, path: Path, needs_electrodes: bool) -> Recording:
    """Nothing is decoded from the electrodes' places, so an unreadable table is only noted."""
    recording = replace(
        _with_events(recording, bids.events_of(path)),
        subject=bids.subject_of(path) or recording.subject,
        date=bids.date_of(path) or recording.date,
        folders=Path(os.path.abspath(path)).parts[1:-1],  # noqa: PTH100 (links stay as named)
    )
    if not needs_electrodes:
        return recording
    try:
        places, notes = bids.electrodes_of(path)
    except RecordingError as error:
        places, notes = {}, (str(error),)
    return replace(
        recording, electrodes=places or recording.electrodes, notes=(*recording.notes, *notes)
    )


def _with_subject(recording: Recording, subject: str, date: str) -> Recording:
    notes = recording.notes
    if strangers([subject], list(filter(None, [recording.subject]))):
        notes += (f"{recording.name} has another subject's code, and is taken to be {subject}'s.",)
    subject, date = subject or recording.subject, date or recording.date
    return replace(recording, subject=subject, date=date, notes=notes)


def _with_events(recording: Recording, events: list[Event]) -> Recording:
    """From a table, whose onsets count from the first sample."""
    moved = [replace(event, onset=event.onset + recording.timestamps[0]) for event in events]
    return replace(recording, events=in_order([*recording.events, *moved])) if moved else recording


def _with_table_of_events(recording: Recording, path: Path) -> Recording:
    events = list(in_order(read_events(path)))
    end = recording.timestamps.max() - recording.timestamps[0] + 1 / recording.rate
    outside = [event for event in events if event.onset > end or event.onset + event.duration < 0]
    if outside:
        note = (
            f"{len(outside)} of the {len(events)} events in {path.name} lie outside the "
            f"{end:.1f} s of {recording.name}, the first at {outside[0].onset:g} s. Onsets count "
            "from its first sample. If they are milliseconds, name the columns 'onset (ms)' and "
            "'duration (ms)'."
        )
        if len(outside) == len(events):
            raise RecordingError(note)
        recording = replace(recording, notes=(*recording.notes, note))
    return _with_events(recording, events)


def _with_electrodes(recording: Recording, path: Path) -> Recording:
    table = read_electrodes(path)
    if not (places := of_channels(table, recording.channels)):
        raise RecordingError(
            f"{path.name} places none of the channels of {recording.name}. It has "
            f"{listed(list(table))}, and they are {listed(recording.channels)}. Use their names."
        )
    missing = [name for name in recording.default_channels if name not in places]
    notes = [f"{path.name} has no position for {listed(missing)}."] if missing else []
    return replace(recording, electrodes=places, notes=(*recording.notes, *notes))


def _coverage(recording: Recording, track: Track) -> tuple[str, ...]:
    """A note, if the two files do not seem to be on one clock."""
    (a, b), (c, d) = recording.timestamps[[0, -1]], track.timestamps[[0, -1]]
    note = (
        f"The ECoG runs from {a:.1f} to {b:.1f} s, and the motion file from {c:.1f} to {d:.1f} s. "
        "If those are not times on one clock, set `motion_offset`."
    )
    overlap, shorter = min(b, d) - max(a, c), min(b - a, d - c)
    return (note,) if overlap < 0.95 * shorter else ()


def _on_other_clocks(recording: Recording) -> list[str]:
    """A note, if some of its own targets or events lie wholly outside the ECoG's time."""
    first, last = recording.timestamps.min(), recording.timestamps.max()
    times = {track.target.name: track.timestamps for track in recording.tracks if not track.is_cue}
    onsets: dict[str, list[float]] = {}
    for event in recording.events:
        onsets.setdefault(event.source, []).append(event.onset)
    # A program may well send its only events a little before or after the recording.
    times |= {
        f"the events of {source}": np.array(own)
        for source, own in onsets.items()
        if min(own) > last + STEP_FORWARD_SECONDS or max(own) < first - STEP_FORWARD_SECONDS
    }
    apart = [name for name, t in times.items() if len(t) and (t.min() > last or t.max() < first)]
    if not apart:
        return []
    return [
        f"In {recording.name}, the ECoG does not overlap in time with {listed(apart)}, which may "
        f"be on another clock: the ECoG begins at {first:.3f} s, and {apart[0]} at "
        f"{times[apart[0]].min():.3f} s. `motion_offset` is added to the times of the movement."
    ]


def _with_own_motion_offset(recording: Recording, offset: float) -> Recording:
    if not recording.tracks:
        raise InputError(f"{recording.name} has no motion to offset. Give a file with `motion`.")
    if not np.isfinite(offset):
        raise InputError(f"The motion's offset is {offset}. Give it in seconds.")
    tracks = (replace(track, timestamps=track.timestamps + offset) for track in recording.tracks)
    return replace(recording, tracks=tuple(tracks))


def _renamed(recording: Recording, names: Sequence[str]) -> Recording:
    own = [track.target.name for track in recording.tracks if track.target.is_marker]
    if len(own) != len(names) or len(set(names)) < len(names):
        raise InputError(
            f"{recording.name} has {len(own)} markers: {listed(own, 24)}. "
            "Give `markers` a different name for each, in that order."
        )
    new = dict(zip(own, names, strict=True))
    tracks = (
        replace(t, target=replace(t.target, name=new.get(t.target.name, t.target.name)))
        for t in recording.tracks
    )
    return replace(recording, tracks=tuple(tracks))
