"""Whatever MNE reads, with the channel types and bad marks of BIDS where it has them."""

import contextlib
import csv
import re
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import RecordingError
from rtdecode.recordings.description import BRAIN_TYPES, Channel, Description
from rtdecode.recordings.extras import import_extra
from rtdecode.recordings.recording import Recording, Track
from rtdecode.recordings.units import microvolts_per

SUFFIXES = (
    *(".vhdr", ".ahdr", ".edf", ".bdf", ".gdf", ".fif", ".fif.gz", ".set", ".cnt", ".eeg", ".mff"),
    *(".mefd", ".nedf", ".lay", ".cdt", ".data", ".ns2", ".ns3", ".ns4", ".ns5", ".ns6"),
)
# Formats that keep their header, samples and events in files that differ only in these endings.
_COMPANIONS = (
    (".vhdr", ".ahdr", ".eeg", ".vmrk", ".amrk"),
    (".set", ".fdt"),
    (".lay", ".dat"),
    (".data", ".head"),
    (".cdt", ".cdt.dpa", ".cdt.dpo", ".cdt.cef", ".cdt.ceo"),
    (".ns2", ".ns3", ".ns4", ".ns5", ".ns6", ".nev"),
)
_FIFF_METRES = 1


def find_bids_runs(folder: Path) -> list[Path]:
    """From a data set's root, or from any folder on the way down to its recordings."""
    levels = ("", "ieeg/", "ses-*/ieeg/", "sub-*/ieeg/", "sub-*/ses-*/ieeg/")
    found = (path for level in levels for path in folder.glob(f"{level}sub-*_ieeg.*"))
    return sorted(path for path in found if path.suffix in {*SUFFIXES, ".nwb"} - {".eeg"})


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
    try:
        with warnings.catch_warnings(record=True) as caught, mne.use_log_level("warning"):
            warnings.simplefilter("always")
            with contextlib.redirect_stdout(None):  # it prints its warnings too
                raw = mne.io.read_raw(path, preload=False)
    except Exception as error:  # each of its readers fails in its own way
        raise RecordingError(
            f"MNE cannot read {path} ({error}). Check that it is whole, and that the files that "
            "belong with it are beside it."
        ) from error
    recording = from_mne(raw, path.name, _bids_channels(path))
    if not any("does not match the file size" in str(w.message) for w in caught):
        return recording
    note = f"{path.name} is shorter than its header says: {recording.seconds:.1f} s were read."
    return replace(recording, notes=(*recording.notes, note))


def from_mne(raw: Any, name: str, sidecar: dict[str, dict[str, str]]) -> Recording:
    """ECoG channels are the default inputs; with none of that type, all the brain channels are."""
    channels, bad = [], set(raw.info["bads"])
    units = getattr(raw, "_orig_units", None) or {}
    for info, kind in zip(raw.info["chs"], raw.get_channel_types(), strict=True):
        label, listed_as = info["ch_name"], sidecar.get(info["ch_name"], {})
        kind = listed_as.get("type", kind).lower()
        unit = units.get(label, "m" if info["unit"] == _FIFF_METRES else "").replace("n/a", "")
        unit = "V" if microvolts_per(unit) else unit  # MNE has converted it
        channels.append(Channel(label, kind if kind in BRAIN_TYPES else "misc", unit))
        if listed_as.get("status", "").lower() == "bad":
            bad.add(label)

    description = Description("marker", "", raw.info["sfreq"], tuple(channels))
    inputs, outputs = description.inputs(), description.outputs(beside_inputs=True)
    types = {channels[c].label: channels[c].type for c in inputs.columns}
    left_out = {}
    if "ecog" in types.values():
        left_out = {n: f"{t.upper()}, not ECoG" for n, t in types.items() if t != "ecog"}
    left_out |= {label: "marked bad" for label in inputs.names if label in bad}

    timestamps = np.arange(raw.n_times) / description.rate
    picks = sorted({column for output in outputs for column in output.columns})
    others = raw.get_data(picks, verbose="error").T if picks else np.empty(0)
    return Recording(
        name=name,
        rate=float(description.rate),
        channels=inputs.names,
        timestamps=timestamps,
        samples=_RawSamples(raw),
        columns=inputs.columns,
        scale=np.where(np.isin(inputs.names, list(bad)), np.nan, 1e6),  # NaN is masked
        tracks=tuple(
            Track(o.target, timestamps, others[:, np.searchsorted(picks, o.columns)] * o.scale)
            for o in outputs
        ),
        left_out=left_out,
    )


class _RawSamples:
    def __init__(self, raw: Any) -> None:
        self._raw = raw

    def __getitem__(self, rows: slice) -> Array:
        return np.asarray(self._raw.get_data(start=rows.start, stop=rows.stop, verbose="error").T)


def _bids_channels(path: Path) -> dict[str, dict[str, str]]:
    """The rows of the nearest channels.tsv whose entities are all among the recording's."""
    if not re.search(r"_i?eeg\.", path.name):
        return {}
    entities = set(path.name.split("_")[:-1])
    for folder in path.absolute().parents[:4]:
        tables = [
            t for t in folder.glob("*channels.tsv") if set(t.name.split("_")[:-1]) <= entities
        ]
        if tables:
            table = max(tables, key=lambda t: len(t.name))
            with table.open(encoding="utf-8-sig", errors="replace", newline="") as file:
                rows = [
                    {
                        key.strip().lower(): value.strip()
                        for key, value in row.items()
                        if key and value
                    }
                    for row in csv.DictReader(file, delimiter="\t")
                ]
            if not rows or not {"name", "type"} <= set(rows[0]):
                raise RecordingError(
                    f"{table} lacks the columns name and type. Save it with tabs, and with its "
                    "header in the first line, as BIDS asks."
                )
            return {row["name"]: row for row in rows if "name" in row}
    return {}
