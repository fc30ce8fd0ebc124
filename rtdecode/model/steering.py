"""The part of a task's model that turns the decoded intent into a cursor's velocity."""

from dataclasses import dataclass

from rtdecode._core.arrays import Array
from rtdecode._core.errors import InputError
from rtdecode.predictors.base import Predictor


@dataclass(frozen=True, eq=False)
class Steering:
    """With this, a mapping's predictor gives an intent: a direction, of length 1 at full effort.

    Attributes
    ----------
    effort : Predictor
        From a tensor to how hard the person tries, whatever the direction: 0 at rest, 1 at most.
    resting : array of shape (n_coordinates + 1,)
        The mean decoded intent and effort at rest.
    delay_seconds : float
        The time from the screen to the decoded intent, as calibration estimated it.
    gain : float
        The speed at an intent of strength 1, in units a second. It is 0 if control is at chance.
    exponent : float
        The speed follows the intent's strength to this power. Above 1, it is easier to stop.
    smoothing_seconds : float
        The time constant of a one-pole filter on the intent.
    effort_share : float
        The intent's strength, which is also the evidence of movement, is this share of the effort
        and the rest of the direction's length.
    rest_below : float
        Evidence above this wakes the cursor, and evidence below it puts the cursor to rest.
    waking_seconds : float
        How long an excess of 1 in the evidence takes to wake it fully.
    bias_seconds : float
        The time constant with which a lasting offset in the intent is removed.
    """

    effort: Predictor
    resting: Array
    delay_seconds: float
    gain: float
    exponent: float
    smoothing_seconds: float
    effort_share: float
    rest_below: float
    waking_seconds: float
    bias_seconds: float

    def __post_init__(self) -> None:
        if self.effort.n_outputs != 1:
            raise InputError("the effort has more than one output")

    @property
    def described(self) -> str:
        if not self.gain:
            return "none: the cursor stands still, because control is at chance"
        return (
            f"{self.gain:.2g} units a second at full intent, smoothed over "
            f"{1000 * self.smoothing_seconds:.0f} ms, for a reaction delay of "
            f"{1000 * self.delay_seconds:.0f} ms"
        )
