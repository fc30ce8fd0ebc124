"""What the decoder gives out."""

from dataclasses import dataclass
from enum import StrEnum

from rtdecode._core.arrays import Array
from rtdecode._core.findings import WORDS, Finding

REST = "rest"  # the state in which no other is


class Status(StrEnum):
    """Whether a frame can be trusted. Each member equals its name in lower case, such as "ok".

    A published stream carries a status as its index in this list, counted from 0.

    Attributes
    ----------
    OK
        The position was decoded from valid input.
    WARMING_UP
        The first window is still filling.
    GAP
        Samples were lost within the window, or the clock stepped.
    STALLED
        No fresh samples are arriving.
    ARTEFACT
        Many channels failed at once, as when an amplifier clips.
    BAD_CHANNELS
        The masked channels matter too much to the model.
    UNFAMILIAR
        The signal is too unlike the training data to decode, as under interference.
    MISWIRED
        Electrodes are on the wrong inputs, many are unplugged, or they are another subject's.
    ADJUSTING
        The channels' gains have changed, and are being measured.
    REPEATING
        The amplifier is sending old samples again.
    HELD
        The operator holds the output.
    """

    OK = "ok"
    WARMING_UP = "warming_up"
    GAP = "gap"
    STALLED = "stalled"
    ARTEFACT = "artefact"
    BAD_CHANNELS = "bad_channels"
    UNFAMILIAR = "unfamiliar"
    MISWIRED = "miswired"
    ADJUSTING = "adjusting"
    REPEATING = "repeating"
    HELD = "held"


STATUS_CODES = {status: code for code, status in enumerate(Status)}
USUAL_REASONS: dict[Status, str] = {each: Finding(each.value) for each in Status if each in WORDS}


@dataclass(slots=True, eq=False)  # making a frozen one would take a tenth of a hop
class Frame:
    """One decoded pose.

    Attributes
    ----------
    time : float
        The timestamp of the newest sample used, in seconds.
    position : array of shape (n_coordinates,)
        A finite value for each of `model.coordinates`. Unless `status` is "ok", it is the last
        good position, or at first the mean pose of training.
    status : Status
        Whether the frame can be trusted.
    confidence : float
        From 0 to 1. It is 0 unless `status` is "ok".
    masked : tuple of str
        The channels that have failed for the moment.
    velocity : array of shape (n_coordinates,)
        The change of `position` since the last frame, in units a second. It is 0 unless "ok".
    reason : str
        For a frame that is not "ok", the likely cause and its remedy. Where it is a
        `Finding`, it also has a `code` and `values`.
    state : str
        For a model with states, such as a click or a grasp, the name of the present one. It stays
        as it is while frames are not "ok". Without states it is always "rest".
    presses : int
        How often a state other than rest has been entered, so that a slow reader misses none.
    evidence : float
        For the likeliest of those states: 0 as at rest, and 1 where it would be entered.
    """

    time: float
    position: Array
    status: Status
    confidence: float
    masked: tuple[str, ...]
    velocity: Array
    reason: str = ""
    state: str = REST
    presses: int = 0
    evidence: float = 0.0
