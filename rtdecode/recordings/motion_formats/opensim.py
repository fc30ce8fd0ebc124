"""OpenSim's files: markers in TRC, and joint angles in .mot and .sto."""

import re
from collections.abc import Iterator

import numpy as np

from rtdecode._core.errors import RecordingError
from rtdecode.recordings.channel_kinds import Channel
from rtdecode.recordings.motion_formats.export import Export
from rtdecode.recordings.motion_formats.tracks import (
    Given,
    Motion,
    cut_short_notes,
    marker_channels,
    numbered_apart,
    time_column,
    tracks_of,
)
from rtdecode.recordings.outputs import VALUE
from rtdecode.recordings.table import Row, number_in


def read_trc(export: Export, given: Given) -> Motion | None:
    """Two rows of settings, one of markers, and one of "X1", "Y1" and so on."""
    first = export.find(lambda cell: cell == "datarate")
    if first is None or not export.cells(first + 2)[0].lower().startswith("frame"):
        return None
    keys, values = map(str.lower, export.cells(first)), export.cells(first + 1)
    settings = dict(zip(keys, values, strict=False))
    names = numbered_apart(_marker_names(export.cells(first + 2)[2:]))
    has_axes = re.fullmatch(r"(?i)x\d*", next(filter(None, export.cells(first + 3))))
    unit = settings.get("units", "")
    channels = [channel for name in names for channel in marker_channels(name, unit)]
    table = export.numbers(
        _split_at_spaces(export, first + (3 if has_axes else 2), 2 + len(channels)),
        range(1, 2 + len(channels)),
        ["Time", *(channel.label for channel in channels)],
    )
    timestamps = time_column(table, 0, export.path)
    is_empty = np.isnan(table.values[:, 1:]).all(axis=0).reshape(-1, 3)
    if (is_shifted := is_empty.any(axis=1) & ~is_empty.all(axis=1)).any():
        raise export.refusal(
            f"only some of the three columns of {names[is_shifted.argmax()]} have numbers, so the "
            "rows are out of line with the names"
        )
    return Motion(
        tracks_of(export.name, channels, timestamps, table.values[:, 1:], given),
        notes=cut_short_notes(
            export.name, len(timestamps), number_in(settings.get("numframes", ""))
        ),
        up="y",
    )


def _split_at_spaces(export: Export, last_of_header: int, width: int) -> Iterator[Row]:
    """The rows, which may have spaces beneath a header that has tabs.

    Spaces cannot show an empty cell, so such a row needs all of its markers, or none.
    """
    for line, cells in export.rows_after(last_of_header):
        filled = [cell for cell in cells if cell.strip()]
        if export.delimiter == " " or (len(filled) == 1 and filled[0].strip()[0].isdigit()):
            cells = " ".join(filled).split()
            if 2 < len(cells) < width:
                raise RecordingError(
                    f"Line {line} of {export.name} has {len(cells)} of its {width} values, and "
                    "spaces do not show which are missing. Export it with tabs, or write NaN for "
                    "an unseen value."
                )
        yield line, cells


def _marker_names(cells: list[str]) -> list[str]:
    """A name stands above the first of its three columns, or above each, or next to the last name.

    A marker that nobody labelled has no name, but keeps its columns.
    """
    places = [c for c, cell in enumerate(cells) if cell]
    names = [cells[c] for c in places]
    if places and all(c % 3 == 0 for c in places):
        return cells[: places[-1] + 1 : 3]
    stems = [re.sub(r"(?i)[\W_]?[xyz]$", "", name) for name in names]
    for spelled in (names, stems):
        if spelled[::3] == spelled[1::3] == spelled[2::3]:
            return spelled[::3]
    return names


def read_storage(export: Export, given: Given) -> Motion | None:
    """Every column is a single channel: pelvis_tx is no more a marker than an angle is."""
    last = export.find(lambda cell: cell == "endheader")
    if last is None:
        return None
    if (heading := export.find(lambda cell: cell == "time", last)) is None:
        raise export.refusal("it begins as OpenSim's, but its first column is not time")
    header = " ".join(" ".join(cells) for _, cells in export.head[:last]).lower().replace(" ", "")
    in_degrees = "indegrees=yes" in header or "anglesareindegrees" in header
    angle = "deg" if in_degrees else "rad" if "indegrees=no" in header else ""

    def unit_of(name: str) -> str:
        if re.search(r"(?i)force|torque|moment|activation", name):
            return ""
        unit = "m" if re.search(r"(?i)[\W_]t[xyz](/|$)", name) else angle
        return f"{unit}/s" if name.endswith("/speed") else unit

    names = [name for name in export.cells(heading) if name]
    channels = [Channel(name, VALUE, unit_of(name)) for name in names[1:]]
    table = export.numbers(export.rows_after(heading), range(len(names)), names)
    timestamps = time_column(table, 0, export.path)
    return Motion(tracks_of(export.name, channels, timestamps, table.values[:, 1:], given), up="y")
