"""Keeping a bounded, weighted sample of a model's examples."""

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.scores import moves
from rtdecode.model.experience import Experience
from rtdecode.training.examples import Examples, examples_of

MOST_BINS = 9000
MOST_VALUES = 6_000_000  # 12 MB

_LEAST_WINDOWS = 4  # however large a tensor is
_STRETCH_WINDOWS = 10  # examples are dropped in stretches, because neighbours share their bins
_LEAST_WEIGHT = 1e-6
_GOLDEN = (5**0.5 - 1) / 2  # the fractions of its multiples are spread evenly


def remembered(examples: Examples, weights: Array) -> Experience:
    """As many of the examples as there is room for: the weightiest, and from all over each day."""
    n_channels, n_features, n_bins = examples.recipe.tensor_shape
    room = min(MOST_BINS, max(MOST_VALUES // (n_channels * n_features), _LEAST_WINDOWS * n_bins))
    stretch = np.arange(len(weights)) // (_STRETCH_WINDOWS * n_bins)
    priority = weights * (1 + stretch * _GOLDEN % 1)
    windows = examples.X.index[:, None] - np.arange(n_bins)

    is_used, kept = np.zeros(len(examples.bins), bool), np.zeros(len(weights), bool)
    for row in np.argsort(-priority, kind="stable"):
        room -= n_bins - int(is_used[windows[row]].sum())
        if room < 0:
            break
        is_used[windows[row]] = kept[row] = True
    largest = np.finfo(np.float16).max
    return Experience(
        examples.bins[is_used].clip(-largest, largest).astype(np.float16),
        np.cumsum(is_used)[examples.X.index[kept]] - 1,
        examples.Y[kept],
        np.maximum(weights[kept], _LEAST_WEIGHT),
    )


def with_remembered(
    experience: Experience | None, new: Examples, usable: Array
) -> tuple[Examples, Array]:
    """The remembered examples followed by the new ones, and the weights of the remembered.

    They look as they would have with only these channels usable.
    """
    if experience is None:
        return new, np.zeros(0)
    # A marker that never moves may stand elsewhere each day, which is nothing to decode.
    is_still = ~moves(experience.poses) & ~moves(new.Y)
    pooled = examples_of(
        new.recipe,
        np.concatenate([experience.bins * usable, new.bins], dtype=np.float32),
        np.concatenate([experience.newest, new.X.index + len(experience.bins)]),
        np.concatenate([np.where(is_still, new.Y[0], experience.poses), new.Y]),
    )
    return pooled, experience.weights
