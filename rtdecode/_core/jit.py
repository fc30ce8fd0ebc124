"""How this package compiles its inner loops.

Set NUMBA_DISABLE_JIT=1 to run them as plain Python, or NUMBA_BOUNDSCHECK=1 to check every index.
"""

from collections.abc import Callable
from functools import partial, update_wrapper
from typing import Any, ParamSpec, TypeVar, cast

import numba
import numpy as np
from numba.extending import typeof_impl

from rtdecode._core.machine_code import EntryCompiler, HelperCompiler, keep_on_disk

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


class Compiled(partial[Any]):
    """A function in its two forms: `func` for calls from Python, and `helper` for compiled callers.

    Only the first is optimised and turned into machine code, with a copy of each helper inside it.
    Doing that for every helper too would take three times as long, to no use.
    """

    helper: Any


@typeof_impl.register(Compiled)  # type: ignore[untyped-decorator]
def _type_in_compiled_code(function: Compiled, context: Any) -> Any:
    return numba.typeof(function.helper)


def _compile(function: Callable[P, R], **options: Any) -> Callable[P, R]:
    if IS_DISABLED:  # compiled code does not warn of an overflow or a NaN either
        return np.errstate(all="ignore")(function)
    options |= {**_OPTIONS, "no_cfunc_wrapper": True}
    both = Compiled(numba.njit(pipeline_class=EntryCompiler, **options)(function))
    both.helper = numba.njit(pipeline_class=HelperCompiler, no_cpython_wrapper=True, **options)(
        function
    )
    keep_on_disk(both.func)
    return cast(Callable[P, R], update_wrapper(both, function))
