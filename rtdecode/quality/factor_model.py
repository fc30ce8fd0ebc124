"""A Gaussian whose covariance is a few shared factors plus each value's own noise.

Brain states and muscle activity move many channels together, along a few directions. What is left
once those are explained is small and steady, so a fault of the rig stands out in it.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from rtdecode._core.arrays import Array, require_array
from rtdecode._core.errors import InputError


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
    """Splits deviations from a `FactorModel` into factors and a rest, leaving out some values."""

    def __init__(self, model: FactorModel) -> None:
        self._model = model
        self._explainer = lru_cache(maxsize=4)(
            lambda used: model.explainer(np.frombuffer(used, bool) / model.noise)
        )

    def __call__(self, deviation: Array, used: Array) -> tuple[Array, Array, Array]:
        """The factors, what they leave of each value, and the mean squared Mahalanobis distance.

        The distance is about 1 for data like that which the model was fitted to. `deviation` is
        (..., values), and only the values `used` have a say.
        """
        factors = deviation @ self._explainer(used.tobytes()).T
        rest = deviation - factors @ self._model.loadings
        total = np.square(rest) @ (used / self._model.noise) + np.square(factors).sum(axis=-1)
        return factors, rest, total / max(np.count_nonzero(used), 1)
