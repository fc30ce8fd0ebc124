"""Reading the controls that a live session recorded in an XDF file."""

import msgspec
import numpy as np

from rtdecode._core.arrays import Array
from rtdecode.recordings.controls import STREAM_TYPE, Control
from rtdecode.recordings.signal_formats.xdf_chunks import XdfIndex


def read_controls(index: XdfIndex, ecog: int, timestamps: Array) -> tuple[Control, ...]:
    """`timestamps` are the ECoG's raw ones. Raises `msgspec.DecodeError` if a line is malformed."""
    import pyxdf

    numbers = [n for n, stream in index.streams.items() if stream.description.type == STREAM_TYPE]
    if not numbers or ecog != min(index.streams):  # the stream that was decoded comes first
        return ()
    streams, _ = pyxdf.load_xdf(
        index.excerpt([ecog, numbers[0]], hollow=[ecog]),
        select_streams=numbers[0],
        synchronize_clocks=False,
        dejitter_timestamps=False,
    )
    lines = [row[0] for row in streams[0]["time_series"] if row[0]]
    controls = [msgspec.json.decode(line, type=Control) for line in lines]
    if index.damaged:  # then the counts are off by the samples that were lost
        controls = [_placed_by_time(control, timestamps) for control in controls]
    return tuple(controls)


def _placed_by_time(control: Control, timestamps: Array) -> Control:
    if control.after is None:
        return control
    nearest = int(np.abs(timestamps - control.after).argmin())
    return msgspec.structs.replace(control, n_samples=nearest + 1)
