"""A mapping or model as its differences from another, which is small enough to record often.

It is a zip archive like a model file, and is as untrusted.
"""

import io
import zipfile
from typing import Any

import msgspec
import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import ModelError
from rtdecode._core.limits import MAX_MODEL_BYTES
from rtdecode.model.file import read_array, write_arrays
from rtdecode.model.mapping import Mapping
from rtdecode.model.migrations import FORMAT_VERSION
from rtdecode.model.migrations.format_2 import changes_from_format_2, place_in_format_3
from rtdecode.model.model import Model
from rtdecode.model.plain import from_plain, to_plain

_HEADER = "changes.json"


def changes_between(base: Mapping | Model | None, new: Mapping | Model) -> bytes:
    """An array that `base` has too is only named."""

    def content(array: Array) -> object:
        return array.dtype, array.shape, array.tobytes()

    known = {content(array): name for name, array in _arrays_of(base).items()}
    arrays: dict[str, Array] = {}
    stored = to_plain(new, "part", arrays)
    same = {name: known[key] for name, array in arrays.items() if (key := content(array)) in known}
    header = {"version": FORMAT_VERSION, "part": stored, "same": same}
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr(_HEADER, msgspec.json.encode(header))
        write_arrays(archive, {name: a for name, a in arrays.items() if name not in same})
    return buffer.getvalue()


def changed_mapping(base: Mapping, changes: bytes) -> Mapping:
    """The inverse of `changes_between`, for two mappings."""
    mapping: Mapping = _changed(base, changes, Mapping)
    return mapping


def changed_model(base: Model | None, changes: bytes) -> Model:
    """The inverse of `changes_between`, for a model and any that came before it."""
    model: Model = _changed(base, changes, Model)
    return model


def _changed(base: Mapping | Model | None, changes: bytes, form: type[Mapping | Model]) -> Any:
    try:
        with zipfile.ZipFile(io.BytesIO(changes)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_MODEL_BYTES:
                raise ValueError("it unpacks to a size beyond the limit")
            header, known = msgspec.json.decode(archive.read(_HEADER)), _arrays_of(base)
            arrays = {n: read_array(archive, n) for n in archive.namelist() if n != _HEADER}
        version, part = header.get("version", 2), header["part"]  # format 1 recorded none
        if version not in (2, FORMAT_VERSION):
            raise ValueError(f"it has format {version}, and needs a newer rtdecode")
        for name, place in header["same"].items():
            if (place := place_in_format_3(place) if version == 2 else place) in known:
                arrays[name] = np.ascontiguousarray(known[place])
        if version == 2:
            part = changes_from_format_2(part, arrays, is_whole_model=form is Model)
        return from_plain(part, form, arrays)
    except Exception as error:  # zipfile, msgspec and numpy each fail in many ways
        raise ModelError(
            f"A recorded update of the model is damaged ({error}). To decode without the updates, "
            "use `ignore_controls`."
        ) from error


def _arrays_of(part: Mapping | Model | None) -> dict[str, Array]:
    arrays: dict[str, Array] = {}
    to_plain(part, "part", arrays)
    return arrays
