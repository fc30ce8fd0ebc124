"""Movement in a file of its own: a table, or C3D."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from rtdecode._core.errors import InputError, RecordingError
from rtdecode.recordings.motion_formats.c3d import c3d_tracks
from rtdecode.recordings.motion_formats.plain_table import table_tracks
from rtdecode.recordings.recording import Track
from rtdecode.recordings.units import millimetres_per


def read_motion(
    path: Path, offset: float = 0.0, rate: float | None = None, unit: str | None = None
) -> tuple[Track, ...]:
    """`offset` is added to the file's times. `rate` and `unit` stand in where it gives none."""
    if not path.is_file():
        raise RecordingError(f"There is no motion file at {path}. Check the path.")
    if unit and not millimetres_per(unit):
        raise InputError(f"The length unit {unit!r} is unknown. Use mm, cm or m.")
    if not np.isfinite(offset):
        raise InputError(f"The motion's offset is {offset}. Give it in seconds.")
    is_c3d = path.suffix.lower() == ".c3d"
    tracks = c3d_tracks(path, unit) if is_c3d else table_tracks(path, rate, unit)
    return tuple(replace(track, timestamps=track.timestamps + offset) for track in tracks)
