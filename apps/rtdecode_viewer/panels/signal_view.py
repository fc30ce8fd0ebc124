"""The signal without a model: all traces, the quality map, and the spectrum or the movement."""

import math
from collections.abc import Iterable, Mapping
from html import escape
from typing import TYPE_CHECKING

import numpy as np
from PyQt5.QtCore import Qt, pyqtSignal
from PyQt5.QtWidgets import QCheckBox, QComboBox, QFrame, QScrollBar, QWidget

from rtdecode._core.words import listed
from rtdecode.checks.remedies import by_cause, in_runs, with_remedies
from rtdecode.evaluation.report.layout import electrode_layout
from rtdecode.streaming.signal_display import (
    PASS_BANDS,
    REFERENCES,
    MonitorUpdate,
    ScopeSettings,
    SignalScene,
)
from rtdecode_viewer import theme
from rtdecode_viewer.panels.channel_traces import FAULTY, MARKED, SELECTED, VALID, ChannelTraces
from rtdecode_viewer.panels.motion import MotionPanel
from rtdecode_viewer.panels.quality_map import QualityMap
from rtdecode_viewer.widgets import Squeezable, button, column, label, row
from rtdecode_viewer.wording import for_window

if TYPE_CHECKING:
    from rtdecode.checks.quality import Quality

from typing import TYPE_CHECKING

import pyqtgraph as pg

if TYPE_CHECKING:
    from rtdecode.checks.quality import Quality
from rtdecode_viewer.widgets import canvas, key, quiet_plot

_TICKS_HZ = (1, 3, 10, 30, 100, 300)

_SCALES = (10, 20, 50, 100, 200, 500, 1000, 2000, 5000)
_MOST_CHARACTERS = 270  # of advice, which three lines hold
_SECONDS = (1, 2, 5, 10, 30)
_REFERENCE_NAMES = ("Median ref.", "Mean ref.", "Bipolar", "As recorded")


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
        self.setToolTip("The faint lines enclose nine in ten of the good channels")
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


def _choice(tip: str, items: Iterable[tuple[str, object]], chosen: object) -> QComboBox:
    box = QComboBox()
    box.setToolTip(tip)
    box.setAccessibleName(tip)
    for text, value in items:
        box.addItem(text, value)
    box.setCurrentIndex(box.findData(chosen))
    return box


class SignalView(QWidget):
    """`marked` are the channels marked bad by hand. `problems` give causes and remedies."""

    settings_changed = pyqtSignal()
    marks_changed = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self.scene: SignalScene | None = None
        self.quality: Quality | None = None
        self.marked: set[str] = set()
        self.selected: int | None = None
        self.problems: list[str] = []
        self.traces, self.map = ChannelTraces(), QualityMap(self.described)
        self.spectrum, self.motion = Spectrum(), MotionPanel()
        self._make_controls()
        self.channel, self.advice = Squeezable(), label(wrap=True)
        self.mark_button = button("Mark bad", self._toggle_mark, "B", "Mark or unmark the channel")
        self._scale_note = Squeezable(role="muted")
        self._scale_note.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self._lay_out()

        for source in (self.traces, self.map):
            source.picked.connect(self.select)
        self.traces.scrolled.connect(
            lambda n: self.scroll_bar.setValue(self.scroll_bar.value() + n)
        )
        for box in (self.time_base, self.band, self.reference):
            box.currentIndexChanged.connect(self.settings_changed)
        self.notch.toggled.connect(self.settings_changed)
        for box in (self.scale, self.n_rows, self.measure):
            box.currentIndexChanged.connect(self._refresh)
        self.scroll_bar.valueChanged.connect(self._refresh)
        self._refresh()

    @property
    def settings(self) -> ScopeSettings:
        return ScopeSettings(
            self.time_base.currentData(),
            self.band.currentData(),
            self.notch.isChecked(),
            self.reference.currentData(),
            frozenset(self.marked),
        )

    @property
    def faults(self) -> dict[str, str]:
        found = self.quality.faults if self.quality else {}
        return {name: why for name, why in found.items() if name not in self.marked}

    def set_scene(self, scene: SignalScene) -> None:
        self.scene, self.quality, self.selected, self.problems = scene, None, None, []
        self.traces.set_channels(scene.channels)
        self.motion.set_targets(scene.targets, scene.up)
        self.advice.clear()
        self.spectrum.clear()
        self.set_electrodes({})

    def clear(self, message: str, is_problem: bool = False) -> None:
        """Show no signal, and say why."""
        self.set_scene(SignalScene("", False, (), 0.0, ()))
        self.scene = None
        self._say([for_window(message)], is_problem)

    def set_electrodes(self, electrodes: Mapping[str, tuple[float, float, float]]) -> None:
        if self.scene:
            names = self.scene.channels
            self.map.set_layout(
                names, electrode_layout(names, electrodes) if names else np.empty((0, 2))
            )
            self._refresh()

    def show_movement(self, wanted: bool) -> None:
        """In place of the spectrum."""
        self.motion.setVisible(wanted)
        self.spectrum.setVisible(not wanted)

    def add(self, monitor_update: MonitorUpdate) -> None:
        self.traces.add(monitor_update.sweep)
        if monitor_update.pose is not None:
            self.motion.add(monitor_update.pose)
        if monitor_update.quality or (monitor_update.problem and self.quality):
            self.quality = monitor_update.quality
            self._refresh()
        problems = [monitor_update.problem, monitor_update.motion_problem]
        if self.motion.unseen and not monitor_update.motion_problem:
            names = listed(self.motion.unseen, 4)
            problems.append(f"Not seen: {names}. Clear the cameras' view.")
        if self.quality:
            problems.append(self.quality.advice)
            faults = with_remedies(self.faults, 6)
            if sum(map(len, [*problems, *faults])) > _MOST_CHARACTERS:
                faults = [by_cause(self.faults, 4), "See Help > States and faults."]
            problems += faults if self.faults else []
        self.problems = list(filter(None, problems))
        self._advise()

    def select(self, channel: int) -> None:
        self.selected = channel
        if channel not in self.traces.rows:
            self.scroll_bar.setValue(channel - len(self.traces.rows) // 2)
        self._refresh()

    def described(self, channel: int) -> str:
        assert self.scene
        name = self.scene.channels[channel]
        if verdict := "marked bad" if name in self.marked else self.faults.get(name):
            return f"{name}: {verdict}"
        if not (quality := self.quality):
            return name
        return f"{name}: {quality.level[channel]:.0f} µV, mains {quality.mains[channel]:.0f} µV"

    def _make_controls(self) -> None:
        usual = ScopeSettings()
        scales = [("Auto scale", 0), *((f"{n} µV", n) for n in _SCALES)]
        self.scale = _choice("Scale, from one row to the next", scales, 0)
        self.time_base = _choice("Time base", ((f"{s} s", s) for s in _SECONDS), usual.seconds)
        self.band = _choice("Filter", zip(PASS_BANDS, PASS_BANDS, strict=True), usual.band)
        self.notch = QCheckBox("Notch")
        self.notch.setToolTip("Take 50 and 60 Hz and their harmonics out of the traces")
        self.notch.setChecked(usual.notch)
        references = zip(_REFERENCE_NAMES, REFERENCES, strict=True)
        self.reference = _choice("Reference", references, usual.reference)
        rows = [("All rows", 0), *((f"{n} rows", n) for n in (8, 16, 32, 64))]
        self.n_rows = _choice("Channels on show", rows, 0)
        measures = [(name.capitalize(), name) for name in ("level", "mains", "faults")]
        self.measure = _choice("What the map's colour shows", measures, "level")
        self.scroll_bar = QScrollBar(Qt.Orientation.Vertical)

    def _lay_out(self) -> None:
        controls = row(
            self.scale, self.time_base, self.band, self.notch, self.reference, self.n_rows, None
        )
        controls.setSpacing(6)
        traces = column(controls, row(self.traces, self.scroll_bar), self._scale_note, margin=8)
        traces.setSpacing(6)
        chosen = row(self.channel, self.mark_button)
        chosen.setStretch(0, 1)
        heading = row(label("QUALITY", "heading"), None, self.measure)
        side = QWidget()
        side.setMinimumWidth(300)
        layout = column(heading, self.map, chosen, self.spectrum, self.motion, margin=8)
        for i in (1, 3, 4):
            layout.setStretch(i, 1)
        side.setLayout(layout)
        both = row(traces, side)
        both.setStretch(0, 7)
        both.setStretch(1, 3)
        strip = QFrame()
        strip.setObjectName("strip")
        strip.setFixedHeight(62)
        strip.setLayout(row(self.advice))
        strip.layout().setContentsMargins(14, 2, 14, 2)
        whole = column(both, strip)
        whole.setSpacing(0)
        self.setLayout(whole)

    def _toggle_mark(self) -> None:
        assert self.scene and self.selected is not None  # noqa: PT018
        self.marked ^= {self.scene.channels[self.selected]}
        self._refresh()
        self.marks_changed.emit()

    def _advise(self) -> None:
        assert self.scene
        marked = [name for name in self.scene.channels if name in self.marked]
        all_is_well = f"{'All other' if marked else 'All'} channels look good."
        parts = [*self.problems] or [all_is_well if self.quality else "Measuring…"]
        if marked:
            parts.append(f"Marked bad: {in_runs(marked, 6)}.")
        self._say(parts, bool(self.problems))

    def _say(self, parts: list[str], is_problem: bool) -> None:
        if (text := "   ".join(parts)) != self.advice.text():
            colour = theme.CAUTION if is_problem else theme.MUTED
            self.advice.setStyleSheet(f"color: {colour}; font: 600 14px;")
            self.advice.setText(text)
            self.advice.setToolTip("<qt>" + "<br>".join(map(escape, parts)))

    def _refresh(self) -> None:
        names, selected = self.scene.channels if self.scene else (), self.selected
        n_rows = min(self.n_rows.currentData() or len(names), len(names))
        self.scroll_bar.setRange(0, len(names) - n_rows)
        self.scroll_bar.setPageStep(n_rows)
        self.scroll_bar.setVisible(n_rows < len(names))
        faults = self.faults
        styles = np.array(
            [MARKED if n in self.marked else FAULTY if n in faults else VALID for n in names], int
        )
        values = None
        if self.quality and self.measure.currentData() != "faults":
            values = getattr(self.quality, self.measure.currentData())
        self.map.show_values(values, styles, selected, self.quality is not None)

        traces = self.traces
        traces.rows = range(self.scroll_bar.value(), self.scroll_bar.value() + n_rows)
        traces.styles = styles.copy()
        if selected is not None and styles[selected] == VALID:
            traces.styles[selected] = SELECTED
        traces.spacing = self.scale.currentData() or self._fitting_scale()
        traces.update()
        self._scale_note.setVisible(bool(names))
        self._scale_note.setText(
            f"{traces.spacing:g} µV from one row to the next"
            if traces.shows_lines
            else f"Brightness is amplitude, up to {traces.spacing:g} µV. Fewer rows give lines."
        )

        name = "" if selected is None else names[selected]
        if self.quality:
            self.spectrum.show_quality(self.quality, selected, name)
        self.channel.setText(
            "Click a channel to select it" if selected is None else self.described(selected)
        )
        self.mark_button.setText("Unmark" if name in self.marked else "Mark bad")
        self.mark_button.setEnabled(selected is not None)

    def _fitting_scale(self) -> float:
        """1, 2, 5, 10, ... It stays as it is while it is roughly right."""
        wanted, present = self.traces.usual_swing, self.traces.spacing
        if not wanted > 0 or 0.6 < present / wanted < 2:
            return present
        decade = 10.0 ** math.floor(math.log10(wanted))
        return next((n * decade for n in (1, 2, 5) if n * decade >= 0.7 * wanted), 10 * decade)
