"""The output stage of a cursor head: from each decoded intent to a cursor's velocity and place.

In order: the bias is removed, the intent is smoothed, rest is told from movement, and the gain is
applied. Doubtful input slows the cursor. Any assistance is then mixed in, and the speed and the
workspace are limited.
"""

import math
from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.jit import in_place
from rtdecode._core.state import Scalars, doubles
from rtdecode.model.heads import CursorHead
from rtdecode.model.mapping import Mapping
from rtdecode.model.output_policy import OutputPolicy

_ALWAYS_AWAKE = 1e6
_STATISTIC, _RESTED = range(2)


class Loop(NamedTuple):
    """The settings of a `CursorHead` that calibration tunes."""

    gain: float
    exponent: float
    smoothing_seconds: float
    effort_share: float
    rest_below: float
    waking_seconds: float


class Untuned(NamedTuple):
    """Its other settings."""

    bias_seconds: float
    wakes_above: float
    longest_intent: float
    slows_below_quality: float
    settling_seconds: float
    largest_offset: float
    fast_intent: float
    fast_weight: float
    assisted_speed: float
    slowing_distance: float

    @classmethod
    def of(cls, head: CursorHead | None) -> "Untuned":
        return cls(*(float(getattr(head, name, 0)) for name in cls._fields))


class Intent(NamedTuple):
    """The state of steering.

    `smoothed` is the direction and then the effort. `bias` is that of both, and `offset` what the
    present rest shows of a further one. `onset` holds the movement-onset statistic, from 0 to 1,
    and the seconds for which the cursor has rested.
    """

    smoothed: Array
    bias: Array
    offset: Array
    onset: Array


def fresh_intent(n_dimensions: int) -> Intent:
    n = n_dimensions + 1
    return Intent(np.zeros(n), np.zeros(n), np.zeros(n), np.zeros(2))


class Help(Scalars):
    assistance: float
    has_target: bool


class CursorStage(NamedTuple):
    """Takes the place of `OutputStage`. The cursor stays in a cube from −1 to 1."""

    is_used: bool
    step_seconds: float
    loop: Loop
    untuned: Untuned
    resting: Array
    top_speed: float
    intent: Intent
    target: Array
    help: Help
    ideal: Array

    @classmethod
    def of(
        cls,
        mapping: Mapping,
        policy: OutputPolicy,
        step_seconds: float,
        earlier: "CursorStage | None" = None,
    ) -> "CursorStage":
        """It keeps the intent and the guidance of any `earlier` one."""
        n, head = len(mapping.mean_pose), mapping.find(CursorHead)
        loop = Loop(*(float(getattr(head, name, 0)) for name in Loop._fields))
        own_top = (policy.speed_factor or math.inf) * mapping.movement.top_speeds.max(initial=1e-9)
        return cls(
            is_used=head is not None,
            step_seconds=float(step_seconds),
            loop=loop._replace(
                smoothing_seconds=float(loop.smoothing_seconds + policy.smoothing_seconds),
                rest_below=loop.rest_below if policy.steadiness else -_ALWAYS_AWAKE,
            ),
            untuned=Untuned.of(head),
            resting=doubles(head.resting if head else []),
            top_speed=float(min(own_top, policy.max_speed or math.inf)),
            intent=earlier.intent if earlier else fresh_intent(n),
            target=earlier.target if earlier else np.zeros(n),
            help=earlier.help if earlier else Help.zeros(),
            ideal=np.zeros(n),
        )

    def guide(self, target: tuple[float, ...] | None, assistance: float) -> None:
        self.target[:] = 0 if target is None else target
        self.help.assistance, self.help.has_target = assistance, target is not None


@in_place
def move_cursor(
    stage: CursorStage,
    decoded: Array,
    share_of_speed: float,
    cursor: Array,
    velocity: Array,
) -> None:
    """Move `cursor`. `velocity` becomes the one that was asked for, even against a wall.

    `decoded` is the direction and then the effort. `share_of_speed` is below 1 for doubtful input,
    and during a click.
    """
    untuned, ideal, step = stage.untuned, stage.ideal, stage.step_seconds
    steer(stage.loop, untuned, stage.intent, decoded, step, velocity)
    follow_bias(untuned, stage.intent, decoded, stage.resting, step)
    aim(cursor, stage.target if stage.help.has_target else cursor, untuned.slowing_distance, ideal)
    for j in range(len(cursor)):
        velocity[j] *= share_of_speed
        velocity[j] += stage.help.assistance * (untuned.assisted_speed * ideal[j] - velocity[j])
    allowed = min(1.0, stage.top_speed / (length_of(velocity) + 1e-12))
    for j in range(len(cursor)):
        velocity[j] *= allowed
        cursor[j] = min(max(cursor[j] + velocity[j] * step, -1.0), 1.0)


@in_place
def share_for_quality(stage: CursorStage, quality: float) -> float:
    """Of its speed, that a cursor keeps. `quality` falls from 1 to 0 as the checks near failing."""
    return min(quality / stage.untuned.slows_below_quality, 1.0)


@in_place
def aim(cursor: Array, target: Array, slowing_distance: float, intent: Array) -> None:
    """The intent of someone who wants the target: straight at it, and less when it is near."""
    square = 0.0
    for j in range(len(cursor)):
        square += (target[j] - cursor[j]) ** 2
    for j in range(len(cursor)):
        intent[j] = (target[j] - cursor[j]) / max(math.sqrt(square), slowing_distance)


@in_place
def steer(
    loop: Loop, untuned: Untuned, intent: Intent, decoded: Array, step: float, velocity: Array
) -> None:
    """Fill `velocity`, from the `decoded` direction and effort.

    The movement-onset statistic is a cumulative sum of the evidence of movement, as in Page's test
    for a change. Noise lengthens the direction even at rest, and leaves the effort at 0 on average.
    So the speed follows a mix of the two, and falls when the person lets go, before that statistic
    does.
    """
    smoothed, bias, n = intent.smoothed, intent.bias, len(velocity)
    share = step / (step + loop.smoothing_seconds)
    for j in range(n + 1):
        smoothed[j] += share * (decoded[j] - bias[j] - smoothed[j])
    length = length_of(smoothed[:n]) + 1e-12

    evidence = loop.effort_share * (decoded[n] - bias[n]) + (1 - loop.effort_share) * length
    statistic = intent.onset[_STATISTIC] + (evidence - loop.rest_below) * step / loop.waking_seconds
    intent.onset[_STATISTIC] = statistic = min(max(statistic, 0.0), 1.0)
    awake = max(statistic - untuned.wakes_above, 0.0) / (1 - untuned.wakes_above)

    strength = loop.effort_share * smoothed[n] + (1 - loop.effort_share) * length
    speed = awake * loop.gain * min(max(strength, 0.0), untuned.longest_intent) ** loop.exponent
    for j in range(n):
        velocity[j] = speed * smoothed[j] / length


@in_place
def follow_bias(
    untuned: Untuned, intent: Intent, decoded: Array, resting: Array, step: float
) -> None:
    """At rest the intent should be as it was in calibration, and fast movements should cancel.

    The mean of all movement would show no bias, because the person steers against it. A large
    offset at rest is left alone: it is more likely an attempt that has failed to wake the cursor.
    """
    smoothed, bias, offset, onset = intent
    seconds, settling = untuned.bias_seconds, untuned.settling_seconds
    is_resting = onset[_STATISTIC] <= untuned.wakes_above
    onset[_RESTED] = onset[_RESTED] + step if is_resting else 0.0
    if onset[_RESTED] > settling:
        for j in range(len(bias)):
            offset[j] += step / settling * (decoded[j] - resting[j] - bias[j] - offset[j])
        if length_of(offset) < untuned.largest_offset:
            for j in range(len(bias)):
                bias[j] += step / seconds * offset[j]
        return
    offset[:] = 0
    direction = smoothed[:-1]
    if length_of(direction) > untuned.fast_intent:
        for j in range(len(direction)):
            bias[j] += untuned.fast_weight * step / seconds * direction[j]


@in_place
def length_of(vector: Array) -> float:
    square = 0.0
    for value in vector:
        square += value * value
    return math.sqrt(square)
