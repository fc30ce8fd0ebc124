"""Alignment while decoding: moving the features' centre to where it is today."""

import math
from collections import deque

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode.model.model import Model
from rtdecode.quality.drift import DriftTracker, MovementDetector

_BLOCKS_BETWEEN_SHIFTS = 4
_QUARANTINE_SECONDS = 2.0  # the checks may take this long to notice that a fault has begun
_MOST_ADDED_ERROR = 0.98  # at 1, confidence would be that of the mean pose


class DriftFollower:
    """`shift` is added to the model's centre.

    `drift` is the error that a shift of its size would typically cause if it were not corrected, in
    standard deviations of the pose. The channels' tuning changes along with their level, and
    `added_error` is what that is expected to add to the squared error even so.
    """

    def __init__(self, model: Model, block_seconds: float) -> None:
        self._block_seconds = block_seconds
        self._tracker = DriftTracker(model.alignment.centre.shape)
        self._quarantined: deque[tuple[Array, Array, bool]] = deque()
        self._cleared: deque[tuple[Array, Array]] = deque()
        self._filters, self.shift = model.recipe.filters, np.zeros(model.alignment.centre.shape)
        seconds = model.mapping.drift.movement_seconds if model.mapping.drift else block_seconds
        self._movement = MovementDetector(
            len(model.coordinates), max(1, round(seconds / block_seconds))
        )
        self.set_model(model)

    def set_model(self, model: Model) -> None:
        """What is known of today is kept, unless the features are others."""
        if model.recipe.filters != self._filters:
            self._tracker, self._filters = (
                DriftTracker(model.alignment.centre.shape),
                model.recipe.filters,
            )
            self.shift = np.zeros(model.alignment.centre.shape)
            self._quarantined.clear()
            self._cleared.clear()
        is_learning = model.mapping.drift is not None and model.mapping.drift.learned_live
        self._learned_shift = self.shift * is_learning
        self._model, importance = model, model.mapping.importance
        self._weights = np.square(model.mapping.error_model.gain) / len(model.coordinates)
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
        for _, was_sound, _ in self._quarantined:
            was_sound &= sound
        self._quarantined.append((features, sound.copy(), is_moving))
        if len(self._quarantined) * self._block_seconds < _QUARANTINE_SECONDS:
            return False

        features, sound, is_moving = self._quarantined.popleft()
        if is_moving:
            self._cleared.append((features, sound))
        if len(self._cleared) < _BLOCKS_BETWEEN_SHIFTS:
            return False
        while self._cleared:
            self._tracker.add(drift, *self._cleared.popleft(), self._block_seconds)
        self._estimate()
        return True

    def _estimate(self) -> None:
        drift, alignment = self._model.mapping.drift, self._model.alignment
        self.shift, self.drift, self.added_error = np.zeros(alignment.centre.shape), 0.0, 0.0
        if drift and (spectra := alignment.rig.spectra):
            self.shift = self._tracker.shift(drift, spectra, alignment.centre)
            noise = spectra.features.noise.reshape(self.shift.shape)
            square = float(
                (self._matters * np.square(self.shift - self._learned_shift) / noise).sum()
            )
            self.drift = math.sqrt(max(square, 0) + drift.earlier_drift**2)
            self.added_error = min(drift.error_per_drift * self.drift**2, _MOST_ADDED_ERROR)
