"""Libraries for formats that not every lab needs."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rtdecode._core.errors import RecordingError
from rtdecode._core.extras import import_optional


def import_extra(package: str, path: Path) -> Any:
    return import_optional(package, f"Reading {path.name}", "formats", RecordingError)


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
