"""The start of a day, as one path: check the signal, align, update if that is due, and go live."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from PyQt5.QtCore import pyqtSignal
from PyQt5.QtWidgets import QWidget

from rtdecode.checks.remedies import in_runs
from rtdecode.streaming.signal_check import Check
from rtdecode_viewer import theme
from rtdecode_viewer.modes.calibrate import colour_of
from rtdecode_viewer.modes.capturing import Capturing
from rtdecode_viewer.modes.monitor import MonitoredMode
from rtdecode_viewer.modes.subject import KnownModel
from rtdecode_viewer.modes.workspace import Workspace
from rtdecode_viewer.panels.pages import NextStep
from rtdecode_viewer.panels.steps import StepCard, Steps
from rtdecode_viewer.processes.jobs import Job
from rtdecode_viewer.processes.messages import Aligned, Captured, Notice, Step, Trained
from rtdecode_viewer.widgets import button, row

CHECK_SECONDS = 8.0
ALIGN_SECONDS = 60.0
LEAST_ALIGN_SECONDS = 30.0  # a shorter recording cannot show the gains


class _Start(NamedTuple):
    """The model that the day began with, which each step starts from."""

    path: Path
    file: Path | None
    successor_name: str


class NewDayMode(MonitoredMode):
    name = "New day"
    purpose = "Check, align and update an earlier day's model"
    needs_model = True
    go_live = pyqtSignal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.capture, self.job = Capturing(workspace, self.streams, "Aligning"), Job(self)
        self.check_button = button("", self._toggle_check)
        self.align_button = button("", self._toggle_align)
        self.update_button = button("", self._toggle_update)
        self.undo_button = button("Undo", self._undo)
        self.undo_button.setToolTip("Go back to the model from before the last step")
        self.save_button = button("Save model…", workspace.save_model)
        self.live_button = button("▶ Go live", self.go_live.emit)
        self.checking = StepCard(
            "1  Check the signal", "Is it wired and scaled as the model expects?", self.check_button
        )
        self.aligning = StepCard(
            "2  Align",
            "Record a minute of the usual movement, with the motion stream if there is one.",
            self.align_button,
        )
        self.updating = StepCard(
            "3  Update, if it is due", "", row(self.update_button, self.undo_button)
        )
        self._going = StepCard("4  Go live", "", row(self.save_button, self.live_button))
        self._cards = (self.checking, self.aligning, self.updating, self._going)
        self.steps = Steps(*self._cards, self.capture.log)
        self.monitor.aside.keep(self.steps)
        self._working: StepCard | None = None
        self._is_quitting = False
        self._begin()
        self.capture.progressed.connect(self._show_capture)
        self.capture.ended.connect(self._align)
        workspace.subject_changed.connect(self._begin)
        workspace.model_replaced.connect(self._model_replaced)
        workspace.changed.connect(self._refresh)
        self.streams.changed.connect(self._refresh)
        self.monitor.view.marks_changed.connect(self._refresh)

    @property
    def busy(self) -> bool:
        return self.capture.job.running or self.job.running

    @property
    def at_stake(self) -> str:
        if self.capture.job.running:
            return "A minute for alignment is being recorded. What has been recorded is kept."
        if self.job.running and self._working is not self.checking:
            return "The model is being brought up to date, and that work would be lost."
        return ""

    def page(self) -> QWidget | None:
        return self.monitor if self._workspace.model else None

    def next_step(self) -> NextStep:
        return super().next_step()._replace(hint="Open the newest model, to start the day with it.")

    def enter(self) -> None:
        super().enter()
        if self._workspace.is_steered:
            self._shell.banner.note(
                "This model steers a cursor. Check the signal here, and then bring the model up to "
                "date under Task, which aligns it too."
            )

    def stop(self) -> None:
        self._is_quitting = self.capture.job.running
        self.capture.job.stop()
        self._cancel()

    def _begin(self) -> None:
        workspace = self._workspace
        self._start = workspace.model and _Start(
            workspace.model, workspace.model_file, workspace.successor_name()
        )
        self._check: Check | None = None
        self._own: Path | None = None  # the newest model that a step has made
        self._replaced: list[KnownModel] = []  # by those steps, the newest last
        self._forget_after(None)

    def _forget_after(self, card: StepCard | None) -> None:
        """The results of the steps after `card` no longer hold."""
        self._recording: Path | None = None
        self._aligned: Aligned | None = None
        self._is_updated = False
        self._updated_with: list[str] | None = None  # the marks of that update
        for each in self._cards[self._cards.index(card) + 1 if card else 0 :]:
            each.tell()
        self._refresh()

    def _model_replaced(self) -> None:
        if self._workspace.model != self._own:
            self._begin()

    def _work(
        self, card: StepCard, task: str, receive: Callable[[Any], None], **given: Any
    ) -> None:
        def take(message: Any) -> None:
            if isinstance(message, Step):
                card.progress.show_step(message)
            elif isinstance(message, Notice):
                self._workspace.report(message.text)
            else:
                receive(message)

        def ended(failure: str | None) -> None:
            if failure:
                card.tell("✕ That did not work.", theme.BAD, failure)
            self._workspace.changed.emit()

        assert self._start
        self._working = card
        self._shell.banner.hide()
        card.tell()
        card.progress.show_step(Step("Starting", 0))
        self.job.start(task, take, ended, model=self._start.path, **given)
        self._workspace.changed.emit()

    def _cancel(self) -> None:
        self.job.cancel()
        self._workspace.changed.emit()

    def _toggle_check(self) -> None:
        if self.job.running:
            self._cancel()
            return
        self._check = None
        given = {"stream": self.ecog.key, "seconds": CHECK_SECONDS, "lan": self._workspace.lan}
        self._work(self.checking, "check", self._checked, **given)

    def _checked(self, check: Check) -> None:
        self._check = check
        verdict, colour = "✔ The signal fits the model.", theme.GOOD
        if check.needs_mending:
            verdict, colour = "✕ Mend this, and check again.", theme.BAD
        elif check.problems:
            verdict, colour = "▲ Mend what you can, or go on.", theme.CAUTION
        self.checking.tell(verdict, colour, " ".join([*check.problems, check.summary]))

    def _toggle_align(self) -> None:
        if self.job.running:
            self._cancel()
        elif self.capture.job.running:
            self.capture.job.stop()
        elif path := self._workspace.new_recording_path("morning"):
            self._forget_after(self.checking)
            self._working = self.aligning
            self.aligning.progress.show_step(Step("Connecting", 0))
            self.capture.start(path, force=False, seconds=ALIGN_SECONDS)

    def _show_capture(self, captured: Captured) -> None:
        left = max(ALIGN_SECONDS - captured.seconds, 0)
        step = Step(f"Keep moving: {left:.0f} s more", 1 - left / ALIGN_SECONDS)
        self.aligning.progress.show_step(step)

    def _align(self, recording: Path | None) -> None:
        captured, is_quitting, self._is_quitting = self.capture.newest, self._is_quitting, False
        if not (recording and captured) or is_quitting:
            return
        if captured.seconds < LEAST_ALIGN_SECONDS:
            advice = f"Record again, for at least {LEAST_ALIGN_SECONDS:g} s."
            self.aligning.tell(f"▲ {captured.seconds:.0f} s are too few.", theme.CAUTION, advice)
            return
        self._recording, new = recording, self._workspace.new_model_path()
        show, marks = partial(self._show_aligned, new), self._marks()
        self._work(self.aligning, "align", show, recording=recording, marks=marks, new=new)

    def _marks(self) -> list[str] | None:
        return self._workspace.subject.marks_for(self._recording) if self._recording else None

    def _show_aligned(self, new: Path, aligned: Aligned) -> None:
        self._aligned = aligned
        figures = f"Drift {aligned.drift:.2f}" + (
            "" if aligned.r is None else f", r {aligned.r:.2f}"
        )
        if aligned.described:
            sign, colour = ("▲", theme.CAUTION) if aligned.is_due else ("✔", theme.TEXT)
            self.aligning.tell(f"{sign} Aligned. {figures}.", colour, aligned.described.news)
            self._adopt(new, aligned.described)
        else:
            self.aligning.tell("✕ Alignment alone will not do.", theme.BAD)
        if not aligned.is_due:
            if aligned.why:
                self.updating.tell("▲ An update would not help.", theme.CAUTION, aligned.why)
            else:
                self.updating.tell("✔ No update is due.", theme.GOOD)
            return
        remedy = ""
        if self._workspace.is_steered:
            remedy = "This model learns from targets: go on from it under Task."
        elif aligned.r is None:
            remedy = (
                "An update needs the movement: choose its stream under Motion, and record again."
            )
        self.updating.tell("▲ An update is due.", theme.CAUTION, f"{aligned.why} {remedy}")

    def _toggle_update(self) -> None:
        if self.job.running:
            self._cancel()
            return
        new, marks = self._workspace.new_model_path(), self._marks()
        show = partial(self._updated, new, marks)
        self._work(self.updating, "update", show, recording=self._recording, marks=marks, new=new)

    def _updated(self, new: Path, marks: list[str] | None, described: Trained) -> None:
        self._is_updated, self._updated_with = True, marks
        self.updating.tell(described.headline, colour_of(described), described.news)
        self._adopt(new, described)

    def _adopt(self, path: Path, described: Trained) -> None:
        assert self._start
        sources = [each for each in (self._recording, self._start.file) if each]
        self._own = path
        self._replaced += filter(None, [self._workspace.subject.model])
        self._workspace.use_made(
            KnownModel("updated", path, described, self._start.successor_name, sources)
        )

    def _undo(self) -> None:
        """A model that is undone is not offered for saving."""
        earlier, made = self._replaced.pop(), self._workspace.subject.made
        made.pop("updated", None)
        self._own, self._is_updated = earlier.path, False
        self.updating.tell("Undone.", details=f"In use again: {earlier.described.headline}.")
        if earlier.origin == "updated":
            made["updated"] = earlier
        self._workspace.use_model(earlier)

    def _next_step(self) -> StepCard:
        aligned = self._aligned
        if self.busy and self._working:
            return self._working
        if not self._check or self._check.needs_mending:
            return self.checking
        if not aligned:
            return self.aligning
        if aligned.is_due and not self._is_updated:
            return self.aligning if aligned.r is None else self.updating
        return self._going

    def _refresh(self) -> None:
        working, next_step = self._working if self.busy else None, self._next_step()
        has_signal, aligned = bool(self._start and self.ecog.key), self._aligned
        is_done = self._is_updated and self._updated_with == self._marks()
        can_learn = bool(aligned and aligned.r is not None and not is_done)
        for card, each, text, is_ready in (
            (self.checking, self.check_button, "Check", has_signal),
            (self.aligning, self.align_button, "● Record and align", has_signal),
            (self.updating, self.update_button, "Update on that minute", can_learn),
        ):
            stop = "■ Stop" if self.capture.job.running else "Cancel"
            each.setText(stop if card is working else text)
            each.setEnabled(card is working or (is_ready and not working))
            card.progress.setVisible(card is working)
        for card in self._cards:
            card.set_current(card is next_step)
        self.streams.setEnabled(not working)
        self.save_button.setEnabled(not working)
        self.undo_button.setEnabled(bool(self._replaced) and not working)
        self.live_button.setEnabled(has_signal and not working)
        described = self._workspace.described
        marked = self._workspace.subject.marked_in(self.ecog.key)
        read = [name for name in described.channels if name in marked] if described else []
        self._going.tell(
            details=f"Marked bad, and masked until you align or update: {in_runs(read, 4)}."
            if read
            else ""
        )
