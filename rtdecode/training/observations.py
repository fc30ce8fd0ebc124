"""One pass of the front end over a recording, keeping what is needed to learn what is normal."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import RecordingError
from rtdecode._core.progress import Progress
from rtdecode.decoding.front_end import FrontEnd
from rtdecode.model.alignment import Alignment
from rtdecode.model.recipe import Recipe
from rtdecode.quality.windows import Window
from rtdecode.quality.wiring import GROUP_SIZE
from rtdecode.recordings.fingerprints import fingerprints
from rtdecode.recordings.recording import Recording

_HOPS_SAMPLED = 4000
_CORRELATIONS_KEPT = 2**24  # values
_LEAST_SOUND = 0.9  # of the usable channels, for a window to be learned from


class Hops(NamedTuple):
    """A sample of the hops. `window` is the number of the window that each lies in."""

    log_power: Array
    jump: Array
    fault: Array
    window: Array


class Windows(NamedTuple):
    """Consecutive windows, stacked. The fields are those of `Window` and its `Correlations`.

    `local` is an array of objects, and holds `None` for most windows of a large recording.
    """

    number: Array
    levels: Array
    spectra: Array
    common: Array
    texture: Array
    sound: Array
    local: Array

    @classmethod
    def of(cls, windows: Sequence[Window]) -> "Windows":
        local, common, texture = zip(*(window.correlations for window in windows), strict=True)
        levels, _, spectra, sound = zip(*windows, strict=True)
        return cls._make(
            [
                *map(np.array, (range(len(windows)), levels, spectra, common, texture, sound)),
                np.fromiter(local, object),
            ]
        )

    def where(self, kept: Array) -> "Windows":
        return Windows(*(part[kept] for part in self))

    def complete(self, usable: Array) -> "Windows":
        """Those in which nearly all channels were sound, with typical values for the others."""
        kept = self.where(self.sound[:, usable].mean(axis=1) >= _LEAST_SOUND)
        for c in np.flatnonzero(~kept.sound.all(axis=0)):
            sound = kept.sound[:, c]
            for part in (kept.levels, kept.spectra, kept.common, kept.texture):
                part[~sound, ..., c] = np.median(part[sound, ..., c], axis=0) if sound.any() else 0
        return kept


Columns = TypeVar("Columns", Hops, Windows)


class Observations(NamedTuple):
    hops: Hops
    windows: Windows
    window_seconds: float
    fingerprints: Array
    gaps: int


def observe(
    recording: Recording, recipe: Recipe, usable: Array, share: float, progress: Progress
) -> Observations:
    """`share` is this recording's part of all the training data, and so of the memory."""
    settings, (n_channels, n_bands, _) = recipe.features, recipe.tensor_shape
    n_hops = len(recording.timestamps) / recording.rate / settings.hop_seconds / share
    every, settled = (
        int(n_hops / _HOPS_SAMPLED) + 1,
        settings.hops_in(2 * recipe.filters.settle_seconds),
    )
    per_window = recipe.rig_checks.window_blocks * settings.hops_in(recipe.rig_checks.block_seconds)
    local_every = (
        int(n_hops / per_window * n_channels * min(n_channels, GROUP_SIZE) / _CORRELATIONS_KEPT) + 1
    )

    neutral = replace(Alignment.neutral(n_channels, n_bands), usable=usable)
    front_end = FrontEnd(recipe.with_baseline(0), neutral)
    channels, hops, windows, hashes = front_end.stages.channels, [], [], []
    locals_: list[Array | None] = []
    for samples, timestamps in recording.blocks(progress):
        hashes.append(fingerprints(samples, recording.rate))
        for hop in front_end.push(samples, timestamps, math.gcd(every, per_window)):
            number = (hop.number - 1) // per_window
            if hop.number > settled and hop.number % every == 0:
                hops.append(
                    (
                        hop.newest.copy(),
                        channels.jump.copy(),
                        channels.fault.copy(),
                        number,
                    )
                )
            if hop.number % per_window == 0 and (window := front_end.window):
                local, common, texture = window.correlations
                windows.append(
                    (
                        number,
                        window.levels,
                        window.spectra.astype(np.float32),
                        common,
                        texture,
                        window.sound,
                    )
                )
                locals_.append(None if number % local_every else local)
    if not hops or not windows:
        raise RecordingError(f"{recording.name} is too short to judge. Record for longer.")
    return Observations(
        Hops(*map(np.array, zip(*hops, strict=True))),
        Windows._make([*map(np.array, zip(*windows, strict=True)), np.fromiter(locals_, object)]),
        per_window * settings.hop_seconds,
        np.concatenate(hashes),
        int(front_end.stages.clock.now.breaks),
    )


def pooled(parts: Sequence[Columns]) -> Columns:
    """Those of several recordings, joined."""
    return type(parts[0])(*map(np.concatenate, zip(*parts, strict=True)))
