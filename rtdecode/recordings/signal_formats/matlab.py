"""MATLAB files laid out as in BCI Competition IV set 4, or in Miller's ECoG library."""

import io
from importlib.resources.abc import Traversable
from pathlib import Path

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.channels import default_names
from rtdecode._core.errors import RecordingError
from rtdecode._core.targets import Target
from rtdecode._core.words import listed
from rtdecode.recordings.recording import Recording, Track

GLOVES = {"train_data": "train_dg", "data": "flex", "test_data": "test_dg"}  # by their ECoG
RATES = ("srate", "fs", "Fs", "sfreq")


def read_variables(file: Traversable) -> dict[str, Array]:
    from scipy.io import loadmat

    try:
        found = loadmat(io.BytesIO(file.read_bytes()))
    except NotImplementedError as error:
        raise RecordingError(
            f"{file.name} is in MATLAB's format 7.3. Save it again with save(..., '-v7')."
        ) from error
    except Exception as error:  # loadmat raises whatever its parsing meets
        raise RecordingError(
            f"{file.name} is damaged ({error}). Restore it from a copy."
        ) from error
    return {name: value for name, value in found.items() if isinstance(value, np.ndarray)}


def read_matlab(path: Path, variable: str | None, rate: float | None) -> Recording:
    variables = read_variables(path)
    matrices = {k: v for k, v in variables.items() if v.ndim == 2 and v.dtype.kind in "iuf"}
    known = [name for name in GLOVES if name in matrices]
    # Prefer ECoG that has glove data, which the competition's test part lacks.
    candidates = [name for name in known if GLOVES[name] in matrices] or known
    if variable is None and len(candidates) == 1:
        variable = candidates[0]
    if variable not in matrices:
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

    samples = _time_first(matrices[variable])
    timestamps = np.arange(len(samples)) / rate
    glove = _time_first(matrices.get(GLOVES.get(variable, ""), np.empty((len(samples), 0))))
    if len(glove) != len(samples):
        raise RecordingError(
            f"In {path}, {variable} has {len(samples)} samples and {GLOVES[variable]} has "
            f"{len(glove)}. Save both at one rate, or pass the movement with `motion`."
        )
    others = [name for name in known if name != variable]
    return Recording(
        name=path.name,
        rate=rate,
        channels=default_names(samples.shape[1]),
        timestamps=timestamps,
        samples=samples,
        columns=np.arange(samples.shape[1]),
        scale=np.ones(samples.shape[1], np.float32),
        tracks=tuple(
            Track(Target(f"finger{n}", False), timestamps, values[:, None].astype(float), True)
            for n, values in enumerate(glove.T, start=1)
        ),
        named=False,
        notes=tuple(
            f"{variable} was read. For the other part, set `stream` to {o}." for o in others
        ),
    )


def _time_first(matrix: Array) -> Array:
    return matrix.T if matrix.shape[0] < matrix.shape[1] else matrix
