"""What goes into the decoder: the ECoG, and one channel's time-frequency tensor."""

import numpy as np
import pyqtgraph as pg
from PyQt5.QtCore import QRectF, Qt
from PyQt5.QtWidgets import QComboBox, QScrollBar, QWidget

from rtdecode.decoding.display import Scene
from rtdecode.recordings.operator_log import MARKED_BY_HAND
from rtdecode_viewer import theme
from rtdecode_viewer.panels.history import ECOG_SECONDS, History
from rtdecode_viewer.widgets import Squeezable, canvas, column, label, quiet_plot, row

CHANNELS_SHOWN = 8
TENSOR_RANGE_DB = 10.0


class EcogPanel(QWidget):
    """A few channels at a time. Faulty channels are drawn in red with a cross."""

    def __init__(self) -> None:
        super().__init__()
        self.scroll_bar = QScrollBar(Qt.Orientation.Vertical)
        self.scroll_bar.setPageStep(CHANNELS_SHOWN)
        self._scale = Squeezable(role="muted")
        self._scale.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        view = canvas()
        self._plot = quiet_plot(view.addPlot())
        self._plot.getAxis("left").setWidth(64)
        self._plot.getAxis("left").setStyle(hideOverlappingLabels=False)
        self._plot.getAxis("bottom").setTicks([[(-s, f"−{s} s") for s in (1, 3)]])
        self._curves = [pg.PlotCurveItem(connect="finite") for _ in range(CHANNELS_SHOWN)]
        for curve in self._curves:
            self._plot.addItem(curve)
        self._ticks: list[tuple[int, str]] = []
        header = row(label("ECoG", "heading"), self._scale)
        header.setStretch(1, 1)
        self.setLayout(column(header, row(view, self.scroll_bar), margin=8))

    def set_scene(self, scene: Scene) -> None:
        shown = min(CHANNELS_SHOWN, len(scene.channels))
        self.scroll_bar.setRange(0, len(scene.channels) - shown)
        self._plot.setRange(xRange=(-ECOG_SECONDS, 0), yRange=(0.3 - shown, 0.7), padding=0)
        for curve in self._curves:
            curve.clear()

    def redraw(self, history: History) -> None:
        scene, first = history.scene, self.scroll_bar.value()
        found = history.newest.faults if history.newest else {}
        signs = dict.fromkeys(scene.unusable, "✕ ")
        signs |= {name: "⊘ " if why == MARKED_BY_HAND else "✕ " for name, why in found.items()}
        names = scene.channels[first : first + CHANNELS_SHOWN]
        ticks = [(-i, signs.get(name, "") + name[-8:]) for i, name in enumerate(names)]
        if ticks != self._ticks:
            self._ticks = ticks
            self._plot.getAxis("left").setTicks([ticks])
        if len(history.ecog) < 2:
            return
        traces = np.ma.masked_invalid(history.ecog[:, first : first + len(names)].astype(float))
        traces -= traces.mean(axis=0)
        # A power of two, so that the scale changes rarely.
        spacing = 2.0 ** np.ceil(np.log2(3 * np.median(traces.std(axis=0).filled(0)) or 1))
        heights = np.clip(traces.filled(np.nan) / spacing, -1, 1)
        self._scale.setText(f"{spacing:g} µV a row")
        seconds = (np.arange(len(traces)) - len(traces)) / scene.ecog_rate
        for i, name in enumerate(names):
            pen = theme.BAD if signs.get(name) == "✕ " else theme.MUTED
            self._curves[i].setData(seconds, heights[:, i] - i, pen=pen, connect="finite")


class TensorPanel(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.chooser = QComboBox()
        self.chooser.setMaximumWidth(110)
        view = canvas()
        self._plot = quiet_plot(view.addPlot())
        self._plot.setLabel("left", "Hz")
        self._image = pg.ImageItem()
        self._plot.addItem(self._image)
        scale = pg.ColorBarItem(
            (-TENSOR_RANGE_DB, TENSOR_RANGE_DB), width=8, colorMap="viridis", interactive=False
        )
        scale.setImageItem(self._image, insert_in=self._plot)
        scale.axis.setTextPen(theme.MUTED)
        scale.axis.setWidth(30)
        scale.axis.setTicks([[(db, f"{db:+g}") for db in (-8, 8)] + [(0, "dB")]])
        self.setLayout(column(row(label("TENSOR", "heading"), self.chooser, None), view, margin=8))

    def set_scene(self, scene: Scene) -> None:
        self.chooser.clear()
        self.chooser.addItems(scene.channels)
        self._image.clear()
        n_bands, window = len(scene.bands_hz), scene.window_seconds
        ticks = [(i + 0.5, f"{hz:.0f}") for i, hz in enumerate(scene.bands_hz)]
        self._plot.getAxis("left").setTicks([ticks[:: max(1, (n_bands - 1) // 3)]])
        self._plot.getAxis("bottom").setTicks([[(-window / 2, f"−{window / 2:g} s")]])
        self._plot.setRange(xRange=(-window, 0), yRange=(0, n_bands), padding=0)

    def redraw(self, history: History) -> None:
        if history.tensor is not None:
            decibels = (
                10
                / np.log(10)
                * history.tensor[self.chooser.currentIndex(), : len(history.scene.bands_hz)].T
            )
            window = history.scene.window_seconds
            self._image.setImage(decibels, autoLevels=False)
            self._image.setRect(QRectF(-window, 0, window, decibels.shape[1]))
