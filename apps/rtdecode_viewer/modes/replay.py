"""Replay: transport controls for a recording that has been decoded ahead of time."""

import time
from functools import partial
from pathlib import Path
from typing import Any

from PyQt5.QtCore import QTimer
from PyQt5.QtGui import QTextCursor
from PyQt5.QtWidgets import QCheckBox, QComboBox, QWidget

from rtdecode.decoding.display import Review
from rtdecode.recordings.operator_log import Kind
from rtdecode_viewer.modes.mode import Mode
from rtdecode_viewer.modes.reading_options import ask_reading_options
from rtdecode_viewer.modes.workspace import Workspace
from rtdecode_viewer.panels.history import FRAME_SECONDS
from rtdecode_viewer.panels.log import MOST_LINES, EventList
from rtdecode_viewer.panels.pages import NextStep
from rtdecode_viewer.panels.timeline import ScorePanel, Timeline
from rtdecode_viewer.processes.jobs import Job
from rtdecode_viewer.processes.messages import Notice, Reported, Scored, Step, WriteReport
from rtdecode_viewer.widgets import button, column, label, shortcut, side_column
from rtdecode_viewer.wording import IGNORE_CONTROLS

SPEEDS = (0.1, 0.25, 0.5, 1.0, 2.0, 4.0, 10.0)
JUMP_SECONDS = 5.0


class ReplayMode(Mode):
    """`frame` is the slot on show. Without outages it is an index into the frames of `decode`."""

    name = "Replay"
    purpose = "Look at a recording, with its score, faults and events"
    uses_streams = False
    needs_model = True

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.job = Job(self)
        self.review: Review | None = None
        self.path: Path | None = None
        self.options: dict[str, Any] = {}
        self.frame = 0
        self._notes: list[str] = []
        self.play_button = button("▶ Play", self.toggle, "Space")
        self.play_button.setMinimumWidth(90)
        self.timeline, self.clock = Timeline(), label()
        self.timeline.valueChanged.connect(self.seek)
        self.speed, self.loop = QComboBox(), QCheckBox("Loop")
        self.speed.addItems(f"{speed:g}×" for speed in SPEEDS)
        self.speed.setCurrentIndex(SPEEDS.index(1.0))
        self.back = button("◀|", lambda: self.step(-1), "Left", "One frame back")
        self.forward = button("|▶", lambda: self.step(1), "Right", "One frame on")
        self._options_button = button("Reading options…", self._ask_options)
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._advance)
        self._ticked_at = self._seconds = 0.0
        self._transport = (
            self.back,
            self.play_button,
            self.forward,
            self.timeline,
            self.clock,
            self.speed,
            self.loop,
        )
        self.lay_out(*self._transport, self._options_button)

        self.score, self.events = ScorePanel(), EventList()
        self.score.report_button.clicked.connect(self._ask_for_report)
        self.events.picked.connect(self._go_to_event)
        self._events_heading, listing = label(role="heading"), QWidget()
        listing.setLayout(column(self._events_heading, self.events))
        self.ignore_controls = QCheckBox(IGNORE_CONTROLS)
        self.ignore_controls.setToolTip(
            "Decode without the holds, limits and updates of that session"
        )
        self.ignore_controls.clicked.connect(lambda: self._load_again(self.options))
        self._column = side_column(self.score, self.ignore_controls, listing)
        self._shell.aside.keep(self._column)
        for keys, direction in (("Shift+Left", -1), ("Shift+Right", 1)):
            shortcut(self, keys, partial(self._jump, direction))
        for keys, change in (("-", -1), ("+", 1)):
            shortcut(self, keys, partial(self._change_speed, change))
        shortcut(self, "Home", lambda: self.seek(0))
        shortcut(self, "L", self.loop.toggle)
        workspace.model_replaced.connect(self.unload)
        workspace.recorded.connect(self._forget)
        workspace.subject_changed.connect(self._forget_if_anothers)
        self._refresh()

    @property
    def is_loading(self) -> bool:
        return self.job.running and not self.review

    def page(self) -> QWidget | None:
        if self.is_loading:
            return self._shell.waiting
        return self._shell.dashboard if self.review else None

    def aside(self) -> QWidget | None:
        return self._column if self.review else None

    def next_step(self) -> NextStep:
        workspace = self._workspace
        if not workspace.model:
            purpose = f"replay {self.path.name}" if self.path else "begin"
            hint = f"Open a model to {purpose}, or make one under Calibrate."
            return super().next_step()._replace(hint=hint)
        if newest := next(reversed(workspace.subject.recordings), None):
            hint = (
                f"You have just recorded {newest.name}. For another, use File > Open a recording."
            )
            return NextStep(hint, "▶ Replay it", lambda: self.load(newest, {}))
        hint = "Open a recording, or drop one here."
        return NextStep(hint, "Open a recording…", workspace.recording_wanted.emit)

    def enter(self) -> None:
        self._shell.dashboard.show_traces(True)
        self.present()

    def leave(self) -> None:
        self.pause()
        if self.is_loading:
            self.job.cancel()

    def use_simulator(self, recording: Path) -> None:
        self.load(recording, {})

    def load(self, path: Path, options: dict[str, Any]) -> None:
        self.unload()
        self._shell.clear()
        if path != self.path:
            self.ignore_controls.setChecked(False)
        self.path, self.options, self._notes = path, options, []
        if model := self._workspace.model:
            self._shell.show_waiting(f"Opening {path.name}", self.job.cancel)
            self.job.start(
                "review", self._receive, self._ended, model=model, recording=path, options=options,
                ignore_controls=self.ignore_controls.isChecked(),
            )  # fmt: skip
        self._refresh()
        self._workspace.changed.emit()

    def unload(self) -> None:
        self.job.cancel()
        self.review = None
        self.timeline.set_review(None)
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
            self._ticked_at = time.perf_counter()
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
        end = len(self.review) - 1
        if self.frame == end and self.loop.isChecked():
            self.seek(0)
        elif self.frame == end:
            self.pause()
        elif not self.timeline.isSliderDown():
            self._seconds += elapsed * SPEEDS[self.speed.currentIndex()]
            if (due := self.review.slots.at(self._seconds)) > self.frame:
                self._go(self.frame + 1, due, afresh=False)

    def _go(self, first: int, last: int, afresh: bool) -> None:
        assert self.review
        self.frame, seconds = last, self.review.slots.seconds
        self._seconds = float(seconds[last]) if afresh else self._seconds
        self._shell.dashboard.add(self.review.update(first, last), afresh)
        self.timeline.blockSignals(True)
        self.timeline.setValue(last)
        self.timeline.blockSignals(False)
        self.clock.setText(f"{_clock(seconds[last])} of {_clock(seconds[-1])}")

    def _jump(self, direction: int) -> None:
        if self.review:
            slots = self.review.slots
            self.seek(slots.at(slots.seconds[self.frame] + direction * JUMP_SECONDS))

    def _go_to_event(self, line: int) -> None:
        if self.review:
            seconds = self._listed[line].seconds
            self.seek(self.review.slots.at(seconds))

    def _list_events(self, review: Review) -> None:
        """If there are too many, faults and the operator's entries come first."""
        marks = [mark for mark in review.marks if mark.kind != Kind.STATUS]
        kept = sorted(marks, key=lambda mark: mark.kind == "event")[:MOST_LINES]
        self._listed = sorted(kept, key=lambda mark: mark.seconds)
        share = f" ({len(kept):,} of {len(marks):,})" if len(kept) < len(marks) else ""
        self._events_heading.setText(
            f"FAULTS AND EVENTS{share}" if marks else "NO FAULTS OR EVENTS"
        )
        self.events.clear()
        self.events.add_lines((_clock(m.seconds)[:-1], m.kind, m.text) for m in self._listed)
        self.events.moveCursor(QTextCursor.MoveOperation.Start)

    def _ask_for_report(self) -> None:
        assert self.path and self._workspace.subject.model  # noqa: PT018
        if path := self._shell.ask_where_to_save("Save the report", f"{self.path.stem}.html"):
            self.score.set_writing(True)
            self.job.send(WriteReport(path, self._workspace.subject.model.name))

    def _change_speed(self, change: int) -> None:
        self.speed.setCurrentIndex(min(max(self.speed.currentIndex() + change, 0), len(SPEEDS) - 1))

    def _ask_options(self) -> None:
        if (options := ask_reading_options(self, self.options)) is not None:
            self._load_again(options)

    def _load_again(self, options: dict[str, Any]) -> None:
        if self.path:
            self._shell.banner.hide()
            self.load(self.path, options)

    def _forget_if_anothers(self) -> None:
        """A file that was opened stays, so that a second model can be tried on it."""
        recorded = {path for each in self._workspace.subjects for path in each.recordings}
        if self.path and self.path.resolve() in recorded:
            self._forget()

    def _forget(self) -> None:
        """So that the start page offers the recording that has just been made."""
        self.path = None
        self.unload()

    def _receive(self, message: Review | Scored | Reported | Step | Notice) -> None:
        if isinstance(message, Step):
            self._shell.waiting.show_step(message)
        elif isinstance(message, Notice):
            self._notes.append(message.text)
            self._shell.banner.note(" ".join(self._notes))
        elif isinstance(message, Scored):
            self.score.show_score(message)
        elif isinstance(message, Reported):
            self.score.set_writing(False)
            self._shell.show_report(message.path, message.failure)
        else:
            self.review, self.frame = message, 0
            self.timeline.set_review(message)
            self.score.show_score(None)
            self._list_events(message)
            self.present()
            self.toggle()
            self._workspace.changed.emit()

    def _ended(self, failure: str | None) -> None:
        self.score.report_button.setEnabled(False)
        self._workspace.report(failure)
        self._workspace.changed.emit()

    def _refresh(self) -> None:
        self.play_button.setText("❚❚ Pause" if self._timer.isActive() else "▶ Play")
        self._options_button.setEnabled(self.path is not None)
        for widget in self._transport:
            widget.setEnabled(self.review is not None)


def _clock(seconds: float) -> str:
    return f"{round(seconds, 2) // 60:.0f}:{round(seconds, 2) % 60:05.2f}"
