"""Writing files so that nothing is overwritten by accident, and nothing is left half-written."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from rtdecode._core.errors import OutputError

PathLike = str | os.PathLike[str]


def require_writable(path: PathLike, force: bool) -> None:
    """Call this before long work, so that the work is not done in vain."""
    path = Path(path)
    if path.is_dir():
        raise OutputError(f"{path} is a folder. Give the name of a file.")
    if path.exists() and not force:
        raise OutputError(f"{path} exists. Choose another name, or replace it with `force`.")
    if not path.parent.is_dir():
        raise OutputError(f"There is no folder {path.parent}. Create it, or choose another.")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise OutputError(f"You may not write to {path}. Choose another place.")


@contextmanager
def atomic_file(path: PathLike, force: bool) -> Iterator[BinaryIO]:
    """A file that takes the name `path` only once it is whole and on the disk."""
    require_writable(path, force)
    if Path(path).exists() and not Path(path).is_file():  # a pipe or a device is not replaced
        with growing_file(path, force) as file:
            yield file
        return
    final = Path(path).resolve()
    partial = final.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        require_writable(path, force)
        partial.replace(final)
    except OSError as error:
        raise cannot_write(path, error) from error
    finally:
        partial.unlink(missing_ok=True)


def growing_file(path: PathLike, force: bool) -> BinaryIO:
    """A file that is written in place, for data that is useful even if it is cut short."""
    require_writable(path, force)
    try:
        return Path(path).open("wb" if force else "xb")
    except OSError as error:
        raise cannot_write(path, error) from error


def cannot_write(path: PathLike, error: OSError) -> OutputError:
    return OutputError(
        f"Cannot write {path}: {error.strerror or error}. Make room, or choose another place."
    )
