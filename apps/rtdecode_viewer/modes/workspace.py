"""What the app's modes share: the window, the chosen model, and the streams on offer."""

import tempfile
from pathlib import Path

from PyQt5.QtCore import QObject, pyqtSignal
from PyQt5.QtWidgets import QComboBox

from rtdecode_viewer.processes.jobs import Job
from rtdecode_viewer.processes.messages import Stream, Streams, Trained
from rtdecode_viewer.shell import Shell


class Workspace(QObject):
    """`scratch` is a private folder for models that are not saved yet, and simulated data."""

    changed = pyqtSignal()
    model_replaced = pyqtSignal()
    streams_changed = pyqtSignal()

    def __init__(self, shell: Shell, lan: bool) -> None:
        super().__init__(shell)
        self.shell, self.lan = shell, lan
        self.model: Path | None = None
        self.model_name = ""
        self.described: Trained | None = None
        self.streams: tuple[Stream, ...] = ()
        self._scratch = tempfile.TemporaryDirectory(prefix="rtdecode-")
        self.scratch = Path(self._scratch.name)
        self._watcher = Job(self)

    def use_model(self, path: Path, name: str, described: Trained) -> None:
        before, self.described = self.described, described
        self.model, self.model_name = path, name
        if described is not before:  # otherwise the same model was only renamed
            self.model_replaced.emit()
        self.changed.emit()

    def watch_streams(self, wanted: bool) -> None:
        if not wanted:
            self._watcher.cancel()
        elif not self._watcher.running:
            self._watcher.start("watch_streams", self._found, self.report, lan=self.lan)

    def report(self, failure: str | None) -> None:
        if failure:
            self.shell.banner.tell(failure)

    def close(self) -> None:
        for job in self.shell.findChildren(Job):
            job.stop()
        for job in self.shell.findChildren(Job):
            job.finish()
        self._scratch.cleanup()

    def _found(self, streams: Streams) -> None:
        if streams.found != self.streams:
            self.streams = streams.found
            self.streams_changed.emit()


class StreamChooser(QComboBox):
    """Offers every stream. If there is just one of the right kind, it is chosen by default."""

    def __init__(self, workspace: Workspace, for_motion: bool) -> None:
        super().__init__()
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(18)
        self._workspace, self._for_motion = workspace, for_motion
        self._wanted: str | None = None
        self.activated.connect(lambda: self.want(self.key))
        workspace.streams_changed.connect(self._refill)
        self._refill()

    @property
    def key(self) -> str:
        return self.currentData() or ""

    def want(self, key: str) -> None:
        """Choose this stream, now or when it appears."""
        self._wanted = key
        self._refill()

    def _refill(self) -> None:
        streams = self._workspace.streams
        likely = [s.key for s in streams if (s.is_motion if self._for_motion else s.is_brain)]
        key = likely[0] if self._wanted is None and len(likely) == 1 else self._wanted
        self.blockSignals(True)
        self.clear()
        self.addItem(
            "None" if self._for_motion else "Choose…" if streams else "No streams found", ""
        )
        for stream in streams:
            self.addItem(stream.text, stream.key)
        self.setCurrentIndex(max(self.findData(key), 0))
        self.blockSignals(False)
        self.currentIndexChanged.emit(self.currentIndex())
