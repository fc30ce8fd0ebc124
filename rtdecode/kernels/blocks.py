"""Several tensors of different shapes, with a kernel for each."""

import math
from dataclasses import dataclass

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import InputError
from rtdecode.kernels.base import Kernel


@dataclass(frozen=True, eq=False)
class BlockKernel(Kernel, kind="block kernel"):
    """The product or the mean of the `parts`. A sample is its blocks, flattened and joined."""

    parts: tuple[Kernel, ...]
    multiply: bool

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.shape != (sum(math.prod(part.shape) for part in self.parts),):
            raise InputError(f"the blocks do not add up to the shape {self.shape}")

    @property
    def size(self) -> int:
        return sum(part.size for part in self.parts)

    def _embed(self, X: Array) -> Array:
        edges = np.cumsum([math.prod(part.shape) for part in self.parts])[:-1]
        pairs = zip(self.parts, np.split(X, edges, axis=1), strict=True)
        return np.hstack([part.embed(x.reshape(len(X), *part.shape)) for part, x in pairs])

    def matrix(self, a: Array, b: Array) -> Array:
        edges = np.cumsum([part.size for part in self.parts])[:-1]
        triples = zip(self.parts, np.split(a, edges, 1), np.split(b, edges, 1), strict=True)
        matrices = [part.matrix(ours, theirs) for part, ours, theirs in triples]
        return np.asarray((np.prod if self.multiply else np.mean)(matrices, axis=0))

    def _vector(self, points: Array, query: Array) -> Array:
        return self.matrix(points, query[None])[:, 0]
