"""A first pass over the training data: what is normal for each channel, and which are bad."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import RecordingError
from rtdecode._core.progress import Progress, no_progress, part
from rtdecode.decoding.front_end import FrontEnd
from rtdecode.features.alignment import Alignment
from rtdecode.model.recipe import Recipe
from rtdecode.quality.channel_faults import FAULTS, FLAT, NOT_FINITE
from rtdecode.recordings.fingerprints import fingerprints
from rtdecode.recordings.recording import Recording

MOST_FAULTY = 0.2  # of the time
WILD_LEVEL = np.log(100)  # in power against the median channel: tenfold in amplitude
JUMP_MARGIN = 8.0  # times the step between samples that nine hops in ten stay below
LEAST_LEVEL_LIMIT = np.log(16)  # fourfold in amplitude
PLAUSIBLE_JUMP = (0.1, 20_000.0)  # µV

_HOPS_SAMPLED = 4000


@dataclass(frozen=True)
class Survey:
    alignment: Alignment
    bad_channels: dict[str, str]  # with what is wrong
    fingerprints: list[Array]  # of each recording
    gaps: int
    jump: float  # a hop's largest step between samples, typically, in µV

    @property
    def notes(self) -> list[str]:
        lowest, highest = PLAUSIBLE_JUMP
        if lowest <= self.jump <= highest or not self.alignment.usable.any():
            return []
        return [
            f"The amplitude is implausible for ECoG: it commonly steps by {self.jump:.3g} µV "
            "between samples, so the declared unit or scale is probably wrong. A model trained "
            "on it works only on data with the same scale."
        ]


def survey(
    recordings: Sequence[Recording], recipe: Recipe, progress: Progress = no_progress
) -> Survey:
    """For recordings that have the recipe's channels and rate."""
    channels, rate, settings = recipe.montage.channels, recipe.montage.rate, recipe.features
    n_hops = sum(len(r.timestamps) for r in recordings) / rate / settings.hop_seconds
    every, settled = (
        int(n_hops / _HOPS_SAMPLED) + 1,
        settings.hops_in(2 * recipe.filters.settle_seconds),
    )
    sampled, hashes, gaps = [], [], 0
    for done, recording in enumerate(recordings):
        stream = FrontEnd(recipe.with_baseline(0))
        watch, own = stream.channels, []
        for samples, timestamps in recording.blocks(part(progress, done, len(recordings))):
            own.append(fingerprints(samples, rate))
            for hop in stream.push(samples, timestamps):
                if hop.number > settled and hop.number % every == 0:
                    newest = hop.tensor[..., -1].T
                    sampled.append((newest.copy(), watch.jump.copy(), watch.fault.copy()))
        hashes.append(np.concatenate(own))
        gaps += stream.clock.breaks
    if not sampled:
        raise RecordingError(f"{recordings[0].name} is too short to judge. Record for longer.")
    log_power, jump, fault = map(np.array, zip(*sampled, strict=True))

    centre = np.zeros(log_power.shape[1:], np.float32)
    jump_limit = np.zeros(len(channels), np.float32)
    for c in np.flatnonzero((fault == 0).any(axis=0)):
        centre[:, c] = np.median(log_power[fault[:, c] == 0, :, c], axis=0)
        jump_limit[c] = JUMP_MARGIN * np.quantile(jump[fault[:, c] == 0, c], 0.9)
    bad = _bad_channels(fault, centre.mean(axis=0))
    usable = ~np.isin(np.arange(len(channels)), list(bad))
    level_limit = np.full(len(channels), LEAST_LEVEL_LIMIT, np.float32)
    if usable.any():
        level = np.where(fault == 0, (log_power - centre).mean(axis=1), 0)
        strayed = np.abs(level - np.median(level[:, usable], axis=1, keepdims=True)) * (fault == 0)
        np.maximum(level_limit, np.quantile(strayed, 0.995, axis=0) + 1, out=level_limit)
    alignment = Alignment(usable, jump_limit, centre, level_limit)
    named = {channels[c]: bad[c] for c in sorted(bad)}
    typical_jump = float(np.median(jump[:, usable])) if usable.any() else 0.0
    return Survey(alignment, named, hashes, gaps, typical_jump)


def _bad_channels(fault: Array, level: Array) -> dict[int, str]:
    """A moment at which most channels fail is an artefact, and is not held against any of them."""
    judged = fault[(fault > 0).mean(axis=1) <= 0.5]
    judged = judged if len(judged) > MOST_FAULTY * len(fault) else fault
    bad = {}
    for c in np.flatnonzero((judged > 0).mean(axis=0) > MOST_FAULTY).tolist():
        bad[c] = FAULTS[NOT_FINITE if NOT_FINITE in judged[:, c] else FLAT]
    sound = [c for c in range(len(level)) if c not in bad]
    typical = np.median(level[sound]) if len(sound) > 2 else np.nan
    return bad | {c: "noisy" for c in sound if level[c] - typical > WILD_LEVEL}
