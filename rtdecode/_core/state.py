"""The state of a stage, in a form that compiled code can use with no Python in between.

A stage is a named tuple of arrays, settings and `Scalars`, with a compiled function for its step.
Python and compiled code share the arrays, so either can read what the other has written.
"""

import inspect
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import count
from operator import itemgetter
from typing import Any, NoReturn, Self, TypeVar, cast

import numba
import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import ArrayLike

from rtdecode._core.arrays import Array
from rtdecode._core.jit import IS_DISABLED, in_place

State = TypeVar("State")


class Scalars:
    """Numbers that compiled code may change. A subclass only lists their names and types."""

    @classmethod
    def zeros(cls) -> Self:
        fields = np.dtype(list(inspect.get_annotations(cls).items()), align=True)
        return cast(Self, np.zeros(1, (_record_class(cast(Any, cls)), fields))[0])


@cache
def _record_class(scalars: type) -> type:
    """Like `np.record`, whose attributes take ten times as long to find."""

    def field(name: str) -> property:
        return property(itemgetter(name), lambda record, value: record.__setitem__(name, value))

    return type(
        scalars.__name__, (np.void,), {n: field(n) for n in inspect.get_annotations(scalars)}
    )


def singles(values: ArrayLike) -> Array:
    """A float32 copy. A stage's arrays always have the same types, so it is compiled only once."""
    return np.array(values, np.float32, order="C")


def doubles(values: ArrayLike) -> Array:
    """A float64 copy."""
    return np.array(values, np.float64, order="C")


class Pinned(partial[Any]):
    """`function(kind, address, *arguments)`, with its first two arguments filled in.

    Handing a hundred arrays to compiled code takes longer than a hop's arithmetic. So they are laid
    out in memory once, and the function gets them back with `unpinned`. numba's `structref` does
    the same, but counts references to every array in each call. That made a paced hop 13 to 18%
    slower, and compiling a third longer.

    The other arguments are not checked. They must have the types of `examples`, and arrays among
    them must be contiguous.
    """

    kept_alive: object

    @classmethod
    def of(cls, function: Callable[..., Any], state: object, *examples: object) -> Self:
        if IS_DISABLED:
            return cls(function, type(state), state)
        words = np.array([*_words_of(state)], np.int64)
        address, kind = words.ctypes.data, numba.typeof(state)
        signature = tuple(map(numba.typeof, (kind, address, *examples)))
        pinned = cls(cast(Any, function).func.compile(signature), kind, address)
        pinned.kept_alive = state, words
        return pinned

    def __reduce__(self) -> NoReturn:
        raise TypeError("A running decoder cannot be copied. Make another from its model.")


def _words_of(value: Any) -> Iterator[int]:
    """A state as whole numbers, from which `_load` builds it again."""
    if isinstance(value, tuple):
        for item in value:
            yield from _words_of(item)
    elif isinstance(value, np.ndarray):
        yield from (value.ctypes.data, *value.shape, *value.strides)
    elif isinstance(value, np.void):
        yield value.__array_interface__["data"][0]
    else:
        yield int(
            np.float64(value).view(np.int64) if isinstance(value, float | np.floating) else value
        )


@intrinsic  # type: ignore[untyped-decorator]
def _load(typing_context: Any, kind: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = context.get_value_type(types.int64)
        table, places = builder.inttoptr(arguments[1], word.as_pointer()), count()

        def take() -> Any:
            return builder.load(builder.gep(table, [word(next(places))]))

        def build(kind: Any) -> Any:
            if isinstance(kind, types.BaseTuple):
                return context.make_tuple(builder, kind, [build(item) for item in kind])
            if isinstance(kind, types.Array):
                array, item = (
                    context.make_array(kind)(context, builder),
                    context.get_data_type(kind.dtype),
                )
                data = builder.inttoptr(take(), item.as_pointer())
                shape, strides = ([take() for _ in range(kind.ndim)] for _ in range(2))
                size = context.get_abi_sizeof(item)
                context.populate_array(
                    array, data=data, shape=shape, strides=strides, itemsize=size, meminfo=None
                )
                return array._getvalue()
            if isinstance(kind, types.Record):
                return builder.inttoptr(take(), context.get_value_type(kind))
            if isinstance(kind, types.Float):
                double = builder.bitcast(take(), context.get_value_type(types.float64))
                return context.cast(builder, double, types.float64, kind)
            return context.cast(builder, take(), types.int64, kind)

        return build(signature.return_type)

    return kind.instance_type(kind, address), emit


def _as_given(kind: type[State], address: Any) -> State:
    """Plain Python is given the state in the place of its address."""
    return cast(State, address)


# For a function that is `Pinned`, and compiled `in_place`.
unpinned = _as_given
if not IS_DISABLED:
    unpinned = _load


@in_place
def copy_into(target: Array, source: Array) -> None:
    """For vectors. Assigning to a slice might make a temporary array, which `in_place` forbids."""
    for i in range(len(source)):
        target[i] = source[i]
