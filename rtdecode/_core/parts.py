"""How a part of a model is declared: once, as a dataclass with its shapes and ranges on its fields.

    @dataclass(frozen=True)
    class Scaler(Part):
        mean: Annotated[Array, Shape("values")]
        gain: Annotated[Array, Shape("values"), Range(0, 1e6)]

A part checks its fields when it is made, whether by training, by a user or from a file. So compiled
code never meets an inconsistent one. `model/plain.py` stores a part by the same declaration.
"""

import math
import re
from dataclasses import dataclass, fields
from functools import cache
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    NamedTuple,
    TypeAlias,
    Union,
    get_args,
    get_origin,
    get_type_hints,
)

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import InputError

# These sizes mean the same throughout a model. Any other name holds within one part.
SHARED_SIZES = {"tensor", "channels", "features", "bins", "bands", "targets", "coordinates"}

FLOATS = (np.float32, np.float64)

KINDS: dict[str, type["Part"]] = {}  # the parts that can stand in each other's place, by `kind`


class Shape:
    """The length of each axis: a number, a name, or a formula of names such as "2 * channels".

    A first name that begins with a star stands for any number of axes, and "any" for any length.
    On a field that holds a
    part, the shape is that of the part's `axes`.
    """

    def __init__(self, *sizes: int | str, dtypes: tuple[type, ...] = FLOATS) -> None:
        self.sizes, self.dtypes = sizes, dtypes


@dataclass(frozen=True)
class Range:
    """The least and the most of a number, or of each number in an array."""

    least: float = -math.inf
    most: float = math.inf
    advice: str = ""  # in place of the usual, for a setting that users give

    def require(self, name: str, value: float) -> None:
        if not (self.least <= value <= self.most and abs(value) < math.inf):
            advice = self.advice or f"Use a value from {self.least:g} to {self.most:g}."
            raise InputError(f"`{name}` is {value:g}. {advice}")


class OneOf:
    """The words that a text may be."""

    def __init__(self, *choices: str) -> None:
        self.choices = choices


@dataclass(frozen=True)
class Longest:
    """The most items of a tuple, or rows of an array."""

    length: int


Share: TypeAlias = Annotated[float, Range(0, 1)]
Positive: TypeAlias = Annotated[float, Range(1e-9, 1e6)]
Seconds: TypeAlias = Annotated[float, Range(1e-3, 3600)]
Count: TypeAlias = Annotated[int, Range(1, 2**24)]
TensorShape: TypeAlias = Annotated[tuple[Count, ...], Longest(32)]
Sizes: TypeAlias = dict[str, int | tuple[int, ...]]


class Declared(NamedTuple):
    """What an annotation says. `items` are those of a tuple, or the values of a dict."""

    type: Any
    is_optional: bool
    items: tuple["Declared", ...]
    choices: tuple[str, ...]
    shape: Shape | None
    range: Range
    longest: float


_DECLARED: dict[type, dict[str, Declared]] = {}


class _Size(NamedTuple):
    length: int | tuple[int, ...]
    seen_in: str


_Seen: TypeAlias = dict[str, _Size]


class Part:
    """The base of such a dataclass. One that is given a `kind` is stored under that name."""

    _shared_sizes: _Seen

    def __init_subclass__(cls, kind: str = "") -> None:
        if kind:
            KINDS[kind] = cls

    def __post_init__(self) -> None:
        sizes: _Seen = {}
        for name, declared in declarations(type(self)).items():
            _check(name, getattr(self, name), declared, sizes)
        for name, length in self.given_sizes().items():
            _agree(sizes, name, _Size(length, f"the {type(self).__name__}"))
        _check_formulas(sizes)
        shared = {name: size for name, size in sizes.items() if _names_in(name) <= SHARED_SIZES}
        object.__setattr__(self, "_shared_sizes", shared)

    def given_sizes(self) -> Sizes:
        """Those that follow from its settings, and not from the shape of a field."""
        return {}

    @property
    def axes(self) -> tuple[int, ...]:
        """What a `Shape` on a field that holds this part is compared with."""
        raise NotImplementedError


def kind_of(part: Part) -> str:
    """The name that its class is stored under, or "" if it has none."""
    return next((kind for kind, each in KINDS.items() if each is type(part)), "")


def declarations(part: Any) -> dict[str, Declared]:
    """Those of each field of a part's class."""
    if part not in _DECLARED:
        hints = get_type_hints(part, include_extras=True)
        _DECLARED[part] = {field.name: declared_by(hints[field.name]) for field in fields(part)}
    return _DECLARED[part]


def declared_by(hint: Any) -> Declared:
    notes: list[object] = []
    is_optional = False
    while (origin := get_origin(hint)) in (Annotated, Union, UnionType):
        hint, *rest = get_args(hint)
        assert origin is Annotated or rest == [NoneType]
        is_optional, notes = is_optional or origin is not Annotated, [*rest, *notes]
    by_class: dict[type, Any] = {type(note): note for note in notes}
    arguments = get_args(hint)
    items = {tuple: arguments, dict: arguments[1:]}.get(origin, ())
    return Declared(
        type=np.ndarray if hint == Array else origin or hint,
        is_optional=is_optional,
        items=tuple(declared_by(item) for item in items if item is not ...),
        choices=by_class.get(OneOf, OneOf()).choices,
        shape=by_class.get(Shape),
        range=by_class.get(Range, Range()),
        longest=by_class.get(Longest, Longest(2**62)).length,
    )


_ACCEPTED: dict[type, tuple[Any, str]] = {
    float: (Real, "a number"),
    int: (Integral, "a whole number"),
    bool: (Integral | np.bool_, "True or False"),
    str: (str, "text"),
    tuple: (tuple | list, "a list"),
}


def _check(name: str, value: Any, declared: Declared, sizes: _Seen) -> None:
    if value is None and declared.is_optional:
        return
    accepted, wanted = _ACCEPTED.get(declared.type, (declared.type, f"a {declared.type.__name__}"))
    if not isinstance(value, accepted) or (declared.choices and value not in declared.choices):
        wanted = f"one of {', '.join(declared.choices)}" if declared.choices else wanted
        is_brief = value is None or isinstance(value, str | Real)
        shown = repr(value) if is_brief else f"of the type {type(value).__name__}"
        raise InputError(f"`{name}` is {shown}. Give {wanted}.")

    if declared.type in (int, float):
        declared.range.require(name, value)
    elif declared.type is np.ndarray:
        _check_array(name, value, declared, sizes)
    elif declared.type in (tuple, dict):
        _check_items(name, value, declared, sizes)
    elif declared.shape:
        _check_shape(name, value.axes, declared.shape, sizes)
    elif isinstance(value, Part):
        for size, (length, seen_in) in value._shared_sizes.items():
            _agree(sizes, size, _Size(length, seen_in))


def _check_items(name: str, value: Any, declared: Declared, sizes: _Seen) -> None:
    """One declared item stands for any number of them."""
    items, kinds = list(value.values()) if declared.type is dict else value, declared.items
    if len(items) > declared.longest or len(kinds) not in (1, len(items)):
        raise InputError(f"`{name}` cannot have {len(items)} items.")
    for place, item in enumerate(items):
        _check(name, item, kinds[place % len(kinds)], sizes)


def _check_array(name: str, value: Array, declared: Declared, sizes: _Seen) -> None:
    assert declared.shape
    if value.dtype not in declared.shape.dtypes:
        raise InputError(f"`{name}` has the wrong type, {value.dtype}.")
    _check_shape(name, value.shape, declared.shape, sizes)
    if not value.size or len(value) > declared.longest:
        raise InputError(f"`{name}` cannot have the shape {value.shape}.")
    if not np.isfinite(value).all():
        raise InputError(f"`{name}` holds NaN or infinite values.")
    if declared.range != Range():
        declared.range.require(name, float(value.min()))
        declared.range.require(name, float(value.max()))


def _check_shape(name: str, found: tuple[int, ...], shape: Shape, sizes: _Seen) -> None:
    lengths: list[int | tuple[int, ...]] = list(found)
    n_starred = len(found) - len(shape.sizes) + 1
    if str(shape.sizes[0]).startswith("*") and n_starred > 0:
        lengths[:n_starred] = [found[:n_starred]]
    if len(lengths) != len(shape.sizes):
        raise InputError(f"`{name}` has the shape {found}, where {shape.sizes} is needed.")
    for size, length in zip(shape.sizes, lengths, strict=True):
        if size != "any":
            _agree(sizes, str(size).removeprefix("*"), _Size(length, f"`{name}`"))


def _agree(sizes: _Seen, name: str, size: _Size) -> None:
    if (earlier := sizes.setdefault(name, size)).length != size.length:
        raise InputError(
            f"The size '{name}' is {earlier.length} in {earlier.seen_in}, and {size.length} in "
            f"{size.seen_in}."
        )


def _check_formulas(sizes: _Seen) -> None:
    """Those whose names are all known. A larger part checks the others."""
    known = {name: size.length for name, size in sizes.items()}
    for formula, size in sizes.items():
        if not formula.isidentifier() and _names_in(formula) <= known.keys():
            length = eval(_compiled(formula), {}, known)  # it is from our source, and never a file
            if length != size.length:
                raise InputError(
                    f"{size.seen_in} has an axis of {size.length}, and needs {length}."
                )


@cache
def _compiled(formula: str) -> Any:
    return compile(formula, "a shape", "eval")


@cache
def _names_in(formula: str) -> frozenset[str]:
    """Functions such as `min` do not count."""
    return frozenset(re.findall(r"\b[a-z_]+\b(?!\()", formula))
