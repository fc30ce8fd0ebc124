"""The desktop app: a tab for each mode, and the model and the menus that they share."""

import signal
from functools import partial
from pathlib import Path
from typing import Any

from PyQt5.QtCore import QEventLoop, Qt, QTimer
from PyQt5.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PyQt5.QtWidgets import QFrame, QLineEdit

from rtdecode import RtdecodeError
from rtdecode.recordings.electrodes import read_electrodes
from rtdecode_viewer import theme
from rtdecode_viewer.modes.calibrate import CalibrateMode
from rtdecode_viewer.modes.live import LiveMode
from rtdecode_viewer.modes.mode import Mode
from rtdecode_viewer.modes.monitor import Monitor, MonitoredMode, SignalMode
from rtdecode_viewer.modes.new_day import NewDayMode
from rtdecode_viewer.modes.replay import ReplayMode
from rtdecode_viewer.modes.subject import KnownModel, Subject
from rtdecode_viewer.modes.task import TaskMode
from rtdecode_viewer.modes.workspace import SIMULATOR_STREAM, Workspace
from rtdecode_viewer.panels.pages import StartPage
from rtdecode_viewer.processes.jobs import Job
from rtdecode_viewer.processes.messages import Step, Trained
from rtdecode_viewer.shell import Shell
from rtdecode_viewer.widgets import Squeezable, button, label, row

MODES: tuple[type[Mode], ...] = (
    SignalMode,
    CalibrateMode,
    TaskMode,
    NewDayMode,
    LiveMode,
    ReplayMode,
)
SIMULATED_SECONDS = (90, 60)  # to train on, and to replay
SIMULATED_CHANNELS = 64

_NOTHING_TO_CLOSE = (  # tasks that are ended at once; the others are given time to finish
    *("inspect", "watch_streams", "sessions.monitor", "check", "train", "align", "update"),
    *("prepare_simulator", "stream_simulator"),
)
_STOP_MILLISECONDS = 45_000  # a learner may take most of this to save its model


class App(Shell):
    """While a mode is busy, nothing that would end its work can be chosen.

    `modes` are by name, and `mode` is the name of the one on show. A mode that has a `go_live`
    signal is taken to Live by it.
    """

    def __init__(self, lan: bool = False) -> None:
        super().__init__()
        self.setAcceptDrops(True)
        self.mode = "Live"
        self.workspace = Workspace(self, lan)
        self.monitor = Monitor.of(self.workspace)
        self.modes: dict[str, Any] = {kind.name: kind(self.workspace) for kind in MODES}
        self.live: LiveMode = self.modes["Live"]
        self.replay: ReplayMode = self.modes["Replay"]
        self.start_page = StartPage(lambda: self.simulate(self.mode))
        self.pages.addWidget(self.start_page)
        self._opening, self._simulator = Job(self), Job(self)
        self._simulated_model: KnownModel | None = None

        self.body.insertWidget(0, self._header())
        for mode in self.modes.values():
            self.body.insertWidget(1, mode)
            if hasattr(mode, "go_live"):
                mode.go_live.connect(self._go_live)
        self._add_menus()
        self.workspace.changed.connect(self._refresh)
        self.workspace.streams_changed.connect(self._refresh)
        self.workspace.model_wanted.connect(self._ask_for_model)
        self.workspace.recording_wanted.connect(self._ask_for_recording)
        # The old model's results must not be shown under the new one's name.
        self.workspace.model_replaced.connect(self.clear)
        self.cancelled.connect(self._refresh)
        self.current.enter()
        self._refresh()

    @property
    def current(self) -> Mode:
        mode: Mode = self.modes[self.mode]
        return mode

    @property
    def busy(self) -> bool:
        return self.current.busy

    def set_mode(self, mode: str) -> None:
        if not self.busy and mode != self.mode:
            self.current.leave()
            self.mode = mode
            self.clear()
            if not isinstance(self.current, MonitoredMode):
                self.monitor.rest()
            self.current.enter()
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
        self.banner.hide()
        self.set_mode(mode)
        workspace = self.workspace
        workspace.change_subject(workspace.simulated)
        recording = workspace.scratch / "simulated.xdf"
        workspace.want(
            False, SIMULATOR_STREAM
        )  # in every mode, so that no real stream stays chosen
        if self.current.uses_streams and not self.current.simulates_itself:
            workspace.want(True, f"{SIMULATOR_STREAM}-motion")
            if not self._simulator.running:
                self._simulator.start(
                    "stream_simulator",
                    print,
                    workspace.report,
                    name=SIMULATOR_STREAM,
                    n_channels=SIMULATED_CHANNELS,
                    lan=workspace.lan,
                )

        def prepared(failure: str | None) -> None:
            workspace.report(failure)
            if self._simulated_model and not self.busy and workspace.subject is workspace.simulated:
                workspace.use_model(self._simulated_model)
                self.current.use_simulator(recording)
            self._refresh()

        if not self.current.needs_model:
            self.current.use_simulator(recording)
        elif self._simulated_model:
            prepared(None)
        else:
            self.show_waiting("Training a model on the simulated subject", self._opening.cancel)
            files = {"model": workspace.scratch / "simulated.rtd", "recording": recording}
            sizes = {"seconds": SIMULATED_SECONDS, "n_channels": SIMULATED_CHANNELS}
            self._opening.start("prepare_simulator", self._preparing, prepared, **files, **sizes)

    def set_up(self, up: str) -> None:
        super().set_up(up)
        self.monitor.view.motion.set_up(up)

    def use_electrodes(self, table: Path) -> None:
        """For the quality map, and for any model that is trained from now on."""
        subject = self.workspace.subject
        try:
            subject.electrodes = read_electrodes(table)
        except (RtdecodeError, OSError) as error:
            self.banner.tell(str(error))
            return
        subject.electrode_table = table
        self.monitor.place_electrodes()
        n = len(subject.electrodes)
        self.banner.tell(f"{table.name} places {n} electrodes.", problem=not n)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        has_file = any(url.isLocalFile() for url in event.mimeData().urls())
        event.setAccepted(has_file and not self.dialog)

    def dropEvent(self, event: QDropEvent) -> None:
        self.open([Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()])

    def may_close(self) -> bool:
        if self.dialog:  # it must be answered first
            self.dialog.raise_()
            return False
        if at_stake := self.current.at_stake:
            question = f"{at_stake}\n\nStop it, and quit?"
            if self.ask(question, "Stop and quit", "Keep going") == "Keep going":
                return False
        self.current.stop()
        if self.busy:
            waiting = QEventLoop()
            self.workspace.changed.connect(lambda: self.busy or waiting.quit())
            QTimer.singleShot(_STOP_MILLISECONDS, waiting.quit)
            waiting.exec(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
        return self.workspace.offer_to_save(*self.workspace.subjects, self.workspace.simulated)

    def closeEvent(self, event: QCloseEvent | None) -> None:
        if event and event.spontaneous() and not self.may_close():
            event.ignore()
            return
        super().closeEvent(event)
        self.hide()
        self.replay.unload()
        for job in self.findChildren(Job):
            if job.task in _NOTHING_TO_CLOSE:
                job.cancel()
        self.workspace.close()

    def _preparing(self, message: Step | Trained) -> None:
        if isinstance(message, Step):
            self.waiting.show_step(message)
        else:
            path = self.workspace.scratch / "simulated.rtd"
            self._simulated_model = KnownModel("the simulator's", path, message, path.name)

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
                self.workspace.open_model(path, described[0])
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

    def _choose_mode(self, mode: str) -> None:
        self.banner.hide()
        self.set_mode(mode)
        replay = self.replay
        if self.mode == "Replay" and replay.path and not (replay.review or replay.is_loading):
            replay.load(replay.path, replay.options)

    def _go_live(self) -> None:
        self.set_mode("Live")
        if self.live.start_button.isEnabled():
            self.live.toggle()

    def _ask_for_electrodes(self) -> None:
        if path := self.ask_what_to_open("Open a table of electrodes: name, x, y and z"):
            self.use_electrodes(path)

    def _ask_for_model(self) -> None:
        self._ask_to_open("Open a model", "Models (*.rtd);;All files (*)")

    def _ask_for_recording(self) -> None:
        self._ask_to_open("Open a recording (for a NeuroTycho folder, any ECoG_ch file in it)")

    def _ask_to_open(self, title: str, kinds: str = "") -> None:
        if path := self.ask_what_to_open(title, kinds):
            self.open([path])

    def _header(self) -> QFrame:
        self.mode_buttons = {
            name: button(name, partial(self._choose_mode, name), f"Ctrl+{n}", mode.purpose)
            for n, (name, mode) in enumerate(self.modes.items(), start=1)
        }
        for each in self.mode_buttons.values():
            each.setCheckable(True)
        self.model_label, self.subject_code = Squeezable(), QLineEdit()
        self.subject_code.setPlaceholderText("Subject's code?")
        self.subject_code.setToolTip("Such as P01, and never a name. Recordings and models keep it")
        self.subject_code.setFixedWidth(115)
        self.subject_code.setMaxLength(32)
        self.subject_code.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.subject_code.returnPressed.connect(self.subject_code.clearFocus)
        self.subject_code.textEdited.connect(
            lambda code: setattr(self.workspace.subject, "code", code)
        )
        self._model_button = button("Open a model…", self._ask_for_model)
        self.save_button = button("Save model…", self.workspace.save_model)
        layout = row(
            *self.mode_buttons.values(),
            self.subject_code,
            label("MODEL", "heading"),
            self.model_label,
            self._model_button,
            self.save_button,
        )
        layout.setStretchFactor(self.model_label, 1)
        layout.setContentsMargins(10, 5, 10, 5)
        header = QFrame()
        header.setObjectName("header")
        header.setLayout(layout)
        return header

    def _add_menus(self) -> None:
        menu, workspace = self.file_menu, self.workspace
        add = partial(self.add_action, menu, first=True)  # so they are added from the last up
        add("&Folder for recordings…", "", workspace.choose_recordings_folder)
        self.save_action = add("&Save model…", "Ctrl+S", workspace.save_model)
        self.recent_menu = menu.addMenu("Open &recent")
        menu.insertMenu(menu.actions()[0], self.recent_menu)
        self.recent_menu.aboutToShow.connect(self._fill_recent)
        add("Open &electrode positions…", "", self._ask_for_electrodes)
        add("Open a &model…", "Ctrl+M", self._ask_for_model)
        add("&Open a recording…", "Ctrl+O", self._ask_for_recording)
        network = self.add_action(self.view_menu, "Streams on the &network", "", self._toggle_lan)
        network.setCheckable(True)
        network.setChecked(workspace.lan)
        self.subject_menu = self.add_menu("S&ubject")
        self.subject_menu.aboutToShow.connect(self._fill_subjects)
        simulator = self.add_menu("&Simulator")
        for mode in self.modes:
            self.add_action(simulator, f"&{mode}", "", partial(self.simulate, mode))
        self._idle_only = (
            network,
            self.subject_menu,
            simulator,
            self._model_button,
            self.subject_code,
            *self.mode_buttons.values(),
        )

    def _fill_recent(self) -> None:
        self.recent_menu.clear()
        for path in self.recent:
            self.add_action(
                self.recent_menu, str(path).replace("&", "&&"), "", partial(self.open, [path])
            )
        if not self.recent:
            self.recent_menu.addAction("Nothing yet").setEnabled(False)

    def _fill_subjects(self) -> None:
        menu, workspace = self.subject_menu, self.workspace
        menu.clear()
        self.add_action(menu, "&New subject", "", partial(self._change_subject, Subject()))
        menu.addSeparator()
        simulated = [workspace.simulated] if workspace.simulated.model else []
        for subject in [*simulated, *workspace.subjects[::-1]]:
            model = subject.model.name if subject.model else "No model yet"
            name = ": ".join(filter(None, [subject.code, model])).replace("&", "&&")
            action = self.add_action(menu, name, "", partial(self._change_subject, subject))
            action.setCheckable(True)
            action.setChecked(subject is workspace.subject)

    def _change_subject(self, subject: Subject) -> None:
        self.banner.hide()
        self.workspace.change_subject(subject)
        if subject is self.workspace.simulated:
            self.workspace.want(False, SIMULATOR_STREAM)

    def _toggle_lan(self) -> None:
        self.workspace.lan = not self.workspace.lan
        self.workspace.watch_streams(False)
        self.monitor.rest()
        self.workspace.streams_changed.emit()
        self._refresh()

    def _refresh(self) -> None:
        workspace = self.workspace
        for widget in self._idle_only:
            widget.setEnabled(not self.busy)
        for widget in (self.save_button, self.save_action):
            widget.setEnabled(bool(workspace.model or workspace.being_learned))
        for name, mode in self.modes.items():
            self.mode_buttons[name].setChecked(name == self.mode)
            mode.setVisible(name == self.mode)
        workspace.watch_streams(self.current.uses_streams and not self.busy)
        if self.subject_code.text() != workspace.subject.code:
            self.subject_code.setText(workspace.subject.code)
        model = workspace.subject.model
        chosen = f"{model.name}   ·   {model.described.headline}" if model else "none"
        self.model_label.setText(self.current.own_model() or chosen)
        aside = None if self._opening.running else self.current.aside()
        if not (aside and aside.isVisible()):
            self.aside.show_only(None)  # beside the last page, it could widen the window for good
        if not self._opening.running:
            self.start_page.show_step(self.current.purpose, self.current.next_step())
            page = self.current.page() or self.start_page
            if self.pages.indexOf(page) < 0:
                self.pages.addWidget(page)
            self.pages.setCurrentWidget(page)
        self.aside.show_only(aside)


def main(paths: list[Path], options: dict[str, Any], lan: bool, signals: list[int]) -> None:
    """Any of `signals` closes the window as the user would, but without a question."""
    application = theme.application()
    with App(lan) as window:
        for number in signals:
            signal.signal(number, lambda *_: QTimer.singleShot(0, application.quit))
        window.show()
        window.open(paths, options)
        application.exec()
