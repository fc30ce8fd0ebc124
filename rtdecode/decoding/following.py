"""Alignment while decoding: moving the features' centre to where it is today."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode.model.model import Model
from rtdecode.quality.drift import UPDATE_DUE_ABOVE, DriftTracker, MovementDetector

_BLOCKS_BETWEEN_SHIFTS = 8
_QUARANTINE_SECONDS = 2.0  # the checks may take this long to notice that a fault has begun
_MOST_ADDED_ERROR = 0.98  # at 1, confidence would be that of the mean pose


class _Block(NamedTuple):
    features: Array
    sound: Array
    is_moving: bool


class DriftFollower:
    """`shift` is added to the model's centre.

    `drift` is the error that a shift of its size would typically cause if it were not corrected, in
    standard deviations of the pose. The channels' tuning changes along with their level, and
    `added_error` is what that is expected to add to the squared error even so.
    """

    def __init__(self, model: Model, block_seconds: float) -> None:
        self._block_seconds = block_seconds
        seconds = model.mapping.drift.movement_seconds if model.mapping.drift else block_seconds
        self._movement = MovementDetector(
            len(model.coordinates), max(1, round(seconds / block_seconds))
        )
        self._start_afresh(model)
        self.set_model(model)

    def set_model(self, model: Model) -> None:
        """What is known of today is kept, unless the features are others."""
        if model.recipe.filters != self._filters:
            self._start_afresh(model)
        is_learning = model.mapping.drift is not None and model.mapping.drift.learned_live
        self._learned_shift = self.shift * is_learning
        self._model, importance = model, model.mapping.importance
        self._weights = model.mapping.error_model.square_weights
        # A channel's importance is the error that comes of replacing its own noise.
        self._matters = np.outer(
            importance.bands / (importance.bands.sum() or 1), importance.channels
        )
        self._estimate()

    def step(self, pose: Array | None, features: Array, sound: Array) -> bool:
        """Take a block's mean features, and its pose if trusted. True if `shift` is new."""
        drift = self._model.mapping.drift
        if drift is None or pose is None:
            self._movement.forget()
            self._quarantined.clear()
            return False
        is_moving = self._movement.step(pose, self._weights, drift.least_movement)
        for earlier in self._quarantined:
            earlier.sound[~sound] = False
        self._quarantined.append(_Block(features, sound.copy(), is_moving))
        if len(self._quarantined) * self._block_seconds >= _QUARANTINE_SECONDS:
            self._cleared.append(self._quarantined.popleft())
        if len(self._cleared) < _BLOCKS_BETWEEN_SHIFTS:
            return False

        while self._cleared:
            block = self._cleared.popleft()
            self._throughout.add(drift, block.features, block.sound, self._block_seconds)
            if block.is_moving:
                self._in_movement.add(drift, block.features, block.sound, self._block_seconds)
        self._estimate()
        return True

    def _start_afresh(self, model: Model) -> None:
        shape = model.alignment.centre.shape
        self._filters, self.shift = model.recipe.filters, np.zeros(shape)
        self._in_movement, self._throughout = DriftTracker(shape), DriftTracker(shape)
        self._quarantined, self._cleared = deque[_Block](), deque[_Block]()

    def _estimate(self) -> None:
        drift, alignment = self._model.mapping.drift, self._model.alignment
        self.shift, self.drift, self.added_error = np.zeros(alignment.centre.shape), 0.0, 0.0
        if not (drift and (spectra := alignment.rig.spectra)):
            return
        noise = spectra.features.noise.reshape(self.shift.shape)

        def size(shift: Array) -> float:
            return math.sqrt(max(float((self._matters * np.square(shift) / noise).sum()), 0))

        if self._in_movement.has_enough:
            self.shift = self._in_movement.shift(drift, spectra, alignment.centre)
        else:
            # Large drift can flatten the decoded pose, so that no movement would ever be seen.
            # A rest or a posture does not shift the channels in general by this much.
            overall = self._throughout.shift(drift, spectra, alignment.centre)
            self.shift = overall if size(overall) > UPDATE_DUE_ABOVE else self.shift
        self.drift = math.hypot(size(self.shift - self._learned_shift), drift.earlier_drift)
        self.added_error = min(drift.error_per_drift * self.drift**2, _MOST_ADDED_ERROR)
