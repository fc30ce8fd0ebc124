"""BCI2000's .dat files: a header of text, and then each sample with its vector of states.

MNE's reader leaves the samples in counts, and neo's misreads gains with a decimal point.
"""

import re
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from rtdecode._core.arrays import Array, row_blocks
from rtdecode._core.errors import RecordingError
from rtdecode._core.targets import Target
from rtdecode.recordings import clock
from rtdecode.recordings.assembly import assembled
from rtdecode.recordings.channel_kinds import Channel
from rtdecode.recordings.events import code_events
from rtdecode.recordings.recording import Recording, Track
from rtdecode.recordings.samples import SamplesInFile, cut_short
from rtdecode.recordings.units import microvolts_per

BEGINNINGS = (b"BCI2000V=", b"HeaderLen=")

_FORMATS = {"int16": "<i2", "int32": "<i4", "float32": "<f4"}
_QUANTITY = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)(.*)")
_BOOKKEEPING = re.compile(r"Running|Recording|SourceTime|StimulusTime|__pad\d*")
_EVENTS = re.compile(r".*(Code|Type|Trigger|Marker|Event|Key|Phase|Digital).*|Feedback|Selected.*")
_MOVEMENT = re.compile(r"Joystick[XYZ]pos|.*Glove.*Sensor\d+|Cyber\d+|MousePos[XY]")
_LEAST_PAUSE_SECONDS = 0.5  # a block may come this late without any loss


class _Bci2000Samples(SamplesInFile):
    """Counts less their offsets."""

    def __init__(
        self, path: Path, first_byte: int, layout: np.dtype[np.void], offsets: Array
    ) -> None:
        self._path, self._first_byte, self._layout, self._offsets = (
            path,
            first_byte,
            layout,
            offsets,
        )
        self.n_rows = max(path.stat().st_size - first_byte, 0) // layout.itemsize

    def read(self, start: int, stop: int) -> Array:
        return np.asarray(self._rows(start, stop)["signal"] - self._offsets)

    def state_vectors(self) -> Array:
        blocks = row_blocks(self.n_rows, self._layout.itemsize)
        return np.vstack([self._rows(rows.start, rows.stop)["states"].copy() for rows in blocks])

    def _rows(self, start: int, stop: int) -> Array:
        offset = self._first_byte + start * self._layout.itemsize
        return np.fromfile(self._path, self._layout, stop - start, offset=offset)


def read_bci2000(path: Path) -> Recording:
    try:
        return _read(path)
    except (ValueError, KeyError, IndexError) as error:
        cause = f"its header lacks {error}" if isinstance(error, KeyError) else error
        raise RecordingError(
            f"{path} cannot be read as BCI2000 ({cause}). Restore it from a copy."
        ) from error


def _read(path: Path) -> Recording:
    with path.open("rb") as file:
        sizes = dict(re.findall(r"(\w+)=\s*(\S+)", file.readline(1000).decode("latin-1")))
        first_byte = int(sizes["HeaderLen"])
        lines = file.read(max(first_byte - file.tell(), 0)).decode("latin-1").split("\n")
    parameters = {
        words[2][:-1]: words[3:]
        for words in (line.split(" //")[0].split() for line in lines)
        if len(words) > 3 and words[2].endswith("=")
    }
    n = int(sizes["SourceCh"])
    hertz, prefix = _quantity(parameters["SamplingRate"][0])
    rate = hertz * (1000 if prefix.lower() == "khz" else 1)
    gains = [_quantity(word) for word in _list(parameters["SourceChGain"])[:n]]
    offsets = [_quantity(word)[0] for word in _list(parameters["SourceChOffset"])[:n]]
    if len(gains) < n or len(offsets) < n or not rate > 0:
        raise ValueError("it does not give its rate, and a gain and an offset for each channel")
    names = _list(parameters.get("ChannelNames", ["0"])) + [""] * n
    channels = [
        Channel(name, unit="microvolts", scaling_factor=gain * (microvolts_per(unit) or 1))
        for name, (gain, unit) in zip(names, gains, strict=False)
    ]
    n_state_bytes = int(sizes.get("StatevectorLen") or sizes["StateVectorLength"])
    signal = ("signal", _FORMATS[sizes.get("DataFormat", "int16")], (n,))
    layout = np.dtype([signal, ("states", "u1", (n_state_bytes,))])
    samples = _Bci2000Samples(path, first_byte, layout, np.array(offsets))
    if not samples.n_rows:
        raise ValueError("it holds no samples")

    states = _states(lines, samples.state_vectors())
    timestamps = _timestamps(states.get("SourceTime"), samples.n_rows, rate)
    states = {name: values for name, values in states.items() if not _BOOKKEEPING.fullmatch(name)}
    events = [
        replace(event, label=f"{name} {event.label}")
        for name, values in states.items()
        if _EVENTS.fullmatch(name)
        for event in code_events(timestamps, values, name)
    ]
    notes = cut_short(path, (path.stat().st_size - first_byte) % layout.itemsize)
    recording = assembled(
        path.name, rate, channels, timestamps, samples, events=events, notes=notes
    )
    tracks = [
        Track(Target(name, False), timestamps, values[:, None], bool(_MOVEMENT.fullmatch(name)))
        for name, values in states.items()
    ]
    return replace(recording, tracks=(*recording.tracks, *tracks))


def _quantity(word: str) -> tuple[float, str]:
    """Such as "0.1muV" or "1200Hz"."""
    if not (found := _QUANTITY.fullmatch(word)):
        raise ValueError(f"{word!r} is not a number")
    return float(found[1]), found[2]


def _list(words: list[str]) -> list[str]:
    """A list begins with its length, or with a label for each entry between braces."""
    if words[0] in "{[":
        end = words.index("}" if words[0] == "{" else "]")
        entries = words[end + 1 : 2 * end]
    else:
        entries = words[1 : 1 + int(words[0])]
    return ["" if entry == "%" else unquote(entry, "latin-1") for entry in entries]


def _states(lines: list[str], vectors: Array) -> dict[str, Array]:
    """Those that ever change. A line defines one by its name, bits, first value, byte and bit."""
    states = {}
    for words in map(str.split, lines):
        if len(words) == 5 and all(word.isdigit() for word in words[1:]):
            n_bits, _, byte, bit = map(int, words[1:])
            covered = vectors[:, byte : byte + (bit + n_bits + 7) // 8].astype(np.uint64)
            joined = covered @ (np.uint64(256) ** np.arange(covered.shape[1], dtype=np.uint64))
            values = (joined >> np.uint64(bit)) & np.uint64(2 ** min(n_bits, 64) - 1)
            if (values != values[0]).any():
                states[words[0]] = values.astype(float)
    return states


def _timestamps(source_time: Array | None, n_samples: int, rate: float) -> Array:
    """SourceTime is the millisecond at which a block arrived, modulo 65,536.

    A late block is made up for by those after it. Time that is never made up for was a pause.
    """
    if source_time is None:
        return np.arange(n_samples) / rate
    rows = np.append(0, np.flatnonzero(np.diff(source_time)) + 1)
    waits = np.diff(source_time[rows]) % 2**16 / 1000
    waits[waits > 2**16 / 1000 - _LEAST_PAUSE_SECONDS] -= 2**16 / 1000  # the clock was set back
    lag = np.append(0, np.cumsum(waits)) - rows / rate
    lost = np.diff(np.minimum.accumulate(lag[::-1])[::-1])
    delays = np.append(0, np.cumsum(np.where(lost > _LEAST_PAUSE_SECONDS, lost, 0)))
    onsets = rows / rate + delays
    return clock.with_pauses(rows.tolist(), onsets.tolist(), n_samples, rate, "")[0]
