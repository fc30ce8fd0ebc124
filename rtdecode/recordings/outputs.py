"""Grouping channels of movement into targets: 3-D markers, and single channels."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.targets import Target
from rtdecode.recordings.channel_kinds import BRAIN_TYPES, Channel
from rtdecode.recordings.units import is_other_quantity, millimetres_per

VALUE = "Value"  # the type of a channel that is never part of a marker

# The least that a tracker's rating of a sample may be, by what the rating is called. 0.6 is
# DeepLabCut's own cut-off, and triangulation needs two cameras. A negative residual means unseen.
LEAST_RATINGS = {
    "likelihood": 0.6,
    "score": 0.3,
    "confidence": 0.3,
    "conf": 0.3,
    "visibility": 0.3,
    "ncams": 2.0,
    "residual": 0.0,
}
_ABOVE_ZERO = 1e-30  # LSL's type Confidence has no common scale, but 0 or less is always unseen

_RATING = re.compile(rf"(?:(.*)[\W_])?({'|'.join(LEAST_RATINGS)})", re.IGNORECASE)
_AXIS = re.compile(r"(.*?)[\W_]?([xyz])", re.IGNORECASE)
_POSITION_TYPES = re.compile(
    "|".join(
        ["", "pos(ition)?", "mocap", "misc", "other", "bio", "aux.*", "analog.*", *BRAIN_TYPES]
    ),
    re.IGNORECASE,
)
_ROTATION = re.compile(
    r"(.*[\W_])?(rot(ation)?|quat(ernion)?|orientation|euler|gyro?)|.*angles?", re.IGNORECASE
)


@dataclass(frozen=True)
class Output:
    """A target in a stream: its columns, and their factors to the target's unit.

    It is unseen in a sample where a column in `ratings` is below the value given there.
    """

    target: Target
    columns: list[int]
    scale: Array
    ratings: tuple[tuple[int, float], ...] = ()

    @property
    def columns_read(self) -> list[int]:
        return [*self.columns, *(column for column, _ in self.ratings)]

    def values(self, samples: Array) -> Array:
        """From samples that have all of the stream's columns."""
        return self.values_of(samples[..., self.columns_read])

    def values_of(self, read: Array) -> Array:
        """From samples that have just the `columns_read`."""
        with np.errstate(all="ignore"):
            values = np.asarray(read[..., : len(self.columns)] * self.scale)
        for place, (_, least) in enumerate(self.ratings, start=len(self.columns)):
            values = np.where(read[..., [place]] < least, np.nan, values)
        return values


def outputs_among(
    channels: Sequence[Channel],
    columns: Iterable[int],
    source: str,
    least_likelihood: float | None = None,
) -> list[Output]:
    """Markers, where three channels are one's x, y and z, and then the single channels.

    `source` names what has no name. `least_likelihood` replaces the cut-offs of likelihoods.
    """
    columns = list(columns)
    labels = {channels[i].label.casefold() for i in columns}
    axes: dict[str, list[tuple[str, int]]] = {}
    ratings: dict[str, list[tuple[int, float]]] = {}
    spellings: dict[str, str] = {}
    owners: dict[int, str] = {}
    for i in columns:
        if rating := _rating(channels[i], least_likelihood):
            ratings.setdefault((rating[0] or source).casefold(), []).append((i, rating[1]))
        elif found := _marker_and_axis(channels[i], labels):
            name = found[0] or source
            owners[i] = name.casefold()
            axes.setdefault(spellings.setdefault(owners[i], name), []).append((found[1], i))
    outputs = [
        _marker(name, channels, [i for _, i in sorted(found_axes)])
        for name, found_axes in axes.items()
        if sorted(axis for axis, _ in found_axes) == ["x", "y", "z"]
    ]
    used = {i for output in outputs for i in output.columns}
    for i in columns:
        if i not in used:
            channel, unnamed = channels[i], source if len(channels) == 1 else f"{source}{i + 1}"
            target = Target(channel.label or unnamed, False, channel.unit)
            outputs.append(Output(target, [i], np.array([channel.scaling_factor])))
    rated = {i for own in ratings.values() for i, _ in own}
    for n, output in enumerate(outputs):
        if (first := output.columns[0]) not in rated:
            owner = owners.get(first, channels[first].marker.casefold())
            outputs[n] = replace(output, ratings=tuple(ratings.get(owner, ())))
    return outputs


def is_rating(channel: Channel) -> bool:
    """Whether it says how well a marker was seen, and so is no movement itself."""
    return _rating(channel, None) is not None


def _rating(channel: Channel, least_likelihood: float | None) -> tuple[str, float] | None:
    """The marker that this channel rates, and the least value at which that counts as seen."""
    by_label = _RATING.fullmatch(channel.label)
    marker = channel.marker or (by_label and by_label[1]) or ""
    if channel.type.lower() == "confidence":
        return marker, _ABOVE_ZERO
    if not by_label or (by_label[2].lower() == "score" and not marker):
        return None
    least = LEAST_RATINGS[by_label[2].lower()]
    return marker, least_likelihood if least_likelihood is not None and 0 < least < 1 else least


def _marker_and_axis(channel: Channel, labels: set[str]) -> tuple[str, str] | None:
    by_type = re.fullmatch(r"position([xyz])", channel.type, re.IGNORECASE)
    by_label = _AXIS.fullmatch(channel.label)
    name = channel.marker or (by_label[1] if by_label else "")
    if by_type:
        return name, by_type[1].lower()
    if not by_label or not _POSITION_TYPES.fullmatch(channel.type):
        return None
    is_quaternion = f"{channel.label[:-1]}w".casefold() in labels
    if is_quaternion or _ROTATION.fullmatch(by_label[1]) or is_other_quantity(channel.unit):
        return None
    return name, by_label[2].lower()


def _marker(name: str, channels: Sequence[Channel], columns: list[int]) -> Output:
    units = [channels[i].unit for i in columns]
    scale = np.array([channels[i].scaling_factor for i in columns])
    factors = [millimetres_per(unit or max(units)) for unit in units]
    if None in factors:
        return Output(Target(name, True, max(units)), columns, scale)
    return Output(Target(name, True, "mm"), columns, scale * np.array(factors))
