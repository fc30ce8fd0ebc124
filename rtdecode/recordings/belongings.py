"""Which files a recording is made of, so that none of them is overwritten."""

import re
from pathlib import Path

from rtdecode.recordings.signal_formats import mne_raw, neurotycho

_BIDS_LEVELS = 4  # a sidecar may be inherited from the session, the subject or the data set


def files_of(path: Path) -> list[Path]:
    """`path`, and the files that belong with it. It need not be a readable recording."""
    if not path.exists():
        return [path]
    if path.name.lower().endswith((*mne_raw.SUFFIXES, ".vmrk")):
        return [path, *mne_raw.files_of(path), *_bids_sidecars(path)]
    if path.is_dir() or neurotycho.ECOG_FILE.fullmatch(path.name):
        folder = path if path.is_dir() else path.parent
        runs = [file for run in mne_raw.find_bids_runs(folder) for file in files_of(run)]
        return [path, *neurotycho.files_of(folder), *runs]
    return [path, *_bids_sidecars(path)]


def _bids_sidecars(path: Path) -> list[Path]:
    """The tables and JSON files whose entities, such as "sub-01", are all among those of `path`."""
    if not re.match(r"sub-[^_]+_", path.name):
        return []
    entities = set(path.name.split("_")[:-1])
    return [
        file
        for folder in path.absolute().parents[:_BIDS_LEVELS]
        for ending in ("channels.tsv", "events.tsv", "electrodes.tsv", "eeg.json", "motion.json")
        for file in folder.glob(f"*{ending}")
        if {part for part in file.name.split("_")[:-1] if not part.startswith("space-")} <= entities
    ]
