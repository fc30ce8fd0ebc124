"""Predictors laid out flat, for a compiled hop.

Successive tensors share their bins. So each new bin is scaled and projected across its features
once, into a few traces. A prediction then only mixes the traces' lags, and applies each term: a
linear map, or k* and the coefficients α. `layout` makes these from any usual predictor.
"""

from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.elementary import exp
from rtdecode._core.jit import in_place, inlined
from rtdecode.features.rings import slot_of
from rtdecode.kernels.flat import exponents
from rtdecode.kernels.reduced import embed_reduced
from rtdecode.predictors.scaling import scaled

LINEAR, GAUSSIAN, EXPONENTIAL, SKL, CHORDAL = range(5)

# A name that ends in "_at" is where an array begins: in `features`, in a slot of `traces`, in
# `projected`, in `outputs`, or else in `numbers`.
PROJECTION = np.dtype(
    [
        *((name, np.int64) for name in ("n_features", "n_traces", "n_rows", "is_diagonal")),
        *((f"{name}_at", np.int64) for name in ("features", "scales", "spatial", "temporal")),
        *((f"{name}_at", np.int64) for name in ("traces", "projected")),
        ("largest_z", np.float64),
    ]
)
TERM = np.dtype(
    [
        *((name, np.int64) for name in ("kind", "n_values", "n_points", "n_outputs")),
        *((f"{name}_at", np.int64) for name in ("projected", "points", "weights", "outputs")),
        ("rate", np.float64),
        # For a reduced tensor, whose `rate` is the factor of its embedding:
        *((name, np.int64) for name in ("n_rows", "n_bands", "n_channels", "n_embedded")),
        ("offsets_at", np.int64),
    ]
)


class Readout(NamedTuple):
    """`traces` is a ring, with a slot for each bin. `outputs` are the newest predictions.

    A predictor that needs whole tensors has no terms. Python puts its prediction in `intercept`.
    """

    projections: Array
    terms: Array
    features: Array
    numbers: Array
    intercept: Array
    n_lags: int
    traces: Array
    projected: Array
    scratch: Array
    work: Array
    outputs: Array


@in_place
def take_bin(readout: Readout, values: Array, slot: int) -> None:
    """Project a bin's flat `values` into that slot."""
    numbers = readout.numbers
    for each in readout.projections:
        n, clip = each.n_features, np.float32(each.largest_z)
        features, z = readout.features[each.features_at :], readout.scratch[:n]
        mean, gain = numbers[each.scales_at :], numbers[each.scales_at + n :]
        curvature = numbers[each.scales_at + 2 * n :]
        for f in range(n):
            z[f] = values[features[f]]
        for f in range(n):
            z[f] = scaled(z[f], mean[f], gain[f], curvature[f], clip)
        traces, spatial = readout.traces[slot, each.traces_at :], numbers[each.spatial_at :]
        if each.is_diagonal:
            for f in range(n):
                traces[f] = spatial[f] * z[f]
        else:
            for trace in range(each.n_traces):
                traces[trace] = _dot(spatial[trace * n :], z)


@in_place
def read_out(readout: Readout, newest: int, stride: int) -> None:
    """Predict from the tensor that ends in the slot `newest`, and has every `stride`-th bin."""
    numbers, outputs, n_lags = readout.numbers, readout.outputs, readout.n_lags
    readout.projected[:] = 0
    for each in readout.projections:
        for lag in range(n_lags):
            slot = slot_of(newest, n_lags - 1 - lag, stride, len(readout.traces))
            traces = readout.traces[slot, each.traces_at :]
            for row in range(each.n_rows):
                weight = numbers[each.temporal_at + row * n_lags + lag]
                if weight:
                    mixed = readout.projected[each.projected_at + row * each.n_traces :]
                    for trace in range(each.n_traces):
                        mixed[trace] += weight * traces[trace]

    for j in range(len(outputs)):
        outputs[j] = readout.intercept[j]
    for term in readout.terms:
        x = readout.projected[term.projected_at : term.projected_at + term.n_values]
        if term.kind >= SKL:
            k_star, embedded = readout.scratch[: term.n_points], readout.scratch[term.n_points :]
            shape, offsets = (
                (term.n_rows, term.n_bands, term.n_channels),
                numbers[term.offsets_at :],
            )
            embed_reduced(term.kind == SKL, x, shape, term.rate, offsets, readout.work, embedded)
            for n in range(len(k_star)):
                point = numbers[term.points_at + n * term.n_embedded :]
                k_star[n] = min(_dot(point, embedded[: term.n_embedded]), np.float32(0))
        elif term.kind != LINEAR:
            points = numbers[term.points_at : term.points_at + term.n_values * term.n_points]
            by_value, k_star = (
                points.reshape(term.n_values, term.n_points),
                readout.scratch[: term.n_points],
            )
            exponents(by_value, x, term.rate, term.kind == EXPONENTIAL, k_star)
        if term.kind != LINEAR:
            k_star = readout.scratch[: term.n_points]
            for n in range(len(k_star)):
                k_star[n] = exp(k_star[n])
            x = k_star
        for j in range(term.n_outputs):
            outputs[term.outputs_at + j] += _dot(numbers[term.weights_at + j * len(x) :], x)


@inlined
def _dot(weights: Array, x: Array) -> np.float32:
    total = np.float32(0)
    for i in range(len(x)):
        total += weights[i] * x[i]
    return total
