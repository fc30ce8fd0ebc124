"""Files that are written on a thread of their own, so that a slow disk never delays decoding."""

import os
import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar

from rtdecode._core.errors import OutputError
from rtdecode._core.files import PathLike, atomic_file, cannot_write, growing_file
from rtdecode._core.frame import Frame
from rtdecode.decoding.frame_csv import frame_lines, header_line
from rtdecode.model.model import Model

FLUSH_SECONDS = 0.25

_HANGING_SECONDS = 3.0  # a disk that takes nothing for this long does not keep a session open
_PIECE_BYTES = 2**18

Item = TypeVar("Item")


class BackgroundFile(ABC, Generic[Item]):
    """Writes items in whole batches, so a killed process loses only the last batch.

    If anything fails, the file is cut back to its last whole batch, `on_failure` is called at
    once, and later items are dropped.
    """

    def __init__(
        self, path: PathLike, force: bool, on_failure: Callable[[OutputError], None]
    ) -> None:
        self.failure: OutputError | None = None
        self._path, self._on_failure = path, on_failure
        self._file = growing_file(path, force)
        self._size = self._n_written = 0  # the bytes in whole batches, and in all
        self._items: deque[Item] = deque()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def put(self, item: Item) -> None:
        if self.failure is None:
            self._items.append(item)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        size = -1
        while self._thread.is_alive() and size != (size := self._n_written):
            self._thread.join(_HANGING_SECONDS)
        if self._thread.is_alive():
            self._on_failure(_hanging(self._path))
        else:
            self._file.close()  # in case it was never started

    @abstractmethod
    def _encode(self, items: list[Item], last: bool) -> bytes: ...

    def _run(self) -> None:
        last = False
        try:
            while not last:
                last = self._closing.wait(FLUSH_SECONDS)
                items = [self._items.popleft() for _ in range(len(self._items))]
                self._write(self._encode(items, last))
            if Path(self._path).is_file():
                os.fsync(self._file.fileno())
        except Exception as error:
            with suppress(OSError):
                os.ftruncate(self._file.fileno(), self._size)
            if isinstance(error, OSError):
                self.failure = cannot_write(self._path, error)
            else:
                self.failure = OutputError(
                    f"{self._path} is no longer written, because of a fault in rtdecode "
                    f"({error!r}). Start again with another file, and report the fault."
                )
            self._items.clear()
            self._on_failure(self.failure)
        finally:
            self._file.close()

    def _write(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            n = os.write(self._file.fileno(), rest[:_PIECE_BYTES])
            rest, self._n_written = rest[n:], self._n_written + n
        self._size += len(data)


class NewestFile:
    """A file that is replaced whole, again and again. Without a `path` it does nothing."""

    def __init__(self, path: Path | None, on_failure: Callable[[OutputError], None]) -> None:
        self._path, self._on_failure = path, on_failure
        self._unwritten: deque[bytes] = deque(maxlen=1)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def replace_with(self, content: bytes) -> None:
        self._unwritten.append(content)

    def close(self) -> None:
        self._closing.set()
        self._thread.join(2 * _HANGING_SECONDS)  # one write may be under way, and one wait
        if self._thread.is_alive():
            self._on_failure(_hanging(self._path))

    def _run(self) -> None:
        last = False
        while self._path and not last:
            last = self._closing.wait(FLUSH_SECONDS)
            if self._unwritten:
                content = self._unwritten.pop()
                try:
                    with atomic_file(self._path, force=True) as file:
                        file.write(content)
                except OutputError as error:
                    self._on_failure(error)


def _hanging(path: PathLike | None) -> OutputError:
    return OutputError(f"The end of {path} was not written, because its disk does not answer.")


class FrameLog(BackgroundFile[Sequence[Frame]]):
    """The emitted frames, in the CSV that `decode` writes."""

    def __init__(
        self,
        path: PathLike,
        model: Model,
        force: bool,
        on_failure: Callable[[OutputError], None],
        velocity: bool = False,
    ) -> None:
        super().__init__(path, force, on_failure)
        self._columns = velocity, bool(model.states)
        self._header = header_line(model.coordinates, *self._columns)
        self.start()

    def send(self, frames: Sequence[Frame]) -> None:
        self.put(frames)

    def _encode(self, items: list[Sequence[Frame]], last: bool) -> bytes:
        header, self._header = self._header, b""
        return header + frame_lines([f for frames in items for f in frames], *self._columns)
