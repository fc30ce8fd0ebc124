"""A simulated participant and amplifier, for running a task with no hardware."""

import threading
import time
from typing import Protocol

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode.recordings.description import Description, ecog_channels
from rtdecode.streaming import lsl
from rtdecode.streaming.lsl.outlet import Outlet
from rtdecode.tasks.scene import TaskScene


class Participant(Protocol):
    channels: tuple[str, ...]
    rate: float

    def step(
        self, cursor: Array, target: Array | None, wants_click: bool
    ) -> tuple[Array, Array]: ...


class SimulatedRig:
    """Publishes a simulated participant's ECoG in real time, as the stream `name`, until closed."""

    def __init__(self, participant: Participant, name: str) -> None:
        self._participant = participant
        self._screen: tuple[Array, Array | None, bool] = np.zeros(3), None, False
        channels = ecog_channels(participant.channels)
        self._outlet = Outlet(Description(name, "ECoG", participant.rate, channels, simulated=True))
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def see(self, scene: TaskScene) -> None:
        self._screen = scene.cursor, None if scene.pause else scene.target, scene.wants_click

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        self._outlet.close()

    def _run(self) -> None:
        started = lsl.now()
        while not self._closing.is_set():
            samples, timestamps = self._participant.step(*self._screen)
            time.sleep(max(started + timestamps[-1] - lsl.now(), 0))
            self._outlet.push(samples, started + timestamps)
