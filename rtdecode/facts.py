"""What there is to know about a recording or a model, as plain values for JSON or a table."""

from dataclasses import asdict
from typing import Any

import numpy as np

from rtdecode.errors import RtdecodeError
from rtdecode.features.settings import FeatureSettings
from rtdecode.model import Model
from rtdecode.progress import Progress, no_progress
from rtdecode.recordings.recording import Recording
from rtdecode.training.survey import survey


def model_facts(model: Model) -> dict[str, Any]:
    training = {k: v for k, v in vars(model.training).items() if k != "fingerprints"}
    return {
        "kind": "model",
        "rate": model.rate,
        "channels": model.channels,
        "unit": model.unit,
        "targets": model.targets,
        "coordinates": model.coordinates,
        "target_units": {target.name: target.unit for target in model.goal.targets},
        "relative_to": model.goal.relative_to or None,
        "lead_seconds": model.goal.lead_seconds,
        "smoothing_seconds": model.smoothing_seconds,
        "gate": model.gate and asdict(model.gate.effect),
        "features": asdict(model.features),
        "training": training,
    }


def recording_facts(recording: Recording, progress: Progress = no_progress) -> dict[str, Any]:
    """Runs the checks that training runs, so that it finds what training would find."""
    facts: dict[str, Any] = {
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
        "notes": list(recording.notes),
    }
    inputs = np.flatnonzero([name not in recording.left_out for name in recording.channels])
    try:
        surveyed = survey([recording.pick_places(inputs)], FeatureSettings(), progress)
    except RtdecodeError as error:
        facts["notes"].append(f"The signal was not checked. {error}")
    else:
        facts |= {"gaps": surveyed.gaps, "suspect_channels": surveyed.bad_channels}
        facts["notes"] += surveyed.notes
    return facts
