"""The output stage of a state head: from each state's evidence to the state, and its presses."""

import math
from typing import NamedTuple

from rtdecode._core.arrays import Array
from rtdecode._core.jit import in_place
from rtdecode._core.state import Scalars
from rtdecode.model.heads import StateHead
from rtdecode.model.output_policy import OutputPolicy

# A cursor is slowed from this much evidence on, and stands still for a moment after a press.
_SLOWS_ABOVE, _STILL_SECONDS = 0.5, 0.4


class Decision(NamedTuple):
    """The settings of a `StateHead`."""

    rest_bias: float
    margin: float
    dwell_seconds: float
    lockout_seconds: float
    resting_lead: float

    @classmethod
    def of(cls, head: StateHead | None) -> "Decision":
        if not (head and head.held_out):
            return cls(math.inf, 1.0, 0.0, 0.0, -1.0)
        return cls(*(float(getattr(head, name)) for name in cls._fields))

    @classmethod
    def of_gate(cls, policy: OutputPolicy) -> "Decision":
        """A gate's one state is moving, and its evidence is the log-odds of that."""
        opens, shuts = float(policy.gate_opens_above), float(policy.gate_shuts_below)
        return cls(opens + shuts - 1, opens - shuts, 0.0, 0.0, -1.0)


class Pressing(Scalars):
    """States are numbered from rest, which is 0. The `leader` has led for `led_seconds`."""

    state: int
    presses: int
    evidence: float
    leader: int
    led_seconds: float
    locked_seconds: float
    still_seconds: float


class StateStage(NamedTuple):
    """`evidence` is where the head's outputs arrive. It is empty if the model has no states."""

    evidence: Array
    decision: Decision
    step_seconds: float
    now: Pressing

    @classmethod
    def of_gate(
        cls, log_odds: Array, policy: OutputPolicy, step: float, earlier: "StateStage | None"
    ) -> "StateStage":
        """It begins open, and stays so if there are no `log_odds`."""
        now = earlier.now if earlier else Pressing.zeros()
        if not (earlier and len(log_odds)):
            now.state = 1
        return cls(log_odds, Decision.of_gate(policy), float(step), now)


@in_place
def follow_states(decision: Decision, now: Pressing, evidence: Array, step: float) -> None:
    """Take the evidence of a frame that is ok, for the states other than rest."""
    rest, best = 1.0, 0
    for k in range(len(evidence)):
        rest -= evidence[k]
        best = k if evidence[k] > evidence[best] else best
    needed = decision.rest_bias + decision.margin - decision.resting_lead
    now.evidence = max(evidence[best] - rest - decision.resting_lead, 0.0) / max(needed, 1e-3)
    rest += decision.rest_bias
    leader, leading = (best + 1, evidence[best]) if evidence[best] > rest else (0, rest)
    lead = leading - (evidence[now.state - 1] if now.state else rest)
    leader = leader if lead > decision.margin else now.state
    now.led_seconds = step + (now.led_seconds if leader == now.leader else 0.0)
    now.leader, now.locked_seconds = leader, max(now.locked_seconds - step, 0.0)
    now.still_seconds = max(now.still_seconds - step, 0.0)
    if leader == now.state or now.led_seconds <= decision.dwell_seconds:
        return
    if not leader:
        now.state = 0
    elif not now.locked_seconds:
        now.state, now.presses = leader, now.presses + 1
        now.locked_seconds, now.still_seconds = decision.lockout_seconds, _STILL_SECONDS


@in_place
def interrupt(now: Pressing) -> None:
    """For a frame that is not ok. The state stays, so that nothing that is grasped is dropped."""
    now.leader, now.led_seconds, now.evidence = now.state, 0.0, 0.0


@in_place
def share_of_speed(now: Pressing) -> float:
    """What a cursor keeps, so that a click does not move it. In a held state it drags."""
    if now.still_seconds:
        return 0.0
    return 1.0 if now.state else min(max((1 - now.evidence) / (1 - _SLOWS_ABOVE), 0.0), 1.0)
