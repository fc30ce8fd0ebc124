"""All that the app knows of one subject. None of it passes to another."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rtdecode.streaming.session.log import Entry
from rtdecode_viewer.panels.log import MOST_LINES
from rtdecode_viewer.processes.messages import Electrodes, Trained


@dataclass(eq=False)
class KnownModel:
    """`path` is the file that is read: the user's own, or our copy of a model that was made here.

    `origin` says how it came, as in "opened" or "trained". `saved` is the user's file of it.
    Saving never replaces one of its `sources`.
    """

    origin: str
    path: Path
    described: Trained
    suggested_name: str
    sources: Sequence[Path] = ()
    saved: Path | None = None

    @property
    def name(self) -> str:
        name = self.saved.name if self.saved else f"{self.origin}, not saved yet"
        return f"SIMULATED   {name}" if self.described.is_simulated else name


@dataclass(eq=False)
class Subject:
    """
    Attributes
    ----------
    code : str
        As the operator typed it, or as its model has it.
    model : KnownModel or None
        The one in use.
    made : dict
        The newest model of each origin that was made here.
    files : set of Path
        The files of its models. Opening one of them comes back to this subject.
    limits : dict
        The fields of the output policy that the operator has set.
    recordings : dict
        The ECoG stream of each file that was recorded here, the newest last.
    calibration : Path or None
        The recording to train on, which is read with `reading_options`.
    trained_with : list of str or None
        The marks that the last training followed.
    """

    code: str = ""
    model: KnownModel | None = None
    made: dict[str, KnownModel] = field(default_factory=dict)
    files: set[Path] = field(default_factory=set)
    log: deque[Entry] = field(default_factory=lambda: deque(maxlen=MOST_LINES))
    limits: dict[str, Any] = field(default_factory=dict)
    published_name: str = "rtdecode"
    recordings: dict[Path, str] = field(default_factory=dict)
    calibration: Path | None = None
    reading_options: dict[str, Any] = field(default_factory=dict)
    trained_with: list[str] | None = None
    electrode_table: Path | None = None
    electrodes: Electrodes = field(default_factory=dict)
    _marked: dict[str, set[str]] = field(default_factory=dict)  # by the stream's key
    _channels: dict[str, tuple[str, ...]] = field(default_factory=dict)

    @property
    def unsaved(self) -> list[KnownModel]:
        return [model for model in self.made.values() if not model.saved]

    def marked_in(self, stream: str) -> set[str]:
        """The channels that are marked bad. Change the set itself to mark others."""
        return self._marked.setdefault(stream, set())

    def see_channels(self, stream: str, channels: tuple[str, ...]) -> None:
        """A stream with other channels than before is another implant's, whatever its name."""
        if self._channels.setdefault(stream, channels) != channels:
            self._channels[stream] = channels
            self.marked_in(stream).clear()
            self.recordings = {p: s if s != stream else "" for p, s in self.recordings.items()}

    def marks_for(self, recording: Path) -> list[str] | None:
        """The present marks of its stream, or `None` if the file is to keep its own."""
        stream = self.recordings.get(recording.resolve())
        return sorted(self.marked_in(stream)) if stream else None
