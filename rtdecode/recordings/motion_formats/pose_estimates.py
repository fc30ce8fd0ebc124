"""Points that were found in video: DeepLabCut's CSV and HDF5, and Anipose's CSV."""

import io
import pickle
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import InputError, RecordingError
from rtdecode.recordings.channel_kinds import Channel
from rtdecode.recordings.extras import import_extra
from rtdecode.recordings.motion_formats.export import Export, cell_at
from rtdecode.recordings.motion_formats.tracks import Given, Motion, tracks_of
from rtdecode.recordings.outputs import VALUE

Heading = Sequence[str]  # the scorer, perhaps an individual, the body part and the coordinate


def read_deeplabcut(export: Export, given: Given) -> Motion | None:
    last = export.find(lambda cell: cell == "coords")
    if not last or export.cells(last - 1)[0].lower() != "bodyparts":
        return None
    has_individuals = last > 1 and export.cells(last - 2)[0].lower() == "individuals"
    rows = [export.cells(place) for place in range(last - (2 if has_individuals else 1), last + 1)]
    headings = [["", *(cell_at(row, c) for row in rows)] for c in range(1, len(rows[-1]))]
    channels = _channels(headings)
    labels = ["the frame", *(channel.label for channel in channels.values())]
    table = export.numbers(export.rows_after(last), [0, *(c + 1 for c in channels)], labels)
    return _motion(export.name, list(channels.values()), table.values, given)


def read_deeplabcut_hdf5(path: Path, given: Given) -> Motion:
    """It is a pandas table. pandas itself would run any code that is pickled in the file."""
    h5py = import_extra("h5py", path)
    try:
        with h5py.File(path, "r") as file:
            groups = [group for group in file.values() if "pandas_type" in group.attrs]
            if not groups:
                raise ValueError("it holds no pandas table")
            read = _appendable_table if "table" in groups[0] else _fixed_table
            headings, frames, values = read(groups[0])
            channels = _channels(headings)
    except Exception as error:  # h5py and pickle each fail in many ways
        raise RecordingError(
            f"{path} cannot be read as DeepLabCut's HDF5 ({error}). Export it as CSV."
        ) from error
    rows = np.column_stack([frames, values[:, list(channels)]])
    return _motion(path.name, list(channels.values()), rows, given)


def read_anipose(export: Export, given: Given) -> Motion | None:
    """Beside each point are its error, cameras and score. The last columns describe the axes."""
    for place, (_, cells) in enumerate(export.head):
        names = [cell.lower() for cell in cells]
        if any(re.fullmatch(r".+[\W_]ncams|m[\W_]00", name) for name in names):
            if "fnum" not in names:
                raise export.refusal("it has Anipose's columns, but not the frames' numbers, fnum")
            columns = [c for c, n in enumerate(names) if re.search(r"[\W_]([xyz]|ncams|score)$", n)]
            channels = [Channel(cells[c]) for c in columns]
            table = export.numbers(
                export.rows_after(place),
                [names.index("fnum"), *columns],
                ["fnum", *(channel.label for channel in channels)],
            )
            # With too few cameras their number is left empty, and a filter fills the point in.
            counts = [c for c, name in enumerate(table.names) if name.lower().endswith("ncams")]
            table.values[:, counts] = np.nan_to_num(table.values[:, counts])
            return _motion(export.name, channels, table.values, given)
    return None


def _motion(name: str, channels: list[Channel], rows: Array, given: Given) -> Motion:
    """Each row begins with the number of its frame in the video."""
    if given.unit and all(channel.unit == "px" for channel in channels):
        raise InputError(
            f"{name} has points in one camera's picture, which are in pixels, not {given.unit}. "
            "Leave out `motion_unit`."
        )
    timestamps = given.times_of(rows[:, 0], name)
    return Motion(tracks_of(name, channels, timestamps, rows[:, 1:], given), has_own_rate=False)


def _channels(headings: Sequence[Heading]) -> dict[int, Channel]:
    """By column. Points in one camera's picture are two single channels, in pixels."""
    several = len({heading[1] for heading in headings if len(heading) > 3 and heading[1]}) > 1
    is_flat = not any(heading[-1].lower() == "z" for heading in headings)
    channels = {}
    for c, (*_, individual, part, coordinate) in enumerate(headings):
        name, coordinate = f"{individual}:{part}" if several else part, coordinate.lower()
        if coordinate == "likelihood" or (coordinate in ("x", "y") and is_flat):
            channels[c] = Channel(f"{name}_{coordinate}", VALUE, "px", name)
        elif coordinate in ("x", "y", "z"):
            channels[c] = Channel(f"{name}_{coordinate}", f"Position{coordinate}", marker=name)
    return channels


class _PlainUnpickler(pickle.Unpickler):
    """Builds lists, tuples and text, and imports nothing."""

    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"its column names refer to {module}.{name}")


def _appendable_table(group: Any) -> tuple[list[Heading], Array, Array]:
    table = group["table"]
    blocks = [name for name in table.dtype.names if name.startswith("values_block_")]
    headings = [
        heading
        for block in blocks
        for heading in _PlainUnpickler(io.BytesIO(table.attrs[f"{block}_kind"])).load()
    ]
    rows = table[()]
    return headings, rows["index"].astype(float), np.column_stack([rows[b] for b in blocks])


def _fixed_table(group: Any) -> tuple[list[Heading], Array, Array]:
    headings: list[Heading] = []
    blocks = [f"block{n}" for n in range(group.attrs["nblocks"])]
    for block in blocks:
        levels = [
            [
                name.decode()
                for name in group[f"{block}_items_level{n}"][()][
                    group[f"{block}_items_label{n}"][()]
                ]
            ]
            for n in range(group.attrs[f"{block}_items_nlevels"])
        ]
        headings += zip(*levels, strict=True)
    values = np.column_stack([group[f"{block}_values"][()] for block in blocks])
    return headings, group["axis1"][()].astype(float), values
