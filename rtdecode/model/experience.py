"""The part of a model that lets it learn again without its old recordings."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import InputError
from rtdecode._core.parts import Part, Range, Shape
from rtdecode.model.heads import MOST_STATES


@dataclass(frozen=True, eq=False)
class Experience(Part):
    """A bounded sample of the examples that were learned from. Decoding does not depend on it.

    Attributes
    ----------
    bins : float16 array of shape (n_bins, n_features, n_channels)
        Aligned features, in stretches of consecutive time bins.
    newest : int array of shape (n_examples,)
        The last bin of each example's window.
    poses : array of shape (n_examples, n_coordinates)
    weights : array of shape (n_examples,)
        1 for the newest examples, and less for those that are being forgotten.
    states : int array of shape (n_examples,), or None
        Each example's state, as in `Examples`.
    is_curved : bool
        Whether log power gets the quadratic transform, as training decided.
    """

    bins: Annotated[Array, Shape("stored", "features", "channels", dtypes=(np.float16,))]
    newest: Annotated[Array, Shape("examples", dtypes=(np.int64,))]
    poses: Annotated[Array, Shape("examples", "coordinates")]
    weights: Annotated[Array, Shape("examples"), Range(1e-30)]
    states: Annotated[Array | None, Shape("examples", dtypes=(np.int64,)), Range(-1, MOST_STATES)]
    is_curved: bool

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.newest.max() >= len(self.bins):
            raise InputError("A stored example lies beyond the stored bins.")
