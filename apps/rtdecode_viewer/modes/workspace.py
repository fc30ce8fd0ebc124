"""What the app's modes share: the window, the subject and the streams."""

import os
import re
import tempfile
import uuid
from pathlib import Path

from PyQt5.QtCore import QObject, pyqtSignal

from rtdecode import RtdecodeError
from rtdecode._core.files import atomic_file, require_separate
from rtdecode.recordings.formats import files_of
from rtdecode.streaming.session.log import Entry
from rtdecode_viewer.modes.subject import KnownModel, Subject
from rtdecode_viewer.panels.log import LogPanel
from rtdecode_viewer.processes.jobs import Job
from rtdecode_viewer.processes.messages import Stream, Streams, Trained
from rtdecode_viewer.shell import Shell
from rtdecode_viewer.widgets import stamped

SIMULATOR_STREAM = f"simulator-{os.getpid()}"


class Workspace(QObject):
    """`scratch` is a private folder for models that are not saved yet, and simulated data.

    Attributes
    ----------
    subject : Subject
        The one in use. It is `simulated`, or one of `subjects`.
    being_learned : KnownModel or None
        While a session learns, its newest model.
    wanted : dict
        The keys of the streams that have been chosen, by whether they are the motion's.
    extra : set of str
        Those of the streams that are only recorded.
    """

    changed = pyqtSignal()
    subject_changed = pyqtSignal()
    model_replaced = pyqtSignal()
    streams_changed = pyqtSignal()
    recorded = pyqtSignal()
    model_wanted = pyqtSignal()  # the user asks to open one
    recording_wanted = pyqtSignal()
    _logged = pyqtSignal(object)

    def __init__(self, shell: Shell, lan: bool) -> None:
        super().__init__(shell)
        self.shell, self.lan = shell, lan
        self.subject, self.simulated = Subject(), Subject()
        self.subjects = [self.subject]  # the one that was used last is the last
        self.being_learned: KnownModel | None = None
        self.streams: tuple[Stream, ...] = ()
        self.wanted: dict[bool, str] = {}
        self.extra: set[str] = set()
        self._recordings: Path | None = None
        self._scratch = tempfile.TemporaryDirectory(prefix="rtdecode-")
        self.scratch = Path(self._scratch.name)
        self._watcher = Job(self)

    @property
    def model(self) -> Path | None:
        """The file to read for the model in use."""
        return self.subject.model.path if self.subject.model else None

    @property
    def described(self) -> Trained | None:
        return self.subject.model.described if self.subject.model else None

    @property
    def model_file(self) -> Path | None:
        """The user's own file of the model in use, if there is one."""
        return self.subject.model.saved if self.subject.model else None

    @property
    def is_steered(self) -> bool:
        """Whether the model in use is a task's."""
        return bool(self.described and self.described.is_steered)

    def change_subject(self, subject: Subject) -> None:
        """The one that is left keeps all that it has."""
        if subject is self.subject:
            return
        self.subject = subject
        if subject is not self.simulated:
            self.subjects = [*(each for each in self.subjects if each is not subject), subject]
        self.subject_changed.emit()
        self.model_replaced.emit()
        self.changed.emit()

    def open_model(self, path: Path, described: Trained) -> None:
        """A file that is new to us is another subject's, unless the present one has no model."""
        left, last = self.subject, self.subjects[-1]
        owners = [each for each in self.subjects if path.resolve() in each.files]
        self.change_subject(owners[-1] if owners else Subject() if last.model else last)
        self.subject.files.add(path.resolve())
        self.use_model(KnownModel("opened", path, described, path.name, saved=path))
        if self.subject is not left and left is not self.simulated:
            unsaved = " and a model that is not saved yet" if left.unsaved else ""
            self.shell.banner.note(
                f"{path.name} has its own marks, limits and log, and is not published. The Subject "
                f"menu goes back to the earlier ones{unsaved}."
            )

    def use_model(self, model: KnownModel) -> None:
        before, self.subject.model = self.subject.model, model
        if not self.subject.code and len(model.described.subjects) == 1:
            (self.subject.code,) = model.described.subjects
        if model is not before:
            self.model_replaced.emit()
        self.changed.emit()

    def use_made(self, model: KnownModel) -> None:
        """Until it is saved, or replaced by another of its origin, quitting offers to save it."""
        self.subject.made[model.origin] = model
        self.use_model(model)

    def new_model_path(self) -> Path:
        return self.scratch / f"{uuid.uuid4().hex}.rtd"

    def successor_name(self) -> str:
        """A file name for a model that is made from the one in use."""
        file = self.model_file
        return stamped(re.sub(r"-\d{8}-\d{6}$", "", file.stem) if file else "model", ".rtd")

    def save_model(self, model: KnownModel | None = None) -> None:
        """By default the one that is being learned, or else the one in use."""
        model = model or self.being_learned or self.subject.model
        if not model or not (
            path := self.shell.ask_where_to_save("Save the model", model.suggested_name)
        ):
            return
        try:
            require_separate(path, [file for each in model.sources for file in files_of(each)])
            content = model.path.read_bytes()
            with atomic_file(path, force=True) as file:  # the dialog confirmed any replacing
                file.write(content)
        except (RtdecodeError, OSError) as error:
            self.report(str(error))
            return
        model.saved = path
        self.subject.files.add(path.resolve())
        self.shell.remember(path)
        self.shell.banner.tell(f"Saved {path}.", problem=False)
        self.changed.emit()

    def offer_to_save(self, *subjects: Subject) -> bool:
        """False if one of their models is still unsaved, and the user wants to keep it."""
        for model in [model for subject in subjects for model in subject.unsaved]:
            question = (
                f"The {model.origin} model has not been saved. Save it?\n\n"
                f"{model.suggested_name}: {model.described.headline}."
            )
            answer = self.shell.ask(question, "Save…", "Discard", "Cancel")
            if answer == "Save…":
                self.save_model(model)
            if answer != "Discard" and not model.saved:
                return False
        return True

    def log(self, entry: Entry) -> None:
        self.subject.log.append(entry)
        self._logged.emit(entry)

    def new_log_panel(self) -> LogPanel:
        """One that always shows the log of the subject in use."""
        panel = LogPanel(lambda: self.subject.log)
        self._logged.connect(panel.add)
        self.subject_changed.connect(panel.refill)
        return panel

    def new_recording_path(self, name: str) -> Path | None:
        """In a folder that is asked for once, so that starting to record takes one click."""
        if not self._recordings:
            self.choose_recordings_folder()
        return self._recordings and self._recordings / stamped(name, ".xdf")

    def note_recording(self, path: Path, stream: str) -> None:
        self.subject.recordings.pop(path.resolve(), None)
        self.subject.recordings[path.resolve()] = stream
        if path.parent != self.scratch:
            self.shell.remember(path)
        self.recorded.emit()

    def choose_recordings_folder(self) -> None:
        self._recordings = self.shell.ask_for_folder("Folder for recordings") or self._recordings

    def want(self, for_motion: bool, key: str) -> None:
        """Choose this stream in every mode, now or when it appears.

        The simulated subject is left as soon as any other ECoG is chosen.
        """
        self.wanted[for_motion] = key
        if self.subject is self.simulated and not for_motion and key not in ("", SIMULATOR_STREAM):
            self.change_subject(self.subjects[-1])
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
