"""Claiming a stream's name on this machine.

A search cannot find a stream that is about to start, so publishers also take a lock on the name.
The system releases it when a process ends, however that happens.
"""

import hashlib
import os
import tempfile
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from rtdecode._core.errors import StreamError


def name_in_use(name: str) -> StreamError:
    return StreamError(f"A stream named {name} exists. Stop it, or publish under another name.")


def claim_name(name: str) -> BaseFileLock:
    """The lock, held. Release it when the stream has closed."""
    # Every process must pick the same folder, whatever its user and its TMPDIR.
    shared = os.name == "posix" and os.access("/tmp", os.W_OK)
    digest = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:32]
    path = Path("/tmp" if shared else tempfile.gettempdir()) / f"rtdecode-stream-{digest}.lock"
    lock = FileLock(path, mode=0o666, thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise name_in_use(name) from None
    except OSError as error:
        raise StreamError(
            f"The name {name} cannot be claimed ({error}). Delete {path}, or publish under another "
            "name."
        ) from error
    return lock
