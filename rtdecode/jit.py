"""How this package compiles its inner loops."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar, cast

import numba

P = ParamSpec("P")
R = TypeVar("R")

# Enough of fastmath to vectorise sums. "nnan" and "ninf" stay off: they would delete NaN checks.
_FASTMATH = {"reassoc", "contract", "arcp", "nsz"}
_OPTIONS = {"fastmath": _FASTMATH, "error_model": "numpy", "nogil": True}


def compiled(function: Callable[P, R]) -> Callable[P, R]:
    """Compile with numba, on one thread, keeping the machine code on disk where possible."""
    try:
        dispatcher = numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # a read-only install and no writable home: compile in every process
        dispatcher = numba.njit(**_OPTIONS)(function)
    return cast(Callable[P, R], dispatcher)


def inlined(function: Callable[P, R]) -> Callable[P, R]:
    """Paste into the compiled caller, so that a constant argument can unroll a loop.

    It also leaves one copy of the arithmetic. A compiled function that another calls has two,
    which round differently, and a process with a cold cache runs the other one.
    """
    return cast(Callable[P, R], numba.njit(inline="always", **_OPTIONS)(function))
