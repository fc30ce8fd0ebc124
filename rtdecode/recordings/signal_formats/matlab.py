"""MATLAB files: a matrix, BCI Competition IV set 4, Miller's library, or FieldTrip's raw data."""

import io
import re
import warnings
from dataclasses import replace
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

import numpy as np

from rtdecode._core.arrays import Array, row_blocks
from rtdecode._core.errors import RecordingError
from rtdecode._core.targets import Target
from rtdecode._core.words import listed
from rtdecode.recordings import clock
from rtdecode.recordings.assembly import assembled
from rtdecode.recordings.channel_kinds import Channel
from rtdecode.recordings.electrodes import electrodes_at
from rtdecode.recordings.events import Event, code_events
from rtdecode.recordings.extras import failures_explained, import_extra, in_brief
from rtdecode.recordings.recording import Recording, Track
from rtdecode.recordings.samples import Stretches

GLOVES = {"train_data": "train_dg", "data": "flex", "test_data": "test_dg"}  # by their ECoG
RATES = ("srate", "fs", "Fs", "sfreq")

# Miller's files hold counts of his amplifier in `data`, beside some of these variables.
_MICROVOLTS_A_COUNT = 0.0298
_MILLER_CUES = ("stim", "cue", "TargetCode")
_MILLER_CURSOR = ("CursorPosX", "CursorPosY")
_MILLER_OTHERS = ("flex", "locs", "elec_regions", "TargetPosX", "TargetPosY")


def read_variables(file: Traversable) -> dict[str, Array]:
    """The matrices and the cell arrays, shaped as in MATLAB."""
    from scipy.io import loadmat

    content = file if isinstance(file, Path) else io.BytesIO(file.read_bytes())
    try:
        try:
            found = loadmat(content)
        except NotImplementedError:  # format 7.3 is HDF5
            with import_extra("h5py", Path(file.name)).File(content, "r") as hdf5:
                found = {name: _matrix(hdf5, hdf5[name]) for name in hdf5}
    except RecordingError:
        raise
    except Exception as error:  # both raise whatever their parsing meets
        raise RecordingError(
            f"{file.name} is damaged ({in_brief(error)}). Restore it from a copy."
        ) from error
    return {name: value for name, value in found.items() if isinstance(value, np.ndarray)}


def labels_file(path: Path) -> Path:
    """Where the competition keeps the glove of the test part: sub1_testlabels.mat."""
    return path.with_name(re.sub(r"(_comp)?$", "_testlabels", path.stem, count=1) + path.suffix)


def files_of(path: Path) -> list[Path]:
    return [labels_file(path)]


def glove_tracks(glove: Array, rate: float) -> tuple[Track, ...]:
    glove = _time_first(glove)
    timestamps = np.arange(len(glove)) / rate
    return tuple(
        Track(Target(f"finger{n}", False), timestamps, values[:, None].astype(float), True)
        for n, values in enumerate(glove.T, start=1)
    )


def read_matlab(path: Path, variable: str | None, rate: float | None) -> Recording:
    variables = read_variables(path)
    matrices = {k: v for k, v in variables.items() if v.ndim == 2 and v.dtype.kind in "iuf"}
    known = [name for name in GLOVES if name in matrices]
    # Prefer ECoG that has glove data, which the competition's test part lacks.
    candidates = [name for name in known if GLOVES[name] in matrices] or known
    if variable is None and len(candidates) == 1:
        variable = candidates[0]
    if variable not in matrices and (found := _fieldtrip(path, variables, variable)):
        return found
    if variable is None or variable not in matrices:
        shapes = [f"{name} {value.shape}" for name, value in variables.items()]
        raise RecordingError(
            f"{path} does not have just one matrix named {variable or ' or '.join(GLOVES)}; it has "
            f"{listed(shapes)}. If one of those is raw ECoG, pick it with `stream`."
        )
    own_rates = [
        float(matrices[n].item()) for n in RATES if n in matrices and matrices[n].size == 1
    ]
    if not (rate := own_rates[0] if own_rates else rate) or not 0 < rate < np.inf:
        raise RecordingError(
            f"{path} does not say its sampling rate. Give it with `rate`; BCI Competition IV and "
            "Miller's library are at 1000 Hz."
        )
    if variable == "test_data" and "test_dg" not in matrices and labels_file(path).is_file():
        matrices |= {k: v for k, v in read_variables(labels_file(path)).items() if k == "test_dg"}

    samples = _time_first(matrices[variable])
    timestamps = np.arange(len(samples)) / rate
    glove = _time_first(matrices.get(GLOVES.get(variable, ""), np.empty((len(samples), 0))))
    if len(glove) != len(samples):
        raise RecordingError(
            f"In {path}, {variable} has {len(samples)} samples and {GLOVES[variable]} has "
            f"{len(glove)}. Save both at one rate, or pass the movement with `motion`."
        )
    notes = [
        f"{variable} was read. For the other part, set `stream` to {other}."
        for other in known
        if other != variable
    ]
    is_millers = variable == "data" and not matrices.keys().isdisjoint(
        (*_MILLER_CUES, *_MILLER_CURSOR, *_MILLER_OTHERS)
    )
    factor = 1.0
    if is_millers and _holds_counts(samples):
        factor = _MICROVOLTS_A_COUNT
        notes.append(
            f"{path.name} is laid out as in Miller's library, so a count is read as {factor} µV."
        )
    beside = {k: v.ravel() for k, v in matrices.items() if sorted(v.shape) == [1, len(samples)]}
    recording = assembled(
        path.name,
        rate,
        [Channel(scaling_factor=factor)] * samples.shape[1],
        timestamps,
        samples,
        events=[
            event
            for name in beside.keys() & _MILLER_CUES
            for event in code_events(timestamps, beside[name].astype(float), name)
        ],
        notes=notes,
    )
    singles = [
        Track(
            Target(name, False), timestamps, values[:, None].astype(float), name in _MILLER_CURSOR
        )
        for name, values in beside.items()
        if name not in (variable, GLOVES.get(variable))
    ]
    places = matrices.get("locs", np.empty(0))
    has_places = places.shape == (samples.shape[1], 3)
    return replace(
        recording,
        tracks=(*glove_tracks(glove, rate), *singles),
        electrodes=electrodes_at(recording.channels, places, "mm") if has_places else {},
    )


def _fieldtrip(path: Path, variables: dict[str, Array], name: str | None) -> Recording | None:
    """The raw structure, if the file has one. Its trials keep their places in the recording."""
    fields = {"label", "trial", "time"}
    is_old = any(fields <= set(value.dtype.names or ()) for value in variables.values())
    with path.open("rb") as file:
        if not (is_old or fields <= variables.keys() or file.read(10) == b"MATLAB 7.3"):
            return None
    with failures_explained("pymatreader", path), warnings.catch_warnings(action="ignore"):
        content = import_extra("pymatreader", path).read_mat(path)
        found = {
            key: value
            for key, value in {**content, None: content}.items()
            if isinstance(value, dict) and fields <= value.keys() and name in (None, key)
        }
        if len(found) > 1:
            raise RecordingError(
                f"{path} has several FieldTrip structures. Pick one with `stream`, from: "
                f"{listed(list(map(str, found)))}."
            )
        return _from_fieldtrip(path, *found.values()) if found else None


def _from_fieldtrip(path: Path, data: dict[str, Any]) -> Recording:
    labels, header = np.atleast_1d(data["label"]).tolist(), data.get("hdr") or {}
    trials, times = (data[k] if isinstance(data[k], list) else [data[k]] for k in ("trial", "time"))
    trials = [np.reshape(trial, (len(labels), -1)).T for trial in trials]
    rate = float(data.get("fsample") or clock.rate_of(np.ravel(times[0]), path.name))

    def declared(field: str, label: str) -> str:
        """The header is that of the source file, which may have had more channels."""
        own = (np.atleast_1d(header.get(key, [])).tolist() for key in ("label", field))
        return str(dict(zip(*own, strict=False)).get(label, "")).replace("unknown", "")

    channels = [Channel(c, declared("chantype", c), declared("chanunit", c)) for c in labels]
    spans = np.reshape(data.get("sampleinfo", np.full(2 * len(trials), np.nan)), (-1, 2))
    samples = Stretches([(trial, slice(0, len(trial))) for trial in trials])
    rows, onsets = np.cumsum([0, *map(len, trials)])[:-1], (spans[:, 0] - 1) / rate
    timestamps, notes = clock.with_pauses(rows, onsets, len(samples), rate, path.name, exact=True)
    if onsets[0] > 0:
        notes += (f"{path.name} begins {onsets[0]:.3f} s into its source, and counts from there.",)
    codes = np.reshape(data.get("trialinfo", []), (len(trials), -1))
    events = [
        Event(
            timestamps[row],
            len(trial) / rate,
            " ".join(["trial", *map("{:g}".format, own)]),
            "trials",
        )
        for row, trial, own in zip(rows, trials, codes, strict=True)
        if len(trials) > 1
    ]
    return assembled(path.name, rate, channels, timestamps, samples, events=events, notes=notes)


def _matrix(hdf5: Any, stored: Any) -> Array | None:
    """HDF5 has the axes in the opposite order. Text and structs give `None`."""
    if not hasattr(stored, "dtype") or stored.attrs.get("MATLAB_class") in (b"char", "char"):
        return None
    if stored.attrs.get("MATLAB_empty"):
        return np.empty((0, 0))
    values = np.asarray(stored[()]).T
    if values.dtype.kind == "O":  # a cell array refers to its cells
        for place in np.ndindex(values.shape):
            values[place] = _matrix(hdf5, hdf5[values[place]])
    return values


def _holds_counts(samples: Array) -> bool:
    """Fractions show that somebody has converted or filtered them already."""
    blocks = (samples[rows] for rows in row_blocks(*samples.shape))
    return samples.dtype.kind != "f" or all((block == np.round(block)).all() for block in blocks)


def _time_first(matrix: Array) -> Array:
    return matrix.T if 0 < matrix.shape[0] < matrix.shape[1] else matrix
