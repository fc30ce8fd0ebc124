"""Reading XDF files, such as LabRecorder's and our own."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import RecordingError
from rtdecode._core.words import listed
from rtdecode.recordings.recording import Recording, Track, told_apart
from rtdecode.recordings.signal_formats.xdf_chunks import StreamIndex, XdfIndex
from rtdecode.recordings.signal_formats.xdf_samples import SamplesOnDisk

IN_MEMORY_BYTES = 2**29  # ECoG larger than this stays on disk


def read_xdf(path: Path, stream: str | None = None) -> Recording:
    """`stream` picks the ECoG by name, or by "#" and its number, if several could be it."""
    index = XdfIndex.of(path)
    numeric = {
        number: found
        for number, found in index.streams.items()
        if found.description.is_numeric and found.n_samples and not found.description.decoded
    }
    number = _ecog_number(index, numeric, stream)
    ecog = numeric[number]
    inputs = ecog.description.inputs()
    outputs = {
        n: found.description.outputs(beside_inputs=n == number)
        for n, found in numeric.items()
        if n == number or not found.description.is_brain
    }
    try:
        samples = SamplesOnDisk(path, ecog)
        loaded = _load(index, list(outputs), number, samples.timestamps)
    except Exception as error:  # pyxdf raises whatever its parsing meets
        raise RecordingError(
            f"{path} is damaged inside ({error}). Restore it from a copy."
        ) from error
    shape = len(loaded[number]["time_stamps"]), len(ecog.description.channels)
    on_disk = math.prod(shape) * samples.dtype.itemsize > IN_MEMORY_BYTES
    beside = sorted({column for output in outputs[number] for column in output.columns})
    held = samples.load(shape[0], beside if on_disk else range(shape[1]))

    tracks = []
    for n, found_outputs in outputs.items():
        for output in found_outputs:
            columns = np.array(output.columns)
            if n == number:
                raw = held[:, np.searchsorted(beside, columns) if on_disk else columns]
            else:
                raw = loaded[n]["time_series"][:, columns]
            with np.errstate(all="ignore"):
                track = Track(output.target, loaded[n]["time_stamps"], raw * output.scale)
            tracks.append((numeric[n].description.name, track))

    notes = inputs.notes
    recording = Recording(
        name=path.name,
        rate=ecog.description.rate,
        channels=inputs.names,
        timestamps=loaded[number]["time_stamps"],
        samples=samples if on_disk else held,
        columns=inputs.columns,
        scale=inputs.scale,
        tracks=told_apart(tracks),
        named=inputs.named,
        simulated=ecog.description.simulated,
    )
    if index.end < index.size:
        notes.append(
            f"{path.name} is cut short or damaged: {recording.seconds:.1f} s were read, and the "
            f"last {index.size - index.end:,} of its {index.size:,} bytes were not."
        )
    return replace(recording, notes=tuple(notes))


def _ecog_number(index: XdfIndex, numeric: dict[int, StreamIndex], name: str | None) -> int:
    regular = {n: s.description for n, s in numeric.items() if 0 < s.description.rate < np.inf}
    if name is None:
        matches = [n for n, description in regular.items() if description.is_brain]
    else:
        matches = [n for n, description in regular.items() if name in (description.name, f"#{n}")]
    if len(matches) == 1:
        return matches[0]
    if not regular:
        damage = ", and it is cut short or damaged" if index.end < index.size else ""
        raise RecordingError(
            f"{index.path} has no regularly sampled stream with samples in it{damage}. "
            "Check that the amplifier was being recorded."
        )
    candidates = [
        f"#{n} {d.name} ({d.type}, {len(d.channels)} channels, {d.rate:g} Hz)"
        for n, d in regular.items()
        if n in matches or not matches
    ]
    trouble = (
        "several streams that could be the ECoG" if matches else f"no stream {name or 'of ECoG'}"
    )
    raise RecordingError(
        f"{index.path} has {trouble}. Pick one with `stream`, by its name or as '#NUMBER': "
        f"{listed(candidates, 16)}."
    )


def _load(
    index: XdfIndex, numbers: list[int], ecog: int, timestamps: Array
) -> dict[int, dict[str, Any]]:
    """pyxdf reads the other streams, and synchronises their clocks and the ECoG's `timestamps`."""
    import pyxdf

    def fill_in(values: Array, stamps: Array, header: Any, n: int) -> tuple[Array, Array, Any]:
        if n == ecog:
            return np.empty((len(timestamps), 0)), timestamps, header
        return values, stamps, header

    with np.errstate(all="ignore"):  # removing jitter would also hide lost samples
        streams, _ = pyxdf.load_xdf(
            index.excerpt(numbers, hollow=ecog), on_chunk=fill_in, dejitter_timestamps=False
        )
    loaded = {stream["info"]["stream_id"]: stream for stream in streams}
    for n in numbers:
        # pyxdf skips what it cannot parse, and may drop one last sample that it distrusts.
        if len(loaded[n]["time_stamps"]) < index.streams[n].n_samples - 1:
            raise ValueError("some chunks do not hold what they declare")
    return loaded
