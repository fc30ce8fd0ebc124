"""Learning what the features are like during movement, and aligning recordings with each other."""

from dataclasses import replace

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.scores import moves
from rtdecode.model.mapping import ErrorModel
from rtdecode.quality.drift import DriftModel, MovementDetector, believable_shift, least_movement
from rtdecode.quality.spectra import SpectraModel
from rtdecode.training.examples import Examples

_LEAST_MOVING_SECONDS = 5.0


def moving_rows(poses: Array, examples: Examples, weights: Array, least: float) -> Array:
    """Which rows alignment would learn from, if these were the decoded poses."""
    n_steps = max(2, round(DriftModel.movement_seconds / examples.settings.bin_seconds))
    detector, moving = MovementDetector(poses.shape[1], n_steps), np.zeros(len(poses), bool)
    for row, follows_on in enumerate(np.append(False, examples.consecutive)):
        if not follows_on:
            detector.forget()
        moving[row] = detector.step(poses[row], weights, least)
    return moving


def mean_features(examples: Examples, rows: Array) -> Array:
    """(features, channels)."""
    return np.asarray(
        examples.bins.mean(
            axis=0,
            dtype=float,
            where=np.isin(np.arange(len(examples.bins)), examples.X.index[rows])[:, None, None],
        )
    )


def fit_drift_model(
    examples: Examples, held_out: Array, error_model: ErrorModel
) -> DriftModel | None:
    """There is none if the decoded pose hardly moves, since nothing would then be learned live."""
    weights = np.square(error_model.gain) / held_out.shape[1]
    least = least_movement(float(np.square(held_out - examples.Y).mean(axis=0) @ weights))
    moving = moving_rows(held_out, examples, weights, least)
    if moving.sum() * examples.settings.bin_seconds < _LEAST_MOVING_SECONDS:
        return None
    return DriftModel(mean_features(examples, moving), least)


def align_recordings(examples: Examples, spectra: SpectraModel | None) -> None:
    """Take each recording's drift from the last one out of its features, in place."""
    Y, last = examples.Y, examples.sources[-1]
    if spectra is None or examples.sources[0] == last:
        return
    weights = moves(Y) / (Y.var(axis=0) + 1e-30) / moves(Y).sum()
    moving = moving_rows(Y, examples, weights, least_movement(0))
    if not (of_last := moving & (examples.sources == last)).any():
        return
    model = DriftModel(mean_features(examples, of_last), least_movement(0))
    # The factors were fitted to all the recordings, and would explain their differences away.
    own_noise = replace(
        spectra, features=replace(spectra.features, loadings=0 * spectra.features.loadings)
    )
    for source in np.unique(examples.sources[moving])[:-1]:
        own, index = (
            moving & (examples.sources == source),
            examples.X.index[examples.sources == source],
        )
        seconds = np.full(
            examples.X.shape[0], min(own.sum(), of_last.sum()) * examples.settings.bin_seconds
        )
        shift = believable_shift(
            model, own_noise, mean_features(examples, own) - model.moving_mean, seconds
        )
        examples.bins[index[0] + 1 - examples.settings.n_bins : index[-1] + 1] -= shift
