"""Movement in a file of its own. A table's layout is recognised by its header."""

from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from rtdecode._core.errors import InputError, RecordingError
from rtdecode.recordings.clock import rate_of
from rtdecode.recordings.motion_formats.bids_motion import is_bids_motion, read_bids_motion
from rtdecode.recordings.motion_formats.c3d import read_c3d
from rtdecode.recordings.motion_formats.export import ERRORS, Export
from rtdecode.recordings.motion_formats.matlab import read_matlab_motion
from rtdecode.recordings.motion_formats.motive import read_motive
from rtdecode.recordings.motion_formats.opensim import read_storage, read_trc
from rtdecode.recordings.motion_formats.plain_table import read_plain_table
from rtdecode.recordings.motion_formats.pose_estimates import (
    read_anipose,
    read_deeplabcut,
    read_deeplabcut_hdf5,
)
from rtdecode.recordings.motion_formats.qualisys import read_qualisys
from rtdecode.recordings.motion_formats.tracks import Given, Motion
from rtdecode.recordings.motion_formats.vicon import read_vicon
from rtdecode.recordings.signal_formats import blackrock
from rtdecode.recordings.signal_formats.amplifier_streams import all_as_tracks
from rtdecode.recordings.table import DELIMITERS, as_text, first_rows
from rtdecode.recordings.units import millimetres_per

# Each gives `None` for a table whose header is not its vendor's.
_LAYOUTS = (
    read_motive,
    read_vicon,
    read_qualisys,
    read_trc,
    read_storage,
    read_deeplabcut,
    read_anipose,
)
_SAME_RATE = 0.02


def read_motion(
    path: Path,
    offset: float = 0.0,
    rate: float | None = None,
    unit: str | None = None,
    least_likelihood: float | None = None,
    ecog_rate: float | None = None,
) -> Motion:
    """`offset` is added to the file's times. `rate` and `unit` stand in where it gives none.

    A data glove in a MATLAB file is at `ecog_rate`, unless `rate` is given.
    """
    if not path.is_file():
        raise RecordingError(f"There is no motion file at {path}. Check the path.")
    if unit and not millimetres_per(unit):
        raise InputError(f"The length unit {unit!r} is unknown. Use mm, cm or m.")
    if not np.isfinite(offset):
        raise InputError(f"The motion's offset is {offset}. Give it in seconds.")
    if rate is not None and not 0 < rate < np.inf:
        raise InputError(f"`motion_rate` is {rate:g}. Give it in Hz, above 0.")
    if least_likelihood is not None and not 0 <= least_likelihood <= 1:
        raise InputError(f"`least_likelihood` is {least_likelihood:g}. Give it from 0 to 1.")

    motion = _read(path, Given(rate, unit, least_likelihood), ecog_rate)
    if not motion.tracks:
        raise RecordingError(f"{path.name} has no columns of movement. Check that it is the file.")
    if rate and motion.has_own_rate:
        own = rate_of(motion.tracks[0].timestamps, path.name)
        if abs(own / rate - 1) > _SAME_RATE:
            raise InputError(
                f"{path.name} gives another rate, {own:g} Hz. Leave out `motion_rate`."
            )
    moved = {id(track.timestamps): track.timestamps for track in motion.tracks}
    moved = {key: timestamps + offset for key, timestamps in moved.items()}
    return replace(
        motion,
        tracks=tuple(replace(t, timestamps=moved[id(t.timestamps)]) for t in motion.tracks),
        events=tuple(replace(event, onset=event.onset + offset) for event in motion.events),
    )


def _read(path: Path, given: Given, ecog_rate: float | None) -> Motion:
    suffix = path.suffix.lower()
    if suffix == ".c3d":
        return read_c3d(path, given)
    if suffix in (".h5", ".hdf5"):
        return read_deeplabcut_hdf5(path, given)
    if suffix == ".mat":
        return read_matlab_motion(path, given.rate or ecog_rate)
    if suffix in blackrock.SUFFIXES:
        return Motion(all_as_tracks(blackrock.read_blackrock(path)))
    if is_bids_motion(path):
        return read_bids_motion(path, given)
    with as_text(path):
        exports = (Export(path, each, first_rows(path, each, ERRORS)) for each in DELIMITERS + " ")
        # A TRC's header may have tabs while its rows have spaces.
        if motion := read_trc(tabbed := next(exports), given):
            return motion
        if export := next(filter(_is_delimited, chain([tabbed], exports)), None):
            for read in _LAYOUTS:
                if (motion := read(export, given)) is not None:
                    return motion
    return read_plain_table(path, given)


def _is_delimited(export: Export) -> bool:
    """Whether its delimiter splits most rows. A title or a lone number is the same with any."""
    return 2 * sum(len(cells) > 1 for _, cells in export.head) > len(export.head) // 2
