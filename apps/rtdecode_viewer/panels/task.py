"""The operator's view of a task: how far it has come, and what can be changed."""

from PyQt5.QtCore import Qt, pyqtSignal
from PyQt5.QtWidgets import QCheckBox, QProgressBar, QSlider, QWidget

from rtdecode.streaming.session.commands import Assist, Skip
from rtdecode.tasks.scene import TaskScene
from rtdecode_viewer.processes.messages import Scored
from rtdecode_viewer.widgets import button, column, label, row

_STEPS = 20  # of the slider


class TaskPanel(QWidget):
    commanded = pyqtSignal(object)  # a `Command`

    def __init__(self) -> None:
        super().__init__()
        self.stage, self.hits, self.share = label(role="title"), label(wrap=True), label()
        self.progress = QProgressBar()
        self.skip_button = button(
            "Skip", lambda: self.commanded.emit(Skip()), "S", "Skip this trial or rest"
        )
        self.report_button = button("Open the report…", lambda: None, role="primary")
        self.fades = QCheckBox("Fades by itself")
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setRange(0, _STEPS)
        self.slider.setPageStep(2)
        self.slider.setTracking(False)
        for widget in (self.fades, self.slider):
            widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.fades.clicked.connect(self._tell_assistance)
        self.slider.valueChanged.connect(self._fix_assistance)
        self._controls = QWidget()
        self._controls.setLayout(
            column(self.skip_button, row(self.share, None, self.fades), self.slider)
        )
        parts = self.stage, self.progress, self.hits, self._controls, self.report_button
        self.setLayout(column(label("TASK", "heading"), *parts))
        self.reset()

    def reset(self) -> None:
        self.fades.setChecked(True)
        self.stage.setText("Starting")
        self.hits.clear()
        self.progress.setValue(0)

    def show_scene(self, scene: TaskScene) -> None:
        self.stage.setText(scene.stage.capitalize() + (", paused" if scene.pause else ""))
        self.progress.setValue(round(100 * scene.progress))
        n_misses = scene.n_trials - scene.n_hits - scene.n_skips
        self.hits.setText(
            f"{scene.n_hits} hit, {n_misses} missed and {scene.n_skips} skipped so far, with or "
            "without assistance"
        )
        self.share.setText(f"Assistance {scene.assistance:.0%}")
        for widget in (self.fades, self.slider):
            widget.setEnabled(scene.block not in ("test", "grid"))
        if not self.slider.isSliderDown():
            self.slider.blockSignals(True)
            self.slider.setValue(round(_STEPS * scene.assistance))
            self.slider.blockSignals(False)

    def show_controls(self, is_running: bool) -> None:
        self._controls.setVisible(is_running)

    def show_result(self, scored: Scored) -> None:
        self.stage.setText(scored.headline if scored.is_complete else "Cut short")
        self.hits.setText(scored.figures)

    def _fix_assistance(self) -> None:
        self.fades.setChecked(False)
        self._tell_assistance()

    def _tell_assistance(self) -> None:
        share = None if self.fades.isChecked() else self.slider.value() / _STEPS
        self.commanded.emit(Assist(share))
