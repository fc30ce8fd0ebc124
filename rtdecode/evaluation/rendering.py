"""A matplotlib figure as a file's bytes, or as SVG that can stand inside an HTML page."""

import re
import warnings
from collections.abc import Callable
from html import escape
from io import BytesIO
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

FIGURE_FORMATS = ("pdf", "svg", "png")

# Text stays text, so that it can be searched and edited, and a browser finds a font for any script.
# A fixed salt and no dates make the same figure give the same bytes.
_SETTINGS: dict[str, Any] = {"svg.fonttype": "none", "svg.hashsalt": "rtdecode", "pdf.fonttype": 42}
_NO_METADATA = {"svg": ["Creator", "Date", "Format", "Type"], "pdf": ["CreationDate"], "png": []}
_PNG_DOTS_PER_INCH = 200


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
