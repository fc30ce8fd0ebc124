"""The TSV of Qualisys Track Manager: rows of settings, and then markers or rigid bodies in mm."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from rtdecode._core.errors import RecordingError
from rtdecode.recordings.events import Event
from rtdecode.recordings.motion_formats.export import Export, cell_at
from rtdecode.recordings.motion_formats.tracks import (
    Given,
    Motion,
    cut_short_notes,
    marker_channels,
    numbered_apart,
    tracks_of,
)
from rtdecode.recordings.table import Row, number_in

_COLUMNS_OF_A_BODY = 16  # a position, three angles, a residual and a rotation matrix


def read_qualisys(export: Export, given: Given) -> Motion | None:
    first = export.find(lambda cell: cell == "no_of_frames")
    if first is None:
        return None
    settings: dict[str, list[str]] = {}
    events, headings, header_ends = [], [], 0
    for line, cells in export.rows_after(first - 1):
        key = cells[0].strip().upper()
        if key == "EVENT":  # its name, frame and time
            events.append(Event(number_in(cell_at(cells, 3)), 0.0, cell_at(cells, 1), "EVENT"))
        elif key == "FRAME" or re.fullmatch(r"(.*[ _])?X", key):
            headings = [cell.strip().lower() for cell in cells]
        elif re.fullmatch(r"[A-Z]+(_[A-Z0-9]+)+|FREQUENCY|DESCRIPTION", key):
            settings[key] = [cell.strip() for cell in cells[1:]]
        elif key or any(cells):
            break
        header_ends = line if key else header_ends
    return _motion(export, given, settings, headings, header_ends, tuple(events))


def _motion(
    export: Export,
    given: Given,
    settings: dict[str, list[str]],
    headings: list[str],
    header_ends: int,
    events: tuple[Event, ...],
) -> Motion:
    def setting(key: str) -> str:
        return cell_at(settings.get(key, []), 0)

    is_triggered, has_bodies = setting("FREQUENCY").upper() == "EXT", "BODY_NAMES" in settings
    if not (rate := given.rate if is_triggered else export.rate_in(setting("FREQUENCY"))):
        raise RecordingError(
            f"{export.name} was timed by an external trigger. Give its rate with `motion_rate`."
        )
    count = number_in(setting("NO_OF_BODIES" if has_bodies else "NO_OF_MARKERS"))
    if not count >= 1 or setting("DATA_INCLUDED")[:2] not in ("", "3D", "6D"):
        raise export.refusal("it holds neither 3-D markers nor rigid bodies")
    listed = settings.get("BODY_NAMES" if has_bodies else "MARKER_NAMES", [])
    names = numbered_apart([cell_at(listed, i) for i in range(min(int(count), len(listed) + 999))])

    def rows() -> Iterator[Row]:
        return (row for row in export.rows_after(-1) if row[0] > header_ends)

    # The columns of frames and times, and the row that names the columns, are both optional.
    if headings:
        has_frames = headings[0] == "frame"
        starts = [c for c, heading in enumerate(headings) if re.fullmatch(r"(.*[ _])?x", heading)]
        if len(starts) != len(names):
            raise export.refusal(f"it names {len(names)} points, and has columns for {len(starts)}")
        if odd := [c for c in starts if [h[-1:] for h in headings[c + 1 : c + 3]] != ["y", "z"]]:
            raise export.refusal(f"its column {headings[odd[0]]!r} is not followed by Y and Z")
    else:
        has_frames = _begin_with_frames(rows(), rate)
        starts = _starts_without_headings(export, rows(), has_frames, has_bodies, len(names))
    channels = [channel for name in names for channel in marker_channels(name, "mm")]
    columns = [0, *(start + axis for start in starts for axis in range(3))]
    table = export.numbers(rows(), columns, ["Frame", *(channel.label for channel in channels)])

    frames = table.values[:, 0] - 1 if has_frames else table.places
    timestamps = Given(rate).times_of(frames, export.name)
    tracks = tuple(
        replace(t, values=np.where((t.values == 0).all(axis=1)[:, None], np.nan, t.values))
        for t in tracks_of(export.name, channels, timestamps, table.values[:, 1:], given)
    )
    n_read = len(timestamps) if has_frames else int(table.places[-1]) + 1
    notes = cut_short_notes(export.name, n_read, number_in(setting("NO_OF_FRAMES")))
    return Motion(tracks, events, notes, up="z")


def _starts_without_headings(
    export: Export, rows: Iterator[Row], has_frames: bool, has_bodies: bool, n_points: int
) -> list[int]:
    """Each point's first column. An empty column may stand between two rigid bodies."""
    filled = {c for _, cells in islice(rows, 100) for c, cell in enumerate(cells) if cell.strip()}
    first, step = 2 if has_frames else 0, _COLUMNS_OF_A_BODY if has_bodies else 3
    if has_bodies and first + step not in filled:
        step += 1
    if max(filled, default=0) >= first + step * n_points:
        raise RecordingError(
            f"{export.name} has {max(filled) + 1} columns with no headings, which is more than its "
            f"{n_points} points need. Export it again, with 'Write column header' ticked."
        )
    return [first + step * i for i in range(n_points)]


def _begin_with_frames(rows: Iterator[Row], rate: float) -> bool:
    """Whether the first two columns count frames and seconds."""
    filled = (cells for _, cells in rows if any(cells))
    pairs = [[number_in(cell_at(cells, c)) for c in (0, 1)] for cells in islice(filled, 3)]
    steps = np.diff(np.reshape(pairs, (-1, 2)), axis=0)
    return len(steps) > 0 and np.allclose(steps, [1, 1 / rate], rtol=0, atol=1e-3)
