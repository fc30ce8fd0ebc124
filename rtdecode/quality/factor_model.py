"""A Gaussian whose covariance is a few shared factors plus each value's own noise.

Brain states and muscle activity move many channels together, along a few directions. What is left
once those are explained is small and steady, so a fault of the rig stands out in it.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from rtdecode._core.arrays import Array, require_array
from rtdecode._core.errors import InputError
from rtdecode._core.state import doubles


@dataclass(frozen=True, eq=False)
class FactorModel:
    """x = mean + fᵀ loadings + ε, with f standard normal and ε of variance `noise`.

    `loadings` is (factors, values).
    """

    mean: Array
    loadings: Array
    noise: Array

    def __post_init__(self) -> None:
        require_array("mean", self.mean, (None,))
        require_array("loadings", self.loadings, (None, len(self.mean)))
        require_array("noise", self.noise, self.mean.shape)
        if (
            self.noise.min() < 1e-12
            or len(self.loadings) > 1024
            or np.abs(self.loadings).max() > 1e15  # slow potentials are in µV, or in a wrong unit
        ):
            raise InputError("a factor model is out of range")

    def explainer(self, precision: Array) -> Array:
        """The matrix that turns x − mean into the likeliest factors.

        `precision` is one over each value's own variance, or 0 to leave that value out.
        """
        weighted = self.loadings * precision
        system = np.eye(len(weighted)) + weighted @ self.loadings.T
        return np.asarray(np.linalg.solve(system, weighted))


class Residuals:
    """Splits deviations from a `FactorModel` into factors and a rest, leaving out some channels.

    The model's values are one or more rows of all the channels.
    """

    def __init__(self, model: FactorModel) -> None:
        self._loadings = doubles(model.loadings)

        @lru_cache(maxsize=4)
        def prepared(used: bytes) -> tuple[Array, Array, int]:
            is_used = np.resize(np.frombuffer(used, bool), len(model.noise))
            precision = doubles(is_used / model.noise)
            return doubles(model.explainer(precision)), precision, max(int(is_used.sum()), 1)

        self._prepared = prepared

    def __call__(self, deviation: Array, used: Array) -> tuple[Array, Array, Array]:
        """The factors, what they leave of each value, and the mean squared Mahalanobis distance.

        The distance is about 1 for data like that which the model was fitted to. `deviation` is
        (..., values), and only the channels `used` have a say.
        """
        explainer, precision, count = self._prepared(used.tobytes())
        factors = deviation.dot(explainer.T)
        rest = deviation - factors.dot(self._loadings)
        return factors, rest, ((rest * rest).dot(precision) + np.vecdot(factors, factors)) / count
