"""A report as plain parts, from which its HTML page and its separate files are both made.

To add to a report, build a `Section` of paragraphs, `Table`s and `Chart`s. Nothing in it is
markup: every text is escaped where it is written.
"""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from rtdecode.evaluation.scores.tables import Table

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
