"""What training would find in a recording, as plain values for JSON or a table."""

import math
from collections import Counter
from typing import Any

import numpy as np

from rtdecode._core.arrays import evenly_spaced
from rtdecode._core.errors import RtdecodeError
from rtdecode._core.progress import Progress, no_progress
from rtdecode.checks.quality import QualityMeter
from rtdecode.features.settings import FeatureSettings
from rtdecode.model.recipe import Montage, Recipe
from rtdecode.recordings.events import is_marked_bad
from rtdecode.recordings.recording import Recording
from rtdecode.recordings.units import to_microvolts
from rtdecode.training.labels.cleaning import clean_motion
from rtdecode.training.survey import MOST_FAULTY, survey

_SECONDS_JUDGED = 30
_LABELS_COUNTED = 20  # of each source, the commonest first. A log has a new one in each event.


def recording_summary(recording: Recording, progress: Progress = no_progress) -> dict[str, Any]:
    """Channels are judged as Signal mode judges them, and the rest as training does."""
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
        "subject": recording.subject or None,
        "date": recording.date or None,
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
        suspects = surveyed.bad_channels | _suspect_channels(picked)
        summary |= {"gaps": surveyed.gaps, "suspect_channels": suspects}
        summary["notes"] += surveyed.notes
    return summary


def _suspect_channels(recording: Recording) -> dict[str, str]:
    """Those that are often faulty, in single seconds from all over the recording."""
    length, faults = math.ceil(1.01 * recording.rate), Counter[tuple[str, str]]()
    starts = length * evenly_spaced(len(recording.timestamps) // length, _SECONDS_JUDGED)
    none_marked = np.zeros(len(recording.channels), bool)
    meter = QualityMeter(recording.channels, recording.rate)
    for start in starts:
        raw = recording.samples[start : start + length]
        meter.forget()
        meter.add(to_microvolts(raw, recording.columns, recording.scale))
        if quality := meter.measure(none_marked, "Median"):
            faults.update(quality.faults.items())
    often = dict(each for each, n in faults.most_common()[::-1] if n > MOST_FAULTY * len(starts))
    return {name: often[name] for name in recording.channels if name in often}


def _event_counts(recording: Recording) -> dict[str, dict[str, Any]]:
    """For each source: how many events it has, and how many of each label."""
    labels: dict[str, Counter[str]] = {}
    for event in recording.events:
        labels.setdefault(event.source, Counter())[event.label] += 1
    return {
        source: {"count": counts.total(), "labels": dict(counts.most_common(_LABELS_COUNTED))}
        for source, counts in labels.items()
    }
