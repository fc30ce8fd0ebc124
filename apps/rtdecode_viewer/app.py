"""The desktop app: three modes around one dashboard."""

import os
import signal
from functools import partial
from pathlib import Path
from typing import Any

from PyQt5.QtCore import QTimer
from PyQt5.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PyQt5.QtWidgets import QFrame

from rtdecode_viewer import theme
from rtdecode_viewer.modes.calibrate import CalibratePage
from rtdecode_viewer.modes.live import LiveControls
from rtdecode_viewer.modes.replay import ReplayControls
from rtdecode_viewer.modes.workspace import Workspace
from rtdecode_viewer.panels.pages import WelcomePage
from rtdecode_viewer.processes.jobs import Job
from rtdecode_viewer.processes.messages import Step, Trained
from rtdecode_viewer.shell import Shell
from rtdecode_viewer.widgets import Squeezable, button, label, row

MODES = ("Live", "Replay", "Calibrate")


class App(Shell):
    """While a session is live or being recorded, nothing that would end it can be chosen."""

    def __init__(self, lan: bool = False) -> None:
        super().__init__()
        self.setAcceptDrops(True)
        self.mode = "Live"
        self.workspace = Workspace(self, lan)
        self.live, self.replay = LiveControls(self.workspace), ReplayControls(self.workspace)
        self.calibrate = CalibratePage(self.workspace)
        self.calibrate.go_live.connect(self._go_live)
        self.welcome = WelcomePage(
            {"Open a model…": self._ask_for_model, "Open a recording…": self._ask_for_recording},
            {
                "Decode it live": partial(self.simulate, "Live"),
                "Replay it": partial(self.simulate, "Replay"),
                "Calibrate on it": partial(self.simulate, "Calibrate"),
            },
        )
        for page in (self.welcome, self.calibrate):
            self.pages.addWidget(page)
        self._opening, self._simulator = Job(self), Job(self)
        self._simulated_model: Trained | None = None

        self.body.insertWidget(0, self._header())
        self.body.insertWidget(1, self.live)
        self.body.insertWidget(2, self.replay)
        self._add_menus()
        self.workspace.changed.connect(self._refresh)
        self.workspace.model_replaced.connect(self._forget_results)
        self.cancelled.connect(self._refresh)
        self.set_mode("Live")

    @property
    def busy(self) -> bool:
        return self.live.job.running or self.calibrate.busy

    def set_mode(self, mode: str) -> None:
        if not self.busy and mode != self.mode:
            self.mode = mode
            self.replay.pause()
            self.replay.job.cancel()
            self.clear()
            if mode == "Replay":
                self.replay.present()
        self._refresh()

    def open(self, paths: list[Path], options: dict[str, Any] | None = None) -> None:
        """Open models and recordings, given in any order."""
        if self.busy:
            self.banner.tell("Stop the session before opening a file.")
        elif paths:
            self.banner.hide()
            described: list[Trained] = []
            ended = partial(self._inspected, paths, options or {}, described)
            self.show_waiting(f"Opening {paths[0].name}", self._opening.cancel)
            self._opening.start("inspect", described.append, ended, path=paths[0])

    def simulate(self, mode: str) -> None:
        if self.busy:
            return
        self.set_mode(mode)
        name, workspace = f"simulator-{os.getpid()}", self.workspace
        model, recording = (workspace.scratch / f"simulated.{end}" for end in ("rtd", "xdf"))
        if mode != "Replay" and not self._simulator.running:
            self._simulator.start(
                "stream_simulator", print, workspace.report, name=name, lan=workspace.lan
            )

        def prepared(failure: str | None) -> None:
            workspace.report(failure)
            if self._simulated_model:
                workspace.use_model(model, "simulated subject", self._simulated_model)
                if mode == "Replay":
                    self.replay.load(recording, {})
                else:
                    self.live.start_on(name, f"{name}-motion")
            self._refresh()

        if mode == "Calibrate":
            self.calibrate.ecog.want(name)
            self.calibrate.motion.want(f"{name}-motion")
        elif self._simulated_model:
            prepared(None)
        else:
            self.show_waiting("Training a model on the simulated subject", self._opening.cancel)
            self._opening.start(
                "prepare_simulator", self._preparing, prepared, model=model, recording=recording
            )

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        self.open([Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()])

    def may_close(self) -> bool:
        return self.calibrate.offer_to_save()

    def closeEvent(self, event: QCloseEvent | None) -> None:
        if event and event.spontaneous() and not self.may_close():
            event.ignore()
            return
        super().closeEvent(event)
        self.hide()
        self.replay.unload()
        for job in (self._opening, self._simulator, self.calibrate.training):
            job.cancel()
        self.workspace.close()

    def _preparing(self, message: Step | Trained) -> None:
        if isinstance(message, Step):
            self.waiting.show_step(message)
        else:
            self._simulated_model = message

    def _inspected(
        self,
        paths: list[Path],
        options: dict[str, Any],
        described: list[Trained],
        failure: str | None,
    ) -> None:
        path, *rest = paths
        self.workspace.report(failure)
        if not failure:
            self.remember(path)
            if described:
                self.workspace.use_model(path, path.name, described[0])
                if not described[0].beats_chance:
                    self.banner.tell(f"{path.name}: {described[0].headline}.")
            else:
                self.set_mode("Replay")
                self.replay.path, self.replay.options = path, options
            if rest:
                self.open(rest, options)
            elif self.mode == "Replay" and self.replay.path:
                self.replay.load(self.replay.path, self.replay.options)
        self._refresh()

    def _forget_results(self) -> None:
        """Clear the old model's results, so that they are not shown under the new one's name."""
        self.replay.unload()
        self.clear()

    def _choose_mode(self, mode: str) -> None:
        self.banner.hide()
        self.set_mode(mode)
        replay = self.replay
        if self.mode == "Replay" and replay.path and not (replay.review or replay.job.running):
            replay.load(replay.path, replay.options)

    def _go_live(self, ecog: str, motion: str) -> None:
        self.set_mode("Live")
        if ecog:
            self.live.start_on(ecog, motion)

    def _ask_for_model(self) -> None:
        self._ask_to_open("Open a model", "Models (*.rtd);;All files (*)")

    def _ask_for_recording(self) -> None:
        self._ask_to_open("Open a recording (for a NeuroTycho folder, any ECoG_ch file in it)")

    def _ask_to_open(self, title: str, kinds: str = "") -> None:
        if path := self.ask_what_to_open(title, kinds):
            self.open([path])

    def _header(self) -> QFrame:
        self.mode_buttons = {
            mode: button(mode, partial(self._choose_mode, mode), f"Ctrl+{n}")
            for n, mode in enumerate(MODES, start=1)
        }
        for each in self.mode_buttons.values():
            each.setCheckable(True)
        self.model_label = Squeezable()
        self._model_button = button("Open a model…", self._ask_for_model)
        layout = row(
            *self.mode_buttons.values(),
            label("    MODEL", "heading"),
            self.model_label,
            self._model_button,
        )
        layout.setStretch(len(MODES) + 1, 1)
        layout.setContentsMargins(10, 6, 10, 6)
        header = QFrame()
        header.setObjectName("header")
        header.setLayout(layout)
        return header

    def _add_menus(self) -> None:
        menu = self.file_menu
        self.recent_menu = menu.addMenu("Open &recent")
        menu.insertMenu(menu.actions()[0], self.recent_menu)
        self.recent_menu.aboutToShow.connect(self._fill_recent)
        self.add_action(menu, "Open a &model…", "Ctrl+M", self._ask_for_model, first=True)
        self.add_action(menu, "&Open a recording…", "Ctrl+O", self._ask_for_recording, first=True)
        network = self.add_action(self.view_menu, "Streams on the &network", "", self._toggle_lan)
        network.setCheckable(True)
        network.setChecked(self.workspace.lan)
        simulator = self.add_menu("&Simulator")
        for mode in MODES:
            self.add_action(simulator, f"&{mode}", "", partial(self.simulate, mode))
        self._idle_only = (network, simulator, self._model_button, *self.mode_buttons.values())

    def _fill_recent(self) -> None:
        self.recent_menu.clear()
        for path in self.recent:
            self.add_action(
                self.recent_menu, str(path).replace("&", "&&"), "", partial(self.open, [path])
            )
        if not self.recent:
            self.recent_menu.addAction("Nothing yet").setEnabled(False)

    def _toggle_lan(self) -> None:
        self.workspace.lan = not self.workspace.lan
        self.workspace.watch_streams(False)
        self._refresh()

    def _refresh(self) -> None:
        workspace = self.workspace
        for widget in self._idle_only:
            widget.setEnabled(not self.busy)
        for mode, each in self.mode_buttons.items():
            each.setChecked(mode == self.mode)
        self.live.setVisible(self.mode == "Live")
        self.replay.setVisible(self.mode == "Replay")
        workspace.watch_streams(self.mode != "Replay" and not self.busy)
        described = workspace.described
        self.model_label.setText(
            f"{workspace.model_name}   ·   {described.headline}" if described else "none"
        )

        if self._opening.running or self.replay.job.running:
            return
        if self.mode == "Calibrate":
            self.pages.setCurrentWidget(self.calibrate)
        elif self.dashboard.history and (self.mode == "Live" or self.replay.review):
            self.pages.setCurrentWidget(self.dashboard)
        else:
            self.welcome.hint.setText(self._hint())
            self.pages.setCurrentWidget(self.welcome)

    def _hint(self) -> str:
        if self.live.job.running:
            return "Connecting to the stream…"
        if not self.workspace.model:
            waiting = self.replay.path if self.mode == "Replay" else None
            purpose = f"replay {waiting.name}" if waiting else "begin"
            return f"Open a model to {purpose}, or make one under Calibrate."
        if self.mode == "Live":
            return "Choose the ECoG stream above, and press Start."
        return "Open a recording, or drop one here."


def main(paths: list[Path], options: dict[str, Any], lan: bool, signals: list[int]) -> None:
    """Any of `signals` closes the window as the user would, but without a question."""
    application = theme.application()
    with App(lan) as window:
        for number in signals:
            signal.signal(number, lambda *_: QTimer.singleShot(0, application.quit))
        window.show()
        window.open(paths, options)
        application.exec()
