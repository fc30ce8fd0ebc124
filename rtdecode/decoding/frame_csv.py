"""Frames as CSV: time, status, confidence, and a column for each coordinate.

With `velocity`, a column for the velocity of each coordinate follows. Last, for a model with
states, come the state and the count of presses.
"""

from collections.abc import Iterable, Sequence

import msgspec
import numpy as np

from rtdecode._core.arrays import Array, row_blocks
from rtdecode._core.files import PathLike, as_text, atomic_file, csv_lines
from rtdecode._core.frame import Frame
from rtdecode.decoding.offline import Decoded
from rtdecode.model.model import Model


def velocity_label(coordinate: str) -> str:
    return f"{coordinate}_velocity"


def header_line(
    coordinates: Sequence[str], velocity: bool = False, has_states: bool = False
) -> bytes:
    if velocity:
        coordinates = [*coordinates, *map(velocity_label, coordinates)]
    names = ["time", "status", "confidence", *map(as_text, coordinates)]
    return csv_lines([names + ["state", "presses"] * has_states])


def frame_lines(frames: Sequence[Frame], velocity: bool = False, has_states: bool = False) -> bytes:
    def values(frame: Frame) -> Array:
        return np.append(frame.position, frame.velocity) if velocity else frame.position

    lines = _lines(_cells(f.time, f.status, f.confidence, values(f)) for f in frames)
    return _with_states(lines, ((f.state, f.presses) for f in frames)) if has_states else lines


def write_csv(
    decoded: Decoded, model: Model, path: PathLike, force: bool, velocity: bool = False
) -> None:
    values = np.hstack([decoded.position, decoded.velocity]) if velocity else decoded.position
    with atomic_file(path, force) as file:
        file.write(header_line(model.coordinates, velocity, bool(model.states)))
        for rows in row_blocks(len(decoded.time), 100 * len(model.coordinates)):
            columns = (
                decoded.time[rows].tolist(),
                decoded.status[rows].tolist(),
                decoded.confidence[rows].tolist(),
            )
            lines = _lines(map(_cells, *columns, values[rows]))
            if model.states:
                lines = _with_states(
                    lines, zip(decoded.state[rows], decoded.presses[rows], strict=True)
                )
            file.write(lines)


def _with_states(lines: bytes, states: Iterable[tuple[str, int]]) -> bytes:
    """A state's name is the user's text, and so may need the quotes of CSV."""
    endings = csv_lines((as_text(state), presses) for state, presses in states).splitlines(True)
    return b"".join(map(b",".join, zip(lines.splitlines(), endings, strict=True)))


def _cells(time: float, status: str, confidence: float, values: Array) -> list[object]:
    return [float(time), status, round(float(confidence), 4), *values.tolist()]


def _lines(rows: Iterable[list[object]]) -> bytes:
    """A row in JSON is one in CSV, but for brackets and quotes. It is ten times as fast."""
    return msgspec.json.Encoder().encode_lines(rows).translate(None, b'[]"')
