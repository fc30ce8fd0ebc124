"""How this package compiles its inner loops."""

import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.runtime import rtsys

P = ParamSpec("P")
R = TypeVar("R")

# Enough of fastmath to vectorise sums. "nnan" and "ninf" stay off: they would delete NaN checks.
_FASTMATH = {"reassoc", "contract", "arcp", "nsz"}
_OPTIONS = {"fastmath": _FASTMATH, "error_model": "numpy", "nogil": True}


def compiled(function: Callable[P, R]) -> Callable[P, R]:
    """Compile with numba, on one thread, and keep the machine code on disk where possible."""
    return _cached(function, **_OPTIONS)


def in_place(function: Callable[P, R]) -> Callable[P, R]:
    """Like `compiled`, for a function that makes no arrays and returns none.

    It then counts no references to the arrays that it is given, which would take longer than its
    arithmetic.
    """
    return _cached(function, **_OPTIONS, _nrt=False)


def _cached(function: Callable[P, R], **options: Any) -> Callable[P, R]:
    dispatcher = numba.njit(**options, no_cfunc_wrapper=True, pipeline_class=_Compiler)(function)
    with suppress(RuntimeError):  # no folder can be written to, so every process compiles
        dispatcher._cache = _PackageCache(function)
    return cast(Callable[P, R], dispatcher)


def inlined(function: Callable[P, R]) -> Callable[P, R]:
    """Compile as part of each caller alone, so that a constant argument can unroll a loop."""
    return cast(Callable[P, R], numba.njit(inline="always", **_OPTIONS)(function))


def compiled_sources() -> list[Path]:
    """This file, and those that import it. Compiled code may take constants from these alone."""
    package = Path(__file__).parents[__name__.count(".") - 1]
    importing = f"from {__name__} import".encode()
    users = [path for path in sorted(package.rglob("*.py")) if importing in path.read_bytes()]
    return [Path(__file__), *users]


class _SelfContained(JITCodeLibrary):  # type: ignore[misc]
    """Machine code that calls its own copies of its helpers.

    It would otherwise get whichever copy the process had loaded first. The copies round
    differently, so the frames would depend on whether the cache was warm.
    """

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage.name == "linkonce_odr" and "rtdecode" in function.name:
                function.linkage = "internal"
        super()._optimize_final_module()


class _Compiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _SelfContained(self.state.targetctx.codegen(), function.__name__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class _PackageCache(FunctionCache):  # type: ignore[misc]
    """Goes stale when any compiled source changes.

    numba's own cache watches the function's file alone, although the machine code also holds
    the functions and constants that it uses from other files.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = IndexDataCacheFile(self.cache_path, self._impl.filename_base, _digest())

    def load_overload(self, signature: Any, context: Any) -> Any:
        """numba would first import all that compiling needs, which takes a third of a second."""
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            if found := self._load_overload(signature, context):
                return found
        _explain_the_wait()
        return None


@cache
def _explain_the_wait() -> None:
    logging.getLogger(__name__).info(
        "Compiling for this computer, which can take a minute. The result is kept for next time."
    )


@cache
def _digest() -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in compiled_sources())).hexdigest()
