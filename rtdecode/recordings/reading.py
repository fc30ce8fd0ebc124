"""Opening a recording by its path."""

from pathlib import Path

from rtdecode.errors import RecordingError
from rtdecode.files import PathLike
from rtdecode.recordings.neurotycho import read_neurotycho
from rtdecode.recordings.recording import Recording
from rtdecode.recordings.xdf import read_xdf
from rtdecode.recordings.xdf_writer import MAGIC


def read_recording(path: PathLike, stream: str | None = None) -> Recording:
    """An XDF file or a NeuroTycho folder. `stream` picks among several ECoG streams."""
    path = Path(path)
    if not path.exists():
        raise RecordingError(
            f"There is no recording at {path}. Check the path, or run `rtdecode simulate`."
        )
    if path.is_dir():
        return read_neurotycho(path)
    with path.open("rb") as file:
        if file.read(len(MAGIC)) == MAGIC:
            return read_xdf(path, stream)
    raise RecordingError(
        f"{path} is not a recording that rtdecode reads. Pass an XDF file or a NeuroTycho folder."
    )
