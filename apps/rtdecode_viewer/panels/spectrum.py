"""The channels' spectra: their median and range, and one channel's own."""

from typing import TYPE_CHECKING

import numpy as np
import pyqtgraph as pg
from PyQt5.QtWidgets import QWidget

if TYPE_CHECKING:
    from rtdecode.checks.quality import Quality
from rtdecode_viewer import theme
from rtdecode_viewer.widgets import canvas, column, key, label, quiet_plot, row

_TICKS_HZ = (1, 3, 10, 30, 100, 300)


class Spectrum(QWidget):
    def __init__(self) -> None:
        super().__init__()
        view = canvas()
        self._plot = quiet_plot(view.addPlot())
        self._plot.setLabel("left", "dB of 1 µV²/Hz")
        ticks = [(np.log10(hz), f"{hz} Hz" if hz == 10 else f"{hz}") for hz in _TICKS_HZ]
        self._plot.getAxis("bottom").setTicks([ticks])
        pens = (theme.GRID, theme.RECORDED, theme.GRID, theme.DECODED)
        self._curves = [pg.PlotCurveItem(pen=pen) for pen in pens]
        for curve in self._curves:
            self._plot.addItem(curve)
        self._own_key = key("", theme.DECODED)
        self._own_key.setMaximumWidth(90)
        header = row(label("SPECTRUM", "heading"), None, key("median", theme.RECORDED))
        header.addWidget(self._own_key)
        self.setToolTip("The faint lines enclose nine in ten of the sound channels")
        self.setLayout(column(header, view))

    def clear(self) -> None:
        for curve in self._curves:
            curve.setData([], [])
        self._own_key.clear()

    def show_quality(self, quality: "Quality", channel: int | None, name: str) -> None:
        x = np.log10(quality.hz)
        for curve, decibels in zip(self._curves, quality.typical, strict=False):
            curve.setData(x, decibels)
        low, high = quality.typical.min(), quality.typical.max()
        self._curves[-1].setVisible(channel is not None)
        if channel is not None:
            self._curves[-1].setData(x, quality.spectra[channel].astype(float))
            high = max(high, float(quality.spectra[channel].max()))
        self._own_key.setText(name)
        limits = 10 * np.floor(low / 10), 10 * np.ceil(high / 10 + 0.1)
        self._plot.setRange(xRange=(x[0] - 0.05, x[-1]), yRange=limits, padding=0)
