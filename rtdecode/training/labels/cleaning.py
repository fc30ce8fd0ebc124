"""Leaving impossible motion out of a recording, and saying what was found."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from rtdecode._core.arrays import Array
from rtdecode._core.targets import TargetSpec
from rtdecode._core.words import listed
from rtdecode.recordings.recording import Recording, Track
from rtdecode.training.labels.glitches import (
    Path,
    channel_glitches,
    is_stepping,
    marker_glitches,
    without_swings,
)
from rtdecode.training.labels.sizes import sentinels, size_notes
from rtdecode.training.labels.swaps import exchanged, off_the_bone

_LEAST_SAMPLES = 20  # fewer say nothing about what is usual
_LEAST_JUMP_SHARE = 0.05  # of the scene's size
_ORDINARY_SPEED = 2000.0  # mm/s. A tap or a flick may be this fast, however slow the rest is.
_SMALLEST_BODY_MM = 5.0  # in a smaller scene the unit is wrong, and a speed means nothing
_MARGIN_SECONDS = 0.02  # on each side, for the flanks that a tracker's filter gives a spike
_TIMES_NAMED = 3


def clean_targets(recording: Recording, target_spec: TargetSpec) -> tuple[Recording, list[str]]:
    """`clean_motion` for the tracks that these targets are computed from."""
    names = [target.name for target in target_spec.targets]
    if target_spec.relative_to:
        names.append(target_spec.relative_to)
    recording = recording.with_tracks(names)
    return clean_motion(recording, [recording.track(name).target.name for name in names])


def clean_motion(recording: Recording, names: Collection[str]) -> tuple[Recording, list[str]]:
    """The recording with NaN for impossible motion in the named tracks, and notes for the user.

    The notes also name sizes that are implausible for their unit.
    """
    named = [track for track in recording.tracks if track.target.name in names]
    impossible = {track: _in_channel(track) for track in named if not track.target.is_marker}
    for scene in _scenes(recording.tracks):
        if any(track in named for track in scene):
            impossible |= _in_markers(scene)
    cleaned = {
        track: replace(track, values=np.where(impossible[track][:, None], np.nan, track.values))
        for track in named
        if impossible[track].any()
    }
    findings = [_finding(recording, track, impossible[track]) for track in cleaned]
    notes = size_notes([cleaned.get(track, track) for track in named])
    if any(findings):
        notes.append(
            f"{recording.name} has impossible motion, which is left out: "
            f"{listed(list(filter(None, findings)))}. Look there for dropouts written as numbers, "
            "spikes and swapped markers."
        )
    tracks = tuple(cleaned.get(track, track) for track in recording.tracks)
    return replace(recording, tracks=tracks), notes


def _scenes(tracks: Sequence[Track]) -> list[list[Track]]:
    """The markers, grouped by the tracker that saw them: they share a unit and timestamps."""
    scenes: list[list[Track]] = []
    for track in (track for track in tracks if track.target.is_marker):
        for scene in scenes:
            same_unit = scene[0].target.unit == track.target.unit
            if same_unit and np.array_equal(scene[0].timestamps, track.timestamps):
                scene.append(track)
                break
        else:
            scenes.append([track])
    return scenes


def _path(track: Track) -> Path:
    """Its finite samples, less the sentinels."""
    rows = np.flatnonzero(np.isfinite(track.values).all(axis=1))
    path = Path(rows, track.timestamps[rows], track.values[rows].astype(np.float64))
    return path.without(sentinels(path.values))


def _can_be_judged(track: Track, path: Path) -> bool:
    return len(path.rows) >= _LEAST_SAMPLES and not track.is_cue


def _in_channel(track: Track) -> Array:
    path = _path(track)
    if _can_be_judged(track, path):
        path = path.without(channel_glitches(path))
    return _left_out(track, path)


def _in_markers(scene: list[Track]) -> dict[Track, Array]:
    paths = {track: _path(track) for track in scene}
    judged = {track: path for track, path in paths.items() if _can_be_judged(track, path)}
    size = _scene_size(list(judged.values())) if judged else 0.0
    cuts, bad = {}, {}
    for track, path in judged.items():
        least = _LEAST_JUMP_SHARE * size
        if track.target.unit == "mm" and size > _SMALLEST_BODY_MM:
            least = _ORDINARY_SPEED * path.interval
        jumps = path.jumps(least)
        if (jumps | path.occlusions).any() and not is_stepping(path, jumps):
            cuts[track] = jumps | path.occlusions
            bad[track] = marker_glitches(path, without_swings(path, jumps, size), size)
    for track in cuts:
        for other in (path for partner, path in judged.items() if partner is not track):
            bad[track] |= exchanged(judged[track], cuts[track], other)
    # Bones are measured last, so that one marker's spike is not held against its neighbour.
    valid = judged | {track: judged[track].without(bad[track]) for track in cuts}
    for track in cuts:
        for other in (path for partner, path in valid.items() if partner is not track):
            if len(other.rows):
                bad[track] |= off_the_bone(judged[track], cuts[track], other)
        paths[track] = judged[track].without(bad[track])
    return {track: _left_out(track, path) for track, path in paths.items()}


def _scene_size(paths: list[Path]) -> float:
    """How far the markers move without jumping, or how far apart they are if that is more."""
    centres = np.array([path.centre for path in paths])
    spread = 2 * np.median(np.linalg.norm(centres - np.median(centres, axis=0), axis=1))
    return float(max(spread, *(path.reach for path in paths)))


def _left_out(track: Track, kept: Path) -> Array:
    """The rows that were seen and are not kept, with a margin."""
    seen = np.asarray(np.isfinite(track.values).all(axis=1))
    dropped = seen.copy()
    dropped[kept.rows] = False
    if dropped.any() and _can_be_judged(track, kept):
        width = 2 * round(_MARGIN_SECONDS / kept.interval) + 1
        dropped = ndimage.maximum_filter1d(dropped, width) & seen
    return np.asarray(dropped)


def _finding(recording: Recording, track: Track, impossible: Array) -> str:
    """Empty if it all lies beyond the stretch that the recording was cropped to."""
    first, last = recording.timestamps.min(), recording.timestamps.max()
    within = (first <= track.timestamps) & (track.timestamps <= last)
    found = impossible & within
    if not found.any():
        return ""
    starts = track.timestamps[found & ~np.append(False, found[:-1])]
    times = listed([f"{time:.1f}" for time in starts - recording.timestamps[0]], _TIMES_NAMED)
    seconds = recording.seconds * found.sum() / within.sum()
    return f"{seconds:.2f} s of {track.target.name} (at {times} s)"
