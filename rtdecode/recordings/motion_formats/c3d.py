"""C3D files of 3-D markers."""

from pathlib import Path

import numpy as np

from rtdecode._core.errors import RecordingError
from rtdecode.recordings.description import Channel
from rtdecode.recordings.extras import import_extra
from rtdecode.recordings.motion_formats.tracks import tracks_of
from rtdecode.recordings.recording import Track


def c3d_tracks(path: Path, unit: str | None) -> tuple[Track, ...]:
    ezc3d = import_extra("ezc3d", path)
    try:
        with path.open("rb") as file:
            if file.read(2)[1:] != b"\x50":
                raise ValueError("it lacks the format's mark")
        c3d = ezc3d.c3d(str(path))
        points, header = c3d["parameters"]["POINT"], c3d["header"]["points"]
        xyz = c3d["data"]["points"][:3].T  # (frames, markers, 3), NaN where occluded
        own_unit = (points["UNITS"]["value"] or [""])[0]
        timestamps = (header["first_frame"] + np.arange(len(xyz))) / header["frame_rate"]
        labels = points["LABELS"]["value"][: xyz.shape[1]]
        if not xyz.size:
            raise ValueError("it has no markers")
    except Exception as error:  # ezc3d raises whatever its parsing meets
        raise RecordingError(f"{path} cannot be read as C3D ({error}). Export it again.") from error
    channels = [Channel(f"{name}_{axis}", unit=own_unit) for name in labels for axis in "xyz"]
    return tracks_of(path.name, channels, timestamps, xyz.reshape(len(xyz), -1), unit)
