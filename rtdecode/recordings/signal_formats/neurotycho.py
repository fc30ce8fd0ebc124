"""Reading the food-tracking sessions of neurotycho.org: a folder or a zip, of .mat or CSV files."""

import re
import zipfile
import zlib
from dataclasses import replace
from importlib.resources.abc import Traversable
from pathlib import Path

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import RecordingError
from rtdecode._core.limits import MAX_UNZIPPED_BYTES
from rtdecode._core.targets import Target
from rtdecode._core.words import listed
from rtdecode.recordings import clock
from rtdecode.recordings.assembly import assembled
from rtdecode.recordings.channel_kinds import Channel
from rtdecode.recordings.motion_formats.plain_table import read_plain_table
from rtdecode.recordings.motion_formats.tracks import Given, time_column
from rtdecode.recordings.recording import Recording, Track
from rtdecode.recordings.signal_formats.matlab import read_variables
from rtdecode.recordings.table import read_table

SIX_MARKERS = ("LSHO", "LELB", "LWRI", "RSHO", "RELB", "RWRI")
ECOG_FILE = re.compile(r"ecog_ch(\d+)\.mat|ecog\.csv", re.IGNORECASE)
_OTHER_FILES = ("ecog_time.mat", "motion.mat", "motion.csv")


def find_sessions(folder: Traversable, depth: int = 2) -> list[Traversable]:
    """The folder itself if it holds a session, or else those inside it that do."""
    entries = sorted(folder.iterdir(), key=lambda entry: entry.name)
    if any(ECOG_FILE.fullmatch(entry.name) for entry in entries):
        return [folder]
    inside = [entry for entry in entries if depth and entry.is_dir() and entry.name[0] not in "._"]
    return [session for entry in inside for session in find_sessions(entry, depth - 1)]


def files_of(folder: Path) -> list[Path]:
    """The files of the sessions in a folder."""
    return [
        Path(str(entry))
        for session in find_sessions(folder)
        for entry in session.iterdir()
        if ECOG_FILE.fullmatch(entry.name) or entry.name.lower() in _OTHER_FILES
    ]


def read_neurotycho_zip(path: Path) -> Recording:
    try:
        with zipfile.ZipFile(path) as archive:
            if (
                size := sum(member.file_size for member in archive.infolist())
            ) > MAX_UNZIPPED_BYTES:
                raise RecordingError(
                    f"{path} unpacks to {size:,} bytes. Unpack one session from it."
                )
            sessions = find_sessions(zipfile.Path(archive))
            if len(sessions) != 1:
                raise RecordingError(
                    f"{path} holds {len(sessions)} NeuroTycho sessions, and one is needed. "
                    "Unpack it, and name the recording."
                )
            return read_neurotycho(sessions[0], path.name)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise RecordingError(f"{path} cannot be unpacked ({error}). Download it again.") from error


def read_neurotycho(session: Traversable, name: str) -> Recording:
    files = {entry.name.lower(): entry for entry in session.iterdir()}
    numbers = sorted(int(m[1]) for m in map(ECOG_FILE.fullmatch, files) if m and m[1])
    if numbers:
        timestamps, samples = _mat_ecog(files, numbers, name)
        channels = [f"ch{n}" for n in numbers]
        units = [""] * len(channels)
    else:
        table = read_table(files["ecog.csv"])
        timestamps, samples = time_column(table, 0, files["ecog.csv"]), table.values[:, 1:]
        units = table.units[1:]
        channels = [
            re.sub(r"(?i)^(ecog)?(data)?_?ch_?(?=\d+$)", "ch", label) or f"ch{n}"
            for n, label in enumerate(table.names[1:], start=1)
        ]
    tracks: tuple[Track, ...] = ()
    if "motion.mat" in files:
        tracks = markers_in(files["motion.mat"])
    elif "motion.csv" in files:
        tracks = read_plain_table(files["motion.csv"], Given()).tracks
    absent = [
        f"ch{n}" for n in sorted(set(range(1, min(max(numbers, default=0), 1024))) - set(numbers))
    ]
    recording = assembled(
        name,
        clock.rate_of(timestamps, name),
        [Channel(label, unit=unit) for label, unit in zip(channels, units, strict=True)],
        timestamps,
        samples,
        notes=(f"There are no files for {listed(absent)}.",) if absent else (),
    )
    return replace(recording, tracks=(*tracks, *recording.tracks))


def _mat_ecog(files: dict[str, Traversable], numbers: list[int], name: str) -> tuple[Array, Array]:
    if "ecog_time.mat" not in files:
        raise RecordingError(f"In {name}, ECoG_time.mat is missing. Download the session again.")
    timestamps = _variables(files["ecog_time.mat"], "ECoGTime")[0].astype(np.float64)
    signals = [_variables(files[f"ecog_ch{n}.mat"], f"ECoGData_ch{n}")[0] for n in numbers]
    for n, signal in zip(numbers, signals, strict=True):
        if len(signal) != len(timestamps):
            raise RecordingError(
                f"In {name}, ECoG_ch{n}.mat has {len(signal)} samples and ECoG_time.mat has "
                f"{len(timestamps)}. Download the session again."
            )
    return timestamps, np.array(signals).T


def markers_in(file: Traversable) -> tuple[Track, ...]:
    """The order of the markers is documented only where there are six. Others are numbered."""
    timestamps, paths = _variables(file, "MotionTime", "MotionData")
    timestamps = timestamps.astype(np.float64)
    if any(np.shape(path) != (len(timestamps), 3) for path in paths):
        raise RecordingError(
            f"MotionData in {file.name} is not a cell array with a ({len(timestamps)}, 3) matrix "
            "for each marker. Download the session again."
        )
    names = SIX_MARKERS if len(paths) == 6 else [f"marker{n + 1}" for n in range(len(paths))]
    return tuple(
        Track(Target(name, True, "mm"), timestamps, path.astype(np.float64))
        for name, path in zip(names, paths, strict=True)
    )


def _variables(file: Traversable, *names: str) -> list[Array]:
    variables = read_variables(file)
    if missing := [name for name in names if name not in variables]:
        raise RecordingError(f"{file.name} lacks the variable {missing[0]}. Download it again.")
    return [variables[name].ravel() for name in names]
