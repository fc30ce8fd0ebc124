"""Keeping a bounded, weighted sample of a model's examples, and pooling them with new ones."""

from dataclasses import replace

import numpy as np

from rtdecode._core.scores import moves
from rtdecode.model.experience import Experience
from rtdecode.model.model import Model
from rtdecode.training.examples import STORED, Examples, examples_of

MOST_BINS = 9000
MOST_VALUES = 6_000_000  # 12 MB
_LEAST_WINDOWS = 4  # however large a tensor is
_STRETCH_WINDOWS = 10  # examples are dropped in stretches, because neighbours share their bins
_LEAST_WEIGHT = 0.01  # a lighter example is forgotten
_GOLDEN = (5**0.5 - 1) / 2  # the fractions of its multiples are spread evenly


def remembered(examples: Examples) -> Experience:
    """As many of the examples as there is room for: the weightiest, and from all over each day."""
    (n_channels, n_features, n_bins), weights = examples.recipe.tensor_shape, examples.weights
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
        weights[kept],
        examples.states[kept] if (examples.states[kept] > 0).any() else None,
        examples.is_curved,
    )


def stored_examples(model: Model) -> Examples | None:
    """A model of format 1 has none."""
    if not (kept := model.experience):
        return None
    examples = examples_of(model.recipe, kept.bins.astype(np.float32), kept.newest, kept.poses)
    sources = np.full(len(kept.poses), STORED)
    states = examples.states if kept.states is None else kept.states
    return replace(examples, states=states, weights=kept.weights, sources=sources).curved(
        kept.is_curved
    )


def pooled(stored: Examples | None, factor: float, new: Examples) -> Examples:
    """The stored examples, with their weights times `factor`, followed by the new ones."""
    if stored is None:
        return new
    new = new.curved(stored.is_curved)
    stored = stored.where(factor * stored.weights >= _LEAST_WEIGHT)
    if not len(stored.Y):
        return new
    # A marker that never moves may stand elsewhere each day, which is nothing to decode.
    is_still = ~moves(stored.Y) & ~moves(new.Y)
    both = examples_of(
        new.recipe,
        np.concatenate([stored.bins, new.bins]),
        np.append(stored.X.index, new.X.index + len(stored.bins)),
        np.vstack([np.where(is_still, new.Y[0], stored.Y), new.Y]),
    )
    weights = np.append(factor * stored.weights, new.weights)
    sources = np.append(stored.sources, new.sources)
    ends = np.append(stored.newest_samples, new.newest_samples)
    states = np.append(stored.states, new.states)
    both = replace(both, states=states, weights=weights, sources=sources, newest_samples=ends)
    return both.curved(stored.is_curved)
