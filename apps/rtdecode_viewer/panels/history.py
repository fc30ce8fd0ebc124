"""The recent past, as much of it as the panels draw."""

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.frame import REST
from rtdecode.decoding.display import Scene, Update

FRAME_SECONDS = 15.0
ECOG_SECONDS = 4.0


class History:
    """Frames are placed by their count, so a step of the clock cannot throw a plot off."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.newest: Update | None = None
        self.tensor: Array | None = None
        self.time, self.confidence, self.status = np.empty(0), np.empty(0), np.empty(0, str)
        self.position = self.recorded = np.empty((0, scene.pose_range.shape[1]))
        self.ecog = np.empty((0, len(scene.channels)), np.float32)

    @property
    def seconds_ago(self) -> Array:
        return np.arange(len(self.time))[::-1] * self.scene.hop_seconds

    @property
    def is_pressed(self) -> bool:
        return self.newest is not None and self.newest.state != REST

    def add(self, update: Update) -> None:
        self.newest = update
        self.tensor = self.tensor if update.tensor is None else update.tensor
        kept = round(FRAME_SECONDS / self.scene.hop_seconds)
        for name in ("time", "confidence", "status", "position", "recorded"):
            setattr(
                self, name, np.concatenate([getattr(self, name), getattr(update, name)])[-kept:]
            )
        kept = round(ECOG_SECONDS * self.scene.ecog_rate)
        self.ecog = np.concatenate([self.ecog, update.ecog])[-kept:]
