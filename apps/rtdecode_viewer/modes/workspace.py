"""What the app's modes share: the window, the chosen model, the streams and the event log."""

import re
import tempfile
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from PyQt5.QtCore import QObject, pyqtSignal

from rtdecode._core.errors import RtdecodeError
from rtdecode._core.files import atomic_file, require_separate
from rtdecode.recordings.belongings import files_of
from rtdecode_viewer.processes.jobs import Job
from rtdecode_viewer.processes.messages import Electrodes, Stream, Streams, Trained
from rtdecode_viewer.shell import Shell
from rtdecode_viewer.widgets import stamped


@dataclass(eq=False)
class MadeModel:
    """A model that was made here. `path` is our own copy, and `saved` the user's.

    `origin` says how, as in "trained". Saving never replaces one of its `sources`.
    """

    origin: str
    path: Path
    described: Trained
    suggested_name: str
    sources: Sequence[Path] = ()
    saved: Path | None = None


class Workspace(QObject):
    """`scratch` is a private folder for models that are not saved yet, and simulated data.

    Attributes
    ----------
    model : Path or None
        The model in use, which `model_name` and `described` tell of.
    being_learned : MadeModel or None
        While a session learns, its newest model.
    wanted : dict
        The keys of the streams that have been chosen, by whether they are the motion's.
    extra : set of str
        Those of the streams that are only recorded.
    """

    changed = pyqtSignal()
    model_replaced = pyqtSignal()
    streams_changed = pyqtSignal()
    logged = pyqtSignal(object)  # an `Entry`

    def __init__(self, shell: Shell, lan: bool) -> None:
        super().__init__(shell)
        self.shell, self.lan = shell, lan
        self.model: Path | None = None
        self.model_name = ""
        self.described: Trained | None = None
        self.being_learned: MadeModel | None = None
        self.streams: tuple[Stream, ...] = ()
        self.wanted: dict[bool, str] = {}
        self.extra: set[str] = set()
        self.electrode_table: Path | None = None
        self.electrodes: Electrodes = {}
        self._made: dict[str, MadeModel] = {}  # the newest of each origin
        self._in_use: MadeModel | None = None
        self._recordings: Path | None = None
        self._scratch = tempfile.TemporaryDirectory(prefix="rtdecode-")
        self.scratch = Path(self._scratch.name)
        self._watcher = Job(self)

    @property
    def model_file(self) -> Path | None:
        """The user's own file of the model in use, if there is one."""
        return self._in_use.saved if self._in_use else self.model

    @property
    def is_steered(self) -> bool:
        """Whether the model in use is a task's."""
        return bool(self.described and self.described.is_steered)

    def use_model(self, path: Path, name: str, described: Trained) -> None:
        before, self.described = self.described, described
        self.model, self.model_name = path, name
        if self._in_use and self._in_use.path != path:
            self._in_use = None
        if described is not before:  # otherwise the same model was only renamed
            self.model_replaced.emit()
        self.changed.emit()

    def new_model_path(self) -> Path:
        return self.scratch / f"{uuid.uuid4().hex}.rtd"

    def use_made(self, made: MadeModel) -> None:
        """Until it is saved, or another of its origin is made, quitting offers to save it."""
        self._made[made.origin] = self._in_use = made
        name = made.saved.name if made.saved else f"{made.origin}, not saved yet"
        self.use_model(made.path, name, made.described)

    def successor_name(self) -> str:
        """A file name for a model that is made from the one in use."""
        file = self.model_file
        return stamped(re.sub(r"-\d{8}-\d{6}$", "", file.stem) if file else "model", ".rtd")

    def save_model(self, made: MadeModel | None = None) -> None:
        """By default the one that is being learned, or else the one in use."""
        made = made or self.being_learned or self._in_use
        if not made and self.model and self.described:
            made = MadeModel("opened", self.model, self.described, self.model.name)
        if not made or not (
            path := self.shell.ask_where_to_save("Save the model", made.suggested_name)
        ):
            return
        try:
            require_separate(path, [file for each in made.sources for file in files_of(each)])
            content = made.path.read_bytes()
            with atomic_file(path, force=True) as file:  # the dialog confirmed any replacing
                file.write(content)
        except (RtdecodeError, OSError) as error:
            self.report(str(error))
            return
        made.saved = path
        self.shell.remember(path)
        self.shell.banner.tell(f"Saved {path}.", trouble=False)
        if made is self._in_use:
            self.use_made(made)

    def offer_to_save(self) -> bool:
        """False if a model is still unsaved, and the user wants to keep it."""
        for made in [made for made in self._made.values() if not made.saved]:
            question = f"The {made.origin} model has not been saved. Save it?"
            answer = self.shell.ask(question, "Save…", "Discard", "Cancel")
            if answer == "Save…":
                self.save_model(made)
            if answer != "Discard" and not made.saved:
                return False
        return True

    def new_recording_path(self, name: str) -> Path | None:
        """In a folder that is asked for once, so that starting to record takes one click."""
        if not self._recordings:
            self.choose_recordings_folder()
        return self._recordings and self._recordings / stamped(name, ".xdf")

    def choose_recordings_folder(self) -> None:
        self._recordings = self.shell.ask_for_folder("Folder for recordings") or self._recordings

    def want(self, for_motion: bool, key: str) -> None:
        """Choose this stream in every mode, now or when it appears."""
        self.wanted[for_motion] = key
        self.streams_changed.emit()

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
