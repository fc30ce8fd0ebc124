"""Samples that stay in their file until they are sliced."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from rtdecode._core.arrays import Array, row_blocks


class Samples(Protocol):
    """(samples, columns) in any numeric type: an array, or a file that is read in blocks."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: slice, /) -> Array: ...


class SamplesInFile(ABC):
    """A format gives the number of rows, and a way to read some that follow one another."""

    n_rows: int

    @abstractmethod
    def read(self, start: int, stop: int) -> Array:
        """For 0 <= start < stop <= n_rows."""

    def __len__(self) -> int:
        return self.n_rows

    def __getitem__(self, rows: slice) -> Array:
        wanted = range(self.n_rows)[rows]
        if not wanted:
            return self.read(0, 1)[:0]
        first, last = sorted((wanted[0], wanted[-1]))
        return self.read(first, last + 1)[:: wanted.step]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[:], dtype)


class Stretches(SamplesInFile):
    """Stretches of rows, each from its own samples, one after another."""

    def __init__(self, parts: Sequence[tuple[Samples, slice]]) -> None:
        self._parts = parts
        self._starts = np.cumsum([0, *(rows.stop - rows.start for _, rows in parts)])
        self.n_rows = int(self._starts[-1])

    def read(self, start: int, stop: int) -> Array:
        first, last = np.searchsorted(self._starts, [start, stop - 1], "right") - 1
        blocks = []
        for i in range(first, last + 1):
            (samples, rows), before = self._parts[i], int(self._starts[i])
            begin, end = rows.start + max(start - before, 0), rows.start + stop - before
            blocks.append(samples[begin : min(end, rows.stop)])
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks)


def cut_short(path: Path, n_bytes_left: int) -> list[str]:
    """A note, if there are bytes after a file's last whole record."""
    note = f"{path.name} is cut short or damaged: its last {n_bytes_left:,} bytes were not read."
    return [note] if n_bytes_left else []


def only_rows(samples: Samples, stretches: Sequence[slice]) -> Samples:
    """Nothing is copied."""
    if isinstance(samples, np.ndarray) and len(stretches) == 1:
        return samples[stretches[0]]
    return Stretches([(samples, rows) for rows in stretches])


def runs_of(mask: Array) -> list[slice]:
    """The stretches in which it is true."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return [slice(start, stop) for start, stop in edges.reshape(-1, 2).tolist()]


def whole_columns(samples: Samples, columns: Sequence[int]) -> Array:
    """Some columns in memory. The others are held only a block at a time."""
    first = samples[:1]
    values = np.empty((len(samples), len(columns)), first.dtype)
    is_all = list(columns) == list(range(first.shape[1]))
    for rows in row_blocks(len(samples) if columns else 0, first.shape[1]):
        values[rows] = samples[rows] if is_all else samples[rows].take(columns, axis=1)
    return values
