"""Features in standard deviations from their training mean."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from rtdecode._core.arrays import Array, require_shape, row_blocks
from rtdecode._core.errors import InputError
from rtdecode._core.jit import compiled, inlined
from rtdecode._core.parts import Part, Positive, Shape
from rtdecode._core.rows import Rows, by_lag, from_lags
from rtdecode.predictors.base import Predictor

CLIP = 4.0  # standard deviations; values beyond this are taken for outliers
CURVATURE = 1 / (2 * CLIP)  # the largest that keeps z + curvature · z² monotonic within ±CLIP


@dataclass(frozen=True, eq=False)
class Scaler(Part):
    """z = clip((x − mean) · gain), in float32. Features are in the order of `by_lag`.

    All lags of a feature share one mean and one gain. A constant feature has gain 0.
    Then z becomes clip(z + curvature · z²). With a curvature above 0, a rise in log power counts
    for more than a fall, as it does in amplitude.
    """

    mean: Annotated[Array, Shape("values")]
    gain: Annotated[Array, Shape("values")]
    clip: Positive
    curvature: Annotated[Array, Shape("values")]

    @classmethod
    def fit(cls, X: Rows, curvature: float = 0.0) -> Self:
        """Measure each feature's mean and deviation, over all rows and lags."""
        first = by_lag(X.fetch(X.index[:1]))[0, 0]
        origin = first.astype(np.float64)
        sums = np.zeros((2, len(origin)))
        for _, block in X.blocks():
            _add_moments(_flat(block), origin, sums)
        shift, square = sums / (len(X) * X.shape[-1])
        deviation = np.sqrt(np.maximum(square - shift**2, 0))
        gain = np.divide(1, deviation, out=np.zeros_like(deviation), where=deviation > 0)
        # float32 features get float32 scales, which doubles the speed and loses no precision.
        precision = np.result_type(first, np.float32)
        curvatures = np.full(len(gain), curvature * X.is_curved, np.float32)
        return cls((origin + shift).astype(precision), gain.astype(precision), CLIP, curvatures)

    def __call__(self, X: Array) -> Array:
        flat = _flat(X)
        require_shape("the features", flat, (None, len(self.mean)))
        z = np.empty(flat.shape, np.float32)
        _scale(flat, self.mean, self.gain, self.clip, self.curvature, z)
        return from_lags(z.reshape(len(X), -1), X.shape[1:])


@dataclass(frozen=True, eq=False)
class Scaled(Predictor, Part, kind="scaled"):
    """A predictor that was fitted on scaled tensors."""

    scaler: Scaler
    inner: Predictor

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.scaler.mean) != np.prod(self.shape[:-1]):
            raise InputError(f"{len(self.scaler.mean)} scales do not fit a shape of {self.shape}")

    @property
    def shape(self) -> tuple[int, ...]:
        return self.inner.shape

    @property
    def n_outputs(self) -> int:
        return self.inner.n_outputs

    def _predict(self, X: Array) -> Array:
        blocks = row_blocks(len(X), X[0].size)
        return np.vstack([self.inner.predict(self.scaler(X[rows])) for rows in blocks])

    def _predict_one(self, x: Array) -> Array:
        return self.inner.predict_one(self.scaler(x[None])[0])


def _flat(X: Array) -> Array:
    return np.ascontiguousarray(by_lag(X)).reshape(len(X) * X.shape[-1], -1)


@compiled
def _add_moments(x: Array, origin: Array, sums: Array) -> None:
    for i in range(len(x)):
        for f in range(len(origin)):
            difference = x[i, f] - origin[f]
            sums[0, f] += difference
            sums[1, f] += difference * difference


@compiled
def _scale(x: Array, mean: Array, gain: Array, clip: float, curvature: Array, out: Array) -> None:
    for i in range(len(x)):
        for f in range(len(mean)):
            out[i, f] = scaled(x[i, f], mean[f], gain[f], curvature[f], np.float32(clip))


@inlined
def scaled(x: float, mean: float, gain: float, curvature: float, clip: np.float32) -> np.float32:
    z = min(max(np.float32((x - mean) * gain), -clip), clip)
    return np.float32(min(z + curvature * z * z, clip))
