"""Between a part of a model and its plain form, which JSON can hold.

There a part is an object with the same fields, and an array is the name of its .npy file.
"""

import hashlib
import json
from typing import Any, TypeAlias

import msgspec
import numpy as np

import rtdecode.kernels.blocks
import rtdecode.predictors.layout
import rtdecode.predictors.network  # noqa: F401 (with these, every kind of part has been declared)
from rtdecode._core.arrays import Array
from rtdecode._core.errors import InputError
from rtdecode._core.parts import KINDS, Declared, Part, declarations, declared_by, kind_of
from rtdecode.predictors.base import Predictor

Json: TypeAlias = dict[str, Any]


def to_plain(value: Any, name: str, arrays: dict[str, Array]) -> Any:
    """Each array goes into `arrays`, under a file name that takes its place in the result."""
    if isinstance(value, np.ndarray):
        arrays[f"{name}.npy"] = value
        return f"{name}.npy"
    if isinstance(value, tuple | list):
        return [to_plain(item, f"{name}/{i}", arrays) for i, item in enumerate(value)]
    if isinstance(value, dict):
        return {str(key): to_plain(item, f"{name}/{key}", arrays) for key, item in value.items()}
    if isinstance(value, Part):
        kind = {"kind": kind_of(value)} if kind_of(value) else {}
        return kind | {
            field: to_plain(
                _as_declared(getattr(value, field), declared), f"{name}/{field}", arrays
            )
            for field, declared in declarations(type(value)).items()
        }
    if isinstance(value, Predictor):
        raise InputError(
            "This model holds a scikit-learn regressor as it was compared, which a model file "
            "cannot store. To save one, pass the regressor to `train`."
        )
    if isinstance(value, str):
        return str(value)  # a finding is stored as its words
    return value.item() if isinstance(value, np.generic) else value


def _as_declared(value: Any, declared: Declared) -> Any:
    """A setting may have been given as 20 for 20.0, or as 1 for True."""
    return (
        declared.type(value) if declared.type in (float, int, bool) and value is not None else value
    )


def identity_of(plain: object, arrays: dict[str, Array]) -> str:
    """A hash of both. A setting that was typed as 20 counts as 20.0, as it does after reading."""
    digest = hashlib.sha256(msgspec.json.encode(json.loads(json.dumps(plain), parse_int=float)))
    for array in arrays.values():
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:16]


def from_plain(plain: object, wanted: type, arrays: dict[str, Array]) -> Any:
    """Only declared parts are made, and each checks itself.

    Each array is taken out of `arrays`, so that a model cannot be much larger than its file.
    """
    return _made(plain, declared_by(wanted), arrays)


def _made(plain: Any, declared: Declared, arrays: dict[str, Array]) -> Any:
    wanted, items = declared.type, declared.items
    if plain is None and declared.is_optional:
        return None
    if wanted is np.ndarray:
        return arrays.pop(plain)
    if wanted is tuple:
        listed = enumerate(msgspec.convert(plain, list))
        return tuple(_made(item, items[place % len(items)], arrays) for place, item in listed)
    if wanted is dict:
        return {key: _made(v, items[0], arrays) for key, v in msgspec.convert(plain, Json).items()}
    if not issubclass(wanted, Part | Predictor):
        return msgspec.convert(plain, wanted)

    given = dict(msgspec.convert(plain, Json))
    if any(issubclass(each, wanted) for each in KINDS.values()):
        wanted = KINDS[given.pop("kind")]
    own = declarations(wanted)
    # An unknown field could change the decoding, and a missing one would follow today's default.
    if odd := given.keys() ^ own.keys():
        raise ValueError(f"the field {min(odd)} of a {wanted.__name__} is unknown or missing")
    return wanted(**{name: _made(value, own[name], arrays) for name, value in given.items()})
