"""Movement in a MATLAB file of its own: a data glove, or NeuroTycho's markers."""

from pathlib import Path

from rtdecode._core.errors import InputError, RecordingError
from rtdecode._core.words import listed
from rtdecode.recordings.motion_formats.tracks import Motion
from rtdecode.recordings.signal_formats.matlab import GLOVES, glove_tracks, read_variables
from rtdecode.recordings.signal_formats.neurotycho import markers_in


def read_matlab_motion(path: Path, rate: float | None) -> Motion:
    variables = read_variables(path)
    if "MotionData" in variables:
        return Motion(markers_in(path))
    gloves = [name for name in GLOVES.values() if name in variables]
    if len(gloves) != 1 or variables[gloves[0]].ndim != 2 or not rate:
        raise RecordingError(
            f"{path.name} has {listed(list(variables))}, and movement must be one matrix named "
            f"{' or '.join(GLOVES.values())}, or NeuroTycho's MotionData. Save it so, or as CSV."
        )
    return Motion(glove_tracks(variables[gloves[0]], rate))


def ecog_variable_for(motion: Path, stream: str | None) -> str | None:
    """The competition's test labels belong to its test part, and not to the usual one."""
    if motion.suffix.lower() != ".mat" or not motion.is_file():
        return stream
    if read_variables(motion).keys() & GLOVES.values() != {"test_dg"}:
        return stream
    if stream == "train_data":
        raise InputError(f"{motion.name} belongs to test_data. Leave out `stream` or `motion`.")
    return stream or "test_data"
