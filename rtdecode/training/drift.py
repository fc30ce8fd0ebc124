"""Learning what the features are like during movement, and aligning recordings with each other."""

import numpy as np

from rtdecode._core.arrays import Array, evenly_spaced
from rtdecode._core.scores import moves
from rtdecode._core.state import doubles
from rtdecode.checks.drift import (
    DriftModel,
    MovementDetector,
    believable_shift,
    is_moving,
    least_movement,
)
from rtdecode.checks.harm import SpectraModel, fit_spectra_model
from rtdecode.model.mapping import ErrorModel
from rtdecode.training.examples import Examples

_LEAST_MOVING_SECONDS = 5.0
_MOST_WINDOWS = 1200


def moving_rows(poses: Array, examples: Examples, weights: Array, least: float) -> Array:
    """Which rows alignment would learn from, if these were the decoded poses."""
    n_steps = max(2, round(DriftModel.movement_seconds / examples.settings.bin_seconds))
    detector, moving = MovementDetector.of(poses.shape[1], n_steps), np.zeros(len(poses), bool)
    poses, weights = doubles(poses), doubles(weights)
    for row, follows_on in enumerate(~examples.afresh):
        if not follows_on:
            detector.forget()
        moving[row] = is_moving(detector, poses[row], weights, least)
    return moving


def mean_features(examples: Examples, rows: Array) -> Array:
    """(features, channels)."""
    parts = np.array_split(examples.X.index[rows], 64)  # so that the bins are never all copied
    return np.asarray(sum(examples.bins[p].sum(axis=0, dtype=float) for p in parts) / rows.sum())


def fit_drift_model(
    examples: Examples, held_out: Array, error_model: ErrorModel
) -> DriftModel | None:
    """There is none if the decoded pose hardly moves, since nothing would then be learned live."""
    weights = error_model.square_weights
    least = least_movement(float(np.square(held_out - examples.Y).mean(axis=0) @ weights))
    moving = moving_rows(held_out, examples, weights, least)
    if moving.sum() * examples.settings.bin_seconds < _LEAST_MOVING_SECONDS:
        return None
    return DriftModel(mean_features(examples, moving), least)


def align_recordings(examples: Examples, usable: Array) -> None:
    """Take each recording's drift from the last one out of its features, in place."""
    Y, last = examples.Y, examples.sources[-1]
    if examples.sources[0] == last or not (spectra := _spectra_within(examples, usable)):
        return
    weights = moves(Y) / (Y.var(axis=0) + 1e-30) / moves(Y).sum()
    moving = moving_rows(Y, examples, weights, least_movement(0))
    if not (of_last := moving & (examples.sources == last)).any():
        return
    model = DriftModel(mean_features(examples, of_last), least_movement(0))
    for source in np.unique(examples.sources[moving])[:-1]:
        own, index = (
            moving & (examples.sources == source),
            examples.X.index[examples.sources == source],
        )
        seconds = np.full(
            examples.X.shape[0], min(own.sum(), of_last.sum()) * examples.settings.bin_seconds
        )
        shift = believable_shift(
            model, spectra, mean_features(examples, own) - model.moving_mean, seconds
        )
        examples.bins[index[0] + 1 - examples.settings.n_bins : index[-1] + 1] -= shift


def _spectra_within(examples: Examples, usable: Array) -> SpectraModel | None:
    """How features vary within a recording. Pooled factors would explain the drift away."""
    n_bins = examples.settings.n_bins
    rows = evenly_spaced(len(examples.Y), min(len(examples.Y) // n_bins + 1, _MOST_WINDOWS))
    sources, ends = examples.sources[rows], examples.X.index[rows] + 1
    windows = np.array([examples.bins[end - n_bins : end].mean(axis=0) for end in ends])
    for source in np.unique(sources):
        windows[sources == source] -= windows[sources == source].mean(axis=0)
    return fit_spectra_model(windows, usable, examples.recipe.filters.n_signed)
