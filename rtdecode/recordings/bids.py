"""The files that BIDS keeps beside a recording: channels, events, electrodes and times."""

import datetime
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from rtdecode._core.errors import RecordingError, RtdecodeError
from rtdecode._core.words import listed
from rtdecode.recordings.channel_kinds import SCALP_EEG, Channel
from rtdecode.recordings.electrodes import Electrodes, read_electrodes
from rtdecode.recordings.event_table import read_events
from rtdecode.recordings.events import Event
from rtdecode.recordings.subjects import iso_date
from rtdecode.recordings.table import read_records

_LEVELS = 4  # a sidecar may be inherited from the session, the subject or the data set


def sidecars(path: Path, ending: str) -> list[Path]:
    """The files whose entities, such as "sub-01", are all among those of `path`, nearest first."""
    if not re.match(r"sub-[^_]+_", path.name):
        return []
    entities = set(path.name.split("_")[:-1])
    return [
        file
        for folder in path.absolute().parents[:_LEVELS]
        for file in sorted(folder.glob(f"*{ending}"), key=lambda f: (-f.name.count("_"), f.name))
        if {part for part in file.name.split("_")[:-1] if not part.startswith("space-")} <= entities
        and file.name.split("_")[-1] == ending
    ]


def settings_of(path: Path, ending: str) -> dict[str, Any]:
    """The keys of all such JSON files. The nearest file wins."""
    settings: dict[str, Any] = {}
    for file in reversed(sidecars(path, ending)):
        settings |= read_json(file)
    return settings


def read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise RecordingError(f"{path} is not a JSON object ({error}). Mend it.") from error


def channel_rows(path: Path) -> list[dict[str, str]]:
    tables = sidecars(path, "channels.tsv")
    # Published data sets have the µ of µV in Latin-1. Its replacement is still read as micro.
    rows = read_records(tables[0], "name", "type", errors="replace") if tables else []
    return [row for row in rows if "name" in row]


def declared(path: Path, channels: Sequence[Channel]) -> tuple[list[Channel], set[str]]:
    """The channels with the types of their channels.tsv, and the names that it marks bad.

    Its units stand in where the recording's own file gives none.
    """
    rows = {row["name"].casefold(): row for row in channel_rows(path)}
    labels = {channel.label.casefold() for channel in channels}
    unused = [row["name"] for key, row in rows.items() if key not in labels]
    unlisted = [channel.label for channel in channels if channel.label.casefold() not in rows]
    # Either alone is harmless: a table may serve several runs, or omit a status channel.
    if unused and unlisted:
        raise RecordingError(
            f"{sidecars(path, 'channels.tsv')[0].name} has rows for {listed(unused)}, which "
            f"{path.name} lacks, and none for its channels {listed(unlisted)}. So their types and "
            "bad marks are unknown. Give the rows the names that the recording has."
        )
    described, bad = [], set()
    for channel in channels:
        row = rows.get(channel.label.casefold(), {})
        kind = row.get("type", channel.type)
        kind = SCALP_EEG if row.get("type", "").upper() == "EEG" else kind
        described.append(replace(channel, type=kind, unit=channel.unit or row.get("units", "")))
        if row.get("status", "").lower() == "bad":
            bad.add(channel.label)
    return described, bad


def events_of(path: Path) -> list[Event]:
    """Their onsets count from the recording's first sample."""
    tables = sidecars(path, "events.tsv")
    return read_events(tables[0], is_bids=True) if tables else []


def electrodes_of(path: Path) -> tuple[Electrodes, tuple[str, ...]]:
    """From the first electrodes.tsv that is not in a photograph's pixels, and notes."""
    units = {}
    for table in sidecars(path, "electrodes.tsv"):
        system = table.with_name(table.name.replace("electrodes.tsv", "coordsystem.json"))
        settings = read_json(system) if system.is_file() else {}
        unit = str(settings.get("iEEGCoordinateUnits") or settings.get("EEGCoordinateUnits") or "")
        if unit != "pixels":
            units[table] = unit
    if not units:
        return {}, ()
    first, *others = units
    note = (
        f"The electrodes' positions are those of {first.name}, and not of "
        f"{listed([table.name for table in others])}. Choose another with `electrodes`."
    )
    return read_electrodes(first, units[first]), (note,) if others else ()


def subject_of(path: Path) -> str:
    found = re.match(r"sub-([^_]+)_", path.name)
    return found[1] if found else ""


def date_of(path: Path) -> str:
    """From its row of scans.tsv, or else its session's of sessions.tsv. It may be empty."""
    session = re.search(r"_(ses-[^_]+)", path.name)
    for ending, column, key in [
        ("scans.tsv", "filename", path.stem),
        ("sessions.tsv", "session_id", session and session[1]),
    ]:
        for table in sidecars(path, ending):
            with suppress(RtdecodeError):  # nothing is decoded from it, and BIDS allows "n/a"
                for row in read_records(table, column):
                    if Path(row.get(column, "")).stem == key and row.get("acq_time"):
                        return iso_date(row["acq_time"])
    return ""


def seconds_between(first: Path, second: Path) -> float | None:
    """How long after one recording another began, if their scans.tsv has the times of both."""
    for table in sidecars(first, "scans.tsv"):
        rows = read_records(table, "filename")
        times = {Path(row.get("filename", "")).stem: row.get("acq_time") for row in rows}
        if (start := times.get(first.stem)) and (later := times.get(second.stem)):
            try:
                parse = datetime.datetime.fromisoformat
                return (parse(later) - parse(start)).total_seconds()
            except (ValueError, TypeError) as error:
                raise RecordingError(
                    f"The times in {table} cannot be compared ({error}). Write both as "
                    "2020-01-31T10:00:00.000."
                ) from error
    return None
