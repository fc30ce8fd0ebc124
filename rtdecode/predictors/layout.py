"""From predictors, which are trees of parts, to one flat `Readout` of the same functions."""

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array, aligned_zeros
from rtdecode._core.rows import by_lag
from rtdecode.kernels.flat import ExponentialKernel, GaussianKernel, LinearKernel
from rtdecode.kernels.reduced import AnchoredChordalKernel, ReducedKernel, ReducedSklKernel
from rtdecode.predictors.base import Predictor, Sum
from rtdecode.predictors.expansion import KernelExpansion
from rtdecode.predictors.linear import LinearMap
from rtdecode.predictors.projection import ProjectedExpansion
from rtdecode.predictors.readout import (
    CHORDAL,
    EXPONENTIAL,
    GAUSSIAN,
    LINEAR,
    PROJECTION,
    SKL,
    TERM,
    Readout,
)
from rtdecode.predictors.scaling import Scaled, Scaler

_KINDS: dict[type, int] = {
    LinearKernel: LINEAR,
    GaussianKernel: GAUSSIAN,
    ExponentialKernel: EXPONENTIAL,
    ReducedSklKernel: SKL,
    AnchoredChordalKernel: CHORDAL,
}
_NO_CLIP = 1e18
_LINE = 16  # float32 values in a cache line


class _Term(NamedTuple):
    """One member of a sum. A `spatial` of one dimension is a diagonal.

    `points` are (points, rows × traces). `weights` are α, or those of a linear map on the traces.
    """

    scaler: Scaler | None
    features: Array
    spatial: Array
    temporal: Array
    kind: int
    rate: float
    points: Array
    weights: Array
    intercept: Array
    reduced: ReducedKernel | None = None


def is_flat(predictor: Predictor) -> bool:
    """Whether a readout can run it. It cannot run a tensor kernel on the whole tensor."""
    match predictor:
        case Sum():
            return all(map(is_flat, predictor.members))
        case Scaled():
            return is_flat(predictor.inner) and not _is_scaled(predictor.inner)
        case KernelExpansion(kernel):
            return type(kernel) in _KINDS and not isinstance(kernel, ReducedKernel)
        case ProjectedExpansion(expansion=KernelExpansion(kernel)):
            return type(kernel) in _KINDS
    return isinstance(predictor, LinearMap)


def _is_scaled(predictor: Predictor) -> bool:
    if isinstance(predictor, Sum):
        return any(map(_is_scaled, predictor.members))
    return isinstance(predictor, Scaled)


def output_slices(predictors: Sequence[Predictor]) -> list[slice]:
    """Where each one's outputs lie in their readout."""
    edges = accumulate((predictor.n_outputs for predictor in predictors), initial=0)
    return [slice(start, stop) for start, stop in pairwise(edges)]


def readout_of(predictors: Sequence[Predictor], n_slots: int) -> Readout:
    """Of predictors that take the same tensors."""
    terms = [
        (term, own)
        for predictor, own in zip(predictors, output_slices(predictors), strict=True)
        if is_flat(predictor)
        for term in _terms(predictor, None)
    ]
    intercept = np.zeros(sum(predictor.n_outputs for predictor in predictors))
    numbers, features = _Pool(), _Pool()
    projections: dict[tuple[bytes, ...], dict[str, float]] = {}
    rows: list[dict[str, float]] = []
    n_traces = n_projected = largest = work = 0
    for term, own in terms:
        intercept[own] += term.intercept
        scales, clip = _scales(term)
        shared = term.features, scales, term.spatial, term.temporal, np.array(clip)
        key = tuple(array.tobytes() for array in shared)
        n_values = len(term.temporal) * len(term.spatial)
        if key not in projections:
            projections[key] = {
                "n_features": len(term.features),
                "n_traces": len(term.spatial),
                "n_rows": len(term.temporal),
                "is_diagonal": term.spatial.ndim == 1,
                "features_at": features.add(term.features),
                "scales_at": numbers.add(scales),
                "spatial_at": numbers.add(term.spatial),
                "temporal_at": numbers.add(term.temporal),
                "traces_at": n_traces,
                "projected_at": n_projected,
                "largest_z": clip,
            }
            n_traces, n_projected = n_traces + len(term.spatial), n_projected + n_values
        rows.append(
            {
                "kind": term.kind,
                "n_values": n_values,
                "n_points": len(term.points),
                "projected_at": projections[key]["projected_at"],
                "points_at": numbers.add(term.points if term.reduced else term.points.T),
                "weights_at": numbers.add(term.weights.T),
                "n_outputs": own.stop - own.start,
                "outputs_at": own.start,
                "rate": term.rate,
            }
        )
        largest = max(largest, len(term.features), len(term.points))
        if kernel := term.reduced:
            factor, offsets = kernel.settings
            rows[-1] |= dict(zip(("n_rows", "n_bands", "n_channels"), kernel.shape, strict=True))
            rows[-1] |= {
                "rate": factor,
                "n_embedded": kernel.size,
                "offsets_at": numbers.add(offsets),
            }
            largest, work = (
                max(largest, len(term.points) + kernel.size),
                max(work, kernel.work_size),
            )
    return Readout(
        projections=_table(list(projections.values()), PROJECTION),
        terms=_table(rows, TERM),
        features=features.joined(np.zeros(features.size, np.uint32)),
        numbers=numbers.joined(aligned_zeros(numbers.size)),
        intercept=intercept,
        n_lags=int(predictors[0].shape[-1]) if predictors else 1,
        traces=aligned_zeros(n_slots, n_traces),
        projected=aligned_zeros(n_projected),
        scratch=aligned_zeros(largest),
        work=np.zeros(work),
        outputs=np.zeros(len(intercept)),
    )


def _terms(predictor: Predictor, scaler: Scaler | None) -> Iterator[_Term]:
    n_features, n_lags = math.prod(predictor.shape[:-1]), predictor.shape[-1]
    everything = np.arange(n_features), np.ones(n_features), np.eye(n_lags)
    match predictor:
        case Sum():
            for member in predictor.members:
                yield from _terms(member, scaler)
        case Scaled():
            yield from _terms(predictor.inner, predictor.scaler)
        case LinearMap():
            weights = _in_order(np.moveaxis(predictor.weights, -1, 0)).T
            yield _Term(scaler, *everything, LINEAR, 0, np.zeros(0), weights, predictor.intercept)
        case KernelExpansion():
            points = _in_order(predictor.points.reshape(-1, *predictor.shape))
            yield _kernel_term(scaler, *everything, predictor, points)
        case ProjectedExpansion(projection, expansion):
            spatial, diagonal = projection.spatial, projection.spatial.diagonal()
            if np.array_equal(spatial, np.diag(diagonal)):
                spatial = diagonal
            parts = projection.features, spatial, projection.temporal
            yield _kernel_term(scaler, *parts, expansion, expansion.points)


def _kernel_term(
    scaler: Scaler | None,
    features: Array,
    spatial: Array,
    temporal: Array,
    expansion: KernelExpansion,
    points: Array,
) -> _Term:
    kind, weights = _KINDS[type(expansion.kernel)], expansion.alpha
    if kind == LINEAR:  # Σ α⟨x, xₙ⟩ is ⟨x, Σ α xₙ⟩, which needs no points
        points, weights = np.zeros(0), points.T.astype(np.float64) @ weights
    rate = float(getattr(expansion.kernel, "rates", [0])[0])
    reduced = expansion.kernel if isinstance(expansion.kernel, ReducedKernel) else None
    points = reduced.coefficients(points.astype(np.float64)) if reduced else points
    return _Term(
        scaler,
        features,
        spatial,
        temporal,
        kind,
        rate,
        points,
        weights,
        expansion.intercept,
        reduced,
    )


def _in_order(tensors: Array) -> Array:
    """Flattened as a readout holds them: lag after lag."""
    return by_lag(tensors).reshape(len(tensors), -1)


def _scales(term: _Term) -> tuple[Array, float]:
    if scaler := term.scaler:
        return np.array([scaler.mean, scaler.gain, scaler.curvature])[:, term.features], scaler.clip
    return np.outer([0, 1, 0], np.ones(len(term.features))), _NO_CLIP


def _table(rows: list[dict[str, float]], dtype: np.dtype[np.void]) -> Array:
    return np.array(
        [tuple(row.get(name, 0) for name in dtype.names or ()) for row in rows], (np.record, dtype)
    )


class _Pool:
    """Arrays, one after another, each from the start of a cache line."""

    def __init__(self) -> None:
        self.size, self._parts = 0, list[tuple[int, Array]]()

    def add(self, array: Array) -> int:
        start, self.size = self.size, self.size + math.ceil(array.size / _LINE) * _LINE
        self._parts.append((start, array))
        return start

    def joined(self, room: Array) -> Array:
        for start, array in self._parts:
            room[start : start + array.size] = array.ravel()
        return room
