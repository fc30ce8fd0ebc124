"""Keeping compiled code on disk, so that only the first run after an installation waits for it.

numba's own cache will not do. It watches only a function's own file, although the machine code
also holds what the function uses from other files. And it trusts what it reads, so a damaged entry
crashes every later run. Here each entry is one file with a checksum, named after all that its code
depends on. An entry is therefore either right or ignored.

numba has no public way to do that, so this module uses private names from `numba.core`, as no
other does. If one of them goes, the result is an error, a slow start or other rounding, and never
stale code. `tests/test_jit.py` finds each of those, and `pyproject.toml` allows only versions of
numba between those on which it has run.
"""

import hashlib
import os
import pickle
import shutil
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
import numba
import numpy as np
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from platformdirs import user_cache_path

from rtdecode._core.errors import OutputError
from rtdecode._core.files import atomic_file

_BUILDS_KEPT = 8
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_SETTINGS = ("BOUNDSCHECK", "CPU_NAME", "CPU_FEATURES", "ENABLE_AVX", "OPT", "DEBUGINFO_DEFAULT")


def keep_on_disk(dispatcher: Any) -> None:
    dispatcher._cache = _Entries(f"{dispatcher.__module__}.{dispatcher.__name__}")


def compiled_sources() -> list[Path]:
    """The files that compile something. Compiled code may take constants from these alone."""
    package, importing = Path(__file__).parents[1], b"from rtdecode._core.jit import"
    users = [path for path in sorted(package.rglob("*.py")) if importing in path.read_bytes()]
    return [Path(__file__), package / "_core" / "jit.py", *users]


@cache
def build_folder() -> Path:
    """Where the code of these sources is kept, for this processor, Python and numba."""
    versions = sys.version, numba.__version__, llvm.llvm_version_info, np.__version__
    processor = llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features()
    settings = [getattr(numba.config, name) for name in _SETTINGS]
    digest = hashlib.sha256(repr((versions, processor, settings)).encode())
    for path in compiled_sources():
        digest.update(path.read_bytes())
    root = os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("rtdecode", appauthor=False)
    return Path(root) / "rtdecode-compiled" / digest.hexdigest()[:24]


class _Entries:
    """One function's machine code, with a file for each signature. numba calls these methods."""

    def __init__(self, name: str) -> None:
        self._name = name

    @property
    def cache_path(self) -> str:
        return str(build_folder())

    def load_overload(self, signature: Any, context: Any) -> Any:
        """`None` makes numba compile the function."""
        path = self._path(signature)
        with suppress(OSError):
            content = path.read_bytes()
            checksum, entry = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
            if checksum == _checksum(path, entry):
                # `context.refresh()` would do too, but spends a third of a second on imports.
                rtsys.initialize(context)
                return CompileResult._rebuild(context, *pickle.loads(entry))
        with suppress(OSError):
            make_room()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        """With a full disk, or a folder that cannot be written, the next process compiles too."""
        path, entry = self._path(signature), dumps(result._reduce())
        with suppress(OSError, OutputError):
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic_file(path, force=True) as file:
                file.write(_checksum(path, entry) + entry)

    def _path(self, signature: Any) -> Path:
        digest = hashlib.sha256(str(signature).encode()).hexdigest()
        return build_folder() / f"{self._name.removeprefix('rtdecode.')}-{digest[:16]}"


def _checksum(path: Path, entry: bytes) -> bytes:
    """It covers the file's name too, so that an entry is of no use in another one's place."""
    return hashlib.sha256(f"{path.parent.name}/{path.name}".encode() + entry).digest()


@cache
def make_room() -> None:
    """Make this build's folder, and remove the oldest others."""
    build_folder().mkdir(parents=True, exist_ok=True)
    others = set(build_folder().parent.iterdir()) - {build_folder()}
    for folder in sorted(others, key=lambda each: -each.stat().st_mtime)[_BUILDS_KEPT - 1 :]:
        shutil.rmtree(folder, ignore_errors=True)


class _Entry(JITCodeLibrary):  # type: ignore[misc]
    """Machine code that calls its own copies of its helpers.

    It would otherwise get whichever copy the process had loaded first. The copies round
    differently, so the frames would depend on whether the cache was warm. The public option
    `forceinline` has the same effect, but makes a hop up to 40% slower.
    """

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage.name == "linkonce_odr" and "rtdecode" in function.name:
                function.linkage = "internal"
        super()._optimize_final_module()


class _Helper(JITCodeLibrary):  # type: ignore[misc]
    """Code that is only copied into its callers. numba loads just the variables that it sets."""

    _final_module: Any

    def _optimize_final_module(self) -> None:
        self._shared_module = code = self._final_module
        for function in code.functions:
            if not function.is_declaration and function.linkage.name == "external":
                function.linkage = "linkonce_odr"
        variables = (str(each) for each in code.global_variables if "NumbaEnv" in each.name)
        self._final_module = llvm.parse_assembly("\n".join(variables))
        self._final_module.triple, self._final_module.data_layout = code.triple, code.data_layout


class EntryCompiler(Compiler):  # type: ignore[misc]
    library_class: type = _Entry

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = self.library_class(self.state.targetctx.codegen(), function.__name__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class HelperCompiler(EntryCompiler):
    library_class = _Helper
