"""Writing files so that nothing is overwritten by accident, and nothing is left half-written."""

import os
import stat
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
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
    if path.is_file():
        with suppress(PermissionError), path.open("rb") as file:
            _lock(file, path)


def require_separate(path: PathLike, others: Iterable[PathLike]) -> None:
    """Refuse an output that is one of `others` under any name, a hard link included."""
    path = Path(path)
    for other in map(Path, others):
        both_exist = path.exists() and other.exists()
        if path.samefile(other) if both_exist else path.resolve() == other.resolve():
            alias = "" if path.name == other.name else f", as {other}"
            raise OutputError(
                f"{path} is already in use as an input or an output{alias}. Choose another name."
            )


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
        with _named_when_whole(partial) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
            require_writable(path, force)
        partial.replace(final)
    except OSError as error:
        raise cannot_write(path, error) from error
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def _named_when_whole(path: Path) -> Iterator[BinaryIO]:
    """On Linux it has no name while it is written, so a process that is killed leaves nothing."""
    try:
        descriptor = os.open(path.parent, os.O_TMPFILE | os.O_WRONLY, 0o666)
    except (AttributeError, OSError):  # other systems, and some file systems, cannot do that
        with path.open("xb") as file:
            yield file
    else:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            # Only with `src_dir_fd` does Python follow this link. An absolute path ignores it.
            os.link(f"/proc/self/fd/{descriptor}", path, src_dir_fd=descriptor)


def growing_file(path: PathLike, force: bool) -> BinaryIO:
    """A file that is written in place, for data that is useful even if it is cut short.

    Until it is closed, no other writer of ours can take or replace it, even with `force`.
    """
    require_writable(path, force)
    try:
        file = Path(path).open("ab" if force else "xb")  # noqa: SIM115 (the caller closes it)
        try:
            if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                _lock(file, path)
                file.truncate(0)  # only now that it is certain to be ours
        except BaseException:
            file.close()
            raise
    except OSError as error:
        raise cannot_write(path, error) from error
    return file


def _lock(file: BinaryIO, path: PathLike) -> None:
    """Hold the file until it is closed."""
    from filelock import lock_descriptor  # here, because importing it would slow every command

    with suppress(OSError):  # some network file systems have no locks
        if not lock_descriptor(file.fileno(), blocking=False):
            raise OutputError(
                f"{path} is being written by another program. Stop that, or choose another name."
            )


def cannot_write(path: PathLike, error: OSError) -> OutputError:
    return OutputError(
        f"Cannot write {path}: {error.strerror or error}. Make room, or choose another place."
    )
