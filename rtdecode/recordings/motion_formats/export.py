"""A vendor's table, whose header says what it is."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rtdecode._core.errors import RecordingError
from rtdecode.recordings.table import Row, Table, number_in, numbers_in, rows_of

# Vendors write their headers in the computer's own code page. That matters only for names.
ERRORS = "replace"


@dataclass(frozen=True)
class Export:
    """`head` has its first rows that are not blank. A spreadsheet may have changed `delimiter`."""

    path: Path
    delimiter: str
    head: list[Row]

    @property
    def name(self) -> str:
        return self.path.name

    def find(self, first_cell: Callable[[str], object], start: int = 0) -> int | None:
        """The place in `head` of the first row whose first cell, in lower case, passes the test."""
        places = range(start, len(self.head))
        return next((i for i in places if first_cell(self.head[i][1][0].lower())), None)

    def cells(self, place: int) -> list[str]:
        if place >= len(self.head):
            raise self.refusal("it ends within its header")
        return self.head[place][1]

    def rows_after(self, place: int) -> Iterator[Row]:
        """All the rows of the file beneath that row of `head`, or all of them for -1."""
        line = self.head[place][0] if place >= 0 else 0
        return (row for row in rows_of(self.path, self.delimiter, ERRORS) if row[0] > line)

    def numbers(self, rows: Iterable[Row], columns: Sequence[int], names: Sequence[str]) -> Table:
        """Some columns. A row may end early, where its last markers were not seen."""
        width = max(columns) + 1

        def chosen() -> Iterator[Row]:
            held: Row | None = None
            for line, cells in rows:
                if held:
                    yield held
                padded = cells + [""] * (width - len(cells))
                held, is_short = (line, [padded[c] for c in columns]), len(cells) < width
            # A last row that ends early may have been cut within a number.
            if held and not (is_short and not self._ends_with_newline()):
                yield held

        table = numbers_in(self.path, chosen(), list(names), [""] * len(names), self.delimiter)
        if lost := [name for name in names if name not in table.names]:
            raise self.refusal(f"its column {lost[0]} holds text, and not numbers")
        return table

    def rate_in(self, cell: str) -> float:
        if not 0 < (rate := number_in(cell)) < np.inf:
            raise self.refusal(f"its rate is {cell!r}")
        return rate

    def refusal(self, cause: str) -> RecordingError:
        return RecordingError(f"{self.name} cannot be read: {cause}. Export it again.")

    def _ends_with_newline(self) -> bool:
        with self.path.open("rb") as file:
            file.seek(-1, 2)
            return file.read() in b"\r\n"


def cell_at(cells: Sequence[str], column: int) -> str:
    """A header's row may end before its last columns."""
    return cells[column].strip() if column < len(cells) else ""
