"""The part of a model that is learned from movement: from a tensor to a pose, and its error."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Self, TypeVar

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import InputError
from rtdecode._core.parts import Longest, Part, Positive, Range, Seconds, Shape
from rtdecode._core.targets import Target, TargetSpec
from rtdecode.checks.drift import DriftModel
from rtdecode.checks.factor_model import FactorModel
from rtdecode.model.heads import Head
from rtdecode.predictors.base import Predictor

ORIGIN = -1  # in a bone, the marker from which the others are measured

SomeHead = TypeVar("SomeHead", bound=Head)


@dataclass(frozen=True)
class Bone(Part):
    """Two markers that kept their distance. They are indices into the targets, or `ORIGIN`."""

    first: int
    second: int
    length: Positive


@dataclass(frozen=True, eq=False)
class Movement(Part):
    """Each target's top speed in units a second, and the bones.

    `is_measured` is false if the speeds are only guessed from the range, and bones are unknown.
    """

    top_speeds: Annotated[Array, Shape("targets"), Range(0)]
    bones: Annotated[tuple[Bone, ...], Longest(4096)]
    is_measured: bool

    def require_fit(self, targets: Sequence[Target]) -> None:
        markers = {ORIGIN} | {i for i, target in enumerate(targets) if target.is_marker}
        if any({b.first, b.second} - markers for b in self.bones):
            raise InputError("A bone joins something that is no marker.")


@dataclass(frozen=True, eq=False)
class Importance(Part):
    """How much the model relies on each channel, band and time bin.

    Each value is the mean squared change in the predictions without it, over their variance.
    """

    channels: Annotated[Array, Shape("channels")]
    bands: Annotated[Array, Shape("features")]
    bins: Annotated[Array, Shape("bins")]

    @property
    def by_feature(self) -> Array:
        """Each channel's, shared out among the bands, as (bands, channels)."""
        return np.outer(self.bands / (self.bands.sum() or 1), self.channels)


@dataclass(frozen=True, eq=False)
class ErrorModel(Part):
    """A frame's expected error: log e² = weights · cues + intercept, kept within `bounds`.

    e² is the mean over coordinates of the squared error, each multiplied by its `gain`: one over
    its standard deviation in training. So always predicting the mean pose has e² = 1.

    The cues are each band's level, the decoded pose, and the log of its distance from a running
    mean with the time constant `recent_seconds`. `floor` is added to that distance, and is also
    the lowest confidence of a frame that is ok.

    If `is_relative`, the error is judged against what the mean pose would have made of the same
    moment, which is far more than 1 during a large movement.
    """

    gain: Annotated[Array, Shape("coordinates")]
    weights: Annotated[Array, Shape("bands + coordinates + 1")]
    intercept: float
    bounds: Annotated[Array, Shape(2)]
    recent_seconds: Seconds
    floor: Annotated[float, Range(1e-09, 1)]
    is_relative: bool

    @property
    def square_weights(self) -> Array:
        """What each coordinate's squared error is multiplied by, so that their sum is e²."""
        return np.square(self.gain, dtype=np.float64) / len(self.gain)


@dataclass(frozen=True, eq=False)
class Mapping(Part):
    """Everything that takes aligned features as its input.

    Attributes
    ----------
    target_spec : TargetSpec
        What is decoded.
    heads : tuple of Head
        The first decodes the movement, as a pose or a cursor. A pose may have a gate beside it,
        and either may have states, which come last.
    drift : DriftModel or None
        What alignment to another day needs. With `None` there is no alignment.
    imputer : FactorModel
        Of a bin, flattened. It fills in the features of masked channels.
    error_model : ErrorModel
    importance : Importance
    mean_pose : array of shape (n_coordinates,)
    pose_range : array of shape (2, n_coordinates)
        Each coordinate's lowest and highest value in training.
    movement : Movement
        The top speeds and bone lengths of training.
    ignored : tuple of str
        Channels that were lost in a session, and that it was refitted without. They are still
        watched, so that they can be taken back.
    """

    target_spec: TargetSpec
    heads: tuple[Head, ...]
    drift: DriftModel | None
    imputer: Annotated[FactorModel, Shape("any", "features * channels")]
    error_model: ErrorModel
    importance: Importance
    mean_pose: Annotated[Array, Shape("coordinates")]
    pose_range: Annotated[Array, Shape(2, "coordinates")]
    movement: Movement
    ignored: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        self.movement.require_fit(self.target_spec.targets)
        kinds = [head.kind for head in self.heads]
        if kinds[: -1 if "state" in kinds else None] not in (
            ["pose"],
            ["pose", "gate"],
            ["cursor"],
        ):
            raise InputError(f"A model cannot have the heads {kinds}.")

    @property
    def predictor(self) -> Predictor:
        """That of the first head, which decodes the movement."""
        return self.heads[0].predictor

    def find(self, kind: type[SomeHead]) -> SomeHead | None:
        """The head of that kind, if there is one."""
        return next((head for head in self.heads if isinstance(head, kind)), None)

    def head(self, kind: type[SomeHead]) -> SomeHead:
        """The same, where there must be one."""
        head = self.find(kind)
        assert head, f"this model has no {kind.__name__}"
        return head

    def with_head(self, head: Head) -> Self:
        """With this one in the place of the head of its kind."""
        heads = tuple(head if own.kind == head.kind else own for own in self.heads)
        return replace(self, heads=heads)
