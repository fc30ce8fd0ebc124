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
from rtdecode.recordings.motion_formats.reading import read_motion
from rtdecode.recordings.recording import Recording, Track
from rtdecode.recordings.signal_formats import mne_raw, neurotycho
from rtdecode.recordings.signal_formats.matlab import read_matlab
from rtdecode.recordings.signal_formats.nwb import read_nwb
from rtdecode.recordings.signal_formats.xdf import read_xdf
from rtdecode.recordings.signal_formats.xdf_writer import MAGIC

_FORMATS = "XDF, NeuroTycho, BIDS-iEEG, BrainVision, EDF, BDF, FIF, NWB and MATLAB"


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
) -> Recording:
    """Open a recording of any supported kind.

    Parameters
    ----------
    source : str, path or mne.io.Raw
        A file or a folder: XDF, NeuroTycho, BIDS-iEEG, NWB, MATLAB, or a format that MNE reads.
    start, stop : float, optional
        Keep only this stretch, in seconds from the first ECoG sample. See `Recording.crop`.
    stream : str, optional
        Which stream, series or variable is the ECoG, where several could be.
    rate : float, optional
        The sampling rate in Hz, for a file that does not give it.
    motion : str or path, optional
        A CSV, TSV or C3D file of movement, which replaces the recording's own.
    motion_offset : float, default 0
        Seconds to add to the motion's times, whether it is that file's or the recording's own, to
        put them on the ECoG's clock.
    motion_rate : float, optional
        The motion file's rate in Hz, if it has no times.
    motion_unit : {"mm", "cm", "m"}, optional
        That file's unit, if it names none.
    markers : sequence of str, optional
        New names for all the 3-D markers, in order.

    Returns
    -------
    Recording
        Its `notes` say if anything about the file was doubtful.
    """
    if isinstance(source, str | os.PathLike):
        recording = _read_path(Path(source), stream, rate)
    elif hasattr(source, "get_channel_types") and hasattr(source, "n_times"):
        recording = mne_raw.from_mne(source, "MNE Raw", {})
    else:
        raise InputError("Pass a path or an MNE Raw. For arrays, use recording_from_arrays.")
    if rate is not None and not abs(rate - recording.rate) <= RATE_MATCH * rate:
        raise InputError(f"{recording.name} is at {recording.rate:g} Hz. Leave out `rate`.")
    if motion is not None:
        tracks = read_motion(Path(motion), motion_offset, motion_rate, motion_unit)
        recording = replace(
            recording, tracks=tracks, notes=recording.notes + _coverage(recording, tracks[0])
        )
    elif motion_rate or motion_unit:
        raise InputError("A rate or unit of motion describes a motion file. Name it with `motion`.")
    elif motion_offset:
        recording = _with_own_motion_offset(recording, motion_offset)
    recording = _without_zeroed_markers(recording)
    if markers is not None:
        recording = _renamed(recording, markers)
    return recording.crop(start, stop)


def _read_path(path: Path, stream: str | None, rate: float | None) -> Recording:
    name = path.name.lower()
    if not path.exists():
        raise RecordingError(f"There is no recording at {path}. Check the path.")
    if name.endswith((".eeg", ".vmrk")) and path.with_suffix(".vhdr").exists():
        return mne_raw.read_with_mne(path.with_suffix(".vhdr"))
    if name.endswith(mne_raw.SUFFIXES):
        return mne_raw.read_with_mne(path)
    if path.is_dir() or neurotycho.ECOG_FILE.fullmatch(name):
        return _read_folder(path if path.is_dir() else path.parent, stream, rate)
    if name.endswith(".nwb"):
        return read_nwb(path, stream)
    if name.endswith(".mat"):
        return read_matlab(path, stream, rate)
    if name.endswith(".zip"):
        return neurotycho.read_neurotycho_zip(path)
    with path.open("rb") as file:
        if file.read(len(MAGIC)) == MAGIC:
            return read_xdf(path, stream)
    if name.endswith(".xdf"):
        raise RecordingError(f"{path} is empty or damaged: it does not begin as XDF. Restore it.")
    raise RecordingError(
        f"{path} is not a recording of a kind that rtdecode reads: {_FORMATS}. "
        "A table or C3D file of movement goes with one of those: give it with `motion`."
    )


def _read_folder(folder: Path, stream: str | None, rate: float | None) -> Recording:
    sessions, runs = neurotycho.find_sessions(folder), mne_raw.find_bids_runs(folder)
    if len(sessions) + len(runs) > 1:
        choices = listed([str(path) for path in (*sessions, *runs)], 16)
        raise RecordingError(f"{folder} holds several recordings. Name one of them: {choices}.")
    if sessions:
        return neurotycho.read_neurotycho(sessions[0], folder.resolve().name)
    if runs:
        return _read_path(runs[0], stream, rate)
    raise RecordingError(
        f"{folder} is neither a NeuroTycho session (it has no ECoG_ch1.mat or ECoG.csv) nor a "
        "BIDS-iEEG data set. Name a recording's file."
    )


def _coverage(recording: Recording, track: Track) -> tuple[str, ...]:
    """A note, if the two files do not seem to be on one clock."""
    (a, b), (c, d) = recording.timestamps[[0, -1]], track.timestamps[[0, -1]]
    note = (
        f"The ECoG runs from {a:.1f} to {b:.1f} s, and the motion file from {c:.1f} to {d:.1f} s. "
        "If those are not times on one clock, set `motion_offset`."
    )
    overlap, shorter = min(b, d) - max(a, c), min(b - a, d - c)
    return (note,) if overlap < 0.95 * shorter else ()


def _with_own_motion_offset(recording: Recording, offset: float) -> Recording:
    if not recording.tracks:
        raise InputError(f"{recording.name} has no motion to offset. Give a file with `motion`.")
    if not np.isfinite(offset):
        raise InputError(f"The motion's offset is {offset}. Give it in seconds.")
    tracks = (replace(track, timestamps=track.timestamps + offset) for track in recording.tracks)
    return replace(recording, tracks=tuple(tracks))


def _without_zeroed_markers(recording: Recording) -> Recording:
    """Some systems write 0, 0, 0 for an occluded marker. A real one cannot leap to the origin."""
    tracks, zeroed = [], []
    for track in recording.tracks:
        zero = (track.values == 0).all(axis=1)
        if track.target.is_marker and zero.any() and (~zero[1:] & ~zero[:-1]).any():
            steps = np.nan_to_num(np.linalg.norm(np.diff(track.values, axis=0), axis=1))
            leap, largest = (
                np.median(steps[np.diff(zero)]),
                np.quantile(steps[~zero[1:] & ~zero[:-1]], 0.99),
            )
            if leap > 3 * largest > 0:
                track = replace(track, values=np.where(zero[:, None], np.nan, track.values))
                zeroed.append(track.target.name)
        tracks.append(track)
    if not zeroed:
        return recording
    note = f"Leaps to exactly 0, 0, 0 are read as occlusions, in {listed(zeroed)}."
    return replace(recording, tracks=tuple(tracks), notes=(*recording.notes, note))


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
