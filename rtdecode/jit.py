"""How this package compiles its inner loops."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar, cast

import numba

P = ParamSpec("P")
R = TypeVar("R")

# Enough of fastmath to vectorise sums. "nnan" and "ninf" stay off: they would delete NaN checks.
_FASTMATH = {"reassoc", "contract", "arcp", "nsz"}


def compiled(function: Callable[P, R]) -> Callable[P, R]:
    """Compile with numba, on one thread, keeping the machine code on disk where possible."""
    options = {"fastmath": _FASTMATH, "error_model": "numpy", "nogil": True}
    try:
        dispatcher = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # a read-only install and no writable home: compile in every process
        dispatcher = numba.njit(**options)(function)
    return cast(Callable[P, R], dispatcher)


def inlined(function: Callable[P, R]) -> Callable[P, R]:
    """Paste into the compiled caller, so that a constant argument can unroll a loop."""
    return cast(Callable[P, R], numba.njit(inline="always")(function))
