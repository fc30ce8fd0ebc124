"""Whether the channels' levels fit together as they did in training.

A channel's level is the log of its mean absolute step between samples. Levels move with the gains,
but also with the state of the brain and the muscles. That state is read from the channels' texture,
which no gain changes, and its effect is subtracted. A change of gain is what is left.
"""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.jit import in_place
from rtdecode._core.parts import Part, Positive, Shape
from rtdecode._core.state import doubles
from rtdecode.checks.factor_model import FactorModel, Residuals, distance_of
from rtdecode.features.median import count_of

SPANS = (1, 4, 24)  # in windows: a large change shows in the first, and a small one in the last


@dataclass(frozen=True, eq=False)
class LevelModel(Part):
    """The levels of training, and how far their mean over each of `SPANS` may stray.

    Attributes
    ----------
    texture : FactorModel
        Of one window's texture, flattened. Its factors are the state.
    texture_limit : float
        Beyond this distance the state is unknown, and no gain is estimated.
    state_effect : array of shape (n_factors, n_channels)
        How the state moves the levels.
    levels : FactorModel
        Of one window's levels, less that effect.
    channel_limits : array of shape (n_spans, n_channels)
        For what the factors leave of a channel's level.
    distance_limits : array of shape (n_spans,)
        For the distance of all levels together.
    log_gains : array of shape (n_channels,)
        The gains that these levels have, relative to those that the mapping was trained with.
    """

    texture: Annotated[FactorModel, Shape("states", "2 * channels")]
    texture_limit: Positive
    state_effect: Annotated[Array, Shape("states", "channels")]
    levels: Annotated[FactorModel, Shape("factors", "channels")]
    channel_limits: Annotated[Array, Shape(len(SPANS), "channels")]
    distance_limits: Annotated[Array, Shape(len(SPANS))]
    log_gains: Annotated[Array, Shape("channels")]


class LevelCheck(NamedTuple):
    """A `LevelModel`, ready to run. `most_suspects` is a share of the channels."""

    state: Residuals
    mean_texture: Array
    texture_limit: float
    state_effect: Array
    levels: Residuals
    mean_levels: Array
    channel_limits: Array
    distance_limits: Array
    most_suspects: float
    scratch: Array
    trusted: Array

    @classmethod
    def of(cls, model: LevelModel, most_suspects: float) -> "LevelCheck":
        n = len(model.levels.mean)
        return cls(
            Residuals.of(model.texture),
            doubles(model.texture.mean),
            float(model.texture_limit),
            doubles(model.state_effect),
            Residuals.of(model.levels),
            doubles(model.levels.mean),
            doubles(model.channel_limits),
            doubles(model.distance_limits),
            float(most_suspects),
            np.zeros(2 * n),
            np.zeros(n, bool),
        )


@in_place
def measure_deviation(
    check: LevelCheck, levels: Array, texture: Array, sound: Array, deviation: Array
) -> bool:
    """The levels less their mean and the state's effect. True if training has seen such a state."""
    unusual, flat = check.scratch, texture.reshape(texture.size)
    for v in range(len(flat)):
        unusual[v] = flat[v] - check.mean_texture[v]
    distance = distance_of(check.state, unusual, sound)
    for c in range(len(levels)):
        deviation[c] = levels[c] - check.mean_levels[c]
    for f, factor in enumerate(check.state.factors):
        for c in range(len(levels)):
            deviation[c] -= factor * check.state_effect[f, c]
    return distance <= check.texture_limit


@in_place
def find_suspects(
    check: LevelCheck, errors: Array, known: Array, span: int, suspects: Array
) -> tuple[int, bool]:
    """Mark the channels that are off. Returns their count, and whether they are not all that is."""
    error, trusted, limits = check.scratch[: len(known)], check.trusted, check.channel_limits[span]
    for c in range(len(known)):
        error[c], trusted[c], suspects[c] = errors[c] if known[c] else 0.0, known[c], False
    n_suspects, most = 0, max(1.0, check.most_suspects * count_of(known))
    while n_suspects <= most:  # the worst first, since it drags the factors and so the others
        distance = distance_of(check.levels, error, trusted)
        worst, largest_excess = 0, 0.0
        for c in range(len(known)):
            excess = abs(check.levels.rest[c]) / limits[c]
            if trusted[c] and excess > largest_excess:
                worst, largest_excess = c, excess
        if largest_excess <= 1:
            return n_suspects, distance > check.distance_limits[span]
        suspects[worst], trusted[worst], n_suspects = True, False, n_suspects + 1
    return n_suspects, True
