"""Reading XDF files, such as LabRecorder's and our own."""

import gzip
import math
import shutil
import tempfile
import weakref
import zlib
from contextlib import suppress
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import RecordingError
from rtdecode._core.limits import MAX_UNZIPPED_BYTES
from rtdecode._core.words import listed
from rtdecode.recordings import controls
from rtdecode.recordings.assembly import assembled, signals_in, tracks_and_triggers
from rtdecode.recordings.clock import is_time
from rtdecode.recordings.controls import STREAM_TYPE, Control
from rtdecode.recordings.description import Description
from rtdecode.recordings.events import Event, code_events, in_order, marker_events
from rtdecode.recordings.extras import in_brief
from rtdecode.recordings.recording import Recording, told_apart
from rtdecode.recordings.samples import Samples, only_rows, whole_columns
from rtdecode.recordings.signal_formats.xdf_chunks import SamplesOnDisk, StreamIndex, XdfIndex
from rtdecode.recordings.signal_formats.xdf_writer import MAGIC

IN_MEMORY_BYTES = 2**29  # ECoG larger than this stays on disk

_OWN_TYPES = "rtdecode."  # how the types of the streams that we write beside the ECoG begin


def read_xdf(path: Path, stream: str | None = None) -> Recording:
    """`stream` picks the ECoG by name, or by "#" and its number, if several could be it."""
    with path.open("rb") as file:
        if file.read(len(MAGIC)) != MAGIC:
            raise RecordingError(
                f"{path} is empty or damaged: it does not begin as XDF. Restore it."
            )
    index = XdfIndex.of(path)
    recorded = {n: s for n, s in index.streams.items() if _is_measured(s.description)}
    numeric = {n: s for n, s in recorded.items() if s.description.is_numeric and s.n_samples}
    number = _ecog_number(index, numeric, stream)
    ecog = numeric[number]
    others = {
        n: found.description for n, found in recorded.items() if n != number and found.n_samples
    }
    try:
        wanted = sorted([number, *others])
        unpacked = {n: SamplesOnDisk(path, numeric[n]) for n in wanted if n in numeric}
        on_disk, loaded = unpacked[number], _load(index, wanted, unpacked)
    except Exception as error:  # pyxdf raises whatever its parsing meets
        raise RecordingError(
            f"{path} is damaged inside ({in_brief(error)}). Restore it from a copy."
        ) from error
    recording = _ecog_recording(path, ecog.description, on_disk, loaded[number]["time_stamps"])

    tracks = {number: list(recording.tracks)}
    events, unused = list(recording.events), list[str]()
    for n, description in others.items():
        timestamps, values = loaded[n]["time_stamps"], loaded[n]["time_series"]
        if description.is_numeric and len(timestamps):
            values = only_rows(unpacked[n], [slice(0, len(timestamps))])
            # A second amplifier's brain channels are no targets, but its other channels are.
            brain = description.inputs().columns.tolist() if description.is_brain else []
            columns = sorted(set(range(len(description.channels))) - set(brain))
            unused += [f"{description.name} ({len(brain)} channels)"] if brain else []
            signals = signals_in(values, timestamps, columns)
            tracks[n], triggers = tracks_and_triggers(
                description.channels, signals, description.name
            )
            events += [] if description.holds_events else triggers
        if description.holds_events:
            events += _stream_events(description, timestamps, values[:] if len(timestamps) else [])
    descriptions = {n: numeric[n].description for n in sorted(tracks)}
    ups = {d.up for n, d in descriptions.items() if any(t.target.is_marker for t in tracks[n])}
    recording = replace(
        recording,
        tracks=told_apart(
            [(d.name, track) for n, d in descriptions.items() for track in tracks[n]]
        ),
        events=in_order(events),
        simulated=ecog.description.simulated,
        subject=index.subject,
        date=index.date,
        up=ups.pop() if len(ups) == 1 else "",
    )

    notes = list(recording.notes)
    if unused:
        notes.append(
            f"The ECoG of {path.name} is {ecog.description.name}. The brain channels of "
            f"{listed(unused)} are not used. To use them instead, name their stream with `stream`."
        )
    try:
        recording = replace(recording, controls=read_controls(index, number, on_disk.timestamps))
    except msgspec.DecodeError as error:
        notes.append(
            f"The holds and output settings in {path.name} are damaged ({error}), and are not "
            "applied. Restore it from a copy."
        )
    with_samples = {found.description.name for found in recorded.values() if found.n_samples}
    notes += [
        f"In {path.name}, the stream {found.description.name} was recorded, but has no samples. "
        "Check that its source was sending."
        for found in recorded.values()
        if found.description.name not in with_samples and not found.description.holds_events
    ]
    for n, stream_read in loaded.items():
        if n_untimed := stream_read["n_untimed"]:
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
    return replace(recording, notes=tuple(notes))


def read_gzipped_xdf(path: Path, stream: str | None) -> Recording:
    """It is unpacked into a temporary folder, which lasts for as long as its samples are needed."""
    folder = Path(tempfile.mkdtemp(prefix="rtdecode-"))
    try:
        notes = _unpack(path, folder / path.name)
        recording = read_xdf(folder / path.name, stream)
    except BaseException as error:
        shutil.rmtree(folder, ignore_errors=True)
        if isinstance(error, RecordingError):
            raise RecordingError(str(error).replace(str(folder / path.name), str(path))) from error
        raise
    if isinstance(recording.samples, np.ndarray):
        shutil.rmtree(folder, ignore_errors=True)
    else:
        weakref.finalize(recording.samples, shutil.rmtree, folder, ignore_errors=True)
    return replace(recording, notes=(*recording.notes, *notes))


def _unpack(path: Path, unpacked: Path) -> list[str]:
    """Returns a note if the file is cut short."""
    try:
        with gzip.open(path) as source, unpacked.open("wb") as file, suppress(EOFError):
            if source.read(len(MAGIC)) != MAGIC:
                raise gzip.BadGzipFile("what it holds is not XDF")
            file.write(MAGIC)
            while block := source.read1(2**20):
                file.write(block)
                if file.tell() > MAX_UNZIPPED_BYTES:
                    raise RecordingError(
                        f"{path} unpacks to over {MAX_UNZIPPED_BYTES:,} bytes. Unpack it first."
                    )
            return []
    except (gzip.BadGzipFile, zlib.error) as error:
        raise RecordingError(f"{path} cannot be unpacked ({error}). Restore it.") from error
    return [f"{path.name} is cut short, and was unpacked as far as it goes."]


def _is_measured(description: Description) -> bool:
    """Our own frames and controls are not. A task's cursor and a log are."""
    if description.type == controls.STREAM_TYPE:
        return False
    is_ours = description.type.startswith(_OWN_TYPES)
    return is_ours or not (description.decoded and description.is_numeric)


def _ecog_recording(
    path: Path, description: Description, on_disk: SamplesOnDisk, timestamps: Array
) -> Recording:
    shape = len(timestamps), len(description.channels)
    samples: Samples = only_rows(on_disk, [slice(0, len(timestamps))])
    if len(timestamps) and math.prod(shape) * on_disk.dtype.itemsize <= IN_MEMORY_BYTES:
        samples = whole_columns(samples, range(shape[1]))
    rate, channels = description.rate, description.channels
    return assembled(path.name, rate, channels, timestamps, samples, source=description.name)


def _stream_events(description: Description, timestamps: Array, values: Any) -> list[Event]:
    """One for each sample, except that a stream with a rate repeats a code while it lasts."""
    name = description.name
    # Some declare the rate of their source's clock, and send a sample only when there is a code.
    steps = np.diff(timestamps)
    if description.is_numeric and len(steps) and 0 < steps.mean() * description.rate < 2:
        return [event for codes in values.T for event in code_events(timestamps, codes, name)]
    return marker_events(timestamps, values, name)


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
        brain = [n for n, d in regular.items() if d.is_brain and not d.type.startswith(_OWN_TYPES)]
        # "EPhys" could as well be muscle, so it counts only where nothing is more exact.
        matches = [n for n in brain if regular[n].type.lower() != "ephys"] or brain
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
    problem = (
        "several streams that could be the ECoG" if matches else f"no stream {name or 'of ECoG'}"
    )
    raise RecordingError(
        f"{index.path} has {problem}. Pick one with `stream`, by its name or as '#NUMBER': "
        f"{listed(candidates, 16)}."
    )


def _load(
    index: XdfIndex, numbers: list[int], unpacked: dict[int, SamplesOnDisk]
) -> dict[int, dict[str, Any]]:
    """pyxdf reads the streams that are not `unpacked`, and synchronises the clocks of all.

    Samples with no usable timestamp are left out, and counted in each stream's "n_untimed".
    """
    import pyxdf

    # The excerpt's own untimed samples, which stand for damage, do not count.
    n_untimed = {n: -sum(c.follows_damage for c in index.streams[n].chunks) for n in numbers}

    def fill_in(values: Any, stamps: Array, header: Any, n: int) -> tuple[Any, Array, Any]:
        if n in unpacked:
            own, n_untimed[n] = unpacked[n], unpacked[n].n_untimed
            return np.empty((len(own), 0)), own.timestamps, header
        timed = is_time(stamps)
        n_untimed[n] += int((~timed).sum())
        kept = list(compress(values, timed)) if isinstance(values, list) else values[timed]
        return kept, stamps[timed], header

    with np.errstate(all="ignore"):  # removing jitter would also hide lost samples
        streams, _ = pyxdf.load_xdf(
            index.excerpt(numbers, hollow=unpacked), on_chunk=fill_in, dejitter_timestamps=False
        )
    loaded = {stream["info"]["stream_id"]: stream for stream in streams}
    for n in numbers:
        loaded[n]["n_untimed"] = n_untimed[n]
        expected = index.streams[n].n_samples - n_untimed[n]
        # pyxdf skips what it cannot parse, and may drop one last sample that it distrusts.
        if len(loaded[n]["time_stamps"]) < expected - 1:
            raise ValueError("some chunks do not hold what they declare")
    return loaded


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
