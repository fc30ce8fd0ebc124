"""The matplotlib panels that every figure is made of.

Panels are placed by hand, in inches: a layout engine would take most of a report's time. Names
come from users, so no text is ever parsed as mathtext.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Polygon
from matplotlib.ticker import MaxNLocator

from rtdecode._core.arrays import Array

# The first six are Okabe and Ito's, which colour-blind readers can tell apart.
COLOURS = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#cc79a7",
    "#56b4e9",
    "#d55e00",
    "#999933",
    "#882255",
    "#44aa99",
)
RECORDED_COLOUR = "#222222"

# In inches. The margins lie around each panel, and hold its title, ticks and labels.
_WIDTH = 10.0
_LEFT, _RIGHT, _TOP, _BOTTOM = 0.8, 0.15, 0.3, 0.5
_LEGEND_HEIGHT = 0.3
_CHARACTER_WIDTH = 0.08  # a generous average at `_FONT_POINTS`

_FONT_POINTS = 9
_ROUND_STEPS = (1, 2, 5, 10)  # between ticks, times a power of ten
_LONGEST_LABEL = 24  # characters
_BAR_SHARE = 0.8  # of the space between two groups' centres
_MOST_SPACED_GROUPS = 128  # beyond this, the gaps between groups would be under a pixel wide
_MOST_POINTS = 3000  # in a line: a few for each pixel of the page


def colour(series: int) -> str:
    """The colour of the series with that index."""
    return COLOURS[series % len(COLOURS)]


def new_figure(
    rows: Sequence[tuple[float, int]], legend: Sequence[tuple[str, str]] = ()
) -> tuple[Figure, list[Axes]]:
    """Make a page-wide figure of empty panels.

    Parameters
    ----------
    rows : sequence of (float, int)
        For each row, its height in inches and its number of panels.
    legend : sequence of (str, str), optional
        Names and their colours, shown above the panels.

    Returns
    -------
    figure : Figure
    panels : list of Axes
        In reading order.
    """
    top = sum(height for height, _ in rows)
    figure = Figure(figsize=(_WIDTH, top + (_LEGEND_HEIGHT if legend else 0)))
    size, panels = np.tile(figure.get_size_inches(), 2), []
    for height, n_panels in rows:
        top, width = top - height, _WIDTH / n_panels
        for i in range(n_panels):
            box = i * width + _LEFT, top + _BOTTOM, width - _LEFT - _RIGHT, height - _TOP - _BOTTOM
            panels.append(_styled(figure.add_axes(tuple(box / size))))
    if legend:
        _add_legend(figure, legend)
    return figure, panels


def label(panel: Axes, title: str, x_label: str, y_label: str) -> None:
    """Give a panel its title and the names of its axes."""
    # A given `y` spares matplotlib a search for the title's place.
    panel.set_title(
        _printable(title), loc="left", y=1, size=_FONT_POINTS + 1, weight="bold", parse_math=False
    )
    panel.set_xlabel(_printable(x_label), size=_FONT_POINTS, parse_math=False)
    panel.set_ylabel(_shortened(y_label), size=_FONT_POINTS, parse_math=False)


def draw_bars(panel: Axes, groups: Sequence[str], series: Array) -> None:
    """Draw a bar for each group and series. Where labels would collide, some are left out.

    Parameters
    ----------
    panel : Axes
    groups : sequence of str
    series : array of shape (n_series, n_groups)
        Series i has `colour(i)`. NaN draws no bar, and the axis stops at −1, so that one very
        poor score does not flatten the rest.
    """
    series, centres = np.nan_to_num(series), np.arange(len(groups))
    share = _BAR_SHARE if len(groups) <= _MOST_SPACED_GROUPS else 1.0
    edges = np.linspace(-share / 2, share / 2, len(series) + 1)
    for i, heights in enumerate(series):
        # One polygon for all of a series' bars is far quicker than a rectangle for each.
        x = centres[:, None] + edges[[i, i, i + 1, i + 1]]
        y = heights[:, None] * [0, 1, 1, 0]
        corners = np.column_stack([x.ravel(), y.ravel()])
        panel.add_artist(Polygon(corners, facecolor=colour(i), linewidth=0, snap=False))
    low, high = float(np.clip(series.min(), -1, 0)), max(float(series.max()), 0.0)
    panel.set_ylim(1.05 * low, 1.05 * high if high or low else 1)  # with room beyond the bars
    panel.set_xlim(-0.5, len(groups) - 0.5)

    every = int(_labels_width(groups) / (panel.get_position().width * _WIDTH)) + 1
    named = range(every // 2, len(groups) - (every - 1) // 2, every)  # clear of the panel's ends
    panel.set_xticks(named, [_shortened(groups[i]) for i in named], parse_math=False)


def labels_fit(groups: Sequence[str], n_panels: int) -> bool:
    """Whether `draw_bars` can name every group, in a row of that many panels."""
    return _labels_width(groups) < _WIDTH / n_panels - _LEFT - _RIGHT


def draw_lines(panel: Axes, lines: Mapping[str, tuple[Array, Array]]) -> None:
    """Draw lines, the last on top. Long ones are thinned, and NaN breaks them.

    Parameters
    ----------
    panel : Axes
    lines : mapping of str to two arrays of shape (n_points,)
        For each colour, x and y.
    """
    for stroke, (x, y) in lines.items():
        every = len(x) // _MOST_POINTS + 1
        panel.plot(x[::every], y[::every], color=stroke, linewidth=0.9, alpha=0.85)
    panel.xaxis.set_major_locator(MaxNLocator("auto", steps=_ROUND_STEPS))


def _styled(panel: Axes) -> Axes:
    panel.spines[:].set_visible(False)
    panel.tick_params(bottom=False, left=False, length=0, labelsize=_FONT_POINTS)
    panel.yaxis.set_major_locator(MaxNLocator(5, steps=_ROUND_STEPS))
    panel.ticklabel_format(useOffset=False)
    panel.grid(axis="y", color="#e2e2e2")
    panel.set_axisbelow(True)
    return panel


def _add_legend(figure: Figure, entries: Sequence[tuple[str, str]]) -> None:
    # matplotlib drops a label that starts with an underscore, so the names are set afterwards.
    legend = figure.legend(
        handles=[Patch(color=fill, label="name") for _, fill in entries],
        loc="upper right",
        ncols=len(entries),
        frameon=False,
        fontsize=_FONT_POINTS,
        handlelength=0.8,
        columnspacing=1.2,
    )
    for text, (name, _) in zip(legend.get_texts(), entries, strict=True):
        text.set(text=_shortened(name), parse_math=False)


def _labels_width(groups: Sequence[str]) -> float:
    """The inches that all labels would need, evenly spaced and a character apart."""
    return len(groups) * (max(len(_shortened(name)) for name in groups) + 1) * _CHARACTER_WIDTH


def _shortened(name: str) -> str:
    """A long name loses its middle, since names often differ only at one end."""
    half = _LONGEST_LABEL // 2
    return _printable(name if len(name) <= _LONGEST_LABEL else f"{name[: half - 1]}…{name[-half:]}")


def _printable(text: str) -> str:
    """Control characters and undecodable bytes become spaces."""
    return "".join(character if character.isprintable() else " " for character in text)
