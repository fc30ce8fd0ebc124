"""The heads of a model. Each is a predictor on the tensor, with the settings of its output stage.

`decoding/` has a module for each of those stages.
"""

from dataclasses import dataclass
from typing import Annotated

from rtdecode._core.arrays import Array
from rtdecode._core.errors import InputError
from rtdecode._core.frame import REST
from rtdecode._core.parts import (
    Longest,
    Part,
    Positive,
    Range,
    Seconds,
    Shape,
    Share,
    Sizes,
    kind_of,
)
from rtdecode._core.targets import TargetSpec
from rtdecode._core.words import listed
from rtdecode.predictors.base import Predictor
from rtdecode.predictors.dynamics import Dynamics
from rtdecode.predictors.layout import is_flat

MOST_STATES = 64


@dataclass(frozen=True, eq=False)
class Head(Part):
    """A head's output stage gets the outputs of all its `predictors`, one after another."""

    predictor: Predictor

    @property
    def kind(self) -> str:
        return kind_of(self)

    @property
    def predictors(self) -> tuple[Predictor, ...]:
        return (self.predictor,)


@dataclass(frozen=True, eq=False)
class PoseHead(Head, kind="pose"):
    """Decodes where the targets are.

    Attributes
    ----------
    predictor : Predictor
        From a tensor to a pose.
    dynamics : Dynamics or None
        From that pose and its past to a better one.
    steady_within : float
        Adaptive smoothing removes changes up to this, in standard deviations of the pose.
    closing_seconds : float
        How fast that smoothing returns after a movement, whose end must not be delayed.
    slowest_seconds : float
        Its longest time constant, so that the pose always arrives.
    bone_tolerance : float
        The share by which a bone's length may be off.
    can_refit : bool
        False for a lab's own regressor or network, which nothing of ours may take the place of.
    """

    predictor: Annotated[Predictor, Shape("*tensor", "coordinates")]
    dynamics: Dynamics | None = None
    steady_within: Annotated[float, Range(0, 1e6)] = 0.0
    closing_seconds: Seconds = 0.11
    slowest_seconds: Annotated[float, Range(1, 3600)] = 2.0
    bone_tolerance: Share = 1e-3
    can_refit: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.dynamics and not is_flat(self.dynamics.predictor):
            raise InputError("The second stage has a kernel that cannot run in a hop.")

    @property
    def predictors(self) -> tuple[Predictor, ...]:
        activity = self.dynamics.activity if self.dynamics else None
        return (self.predictor, activity) if activity else (self.predictor,)


@dataclass(frozen=True, eq=False)
class CursorHead(Head, kind="cursor"):
    """Decodes where the person wants a cursor to go, and turns that into its velocity.

    Attributes
    ----------
    predictor : Predictor
        From a tensor to the intent: a direction, of length 1 at full effort.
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
    wakes_above : float
        The cursor moves only above this share of full wakefulness, so a brief excess moves nothing.
    longest_intent : float
        A longer one is noise, and moves the cursor no faster.
    slows_below_quality : float
        Input with a lower quality score slows the cursor. A minor fault leaves the gain as tuned.
    settling_seconds, largest_offset : float
        A rest shows the bias once it has lasted this long, unless its offset is larger than this.
    fast_intent, fast_weight : float
        Intents longer than this show the bias too, but less exactly, and so count by this weight.
        By default they do not count, since a steady push to one side would be learned away.
    assisted_speed : float
        That of the computer's help, which is slow enough to follow with an imagined movement.
    slowing_distance : float
        Within this of a target, a person eases off, and so does that help.
    """

    predictor: Annotated[Predictor, Shape("*tensor", "coordinates")]
    effort: Annotated[Predictor, Shape("*tensor", 1)]
    resting: Annotated[Array, Shape("coordinates + 1")]
    delay_seconds: Annotated[float, Range(0, 10)]
    gain: Annotated[float, Range(0, 100)]
    exponent: Annotated[float, Range(1, 4)]
    smoothing_seconds: Annotated[float, Range(0, 10)]
    effort_share: Share
    rest_below: Annotated[float, Range(-10, 10)]
    waking_seconds: Seconds
    bias_seconds: Annotated[float, Range(1)] = 30.0
    wakes_above: Annotated[float, Range(0, 0.99)] = 0.4
    longest_intent: Positive = 1.3
    slows_below_quality: Positive = 0.8
    settling_seconds: Annotated[float, Range(1, 3600)] = 1.0
    largest_offset: Positive = 0.45
    fast_intent: Positive = 1.0
    fast_weight: Share = 0.0
    assisted_speed: Positive = 0.5
    slowing_distance: Positive = 0.3

    @property
    def predictors(self) -> tuple[Predictor, ...]:
        return self.predictor, self.effort

    @property
    def described(self) -> str:
        if not self.gain:
            return "none: the cursor stands still, because control is at chance"
        return (
            f"{self.gain:.2g} units a second at full intent, smoothed over "
            f"{1000 * self.smoothing_seconds:.0f} ms, for a reaction delay of "
            f"{1000 * self.delay_seconds:.0f} ms"
        )


@dataclass(frozen=True)
class StateScores(Part):
    """How well states were decoded. An attempt is one cue.

    Attributes
    ----------
    n_attempts, n_found : int
        An attempt is found if its state is decoded before it ends.
    n_false : int
        Activations of a state that was not cued within the past second.
    minutes : float
    latency_seconds : float or None
        The median, from the cue, of the attempts that were found.
    """

    n_attempts: int
    n_found: int
    n_false: int
    minutes: Positive
    latency_seconds: float | None

    @property
    def found(self) -> float:
        return self.n_found / max(self.n_attempts, 1)

    @property
    def false_a_minute(self) -> float:
        return self.n_false / self.minutes

    @property
    def false_interval(self) -> tuple[float, float]:
        """The exact 95% interval of a Poisson rate."""
        from scipy.special import gammaincinv  # slow to import

        low = gammaincinv(self.n_false, 0.025) if self.n_false else 0.0
        return float(low / self.minutes), float(gammaincinv(self.n_false + 1, 0.975) / self.minutes)

    @property
    def described(self) -> str:
        (low, high), latency = self.false_interval, self.latency_seconds
        return (
            f"{self.n_found} of {self.n_attempts} attempts found ({self.found:.0%})"
            + ("" if latency is None else f", {latency:.2f} s after the cue")
            + f"; {self.false_a_minute:.2f} false a minute (95% interval {low:.2f} to {high:.2f})"
        )


@dataclass(frozen=True, eq=False)
class StateHead(Head, kind="state"):
    """Decodes which of a few states the person is in, such as a click, a grasp or rest.

    Attributes
    ----------
    predictor : Predictor or None
        From a tensor to each state's evidence, which is about its probability. That of rest is
        what they leave of 1. A model of states alone has none: its pose is that evidence.
    names : tuple of str
        Of the states other than rest.
    accepted_false_a_minute : float
        The rate of false activations that the next four settings are chosen for.
    rest_bias : float
        Added to the evidence of rest.
    margin, dwell_seconds : float
        Another state is entered once its evidence has led by this much, for this long.
    lockout_seconds : float
        The least time from one press to the next.
    resting_lead : float
        The usual lead of the other states over rest, at rest. It is negative.
    delay_seconds : float
        From a cue to the brain's response, as training estimated it.
    held_out : StateScores or None
        On the trials of cross-validation. Without them, no state is ever entered.
    """

    predictor: Annotated[Predictor | None, Shape("*tensor", "states")]  # type: ignore[assignment]
    names: Annotated[tuple[str, ...], Longest(MOST_STATES)]
    accepted_false_a_minute: Annotated[float, Range(0.001, 60, "Give a rate from 0.001 to 60.")]
    rest_bias: Annotated[float, Range(-10, 10)] = 0.0
    margin: Positive = 0.25
    dwell_seconds: Annotated[float, Range(0, 10)] = 0.2
    lockout_seconds: Annotated[float, Range(0, 10)] = 1.0
    resting_lead: Annotated[float, Range(-100, -1e-3)] = -1.0
    delay_seconds: Annotated[float, Range(0, 10)] = 0.0
    held_out: StateScores | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if len({REST, *self.names}) != len(self.names) + 1 or not all(self.names or [""]):
            raise InputError(f'Leave out "{REST}", which is all else, and name each state once.')

    def given_sizes(self) -> Sizes:
        return {"states" if self.predictor else "coordinates": len(self.names)}

    @property
    def predictors(self) -> tuple[Predictor, ...]:
        return (self.predictor,) if self.predictor else ()

    @property
    def described(self) -> str:
        if not self.held_out:
            return (
                f"{listed(self.names)}: none is ever entered, because they were not told from rest"
            )
        return (
            f"{listed(self.names)}, with a dwell of {1000 * self.dwell_seconds:.0f} ms and a "
            f"lock-out of {self.lockout_seconds:g} s, for a response "
            f"{1000 * self.delay_seconds:.0f} ms after the cue"
        )


@dataclass(frozen=True)
class GateEffect(Part):
    """Jitter is the mean decoded speed while the subject rests, in the targets' unit a second.

    `onset_delay_seconds` is the mean time for which the pose stays held once movement has begun.
    """

    jitter_without: float
    jitter_with: float
    onset_delay_seconds: float
    n_onsets: int

    def described(self, target_spec: TargetSpec) -> str:
        units = {target.unit for target in target_spec.targets}
        unit = units.pop() if len(units) == 1 else ""
        return (
            f"jitter at rest goes from {self.jitter_without:.3g} to {self.jitter_with:.3g} "
            f"{unit or 'units'} a second, and {self.n_onsets} movement onsets wait "
            f"{1000 * self.onset_delay_seconds:.0f} ms on average"
        )


@dataclass(frozen=True, eq=False)
class GateHead(Head, kind="gate"):
    """A state head whose one state is moving. It holds the pose at rest, and is not published.

    Attributes
    ----------
    predictor : Predictor
        From a tensor to the log-odds of moving.
    least_speed : float
        Moving means a recorded speed above this.
    effect : GateEffect
        As it was measured on held-out blocks in training.
    """

    predictor: Annotated[Predictor, Shape("*tensor", 1)]
    least_speed: float
    effect: GateEffect
