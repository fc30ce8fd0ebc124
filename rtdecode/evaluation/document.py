"""A report as plain parts, from which its HTML page and its separate files are both made.

To add to a report, build a `Section` of paragraphs, `Table`s and `Chart`s. Nothing in it is
markup: every text is escaped where it is written.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from rtdecode._core.files import PathLike, atomic_file
from rtdecode.evaluation.tables import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Heading(NamedTuple):
    """A heading within a section."""

    text: str


class Caveat(NamedTuple):
    """A paragraph that stands out."""

    text: str


class Facts(NamedTuple):
    """Pairs of a label and its text. They are saved as a table of that `name`."""

    name: str
    rows: Sequence[tuple[str, str]]


class Chart(NamedTuple):
    """A figure, which `draw` makes when it is needed. The module `charts` has its panels.

    `name` is what its file is called, and `description` is what a screen reader says for it.
    """

    name: str
    description: str
    draw: Callable[[], "Figure"]


Part = str | Heading | Caveat | Facts | Table | Chart  # a str is a paragraph


class Section(NamedTuple):
    """Parts under a title. A section without parts is left out."""

    title: str
    parts: Sequence[Part]


@dataclass(frozen=True)
class Report:
    """Text, tables and figures, which can be written as one page or saved one by one.

    Attributes
    ----------
    title : str
    sections : sequence of Section
    """

    title: str
    sections: Sequence[Section]

    def write(self, path: PathLike, force: bool = False) -> None:
        """Write one self-contained HTML file.

        Parameters
        ----------
        path : str or Path
        force : bool, default=False
            Whether to replace an existing file.
        """
        from rtdecode.evaluation.page import html_page  # it imports matplotlib, which is slow

        page = html_page(self)
        with atomic_file(path, force) as file:
            file.write(page.encode(errors="replace"))

    def export(
        self,
        folder: PathLike,
        figure_format: str = "pdf",
        force: bool = False,
        keep: Sequence[PathLike] = (),
    ) -> list[Path]:
        """Save each figure as a file, and each table as CSV.

        Parameters
        ----------
        folder : str or Path
            It is made if it does not exist.
        figure_format : {"pdf", "svg", "png"}, default="pdf"
        force : bool, default=False
            Whether to replace existing files. Without it, none is written if any exists.
        keep : sequence of str or Path, optional
            Files that must not be replaced even so, such as the inputs.

        Returns
        -------
        list of Path
            The files, in the report's order.
        """
        from rtdecode.evaluation.export import export

        return export(self, Path(folder), figure_format, force, keep)
