"""The part of a model that is learned from movement: from a tensor to a pose, and its error."""

from dataclasses import dataclass

import numpy as np

from rtdecode._core.arrays import Array, require_array
from rtdecode._core.errors import InputError
from rtdecode._core.targets import TargetSpec
from rtdecode.model.gate import Gate
from rtdecode.model.movement import Movement
from rtdecode.model.steering import Steering
from rtdecode.predictors.base import Predictor
from rtdecode.predictors.dynamics import Dynamics
from rtdecode.quality.drift import DriftModel
from rtdecode.quality.imputation import Imputer
from rtdecode.quality.novelty import NoveltyDetector


@dataclass(frozen=True, eq=False)
class Importance:
    """How much the model relies on each channel, band and time bin.

    Each value is the mean squared change in the predictions without it, over their variance.
    """

    channels: Array
    bands: Array
    bins: Array


@dataclass(frozen=True, eq=False)
class ErrorModel:
    """A frame's expected error: log e² = weights · cues + intercept, kept within `bounds`.

    e² is the mean over coordinates of the squared error, each multiplied by its `gain`: one over
    its standard deviation in training. So always predicting the mean pose has e² = 1.

    The cues are each band's level, the decoded pose, and the log of its distance from a running
    mean with the time constant `recent_seconds`. `floor` is added to that distance, and is also
    the lowest confidence of a frame that is ok.

    If `is_relative`, the error is judged against what the mean pose would have made of the same
    moment, which is far more than 1 during a large movement.
    """

    gain: Array
    weights: Array
    intercept: float
    bounds: Array
    recent_seconds: float
    floor: float
    is_relative: bool

    @property
    def square_weights(self) -> Array:
        """What each coordinate's squared error is multiplied by, so that their sum is e²."""
        return np.square(self.gain, dtype=np.float64) / len(self.gain)


@dataclass(frozen=True, eq=False)
class Mapping:
    """Everything that takes aligned features as its input.

    Attributes
    ----------
    target_spec : TargetSpec
        What is decoded.
    predictor : Predictor
        From a tensor to a pose.
    dynamics : Dynamics or None
        From that pose and its past to a better one.
    drift : DriftModel or None
        What alignment to another day needs. With `None` there is no alignment.
    gate : Gate or None
        From a tensor to whether the subject moves.
    imputer : Imputer
        Fills in the features of masked channels.
    novelty : NoveltyDetector
        Recognises tensors that are unlike those of training.
    error_model : ErrorModel
    importance : Importance
    mean_pose : array of shape (n_coordinates,)
    pose_range : array of shape (2, n_coordinates)
        Each coordinate's lowest and highest value in training.
    steady_within : float
        The output stage smooths away changes up to this, in standard deviations of the pose.
    movement : Movement
        The top speeds and bone lengths of training.
    steering : Steering or None
        In a task's model, where the predictor gives an intent and the pose is a cursor.
    """

    target_spec: TargetSpec
    predictor: Predictor
    dynamics: Dynamics | None
    drift: DriftModel | None
    gate: Gate | None
    imputer: Imputer
    novelty: NoveltyDetector
    error_model: ErrorModel
    importance: Importance
    mean_pose: Array
    pose_range: Array
    movement: Movement
    steady_within: float
    steering: Steering | None = None

    def __post_init__(self) -> None:
        (n_channels, n_features, n_bins), n_bands = self.predictor.shape, len(self.novelty.lowest)
        n_coordinates = len(self.target_spec.coordinates)
        if self.predictor.n_outputs != n_coordinates:
            raise InputError("the predictor does not fit the targets")
        if self.dynamics and self.dynamics.predictor.n_outputs != n_coordinates:
            raise InputError("the dynamics do not fit the targets")
        if (
            self.dynamics
            and self.dynamics.activity
            and self.dynamics.activity.shape != self.predictor.shape
        ):
            raise InputError("the dynamics do not fit the channels and features")
        if self.drift:
            require_array("the mean while moving", self.drift.moving_mean, (n_features, n_channels))
        if self.gate and self.gate.log_odds.shape != self.predictor.shape:
            raise InputError("the gate does not fit the channels and features")
        if steering := self.steering:
            require_array("the intent at rest", steering.resting, (n_coordinates + 1,))
            if steering.effort.shape != self.predictor.shape or self.gate:
                raise InputError("the steering does not fit the rest of the model")
        require_array("the imputer's noise", self.imputer.noise, (n_features, n_channels))
        require_array("the error's gain", self.error_model.gain, (n_coordinates,))
        require_array(
            "the error's weights", self.error_model.weights, (n_bands + n_coordinates + 1,)
        )
        require_array("the error's bounds", self.error_model.bounds, (2,))
        require_array("the importance of channels", self.importance.channels, (n_channels,))
        require_array("the importance of bands", self.importance.bands, (n_features,))
        require_array("the importance of bins", self.importance.bins, (n_bins,))
        self.movement.require_fit(self.target_spec.targets)
        require_array("mean_pose", self.mean_pose, (n_coordinates,))
        require_array("pose_range", self.pose_range, (2, n_coordinates))
