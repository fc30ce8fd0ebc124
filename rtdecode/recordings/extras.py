"""Libraries for formats that not every lab needs."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from textwrap import shorten
from typing import Any

from rtdecode._core.errors import RecordingError
from rtdecode._core.extras import import_optional


def import_extra(package: str, path: Path) -> Any:
    return import_optional(package, f"Reading {path.name}", "formats", RecordingError)


def in_brief(error: BaseException) -> str:
    """A library's error in a line. Some hold a table, or a dump of the file, before the reason."""
    reason = error.args[-1] if len(error.args) > 1 and not isinstance(error, OSError) else error
    return shorten(str(reason).strip().partition("\n")[0], 200) or type(error).__name__


@contextmanager
def left_out_if_faulty(part: str, notes: list[str]) -> Iterator[None]:
    """A fault in a `part` that was not asked for becomes a note, and never costs the ECoG."""
    try:
        yield
    except Exception as error:  # each library fails in its own way
        if isinstance(error, RecordingError) and isinstance(error.__cause__, ImportError):
            raise
        why = in_brief(error.__cause__ or error)
        notes.append(f"{part} cannot be read ({why}), and is left out.")


@contextmanager
def failures_explained(library: str, path: Path) -> Iterator[None]:
    """Turns whatever a library raises while it reads `path` into a `RecordingError`."""
    try:
        yield
    except RecordingError:
        raise
    except Exception as error:  # each of its readers fails in its own way
        raise RecordingError(
            f"{library} cannot read {path} ({in_brief(error)}). Check that it is whole, "
            "and that the files that belong with it are beside it."
        ) from error
