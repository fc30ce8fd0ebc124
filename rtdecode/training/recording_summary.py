"""What training would find in a recording, as plain values for JSON or a table."""

from collections import Counter
from typing import Any

import numpy as np

from rtdecode._core.errors import RtdecodeError
from rtdecode._core.progress import Progress, no_progress
from rtdecode.features.settings import FeatureSettings
from rtdecode.model.recipe import Montage, Recipe
from rtdecode.recordings.events import is_marked_bad
from rtdecode.recordings.recording import Recording
from rtdecode.training.labels.cleaning import clean_motion
from rtdecode.training.survey import survey

_LABELS_COUNTED = 20  # of each source, the commonest first. A log has a new one in each event.


def recording_summary(recording: Recording, progress: Progress = no_progress) -> dict[str, Any]:
    """Runs the checks that training runs, so that it finds what training would find."""
    judged = recording.default_targets or recording.targets
    n_bad = int(is_marked_bad(recording.events, recording.timestamps).sum())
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
        "set_aside": {t.target.name: t.set_aside for t in recording.tracks if t.set_aside},
        "up": recording.up or None,
        "events": _event_counts(recording),
        "bad_seconds": n_bad / recording.rate,
        "electrodes": dict(recording.electrodes),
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


def _event_counts(recording: Recording) -> dict[str, dict[str, Any]]:
    """For each source: how many events it has, and how many of each label."""
    labels: dict[str, Counter[str]] = {}
    for event in recording.events:
        labels.setdefault(event.source, Counter())[event.label] += 1
    return {
        source: {"count": counts.total(), "labels": dict(counts.most_common(_LABELS_COUNTED))}
        for source, counts in labels.items()
    }
