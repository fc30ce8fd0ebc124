"""Playing a recording at the pace at which it was made, or at another."""

import math
import threading
import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import InputError
from rtdecode._core.targets import TargetSpec
from rtdecode.recordings import clock
from rtdecode.recordings.description import Description, ecog_channels, motion_channels
from rtdecode.recordings.recording import Recording
from rtdecode.streaming import lsl
from rtdecode.streaming.lsl.discovery import require_unused
from rtdecode.streaming.lsl.outlet import Outlet
from rtdecode.streaming.sources import Chunk

CHUNK_SECONDS = 0.01
LONGEST_PAUSE_SECONDS = 3.0  # a longer pause, or a step of the clock, is played as one second

_BLOCK_SECONDS = 0.25  # read at a time; a longer read would delay a chunk


class Replay:
    """A source for the live loop. Its clock starts at the first pull; `speed` 0 is unpaced.

    Chunks carry the recording's own timestamps. No frame is ever skipped.
    """

    def __init__(self, recording: Recording, speed: float = 1.0) -> None:
        if not speed >= 0:
            raise InputError(f"The speed is {speed:g}. Use 1 for real time, or 0 for unpaced.")
        self.recording = recording
        self.chunk_size = max(1, round(CHUNK_SECONDS * recording.rate))
        self.timeline = clock.elapsed(recording.timestamps, LONGEST_PAUSE_SECONDS)
        self.played = 0  # samples
        self.offset = None
        self.stall_reason = ""
        self._speed = speed or math.inf
        self._chunks = self._split()
        self._started: float | None = None
        self._due = 0.0

    @property
    def finished(self) -> bool:
        return self.played == len(self.timeline)

    def pull(self, timeout: float, wanted: int = 1) -> Chunk | None:
        now = time.perf_counter()  # on Windows, time.monotonic ticks only every 16 ms
        self._started = self._started or now
        last = min(self.played + self.chunk_size, len(self.timeline)) - 1
        due = self._started + self.timeline[last] / self._speed
        if due > now:
            time.sleep(min(due - now, timeout))
            if due - now > timeout:
                return None
        self._due = due if self._speed < math.inf else now
        self.played = last + 1
        return next(self._chunks)

    def age(self, timestamp: float) -> float:
        return time.perf_counter() - self._due

    def stall_time(self) -> None:
        return None

    @property
    def chunk_ends(self) -> Array:
        """Each chunk's last row."""
        ends = np.arange(0, len(self.timeline), self.chunk_size) + self.chunk_size
        return np.asarray(np.minimum(ends, len(self.timeline)) - 1)

    @property
    def chunk_number(self) -> int:
        """The index of the chunk that was played last."""
        return max(self.played - 1, 0) // self.chunk_size

    def _split(self) -> Iterator[Chunk]:
        size, rest = self.chunk_size, None
        for block in self.recording.blocks(seconds=_BLOCK_SECONDS):
            samples, timestamps = (
                map(np.concatenate, zip(rest, block, strict=True)) if rest else block
            )
            whole = len(samples) // size * size
            for start in range(0, whole, size):
                yield Chunk(samples[start : start + size], timestamps[start : start + size])
            rest = samples[whole:], timestamps[whole:]
        if rest and len(rest[0]):
            yield Chunk(*rest)


class RecordingPublisher:
    """Stands in for an amplifier: the ECoG as the stream `name`, any targets as "`name`-motion".

    Timestamps are moved to the present, and keep their spacing at any speed.
    """

    def __init__(self, replay: Replay, name: str) -> None:
        self.replay, recording = replay, replay.recording
        require_unused(name)
        if recording.tracks:
            require_unused(f"{name}-motion")
        self.started_at = 0.0
        simulated, targets = recording.simulated, tuple(t.target for t in recording.tracks)
        self._poses = (
            recording.positions(TargetSpec(targets), replay.chunk_ends) if targets else None
        )
        channels = ecog_channels(recording.channels, recording.named)
        ecog = Description(name, "ECoG", recording.rate, channels, simulated=simulated)
        self.ecog = Outlet(replace(ecog, subject=recording.subject))
        self.motion = None
        if targets:
            rate, channels = recording.rate / replay.chunk_size, motion_channels(targets)
            self.motion = Outlet(
                Description(
                    f"{name}-motion", "MoCap", rate, channels, simulated=simulated, up=recording.up
                )
            )

    def run(self, stop: threading.Event, wait: bool = False) -> None:
        """Play to the end. With `wait`, start only once the ECoG has a subscriber."""
        while wait and not self.ecog.has_subscribers and not stop.wait(0.02):
            pass
        self.started_at, replay = lsl.now(), self.replay
        while not replay.finished and not stop.is_set():
            if chunk := replay.pull(0.1):
                rows = slice(replay.played - len(chunk.samples), replay.played)
                timestamps = self.started_at + replay.timeline[rows]
                self.ecog.push(chunk.samples, timestamps)
                if self.motion and self._poses is not None:
                    self.motion.push(self._poses[replay.chunk_number][None], timestamps[-1:])

    def close(self) -> None:
        self.ecog.close()
        if self.motion:
            self.motion.close()
