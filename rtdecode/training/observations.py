"""One pass of the front end over a recording, keeping what is needed to learn what is normal."""

import math
import os
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import RecordingError
from rtdecode._core.progress import Progress
from rtdecode._core.state import singles
from rtdecode.checks.correlations import GROUP_SIZE
from rtdecode.checks.windows import Window
from rtdecode.decoding.front_end import FrontEnd
from rtdecode.model.alignment import Alignment
from rtdecode.model.recipe import Recipe
from rtdecode.recordings.fingerprints import fingerprints
from rtdecode.recordings.recording import Recording
from rtdecode.recordings.samples import only_rows

_LEAST_STRETCH_SECONDS = 120.0
_HOPS_SAMPLED, _LEAST_HOPS_SAMPLED, _VALUES_SAMPLED = 2600, 600, 2**24
_CORRELATIONS_KEPT = 2**24  # values
_LEAST_VALID = 0.9  # of the usable channels, for a window to be learned from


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
    valid: Array
    local: Array

    @classmethod
    def of(cls, windows: Sequence[Window], first: int = 0) -> "Windows":
        return cls(
            number=first + np.arange(len(windows)),
            levels=np.array([window.levels for window in windows]),
            spectra=np.array([window.spectra for window in windows]),
            common=np.array([window.correlations.common for window in windows]),
            texture=np.array([window.correlations.texture for window in windows]),
            valid=np.array([window.valid for window in windows]),
            local=np.fromiter(
                (w.correlations.local if w.correlations.local.size else None for w in windows),
                object,
            ),
        )

    @property
    def kept_local(self) -> list[Array]:
        return [each for each in self.local if each is not None]

    def where(self, kept: Array) -> "Windows":
        return Windows(*(part[kept] for part in self))

    def complete(self, usable: Array) -> "Windows":
        """Those in which nearly all channels were valid, with typical values for the others."""
        kept = self.where(self.valid[:, usable].mean(axis=1) >= _LEAST_VALID)
        for c in np.flatnonzero(~kept.valid.all(axis=0)):
            valid = kept.valid[:, c]
            for part in (kept.levels, kept.spectra, kept.common, kept.texture):
                part[~valid, ..., c] = np.median(part[valid, ..., c], axis=0) if valid.any() else 0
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
    """`share` is this recording's part of all the training data, and so of the memory.

    A long one is cut into stretches that are looked at side by side, whatever the number of cores.
    """
    settings, n_rows = recipe.features, len(recording.timestamps)
    per_window = recipe.rig_checks.window_blocks * settings.hops_in(recipe.rig_checks.block_seconds)
    window_seconds, seconds = per_window * settings.hop_seconds, n_rows / recording.rate
    n_stretches = 2 ** min(int(math.log2(max(seconds / _LEAST_STRETCH_SECONDS, 1))), 2)
    firsts = np.arange(n_stretches) * int(seconds / window_seconds / n_stretches)
    edges = [*np.round(firsts * window_seconds * recording.rate).astype(int).tolist(), n_rows]
    reading, done = threading.Lock(), [0]

    def blocks(rows: slice) -> Iterator[tuple[Array, Array]]:
        """Not every format can be read by two threads at once."""
        samples, timestamps = only_rows(recording.samples, [rows]), recording.timestamps[rows]
        own = replace(recording, samples=samples, timestamps=timestamps).blocks()
        while True:
            with reading:
                if (block := next(own, None)) is None:
                    return
                done[0] += len(block[1])
                progress(done[0] / n_rows)
            yield block

    def watch(i: int) -> Observations:
        n_hops = seconds / settings.hop_seconds / share
        return _watched(
            blocks(slice(*edges[i : i + 2])), recipe, usable, n_hops, per_window, firsts[i]
        )

    with ThreadPoolExecutor(min(n_stretches, os.cpu_count() or 1)) as pool:
        parts = list(pool.map(watch, range(n_stretches)))
    if not (len(parts[0].hops.jump) and len(parts[0].windows.number)):
        raise RecordingError(f"{recording.name} is too short to judge. Record for longer.")
    return Observations(
        pooled([part.hops for part in parts]),
        pooled([part.windows for part in parts]),
        window_seconds,
        np.concatenate([part.fingerprints for part in parts]),
        sum(part.gaps for part in parts),
    )


def _watched(
    blocks: Iterator[tuple[Array, Array]],
    recipe: Recipe,
    usable: Array,
    n_hops: float,
    per_window: int,
    first_window: int,
) -> Observations:
    """One stretch. `n_hops` are those of all the training data."""
    settings, (n_channels, n_bands, _) = recipe.features, recipe.tensor_shape
    n_sampled = min(
        _HOPS_SAMPLED, max(_VALUES_SAMPLED // (n_channels * n_bands), _LEAST_HOPS_SAMPLED)
    )
    every, settled = (
        int(n_hops / n_sampled) + 1,
        settings.hops_in(2 * recipe.filters.settle_seconds),
    )
    n_correlations = n_hops / per_window * n_channels * min(n_channels, GROUP_SIZE)
    local_every = int(n_correlations / _CORRELATIONS_KEPT) + 1

    neutral = replace(Alignment.neutral(n_channels, n_bands), usable=usable)
    front_end = FrontEnd(recipe.with_baseline(0), neutral)
    channels, hops, windows, hashes = front_end.stages.channels, [], [], []
    for samples, timestamps in blocks:
        hashes.append(fingerprints(samples, recipe.montage.rate))
        for hop in front_end.push(samples, timestamps, math.gcd(every, per_window)):
            number = first_window + (hop.number - 1) // per_window
            if hop.number > settled and hop.number % every == 0:
                hops.append(
                    (hop.newest.copy(), channels.jump.copy(), channels.fault.copy(), number)
                )
            if hop.number % per_window == 0 and (window := front_end.window):
                seen = window.correlations
                seen = seen._replace(local=np.zeros(0)) if number % local_every else seen
                windows.append(window._replace(correlations=seen, spectra=singles(window.spectra)))
    return Observations(
        Hops(*(np.array([hop[i] for hop in hops]) for i in range(len(Hops._fields)))),
        Windows.of(windows, first_window),
        per_window * settings.hop_seconds,
        np.concatenate(hashes),
        int(front_end.stages.clock.now.breaks),
    )


def pooled(parts: Sequence[Columns]) -> Columns:
    """Those of several recordings, joined."""
    return type(parts[0])(*map(np.concatenate, zip(*parts, strict=True)))
