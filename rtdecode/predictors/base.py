"""The part of a fitted estimator that decoding needs: the arrays that turn a tensor into targets.

A model file stores a predictor, and the decoder runs it. Each checks its arrays when it is made,
so that compiled code never meets an inconsistent one. Nothing here needs scikit-learn.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import reduce
from typing import Annotated, Self

import numpy as np

from rtdecode._core.arrays import Array, require_shape
from rtdecode._core.errors import InputError
from rtdecode._core.parts import Part, Shape


class Predictor(ABC):
    """A fitted map from a tensor to a vector of outputs."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, ...]:
        """The shape of one input tensor."""

    @property
    @abstractmethod
    def n_outputs(self) -> int:
        """The length of one prediction."""

    @property
    def axes(self) -> tuple[int, ...]:
        """What a `Shape` on a field that holds a predictor is compared with."""
        return (*self.shape, self.n_outputs)

    def predict(self, X: Array) -> Array:
        """(samples, *shape) to (samples, n_outputs)."""
        require_shape("X", X, (None, *self.shape))
        return self._predict(X) if len(X) else np.zeros((0, self.n_outputs))

    def predict_one(self, x: Array) -> Array:
        """One tensor of `shape` to (n_outputs,). It is fast for kernels on whole tensors."""
        require_shape("the tensor", x, self.shape)
        return self._predict_one(x)

    @abstractmethod
    def _predict(self, X: Array) -> Array:
        """`predict`, once the shape has been checked."""

    def _predict_one(self, x: Array) -> Array:
        y: Array = self._predict(x[None])[0]
        return y


class LinearReadout(Predictor):
    """A predictor whose last step is linear, so that another linear step can be merged into it."""

    @abstractmethod
    def followed_by(self, matrix: Array, offset: Array) -> Self:
        """The predictor of `y @ matrix + offset`."""


@dataclass(frozen=True, eq=False)
class Sum(Predictor, Part, kind="sum"):
    """Several predictors added up. An average has its weights folded into the members."""

    members: tuple[Annotated[Predictor, Shape("*inputs", "outputs")], ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.members:
            raise InputError("A sum needs at least one member.")

    @property
    def shape(self) -> tuple[int, ...]:
        return self.members[0].shape

    @property
    def n_outputs(self) -> int:
        return self.members[0].n_outputs

    def _predict(self, X: Array) -> Array:
        return reduce(np.add, [member.predict(X) for member in self.members])

    def _predict_one(self, x: Array) -> Array:
        return reduce(np.add, [member.predict_one(x) for member in self.members])
