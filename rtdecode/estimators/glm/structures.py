"""Low-rank forms of a coefficient tensor B.

Each is a core times a factor matrix on every mode, and they differ in what the core is made of.
Its `blocks` are the factors, and then the parts of the core. B is linear in each block.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from tensorly import fold, unfold
from tensorly.tenalg import khatri_rao, multi_mode_dot

from rtdecode._core.arrays import Array
from rtdecode._core.errors import InputError
from rtdecode._core.jit import compiled
from rtdecode.kernels.base import unfold as unfold_samples

Rank = int | Sequence[int]


@dataclass(frozen=True)
class Structure:
    """The core is a tensor network. Edge e has size `edges[e]`; edge d leads to mode d's factor.

    `parts` lists each part's edges. With no parts the core is the identity, and this is CP.
    """

    shape: tuple[int, ...]
    edges: tuple[int, ...]
    parts: tuple[tuple[int, ...], ...]
    n_parameters: int  # the effective number: entries, less those that a change of basis fixes

    @property
    def order(self) -> int:
        return len(self.shape)

    @property
    def block_shapes(self) -> list[tuple[int, ...]]:
        factors = list(zip(self.shape, self.edges, strict=False))
        return [*factors, *(tuple(self.edges[e] for e in part) for part in self.parts)]

    def tensor(self, blocks: list[Array]) -> Array:
        return np.asarray(fold(blocks[0] @ self.rest(blocks, 0), 0, self.shape))

    def design(self, blocks: list[Array], index: int, X: Array) -> Array:
        """The matrix whose product with vec(blocks[index]) is ⟨B, X⟩ for each sample.

        For an index above 0, X must come from `reduced`. That way a sweep reads the whole of X
        only twice, whatever its order.
        """
        if index:
            blocks = [np.eye(self.edges[0]), *blocks[1:]]
        if index < self.order:
            x = np.ascontiguousarray(unfold_samples(X, index))
            rest = np.ascontiguousarray(self.rest(blocks, index), x.dtype)
            return _inner_products(x.reshape(-1, x.shape[2]), rest).reshape(len(x), -1)
        x = multi_mode_dot(X, blocks[1 : self.order], range(2, self.order + 1), transpose=True)
        samples, part = len(self.edges), self.parts[index - self.order]
        operands = [x, [samples, *range(self.order)], *self._operands(blocks, without=index)]
        design = np.einsum(*operands, [samples, *part], optimize=True)
        return np.asarray(design, np.float64).reshape(len(X), -1)

    def reduced(self, blocks: list[Array], X: Array) -> Array:
        """X times the first factor, along the first mode."""
        factor = np.ascontiguousarray(blocks[0], X.dtype)
        rows = _weighted_rows(X.reshape(len(X), len(factor), -1), factor)
        return rows.reshape(len(X), -1, *self.shape[1:])

    def core(self, blocks: list[Array]) -> Array:
        return np.asarray(np.einsum(*self._operands(blocks), list(range(self.order))))

    def rest(self, blocks: list[Array], mode: int) -> Array:
        """The matrix E with B_(mode) = blocks[mode] @ E."""
        factors = blocks[: self.order]
        if self.parts:
            return np.asarray(unfold(multi_mode_dot(self.core(blocks), factors, skip=mode), mode))
        return (
            np.asarray(khatri_rao(factors, skip_matrix=mode).T)
            if self.order > 1
            else np.ones((1, 1))
        )

    def _operands(self, blocks: list[Array], without: int = -1) -> list[Any]:
        indices = [i for i in range(self.order, len(blocks)) if i != without]
        return [item for i in indices for item in (blocks[i], list(self.parts[i - self.order]))]


def cp(shape: tuple[int, ...], rank: Rank) -> Structure:
    """B = Σ_r b₁ʳ ∘ … ∘ b_Dʳ."""
    if not isinstance(rank, int):
        raise InputError(f"A CP rank is one number, not {rank}. For a rank per mode, use tucker.")
    _require_at_most(rank, math.prod(shape) // max(shape), shape)
    order = len(shape)
    count = rank * (sum(shape) - rank) if order == 2 else rank * (sum(shape) - order + 1)
    return Structure(shape, (rank,) * order, (), min(count, math.prod(shape)))


def tucker(shape: tuple[int, ...], rank: Rank) -> Structure:
    """A full core. One number gives each mode that rank, or as much of it as the mode can have."""
    ranks = _mode_ranks(shape, rank, most=max(_full_rank(shape, [d]) for d in range(len(shape))))
    return _network(shape, ranks, [tuple(range(len(shape)))])


def htucker(shape: tuple[int, ...], rank: Rank) -> Structure:
    """The core is a balanced binary tree of small transfer tensors, so its size grows with the
    order linearly and not exponentially. Inner edges have the largest of the ranks given."""
    order = len(shape)
    groups = _subtrees(list(range(order)))
    edges = _mode_ranks(shape, rank, most=max(_full_rank(shape, g) for g in groups))
    inner = rank if isinstance(rank, int) else max(rank)
    mode_ranks, parts = tuple(edges), []

    def edge_above(modes: list[int]) -> int:
        if len(modes) == 1:
            return modes[0]
        children = [edge_above(half) for half in _halves(modes)]
        edges.append(min(inner, _full_rank(mode_ranks, modes)))
        parts.append((*children, len(edges) - 1))
        return len(edges) - 1

    root = tuple(edge_above(half) for half in _halves(list(range(order))) if half)
    return _network(shape, edges, [*parts, root])


STRUCTURES = {"cp": cp, "tucker": tucker, "htucker": htucker}


class RankError(InputError):
    """A rank that the tensor's shape cannot have."""


def _network(shape: tuple[int, ...], edges: list[int], parts: list[tuple[int, ...]]) -> Structure:
    factors = sum(p * r for p, r in zip(shape, edges, strict=False))
    cores = sum(math.prod(edges[e] for e in part) for part in parts)
    return Structure(shape, tuple(edges), tuple(parts), factors + cores - sum(r * r for r in edges))


def _mode_ranks(shape: tuple[int, ...], rank: Rank, most: int) -> list[int]:
    if isinstance(rank, int):
        _require_at_most(rank, most, shape)
        ranks = [min(rank, p) for p in shape]
        return [_full_rank(ranks, [d]) for d in range(len(shape))]
    if len(rank) != len(shape):
        raise InputError(f"A tensor of shape {shape} needs {len(shape)} ranks, not {tuple(rank)}.")
    for d, (p, r) in enumerate(zip(shape, rank, strict=True)):
        _require_at_most(r, p, shape)
        if r > _full_rank(rank, [d]):
            raise RankError(f"In {tuple(rank)}, {r} exceeds the product of the others. Lower it.")
    return list(rank)


def _full_rank(sizes: Sequence[int], modes: list[int]) -> int:
    """The highest possible rank of the unfolding that has `modes` for its rows."""
    rows = math.prod(sizes[d] for d in modes)
    return min(rows, math.prod(sizes) // max(rows, 1))


def _halves(modes: list[int]) -> tuple[list[int], list[int]]:
    return modes[: len(modes) // 2], modes[len(modes) // 2 :]


def _subtrees(modes: list[int]) -> list[list[int]]:
    return (
        [modes] + [g for half in _halves(modes) for g in _subtrees(half)]
        if len(modes) > 1
        else [modes]
    )


def _require_at_most(rank: int, most: int, shape: tuple[int, ...]) -> None:
    if not 1 <= rank <= most:
        raise RankError(
            f"A rank of {rank} does not fit a tensor of shape {shape}: here {most} is already "
            f"full rank. Use a rank from 1 to {most}."
        )


# These two products are compiled because, at low ranks, BLAS takes several times as long for them
# as one pass over X does.


@compiled
def _weighted_rows(X: Array, factor: Array) -> Array:
    """factorᵀ @ X, for each sample."""
    sums = np.zeros((len(X), factor.shape[1], X.shape[2]), X.dtype)
    for n in range(len(X)):
        for r in range(factor.shape[1]):
            for i in range(len(factor)):
                weight = factor[i, r]
                for j in range(X.shape[2]):
                    sums[n, r, j] += weight * X[n, i, j]
    return sums


@compiled
def _inner_products(many: Array, few: Array) -> Array:
    """many @ fewᵀ."""
    products = np.empty((len(many), len(few)))
    for i in range(len(many)):
        for r in range(len(few)):
            total = many.dtype.type(0)
            for j in range(many.shape[1]):
                total += many[i, j] * few[r, j]
            products[i, r] = total
    return products
