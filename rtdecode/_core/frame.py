"""What the decoder gives out."""

from dataclasses import dataclass
from enum import StrEnum

from rtdecode._core.arrays import Array


class Status(StrEnum):
    """Whether a frame can be trusted. A published stream carries the position in this list."""

    OK = "ok"
    WARMING_UP = "warming_up"
    GAP = "gap"
    STALLED = "stalled"
    ARTEFACT = "artefact"
    BAD_CHANNELS = "bad_channels"
    UNFAMILIAR = "unfamiliar"


@dataclass(frozen=True, slots=True, eq=False)
class Frame:
    """One decoded pose.

    `time` is the timestamp of the newest sample used. `position` has one finite value for each
    of `model.coordinates`. Unless `status` is "ok", it is the last good position and `confidence`
    is 0. `masked` names the channels that have failed for the moment.
    """

    time: float
    position: Array
    status: Status
    confidence: float
    masked: tuple[str, ...] = ()
