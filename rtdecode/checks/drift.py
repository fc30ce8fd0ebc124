"""How far today's features have moved from training's, found with no labels.

Over many movements the features' mean should be what it was in training, so what is left is drift.
A held posture or a rest moves that mean too. So it is taken only while the subject moves, and it
is believed only as far as the channels in general show more change than chance would give.
"""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.jit import in_place
from rtdecode._core.parts import Count, Part, Positive, Range, Seconds, Shape, Share
from rtdecode._core.state import copy_into, doubles
from rtdecode.checks.factor_model import Residuals, split_afresh
from rtdecode.checks.harm import SpectraModel
from rtdecode.features.median import median_of

UPDATE_DUE_ABOVE = 0.35  # this drift costs about 0.1 of R²

_MAD_SQUARED = 0.455  # the median of a squared standard normal


@dataclass(frozen=True, eq=False)
class DriftModel(Part):
    """What alignment needs to know of training.

    Attributes
    ----------
    moving_mean : array of shape (n_features, n_channels)
        The aligned features' mean while the subject moved.
    least_movement : float
        The pose moves if it varies by this share of its training variance within
        `movement_seconds`.
    independent_seconds : float
        Features this far apart count as separate evidence.
    lasting_share : float
        The share of a feature's variance by which its mean wanders within one session.
    memory_seconds : float
        The time constant of today's mean, in seconds of movement.
    error_per_drift : float
        Times the square of the drift, the share of the targets' variance that it adds to the
        squared error.
    earlier_shift : array of shape (n_features, n_channels), or None
        What updates have added to the centre since the mapping last learned from movement.
    earlier_drift : float
        The same from updates in format 2, which stored only its size.
    learned_live : bool
        The mapping has learned while decoding, so drift counts from the moment it takes over.
    least_seconds : float
        Of movement. A mean over less says more about the task than about the day.
    quarantine_seconds : float
        Signal waits this long before it counts, since the checks may be slow to notice a fault.
    blocks_between_shifts, news_between_shifts : int, float
        The centre moves after so many blocks, or after this share of the evidence so far if that
        is more. Less would hardly move it.
    own_share : float
        Of a channel's importance, that which is its own. The rest is the imputer's error.
    flattening_drift : float
        A larger drift can hide all movement, and so is corrected even if none is seen.
    """

    moving_mean: Annotated[Array, Shape("features", "channels")]
    least_movement: Positive
    movement_seconds: Annotated[float, Range(0.001, 60)] = 3.0
    independent_seconds: Seconds = 1.0
    lasting_share: Annotated[float, Range(0.001, 1)] = 0.01
    memory_seconds: Annotated[float, Range(10)] = 300.0
    error_per_drift: Positive = 0.75
    earlier_shift: Annotated[Array | None, Shape("features", "channels")] = None
    earlier_drift: Annotated[float, Range(0, 1000000.0)] = 0.0
    learned_live: bool = False
    least_seconds: Seconds = 10.0
    quarantine_seconds: Annotated[float, Range(0.001, 60)] = 2.0
    blocks_between_shifts: Count = 8
    news_between_shifts: Share = 0.03
    own_share: Share = 2 / 3
    flattening_drift: Positive = 0.35


def least_movement(square_error: float) -> float:
    """Clearly more than the decoder's noise, which is all that it shows while a pose is held."""
    return min(max(3 * square_error, 0.03), 0.25)


class MovementDetector(NamedTuple):
    """The newest `poses`, in a ring. `n_in_a_row` holds how many followed one another."""

    poses: Array
    n_in_a_row: Array

    @classmethod
    def of(cls, n_coordinates: int, n_steps: int) -> "MovementDetector":
        return cls(np.zeros((n_steps, n_coordinates)), np.zeros(1, int))

    def forget(self) -> None:
        self.n_in_a_row[0] = 0


@in_place
def is_moving(detector: MovementDetector, pose: Array, weights: Array, least: float) -> bool:
    """Whether the pose has varied lately. `weights` turn its squares into shares of variance."""
    poses, count = detector
    copy_into(poses[count[0] % len(poses)], pose)
    count[0] += 1
    variation = 0.0
    for j in range(len(pose)):
        mean = 0.0
        for step in range(len(poses)):
            mean += poses[step, j] / len(poses)
        for step in range(len(poses)):
            variation += weights[j] * (poses[step, j] - mean) ** 2 / len(poses)
    return bool(count[0] >= len(poses) and variation > least)


def believable_shift(
    model: DriftModel, spectra: SpectraModel, shift: Array, seconds: Array
) -> Array:
    """The part of `shift` that is drift. It is a mean over each channel's `seconds` of movement.

    This is the posterior mean if each feature drifts on its own, by an amount that the typical
    channel of its band shows. Directions in which features vary anyway are corrected least.
    Slow potentials are not corrected at all: their own high-pass keeps their mean at 0.
    """
    believed = np.zeros(shift.shape)
    if seconds.max() >= model.least_seconds:
        chance = model.lasting_share + model.independent_seconds / np.maximum(seconds, 1e-3)
        powers = believed[: len(shift) - spectra.n_signed]
        residuals, scratch = Residuals.of(spectra.features), np.empty(len(seconds))
        _believe(residuals, doubles(shift).ravel(), seconds > 0, doubles(chance), scratch, powers)
    return believed


@in_place
def _believe(
    residuals: Residuals, shift: Array, seen: Array, chance: Array, scratch: Array, out: Array
) -> None:
    """`chance` is each channel's variance with no drift, as a share of a feature's own noise."""
    (n_bands, n), rest, own_precision = out.shape, residuals.rest, residuals.own_precision
    copy_into(scratch, chance)
    typical_chance, has_drift = _median_of_seen(scratch, seen), False
    _split_given(residuals, shift, seen, typical_chance, chance, out)
    for band in range(n_bands):
        for c in range(n):
            scratch[c] = rest[band * n + c] ** 2 * own_precision[band * n + c]
        drift = max(_median_of_seen(scratch, seen) / _MAD_SQUARED - typical_chance, 0.0)
        out[band], has_drift = drift, has_drift or drift > 0
    if has_drift:
        _split_given(residuals, shift, seen, typical_chance, chance, out)
        for band in range(n_bands):
            for c in range(n):
                out[band, c] *= seen[c] * rest[band * n + c] / (out[band, c] + chance[c])


@in_place
def _split_given(
    residuals: Residuals, shift: Array, seen: Array, scale: float, chance: Array, drift: Array
) -> None:
    """With the variance `drift` + `chance` for the powers of the channels that were `seen`."""
    residuals.precision[:] = 0
    for band in range(len(drift)):
        for c in range(len(seen)):
            v, variance = band * len(seen) + c, drift[band, c] + chance[c]
            residuals.precision[v] = seen[c] * scale * residuals.own_precision[v] / variance
    split_afresh(residuals, shift)


@in_place
def _median_of_seen(values: Array, seen: Array) -> float:
    """It overwrites the values."""
    n_seen = 0
    for c in range(len(seen)):
        values[n_seen] = values[c]
        n_seen += seen[c]
    return median_of(values[:n_seen])


class DriftTracker(NamedTuple):
    """The `mean` of the features that it is given, in log power and µV, over so many `seconds`."""

    mean: Array
    seconds: Array

    @classmethod
    def of(cls, shape: tuple[int, ...]) -> "DriftTracker":
        return cls(np.zeros(shape), np.zeros(shape[-1]))

    def shift(self, model: DriftModel, spectra: SpectraModel, centre: Array) -> Array:
        """What must be added to a model's `centre` to make it today's."""
        return believable_shift(
            model, spectra, self.mean - centre - model.moving_mean, self.seconds
        )


@in_place
def add_to_mean(
    tracker: DriftTracker, features: Array, valid: Array, seconds: float, memory_seconds: float
) -> None:
    """Take a block of that many `seconds`."""
    mean, total = tracker
    for c in range(len(valid)):
        total[c] = min(total[c] + seconds * valid[c], memory_seconds)
    for row in range(len(mean)):
        for c in range(len(valid)):
            share = valid[c] * seconds / max(total[c], seconds)
            mean[row, c] += share * (features[row, c] - mean[row, c])


def update_advice(drift: float) -> str:
    """A sentence if an update is due, and otherwise ""."""
    if drift <= UPDATE_DUE_ABOVE:
        return ""
    return (
        f"An update is due: the signal has drifted by {drift:.2f} since training. Alignment makes "
        "up for only part of that, so update the model on a minute of movement, or in a task."
    )
