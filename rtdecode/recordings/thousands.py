"""Telling whether 1.125 or 1,125 is a little over one, or a thousand, a hundred and twenty-five."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NoReturn

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import RecordingError

_LEADING = r"[-+−]?[1-9]\d{0,2}"
_DOUBTFUL = re.compile(_LEADING + r"[.,]\d{3}")
_DECIMAL = re.compile(r"[-+−]?\d*[.,]\d+(e[-+]?\d+)?", re.IGNORECASE)
# Not 1.234.567, which is what a spreadsheet with a decimal comma makes of 1.234567.
_SEPARATED = re.compile(_LEADING + r"((\.\d{3})+,\d+|(,\d{3})+\.\d+|([\s'\u2019]\d{3})+([.,]\d+)?)")
_SURELY_DECIMAL = 100  # 123.456 is how trackers write millimetres, and nobody moves 123 m


def without_separators(cell: str) -> str:
    """For a number that can be read in only one way: 1.234,5 or 1,234.5 or 1 234."""
    return re.sub(r"[\s'\u2019]|[.,](?=.*[.,])", "", cell) if _SEPARATED.fullmatch(cell) else cell


class ThousandsCheck:
    """Is shown each row of a table. One number such as 0.125 or 1.5 proves its mark decimal."""

    def __init__(self, name: str, delimiter: str) -> None:
        self._name, self._delimiter, self._n_rows = name, delimiter, 0
        # For each mark that is not proved decimal, each column's rows that could be thousands.
        self._doubtful = {mark: defaultdict[int, list[int]](list) for mark in ".,"}
        self._examples: dict[tuple[str, int], str] = {}

    def see(self, cells: Sequence[str], line: int | None = None) -> None:
        for mark in [mark for mark in self._doubtful if mark in "".join(cells)]:
            for column, cell in enumerate(map(str.strip, cells)):
                if mark in cell and _DOUBTFUL.fullmatch(cell):
                    self._doubtful[mark][column].append(self._n_rows)
                    example = f"{cell} in line {line}" if line else cell
                    self._examples.setdefault((mark, column), example)
                elif mark in (plain := without_separators(cell)) and _DECIMAL.fullmatch(plain):
                    del self._doubtful[mark]
                    break
        self._n_rows += 1

    def restore_thousands(self, values: Array) -> bool:
        """Where just one mark is proved decimal, the other separates thousands: mend `values`.

        Returns whether it did. It does not if one of the numbers is surely a decimal.
        """
        if len(self._doubtful) != 1:
            return False
        ((mark, places),) = self._doubtful.items()
        if not places or self._largest(mark, values) >= _SURELY_DECIMAL:
            return False
        for column, rows in places.items():
            values[rows, column] = np.round(1000 * values[rows, column])
        places.clear()
        return True

    def refuse_beside_whole_numbers(self, values: Array, columns: Sequence[int]) -> None:
        """For columns of one quantity: refuse 1.000 beside 999, unless a 1000 is there too."""
        for mark in self._possible_separators():
            if n_doubtful := sum(len(self._doubtful[mark].get(c, ())) for c in columns):
                own = values[:, list(columns)]
                if n_doubtful < np.isfinite(own).sum() and np.nanmax(np.abs(own)) < 1000:
                    self._refuse(mark, columns)

    def refuse_any(self, columns: Sequence[int]) -> None:
        """For columns in which nobody gives three decimals."""
        for mark in self._possible_separators():
            if any(column in self._doubtful[mark] for column in columns):
                self._refuse(mark, columns)

    def refuse_unusual_mark(self, values: Array) -> None:
        """Between semicolons the decimal mark is usually a comma, and between commas a point.

        If the other mark is only ever in numbers such as 1.100 or 28.100, it could be either.
        """
        mark = {";": ".", ",": ","}.get(self._delimiter, "")
        columns = list(self._doubtful.get(mark, ()))
        if columns and self._largest(mark, values) < _SURELY_DECIMAL:
            self._refuse(mark, columns)

    def _possible_separators(self) -> list[str]:
        """Where points group thousands, commas are decimal, and so do not separate the columns."""
        return [mark for mark in self._doubtful if mark == "," or self._delimiter in (";", "\t")]

    def _largest(self, mark: str, values: Array) -> float:
        """Among the doubtful numbers, read as decimals."""
        return float(max(np.abs(values[r, c]).max() for c, r in self._doubtful[mark].items()))

    def _refuse(self, mark: str, columns: Sequence[int]) -> NoReturn:
        example = next(self._examples[mark, c] for c in columns if c in self._doubtful[mark])
        raise RecordingError(
            f"{self._name} has {example} and no number that shows its decimal mark, so {mark!r} "
            "may separate thousands. Save it without thousands separators or, if those are "
            "decimals, with four decimal places."
        )
