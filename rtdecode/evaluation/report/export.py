"""Saving a report's figures and tables: as files of their own, or as SVG for its page."""

import codecs
import re
import warnings
from collections.abc import Callable, Sequence
from html import escape
from io import BytesIO
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

from rtdecode._core.errors import InputError
from rtdecode._core.files import (
    PathLike,
    atomic_file,
    cannot_write,
    require_separate,
    require_writable,
)
from rtdecode.evaluation.report.document import Chart, Facts, Section
from rtdecode.evaluation.scores.tables import Column, Table

_LONGEST_NAME = 60  # characters, of up to four bytes; most file systems allow 255 bytes

FIGURE_FORMATS = ("pdf", "svg", "png")

# Text stays text, so that it can be searched and edited, and a browser finds a font for any script.
# A fixed salt and no dates make the same figure give the same bytes.
_SETTINGS: dict[str, Any] = {"svg.fonttype": "none", "svg.hashsalt": "rtdecode", "pdf.fonttype": 42}
_NO_METADATA = {"svg": ["Creator", "Date", "Format", "Type"], "pdf": ["CreationDate"], "png": []}
_PNG_DOTS_PER_INCH = 200


def export(
    sections: Sequence[Section],
    folder: Path,
    figure_format: str,
    force: bool,
    keep: Sequence[PathLike],
) -> list[Path]:
    """As described in `Report.export`."""
    if figure_format not in FIGURE_FORMATS:
        raise InputError(
            f"There is no figure format {figure_format!r}. Use one of {', '.join(FIGURE_FORMATS)}."
        )
    files: dict[Path, Table | Chart] = {}
    for part in (part for section in sections for part in section.parts):
        if isinstance(part, Facts):
            part = Table(part.name, [Column("item"), Column("value")], part.rows)
        if isinstance(part, Table | Chart):
            ending = "csv" if isinstance(part, Table) else figure_format
            files[folder / _file_name(part.name, ending, list(files))] = part
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise cannot_write(folder, error) from error
    for path in files:
        require_separate(path, keep)
        require_writable(path, force)
    for path, saved in files.items():
        # Without the byte order mark, Excel would misread "R²" and every other non-ASCII name.
        content = (
            codecs.BOM_UTF8 + saved.csv()
            if isinstance(saved, Table)
            else rendered(saved.draw, figure_format)
        )
        with atomic_file(path, force) as file:
            file.write(content)
    return list(files)


def _file_name(name: str, ending: str, taken: list[Path]) -> str:
    """Names of targets are part of some, so only letters and digits are kept of them."""
    stem = re.sub(r"\W+", "-", name)[:_LONGEST_NAME].strip("-")
    used = {path.name.casefold() for path in taken}
    names = (
        f"{stem}-{n}.{ending}" if n > 1 else f"{stem}.{ending}" for n in range(1, len(used) + 2)
    )
    return next(name for name in names if name.casefold() not in used)


def rendered(draw: Callable[[], Figure], figure_format: str) -> bytes:
    """Draw a figure in one of `FIGURE_FORMATS`, whatever the user's matplotlibrc says."""
    file, metadata = BytesIO(), dict.fromkeys(_NO_METADATA[figure_format])
    with matplotlib.style.context(["default", _SETTINGS]), warnings.catch_warnings():
        if figure_format == "svg":  # matplotlib's font only measures the text, and may lack glyphs
            warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        draw().savefig(file, format=figure_format, metadata=metadata, dpi=_PNG_DOTS_PER_INCH)
    return file.getvalue()


def inline_svg(draw: Callable[[], Figure], description: str) -> str:
    """Draw a figure as an `<svg>` element that refers to nothing outside itself.

    Parameters
    ----------
    draw : callable
        Makes the figure.
    description : str
        What a screen reader says for it.

    Returns
    -------
    str
    """
    tag, _, body = rendered(draw, "svg").decode().partition("<svg")[2].partition(">")
    body = re.sub(r'<g id="[^"]*"', "<g", body)  # the same ids would recur in every figure
    body = re.sub(r'(?<=<path d=")[^"]*', _compact_path, body)
    (view_box,) = re.findall(r'viewBox="[^"]*"', tag)
    return f'<svg {view_box} role="img" aria-label="{escape(description)}">{body}'


def _compact_path(path: re.Match[str]) -> str:
    """Two decimals of a point are finer than any screen, and matplotlib writes six."""
    return re.sub(r"(?<=\.\d\d)\d+", "", path[0]).replace(" \nL ", "L")
