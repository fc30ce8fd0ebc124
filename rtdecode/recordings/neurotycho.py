"""Reading the food-tracking sessions of neurotycho.org."""

import re
from pathlib import Path

import numpy as np

from rtdecode.arrays import Array
from rtdecode.errors import RecordingError
from rtdecode.recordings.channels import listed
from rtdecode.recordings.recording import Recording, Track
from rtdecode.targets import Target

SIX_MARKERS = ("LSHO", "LELB", "LWRI", "RSHO", "RELB", "RWRI")


def read_neurotycho(folder: Path) -> Recording:
    sessions = sorted({file.parent for file in folder.glob("ECoG_ch*.mat")}) or sorted(
        {file.parent for file in folder.glob("*/ECoG_ch*.mat")}
    )
    if len(sessions) != 1:
        raise RecordingError(
            f"{folder} holds several sessions. Name one: {listed([str(s) for s in sessions])}."
            if sessions
            else f"{folder} has no files ECoG_ch1.mat, ECoG_ch2.mat and so on. "
            "Name a NeuroTycho session's folder, or a recording's file."
        )
    session = sessions[0]
    numbers = sorted(
        int(found[1])
        for file in session.iterdir()
        if (found := re.fullmatch(r"ECoG_ch(\d+)\.mat", file.name))
    )
    timestamps = _variable(session / "ECoG_time.mat", "ECoGTime").ravel().astype(np.float64)
    signals = [_variable(session / f"ECoG_ch{n}.mat", f"ECoGData_ch{n}").ravel() for n in numbers]
    for n, signal in zip(numbers, signals, strict=True):
        if len(signal) != len(timestamps):
            raise RecordingError(
                f"In {session}, ECoG_ch{n}.mat has {len(signal)} samples and ECoG_time.mat has "
                f"{len(timestamps)}. Download the session again."
            )
    if len(timestamps) < 2 or not np.median(np.diff(timestamps)) > 0:
        raise RecordingError(f"The times in {session} do not advance. Download it again.")
    return Recording(
        name=folder.resolve().name,
        rate=round(1 / float(np.median(np.diff(timestamps))), 3),
        channels=tuple(f"ch{n}" for n in numbers),
        timestamps=timestamps,
        samples=np.array(signals).T,
        columns=np.arange(len(numbers)),
        scale=np.ones(len(numbers), np.float32),
        tracks=_markers(session / "Motion.mat"),
    )


def _markers(file: Path) -> tuple[Track, ...]:
    """The order of the markers is documented only where there are six. Others are numbered."""
    if not file.exists():
        return ()
    timestamps = _variable(file, "MotionTime").ravel().astype(np.float64)
    paths = _variable(file, "MotionData").ravel()
    if any(np.shape(path) != (len(timestamps), 3) for path in paths):
        raise RecordingError(
            f"MotionData in {file} is not a cell array with a ({len(timestamps)}, 3) matrix for "
            "each marker. Download the session again."
        )
    names = SIX_MARKERS if len(paths) == 6 else [f"marker{n + 1}" for n in range(len(paths))]
    return tuple(
        Track(Target(name, True, "mm"), timestamps, path.astype(np.float64))
        for name, path in zip(names, paths, strict=True)
    )


def _variable(file: Path, name: str) -> Array:
    from scipy.io import loadmat

    if not file.exists():
        raise RecordingError(f"{file} is missing. Download the whole session again.")
    try:
        return np.asarray(loadmat(file, variable_names=[name])[name])
    except Exception as error:  # loadmat raises whatever its parsing meets
        raise RecordingError(
            f"{file} is damaged, or lacks the variable {name} ({error}). Download it again."
        ) from error
