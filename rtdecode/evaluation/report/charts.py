"""The matplotlib panels that every figure is made of.

Panels are placed by hand, in inches: a layout engine would take most of a report's time. Names
come from users, so no text is ever parsed as mathtext.
"""

from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from os.path import commonprefix
from string import digits

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, Patch, Polygon, Rectangle
from matplotlib.ticker import MaxNLocator

from rtdecode._core.arrays import Array
from rtdecode._core.words import printable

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
    "#332288",
    "#8c564b",
    "#ddcc77",
)
RECORDED_COLOUR = "#222222"

# In inches. The margins lie around each panel, and hold its title, ticks and labels.
_WIDTH = 10.0
_LEFT, _RIGHT, _TOP, _BOTTOM = 0.8, 0.15, 0.3, 0.5
_LEGEND_HEIGHT = 0.3
_CHARACTER_WIDTH = 0.08  # a generous average at `_FONT_POINTS`

_SCALE_WIDTH = 1.0  # beside a map, for the scale of its colours
_WIDEST_SPACING = 0.6  # between the electrodes of a map

_FONT_POINTS, _SMALLEST_POINTS = 9, 5
_ROUND_STEPS = (1, 2, 5, 10)  # between ticks, times a power of ten
_LONGEST_LABEL = 24  # characters
_BAR_SHARE = 0.8  # of the space between two groups' centres
_MOST_SPACED_GROUPS = 128  # beyond this, the gaps between groups would be under a pixel wide
_MOST_POINTS = 3000  # in a line: a few for each pixel of the page
_LEGEND_KEY_WIDTH = 0.5  # inches, for an entry's colour and the space around it


def colour(series: int) -> str:
    """The colour of the series with that index."""
    return COLOURS[series % len(COLOURS)]


def methods_legend(methods: Collection[str]) -> list[tuple[str, str]]:
    """Each method and its colour. A single one needs no legend."""
    return [(method, colour(i)) for i, method in enumerate(methods)] if len(methods) > 1 else []


def new_figure(
    rows: Sequence[tuple[float, int]],
    legend: Sequence[tuple[str, str]] = (),
    line_styles: Sequence[tuple[str, str]] = (),
) -> tuple[Figure, list[Axes]]:
    """Make a page-wide figure of empty panels.

    Parameters
    ----------
    rows : sequence of (float, int)
        For each row, its height in inches and its number of panels.
    legend : sequence of (str, str), optional
        Names and their colours, shown above the panels.
    line_styles : sequence of (str, str), optional
        Names and matplotlib's styles of their lines, shown after those.

    Returns
    -------
    figure : Figure
    panels : list of Axes
        In reading order.
    """
    top = sum(height for height, _ in rows)
    keys: list[tuple[str, Artist]] = [
        *((name, Patch(color=fill)) for name, fill in legend),
        *((name, Line2D([], [], color=RECORDED_COLOUR, ls=style)) for name, style in line_styles),
    ]
    n_columns = _legend_columns([name for name, _ in keys])
    figure = Figure(figsize=(_WIDTH, top + _LEGEND_HEIGHT * -(-len(keys) // n_columns)))
    size, panels = np.tile(figure.get_size_inches(), 2), []
    for height, n_panels in rows:
        top, width = top - height, _WIDTH / n_panels
        for i in range(n_panels):
            box = i * width + _LEFT, top + _BOTTOM, width - _LEFT - _RIGHT, height - _TOP - _BOTTOM
            panels.append(_styled(figure.add_axes(tuple(box / size))))
    if keys:
        _add_legend(figure, keys, n_columns)
    return figure, panels


def label(panel: Axes, title: str, x_label: str, y_label: str) -> None:
    """Give a panel its title and the names of its axes."""
    # A given `y` spares matplotlib a search for the title's place.
    panel.set_title(
        printable(title), loc="left", y=1, size=_FONT_POINTS + 1, weight="bold", parse_math=False
    )
    panel.set_xlabel(printable(x_label), size=_FONT_POINTS, parse_math=False)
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
    edges = _bar_edges(*series.shape)
    for i, heights in enumerate(series):
        # One polygon for all of a series' bars is far quicker than a rectangle for each.
        x = centres[:, None] + edges[[i, i, i + 1, i + 1]]
        y = heights[:, None] * [0, 1, 1, 0]
        corners = np.column_stack([x.ravel(), y.ravel()])
        panel.add_artist(Polygon(corners, facecolor=colour(i), linewidth=0, snap=False))
    _fit_bars(panel, series)
    name_groups(panel, groups)


def draw_estimates(panel: Axes, groups: Sequence[str], estimates: Array) -> None:
    """Draw bars as `draw_bars` does, each with a line for its interval.

    Parameters
    ----------
    panel : Axes
    groups : sequence of str
    estimates : array of shape (n_series, n_groups, 3)
        Each value, and its lower and upper bound.
    """
    values, low, high = np.moveaxis(estimates, 2, 0)
    draw_bars(panel, groups, values)
    edges = _bar_edges(*values.shape)
    x = np.arange(len(groups)) + (edges[:-1, None] + edges[1:, None]) / 2
    panel.vlines(x.ravel(), low.ravel(), high.ravel(), color=RECORDED_COLOUR, linewidth=1.1)
    # An interval may leave the panel, if it is so wide that it would flatten the bars.
    largest = np.abs(np.nan_to_num(values)).max()
    _fit_bars(panel, np.clip(np.nan_to_num(estimates), -1, max(2 * largest, 1)))


def name_groups(panel: Axes, groups: Sequence[str]) -> None:
    """Name the places 0, 1, ... of the x axis. Where labels would collide, some are left out."""
    panel.set_xlim(-0.5, len(groups) - 0.5)
    every = int(_labels_width(groups) / (panel.get_position().width * _WIDTH)) + 1
    named = range(every // 2, len(groups) - (every - 1) // 2, every)  # clear of the panel's ends
    panel.set_xticks(named, [_shortened(groups[i]) for i in named], parse_math=False)


def labels_fit(groups: Sequence[str], n_panels: int) -> bool:
    """Whether `draw_bars` can name every group, in a row of that many panels."""
    return _labels_width(groups) < _WIDTH / n_panels - _LEFT - _RIGHT


def draw_lines(panel: Axes, lines: Mapping[str, tuple[Array, Array]]) -> None:
    """Draw lines, the last on top. Long ones are thinned to their extremes, and NaN breaks them.

    Parameters
    ----------
    panel : Axes
    lines : mapping of str to two arrays of shape (n_points,)
        For each colour, x and y.
    """
    for stroke, (x, y) in lines.items():
        kept, width = (_extremes(y), 0.7) if len(y) > _MOST_POINTS else (slice(None), 0.9)
        panel.plot(x[kept], y[kept], color=stroke, linewidth=width, alpha=0.85)
    panel.xaxis.set_major_locator(MaxNLocator("auto", steps=_ROUND_STEPS))


def draw_band(panel: Axes, x: Array, y: Array, half_width: Array, fill: str) -> None:
    """Shade from y − `half_width` to y + `half_width`, leaving out the points that are NaN."""
    x, y, half_width = (values[np.isfinite(y + half_width)] for values in (x, y, half_width))
    outline = np.append(x, x[::-1]), np.append(y - half_width, (y + half_width)[::-1])
    panel.fill(*outline, color=fill, alpha=0.12, linewidth=0)


def draw_dots(panel: Axes, x: Array, y: Array, fill: str, size: float = 5) -> None:
    """Draw a dot at each point, `size` points across."""
    panel.plot(x, y, "o", color=fill, markersize=size, markeredgewidth=0)


def draw_map(panel: Axes, places: Array, names: Sequence[str], values: Array, unit: str) -> None:
    """Draw a disc for each electrode, coloured by its value, and a scale of the colours.

    Parameters
    ----------
    panel : Axes
    places : array of shape (n_electrodes, 2)
        From `electrode_layout`.
    names : sequence of str
        They are written beneath the discs, if there is room.
    values : array of shape (n_electrodes,)
        0 or more. NaN draws a cross.
    unit : str
    """
    colours, top = colormaps["Blues"], float(np.nan_to_num(values).max()) or 1.0
    box = panel.get_position().size * panel.get_figure(root=True).get_size_inches()  # type: ignore[union-attr]
    spacing = min(*((box - [_SCALE_WIDTH, 0]) / (np.ptp(places, axis=0) + 1)), _WIDEST_SPACING)
    inches = (places - (places.min(axis=0) + places.max(axis=0)) / 2) * spacing
    if _labels_width(names) > spacing * len(names):  # "ECOG_LEFT_12" becomes "12"
        shared = commonprefix(list(names)).rstrip(digits)  # noqa: RUF071 (these are no paths)
        names = [name.removeprefix(shared) or name for name in names]
    points = min(_FONT_POINTS * spacing / (_labels_width(names) / len(names)), 0.28 * 72 * spacing)
    is_named = points >= _SMALLEST_POINTS
    radius = (0.3 if is_named else 0.45) * spacing
    for (x, y), name, value in zip(inches, names, values, strict=True):
        if np.isnan(value):
            arms = 0.7 * radius * np.array([[-1, 1, np.nan, -1, 1], [-1, 1, np.nan, 1, -1]])
            panel.plot(x + arms[0], y + arms[1], color=COLOURS[5], linewidth=1.2)
        else:
            fill = colours(value / top)
            panel.add_artist(
                Circle((x, y), radius, facecolor=fill, edgecolor="#999", linewidth=0.4)
            )
        if is_named:
            style = {"size": min(points, _FONT_POINTS), "ha": "center", "va": "top"}
            panel.text(x, y - 1.1 * radius, _shortened(name), style, parse_math=False)

    left, heights = inches[:, 0].max() + spacing / 2 + 0.3, np.linspace(-0.6, 0.6, 33)
    for share, (low, high) in zip(np.linspace(0, 1, 32), pairwise(heights), strict=True):
        panel.add_artist(Rectangle((left, low), 0.15, high - low, color=colours(share), lw=0.3))
    for y, text in ((heights[0], "0"), (heights[-1], f"{top:.3g}{unit}")):
        panel.text(left + 0.22, y, text, size=_FONT_POINTS, va="center")
    panel.set_xlim((_SCALE_WIDTH - box[0]) / 2, (_SCALE_WIDTH + box[0]) / 2)
    panel.set_ylim(-box[1] / 2, box[1] / 2)
    panel.set_axis_off()


def map_height(places: Array) -> float:
    """The height, in inches, of a row in which `draw_map` has room for these electrodes."""
    columns, rows = np.ptp(places, axis=0) + 1
    spacing = min((_WIDTH - _LEFT - _RIGHT - _SCALE_WIDTH) / columns, _WIDEST_SPACING)
    return float(np.clip(rows * spacing, 1.5, 7.0)) + _TOP + _BOTTOM


def _extremes(y: Array) -> Array:
    """The places of the lowest and the highest value in each of many short runs, in order."""
    length = -(-2 * len(y) // _MOST_POINTS)
    runs = np.pad(y, (0, -len(y) % length), "edge").reshape(-1, length)
    lowest = np.where(np.isnan(runs), np.inf, runs).argmin(axis=1)
    highest = runs.argmax(axis=1)  # this finds any NaN, so the line still breaks
    places = np.sort([lowest, highest], axis=0).T + length * np.arange(len(runs))[:, None]
    return np.asarray(np.minimum(places.ravel(), len(y) - 1))


def _bar_edges(n_series: int, n_groups: int) -> Array:
    share = _BAR_SHARE if n_groups <= _MOST_SPACED_GROUPS else 1.0
    return np.linspace(-share / 2, share / 2, n_series + 1)


def _fit_bars(panel: Axes, values: Array) -> None:
    low, high = float(np.clip(values.min(), -1, 0)), max(float(values.max()), 0.0)
    panel.set_ylim(1.05 * low, 1.05 * high if high or low else 1)  # with room beyond the bars


def _styled(panel: Axes) -> Axes:
    panel.spines[:].set_visible(False)
    panel.tick_params(bottom=False, left=False, length=0, labelsize=_FONT_POINTS)
    panel.yaxis.set_major_locator(MaxNLocator(5, steps=_ROUND_STEPS))
    panel.ticklabel_format(useOffset=False)
    panel.grid(axis="y", color="#e2e2e2")
    panel.set_axisbelow(True)
    return panel


def _legend_columns(names: Sequence[str]) -> int:
    """All the entries in one row if they fit, or else as many as fit if each were the longest."""
    widths = [len(_shortened(name)) * _CHARACTER_WIDTH + _LEGEND_KEY_WIDTH for name in names]
    return max(1, len(names) if sum(widths) < _WIDTH else int(_WIDTH / max(widths)))


def _add_legend(figure: Figure, entries: Sequence[tuple[str, Artist]], n_columns: int) -> None:
    # matplotlib drops a label that starts with an underscore, so the names are set afterwards.
    legend = figure.legend(
        handles=[key for _, key in entries],
        labels=["name"] * len(entries),
        loc="upper right",
        ncols=n_columns,
        frameon=False,
        fontsize=_FONT_POINTS,
        handlelength=1.6,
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
    return printable(name if len(name) <= _LONGEST_LABEL else f"{name[: half - 1]}…{name[-half:]}")
