"""How this package compiles its inner loops.

Set NUMBA_DISABLE_JIT=1 to run them as plain Python, or NUMBA_BOUNDSCHECK=1 to check every index.
"""

from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast

import numba
import numpy as np

from rtdecode._core.machine_code import SelfContainedCompiler, keep_on_disk

P = ParamSpec("P")
R = TypeVar("R")

IS_DISABLED = bool(numba.config.DISABLE_JIT)

# Enough of fastmath to vectorise sums. "nnan" and "ninf" stay off: they would delete NaN checks.
_FASTMATH = {"reassoc", "contract", "arcp", "nsz"}
_OPTIONS = {"fastmath": _FASTMATH, "error_model": "numpy", "nogil": True}


def compiled(function: Callable[P, R]) -> Callable[P, R]:
    """Compile with numba, on one thread, and keep the machine code on disk where possible."""
    return _compile(function)


def in_place(function: Callable[P, R]) -> Callable[P, R]:
    """Like `compiled`, for a function that makes no arrays and returns none.

    It then counts no references to the arrays that it is given, which would take longer than its
    arithmetic. numba has no public option for that, and refuses an option that it does not know.
    """
    return _compile(function, _nrt=False)


def inlined(function: Callable[P, R]) -> Callable[P, R]:
    """Compile as part of each caller alone, so that a constant argument can unroll a loop."""
    return cast(Callable[P, R], numba.njit(inline="always", **_OPTIONS)(function))


def _compile(function: Callable[P, R], **options: Any) -> Callable[P, R]:
    if IS_DISABLED:  # compiled code does not warn of an overflow or a NaN either
        return np.errstate(all="ignore")(function)
    options |= {"pipeline_class": SelfContainedCompiler, "no_cfunc_wrapper": True}
    dispatcher = numba.njit(**_OPTIONS, **options)(function)
    keep_on_disk(dispatcher)
    return cast(Callable[P, R], dispatcher)
