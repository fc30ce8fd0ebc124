"""A matplotlib figure as SVG that can stand inside an HTML page."""

import re
import warnings
from html import escape
from io import StringIO
from typing import Any

import matplotlib
from matplotlib.figure import Figure

# Text stays text, so it can be searched and the browser finds a font for any script. A fixed salt
# makes the same figure give the same bytes.
_SETTINGS: dict[Any, str] = {"svg.fonttype": "none", "svg.hashsalt": "rtdecode"}
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])


def inline_svg(figure: Figure, description: str) -> str:
    """Render a figure as an `<svg>` element that refers to nothing outside itself.

    Parameters
    ----------
    figure : Figure
    description : str
        What a screen reader says for it.

    Returns
    -------
    str
    """
    file = StringIO()
    with matplotlib.rc_context(_SETTINGS), warnings.catch_warnings():
        # matplotlib's font only measures the text here, so it need not have every glyph.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure.savefig(file, format="svg", metadata=_NO_METADATA)
    body = file.getvalue().partition("<svg")[2].partition(">")[2]
    body = re.sub(r'<g id="[^"]*"', "<g", body)  # the same ids would recur in every figure
    body = re.sub(r'(?<=<path d=")[^"]*', _compact_path, body)
    width, height = 72 * figure.get_size_inches()  # SVG from matplotlib is measured in points
    return (
        f'<svg viewBox="0 0 {width:g} {height:g}" role="img" aria-label="{escape(description)}">'
        + body
    )


def _compact_path(path: re.Match[str]) -> str:
    """Two decimals of a point are finer than any screen, and matplotlib writes six."""
    return re.sub(r"(?<=\.\d\d)\d+", "", path[0]).replace(" \nL ", "L")
