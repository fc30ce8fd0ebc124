"""Frames as CSV: time, status, confidence, and a column for each coordinate.

With `velocity`, a column for the velocity of each coordinate follows.
"""

from collections.abc import Iterable, Sequence

import msgspec
import numpy as np

from rtdecode._core.arrays import Array, row_blocks
from rtdecode._core.files import PathLike, atomic_file
from rtdecode._core.frame import Frame
from rtdecode._core.spreadsheets import as_text, csv_lines
from rtdecode.decoding.offline import Decoded


def velocity_label(coordinate: str) -> str:
    return f"{coordinate}_velocity"


def header_line(coordinates: Sequence[str], velocity: bool = False) -> bytes:
    if velocity:
        coordinates = [*coordinates, *map(velocity_label, coordinates)]
    return csv_lines([["time", "status", "confidence", *map(as_text, coordinates)]])


def frame_lines(frames: Iterable[Frame], velocity: bool = False) -> bytes:
    def values(frame: Frame) -> Array:
        return np.append(frame.position, frame.velocity) if velocity else frame.position

    return _lines(_cells(f.time, f.status, f.confidence, values(f)) for f in frames)


def write_csv(
    decoded: Decoded,
    coordinates: Sequence[str],
    path: PathLike,
    force: bool,
    velocity: bool = False,
) -> None:
    values = np.hstack([decoded.position, decoded.velocity]) if velocity else decoded.position
    with atomic_file(path, force) as file:
        file.write(header_line(coordinates, velocity))
        for rows in row_blocks(len(decoded.time), 100 * len(coordinates)):
            columns = (
                decoded.time[rows].tolist(),
                decoded.status[rows].tolist(),
                decoded.confidence[rows].tolist(),
            )
            file.write(_lines(map(_cells, *columns, values[rows])))


def _cells(time: float, status: str, confidence: float, values: Array) -> list[object]:
    return [float(time), status, round(float(confidence), 4), *values.tolist()]


def _lines(rows: Iterable[list[object]]) -> bytes:
    """A row in JSON is one in CSV, but for brackets and quotes. It is ten times as fast."""
    return msgspec.json.Encoder().encode_lines(rows).translate(None, b'[]"')
