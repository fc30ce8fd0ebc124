"""The CSV of Vicon's Nexus and Tracker: sections, each with a title, a rate and its own header."""

import re
from collections.abc import Iterator
from itertools import chain, groupby, islice

import numpy as np

from rtdecode._core.errors import RecordingError
from rtdecode.recordings.channel_kinds import Channel
from rtdecode.recordings.events import Event
from rtdecode.recordings.motion_formats.export import Export, cell_at
from rtdecode.recordings.motion_formats.tracks import (
    Given,
    Motion,
    marker_channels,
    numbered_apart,
    set_aside,
    tracks_of,
)
from rtdecode.recordings.outputs import VALUE
from rtdecode.recordings.recording import Track, told_apart
from rtdecode.recordings.table import Row, is_filled, number_in
from rtdecode.recordings.units import is_other_quantity, millimetres_per

# The first of these that a file has is decoded by default.
_SECTIONS = ("trajectories", "objects", "segments", "model outputs", "joints", "devices")
_AXES, _TRANSLATIONS = ["x", "y", "z"], ["tx", "ty", "tz"]


def read_vicon(export: Export, given: Given) -> Motion | None:
    titles = [
        i
        for i, (_, cells) in enumerate(export.head[:-1])
        if _title(cells) in (*_SECTIONS, "events") and _is_rate(export.cells(i + 1))
    ]
    if not titles:
        return None
    sections: list[tuple[str, tuple[Track, ...]]] = []
    events: list[Event] = []
    for title, rows in _sections(export.rows_after(titles[0] - 1)):
        if title == "events":
            events += _events(rows)
        elif title in _SECTIONS:
            if tracks := _tracks(export, title, rows, given):
                sections.append((title, tracks))
        elif (row := next(rows, None)) and not _is_rate(row[1]):
            raise export.refusal(f"line {row[0]} follows {title!r}, which begins no section")
    sections.sort(key=lambda section: _SECTIONS.index(section[0]))
    found = [
        (title, track)
        for title, tracks in sections
        for track in (tracks if title == sections[0][0] else set_aside(tracks, f"from {title}"))
    ]
    return Motion(told_apart(found), tuple(events), up="z")


def _title(cells: list[str]) -> str:
    """A section begins with a row that holds just its name."""
    first = cells[0].strip()
    return first.lower() if first[:1].isalpha() and not is_filled(cells[1:]) else ""


def _is_rate(cells: list[str]) -> bool:
    return number_in(cells[0]) > 0 and not is_filled(cells[1:])


def _sections(rows: Iterator[Row]) -> Iterator[tuple[str, Iterator[Row]]]:
    """Each title, with the rows beneath it that are not blank."""
    section = (0, "")

    def section_of(row: Row) -> tuple[int, str]:
        nonlocal section
        if title := _title(row[1]):
            section = row[0], title
        return section

    for (_, title), own in groupby((row for row in rows if is_filled(row[1])), section_of):
        yield title, islice(own, 1, None)


def _events(rows: Iterator[Row]) -> Iterator[Event]:
    """Beneath the rate, the columns are subject, context, name, time and description."""
    for _, cells in rows:
        if np.isfinite(onset := number_in(cell_at(cells, 3))):
            label = f"{cell_at(cells, 1)} {cell_at(cells, 2)}".removeprefix("General").strip()
            yield Event(onset, 0.0, label, "Events")


def _tracks(export: Export, title: str, rows: Iterator[Row], given: Given) -> tuple[Track, ...]:
    beginning = list(islice(rows, 4))
    header = [cells for _, cells in beginning]
    if not any(is_filled(cells[2:]) for cells in header):
        return ()  # nothing was selected for this section
    counters = [[" ".join(cell.lower().split()) for cell in cells[:2]] for cells in header[:3]]
    if ["frame", "sub frame"] not in counters[1:]:
        raise export.refusal(f"its {title} do not begin with a rate, names and 'Frame, Sub Frame'")
    # The row of names, and that of units, may be blank.
    at = counters.index(["frame", "sub frame"], 1)
    has_units = at + 1 < len(header) and np.isnan(number_in(cell_at(header[at + 1], 0)))
    rate, groups = export.rate_in(header[0][0]), header[1] if at == 2 else []
    parts, units = header[at], header[at + 1] if has_units else []
    rows = chain(beginning[at + (2 if has_units else 1) :], rows)
    parts = [part.strip() for part in parts]
    starts = [c for c in range(2, len(parts)) if cell_at(groups, c)]
    names = dict(zip(starts, numbered_apart([cell_at(groups, c) for c in starts]), strict=True))

    channels: dict[int, Channel] = {}
    group = ""
    for c in range(2, len(parts)):
        group, unit = names.get(c, group), cell_at(units, c)
        three = [part.lower() for part in parts[c : c + 3]]
        # Elsewhere X, Y and Z may as well be angles or forces, and only their unit tells.
        is_position = three == _TRANSLATIONS or (three == _AXES and title == "trajectories")
        length = _length_among(units[c : c + 3])
        if (is_position or (three == _AXES and length)) and not is_other_quantity(unit):
            unit = length or _unit_in_place_of(unit, export, given)
            channels |= dict(enumerate(marker_channels(group or "marker", unit), start=c))
        elif parts[c] and c not in channels:
            channels[c] = Channel(f"{group}_{parts[c]}".lstrip("_"), VALUE, unit)
    labels = ["Frame", "Sub Frame", *(channel.label for channel in channels.values())]
    table = export.numbers(rows, [0, 1, *channels], labels)

    # Frames are the cameras', and count from 1. A faster device has several sub frames in each.
    frames, sub_frames = table.values[:, 0], np.nan_to_num(table.values[:, 1])
    counts = (frames - 1) * (sub_frames.max() + 1) + sub_frames
    timestamps = Given(rate).times_of(counts, export.name)
    return tracks_of(export.name, list(channels.values()), timestamps, table.values[:, 2:], given)


def _letters(unit: str) -> list[str]:
    return re.findall("[a-z]+", unit.lower())


def _length_among(units: list[str]) -> str:
    """The unit of a point's three columns, which a spreadsheet or an encoding may have mangled."""
    mended = ("mm" if _letters(unit) == ["mm"] else unit.strip() for unit in units)
    return next(filter(millimetres_per, mended), "")


def _unit_in_place_of(unit: str, export: Export, given: Given) -> str:
    """Vicon writes mm. Only a unit that still has letters may mean something else."""
    if _letters(unit) and not given.unit:
        raise RecordingError(
            f"{export.name} gives positions in {unit!r}, which is no known unit. If they are in "
            "mm, cm or m, say which with `motion_unit`. Otherwise export it again."
        )
    return given.unit or "mm"
