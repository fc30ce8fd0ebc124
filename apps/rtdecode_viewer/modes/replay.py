"""Replay: transport controls for a recording that has been decoded ahead of time."""

import time
from functools import partial
from pathlib import Path
from typing import Any

from PyQt5.QtCore import Qt, QTimer
from PyQt5.QtGui import QMouseEvent
from PyQt5.QtWidgets import QCheckBox, QComboBox, QSlider, QStyle, QWidget

from rtdecode.decoding.display import Review
from rtdecode_viewer.modes.reading_options import ask_reading_options
from rtdecode_viewer.modes.workspace import Workspace
from rtdecode_viewer.panels.history import FRAME_SECONDS
from rtdecode_viewer.processes.jobs import Job
from rtdecode_viewer.processes.messages import Notice, Step
from rtdecode_viewer.widgets import button, label, row, shortcut

SPEEDS = (0.1, 0.25, 0.5, 1.0, 2.0, 4.0, 10.0)
JUMP_SECONDS = 5.0


class ReplayControls(QWidget):
    """`frame` is the index, among the frames that `decode` gives, of the one on show."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.job = Job(self)
        self.review: Review | None = None
        self.path: Path | None = None
        self.options: dict[str, Any] = {}
        self.frame = 0
        self.play_button = button("▶ Play", self.toggle, "Space")
        self.play_button.setMinimumWidth(90)
        self.timeline, self.clock = _Timeline(), label()
        self.timeline.valueChanged.connect(self.seek)
        self.speed, self.loop = QComboBox(), QCheckBox("Loop")
        self.speed.addItems(f"{speed:g}×" for speed in SPEEDS)
        self.speed.setCurrentIndex(SPEEDS.index(1.0))
        self.back = button("◀|", lambda: self.step(-1), "Left", "One frame back")
        self.forward = button("|▶", lambda: self.step(1), "Right", "One frame on")
        self._options_button = button("Reading options…", self._ask_options)
        self._workspace, self._shell = workspace, workspace.shell
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._advance)
        self._ticked_at = self._owed = 0.0

        self._transport = (
            self.back,
            self.play_button,
            self.forward,
            self.timeline,
            self.clock,
            self.speed,
            self.loop,
        )
        layout = row(*self._transport, self._options_button)
        layout.setContentsMargins(10, 6, 10, 6)
        layout.setSpacing(10)
        self.setLayout(layout)
        for keys, direction in (("Shift+Left", -1), ("Shift+Right", 1)):
            shortcut(self, keys, partial(self._jump, direction))
        for keys, change in (("-", -1), ("+", 1)):
            shortcut(self, keys, partial(self._change_speed, change))
        shortcut(self, "Home", lambda: self.seek(0))
        shortcut(self, "L", self.loop.toggle)
        self._refresh()

    def load(self, path: Path, options: dict[str, Any]) -> None:
        self.unload()
        self._shell.clear()
        self.path, self.options = path, options
        if model := self._workspace.model:
            self._shell.show_waiting(f"Opening {path.name}", self.job.cancel)
            self.job.start(
                "review", self._receive, self._ended, model=model, recording=path, options=options
            )
        self._refresh()

    def unload(self) -> None:
        self.job.cancel()
        self.review = None
        self.timeline.setValue(0)
        self.clock.clear()
        self.pause()

    def present(self) -> None:
        """Put the recording back on the dashboard."""
        if self.review:
            self._shell.receive(self.review.scene)
            self.seek(self.frame)

    def toggle(self) -> None:
        if self._timer.isActive():
            self.pause()
        elif self.review:
            if self.frame == len(self.review) - 1:
                self.seek(0)
            self._ticked_at, self._owed = time.perf_counter(), 0.0
            self._timer.start(20)
            self._refresh()

    def pause(self) -> None:
        self._timer.stop()
        self._refresh()

    def step(self, frames: int) -> None:
        self.pause()
        self.seek(self.frame + frames)

    def seek(self, frame: int) -> None:
        if self.review:
            frame = min(max(frame, 0), len(self.review) - 1)
            first = max(0, frame - round(FRAME_SECONDS / self.review.scene.hop_seconds))
            self._go(first, frame, afresh=True)

    def _advance(self) -> None:
        """Advance by the time that has passed, so that slow drawing skips frames to keep pace."""
        assert self.review
        elapsed, self._ticked_at = time.perf_counter() - self._ticked_at, time.perf_counter()
        speed = SPEEDS[self.speed.currentIndex()]
        frames, self._owed = divmod(self._owed + elapsed * speed / self.review.scene.hop_seconds, 1)
        end = len(self.review) - 1
        if self.frame == end and self.loop.isChecked():
            self.seek(0)
        elif self.frame == end:
            self.pause()
        elif frames and not self.timeline.isSliderDown():
            self._go(self.frame + 1, min(self.frame + int(frames), end), afresh=False)

    def _go(self, first: int, last: int, afresh: bool) -> None:
        assert self.review
        self.frame, hop = last, self.review.scene.hop_seconds
        self._shell.dashboard.add(self.review.update(first, last), afresh)
        self.timeline.blockSignals(True)
        self.timeline.setMaximum(len(self.review) - 1)
        self.timeline.setValue(last)
        self.timeline.blockSignals(False)
        self.clock.setText(f"{_clock((last + 1) * hop)} of {_clock(len(self.review) * hop)}")

    def _jump(self, direction: int) -> None:
        if self.review:
            self.seek(self.frame + direction * round(JUMP_SECONDS / self.review.scene.hop_seconds))

    def _change_speed(self, change: int) -> None:
        self.speed.setCurrentIndex(min(max(self.speed.currentIndex() + change, 0), len(SPEEDS) - 1))

    def _ask_options(self) -> None:
        if self.path and (options := ask_reading_options(self, self.options)) is not None:
            self._shell.banner.hide()
            self.load(self.path, options)

    def _receive(self, message: Review | Step | Notice) -> None:
        if isinstance(message, Step):
            self._shell.waiting.show_step(message)
        elif isinstance(message, Notice):
            self._shell.banner.tell(message.text)
        else:
            self.review, self.frame = message, 0
            self.present()
            self.toggle()

    def _ended(self, failure: str | None) -> None:
        self._workspace.report(failure)
        self._workspace.changed.emit()

    def _refresh(self) -> None:
        self.play_button.setText("❚❚ Pause" if self._timer.isActive() else "▶ Play")
        self._options_button.setEnabled(self.path is not None)
        for widget in self._transport:
            widget.setEnabled(self.review is not None)


class _Timeline(QSlider):
    """A click goes straight to its place."""

    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Horizontal)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.setValue(
            QStyle.sliderValueFromPosition(0, self.maximum(), event.x() - 7, self.width() - 14)
        )
        super().mousePressEvent(event)


def _clock(seconds: float) -> str:
    return f"{round(seconds, 2) // 60:.0f}:{round(seconds, 2) % 60:05.2f}"
