"""Saving a report's figures and tables as files of their own."""

import codecs
import re
from collections.abc import Sequence
from pathlib import Path

from rtdecode._core.errors import InputError
from rtdecode._core.files import (
    PathLike,
    atomic_file,
    cannot_write,
    require_separate,
    require_writable,
)
from rtdecode.evaluation.document import Chart, Facts, Report
from rtdecode.evaluation.rendering import FIGURE_FORMATS, rendered
from rtdecode.evaluation.tables import Column, Table

_LONGEST_NAME = 60  # characters, of up to four bytes; most file systems allow 255 bytes


def export(
    report: Report, folder: Path, figure_format: str, force: bool, keep: Sequence[PathLike]
) -> list[Path]:
    """As described in `Report.export`."""
    if figure_format not in FIGURE_FORMATS:
        raise InputError(
            f"There is no figure format {figure_format!r}. Use one of {', '.join(FIGURE_FORMATS)}."
        )
    files: dict[Path, Table | Chart] = {}
    for part in (part for section in report.sections for part in section.parts):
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
