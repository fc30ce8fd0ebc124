"""Reading XDF files, such as LabRecorder's and our own."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rtdecode.arrays import Array
from rtdecode.errors import RecordingError
from rtdecode.recordings.channels import listed
from rtdecode.recordings.recording import Recording, Track, told_apart
from rtdecode.recordings.xdf_chunks import SamplesOnDisk, StreamIndex, XdfIndex

IN_MEMORY_BYTES = 2**29  # ECoG larger than this stays on disk


def read_xdf(path: Path, stream: str | None = None) -> Recording:
    """`stream` is the ECoG's name, or "#" and its number, where that is not plain."""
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
    on_disk = sum(stop - start for start, stop in ecog.chunks) > IN_MEMORY_BYTES

    def drop_inputs(values: Array, stamps: Array, header: Any, n: int) -> tuple[Array, Array, Any]:
        if n == number:
            values = np.delete(values, inputs.columns, axis=1)
        return values, stamps, header

    loaded = _load(index, list(outputs), drop_inputs if on_disk else None)
    tracks = []
    for n, found_outputs in outputs.items():
        for output in found_outputs:
            columns = np.array(output.columns)
            if on_disk and n == number:
                columns -= np.searchsorted(inputs.columns, columns)
            with np.errstate(all="ignore"):
                values = loaded[n]["time_series"][:, columns] * output.scale
            track = Track(output.target, loaded[n]["time_stamps"], values)
            tracks.append((numeric[n].description.name, track))

    notes = inputs.notes
    recording = Recording(
        name=path.name,
        rate=ecog.description.rate,
        channels=inputs.names,
        timestamps=loaded[number]["time_stamps"],
        samples=SamplesOnDisk(path, ecog) if on_disk else loaded[number]["time_series"],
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
        f"{index.path} has {trouble}. Pick one with --stream NAME or --stream '#NUMBER': "
        f"{listed(candidates, 16)}."
    )


def _load(index: XdfIndex, numbers: list[int], on_chunk: Any) -> dict[int, dict[str, Any]]:
    try:
        streams = index.load(select_streams=numbers, on_chunk=on_chunk)
        loaded = {stream["info"]["stream_id"]: stream for stream in streams}
        for n in numbers:
            # pyxdf skips what it cannot parse, and may drop one last sample that it distrusts.
            if len(loaded[n]["time_stamps"]) < index.streams[n].n_samples - 1:
                raise ValueError("some chunks do not hold what they declare")
    except Exception as error:  # pyxdf raises whatever its parsing meets
        raise RecordingError(
            f"{index.path} is damaged inside ({error}). Restore it from a copy."
        ) from error
    return loaded
