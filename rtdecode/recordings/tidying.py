"""Undoing trackers' habits, whatever the format: zeros for occlusions, and stray reflections."""

import re
from dataclasses import replace

import numpy as np

from rtdecode._core.words import listed
from rtdecode.recordings.recording import Recording, Track

# What Vicon, Motive and Qualisys call a point that nobody has labelled.
UNLABELLED = re.compile(r"(.*:)?(\*\d+|New \d{4})|Un(labell?ed|identified).*", re.IGNORECASE)

_LEAST_SEEN = 0.2  # of how often the best marker is seen


def without_zeroed_markers(recording: Recording) -> Recording:
    """Some systems write 0, 0, 0 for an occluded marker. A real one cannot jump to the origin."""
    tracks, zeroed = [], []
    for track in recording.tracks:
        zero = (track.values == 0).all(axis=1)
        if track.target.is_marker and zero.any() and (~zero[1:] & ~zero[:-1]).any():
            steps = np.nan_to_num(np.linalg.norm(np.diff(track.values, axis=0), axis=1))
            jump, largest = (
                np.median(steps[np.diff(zero)]),
                np.quantile(steps[~zero[1:] & ~zero[:-1]], 0.99),
            )
            if jump > 3 * largest > 0:
                track = replace(track, values=np.where(zero[:, None], np.nan, track.values))
                zeroed.append(track.target.name)
        tracks.append(track)
    if not zeroed:
        return recording
    note = f"Jumps to exactly 0, 0, 0 are read as occlusions, in {listed(zeroed)}."
    return replace(recording, tracks=tuple(tracks), notes=(*recording.notes, note))


def with_strays_set_aside(recording: Recording) -> Recording:
    """Training needs every target at once, so one that is hardly ever seen would leave nothing."""
    defaults = set(recording.default_targets)
    usual = [track for track in recording.tracks if track.target.name in defaults]
    best = max((1 - track.unseen for track in usual), default=0)

    def reason(track: Track) -> str:
        if UNLABELLED.fullmatch(track.target.name):
            return "unlabelled"
        if 1 - track.unseen < _LEAST_SEEN * best:
            return "empty" if track.unseen == 1 else f"{track.unseen:.0%} unseen"
        return ""

    reasons = {track: why for track in usual if (why := reason(track))}
    if not reasons or len(reasons) == len(usual):
        return recording
    strays = listed([f"{track.target.name} ({why})" for track, why in reasons.items()])
    return replace(
        recording,
        tracks=tuple(replace(t, set_aside=reasons.get(t, t.set_aside)) for t in recording.tracks),
        notes=(*recording.notes, f"Not decoded unless named in `targets`: {strays}."),
    )
