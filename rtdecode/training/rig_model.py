"""Learning what the rig normally looks like, and how far that may stray, from training's windows.

Each limit is a margin above nearly all that training showed. It also has a floor, so that a short
or unusually calm recording does not make the checks nervous.
"""

import numpy as np
from scipy import ndimage

from rtdecode._core.arrays import Array
from rtdecode._core.state import doubles
from rtdecode.checks.factor_model import FactorModel
from rtdecode.checks.levels import SPANS, LevelModel
from rtdecode.checks.spectra import SpectraCheck, SpectraModel, score_spectra
from rtdecode.checks.wiring import WiringModel, row_mismatch
from rtdecode.features.design import MIN_REFERENCE_CHANNELS
from rtdecode.training.components import principal_loadings
from rtdecode.training.observations import Windows

_NEARLY_ALL = 0.995
_WINDOWS_A_FACTOR = 10
_LEAST_WINDOWS, _MOST_WINDOWS = 8, 2000
_SHORT_WINDOWS = 60  # with this few, limits grow by half, since the model was fitted to them

_STATE_FACTORS, _LEVEL_FACTORS = 20, 6
_LEAST_TEXTURE_DISTANCE = 4.0
_LEAST_GAIN_CHANGES = (0.12, 0.07, 0.05)  # in log amplitude, for each of SPANS
_LEAST_LEVEL_DISTANCES = (3.5, 1.5, 0.8)
_SPECTRA_FACTORS = 16
_LEAST_SPECTRA_DISTANCE, _LEAST_CHANNEL_DISTANCE = 3.0, 10.0

_LEAST_USUAL_MISMATCH, _LEAST_MISMATCH_LIMIT = 0.004, 0.03  # squares of differences in correlation
_CLEARLY_COMMON = 0.3  # a channel that ever correlates less cannot be seen to be unplugged
_BRIDGED_CLOSER = 5.0  # times nearer to a correlation of 1 than the channel ever came
_LEAST_BRIDGED, _ALREADY_BRIDGED = 0.95, 0.999
_EXPLAINED_SHARE = 0.6

_ALIEN_DISTANCE = 5.0  # where ordinary windows have about 1
_ALIEN_WINDOWS = 3  # in a row; briefer artefacts are part of ordinary use
_MOST_ALIEN = 0.35  # of the windows; more than that is a second ordinary state


def fit_factor_model(X: Array, most_factors: int) -> FactorModel:
    """By principal components of the standardised values, (windows, values)."""
    mean, deviation = X.mean(axis=0, dtype=float), X.std(axis=0, dtype=float) + 1e-4
    z = ((X - mean) / deviation).astype(np.float32)
    count = max(1, min(most_factors, X.shape[1] // 5, len(X) // _WINDOWS_A_FACTOR))
    loadings = principal_loadings(z[:: len(z) // _MOST_WINDOWS + 1], count).astype(float)
    own = np.maximum(1 - np.square(loadings).sum(axis=0), 1e-4) * len(X) / (len(X) - count - 1)
    return FactorModel(mean, loadings * deviation, own * deviation**2)


def alien_windows(spectra: Array) -> Array:
    """Which of consecutive windows, (windows, features), lie in a long stretch of another signal.

    A model of the most ordinary windows is widened to all that it finds plausible, a few times.
    """
    if len(spectra) < 2 * _LEAST_WINDOWS:
        return np.zeros(len(spectra), bool)
    offsets = np.abs(spectra - np.median(spectra, axis=0))
    distance = np.square(offsets / (np.median(offsets, axis=0) + 1e-4)).mean(axis=1)
    ordinary = distance <= np.quantile(distance, 1 - _MOST_ALIEN)
    limit = _ALIEN_DISTANCE + 100 / spectra.shape[1]  # with few features, distances scatter more
    for _ in range(4):
        model = fit_factor_model(spectra[ordinary], _SPECTRA_FACTORS)
        distance = model.split(spectra - model.mean, np.ones(spectra.shape[1], bool))[2]
        ordinary |= distance < limit * _caution(ordinary.sum())
    alien = ndimage.binary_opening(~ordinary, np.ones(_ALIEN_WINDOWS))
    return np.asarray(ndimage.binary_dilation(alien))


def fit_level_model(windows: Windows, usable: Array) -> LevelModel | None:
    """With few channels a change of gain cannot be told from the brain, and there is none."""
    levels, texture = windows.levels, windows.texture
    if usable.sum() < MIN_REFERENCE_CHANNELS or len(levels) < _LEAST_WINDOWS:
        return None
    texture = (texture * usable).reshape(len(texture), -1)
    texture_model = fit_factor_model(texture, _STATE_FACTORS)
    state, _, texture_distance = texture_model.split(texture - texture_model.mean, usable)
    state_effect = np.linalg.lstsq(state, (levels - levels.mean(axis=0)) * usable)[0]
    levels = levels - state @ state_effect
    model = fit_factor_model(levels * usable, _LEVEL_FACTORS)
    channel_limits, distance_limits = [], []
    for span, least_change, least_distance in zip(
        SPANS, _LEAST_GAIN_CHANGES, _LEAST_LEVEL_DISTANCES, strict=True
    ):
        means = ndimage.uniform_filter1d(levels * usable - model.mean, span, axis=0)
        _, rest, distance = model.split(means, usable)
        channel_limits.append(_limit(np.abs(rest), 1.5, least_change, len(levels)))
        distance_limits.append(_limit(distance, 2.0, least_distance, len(levels)))
    texture_limit = float(_limit(texture_distance, 1.5, _LEAST_TEXTURE_DISTANCE, len(levels)))
    return LevelModel(
        texture_model,
        texture_limit,
        state_effect,
        model,
        np.array(channel_limits),
        np.array(distance_limits),
        np.zeros(len(usable)),
    )


def fit_spectra_model(spectra: Array, usable: Array, n_signed: int) -> SpectraModel | None:
    """From (windows, bands, channels), less their centre."""
    if len(spectra) < _LEAST_WINDOWS:
        return None
    spectra = spectra * usable
    features = fit_factor_model(spectra.reshape(len(spectra), -1), _SPECTRA_FACTORS)
    check = SpectraCheck.of(SpectraModel(features, np.ones(len(usable)), 1.0, n_signed))
    by_channel, distance = np.zeros((len(spectra), len(usable))), np.zeros(len(spectra))
    for row, window in enumerate(spectra):
        distance[row] = score_spectra(check, doubles(window), usable)
        by_channel[row] = check.by_channel
    return SpectraModel(
        features,
        _limit(by_channel, 1.5, _LEAST_CHANNEL_DISTANCE, len(spectra)),
        float(_limit(distance, 1.5, _LEAST_SPECTRA_DISTANCE, len(spectra))),
        n_signed,
    )


def fit_wiring_model(windows: Windows, usable: Array) -> WiringModel | None:
    """With few channels any pattern could arise by chance, and there is none."""
    local = [each for each in windows.local if each is not None]
    if usable.sum() < 2 * MIN_REFERENCE_CHANNELS or len(local) < _LEAST_WINDOWS:
        return None
    trained = np.mean(local, axis=0)
    mismatch, closest = np.swapaxes([row_mismatch(now, trained, usable) for now in local], 0, 1)
    lowest = np.quantile(windows.common, 1 - _NEARLY_ALL, axis=0)
    highest = np.quantile(closest, _NEARLY_ALL, axis=0)
    return WiringModel(
        correlations=trained,
        usual_mismatch=np.maximum(np.quantile(mismatch, 0.9, axis=0), _LEAST_USUAL_MISMATCH)
        * _caution(len(local)),
        largest_mismatch=float(
            _limit(mismatch[:, usable].mean(axis=1), 2.0, _LEAST_MISMATCH_LIMIT, len(local))
        ),
        least_common=np.where(lowest > _CLEARLY_COMMON, lowest / 2, -1.0),
        bridged_above=np.where(
            highest < _ALREADY_BRIDGED,
            np.maximum(1 - (1 - highest) / _BRIDGED_CLOSER, _LEAST_BRIDGED),
            2.0,
        ),
        explained_share=_EXPLAINED_SHARE,
    )


def _limit(values: Array, margin: float, floor: float, n_windows: int) -> Array:
    return np.asarray(
        np.maximum(margin * np.quantile(values, _NEARLY_ALL, axis=0), floor) * _caution(n_windows)
    )


def _caution(n_windows: int) -> float:
    return 1 + (_SHORT_WINDOWS / (n_windows + _SHORT_WINDOWS)) ** 2 * 2
