"""The state of a stage, in a form that compiled code can use with no Python in between.

A stage is a named tuple of arrays, settings and `Scalars`, with a compiled function for its step.
Python and compiled code share the arrays, so either can read what the other has written.
"""

import inspect
from collections.abc import Callable
from functools import cache, partial
from operator import itemgetter
from typing import Any, NoReturn, Self, TypeVar, cast

import numba
import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import ArrayLike

from rtdecode._core.arrays import Array
from rtdecode._core.jit import in_place, inlined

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
    """`function(kind, memory, *arguments)`, with its first two arguments filled in.

    Handing a hundred arrays to compiled code takes longer than a hop's arithmetic. So their
    addresses are laid out in `memory` once, and the function gets them back with `unpinned`.

    The other arguments are not checked. They must have the types of `examples`, and arrays among
    them must be contiguous.
    """

    state: object  # keeps the arrays alive

    @classmethod
    def of(cls, function: Callable[..., Any], state: object, *examples: object) -> Self:
        kind, dispatcher = numba.typeof(state), cast(Any, function)
        context = dispatcher.targetctx
        memory = np.zeros(context.get_abi_sizeof(context.get_value_type(kind)) // 8 + 1, np.uint64)
        _pin(memory, state)
        signature = tuple(map(numba.typeof, (kind, memory, *examples)))
        pinned = cls(dispatcher.compile(signature), kind, memory)
        pinned.state = state
        return pinned

    def __reduce__(self) -> NoReturn:
        raise TypeError("A running decoder cannot be copied. Make another from its model.")


@intrinsic  # type: ignore[untyped-decorator]
def _store(typing_context: Any, memory: Any, state: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[1], _pointer(context, builder, memory, arguments[0], state))
        return context.get_dummy_value()

    return types.none(memory, state), emit


@intrinsic  # type: ignore[untyped-decorator]
def _load(typing_context: Any, kind: Any, memory: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_pointer(context, builder, memory, arguments[1], kind.instance_type))

    return kind.instance_type(kind, memory), emit


def _pointer(context: Any, builder: Any, array_type: Any, array: Any, kind: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(data, context.get_value_type(kind).as_pointer())


@in_place
def _pin(memory: Array, state: object) -> None:
    _store(memory, state)


@inlined
def unpinned(kind: type[State], memory: Array) -> State:
    """For a function that is `Pinned`, and compiled `in_place`."""
    state: State = _load(kind, memory)
    return state


@in_place
def copy_into(target: Array, source: Array) -> None:
    """For vectors. Assigning to a slice might make a temporary array, which `in_place` forbids."""
    for i in range(len(source)):
        target[i] = source[i]
