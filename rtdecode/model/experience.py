"""The part of a model that lets it learn again without its old recordings."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import InputError
from rtdecode._core.parts import Part, Range, Shape, Share
from rtdecode.predictors.dynamics import Dynamics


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
    trained_share : float
        The part that the predictor of training still has in the model's. Between 0 and 1, the
        model's predictor is a sum whose second member is that part.
    dynamics : Dynamics or None
        The second stage of training, while the mapping does better without it.
    """

    bins: Annotated[Array, Shape("stored", "features", "channels", dtypes=(np.float16,))]
    newest: Annotated[Array, Shape("examples", dtypes=(np.int64,))]
    poses: Annotated[Array, Shape("examples", "coordinates")]
    weights: Annotated[Array, Shape("examples"), Range(1e-30)]
    trained_share: Share = 1.0
    dynamics: Dynamics | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.newest.max() >= len(self.bins):
            raise InputError("A stored example lies beyond the stored bins.")
