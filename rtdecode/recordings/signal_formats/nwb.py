"""Neurodata Without Borders: an ElectricalSeries, and the other time series as targets."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.channels import default_names
from rtdecode._core.errors import RecordingError
from rtdecode._core.targets import Target
from rtdecode._core.words import listed
from rtdecode.recordings import clock
from rtdecode.recordings.extras import import_extra
from rtdecode.recordings.recording import Recording, Track, told_apart
from rtdecode.recordings.units import millimetres_per

MAX_TARGET_COLUMNS = 64
MAX_TARGET_VALUES = 2**27


def read_nwb(path: Path, stream: str | None) -> Recording:
    pynwb = import_extra("pynwb", path)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about schema versions, which users cannot mend
            return _read(pynwb, pynwb.NWBHDF5IO(path, "r"), path, stream)
    except RecordingError:
        raise
    except Exception as error:  # h5py and hdmf each fail in many ways
        raise RecordingError(
            f"pynwb cannot read {path} ({error}). Restore it from a copy."
        ) from error


def _read(pynwb: Any, file: Any, path: Path, stream: str | None) -> Recording:
    series = [o for o in file.read().objects.values() if isinstance(o, pynwb.TimeSeries)]
    series.sort(key=_place)
    electrical = [s for s in series if isinstance(s, pynwb.ecephys.ElectricalSeries)]
    candidates = [s for s in electrical if not isinstance(s, pynwb.ecephys.SpikeEventSeries)]
    matches = [s for s in candidates if stream in (None, s.name, _place(s))]
    if len(matches) != 1:
        named = f" named {stream}" if stream else ""
        raise RecordingError(
            f"{path} has {len(matches)} ElectricalSeries{named}, and "
            f"one is needed. Pick it with `stream`, from: {listed(list(map(_place, candidates)))}."
        )
    ecog = matches[0]
    n_channels = int(np.prod(ecog.data.shape[1:]))
    electrodes = ecog.electrodes.table

    def column(*names: str) -> Array | None:
        found = [name for name in names if name in electrodes.colnames]
        return np.asarray(electrodes[found[0]][:])[ecog.electrodes.data[:]] if found else None

    labels, good, bad = column("label", "channel_name"), column("good"), column("bad")
    channels = default_names(n_channels) if labels is None else tuple(map(str, labels))
    if len(channels) != n_channels or n_channels > ecog.data.shape[0]:
        raise ValueError(f"the shape {ecog.data.shape} is not (time, electrodes)")
    is_bad = (
        np.zeros(n_channels, bool)
        | (good is not None and good == 0)
        | (bad is not None and bad == 1)
    )
    per_channel = 1 if ecog.channel_conversion is None else np.asarray(ecog.channel_conversion[:])
    timestamps = np.asarray(ecog.get_timestamps()[:], float)
    return Recording(
        name=path.name,
        rate=float(ecog.rate or clock.rate_of(timestamps, path.name)),
        channels=channels,
        timestamps=timestamps,
        samples=_DatasetSamples(file, ecog.data),
        columns=np.arange(n_channels),
        scale=np.where(is_bad, np.nan, 1e6 * ecog.conversion * per_channel),  # NaN is masked
        tracks=told_apart(
            [
                (s.parent.name, track)
                for s in series
                if s not in electrical
                for track in _tracks(s, isinstance(s, pynwb.behavior.SpatialSeries))
            ]
        ),
        named=labels is not None,
        left_out={channels[c]: "marked bad" for c in np.flatnonzero(is_bad)},
    )


def _place(series: Any) -> str:
    return f"{series.parent.name}/{series.name}"


def _tracks(series: Any, is_spatial: bool) -> list[Track]:
    """The targets in a series. Images, text and sound give none: too large, or not numbers."""
    data = series.data
    if getattr(data, "ndim", 0) not in (1, 2) or data.dtype.kind not in "iufb":
        return []
    if not 0 < data.size <= min(MAX_TARGET_VALUES, MAX_TARGET_COLUMNS * len(data)):
        return []
    values = np.asarray(data[:], float).reshape(len(data), -1) * series.conversion + series.offset
    timestamps, unit = np.asarray(series.get_timestamps()[:], float), series.unit
    if len(timestamps) != len(values):
        raise ValueError(f"{series.name} has {len(values)} values and {len(timestamps)} timestamps")
    if millimetres := millimetres_per(unit):
        values, unit = values * millimetres, "mm"
    if values.shape[1] == 3 and (is_spatial or millimetres):
        return [Track(Target(series.name, True, unit), timestamps, values)]
    width = values.shape[1]
    endings = (
        [""] if width == 1 else ["_x", "_y"] if is_spatial and width == 2 else range(1, width + 1)
    )
    return [
        Track(Target(f"{series.name}{ending}", False, unit), timestamps, values[:, [c]], is_spatial)
        for c, ending in enumerate(endings)
    ]


class _DatasetSamples:
    """Keeps the file open for as long as its samples may be read."""

    def __init__(self, file: Any, dataset: Any) -> None:
        self._file, self._dataset = file, dataset

    def __getitem__(self, rows: slice) -> Array:
        block = np.asarray(self._dataset[rows])
        return block.reshape(len(block), -1)
