"""Noticing where 1.125 or 1,125 could as well be a thousand, a hundred and twenty-five."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import RecordingError

_GROUPED = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
_DECIMAL = re.compile(r"[-+−]?\d*[.,]\d+(e[-+]?\d+)?", re.IGNORECASE)


class ThousandsCheck:
    """Is shown each row of a table. One number such as 0.125 or 1.5 proves its mark decimal."""

    def __init__(self, name: str, delimiter: str) -> None:
        self._name = name
        # Where points group thousands, commas are decimal, and so do not separate the columns.
        marks = ".," if delimiter in (";", "\t") else ","
        self._counts = {mark: Counter[int]() for mark in marks}  # of doubtful cells, by column
        self._examples: dict[tuple[str, int], str] = {}

    def see(self, cells: Sequence[str], line: int | None = None) -> None:
        for mark in [mark for mark in self._counts if mark in "".join(cells)]:
            for column, cell in enumerate(map(str.strip, cells)):
                if mark in cell and _GROUPED.fullmatch(cell):
                    self._counts[mark][column] += 1
                    example = f"{cell} in line {line}" if line else cell
                    self._examples.setdefault((mark, column), example)
                elif mark in cell and _DECIMAL.fullmatch(cell):
                    del self._counts[mark]
                    break

    def refuse_doubtful(self, values: Array, columns: Sequence[int]) -> None:
        """For columns of one quantity: refuse 1.000 beside 999, unless a 1000 is there too."""
        for mark, counts in self._counts.items():
            if not (doubtful := [column for column in columns if counts[column]]):
                continue
            own = values[:, list(columns)]
            own = own[np.isfinite(own)]
            if sum(counts[c] for c in doubtful) < len(own) and np.abs(own).max() < 1000:
                raise RecordingError(
                    f"{self._name} has {self._examples[mark, doubtful[0]]} among whole numbers, "
                    f"so {mark!r} may separate thousands. Save it without thousands separators "
                    "or, if those are decimals, with four decimal places."
                )
