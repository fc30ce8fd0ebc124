"""A model on disk: a NumPy .npz archive of plain arrays, with JSON that says how they fit.

The JSON mirrors the dataclasses under `Model`, field by field. So renaming or adding a field
changes the format: raise `FORMAT_VERSION`, and migrate the JSON of older files in `load_model`.
A file is untrusted. Only the classes in `_KINDS` are built, and each checks what it is given.
"""

import json
import math
import zipfile
from dataclasses import fields, is_dataclass
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np

from rtdecode.arrays import Array
from rtdecode.errors import ModelError
from rtdecode.files import PathLike, atomic_file
from rtdecode.kernels import (
    ChordalKernel,
    ExponentialKernel,
    LinearKernel,
    SklKernel,
)
from rtdecode.limits import MAX_MODEL_BYTES
from rtdecode.model import Model
from rtdecode.regression.focus import Focused
from rtdecode.regression.predictors import FactoredMap, KernelExpansion, LinearMap, Sum
from rtdecode.regression.scaling import Scaled

FORMAT_VERSION = 1

_HEADER = "rtdecode.json"
_MAX_HEADER_BYTES = 2**24
_KINDS: dict[str, type] = {
    "linear map": LinearMap,
    "factored map": FactoredMap,
    "kernel expansion": KernelExpansion,
    "sum": Sum,
    "scaled": Scaled,
    "focused": Focused,
    "linear kernel": LinearKernel,
    "exponential kernel": ExponentialKernel,
    "chordal kernel": ChordalKernel,
    "skl kernel": SklKernel,
}
_KIND_NAMES = {cls: name for name, cls in _KINDS.items()}


def save_model(model: Model, path: PathLike, force: bool = False) -> None:
    arrays: dict[str, Array] = {}
    header = {"version": FORMAT_VERSION, "model": _to_json(model, "model", arrays)}
    with atomic_file(path, force) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(_HEADER, json.dumps(header, indent=1, allow_nan=False))
        for name, array in arrays.items():
            with archive.open(name, "w", force_zip64=True) as member:
                np.save(member, np.ascontiguousarray(array), allow_pickle=False)


def load_model(path: PathLike) -> Model:
    """Read a model that `rtdecode train` or `save_model` wrote."""
    if not Path(path).exists():
        raise ModelError(f"There is no model at {path}. Check the path, or run `rtdecode train`.")
    if not is_model_file(path):
        raise ModelError(
            f"{path} is not an rtdecode model. Pass the file that `rtdecode train` wrote; "
            "a model comes before a recording on the command line."
        )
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
    header = json.loads(archive.read(_HEADER))
    if header["version"] > FORMAT_VERSION:
        raise ModelError(
            f"{path} is from a newer rtdecode: it has format {header['version']}, and this release "
            f"reads up to {FORMAT_VERSION}. Upgrade rtdecode."
        )
    unread = {member.filename: member for member in archive.infolist()}
    model: Model = _from_json(header["model"], Model, archive, unread)
    return model


def _to_json(value: Any, name: str, arrays: dict[str, Array]) -> Any:
    if isinstance(value, np.ndarray):
        arrays[f"{name}.npy"] = value
        return f"{name}.npy"
    if isinstance(value, tuple):
        return [_to_json(item, f"{name}/{i}", arrays) for i, item in enumerate(value)]
    if is_dataclass(value):
        kind = {"kind": _KIND_NAMES[type(value)]} if type(value) in _KIND_NAMES else {}
        return kind | {
            field.name: _to_json(getattr(value, field.name), f"{name}/{field.name}", arrays)
            for field in fields(value)
        }
    return value.item() if isinstance(value, np.generic) else value


def _from_json(
    value: Any, wanted: Any, archive: zipfile.ZipFile, unread: dict[str, zipfile.ZipInfo]
) -> Any:
    if isinstance(wanted, UnionType):  # always with None
        return None if value is None else _from_json(value, get_args(wanted)[0], archive, unread)
    if wanted == Array:
        with archive.open(unread.pop(value)) as member:
            array = np.lib.format.read_array(member, allow_pickle=False)
            if member.read(1):  # reading to the end is also what checks the CRC
                raise ValueError(f"{value} is longer than its shape")
        return np.ascontiguousarray(array)
    if get_origin(wanted) is tuple and isinstance(value, list):
        return tuple(_from_json(item, get_args(wanted)[0], archive, unread) for item in value)
    if isinstance(value, dict):
        cls = _KINDS[value["kind"]] if "kind" in value else wanted
        if not issubclass(cls, wanted):
            raise ValueError(f"a {value['kind']} stands where a {wanted.__name__} belongs")
        hints = get_type_hints(cls)
        return cls(
            **{
                f.name: _from_json(value[f.name], hints[f.name], archive, unread)
                for f in fields(cls)
            }
        )
    if wanted is float and type(value) in (int, float) and math.isfinite(value):
        return float(value)
    if wanted in (int, str, bool) and type(value) is wanted:
        return value
    raise ValueError(f"{value!r:.40} is not a valid {wanted.__name__}")
