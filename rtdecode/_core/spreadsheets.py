"""CSV in which the user's names stay text when a spreadsheet opens it."""

import csv
import io
import re
from collections.abc import Iterable, Sequence


def as_text(name: str) -> str:
    """A name that a spreadsheet would run as a formula gets an apostrophe in front.

    Characters at which a spreadsheet might start a new cell become spaces.
    """
    name = f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name
    return re.sub(r"[;\t\r\n]", " ", name)


def csv_lines(rows: Iterable[Sequence[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode(errors="replace")
