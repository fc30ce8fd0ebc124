"""Penalties on a low-rank coefficient tensor, and how one block is updated under each."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy import linalg
from tensorly import unfold

from rtdecode._core.arrays import Array
from rtdecode._core.jit import compiled
from rtdecode.estimators.glm.structures import Structure
from rtdecode.kernels.base import unfold as unfold_samples

_DAMPING = 1e-11  # of H's mean diagonal. H is singular where a change of a block leaves B alone
_SMOOTHING = 1e-4  # singular values below this count as about this


class Penalty(ABC):
    strength: float

    @abstractmethod
    def value(self, structure: Structure, blocks: list[Array]) -> float: ...

    @abstractmethod
    def step(
        self, H: Array, g: Array, structure: Structure, blocks: list[Array], index: int
    ) -> Array:
        """A change δ of vec(blocks[index]) that lowers ½δᵀHδ + gᵀδ + the penalty."""

    def balance(self, blocks: list[Array], power: float = 2.0) -> list[Array]:
        """Rescale the blocks to equal norms. That keeps B, and minimises a power penalty."""
        sizes = np.array([np.sum(np.abs(block) ** power) for block in blocks]) ** (1 / power)
        if sizes.min() < 1e-100:
            return blocks
        even = np.exp(np.log(sizes).mean())
        return [block * (even / size) for block, size in zip(blocks, sizes, strict=True)]


@dataclass(frozen=True)
class PowerPenalty(Penalty):
    """strength · Σ|β|^power over every block. Power 1 is the lasso, and 2 is ridge."""

    strength: float
    power: float = 2.0

    def value(self, structure: Structure, blocks: list[Array]) -> float:
        return self.strength * sum(float(np.sum(np.abs(block) ** self.power)) for block in blocks)

    def step(
        self, H: Array, g: Array, structure: Structure, blocks: list[Array], index: int
    ) -> Array:
        beta = blocks[index].ravel()
        if self.power == 2 or self.strength == 0:
            ridge = 2 * self.strength
            return _newton_step(H + ridge * np.eye(len(H)), g + ridge * beta)
        moved = _coordinate_descent(H, g.copy(), beta.copy(), self.strength, self.power)
        return np.asarray(moved - beta)

    def balance(self, blocks: list[Array], power: float = 2.0) -> list[Array]:
        return super().balance(blocks, self.power)


@dataclass(frozen=True)
class TraceNorm(Penalty):
    """strength · Σ_d ‖B_(d)‖_*, the sum of each unfolding's singular values.

    A step minimises the quadratic ½ tr(B_(d)ᵀ W_d B_(d)), with W_d = (B_(d)B_(d)ᵀ)^−½ at the
    present B. Up to a constant, that lies above the trace norm and touches it there.
    """

    strength: float

    def value(self, structure: Structure, blocks: list[Array]) -> float:
        spectra = _spectra(structure.tensor(blocks))
        return self.strength * sum(float(np.sum(values - _SMOOTHING)) for values, _ in spectra)

    def step(
        self, H: Array, g: Array, structure: Structure, blocks: list[Array], index: int
    ) -> Array:
        beta, before, after = blocks[index], blocks[:index], blocks[index + 1 :]
        units = np.eye(beta.size).reshape(-1, *beta.shape)
        jacobian = np.array([structure.tensor([*before, u, *after]) for u in units])
        Q = np.zeros_like(H)
        for mode, (values, vectors) in enumerate(_spectra(structure.tensor(blocks))):
            if mode == index:
                # W_d would keep this factor within its present span, so use the bound for B_(d)ᵀ.
                left, sizes, _ = np.linalg.svd(structure.rest(blocks, mode), full_matrices=False)
                values, vectors = _spectra((beta @ (left * sizes)).T)[0]
                weighted = left * sizes @ (vectors / np.sqrt(values))
                Q += np.kron(np.eye(len(beta)), weighted @ weighted.T)
            else:
                weighted = (vectors / np.sqrt(values)).T @ unfold_samples(jacobian, mode)
                weighted = weighted.reshape(beta.size, -1)
                Q += weighted @ weighted.T
        Q *= self.strength
        return _newton_step(H + Q, g + Q @ beta.ravel())


NO_PENALTY = PowerPenalty(0.0)


def _spectra(B: Array) -> list[tuple[Array, Array]]:
    """For each unfolding, its smoothed singular values and its left singular vectors."""
    pairs = [np.linalg.eigh(unfold(B, d) @ unfold(B, d).T) for d in range(B.ndim)]
    return [(np.sqrt(np.maximum(values, 0) + _SMOOTHING**2), vectors) for values, vectors in pairs]


def _newton_step(H: Array, g: Array) -> Array:
    damped = H + (_DAMPING * H.diagonal().mean() + 1e-100) * np.eye(len(H))
    try:
        return np.asarray(
            -linalg.cho_solve((np.linalg.cholesky(damped), True), g, check_finite=False)
        )
    except np.linalg.LinAlgError:
        return np.asarray(-np.linalg.lstsq(H, g)[0])


@compiled
def _coordinate_descent(H: Array, g: Array, beta: Array, strength: float, power: float) -> Array:
    for _ in range(100):
        largest = 0.0
        for j in range(len(beta)):
            new = 0.0
            if H[j, j] > 0:
                new = _shrink(beta[j] - g[j] / H[j, j], strength / H[j, j], power)
            change = new - beta[j]
            if change != 0:
                for k in range(len(g)):
                    g[k] += change * H[j, k]
                beta[j], largest = new, max(largest, abs(change))
        if largest <= 1e-7 * np.abs(beta).max():
            break
    return beta


@compiled
def _shrink(z: float, weight: float, power: float) -> float:
    """The b that minimises ½(b − z)² + weight · |b|^power."""
    size = abs(z)
    if power == 1:
        return math.copysign(max(size - weight, 0.0), z)
    # Below power 1 the cost is convex only beyond `low`, and its minimum there competes with 0.
    low = (weight * power * (1 - power)) ** (1 / (2 - power)) if power < 1 else 0.0
    high = size
    if low >= high:
        return 0.0
    for _ in range(50):
        b = (low + high) / 2
        if b - size + weight * power * b ** (power - 1) > 0:
            high = b
        else:
            low = b
    b = high
    return math.copysign(b, z) if (b - size) ** 2 / 2 + weight * b**power < size**2 / 2 else 0.0
