"""The part of a model that lets it learn again without its old recordings."""

from dataclasses import dataclass

import numpy as np

from rtdecode._core.arrays import Array, require_array
from rtdecode._core.errors import InputError
from rtdecode.predictors.dynamics import Dynamics


@dataclass(frozen=True, eq=False)
class Experience:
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

    bins: Array
    newest: Array
    poses: Array
    weights: Array
    trained_share: float = 1.0
    dynamics: Dynamics | None = None

    def __post_init__(self) -> None:
        if self.bins.dtype != np.float16 or not np.isfinite(self.bins).all():
            raise InputError("the remembered bins are not finite float16 values")
        require_array("the remembered windows", self.newest, (None,), kind="i")
        require_array("the remembered poses", self.poses, (len(self.newest), None))
        require_array("the examples' weights", self.weights, self.newest.shape)
        if self.weights.min() <= 0:
            raise InputError("an example's weight is not positive")

    def require_fit(self, tensor_shape: tuple[int, int, int], n_coordinates: int) -> None:
        n_channels, n_features, n_bins = tensor_shape
        if (
            self.bins.shape[1:] != (n_features, n_channels)
            or not n_bins - 1 <= self.newest.min() <= self.newest.max() < len(self.bins)
            or self.poses.shape[1] != n_coordinates
            or (self.dynamics and self.dynamics.predictor.n_outputs != n_coordinates)
        ):
            raise InputError("the remembered examples do not fit the features and targets")
