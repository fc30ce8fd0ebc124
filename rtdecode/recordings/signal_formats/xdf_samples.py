"""A numeric stream's samples in an XDF file, read a block at a time.

pyxdf would hold them all, and takes a Python step for each, which costs as much as decoding it.
A sample is a flag, an 8-byte timestamp unless the flag is 0, and then its values.
"""

from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rtdecode._core.arrays import Array
from rtdecode.recordings.clock import is_time
from rtdecode.recordings.description import FORMATS
from rtdecode.recordings.samples import SamplesInFile
from rtdecode.recordings.signal_formats.xdf_chunks import StreamIndex, find_values


class SamplesOnDisk(SamplesInFile):
    """A numeric stream that is read as it is sliced. `timestamps` are on its own clock.

    Samples with no usable timestamp are left out, and counted in `n_untimed`.
    """

    def __init__(self, path: Path, stream: StreamIndex) -> None:
        description = stream.description
        self.dtype = np.dtype(FORMATS[description.format])
        self._path, self._width = path, len(description.channels) * self.dtype.itemsize
        places, stamps, stamped = [], [], []
        with path.open("rb") as file:
            for chunk in stream.chunks:
                file.seek(chunk.samples_start)
                body = np.frombuffer(file.read(chunk.stop - chunk.samples_start), np.uint8)
                at, has_stamp = np.empty(chunk.n_samples, np.int64), np.empty(chunk.n_samples, bool)
                if not find_values(body, self._width, at, has_stamp):
                    raise ValueError("a chunk does not hold the samples that it declares")
                if chunk.follows_damage:  # the next samples cannot be timed from earlier ones
                    places.append(np.array([-1]))
                    stamps.append(np.array([np.nan]))
                    stamped.append(np.array([True]))
                places.append(chunk.samples_start + at)
                stamps.append(body[at[has_stamp, None] + np.arange(-8, 0)].view("<f8")[:, 0])
                stamped.append(has_stamp)
        timestamps = _deduced(np.concatenate(stamps), np.concatenate(stamped), description.rate)
        timed = is_time(timestamps)
        self._places, self.timestamps = np.concatenate(places)[timed], timestamps[timed]
        self.n_untimed = stream.n_samples - len(self.timestamps)
        self.n_rows = len(self.timestamps)

    def read(self, start: int, stop: int) -> Array:
        first, last = (places := self._places[start:stop])[[0, -1]]
        raw = np.fromfile(self._path, np.uint8, last + self._width - first, offset=first)
        return np.asarray(sliding_window_view(raw, self._width)[places - first].view(self.dtype))


def _deduced(stamps: Array, stamped: Array, rate: float) -> Array:
    """A sample with no timestamp comes one period after the one before it, or with it."""
    rows = np.arange(len(stamped))
    since = rows - np.maximum.accumulate(np.where(stamped, rows, -1))
    with np.errstate(all="ignore"):
        elapsed = since / rate if rate > 0 else 0.0
        return np.asarray(np.append(0.0, stamps)[np.cumsum(stamped)] + elapsed)
