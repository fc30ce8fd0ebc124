"""Decoded against recorded coordinates over time."""

from html import escape

import numpy as np
import pyqtgraph as pg
from PyQt5.QtCore import Qt
from PyQt5.QtWidgets import QComboBox, QWidget

from rtdecode._core.scores import mean_r
from rtdecode._core.targets import columns_of
from rtdecode.decoding.display import Scene
from rtdecode_viewer import theme
from rtdecode_viewer.panels.history import FRAME_SECONDS, History
from rtdecode_viewer.widgets import canvas, column, label, quiet_plot, row

_SINGLES_PER_PAGE = 5
_LEAST_SECONDS_FOR_R = 3.0
_LABEL_OVERHANG = 3  # pixels; a tick's label that reaches further would touch the next plot's


class Traces(QWidget):
    """One marker at a time, or several single channels. Periods that were not ok are shaded."""

    def __init__(self) -> None:
        super().__init__()
        self.chooser = QComboBox()
        self.chooser.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.chooser.setMaximumWidth(160)
        self.chooser.currentIndexChanged.connect(self._build)
        self.running_r = label()
        self._canvas = canvas()
        self._pages: list[list[tuple[int, str]]] = []
        self._curves: list[tuple[int, pg.PlotCurveItem, pg.PlotCurveItem, pg.BarGraphItem]] = []
        self._range = np.zeros((2, 0))
        self._shading_key = label("shaded where not ok  ", "muted")
        header = row(
            label("MOVEMENT", "heading"), self.chooser, None, self._shading_key, self.running_r
        )
        self.setLayout(column(header, self._canvas, margin=8))

    def set_scene(self, scene: Scene) -> None:
        self._range = scene.pose_range
        pages, singles = {}, []
        for target, columns in columns_of(scene.targets).items():
            if target.is_marker:
                pages[target.name] = [
                    (columns.start + i, f"{axis} {target.unit}") for i, axis in enumerate("xyz")
                ]
            else:
                singles.append((columns.start, f"{target.name} {target.unit}"))
        for start in range(0, len(singles), _SINGLES_PER_PAGE):
            page = singles[start : start + _SINGLES_PER_PAGE]
            pages[", ".join(name.strip() for _, name in page)] = page
        self._pages = list(pages.values())
        spans = np.ptp(scene.pose_range, axis=0)
        self.chooser.clear()
        self.chooser.addItems(pages)
        self.chooser.setCurrentIndex(
            int(np.argmax([sum(spans[c] for c, _ in p) for p in self._pages]))
        )
        self.running_r.clear()

    def redraw(self, history: History) -> None:
        seconds = -history.seconds_ago
        changes = np.diff(history.status != "ok", prepend=False, append=False)
        edges = (np.flatnonzero(changes) - len(seconds) + 0.5) * history.scene.hop_seconds
        self._shading_key.setVisible(bool(len(edges)))
        for c, recorded, decoded, shading in self._curves:
            recorded.setData(seconds, history.recorded[:, c], connect="finite")
            decoded.setData(seconds, history.position[:, c])
            shading.setOpts(x0=edges[::2], x1=edges[1::2])
        shown = [c for c, *_ in self._curves]
        position, truth = history.position[:, shown], history.recorded[:, shown]
        known = np.isfinite(truth).all(axis=1) & (history.status != "warming_up")
        r, is_enough = np.nan, known.sum() * history.scene.hop_seconds >= _LEAST_SECONDS_FOR_R
        if is_enough and not history.scene.is_steered:  # a cursor is judged by its hits
            r = mean_r(position[known], truth[known])
        self.running_r.setText("" if np.isnan(r) else f"r = {r:.2f} (last {FRAME_SECONDS:g} s)")

    def _build(self, page: int) -> None:
        self._canvas.clear()
        self._curves = []
        coordinates = self._pages[page] if page >= 0 else []
        for i, (c, name) in enumerate(coordinates):
            plot = quiet_plot(self._canvas.addPlot(i, 0))
            low, high = self._range[:, c]
            margin = 0.12 * (high - low) or 1.0
            plot.setRange(
                xRange=(-FRAME_SECONDS, 0), yRange=(low - margin, high + margin), padding=0
            )
            plot.setLabel("left", escape(name))
            plot.getAxis("left").setWidth(56)
            plot.getAxis("left").setStyle(hideOverlappingLabels=_LABEL_OVERHANG)
            plot.getAxis("bottom").setTicks([[(-s, f"−{s} s") for s in (5, 10)]])
            plot.showAxis("bottom", i == len(coordinates) - 1)
            shading = pg.BarGraphItem(
                x0=[], x1=[], y0=low - margin, y1=high + margin, pen=pg.mkPen(None),
                brush=theme.faded(theme.CAUTION, 0.22),
            )  # fmt: skip
            recorded = pg.PlotCurveItem(pen=pg.mkPen(theme.RECORDED, style=Qt.PenStyle.DashLine))
            decoded = pg.PlotCurveItem(pen=pg.mkPen(theme.DECODED, width=2))
            for item in (shading, recorded, decoded):
                plot.addItem(item)
            self._curves.append((c, recorded, decoded, shading))
