"""Alignment while decoding: moving the features' centre to where it is today."""

import math
from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.jit import in_place
from rtdecode._core.state import Pinned, Scalars, copy_into, doubles, unpinned
from rtdecode.checks.drift import (
    DriftTracker,
    MovementDetector,
    add_to_mean,
    is_moving,
)
from rtdecode.model.model import Model


class Intake(Scalars):
    """The blocks that have followed one another into quarantine, and those that have left it."""

    n_entered: int
    n_cleared: int


class Evidence(NamedTuple):
    """Blocks wait in a quarantine, a ring with a slot for each, before the trackers get them."""

    features: Array
    valid: Array
    moving: Array
    in_movement: DriftTracker
    throughout: DriftTracker
    now: Intake

    @classmethod
    def of(cls, shape: tuple[int, ...], n_blocks: int) -> "Evidence":
        return cls(
            np.zeros((n_blocks, *shape)),
            np.zeros((n_blocks, shape[-1]), bool),
            np.zeros(n_blocks, bool),
            DriftTracker.of(shape),
            DriftTracker.of(shape),
            Intake.zeros(),
        )


@in_place
def _take_block(
    kind: type[tuple[Evidence, MovementDetector, Array]],
    address: int,
    pose: Array,
    newest: Array,
    is_valid: Array,
    least_movement: float,
    seconds: float,
    memory_seconds: float,
) -> int:
    """Returns how many blocks have been cleared."""
    evidence, movement, weights = unpinned(kind, address)
    features, valid, moving, in_movement, throughout, now = evidence
    slot = now.n_entered % len(moving)
    copy_into(features[slot].reshape(newest.size), newest.reshape(newest.size))
    valid[slot], moving[slot] = True, is_moving(movement, pose, weights, least_movement)
    for each in range(len(valid)):  # a channel that has failed now may have begun to earlier
        for c in range(len(is_valid)):
            valid[each, c] &= is_valid[c]
    now.n_entered += 1
    if now.n_entered >= len(moving):
        oldest, now.n_cleared = now.n_entered % len(moving), now.n_cleared + 1
        add_to_mean(throughout, features[oldest], valid[oldest], seconds, memory_seconds)
        if moving[oldest]:
            add_to_mean(in_movement, features[oldest], valid[oldest], seconds, memory_seconds)
    return now.n_cleared


class DriftFollower:
    """`shift` is added to the model's centre.

    `drift` is the error that a shift of its size would typically cause if it were not corrected, in
    standard deviations of the pose. The channels' tuning changes along with their level, and
    `added_error` is what that is expected to add to the squared error even so.
    """

    def __init__(self, model: Model, block_seconds: float) -> None:
        self._block_seconds, self._blocks_of_news = block_seconds, 0
        seconds = model.mapping.drift.movement_seconds if model.mapping.drift else block_seconds
        self._movement = MovementDetector.of(
            len(model.coordinates), max(1, round(seconds / block_seconds))
        )
        self._start_afresh(model)
        self.set_model(model)

    def set_model(self, model: Model) -> None:
        """What is known of today is kept, unless the features or the quarantine are others."""
        has_other_quarantine = self._quarantine_blocks(model) != len(self._evidence.moving)
        if model.recipe.filters != self._filters or (model.mapping.drift and has_other_quarantine):
            self._start_afresh(model)
        is_learning = model.mapping.drift is not None and model.mapping.drift.learned_live
        self._learned_shift = self.shift * is_learning
        self._model = model
        weights = doubles(model.mapping.error_model.square_weights)
        state = self._evidence, self._movement, weights
        block = weights, self.shift, np.zeros(1, bool)
        self._take_block = Pinned.of(_take_block, state, *block, 0.0, 0.0, 0.0)
        if (drift := model.mapping.drift) and (spectra := model.alignment.rig.spectra):
            noise = spectra.features.noise.reshape(self.shift.shape)
            self._harm_of_a_square = drift.own_share * model.mapping.importance.by_feature / noise
        self.estimate()

    @property
    def knows_today(self) -> bool:
        """Whether it has seen enough movement to measure the drift."""
        drift = self._model.mapping.drift
        return bool(drift and self._evidence.in_movement.seconds.max() >= drift.least_seconds)

    def step(self, pose: Array | None, features: Array, valid: Array) -> bool:
        """Take a block's mean features, and its pose if trusted. True if `estimate` is due."""
        drift, now = self._model.mapping.drift, self._evidence.now
        if drift is None or pose is None:
            self._movement.forget()
            now.n_entered = 0
            return False
        settings = drift.least_movement, self._block_seconds, drift.memory_seconds
        n_cleared = self._take_block(pose, features, valid, *settings)
        if n_cleared < max(drift.blocks_between_shifts, self._blocks_of_news):
            return False
        n_known = self._evidence.in_movement.seconds.max() / self._block_seconds
        self._blocks_of_news = int(drift.news_between_shifts * n_known)
        now.n_cleared = 0
        return True

    def _start_afresh(self, model: Model) -> None:
        shape = model.alignment.centre.shape
        self._filters, self.shift = model.recipe.filters, np.zeros(shape)
        self._evidence = Evidence.of(shape, self._quarantine_blocks(model))

    def _quarantine_blocks(self, model: Model) -> int:
        drift = model.mapping.drift
        return math.ceil(drift.quarantine_seconds / self._block_seconds) if drift else 1

    def estimate(self) -> None:
        """Renew `shift`, `drift` and `added_error`."""
        drift, alignment = self._model.mapping.drift, self._model.alignment
        self.shift, self.drift, self.added_error = np.zeros(alignment.centre.shape), 0.0, 0.0
        if not (drift and (spectra := alignment.rig.spectra)):
            return

        def size(shift: Array) -> float:
            return math.sqrt(max(float(np.vdot(self._harm_of_a_square * shift, shift)), 0))

        if self.knows_today:
            self.shift = self._evidence.in_movement.shift(drift, spectra, alignment.centre)
        else:
            # Large drift can flatten the decoded pose, so that no movement would ever be seen.
            # A rest or a posture does not shift the channels in general by this much.
            overall = self._evidence.throughout.shift(drift, spectra, alignment.centre)
            self.shift = overall if size(overall) > drift.flattening_drift else self.shift
        earlier = 0 if drift.earlier_shift is None else drift.earlier_shift
        since_learning = earlier + self.shift - self._learned_shift
        self.drift = math.hypot(size(since_learning), drift.earlier_drift)
        self.added_error = drift.error_per_drift * self.drift**2
