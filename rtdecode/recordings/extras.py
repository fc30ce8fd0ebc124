"""Libraries for formats that not every lab needs."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from rtdecode._core.errors import RecordingError


def import_extra(package: str, path: Path) -> Any:
    pip = f'"{sys.executable}" -m pip install'
    try:
        return import_module(package)
    except Exception as error:  # an old release may fail in any way beside a new dependency
        if isinstance(error, ModuleNotFoundError) and error.name == package:
            trouble = f"is not installed. Install it with: {pip} {package}"
        else:
            trouble = f"is installed, but does not load ({error}). Mend it with: {pip} -U {package}"
        raise RecordingError(f"Reading {path.name} needs {package}, which {trouble}") from error


@contextmanager
def failures_explained(library: str, path: Path) -> Iterator[None]:
    """Turns whatever a library raises while it reads `path` into a `RecordingError`."""
    try:
        yield
    except RecordingError:
        raise
    except Exception as error:  # each of its readers fails in its own way
        raise RecordingError(
            f"{library} cannot read {path} ({error}). Check that it is whole, and that the files "
            "that belong with it are beside it."
        ) from error
