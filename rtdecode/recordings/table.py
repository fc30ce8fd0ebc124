"""A table of numbers as people save it: CSV or TSV, from a spreadsheet in any language."""

import csv
import re
import unicodedata
from array import array
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from importlib.resources.abc import Traversable
from itertools import islice, zip_longest

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import RecordingError
from rtdecode._core.words import listed
from rtdecode.recordings.thousands import ThousandsCheck, without_separators

DELIMITERS = "\t;,"

_PRELUDE_LINES = 200
_MISSING = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-"}
_WINDOWS_NAN = re.compile(r"-?(1[.,]#(ind|qnan)0*|nan\(ind\))", re.IGNORECASE)  # from C programs
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".numbers")
_AXIS = re.compile(r"(^|[\W_])[xyz]$", re.IGNORECASE)
_AXIS_FIRST = re.compile(r"[xyz](\d+|[\W_].+)", re.IGNORECASE)  # X1, or x_wrist
_EMPTY = ("", "n/a")
_UNITS = "s|sec|seconds|ms|mm|cm|m|[uµμm]?v"
_OTHER_UNITS = r"-|n|deg|°|rad|%|px|([cm]?m|deg|rad)/s\S*"
_NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)

Row = tuple[int, list[str]]  # a line's number and its cells


@dataclass(frozen=True, eq=False)
class Table:
    """`values` is (rows, columns), with NaN for an empty cell. Columns of text are left out.

    `lines` holds each row's line in the file, and `places` its place among the rows if those count
    too that have only empty cells. Without a header, the names are empty.
    """

    names: list[str]
    units: list[str]
    values: Array
    lines: Array
    places: Array


def read_table(file: Traversable) -> Table:
    with as_text(file):
        delimiter, header, first_line = _layout(file)
        rows = (row for row in rows_of(file, delimiter) if row[0] >= first_line)
        return numbers_in(file, rows, *_names_and_units(header), delimiter)


def read_records(file: Traversable, *required: str, errors: str = "strict") -> list[dict[str, str]]:
    """A small table of text, as a dict for each row. Its keys are the header's, in lower case.

    Each of `required` is a pattern that one column's name must match. Empty cells and "n/a" are
    left out. `errors` is as in `rows_of`.
    """
    return records_and_delimiter(file, *required, errors=errors)[0]


def records_and_delimiter(
    file: Traversable, *required: str, errors: str = "strict", example: str = ""
) -> tuple[list[dict[str, str]], str]:
    """`example` is a header to suggest, if the table's own will not do."""
    with as_text(file):
        for delimiter in DELIMITERS + " ":
            rows = [[c.strip() for c in cells] for _, cells in rows_of(file, delimiter, errors)]
            for i, cells in enumerate(rows[:_PRELUDE_LINES]):
                keys = [_tidied(cell).lower() for cell in cells]
                if all(any(re.fullmatch(wanted, key) for key in keys) for wanted in required):
                    return [
                        {k: v for k, v in zip(keys, row, strict=False) if v.lower() not in _EMPTY}
                        for row in rows[i + 1 :]
                        if any(row) and row != cells
                    ], delimiter
        found = _likely_header(file, errors)
    missing = [
        re.split(r"\W", wanted)[0]
        for wanted in required
        if not any(re.fullmatch(wanted, _tidied(cell).lower()) for cell in found)
    ]
    such_as = f", such as {example}" if example else ""
    raise RecordingError(
        f"{file.name} has no column named {' or '.join(missing)}; it has "
        f"{listed([repr(cell) for cell in found])}. Name the columns in a header above the "
        f"rows{such_as}."
    )


def _likely_header(file: Traversable, errors: str) -> list[str]:
    """The first of the fullest rows, by the first delimiter that splits any."""
    for delimiter in DELIMITERS:
        rows = (list(filter(None, cells)) for _, cells in first_rows(file, delimiter, errors))
        if len(fullest := max(rows, key=len, default=[])) > 1:
            break
    return fullest


def number_in(cell: str) -> float:
    """With a decimal point or comma. NaN if the cell is anything else."""
    is_number = _NUMBER.fullmatch(cell := _plain(cell))
    return float(cell.replace(",", ".").replace("−", "-")) if is_number else np.nan


def name_and_unit(heading: str) -> tuple[str, str]:
    """From a heading such as "time (ms)" or "wrist_x_mm". The unit may be empty."""
    heading = _tidied(heading)
    found = re.fullmatch(r"(.+?) ?[(\[]([^()\[\]]*)[)\]]", heading) or re.fullmatch(
        rf"((?:.+[_ .:-])?[xyz]|time|timestamp|t)[_ ]({_UNITS})", heading, re.IGNORECASE
    )
    return (found[1], found[2].strip()) if found else (heading, "")


@contextmanager
def as_text(file: Traversable) -> Iterator[None]:
    """Explains the errors of reading `file`'s rows."""
    try:
        yield
    except (UnicodeDecodeError, csv.Error) as error:
        if file.name.lower().endswith(_WORKBOOKS):
            raise RecordingError(
                f"{file.name} is a spreadsheet's workbook. Save its sheet as CSV UTF-8."
            ) from error
        if isinstance(error, UnicodeDecodeError):
            raise RecordingError(f"{file.name} is not UTF-8 text. Save it as CSV UTF-8.") from error
        raise RecordingError(f"{file.name} is not a table ({error}). Save it as CSV.") from error


def rows_of(
    file: Traversable, delimiter: str, errors: str = "strict"
) -> Generator[Row, None, None]:
    """Every row but the empty lines. `errors` says what becomes of bytes that are not UTF-8."""
    with file.open("r", encoding="utf-8-sig", errors=errors) as text:
        reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True)
        for cells in reader:
            if is_filled(cells) or (len(cells) > 1 and delimiter != " "):
                yield reader.line_num, cells


def first_rows(file: Traversable, delimiter: str, errors: str = "strict") -> list[Row]:
    """Those among which a header must be, without blank rows, and with no spaces around a cell."""
    with closing(rows_of(file, delimiter, errors)) as rows:
        filled = (row for row in rows if is_filled(row[1]))
        return [(n, [c.strip() for c in cells]) for n, cells in islice(filled, _PRELUDE_LINES)]


def is_filled(cells: list[str]) -> bool:
    return any(map(str.strip, cells))


def _plain(cell: str) -> str:
    return without_separators(unicodedata.normalize("NFKC", cell).strip())


def _is_missing(cell: str) -> bool:
    return cell.casefold() in _MISSING or _WINDOWS_NAN.fullmatch(cell) is not None


def _tidied(heading: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", heading).lstrip("#").split())


def _layout(file: Traversable) -> tuple[str, list[list[str]], int]:
    """The delimiter, the rows above the numbers, and the line at which those begin."""
    for delimiter in DELIMITERS + " ":
        rows = first_rows(file, delimiter)
        for i, (line, cells) in enumerate(rows):
            # Some exports put a lone number, such as the rate, above the header.
            lone = sum(map(bool, cells)) == 1 and not all(_mostly_numbers(c) for _, c in rows[i:])
            if len(cells) > 1 and _mostly_numbers(cells) and not lone:
                header = [row for row in rows[:i] if len(row[1]) > 1]
                # Rows in which nothing was seen may come before the first number.
                while header and all(map(_is_missing, header[-1][1])):
                    header.pop()
                follows_header = header and all(
                    len(c) > 1 for n, c in rows[:i] if n > header[-1][0]
                )
                first_line = header[-1][0] + 1 if follows_header else line
                return delimiter, [cells for _, cells in header], first_line
    raise RecordingError(
        f"{file.name} has no rows of numbers in its first {_PRELUDE_LINES} lines. It needs a "
        "header, then a row for each sample, separated by commas, semicolons or tabs."
    )


def _mostly_numbers(cells: list[str]) -> bool:
    filled = [cell for cell in cells if not _is_missing(cell)]
    return 2 * sum(bool(_NUMBER.fullmatch(_plain(cell))) for cell in filled) > len(filled)


def _names_and_units(above: list[list[str]]) -> tuple[list[str], list[str]]:
    """Each column's name and unit, from the rows above the numbers.

    The last row may hold only units. The names may be x, y and z, below a row of markers.
    """

    def take_if_only(pattern: str) -> list[str]:
        filled = [cell for cell in above[-1] if cell] if len(above) > 1 else []
        is_it = filled and all(re.fullmatch(pattern, cell, re.IGNORECASE) for cell in filled)
        return above.pop() if is_it else []

    unit_row = take_if_only(rf"[(\[]?({_UNITS}|{_OTHER_UNITS})[)\]]?")
    units = [cell.strip("()[]-") for cell in unit_row]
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
        name, own_unit = name_and_unit(name)
        pairs.append((name, own_unit or unit))
    return [name for name, _ in pairs], [unit for _, unit in pairs]


def numbers_in(
    file: Traversable, rows: Iterable[Row], names: list[str], units: list[str], delimiter: str
) -> Table:
    """The rows beneath a header. Columns of notes, and empty ones with no name, are left out."""
    values, lines, places, width = array("d"), array("q"), array("q"), len(names)
    texts: dict[int, tuple[int, str]] = {}  # each column's first cell that is no number
    marks: dict[str, int] = {}  # the first line with a decimal point, and with a comma
    thousands = ThousandsCheck(file.name, delimiter)

    def number(cell: str, line: int, column: int) -> float:
        if _is_missing(cell.strip()):
            return np.nan
        if np.isnan(value := number_in(cell)):
            texts.setdefault(column, (line, cell.strip()))
        elif found := re.search(r"[.,](?!.*[.,])", cell):
            marks.setdefault(found[0], line)
        return value

    for place, (line, cells) in enumerate(rows):
        if not is_filled(cells):
            continue
        width = width or len(cells)
        if len(cells) != width:
            cells = _fitted(file, line, cells, names or [""] * width)
        try:
            numbers = [float(cell or "nan") for cell in cells]
        except ValueError:
            numbers = [number(cell, line, column) for column, cell in enumerate(cells)]
        if "." not in marks and any("." in c and _NUMBER.fullmatch(c.strip()) for c in cells):
            marks["."] = line
        thousands.see(cells, line)
        values.extend(numbers)
        lines.append(line)
        places.append(place)

    if not lines:
        raise RecordingError(f"{file.name} has no rows of numbers. Export it again.")
    table = np.frombuffer(values).reshape(len(lines), width)
    if not thousands.restore_thousands(table) and len(marks) > 1:
        raise RecordingError(
            f"{file.name} has numbers with a point (line {marks['.']}) and with a comma (line "
            f"{marks[',']}), so one of them may separate thousands. Save it without those."
        )
    table[np.isinf(table)] = np.nan
    names, units = names or [""] * width, units or [""] * width
    for column, (line, cell) in texts.items():
        looks_numeric = re.match(r"\W*\d", cell) and not re.search(r"[^\W\d_]{3}|:", cell)
        is_axis = _AXIS.search(names[column])
        if looks_numeric or is_axis or not np.isnan(table[:, column]).all():
            raise RecordingError(
                f"In line {line} of {file.name}, {names[column] or f'column {column + 1}'} is "
                f"{cell!r}, which is not a plain number. Mend it, or leave the cell empty."
            )
    axes = [c for c, name in enumerate(names) if _AXIS.search(name) or _AXIS_FIRST.fullmatch(name)]
    for columns in (*([c] for c in range(width)), axes):
        thousands.refuse_beside_whole_numbers(table, columns)
    thousands.refuse_unusual_mark(table)
    kept = [
        c for c in range(width) if c not in texts and (names[c] or not np.isnan(table[:, c]).all())
    ]
    names, units = [names[c] for c in kept], [units[c] for c in kept]
    return Table(names, units, table[:, kept], np.array(lines), np.array(places))


def _fitted(file: Traversable, line: int, cells: list[str], names: list[str]) -> list[str]:
    """Pad or cut a row to the header's width. Only empty cells may be added or dropped."""
    if any(map(str.strip, cells[len(names) :])) or any(names[len(cells) :]):
        raise RecordingError(
            f"Line {line} of {file.name} has {len(cells)} cells, and its header has {len(names)}. "
            "Mend that line; an unseen value is an empty cell."
        )
    return (cells + [""] * len(names))[: len(names)]
