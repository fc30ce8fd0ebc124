"""Tables that hold values, and give them as text to read or as CSV to compute with."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rtdecode._core.files import as_text, csv_lines
from rtdecode._core.words import printable
from rtdecode.evaluation.scores.intervals import Estimate

Cell = str | float | Estimate


class Column(NamedTuple):
    """`form` is the format of its numbers when they are read, and `undefined` stands for NaN.

    A `form` of "" or "+" gives about three digits, and the same decimals throughout a cell.
    """

    label: str
    form: str = ""
    undefined: str = "–"


@dataclass(frozen=True)
class Table:
    """A table of a report.

    Attributes
    ----------
    name : str
        What its file is called, without the ending.
    columns : sequence of Column
    rows : sequence of sequences
        Each cell is text, a number or an `Estimate`. A column holds one kind.
    is_shown : bool
        False for a table that is only saved, such as the values behind a figure.
    """

    name: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]
    is_shown: bool = True

    def text(self) -> list[list[str]]:
        """The header and then the rows, rounded for reading."""
        rows = [list(map(_shown, self.columns, row)) for row in self.rows]
        return [[column.label for column in self.columns], *rows]

    def csv(self) -> bytes:
        """At full precision. An estimate takes three columns, and NaN is an empty cell."""
        header = []
        for j, column in enumerate(self.columns):
            has_bounds = bool(self.rows) and isinstance(self.rows[0][j], Estimate)
            endings = ("", " low", " high") if has_bounds else ("",)
            header += [as_text(column.label + ending) for ending in endings]
        rows = [[value for cell in row for value in _stored(cell)] for row in self.rows]
        return csv_lines([header, *rows])


def _shown(column: Column, cell: Cell) -> str:
    if isinstance(cell, str):
        return printable(cell)
    value, low, high = cell if isinstance(cell, Estimate) else (cell, math.nan, math.nan)
    if math.isnan(value):
        return column.undefined
    form = column.form
    if form in ("", "+"):
        size = max(abs(value), 0 if math.isnan(low) else (high - low) / 4)
        form += f".{max(0, 2 - math.floor(math.log10(size or 1)))}f"
    form = form.replace(".", "z.")  # so that there is no "-0.00"
    return f"{value:{form}}" + ("" if math.isnan(low) else f" [{low:{form}}, {high:{form}}]")


def _stored(cell: Cell) -> list[object]:
    if isinstance(cell, str):
        return [as_text(cell)]
    values = cell if isinstance(cell, Estimate) else [cell]
    return ["" if math.isnan(value) else value for value in values]
