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
from rtdecode._core.files import PathLike, cannot_write, growing_file
from rtdecode._core.frame import Frame
from rtdecode.decoding.frame_csv import frame_lines, header_line

FLUSH_SECONDS = 0.25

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
        self._size = 0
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
        if self._thread.ident:
            self._thread.join()
        self._file.close()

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

    def _write(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            rest = rest[os.write(self._file.fileno(), rest) :]
        self._size += len(data)


class FrameLog(BackgroundFile[Sequence[Frame]]):
    """The emitted frames, in the CSV that `decode` writes."""

    def __init__(
        self,
        path: PathLike,
        coordinates: Sequence[str],
        force: bool,
        on_failure: Callable[[OutputError], None],
        velocity: bool = False,
    ) -> None:
        super().__init__(path, force, on_failure)
        self._header, self._velocity = header_line(coordinates, velocity), velocity
        self.start()

    def send(self, frames: Sequence[Frame]) -> None:
        self.put(frames)

    def _encode(self, items: list[Sequence[Frame]], last: bool) -> bytes:
        header, self._header = self._header, b""
        return header + frame_lines((f for frames in items for f in frames), self._velocity)
