"""Whatever MNE reads, with its pauses, annotations and electrodes."""

import contextlib
import datetime
import inspect
import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import RecordingError
from rtdecode.recordings import bids, clock
from rtdecode.recordings.assembly import Signals, assembled
from rtdecode.recordings.channel_kinds import Channel
from rtdecode.recordings.electrodes import electrodes_at
from rtdecode.recordings.events import Event
from rtdecode.recordings.extras import failures_explained, import_extra, left_out_if_faulty
from rtdecode.recordings.recording import Recording
from rtdecode.recordings.samples import SamplesInFile, cut_short, only_rows, runs_of
from rtdecode.recordings.units import microvolts_per

SUFFIXES = (
    *(".vhdr", ".ahdr", ".gdf", ".fif", ".fif.gz", ".set", ".cnt", ".eeg", ".mff"),
    *(".mefd", ".nedf", ".lay", ".cdt", ".data"),
)
# Formats that keep their header, samples and events in files that differ only in these endings.
_COMPANIONS = (
    (".vhdr", ".ahdr", ".eeg", ".vmrk", ".amrk"),
    (".set", ".fdt"),
    (".lay", ".dat"),
    (".data", ".head"),
    (".cdt", ".cdt.dpa", ".cdt.dpo", ".cdt.cef", ".cdt.ceo"),
)
_FIFF_METRES = 1
_FILLED_IN = "BAD_ACQ_SKIP"  # MNE puts zeros where the amplifier was paused
_JOINS = re.compile(r"boundary|EDGE boundary|New Segment/.*")


def files_of(path: Path) -> list[Path]:
    """The files that hold a recording: those named like it, and those that its header names."""
    if path.is_dir():
        return list(path.rglob("*"))
    endings = [end for group in _COMPANIONS if path.suffix.lower() in group for end in group]
    files = [path.with_suffix(case) for end in endings for case in (end, end.upper())]
    for header in [f for f in files if f.suffix.lower() in (".vhdr", ".ahdr") and f.is_file()]:
        text = header.read_text(encoding="utf-8", errors="replace")
        named = re.findall(r"(?im)^(?:Data|Marker)File\s*=(.+)$", text)
        files += [header.parent / name.strip() for name in named]
    # MNE knows the rest, such as the parts of a split FIF file. Reading reports any failure.
    with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
        raw = import_extra("mne", path).io.read_raw(path, preload=False, verbose="error")
        files += map(Path, raw.filenames)
    return files


def read_with_mne(path: Path) -> Recording:
    mne = import_extra("mne", path)
    with (
        failures_explained("MNE", path),
        warnings.catch_warnings(record=True) as caught,
        mne.use_log_level("warning"),
        contextlib.redirect_stdout(None),  # it prints its warnings too
    ):
        warnings.simplefilter("always")
        raw = _opened(mne, path, notes := [])
    recording = from_mne(raw, path)
    if any("does not match the file size" in str(w.message) for w in caught):
        notes.append(
            f"{path.name} is shorter than its header says: {recording.seconds:.1f} s were read."
        )
    return replace(recording, notes=(*recording.notes, *notes))


def _opened(mne: Any, path: Path, notes: list[str]) -> Any:
    if path.suffix.lower() == ".set" and _is_hdf5(path):
        import_extra("pymatreader", path)
    if path.suffix.lower() not in (".vhdr", ".ahdr"):
        return mne.io.read_raw(path, preload=False)

    # MNE is told where the samples are now, and that there are no markers: its
    # search for their date ignores their code page, and a faulty marker would cost the signal.
    data, markers = _named_file(path, "DataFile", ".eeg"), _named_file(path, "MarkerFile", ".vmrk")
    if data is None:
        raise RecordingError(f"The samples of {path} are missing. Put its .eeg file beside it.")
    if "overrides" in inspect.signature(mne.io.read_raw_brainvision).parameters:
        raw = mne.io.read_raw(
            path, overrides={"data_fname": data.absolute(), "marker_fname": False}
        )
    else:  # before MNE 1.13
        try:
            raw = mne.io.read_raw(path)
        except UnicodeDecodeError as error:
            raise RecordingError(
                f"This version of MNE cannot read the accented letters in the markers of "
                f"{path.name}. Upgrade it with `pip install -U mne`."
            ) from error
    if markers:
        with left_out_if_faulty(markers.name, notes):
            marks = mne.read_annotations(markers, raw.info["sfreq"])
            raw.set_annotations(mne.Annotations(marks.onset, marks.duration, marks.description))
    elif re.search(r"(?im)^MarkerFile\s*=\s*\S", path.read_text("utf-8", "replace")):
        notes.append(f"The markers of {path.name} are missing. Put its .vmrk file beside it.")
    if width := {"short": 2, "int": 4, "single": 4}.get(str(raw._raw_extras[0]["fmt"])):
        notes += cut_short(data, data.stat().st_size % (width * raw._raw_extras[0]["orig_nchan"]))
    return raw


def _is_hdf5(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(10) == b"MATLAB 7.3"


def from_mne(raw: Any, path: Path | None = None) -> Recording:
    """`path` is the file that `raw` was just read from, which may say more than MNE keeps."""
    name, rate = path.name if path else "MNE Raw", float(raw.info["sfreq"])
    channels, bad = _channels(raw), set(raw.info["bads"])
    if path:
        if path.suffix.lower() == ".mefd":  # it has no types, and MNE calls every channel sEEG
            channels = [replace(channel, type="") for channel in channels]
        channels, listed_bad = bids.declared(path, channels)
        bad |= listed_bad

    notes = raw.annotations
    # On the clock of the samples, which knows no pauses.
    marks = [
        Event(onset - raw.first_time, duration, str(label), "annotations")
        for onset, duration, label in zip(
            notes.onset, notes.duration, notes.description, strict=True
        )
    ]
    stretches = _stretches(raw, path, marks)
    timestamps, pause_notes = clock.with_pauses(
        list(stretches), list(stretches.values()), raw.n_times, rate, name
    )
    events = [_on_clock(m, timestamps, rate) for m in marks if m.label != _FILLED_IN]
    recorded = np.ones(raw.n_times, bool)
    for skip in (mark for mark in marks if mark.label == _FILLED_IN):
        first, last = (max(round(t * rate), 0) for t in (skip.onset, skip.onset + skip.duration))
        recorded[first:last] = False
    timestamps = timestamps[recorded]

    def read_signals(columns: list[int]) -> Signals:
        values = raw.get_data(columns, verbose="error")
        return {c: (timestamps, own[recorded]) for c, own in zip(columns, values, strict=True)}

    recording = assembled(
        name,
        rate,
        channels,
        timestamps,
        only_rows(_RawSamples(raw), runs_of(recorded)),
        bad=bad,
        read_signals=read_signals,
        events=events,
        notes=pause_notes,
    )
    places = np.array([info["loc"][:3] for info in raw.info["chs"]])
    places[~places.any(axis=1)] = np.nan
    return replace(recording, electrodes=electrodes_at(raw.ch_names, places, "m"))


class _RawSamples(SamplesInFile):
    def __init__(self, raw: Any) -> None:
        self._raw, self.n_rows = raw, int(raw.n_times)

    def read(self, start: int, stop: int) -> Array:
        return np.asarray(self._raw.get_data(start=start, stop=stop, verbose="error").T)


def _channels(raw: Any) -> list[Channel]:
    channels, units = [], getattr(raw, "_orig_units", None) or {}
    for info, kind in zip(raw.info["chs"], raw.get_channel_types(), strict=True):
        label = info["ch_name"]
        unit = units.get(label, "m" if info["unit"] == _FIFF_METRES else "").replace("n/a", "")
        is_voltage = microvolts_per(unit) if unit else kind not in ("misc", "stim")
        # MNE converts voltages to volts. But where BrainVision's unit has a spelling that it does
        # not know, such as a Greek mu, it leaves the values as they are, and calls them "misc".
        is_unconverted = type(raw).__name__ == "RawBrainVision" and info["range"] == 1
        if is_voltage and kind == "misc" and is_unconverted and unit != "V":
            channels.append(Channel(label, "EEG", unit))
        else:
            channels.append(Channel(label, kind.upper(), "V" if is_voltage else unit))
    return channels


def _stretches(raw: Any, path: Path | None, marks: Sequence[Event]) -> dict[int, float]:
    """The first row of each stretch between pauses, and its onset in seconds, or NaN."""
    rate, suffix = raw.info["sfreq"], path.suffix.lower() if path else ""
    joins = (round(mark.onset * rate) for mark in marks if _JOINS.fullmatch(mark.label))
    onsets = {0: 0.0} | dict.fromkeys(joins, np.nan)
    if path and suffix in (".vhdr", ".ahdr"):
        onsets |= _brainvision_segments(path)
    elif path and suffix == ".set" and len(onsets) > 1:
        # A boundary lasts as long as what was cut out. `raw` clips that to its own length.
        with warnings.catch_warnings(action="ignore"):
            whole = import_extra("mne", path).read_annotations(path)
        onsets, removed = {0: 0.0}, 0.0
        for mark in whole:
            row = int(np.ceil(mark["onset"] * rate - 0.01))
            if mark["description"] == "boundary" and row > 0:
                removed += mark["duration"] if mark["duration"] > 0 else np.nan
                onsets[row] = row / rate + removed
    return {row: onsets[row] for row in sorted(onsets) if 0 <= row < raw.n_times}


def _named_file(header: Path, key: str, suffix: str) -> Path | None:
    """The file that a header names or, since files get renamed together, the one named like it."""
    content = header.read_bytes()
    code_page = "utf-8" if re.search(rb"(?im)^Codepage\s*=\s*UTF-8", content) else "cp1252"
    named = re.search(rf"(?im)^{key}\s*=(.+)$", content.decode(code_page, "replace"))
    choices = [header.parent / named[1].strip()] if named else []
    choices += [header.with_suffix(s) for s in (*(c.suffix for c in choices), suffix)]
    return next((file for file in choices if file.is_file()), None)


def _brainvision_segments(header: Path) -> dict[int, float]:
    """Each "New Segment" has the date and time of its first sample, to the microsecond."""
    markers = _named_file(header, "MarkerFile", ".vmrk")
    text = markers.read_text("utf-8", "replace") if markers else ""
    onsets = {}
    for place, date in re.findall(r"(?m)^Mk\d+=New Segment,[^,]*,(\d+),[^,]*,[^,]*,(\d{20})", text):
        with contextlib.suppress(ValueError):  # an anonymised date is all zeros
            moment = datetime.datetime.strptime(date, "%Y%m%d%H%M%S%f")
            onsets[max(int(place) - 1, 0)] = moment
    if not onsets:
        return {}
    first = min(onsets.values())
    return {0: np.nan} | {row: (moment - first).total_seconds() for row, moment in onsets.items()}


def _on_clock(mark: Event, timestamps: Array, rate: float) -> Event:
    """Moved by the pauses before it, and lengthened by those within it."""

    def delay(seconds: float) -> float:
        row = int(np.clip(round(seconds * rate), 0, len(timestamps) - 1))
        return float(timestamps[row] - row / rate)

    within = delay(mark.onset + max(mark.duration - 1 / rate, 0)) - delay(mark.onset)
    return replace(mark, onset=mark.onset + delay(mark.onset), duration=mark.duration + within)
