"""Exponential families with their canonical links: the log-likelihood is yη − b(η) + constant."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from rtdecode._core.arrays import Array
from rtdecode._core.errors import InputError


@dataclass(frozen=True)
class Distribution:
    """`mean` is b′, the inverse of `link`, and `variance` is b″ as a function of the mean."""

    name: str
    lowest: float
    highest: float
    loss: Callable[[Array, Array], Array]  # minus the log-likelihood, of y and η
    mean: Callable[[Array], Array]
    link: Callable[[Array], Array]
    variance: Callable[[Array], Array]

    def require_targets(self, y: Array) -> None:
        if y.min() < self.lowest or y.max() > self.highest:
            raise InputError(
                f"The {self.name} family needs targets from {self.lowest:g} to {self.highest:g}, "
                f"and these run from {y.min():g} to {y.max():g}. Recode them, or change family."
            )
        if y.mean() in (self.lowest, self.highest):
            raise InputError(
                f"Every target is {abs(y[0]):g}, so there is nothing to fit. Add others."
            )


def _exp(eta: Array) -> Array:
    return np.asarray(np.exp(np.minimum(eta, 300)))


GAUSSIAN = Distribution(
    "gaussian",
    -np.inf,
    np.inf,
    lambda y, eta: (y - eta) ** 2 / 2,
    np.asarray,
    np.asarray,
    np.ones_like,
)
BINOMIAL = Distribution(
    "binomial",
    0,
    1,
    lambda y, eta: np.logaddexp(0, eta) - y * eta,
    expit,
    logit,
    lambda p: p * (1 - p),
)
POISSON = Distribution(
    "poisson", 0, np.inf, lambda y, eta: _exp(eta) - y * eta, _exp, np.log, np.asarray
)

FAMILIES = {family.name: family for family in (GAUSSIAN, BINOMIAL, POISSON)}
