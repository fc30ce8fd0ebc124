"""Bar and line charts as inline SVG. All text passes through `escape`."""

from collections.abc import Mapping, Sequence
from html import escape

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode.decoding.display import round_step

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

_LEFT, _RIGHT, _TOP, _BOTTOM = 58, 10, 26, 42
_MOST_POINTS = 3000


class _Axes:
    """A plotting area, with a title, a labelled y axis and grid lines."""

    def __init__(
        self, title: str, size: tuple[int, int], x_range: Array, y_range: Array, y_label: str
    ) -> None:
        self.width, self.height = size
        self._x_range, self._y_range = _padded(x_range, 0), _padded(y_range, 0.05)
        self._title = title
        self.parts = [_text(_LEFT, 15, title, "start", 'font-weight="600"')]
        for tick in _ticks(self._y_range):
            y = float(self.y(tick))
            self.parts.append(
                f'<path d="M{_LEFT} {y:.1f}H{self.width - _RIGHT}" stroke="#e2e2e2"/>'
            )
            self.parts.append(_text(_LEFT - 6, y + 4, f"{tick:g}", "end"))
        middle = (_TOP + self.height - _BOTTOM) / 2
        self.parts.append(_text(-middle, 13, y_label, "middle", 'transform="rotate(-90)"'))

    def x(self, value: Array | float) -> Array:
        return np.asarray(np.interp(value, self._x_range, (_LEFT, self.width - _RIGHT)))

    def y(self, value: Array | float) -> Array:
        return np.asarray(np.interp(value, self._y_range, (self.height - _BOTTOM, _TOP)))

    def label_x(self, at: float, text: str) -> None:
        self.parts.append(_text(float(self.x(at)), self.height - _BOTTOM + 16, text, "middle"))

    def svg(self, x_label: str) -> str:
        label = _text((_LEFT + self.width - _RIGHT) / 2, self.height - 8, x_label, "middle")
        return (
            f'<svg viewBox="0 0 {self.width} {self.height}" width="{self.width}" role="img" '
            f'aria-label="{escape(self._title)}">{"".join(self.parts)}{label}</svg>'
        )


def bar_chart(
    title: str,
    groups: Sequence[str],
    series: Mapping[str, Array],
    x_label: str,
    y_label: str,
    width: int = 480,
) -> str:
    """For each group, a bar for each series. Where labels would collide, some are left out."""
    values = np.nan_to_num(np.array(list(series.values())))
    y_range = np.array([max(min(values.min(), 0), -1), max(values.max(), 0)])
    axes = _Axes(title, (width, 240), np.array([0, len(groups)]), y_range, y_label)
    step = 0.8 / len(series)
    for i, (name, heights) in enumerate(zip(series, values, strict=True)):
        for j, height in enumerate(heights):
            left, right = axes.x(j + 0.1 + step * np.array([i, i + 0.92]))
            top, bottom = sorted(axes.y(np.array([0, height])))
            axes.parts.append(
                f'<rect x="{left:.1f}" y="{top:.1f}" width="{right - left:.1f}" '
                f'height="{bottom - top:.1f}" fill="{colour(i)}">'
                f"<title>{escape(f'{groups[j]}, {name}: {height:.3f}')}</title></rect>"
            )
    room = (width - _LEFT) / len(groups) / (7 * max(map(len, groups)) + 6)
    for j in range(0, len(groups), int(1 / room) + 1):
        axes.label_x(j + 0.5, groups[j])
    return axes.svg(x_label)


def line_chart(
    title: str,
    lines: Sequence[tuple[Array, Array, str]],
    x_label: str,
    y_label: str,
    size: tuple[int, int],
) -> str:
    """Each line is (x, y, colour). NaN breaks it."""
    ranges = [np.concatenate([line[axis] for line in lines]) for axis in (0, 1)]
    x_range, y_range = (np.array([np.nanmin(v), np.nanmax(v)]) for v in ranges)
    axes = _Axes(title, size, x_range, y_range, y_label)
    for tick in _ticks(_padded(x_range, 0)):
        axes.label_x(tick, f"{tick:g}")
    for x, y, stroke in lines:
        every = len(x) // _MOST_POINTS + 1
        points = np.column_stack([axes.x(x[::every]), axes.y(y[::every])])
        known = ~np.isnan(points).any(axis=1)
        verbs = np.where(np.concatenate([[False], known[:-1]]), "L", "M")[known]
        path = "".join(
            f"{v}{a:.1f} {b:.1f}" for v, (a, b) in zip(verbs, points[known], strict=True)
        )
        axes.parts.append(f'<path d="{path}" fill="none" stroke="{stroke}" opacity="0.85"/>')
    return axes.svg(x_label)


def legend(entries: Mapping[str, str]) -> str:
    keys = (
        f'<span><i style="background:{c}"></i>{escape(name)}</span>' for name, c in entries.items()
    )
    return f'<p class="legend">{"".join(keys)}</p>'


def colour(series: int) -> str:
    return COLOURS[series % len(COLOURS)]


def _text(x: float, y: float, text: str, anchor: str, more: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" {more}>{escape(text)}</text>'


def _padded(bounds: Array, share: float) -> Array:
    margin = share * np.ptp(bounds) if np.ptp(bounds) > 1e-9 else 1.0
    return np.array([bounds[0] - margin * (bounds[0] != 0), bounds[1] + margin])


def _ticks(bounds: Array) -> list[float]:
    """Up to six round numbers."""
    step = round_step(bounds[1] - bounds[0], 6)
    return [
        k * step for k in range(int(np.ceil(bounds[0] / step)), int(np.floor(bounds[1] / step)) + 1)
    ]
