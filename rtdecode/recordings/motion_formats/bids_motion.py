"""BIDS-Motion: a table with no header, described by the files beside it."""

from pathlib import Path
from typing import Any

import numpy as np

from rtdecode._core.errors import RecordingError
from rtdecode.recordings import bids
from rtdecode.recordings.channel_kinds import Channel
from rtdecode.recordings.motion_formats.tracks import Given, Motion, time_column, tracks_of
from rtdecode.recordings.outputs import VALUE
from rtdecode.recordings.table import (
    DELIMITERS,
    as_text,
    first_rows,
    number_in,
    numbers_in,
    rows_of,
)


def is_bids_motion(path: Path) -> bool:
    return path.name.endswith("_motion.tsv") and bool(bids.sidecars(path, "channels.tsv"))


def read_bids_motion(path: Path, given: Given) -> Motion:
    rows, settings = bids.channel_rows(path), bids.settings_of(path, "motion.json")
    names, units = [row["name"] for row in rows], [row.get("units", "") for row in rows]
    with as_text(path):
        heads = {delimiter: first_rows(path, delimiter) for delimiter in DELIMITERS}
        fitting = [d for d, head in heads.items() if head and len(head[0][1]) >= len(names)]
        if not fitting or any(heads[fitting[0]][0][1][len(names) :]):
            raise RecordingError(
                f"The first row of {path.name} does not have the {len(names)} columns that its "
                "channels.tsv lists. Check that the two belong together, and have tabs."
            )
        # Drafts of the standard had the names in the first row.
        body = (row for row in rows_of(path, fitting[0]) if row[1][0].strip() != names[0])
        table = numbers_in(path, body, names, units, fitting[0])
    rows = [row for row in rows if row["name"] in table.names]

    latencies = [c for c, row in enumerate(rows) if row.get("type", "").upper() == "LATENCY"]
    if latencies:
        timestamps = time_column(table, latencies[0], path)
    else:
        timestamps = Given(_rate(settings) or given.rate).times_of(table.places, path.name)
    values = table.values.copy()
    values[values == number_in(str(settings.get("MissingValues", "")))] = np.nan
    values[:, [row.get("status", "").lower() == "bad" for row in rows]] = np.nan
    columns = [c for c in range(len(rows)) if c not in latencies]
    channels = [_channel(rows[c]) for c in columns]
    return Motion(
        tracks_of(path.name, channels, timestamps, values[:, columns], given),
        tuple(bids.events_of(path)),
        up=_up(path, rows, settings),
    )


def _rate(settings: dict[str, Any]) -> float | None:
    for key in ("SamplingFrequencyEffective", "SamplingFrequency"):
        if (rate := number_in(str(settings.get(key, "")))) > 0:
            return rate
    return None


def _channel(row: dict[str, str]) -> Channel:
    axis, point = row.get("component", "").lower(), row.get("tracked_point", "")
    if row.get("type", "").upper() == "POS" and axis in ("x", "y", "z"):
        return Channel(row["name"], f"Position{axis.upper()}", row.get("units", ""), point)
    return Channel(row["name"], VALUE, row.get("units", ""), point)


def _up(path: Path, rows: list[dict[str, str]], settings: dict[str, Any]) -> str:
    """SpatialAxes spells where x, y and z point: "ALS" is anterior, left and superior."""
    frames = bids.settings_of(path, "channels.json").get("reference_frame", {})
    levels = frames.get("Levels", {}) if isinstance(frames, dict) else {}
    used = [levels.get(row.get("reference_frame")) for row in rows if row.get("type") == "POS"]
    for described in (*used, settings):
        axes = str(described.get("SpatialAxes", "")) if isinstance(described, dict) else ""
        for axis, letter in zip("xyz", axes.upper() if len(axes) == 3 else "", strict=False):
            if letter in "SUI":
                return f"-{axis}" if letter == "I" else axis
    return ""
