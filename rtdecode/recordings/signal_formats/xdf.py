"""Reading XDF files, such as LabRecorder's and our own."""

import math
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import RecordingError
from rtdecode._core.words import listed
from rtdecode.recordings.clock import is_time
from rtdecode.recordings.events import Event, in_order
from rtdecode.recordings.operator_log import with_marks
from rtdecode.recordings.recording import Recording, Track, told_apart
from rtdecode.recordings.signal_formats.xdf_chunks import StreamIndex, XdfIndex
from rtdecode.recordings.signal_formats.xdf_controls import read_controls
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
    texts = {
        n: found.description.name
        for n, found in index.streams.items()
        if not found.description.is_numeric and found.n_samples and not found.description.decoded
    }
    try:
        samples = SamplesOnDisk(path, ecog)
        loaded = _load(index, [*outputs, *texts], number, samples.timestamps)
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
        for output in found_outputs if len(loaded[n]["time_stamps"]) else ():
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
        events=in_order(
            Event(onset, 0.0, " ".join(filter(None, row)), source)
            for n, source in texts.items()
            for onset, row in zip(loaded[n]["time_stamps"], loaded[n]["time_series"], strict=True)
            if any(row)
        ),
    )
    try:
        recording = replace(recording, controls=read_controls(index, number, samples.timestamps))
    except msgspec.DecodeError as error:
        notes.append(
            f"The holds and output settings in {path.name} are damaged ({error}), and are not "
            "applied. Restore it from a copy."
        )
    for n, stream_read in loaded.items():
        if n_untimed := samples.n_untimed if n == number else stream_read["n_untimed"]:
            notes.append(
                f"In {path.name}, {n_untimed:,} of the samples of "
                f"{index.streams[n].description.name} have no usable timestamp, and are read as a "
                "gap."
            )
    if index.damaged:
        notes.append(_damage_note(index, ecog))
    if index.end < index.size:
        notes.append(
            f"{path.name} is cut short or damaged: {recording.seconds:.1f} s were read, and the "
            f"last {index.size - index.end:,} of its {index.size:,} bytes were not."
        )
    return with_marks(replace(recording, notes=tuple(notes)))


def _damage_note(index: XdfIndex, ecog: StreamIndex) -> str:
    def seconds_before(place: int) -> float:
        return sum(c.n_samples for c in ecog.chunks if c.stop <= place) / ecog.description.rate

    places = [f"{seconds_before(start):.1f} s" for start, _ in index.damaged]
    n_bytes = sum(stop - start for start, stop in index.damaged)
    return (
        f"{index.path.name} is damaged after {listed(places)} of its ECoG: {n_bytes:,} bytes were "
        "skipped, and what they held is read as a gap. Restore it from a copy, if there is one."
    )


def _ecog_number(index: XdfIndex, numeric: dict[int, StreamIndex], name: str | None) -> int:
    regular = {n: s.description for n, s in numeric.items() if 0 < s.description.rate < np.inf}
    if name is None:
        matches = [n for n, description in regular.items() if description.is_brain]
    else:
        matches = [n for n, description in regular.items() if name in (description.name, f"#{n}")]
    if len(matches) == 1:
        return matches[0]
    if not regular:
        damage = (
            ", and it is cut short or damaged" if index.end < index.size or index.damaged else ""
        )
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
    """pyxdf reads the other streams, and synchronises their clocks and the ECoG's `timestamps`.

    Samples with no usable timestamp are left out, and counted in each stream's "n_untimed".
    """
    import pyxdf

    # The excerpt's own untimed samples, which stand for damage, do not count.
    n_untimed = {n: -sum(c.follows_damage for c in index.streams[n].chunks) for n in numbers}

    def fill_in(values: Any, stamps: Array, header: Any, n: int) -> tuple[Any, Array, Any]:
        if n == ecog:
            return np.empty((len(timestamps), 0)), timestamps, header
        timed = is_time(stamps)
        n_untimed[n] += int((~timed).sum())
        kept = list(compress(values, timed)) if isinstance(values, list) else values[timed]
        return kept, stamps[timed], header

    with np.errstate(all="ignore"):  # removing jitter would also hide lost samples
        streams, _ = pyxdf.load_xdf(
            index.excerpt(numbers, hollow=ecog), on_chunk=fill_in, dejitter_timestamps=False
        )
    loaded = {stream["info"]["stream_id"]: stream for stream in streams}
    for n in numbers:
        loaded[n]["n_untimed"] = n_untimed[n]
        expected = len(timestamps) if n == ecog else index.streams[n].n_samples - n_untimed[n]
        # pyxdf skips what it cannot parse, and may drop one last sample that it distrusts.
        if len(loaded[n]["time_stamps"]) < expected - 1:
            raise ValueError("some chunks do not hold what they declare")
    return loaded
