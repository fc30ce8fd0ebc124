"""The options of every command that reads a recording, declared once."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rtdecode._core.errors import InputError
from rtdecode_cli.options import Subject, names
from rtdecode_cli.terminal import busy, warn

if TYPE_CHECKING:
    from rtdecode import Recording


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


@dataclass
class Reader:
    start: Annotated[float | None, _option("S", "Begin this long after the first ECoG sample.")] = (
        None
    )
    stop: Annotated[float | None, _option("S", "End this long after the first ECoG sample.")] = None
    stream: Annotated[
        str | None, _option("NAME", "Which stream, series or variable is the ECoG.")
    ] = None
    rate: Annotated[float | None, _option("HZ", "The ECoG's rate, if its file gives none.")] = None
    motion: Annotated[
        list[Path] | None,
        _option("FILE", "Movement: a table, or a tracker's export; one for each recording."),
    ] = None
    motion_offset: Annotated[
        list[float] | None, _option("S", "Added to the motion's times; one for each recording.")
    ] = None
    motion_rate: Annotated[float | None, _option("HZ", "Its rate, if it has no times.")] = None
    motion_unit: Annotated[str | None, _option("mm|cm|m", "Its unit, if it names none.")] = None
    markers: Annotated[str | None, _option("A,B", "New names for all the markers, in order.")] = (
        None
    )
    least_likelihood: Annotated[
        float | None, _option("P", "A motion file's points that are less likely count as unseen.")
    ] = None
    up: Annotated[str | None, _option("AXIS", "The markers' upward axis, such as y or -y.")] = None
    events: Annotated[
        list[Path] | None, _option("FILE", "A table of onset, duration and label; one for each.")
    ] = None
    electrodes: Annotated[Path | None, _option("FILE", "A table of name, x, y and z.")] = None
    subject: Subject = None
    date: Annotated[
        list[str] | None, _option("YYYY-MM-DD", "The day of recording; one for each recording.")
    ] = None

    @property
    def files(self) -> list[Path]:
        return [*(self.motion or []), *(self.events or []), *filter(None, [self.electrodes])]

    def options(self, i: int = 0) -> dict[str, Any]:
        """The keywords of `read_recording`, for the i-th recording."""
        return {
            "start": self.start,
            "stop": self.stop,
            "stream": self.stream,
            "rate": self.rate,
            "motion": self.motion[i] if self.motion else None,
            "motion_offset": self.motion_offset[i] if self.motion_offset else 0.0,
            "motion_rate": self.motion_rate,
            "motion_unit": self.motion_unit,
            "markers": names(self.markers),
            "least_likelihood": self.least_likelihood,
            "up": self.up,
            "events": self.events[i] if self.events else None,
            "electrodes": self.electrodes,
            "subject": self.subject,
            "date": self.date[i] if self.date else None,
        }

    def open(self, path: Path) -> "Recording":
        return self.open_all([path])[0]

    def open_all(self, paths: Sequence[Path]) -> list["Recording"]:
        recordings = []
        for i, path in enumerate(paths):
            with busy(f"Reading {path.name}"):
                recordings.append(self.read(paths, i))
            for note in recordings[-1].notes:
                warn(note)
        return recordings

    def read(self, paths: Sequence[Path], i: int) -> "Recording":
        """The i-th of them. It prints nothing."""
        from rtdecode import read_recording

        repeated = {
            "--motion": self.motion,
            "--motion-offset": self.motion_offset,
            "--events": self.events,
            "--date": self.date,
        }
        for option, values in repeated.items():
            if values and len(values) != len(paths):
                raise InputError(f"Give {option} once for each recording, in their order.")
        return read_recording(paths[i], **self.options(i))
