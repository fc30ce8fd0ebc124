"""Which files a recording is made of, so that none of them is overwritten."""

from pathlib import Path

from rtdecode.recordings import bids
from rtdecode.recordings.reading import recordings_in
from rtdecode.recordings.signal_formats import matlab, mne_raw, neo_raw, neurotycho

_SIDECARS = (
    *("channels.tsv", "channels.json", "events.tsv", "electrodes.tsv", "coordsystem.json"),
    *("scans.tsv", "ieeg.json", "eeg.json", "motion.json"),
)


def files_of(path: Path) -> list[Path]:
    """`path`, and the files that belong with it. It need not be a readable recording."""
    if not path.exists():
        return [path]
    suffix = path.suffix.lower()
    files = [path, *(file for ending in _SIDECARS for file in bids.sidecars(path, ending))]
    if path.name.lower().endswith((*mne_raw.SUFFIXES, ".vmrk")):
        files += mne_raw.files_of(path)
    elif path.is_dir() or neurotycho.ECOG_FILE.fullmatch(path.name):
        folder = path if path.is_dir() else path.parent
        files += neurotycho.files_of(folder)
        files += [file for run in recordings_in(folder) for file in files_of(run)]
    elif suffix in neo_raw.BLACKROCK:
        files += [path.with_suffix(ending) for ending in (*neo_raw.BLACKROCK, ".nev")]
    elif suffix in neo_raw.INTAN and path.stem == "info":
        files += path.parent.glob("*.dat")
    elif suffix == ".mat":
        files.append(matlab.labels_file(path))
    return files
