"""Recording the streams that the monitor shows, with a log of their faults and of any notes."""

import time
from pathlib import Path

from PyQt5.QtCore import QObject, pyqtSignal

from rtdecode.recordings.operator_log import Kind
from rtdecode.streaming.session.commands import Mark, Note
from rtdecode.streaming.session.log import Entry, LastingFaults
from rtdecode_viewer.modes.monitor import Monitor
from rtdecode_viewer.modes.streams import StreamControls
from rtdecode_viewer.modes.workspace import Workspace
from rtdecode_viewer.processes.jobs import Job
from rtdecode_viewer.processes.messages import Captured, Notice


class Capturing(QObject):
    """The recording has a process of its own, so no problem in the display can harm it."""

    progressed = pyqtSignal(object)  # a `Captured`
    ended = pyqtSignal(object)  # the file's path, or `None` if there is none

    def __init__(self, workspace: Workspace, streams: StreamControls, activity: str) -> None:
        super().__init__(workspace)
        self.job, self.log = Job(self), workspace.new_log_panel()
        self.newest: Captured | None = None
        self._workspace, self._shell, self._streams = workspace, workspace.shell, streams
        self._monitor, self._activity = Monitor.of(workspace), activity
        self._faults, self._ecog = LastingFaults(self._add), ""
        self.log.noted.connect(lambda text: self._add(Kind.NOTE, text))
        self._monitor.view.marks_changed.connect(lambda: self.job.send(Mark(self._marked())))
        self._monitor.shown.connect(self._log_faults)

    def start(self, path: Path, force: bool, seconds: float | None = None) -> None:
        """It ends by itself after `seconds`."""
        streams, self._path, self.newest = self._streams, path, None
        self._faults, self._ecog = LastingFaults(self._add), streams.ecog.key
        self._shell.banner.hide()
        self.job.start(
            "sessions.capture",
            self._receive,
            self._ended,
            path=path,
            streams=[
                *dict.fromkeys(filter(None, [streams.ecog.key, streams.motion.key])),
                *streams.extra,
            ],
            marked=self._marked(),
            force=force,
            subject=self._workspace.subject.code,
            seconds=seconds,
            lan=self._workspace.lan,
        )
        self.log.take_notes(True)
        self._workspace.changed.emit()

    def _add(self, kind: Kind, text: str) -> None:
        self.job.send(Note(text, kind))

    def _marked(self) -> frozenset[str]:
        return frozenset(self._workspace.subject.marked_in(self._ecog))

    def _log_faults(self) -> None:
        if self.job.running and self._monitor.view.quality:
            self._faults.see(self._monitor.view.faults, time.monotonic())

    def _receive(self, message: Captured | Entry | Notice) -> None:
        if isinstance(message, Captured):
            self.newest = message
            self._monitor.activity = self._activity
            self._monitor.recording_seconds = message.seconds
            self._monitor.show_status()
            self.progressed.emit(message)
        elif isinstance(message, Entry):
            self._workspace.log(message)
        else:
            self._workspace.report(message.text)

    def _ended(self, failure: str | None) -> None:
        self._monitor.activity, self._monitor.recording_seconds = "", None
        self._monitor.show_status()
        self.log.take_notes(False)
        self._workspace.report(failure)
        is_written = self.newest is not None and not failure
        if is_written:
            self._workspace.note_recording(self._path, self._ecog)
        self.ended.emit(self._path if is_written else None)
        self._workspace.changed.emit()
