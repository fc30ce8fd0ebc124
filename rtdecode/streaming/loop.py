"""The live loop: pull samples, decode them, send the frames on."""

import gc
import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
from threadpoolctl import threadpool_limits

from rtdecode._core.arrays import Array
from rtdecode._core.frame import Frame
from rtdecode.decoding.decoder import Decoder
from rtdecode.streaming.lateness import STALE_SECONDS
from rtdecode.streaming.sources import Source
from rtdecode.streaming.timeline import Timeline

_LATENCIES_KEPT = 30_000


class Sink(Protocol):
    def send(self, frames: Sequence[Frame]) -> None:
        """Must not block."""


class LiveLoop:
    """Every sample is decoded. If the loop falls behind, the late frames are counted, not sent.

    While no fresh samples come, a "stalled" frame goes out for every hop. The attributes may be
    read from another thread.
    """

    def __init__(self, source: Source, decoder: Decoder) -> None:
        self.decoder = decoder
        self.newest: Frame | None = None
        self.statuses: Counter[str] = Counter()
        self.n_samples = 0
        self.n_skipped = 0
        self.sinks: list[Sink] = []
        self.on_samples: Callable[[Array], None] = lambda samples: None
        self._source = source
        self._timeline = Timeline(decoder.model.features.hop_seconds)
        self._latencies = np.zeros(_LATENCIES_KEPT)
        self._n_latencies = 0
        self._stalled_at, self._stalling = -math.inf, False

    def run(self, stop: threading.Event, seconds: float | None = None) -> None:
        """Until `stop` is set, the source has finished, or `seconds` have passed."""
        hop = self.decoder.model.features.hop_seconds
        deadline = time.monotonic() + (math.inf if seconds is None else seconds)
        gc.freeze()  # a full collection of everything imported would take tens of milliseconds
        try:
            with threadpool_limits(1):  # idle BLAS threads spin
                while not (stop.is_set() or self._source.finished or time.monotonic() > deadline):
                    self._step(hop)
        finally:
            gc.unfreeze()

    def latency(self, quantile: float, last: int = _LATENCIES_KEPT) -> float:
        """Seconds from a frame's newest sample until the frame had been sent on."""
        recent = np.arange(max(self._n_latencies - last, 0), self._n_latencies) % _LATENCIES_KEPT
        ordered = np.sort(self._latencies[recent])
        return float(ordered[round(quantile * (len(ordered) - 1))]) if len(ordered) else math.nan

    def _step(self, hop: float) -> None:
        source = self._source
        if chunk := source.pull(hop if self._stalling else 2 * hop, self.decoder.samples_wanted):
            self.n_samples += len(chunk.timestamps)
            self.on_samples(chunk.samples)
            frames = self.decoder.push(chunk.samples, chunk.timestamps)
            # Skip stale frames. Also skip those just older than the last stalled frame, so that
            # the times we send keep rising. A much older time means that the clock was reset.
            overtaken = self._stalled_at - 2 * STALE_SECONDS, self._stalled_at
            fresh = [
                frame
                for frame in frames
                if frame.time >= chunk.stale_before
                and not overtaken[0] < frame.time <= overtaken[1]
            ]
            self.n_skipped += len(frames) - len(fresh)
            if fresh:
                self._send(fresh)
                self._latencies[self._n_latencies % _LATENCIES_KEPT] = source.age(fresh[-1].time)
                self._n_latencies += 1
                self._stalling = False
                return
        now = source.stall_time()
        if now is not None and abs(now - self._stalled_at) >= 0.9 * hop:
            self._stalled_at, self._stalling = now, True
            self._send([self.decoder.hold(now)])

    def _send(self, frames: list[Frame]) -> None:
        if (offset := self._source.offset) is not None:
            frames = [self._timeline.place(frame, offset) for frame in frames]
        for sink in self.sinks:
            sink.send(frames)
        self.newest = frames[-1]
        for frame in frames:
            self.statuses[frame.status] += 1
