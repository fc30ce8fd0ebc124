"""What training would find in a recording, as plain values for JSON or a table."""

from typing import Any

import numpy as np

from rtdecode._core.errors import RtdecodeError
from rtdecode._core.progress import Progress, no_progress
from rtdecode.features.settings import FeatureSettings
from rtdecode.model.recipe import Montage, Recipe
from rtdecode.recordings.recording import Recording
from rtdecode.training.labels.cleaning import clean_motion
from rtdecode.training.survey import survey


def recording_summary(recording: Recording, progress: Progress = no_progress) -> dict[str, Any]:
    """Runs the checks that training runs, so that it finds what training would find."""
    judged = recording.default_targets or recording.targets
    summary: dict[str, Any] = {
        "kind": "recording",
        "name": recording.name,
        "rate": recording.rate,
        "seconds": recording.seconds,
        "channels": recording.default_channels,
        "left_out": dict(recording.left_out),
        "targets": recording.targets,
        "default_targets": recording.default_targets,
        "target_units": {track.target.name: track.target.unit for track in recording.tracks},
        "unseen": {track.target.name: track.unseen for track in recording.tracks},
        "simulated": recording.simulated,
        "gaps": None,
        "suspect_channels": {},
        "notes": [*recording.notes, *clean_motion(recording, judged)[1]],
    }
    inputs = np.flatnonzero([name not in recording.left_out for name in recording.channels])
    try:
        picked = recording.pick_places(inputs)
        recipe = Recipe.of(Montage(picked.channels, picked.rate), FeatureSettings())
        surveyed = survey([picked], recipe, progress)
    except RtdecodeError as error:
        summary["notes"].append(f"The signal was not checked. {error}")
    else:
        summary |= {"gaps": surveyed.gaps, "suspect_channels": surveyed.bad_channels}
        summary["notes"] += surveyed.notes
    return summary
