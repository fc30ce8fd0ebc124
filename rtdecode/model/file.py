"""A model on disk: a zip archive of plain .npy arrays, with JSON that says how they fit together.

A file is untrusted. Only the parts of a model are built from it, and each checks its values.
"""

import io
import json
import math
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import ModelError, require_type
from rtdecode._core.files import PathLike, atomic_file
from rtdecode._core.findings import Finding
from rtdecode._core.limits import MAX_MODEL_BYTES
from rtdecode.model.migrations import FORMAT_VERSION, migrated
from rtdecode.model.model import Model
from rtdecode.model.plain import from_plain, identity_of, to_plain

_HEADER = "rtdecode.json"
_MAX_HEADER_BYTES = 2**24


def save_model(model: Model, path: PathLike, force: bool = False) -> None:
    """Write a model to a file, which is never left half-written.

    Parameters
    ----------
    model : Model
    path : str or path
        By convention it ends in ".rtd".
    force : bool
        Whether a file that exists may be replaced.
    """
    require_type(model, Model, "train")
    with atomic_file(path, force) as file:
        _write(model, file)


def model_to_bytes(model: Model) -> bytes:
    """The content of its file."""
    _write(model, buffer := io.BytesIO())
    return buffer.getvalue()


def model_from_bytes(content: bytes) -> Model:
    """The inverse of `model_to_bytes`."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return _read(archive, "The model")


def _write(model: Model, file: BinaryIO) -> None:
    arrays: dict[str, Array] = {}
    header = {"version": FORMAT_VERSION, "model": to_plain(model, "model", arrays)}
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(_HEADER, json.dumps(header, indent=1, allow_nan=False))
        write_arrays(archive, arrays)


def write_arrays(archive: zipfile.ZipFile, arrays: dict[str, Array]) -> None:
    for name, array in arrays.items():
        with archive.open(name, "w", force_zip64=True) as member:
            np.save(member, np.ascontiguousarray(array), allow_pickle=False)


def load_model(path: PathLike) -> Model:
    """Read a model that this or any earlier release wrote.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    Model
    """
    if not Path(path).exists():
        raise ModelError(Finding("no_model", path=path))
    if not is_model_file(path):
        raise ModelError(Finding("not_a_model", path=path))
    try:
        with zipfile.ZipFile(path) as archive:
            return _read(archive, path)
    except ModelError:
        raise
    except Exception as error:  # zipfile, json and numpy each fail in many ways
        raise ModelError(
            f"The model {path} is damaged ({error}). Restore it from a copy, or train again."
        ) from error


def is_model_file(path: PathLike) -> bool:
    """By its first bytes, so that a model cut short is still known for one."""
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as file:
        return _HEADER.encode() in file.read(64)


def _read(archive: zipfile.ZipFile, path: PathLike) -> Model:
    size = sum(member.file_size for member in archive.infolist())
    if size > MAX_MODEL_BYTES or archive.getinfo(_HEADER).file_size > _MAX_HEADER_BYTES:
        raise ValueError(f"it unpacks to {size:,} bytes, beyond the limit")
    header = json.loads(archive.read(_HEADER), parse_float=_finite, parse_constant=_finite)
    if header["version"] > FORMAT_VERSION:
        raise ModelError(
            f"{path} is from a newer rtdecode: it has format {header['version']}, and this release "
            f"reads up to {FORMAT_VERSION}. Upgrade rtdecode."
        )
    arrays = {
        name: read_array(archive, name) for name in archive.namelist() if name.endswith(".npy")
    }
    present, former_id = migrated(header["model"], header["version"], arrays)
    model: Model = from_plain(present, Model, arrays)
    if not former_id:
        return model
    return replace(model, training=replace(model.training, identities=(former_id, model_id(model))))


def read_array(archive: zipfile.ZipFile, name: str) -> Array:
    with archive.open(name) as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        if member.read(1):  # reading to the end is also what checks the CRC
            raise ValueError(f"{name} is longer than its shape")
    return np.ascontiguousarray(array)


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is not a finite number")
    return number


def model_id(model: Model) -> str:
    """A hash of all that a model decodes with but its output policy, which a run may change."""
    arrays: dict[str, Array] = {}
    return identity_of(
        to_plain((model.recipe, model.alignment, model.mapping), "model", arrays), arrays
    )


def model_ids(model: Model) -> set[str]:
    """Its `model_id`, and any that earlier releases gave to the same model."""
    present, recorded = model_id(model), model.training.identities
    return set(recorded) if present in recorded else {present}
