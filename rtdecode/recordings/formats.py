"""The table of formats: how each is recognised and read, and which files a recording is made of."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from rtdecode._core.errors import RecordingError
from rtdecode._core.findings import Finding
from rtdecode._core.words import listed
from rtdecode.recordings import bids
from rtdecode.recordings.recording import Recording
from rtdecode.recordings.signal_formats import (
    bci2000,
    blackrock,
    matlab,
    mne_raw,
    neo_raw,
    neurotycho,
)
from rtdecode.recordings.signal_formats.amplifier_streams import Contents, recording_of
from rtdecode.recordings.signal_formats.edf import read_edf
from rtdecode.recordings.signal_formats.nwb import read_nwb
from rtdecode.recordings.signal_formats.xdf import read_gzipped_xdf, read_xdf
from rtdecode.recordings.signal_formats.xdf_writer import MAGIC

Reader = Callable[[Path, str | None, float | None], Recording]  # of a path, `stream` and `rate`


@dataclass(frozen=True)
class Format:
    """A file is in this format if its name has one of the `endings`, or it has a `beginning`.

    `files` gives all the files that belong with one. `in_folder` gives a file for each of the
    recordings in a folder.
    """

    name: str
    read: Reader
    endings: tuple[str, ...] = ()
    beginnings: tuple[bytes, ...] = ()
    files: Callable[[Path], Iterable[Path]] = lambda _: ()
    in_folder: Callable[[Path], Iterable[Path]] = lambda _: ()


def _amplifier(read: Callable[[Path], Contents]) -> Reader:
    return lambda path, stream, _: recording_of(read(path), stream)


def _folder(name: str, read: Callable[[Path], Contents], *endings: str, depth: int = 0) -> Format:
    """A format whose recording is a folder. The folder may lie `depth` levels further down."""

    def in_folder(folder: Path) -> Iterable[Path]:
        found = (file for n in range(depth + 1) for file in sorted(folder.glob("*/" * n + "*")))
        return {f.parent: f for f in found if f.name.lower().endswith(endings[0])}.values()

    return Format(name, _amplifier(read), endings, (), lambda f: f.parent.rglob("*"), in_folder)


def _bids_runs(folder: Path) -> Iterable[Path]:
    """From any folder on the way down to them."""
    levels = ("", "ieeg/", "ses-*/ieeg/", "sub-*/ieeg/", "sub-*/ses-*/ieeg/")
    found = (path for level in levels for path in folder.glob(f"{level}sub-*_ieeg.*"))
    suffixes = {*mne_raw.SUFFIXES, ".edf", ".bdf", ".nwb"} - {".eeg"}
    return [path for path in found if path.suffix in suffixes]


FORMATS = (
    Format("XDF", lambda path, stream, _: read_xdf(path, stream), (".xdf",), (MAGIC,)),
    Format("XDF", lambda path, stream, _: read_gzipped_xdf(path, stream), (".xdfz", ".xdf.gz")),
    Format("EDF, BDF", lambda path, _, rate: read_edf(path, rate), (".edf", ".bdf")),
    Format(
        "BIDS-iEEG, BrainVision, EEGLAB, FIF",
        lambda path, *_: mne_raw.read_with_mne(path),
        mne_raw.SUFFIXES,
        files=mne_raw.files_of,
        in_folder=_bids_runs,
    ),
    Format("NWB", lambda path, stream, _: read_nwb(path, stream), (".nwb",)),
    Format("BCI2000", lambda path, *_: bci2000.read_bci2000(path), (), bci2000.BEGINNINGS),
    Format(
        "Blackrock, Ripple",
        _amplifier(blackrock.read_blackrock),
        blackrock.SUFFIXES,
        files=blackrock.files_of,
    ),
    Format(
        "Intan",
        _amplifier(neo_raw.read_intan),
        (".rhd", ".rhs"),
        files=neo_raw.intan_files,
        in_folder=neo_raw.intan_recordings,
    ),
    _folder("Neuralynx", neo_raw.read_neuralynx, ".ncs"),
    _folder("Open Ephys", neo_raw.read_open_ephys, "structure.oebin", depth=3),
    _folder("Open Ephys", neo_raw.read_old_open_ephys, ".continuous", depth=1),
    _folder("TDT", neo_raw.read_tdt, ".tsq", ".tev", ".tbk", depth=1),
    # By its beginning alone, since OpenSim's files of markers end in .trc too.
    Format("Micromed", _amplifier(neo_raw.read_micromed), (), (b"* MICROMED",)),
    Format("MATLAB, FieldTrip", matlab.read_matlab, (".mat",), files=matlab.files_of),
    Format("NeuroTycho", lambda path, *_: neurotycho.read_neurotycho_zip(path), (".zip",)),
)

_EXPORT = "Export it as EDF+ from {}."
_WITH_NEO = (
    "Read it with neo, and pass the samples to recording_from_arrays, or convert it to NWB with "
    "NeuroConv."
)
# Formats that are recognised and not read, by a name's ending or a file's beginning.
_NOT_READ: dict[tuple[str | bytes, ...], tuple[str, str]] = {
    (b"EEG-1200A",): (
        "Nihon Kohden's EEG-1200A format, of which MNE reads only a part",
        _EXPORT.format("NeuroWorkbench"),
    ),
    (".hdf5", ".h5"): (
        "HDF5, as g.tec's g.Recorder writes it",
        "Read RawData/Samples with h5py, and pass them to recording_from_arrays.",
    ),
    (".erd", ".etc", ".stc", ".ent"): ("Natus's XLTEK format", _EXPORT.format("NeuroWorks")),
    (".e",): ("Natus's Nicolet format", _EXPORT.format("NicoletOne")),
    (".ezdata", ".ezdataindex"): ("Cadwell's format", _EXPORT.format("Arc")),
    (".poly5",): ("TMSi's Poly5 format", "Convert it to EDF with TMSi's Python interface."),
    (".plx", ".pl2"): ("Plexon's format", _WITH_NEO),
    (".smr", ".smrx"): ("CED's Spike2 format", _WITH_NEO),
    (".mpx",): ("Alpha Omega's format", _WITH_NEO),
    (".ap.bin", ".lf.bin", ".meta"): ("SpikeGLX's format", _WITH_NEO),
    (".rec",): ("SpikeGadgets' format", _WITH_NEO),
    (".medd",): ("the MED format", _WITH_NEO),
    (".nev",): (
        "NEV, which holds only events and spikes",
        "Name a file of the signal beside it, such as .ns2, .nf3 or .ncs. The events come with it.",
    ),
}
_SIDECARS = (
    *("channels.tsv", "channels.json", "events.tsv", "electrodes.tsv", "coordsystem.json"),
    *("scans.tsv", "ieeg.json", "eeg.json", "motion.json"),
)


def file_meant(path: Path) -> Path:
    """The header of a recording's other files, or the one recording in a folder.

    A NeuroTycho session stays a folder.
    """
    name = path.name.lower()
    if not path.exists():
        raise RecordingError(Finding("no_recording", path=path))
    if name.endswith((".eeg", ".vmrk")) and path.with_suffix(".vhdr").exists():
        return path.with_suffix(".vhdr")
    if neurotycho.ECOG_FILE.fullmatch(name):
        path = path.parent
    elif name.endswith(mne_raw.SUFFIXES) or not path.is_dir():
        return path
    sessions, runs = neurotycho.find_sessions(path), _recordings_in(path)
    if len(runs) == 1:
        runs += _recordings_beside(runs[0], path)
    if len(sessions) + len(runs) > 1:
        choices = listed([str(choice) for choice in (*sessions, *runs)], 16)
        raise RecordingError(f"{path} holds several recordings. Name one of them: {choices}.")
    if not sessions and not runs:
        _refuse_if_known(path)
        raise RecordingError(
            f"{path} is neither a NeuroTycho session (it has no ECoG_ch1.mat or ECoG.csv), a "
            "BIDS-iEEG data set nor a folder of Intan, Neuralynx, Open Ephys or TDT. Name a "
            "recording's file."
        )
    return runs[0] if runs else path


def read_file(path: Path, stream: str | None, rate: float | None) -> Recording:
    """`path` is from `file_meant`."""
    _refuse_if_known(path)
    if found := _format_of(path):
        return found.read(path, stream, rate)
    if path.is_dir():
        return neurotycho.read_neurotycho(neurotycho.find_sessions(path)[0], path.resolve().name)
    raise RecordingError(
        f"{path} is not a recording of a kind that rtdecode reads: "
        f"{', '.join(dict.fromkeys(format.name for format in FORMATS))}. "
        "A file of movement goes with one of those: give it with `motion`."
    )


def files_of(path: Path) -> list[Path]:
    """`path`, and the files that belong with it. It need not be a readable recording."""
    if not path.exists():
        return [path]
    files = [path, *(file for ending in _SIDECARS for file in bids.sidecars(path, ending))]
    if path.suffix.lower() == ".vmrk":
        files += mne_raw.files_of(path)
    elif neurotycho.ECOG_FILE.fullmatch(path.name):
        files += neurotycho.files_of(path.parent)
    elif found := _format_of(path):
        files += found.files(path)
    elif path.is_dir():
        files += neurotycho.files_of(path)
        files += [file for run in _recordings_in(path) for file in files_of(run)]
    return files


def _recordings_in(folder: Path) -> list[Path]:
    return sorted(file for format in FORMATS for file in format.in_folder(folder))


def _recordings_beside(run: Path, folder: Path) -> list[Path]:
    """The folder's own files that hold another recording. A .mat or .zip may be anything."""
    endings = tuple({end for format in FORMATS for end in format.endings} - {".mat", ".zip"})
    others = set(folder.iterdir()) - set(files_of(run))
    return sorted(file for file in others if file.is_file() and file.name.lower().endswith(endings))


def _format_of(path: Path) -> Format | None:
    by_name = (format for format in FORMATS if path.name.lower().endswith(format.endings))
    by_content = (format for format in FORMATS if _beginning(path).startswith(format.beginnings))
    return next(by_name, None) or next(by_content, None)


def _refuse_if_known(path: Path) -> None:
    name, beginning = path.name.lower(), _beginning(path)
    for signs, (kind, next_step) in _NOT_READ.items():
        if any(name.endswith(s) if isinstance(s, str) else beginning.startswith(s) for s in signs):
            if beginning.startswith(MAGIC):  # XDF, whatever its name
                return
            raise RecordingError(f"{path} is in {kind}. rtdecode does not read it. {next_step}")


def _beginning(path: Path) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(16)
