"""The compiled second half of a hop, from a checked time bin to a frame, and the loop over hops."""

import math
from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.frame import USUAL_REASONS, Frame, Status
from rtdecode._core.jit import in_place, inlined
from rtdecode._core.state import Pinned, Scalars, copy_into, unpinned
from rtdecode.checks.clock import forward_time
from rtdecode.checks.harm import MOST_MASKED_HARM, MaskedHarm, harm_of_masking
from rtdecode.decoding.confidence import (
    BandLevels,
    Confidence,
    confidence_in,
    measure_levels,
    take_levels,
)
from rtdecode.decoding.cursor import CursorStage, move_cursor, share_for_quality
from rtdecode.decoding.front_stages import (
    EXAMPLE_INPUT,
    GAP,
    OK,
    STATUSES,
    Findings,
    FrontStages,
    is_check_due,
    make_bin,
)
from rtdecode.decoding.output import OutputStage, move_pose
from rtdecode.decoding.state import (
    Decision,
    Pressing,
    StateStage,
    follow_states,
    interrupt,
    share_of_speed,
)
from rtdecode.features.rings import Filling, fill
from rtdecode.model.heads import PoseHead, StateHead
from rtdecode.model.model import Model
from rtdecode.predictors.base import Predictor
from rtdecode.predictors.dynamics import Memory, recall
from rtdecode.predictors.layout import is_flat, readout_of
from rtdecode.predictors.readout import Readout, read_out, take_bin

BAD_CHANNELS = STATUSES.index(Status.BAD_CHANNELS)
UNFAMILIAR = STATUSES.index(Status.UNFAMILIAR)
HELD = STATUSES.index(Status.HELD)

# A row of `frames` begins with these. The position and the velocity follow.
TIME, ROW, STATUS, CONFIDENCE, HAS_OWN_REASON, HAS_MASKED = range(6)
STATE, PRESSES, EVIDENCE, POSITION = range(6, 10)

# Why `run_hops` has returned.
OUT_OF_SAMPLES, ENOUGH_FRAMES, NEEDS_HELP, CHECKS_DUE, UNUSUAL_INPUT = range(5)

REASONS = tuple(USUAL_REASONS.get(status, "") for status in STATUSES)


class Course(Scalars):
    """Where decoding stands. It is kept here, so that a Ctrl-C in Python cannot lose any of it."""

    waits_for: int  # `NEEDS_HELP` or `CHECKS_DUE` until Python has done that work, and else 0
    is_midway: bool  # the newest hop has its bin, and not yet its frame
    has_pose: bool  # its first stage has decoded a pose, from input that passed the checks
    has_moved: bool  # some frame has been ok
    was_ok: bool  # the last frame was
    is_held: bool
    added_error: float  # that drift is expected to cause


class BackStages(NamedTuple):
    """The `readout` runs the predictors of all heads. Each kind of head then has its output stage.

    Every model has all those stages, whether it uses them or not, so that all models run in the
    same compiled code. `movement` is the first head's part of the readout's outputs. `frames` has a
    row for each hop of a block.
    """

    masking: MaskedHarm
    levels: BandLevels
    readout: Readout
    needs_python: bool
    movement: Array
    memory: Memory
    confidence: Confidence
    output: OutputStage
    cursor: CursorStage
    gate: StateStage
    states: StateStage
    frames: Array
    now: Course

    @classmethod
    def of(
        cls, model: Model, front: FrontStages, earlier: "BackStages | None", hop: float
    ) -> "BackStages":
        """It goes on from the state of any `earlier` one, and from the bins of `front`.

        `hop` is the seconds from one frame to the next.
        """
        recipe, mapping = model.recipe, model.mapping
        predictors, bins = predictors_in_use(model), front.sliding.bins
        readout, pose = readout_of(predictors, len(bins)), mapping.find(PoseHead)
        levels = BandLevels.of(recipe.filters.rows["power"], len(bins))
        _take_all_bins(readout, levels, bins)
        n_first = sum(predictor.n_outputs for predictor in mapping.heads[0].predictors)
        masking = MaskedHarm.of(mapping.importance.channels, model.features.hops_per_window)
        confidence = Confidence.of(mapping.error_model, mapping.mean_pose, hop)
        has_moved = earlier is not None and earlier.now.has_moved
        if earlier:
            masking = masking._replace(harm=earlier.masking.harm)
        if earlier and has_moved:
            confidence = confidence._replace(recent=earlier.confidence.recent)
        memory = Memory.of(
            pose.dynamics if pose else None, hop, earlier.memory if earlier else None
        )
        states, n_gated = mapping.find(StateHead), n_first + bool(model.output.gate)
        evidence = readout.outputs[n_gated:]
        if states and not states.predictor:  # the pose is the evidence
            evidence = (memory.readout if len(memory.delays) else readout).outputs[
                : len(states.names)
            ]
        pressing = earlier.states.now if earlier else Pressing.zeros()
        return cls(
            masking=masking,
            levels=levels,
            readout=readout,
            needs_python=not all(map(is_flat, predictors)),
            movement=readout.outputs[:n_first],
            memory=memory,
            confidence=confidence,
            output=OutputStage.of(
                mapping, model.output, hop, earlier.output if earlier and has_moved else None
            ),
            cursor=CursorStage.of(mapping, model.output, hop, earlier.cursor if earlier else None),
            gate=StateStage.of_gate(
                readout.outputs[n_first:n_gated], model.output, hop, earlier and earlier.gate
            ),
            states=StateStage(evidence, Decision.of(states), float(hop), pressing),
            frames=np.zeros((front.block_hops, POSITION + 2 * len(model.coordinates))),
            now=earlier.now if earlier else Course.zeros(),
        )


def pinned_hops(front: FrontStages, back: BackStages) -> Pinned:
    """`run_hops`, with the stages filled in."""
    return Pinned.of(run_hops, (front, back), *EXAMPLE_INPUT, 0, 1)


def predictors_in_use(model: Model) -> list[Predictor]:
    """Those of all its heads, except for a gate that is switched off."""
    heads = [each for each in model.mapping.heads if model.output.gate or each.kind != "gate"]
    return [predictor for head in heads for predictor in head.predictors]


@in_place
def _take_all_bins(readout: Readout, levels: BandLevels, bins: Array) -> None:
    for slot in range(len(bins)):
        take_bin(readout, bins[slot].reshape(bins[slot].size), slot)
        take_levels(levels, bins[slot], slot)


@in_place
def run_hops(
    kind: type[tuple[FrontStages, BackStages]],
    address: int,
    samples: Array,
    timestamps: Array,
    taken: int,
    most: int,
) -> tuple[int, int, int]:
    """Take rows from `taken` on, and make up to `most` frames.

    Returns the first row that is left, how many rows of `frames` were filled, and why it stopped.
    """
    front, back = unpinned(kind, address)
    if not (taken or _is_plain(samples, timestamps, len(front.imposed))):
        return 0, 0, UNUSUAL_INPUT
    if back.now.waits_for:
        return taken, 0, back.now.waits_for
    for n_frames in range(min(most, len(back.frames))):
        if not back.now.is_midway:
            taken, length = fill(front.ring, samples, timestamps, taken)
            if not length:
                return taken, n_frames, OUT_OF_SAMPLES
            make_bin(front, front.ring.now.hops, length)
            if front.found.n_failed or front.clock.now.has_wrong_rate or back.needs_python:
                back.now.is_midway, back.now.waits_for = True, NEEDS_HELP
                return taken, n_frames, NEEDS_HELP
        back.now.is_midway = False
        _make_frame(front, back, back.frames[n_frames])
        if is_check_due(front):
            back.now.waits_for = CHECKS_DUE
            return taken, n_frames + 1, CHECKS_DUE
    return taken, most, ENOUGH_FRAMES if taken < len(samples) else OUT_OF_SAMPLES


@in_place
def take_due_check(
    kind: type[tuple[Course, Findings, Filling]], address: int
) -> tuple[int, bool, int, int]:
    """The hop after which a check is due, or 0, and then its `has_pose`, `status` and `n_failed`.

    From then on it is no longer due, so that a Ctrl-C cannot make Python take it twice.
    """
    now, found, ring = unpinned(kind, address)
    hop = ring.hops if now.waits_for == CHECKS_DUE else 0
    now.waits_for = 0 if hop else now.waits_for
    return hop, now.has_pose, found.status, found.n_failed


@in_place
def _is_plain(samples: Array, timestamps: Array, n_channels: int) -> bool:
    """Whether they have the right shapes, no gaps in memory, and finite times."""
    n, (row_bytes, value_bytes) = len(timestamps), samples.strides
    is_plain = samples.shape[0] == n and samples.shape[1] == n_channels
    is_plain &= n < 2 or (row_bytes == 4 * n_channels and timestamps.strides[0] == 8)
    is_plain &= n < 1 or n_channels < 2 or value_bytes == 4
    for i in range(n if is_plain else 0):
        is_plain &= math.isfinite(timestamps[i])
    return bool(is_plain)


@inlined
def _make_frame(front: FrontStages, back: BackStages, frame: Array) -> None:
    """The stages after the front end, in order. Each may find that the frame is not ok."""
    found, sliding, output, now = front.found, front.sliding, back.output, back.now
    slot, n = front.ring.now.hops % len(sliding.bins), len(output.position)
    take_bin(back.readout, sliding.bins[slot].reshape(sliding.bins[slot].size), slot)
    take_levels(back.levels, sliding.bins[slot], slot)
    status, time, confidence = found.status, front.ring.now.time, 0.0
    velocity, pose = frame[POSITION + n :], back.movement[:n]

    harm = harm_of_masking(back.masking, front.channels.masked, found.n_failed)
    if status == OK and harm > MOST_MASKED_HARM:
        status = BAD_CHANNELS
    harm += front.harm[0]
    now.has_pose = status == OK
    if status == OK:
        read_out(back.readout, slot, sliding.hops_per_bin)
        if len(back.memory.delays):
            recall(back.memory, back.movement)
            pose = back.memory.readout.outputs
        measure_levels(back.levels, slot, sliding.hops_per_bin)
        confidence = confidence_in(back.confidence, back.levels.means, pose, harm + now.added_error)
        for value in back.readout.outputs:
            confidence = confidence if math.isfinite(value) else 0.0
        status = OK if confidence > 0 else UNFAMILIAR
    if status == OK:
        time = forward_time(front.clock, time)
        status = GAP if math.isnan(time) else OK

    if found.status == OK:  # the front end knows of its own problems
        found.may_adapt = status == OK
    back.memory.afresh[0] |= status != OK
    if status == OK and now.is_held:
        status = HELD
    states = back.states
    for stage in (back.gate, states):
        if status != OK:
            interrupt(stage.now)
        elif len(stage.evidence):
            follow_states(stage.decision, stage.now, stage.evidence, stage.step_seconds)
    if status != OK:
        time, confidence, output.now.was_held = front.ring.now.time, 0.0, True
        velocity[:] = 0
        back.cursor.intent.smoothed[:] = 0
    elif back.cursor.is_used:
        kept = share_for_quality(back.cursor, max(1 - harm, 0.0)) * share_of_speed(states.now)
        move_cursor(back.cursor, back.movement, kept, output.position, velocity)
    else:
        move_pose(output, pose, back.gate.now.state > 0, velocity)
    now.was_ok = status == OK
    now.has_moved |= now.was_ok

    frame[TIME], frame[ROW] = time, front.ring.now.n_samples - 1
    frame[STATUS], frame[CONFIDENCE] = status, confidence
    frame[HAS_OWN_REASON] = found.status != OK and found.status == found.rig_status
    frame[HAS_MASKED] = found.n_failed > 0
    frame[STATE], frame[PRESSES] = states.now.state, states.now.presses
    frame[EVIDENCE] = states.now.evidence
    copy_into(frame[POSITION:], output.position)


class Batch(NamedTuple):
    """Consecutive frames. `back_stages` names the columns of `table`.

    Only the first can have `masked` channels. `reason` is that of the rows with a reason of their
    own. The others have the usual one for their status.
    """

    table: Array
    masked: tuple[str, ...]
    reason: str
    states: tuple[str, ...]

    @property
    def first(self) -> Frame:
        return as_frame(parts_of(self.table[0]), self.masked, self.reason, self.states)


def parts_of(row: Array) -> tuple[Array, Array, Array]:
    """Views of its leading numbers, its position and its velocity."""
    velocity_at = (len(row) + POSITION) // 2
    return row[:POSITION], row[POSITION:velocity_at], row[velocity_at:]


def as_frame(
    parts: tuple[Array, Array, Array], masked: tuple[str, ...], reason: str, states: tuple[str, ...]
) -> Frame:
    leading, position, velocity = parts
    time, _, number, confidence, has_own_reason, has_masked, state, presses, evidence = (
        leading.tolist()
    )
    code = int(number)
    reason, masked = reason if has_own_reason else REASONS[code], masked if has_masked else ()
    return Frame(
        time,
        position.copy(),
        STATUSES[code],
        confidence,
        masked,
        velocity.copy(),
        reason,
        states[int(state)],
        int(presses),
        evidence,
    )
