"""Writing files so that nothing is overwritten by accident, and nothing is left half-written."""

import csv
import io
import os
import re
import stat
import struct
import sys
import time
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from rtdecode._core.errors import OutputError

if sys.platform == "win32":
    import msvcrt
else:
    import fcntl

_LOCKED_BYTE = 2**60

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
        with suppress(PermissionError), path.open("r+b") as file:  # NFS locks only for a writer
            if not _lock(file, path) and _may_be_recording(path):
                raise OutputError(
                    f"{path} changed a moment ago, and its file system has no locks to show if it "
                    "is still being recorded. Choose another name, or wait a minute."
                )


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


def _lock(file: BinaryIO, path: PathLike) -> bool:
    """Hold the file until it is closed. Returns false if its file system has no locks.

    The lock is on one byte far beyond the end, because on Windows and over SMB a lock also stops
    others from reading what it covers.
    """
    try:
        if sys.platform == "win32":
            file.seek(_LOCKED_BYTE)
            try:
                msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
            finally:
                file.seek(0)
        elif sys.platform == "linux":  # unlike lockf's, it outlasts our other uses of the file
            byte = struct.pack("hhqqi4x", fcntl.F_WRLCK, os.SEEK_SET, _LOCKED_BYTE, 1, 0)
            fcntl.fcntl(file, fcntl.F_OFD_SETLK, byte)
        else:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        raise OutputError(
            f"{path} is being written by another program. Stop that, or choose another name."
        ) from None
    except OSError:
        return False
    return True


def _may_be_recording(path: Path) -> bool:
    """A computer may keep what it writes to a network's disk to itself for half a minute."""
    return path.suffix.lower() == ".xdf" and abs(time.time() - path.stat().st_mtime) < 60


def cannot_write(path: PathLike, error: OSError) -> OutputError:
    return OutputError(
        f"Cannot write {path}: {error.strerror or error}. Make room, or choose another place."
    )


def as_text(name: str) -> str:
    """A name that a spreadsheet would run as a formula gets an apostrophe in front.

    Characters at which a spreadsheet might start a new cell become spaces.
    """
    name = f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name
    return re.sub(r"[;\t\r\n]", " ", name)


def csv_lines(rows: Iterable[Sequence[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode(errors="replace")
