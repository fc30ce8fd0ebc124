"""A first pass over the training data: what is normal for each channel, and which are bad."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import RecordingError
from rtdecode._core.progress import Progress, no_progress, part
from rtdecode._core.words import listed
from rtdecode.checks.arbiter import RigModel
from rtdecode.checks.gain import GainTracker, fit_level_model
from rtdecode.checks.harm import fit_spectra_model, outlier_windows
from rtdecode.checks.samples import FAULTS, FLAT, NOT_FINITE
from rtdecode.checks.settings import JUMP_MARGIN, PLAUSIBLE_JUMP
from rtdecode.checks.windows import NEARLY_ALL
from rtdecode.checks.wiring import WiringCheck, compare_wiring, fit_wiring_model, likeliest_order
from rtdecode.model.alignment import Alignment
from rtdecode.model.recipe import Recipe
from rtdecode.recordings.recording import Recording
from rtdecode.training.observations import (
    Hops,
    Observations,
    Windows,
    observe,
    pooled,
)

MOST_FAULTY = 0.2  # of the time
WILD_LEVEL = np.log(100)  # in power against the median channel: tenfold in amplitude

_LEAST_PLAIN_GAIN_CHANGE = 0.15  # in log amplitude, where too few channels show it more exactly


@dataclass(frozen=True)
class Survey:
    """`recordings` are the ones given, each scaled to the gains of the last."""

    recordings: list[Recording]
    alignment: Alignment
    bad_channels: dict[str, str]  # with what is wrong
    fingerprints: list[Array]  # of each recording
    gaps: int
    notes: list[str]
    spectra: Array | None = None  # of the windows that were learned from, less the centre

    def require_usable(self) -> None:
        if not self.alignment.usable.any():
            faults = listed(sorted(set(self.bad_channels.values())))
            raise RecordingError(f"Every channel is bad ({faults}). Check the amplifier's gain.")

    def alignment_of(self, rows: Array, n_signed: int) -> Alignment:
        """For some of the features alone."""
        assert self.spectra is not None
        whole = self.alignment
        rig = replace(
            whole.rig, spectra=fit_spectra_model(self.spectra[:, rows], whole.usable, n_signed)
        )
        return replace(whole, centre=whole.centre[rows], rig=rig)


def survey(
    recordings: Sequence[Recording], recipe: Recipe, progress: Progress = no_progress
) -> Survey:
    """For recordings that have the recipe's channels and rate."""
    recordings, channels = list(recordings), recipe.montage.channels
    power = recipe.filters.rows["power"]
    total = sum(len(recording.timestamps) for recording in recordings)

    def observed(i: int, usable: Array, progress: Progress = no_progress) -> Observations:
        return observe(
            recordings[i], recipe, usable, len(recordings[i].timestamps) / total, progress
        )

    everything = np.ones(len(channels), bool)
    seen = [
        observed(i, everything, part(progress, i, len(recordings))) for i in range(len(recordings))
    ]
    hashes, gaps = [each.fingerprints for each in seen], sum(each.gaps for each in seen)
    hops = pooled([each.hops for each in seen])
    bad = bad_channels(hops, recipe)
    named, usable = (
        {channels[c]: bad[c] for c in sorted(bad)},
        ~np.isin(np.arange(len(channels)), list(bad)),
    )
    if not usable.any():
        alignment = replace(Alignment.neutral(len(channels), recipe.tensor_shape[1]), usable=usable)
        return Survey(recordings, alignment, named, hashes, gaps, [])

    notes: list[str] = []
    kept: dict[int, tuple[Hops, Windows]] = {}
    last = len(recordings) - 1
    for i in reversed(range(len(recordings))):
        # A noisy channel was still in the reference, unlike one that is flat or NaN.
        seen[i] = observed(i, usable) if "noisy" in bad.values() else seen[i]
        kept[i] = _ordinary(seen[i], usable, power, recordings[i].name, notes)
        gains = (
            _gains_against(kept[last][1], kept[i][1], usable, recipe, recordings[i].name)
            if i < last
            else 0
        )
        if np.any(gains):
            recordings[i] = replace(
                recordings[i], scale=recordings[i].scale * np.exp(-gains, dtype=np.float32)
            )
            kept[i] = _ordinary(observed(i, usable), usable, power, recordings[i].name, [])
            notes.append(
                f"The gains in {recordings[i].name} differ from those in {recordings[last].name} "
                f"by up to {np.expm1(np.abs(gains).max()):.0%}, and were corrected."
            )
    hops, windows = (
        pooled([h for h, _ in kept.values()]),
        pooled([w for _, w in kept.values()]),
    )
    notes += _amplitude_notes(float(np.median(hops.jump[:, usable])))
    alignment = fit_alignment(hops, windows, usable, recipe)
    return Survey(
        recordings, alignment, named, hashes, gaps, notes, windows.spectra - alignment.centre
    )


def _ordinary(
    seen: Observations, usable: Array, power: slice, name: str, notes: list[str]
) -> tuple[Hops, Windows]:
    """Without any stretches of another signal, which would pass for normal if they were kept."""
    windows = seen.windows.complete(usable)
    spectra = windows.spectra[:, power][..., usable]
    outlier = outlier_windows(spectra.reshape(len(spectra), math.prod(spectra.shape[1:])))
    if outlier.any():
        notes.append(
            f"{outlier.sum() * seen.window_seconds:.0f} s of {name}, first at "
            f"{windows.number[outlier][0] * seen.window_seconds:.0f} s, are unlike the rest "
            "and were left out. Look there for interference or a loose connector."
        )
    kept_hops = ~np.isin(seen.hops.window, windows.number[outlier])
    return Hops(*(column[kept_hops] for column in seen.hops)), windows.where(~outlier)


def _gains_against(
    reference: Windows, other: Windows, usable: Array, recipe: Recipe, name: str
) -> Array:
    """The log gains of another recording, whose wiring must be the same."""
    if not (len(reference.number) and len(other.number)):
        return np.zeros(len(usable))
    wiring, local = (
        fit_wiring_model(reference.kept_local, reference.common, usable),
        other.kept_local,
    )
    if wiring and local:
        check, typical = WiringCheck.of(wiring), np.mean(local, axis=0)
        compare_wiring(check, typical, other.common.mean(axis=0), usable)
        if rewiring := check.rewiring(*likeliest_order(check, typical)):
            raise RecordingError(
                f"{name} is wired otherwise than the last recording. "
                f"{rewiring.described(recipe.montage.channels)}. Train without one of them."
            )
    if levels := fit_level_model(reference.levels, reference.texture, usable):
        return GainTracker(levels, recipe.rig_checks).steady_gains(
            other.levels, other.texture, usable
        )
    change = np.median(other.levels, axis=0) - np.median(reference.levels, axis=0)
    return np.asarray(change * (usable & (np.abs(change) > _LEAST_PLAIN_GAIN_CHANGE)))


def _centre(hops: Hops) -> Array:
    """Each feature's median, over the hops in which its channel was valid."""
    valid = hops.fault == 0
    return _quantiles(hops.log_power.transpose(1, 2, 0), valid.T, 0.5)


def _quantiles(values: Array, is_counted: Array, share: float) -> Array:
    """Along the last axis, and 0 where nothing counts. Sorting is quicker than `nanquantile`."""
    ordered = np.array(values, np.float32, order="C")
    np.copyto(ordered, np.inf, where=~is_counted)
    ordered.sort()
    counts = np.broadcast_to(is_counted.sum(axis=-1, keepdims=True), (*ordered.shape[:-1], 1))
    found = np.take_along_axis(ordered, np.round(share * (counts - 1)).astype(int), axis=-1)
    return np.asarray(np.where(counts > 0, found, np.float32(0))[..., 0])


def fit_alignment(hops: Hops, windows: Windows, usable: Array, recipe: Recipe) -> Alignment:
    """A step that is common in training, as in a strong contraction, is no jump."""
    centre, valid = _centre(hops), hops.fault == 0
    usual, largest = (_quantiles(hops.jump.T, valid.T, share) for share in (0.9, NEARLY_ALL))
    jump_limit = np.maximum(JUMP_MARGIN * usual, largest)
    rig = RigModel(
        fit_wiring_model(windows.kept_local, windows.common, usable),
        fit_level_model(windows.levels, windows.texture, usable),
        fit_spectra_model(windows.spectra - centre, usable, recipe.filters.n_signed),
    )
    return Alignment(usable, jump_limit, centre, rig)


def _amplitude_notes(typical_jump: float) -> list[str]:
    lowest, highest = PLAUSIBLE_JUMP
    if lowest <= typical_jump <= highest:
        return []
    return [
        f"The amplitude is implausible for ECoG: it commonly steps by {typical_jump:.3g} µV "
        "between samples, so the declared unit or scale is probably wrong. A model trained "
        "on it works only on data with the same scale."
    ]


def bad_channels(hops: Hops, recipe: Recipe) -> dict[int, str]:
    """A moment at which most channels fail is an artefact, and is not held against any of them."""
    fault, level = hops.fault, _centre(hops)[recipe.filters.rows["power"]].mean(axis=0)
    judged = fault[(fault > 0).mean(axis=1) <= 0.5]
    judged = judged if len(judged) > MOST_FAULTY * len(fault) else fault
    bad = {}
    for c in np.flatnonzero((judged > 0).mean(axis=0) > MOST_FAULTY).tolist():
        bad[c] = FAULTS[NOT_FINITE if NOT_FINITE in judged[:, c] else FLAT]
    valid = [c for c in range(len(level)) if c not in bad]
    typical = np.median(level[valid]) if len(valid) > 2 else np.nan
    return bad | {c: "noisy" for c in valid if level[c] - typical > WILD_LEVEL}
