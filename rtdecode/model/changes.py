"""A mapping stored as its differences from another, which is small enough to record often.

It is a zip archive like a model file, and is as untrusted.
"""

import io
import zipfile

import msgspec
import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import ModelError
from rtdecode._core.limits import MAX_MODEL_BYTES
from rtdecode.model import schema
from rtdecode.model.conversion import to_running, to_stored
from rtdecode.model.file import read_array, write_arrays
from rtdecode.model.mapping import Mapping

_HEADER = "changes.json"


def changes_between(base: Mapping, new: Mapping) -> bytes:
    """An array that `base` has too is only named."""

    def content(array: Array) -> object:
        return array.dtype, array.shape, array.tobytes()

    known = {content(array): name for name, array in _arrays_of(base).items()}
    arrays: dict[str, Array] = {}
    stored = to_stored(new, "mapping", arrays)
    same = {name: known[key] for name, array in arrays.items() if (key := content(array)) in known}
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr(_HEADER, msgspec.json.encode({"mapping": stored, "same": same}))
        write_arrays(archive, {name: a for name, a in arrays.items() if name not in same})
    return buffer.getvalue()


def changed_mapping(base: Mapping, changes: bytes) -> Mapping:
    """The inverse of `changes_between`."""
    try:
        with zipfile.ZipFile(io.BytesIO(changes)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_MODEL_BYTES:
                raise ValueError("it unpacks to a size beyond the limit")
            header, known = msgspec.json.decode(archive.read(_HEADER)), _arrays_of(base)
            arrays = {n: read_array(archive, n) for n in archive.namelist() if n != _HEADER}
        arrays |= {name: np.ascontiguousarray(known[old]) for name, old in header["same"].items()}
        mapping: Mapping = to_running(
            msgspec.convert(header["mapping"], schema.Mapping, dec_hook=lambda _, n: arrays.pop(n))
        )
    except Exception as error:  # zipfile, msgspec and numpy each fail in many ways
        raise ModelError(
            f"A recorded update of the model is damaged ({error}). To decode without the updates, "
            "use `ignore_controls`."
        ) from error
    return mapping


def _arrays_of(mapping: Mapping) -> dict[str, Array]:
    arrays: dict[str, Array] = {}
    to_stored(mapping, "mapping", arrays)
    return arrays
