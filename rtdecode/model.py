"""A trained model: everything that decoding needs, and how it was trained."""

from collections.abc import Sequence
from dataclasses import dataclass

from rtdecode import limits
from rtdecode.arrays import Array, require_array
from rtdecode.confidence import ErrorModel, n_cues
from rtdecode.errors import InputError
from rtdecode.features.calibration import Calibration
from rtdecode.features.familiarity import Familiarity
from rtdecode.features.settings import FeatureSettings
from rtdecode.gate import Gate
from rtdecode.recordings.channels import match_channels, names_by_position, require_rate
from rtdecode.regression.predictors import Predictor
from rtdecode.targets import Goal

MAX_SMOOTHING_SECONDS = 5.0
RELIABLE_SECONDS = 60.0  # of training data


@dataclass(frozen=True, eq=False)
class Usage:
    """The mean squared change in the predictions without each channel, band and time bin, as a
    share of their variance."""

    channels: Array
    bands: Array
    bins: Array


@dataclass(frozen=True, eq=False)
class Training:
    """`cv_r` is the cross-validated mean r, and `chance_r` what time-shifted targets stay below.

    `fingerprints` are hashes of about one sample a second, by which training data is recognised.
    `unnamed_channels` is how many channels the source had, if they had no names, or else 0.
    """

    method: str
    choices: tuple[str, ...]
    cv_r: float
    chance_r: float
    seconds: float
    recordings: tuple[str, ...]
    simulated: bool
    bad_channels: tuple[str, ...]
    notes: tuple[str, ...]
    unnamed_channels: int
    fingerprints: Array
    version: str
    date: str

    def __post_init__(self) -> None:
        require_array("fingerprints", self.fingerprints, (None,), kind="i")

    @property
    def beats_chance(self) -> bool:
        return self.cv_r > self.chance_r

    @property
    def is_reliable(self) -> bool:
        return self.seconds >= RELIABLE_SECONDS


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Made by `rtdecode.train`, stored by `save_model` and run by `Decoder`.

    It expects the named `channels`, in that order, in `unit`, at `rate` Hz. Positions pass
    through a one-pole filter with the time constant `smoothing_seconds`, unless that is 0.
    `pose_range` holds each coordinate's lowest and highest value in training.
    """

    channels: tuple[str, ...]
    rate: float
    unit: str
    features: FeatureSettings
    calibration: Calibration
    familiarity: Familiarity
    error_model: ErrorModel
    goal: Goal
    predictor: Predictor
    gate: Gate | None
    mean_pose: Array
    pose_range: Array
    smoothing_seconds: float
    usage: Usage
    training: Training

    def __post_init__(self) -> None:
        n_channels, n_bands, n_bins = shape = self.tensor_shape
        limits.require_signal(n_channels, self.rate)
        limits.require_tensor(n_channels * n_bands * self.features.hops_per_window)
        self.features.centres_hz(self.rate)
        require_smoothing(self.smoothing_seconds)
        if len(set(self.channels)) < n_channels or self.unit != "microvolts":
            raise InputError("the channels repeat a name, or are not in microvolts")
        if (self.predictor.shape, self.predictor.n_outputs) != (shape, len(self.coordinates)):
            raise InputError("the predictor does not fit the channels, features and targets")
        if self.gate and self.gate.log_odds.shape != shape:
            raise InputError("the gate does not fit the channels and features")
        require_array("centre", self.calibration.centre, (n_bands, n_channels))
        require_array("lowest", self.familiarity.lowest, (n_bands,))
        require_array("gain", self.error_model.gain, (len(self.coordinates),))
        require_array(
            "weights", self.error_model.weights, (n_cues(n_bands, len(self.coordinates)),)
        )
        require_array("mean_pose", self.mean_pose, (len(self.coordinates),))
        require_array("pose_range", self.pose_range, (2, len(self.coordinates)))
        require_array("the usage of channels", self.usage.channels, (n_channels,))
        require_array("the usage of bands", self.usage.bands, (n_bands,))
        require_array("the usage of bins", self.usage.bins, (n_bins,))

    @property
    def targets(self) -> tuple[str, ...]:
        return tuple(target.name for target in self.goal.targets)

    @property
    def coordinates(self) -> tuple[str, ...]:
        """The name of each value in a frame's position."""
        return self.goal.coordinates

    @property
    def tensor_shape(self) -> tuple[int, int, int]:
        return len(self.channels), self.features.n_bands, self.features.n_bins

    def find_channels(self, names: Sequence[str], named: bool, rate: float, source: str) -> Array:
        """Where this model's channels are among a source's, which must also have its rate."""
        require_rate(self.rate, rate, source)
        if not named:
            names = names_by_position(self.channels, names, self.training.unnamed_channels, source)
        return match_channels(self.channels, names, source)

    def __repr__(self) -> str:
        return (
            f"<Model: {len(self.channels)} channels at {self.rate:g} Hz to "
            f"{', '.join(self.targets)}, by {self.training.method}>"
        )


def require_smoothing(seconds: float) -> None:
    if not 0 <= seconds <= MAX_SMOOTHING_SECONDS:
        raise InputError(
            f"The smoothing is {seconds:g}. Give it in seconds, "
            f"from 0 to {MAX_SMOOTHING_SECONDS:g}."
        )
