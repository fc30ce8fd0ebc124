"""A table of numbers as people save it: CSV or TSV, from a spreadsheet in any language."""

import csv
import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources.abc import Traversable
from itertools import islice, zip_longest

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import RecordingError

_PRELUDE_LINES = 200
_MISSING = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-"}
_UNITS = "s|sec|seconds|ms|mm|cm|m|[uµμm]?v"
_NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)

Row = tuple[int, list[str]]  # a line's number and its cells


@dataclass(frozen=True, eq=False)
class Table:
    """`values` is (rows, columns), with NaN for an empty cell. Columns of text are left out.

    `lines` holds each row's line in the file. Without a header, the names are empty.
    """

    names: list[str]
    units: list[str]
    values: Array
    lines: Array


def read_table(file: Traversable) -> Table:
    try:
        delimiter, header, first_line = _layout(file)
        rows = (row for row in _rows(file, delimiter) if row[0] >= first_line)
        return _body(file, rows, *_names_and_units(header))
    except UnicodeDecodeError as error:
        raise RecordingError(f"{file.name} is not UTF-8 text. Save it as CSV UTF-8.") from error
    except csv.Error as error:
        raise RecordingError(f"{file.name} is not a table ({error}). Save it as CSV.") from error


def _rows(file: Traversable, delimiter: str) -> Iterator[Row]:
    """The rows that are not blank."""
    with file.open("r", encoding="utf-8-sig") as text:
        reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True)
        for cells in reader:
            if any(map(str.strip, cells)):
                yield reader.line_num, cells


def _layout(file: Traversable) -> tuple[str, list[list[str]], int]:
    """The delimiter, the rows above the numbers, and the line at which those begin."""
    for delimiter in "\t;, ":
        rows = [
            (n, [c.strip() for c in cells])
            for n, cells in islice(_rows(file, delimiter), _PRELUDE_LINES)
        ]
        for i, (line, cells) in enumerate(rows):
            # Some exports put a lone number, such as the rate, above the header.
            lone = sum(map(bool, cells)) == 1 and not all(_mostly_numbers(c) for _, c in rows[i:])
            if len(cells) > 1 and _mostly_numbers(cells) and not lone:
                return delimiter, [cells for _, cells in rows[:i] if len(cells) > 1], line
    raise RecordingError(
        f"{file.name} has no rows of numbers in its first {_PRELUDE_LINES} lines. It needs a "
        "header, then a row for each sample, separated by commas, semicolons or tabs."
    )


def _mostly_numbers(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell.casefold() not in _MISSING]
    return 2 * sum(bool(_NUMBER.fullmatch(cell)) for cell in filled) > len(filled)


def _names_and_units(above: list[list[str]]) -> tuple[list[str], list[str]]:
    """Each column's name and unit, from the rows above the numbers.

    The last row may hold only units. The names may be x, y and z, below a row of markers.
    """

    def take_if_only(pattern: str) -> list[str]:
        filled = [cell for cell in above[-1] if cell] if len(above) > 1 else []
        is_it = filled and all(re.fullmatch(pattern, cell, re.IGNORECASE) for cell in filled)
        return above.pop() if is_it else []

    units = [cell.strip("()[]-") for cell in take_if_only(rf"[(\[]?({_UNITS}|-|n|deg|%)[)\]]?")]
    names = above[-1] if above else []
    axes = [c for c, name in enumerate(names) if name.casefold() == "x"]
    if len(above) > 1 and axes and all(c < len(above[-2]) and above[-2][c] for c in axes):
        marker, names = "", list(names)
        for i, (upper, name) in enumerate(
            zip_longest(above[-2][: len(names)], names, fillvalue="")
        ):
            marker = upper or marker
            names[i] = f"{marker}_{name}" if name.casefold() in ("x", "y", "z") else name or upper
    pairs = []
    for name, unit in zip_longest(names, units[: len(names)], fillvalue=""):
        name = " ".join(name.lstrip("#").split())
        found = re.fullmatch(r"(.+?) ?[(\[]([^()\[\]]*)[)\]]", name) or re.fullmatch(
            rf"(.+[_ .:-][xyz]|time|timestamp|t)[_ ]({_UNITS})", name, re.IGNORECASE
        )
        pairs.append((found[1], found[2].strip()) if found else (name, unit))
    return [name for name, _ in pairs], [unit for _, unit in pairs]


def _body(file: Traversable, rows: Iterator[Row], names: list[str], units: list[str]) -> Table:
    values, lines, width = array("d"), array("q"), len(names)
    texts: dict[int, tuple[int, str]] = {}  # each column's first cell that is no number
    marks: dict[str, int] = {}  # the first line with a decimal point, and with a comma

    def number(cell: str, line: int, column: int) -> float:
        if _NUMBER.fullmatch(cell := cell.strip()):
            if "," in cell:
                marks.setdefault(",", line)
            return float(cell.replace(",", ".").replace("−", "-"))
        if cell.casefold() not in _MISSING:
            texts.setdefault(column, (line, cell))
        return np.nan

    for line, cells in rows:
        width = width or len(cells)
        if len(cells) != width:
            cells = _fitted(file, line, cells, names or [""] * width)
        try:
            numbers = list(map(float, cells))
        except ValueError:
            numbers = [number(cell, line, column) for column, cell in enumerate(cells)]
        if "." not in marks and any("." in c and _NUMBER.fullmatch(c.strip()) for c in cells):
            marks["."] = line
        values.extend(numbers)
        lines.append(line)

    if len(marks) > 1:
        raise RecordingError(
            f"{file.name} has numbers with a point (line {marks['.']}) and with a comma (line "
            f"{marks[',']}), so one of them may separate thousands. Save it without those."
        )
    table = np.frombuffer(values).reshape(len(lines), width)
    names, units = names or [""] * width, units or [""] * width
    for column, (line, cell) in texts.items():
        looks_numeric = re.search(r"\d", cell) and not re.search(r"[^\W\d_]{3}|:", cell)
        is_axis = re.search(r"(^|[\W_])[xyz]$", names[column], re.IGNORECASE)
        if looks_numeric or is_axis or not np.isnan(table[:, column]).all():
            raise RecordingError(
                f"In line {line} of {file.name}, {names[column] or f'column {column + 1}'} is "
                f"{cell!r}, which is not a plain number. Mend it, or leave the cell empty."
            )
    kept = [
        c for c in range(width) if c not in texts and (names[c] or not np.isnan(table[:, c]).all())
    ]
    return Table(
        [names[c] for c in kept], [units[c] for c in kept], table[:, kept], np.array(lines)
    )


def _fitted(file: Traversable, line: int, cells: list[str], names: list[str]) -> list[str]:
    """Pad or cut a row to the header's width. Only empty cells may be added or dropped."""
    if any(map(str.strip, cells[len(names) :])) or any(names[len(cells) :]):
        raise RecordingError(
            f"Line {line} of {file.name} has {len(cells)} cells, and its header has {len(names)}. "
            "Mend that line; an unseen value is an empty cell."
        )
    return (cells + [""] * len(names))[: len(names)]
