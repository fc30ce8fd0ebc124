"""The live loop: pull samples, decode them, send the frames on."""

import gc
import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Protocol

import numpy as np
from threadpoolctl import threadpool_limits

from rtdecode._core.arrays import Array
from rtdecode._core.frame import Frame
from rtdecode.decoding.decoder import Decoder
from rtdecode.decoding.schedule import Schedule
from rtdecode.streaming.controls import Controls
from rtdecode.streaming.lateness import STALE_SECONDS
from rtdecode.streaming.sources import Chunk, Source
from rtdecode.streaming.timeline import Timeline

_LATENCIES_KEPT = 30_000


class Sink(Protocol):
    def send(self, frames: Sequence[Frame]) -> None:
        """Must not block."""


class _Reached(threading.Event):
    def send(self, frames: Sequence[Frame]) -> None:
        self.set()


class LiveLoop:
    """Every sample is decoded. If the loop falls behind, the late frames are counted, not sent.

    The pose stands still through those, so that it does not jump when frames go out again. While
    no fresh samples come, a "stalled" frame goes out for every hop. A replay follows its
    `schedule`, and a live source the `controls`. The attributes may be read from another thread.
    """

    def __init__(self, source: Source, decoder: Decoder, schedule: Schedule | None = None) -> None:
        self.controls = Controls(decoder.model)
        self._schedule = schedule
        self._last_timestamp: float | None = None
        self.decoder = decoder
        self.newest: Frame | None = None
        self.statuses: Counter[str] = Counter()
        self.reasons: Counter[str] = Counter()
        self.n_samples = 0
        self.n_skipped = 0
        self.sinks: list[Sink] = []
        self.on_samples: Callable[[Array], None] = lambda samples: None
        self.on_frame: Callable[[Decoder, Frame], None] = lambda decoder, frame: None
        self._source = source
        self._timeline = Timeline(decoder.model.features.hop_seconds)
        self._latencies = np.zeros(_LATENCIES_KEPT)
        self._n_latencies = 0
        self._stalled_at, self._stalling = -math.inf, False
        self._is_running = False
        self._changing_sinks = threading.Lock()

    def run(self, stop: threading.Event, seconds: float | None = None) -> None:
        """Until `stop` is set, the source has finished, or `seconds` have passed."""
        hop = self.decoder.model.features.hop_seconds
        deadline = time.monotonic() + (math.inf if seconds is None else seconds)
        gc.freeze()  # a full collection of everything imported would take tens of milliseconds
        self._is_running = True
        try:
            with threadpool_limits(1):  # idle BLAS threads spin
                while not (stop.is_set() or self._source.finished or time.monotonic() > deadline):
                    self._step(hop)
        finally:
            self._is_running = False
            gc.unfreeze()

    def add_sink(self, sink: Sink) -> None:
        """From any thread. The list is replaced and not changed, so the loop needs no lock."""
        with self._changing_sinks:
            self.sinks = [*self.sinks, sink]

    def remove_sink(self, sink: Sink) -> bool:
        """Whether it was there. It may still get the frames now going out: see `finish_hop`."""
        with self._changing_sinks:
            before, self.sinks = self.sinks, [each for each in self.sinks if each is not sink]
            return len(self.sinks) < len(before)

    def finish_hop(self) -> None:
        """Wait, on another thread, until no sink that has been removed can be called any more."""
        reached = _Reached()
        self.add_sink(reached)
        while self._is_running and not reached.wait(0.05):
            pass
        self.remove_sink(reached)

    def latency(self, quantile: float, last: int = _LATENCIES_KEPT) -> float:
        """Seconds from a frame's newest sample until the frame had been sent on."""
        recent = np.arange(max(self._n_latencies - last, 0), self._n_latencies) % _LATENCIES_KEPT
        ordered = np.sort(self._latencies[recent])
        return float(ordered[round(quantile * (len(ordered) - 1))]) if len(ordered) else math.nan

    def _step(self, hop: float) -> None:
        source = self._source
        if chunk := source.pull(hop if self._stalling else 2 * hop, self.decoder.samples_wanted):
            self.on_samples(chunk.samples)
            if fresh := self._decode(chunk):
                self._send(fresh)
                self._latencies[self._n_latencies % _LATENCIES_KEPT] = source.age(fresh[-1].time)
                self._n_latencies += 1
                self._stalling = False
                self.decoder.catch_up()
                return
        now = source.stall_time()
        if now is not None and abs(now - self._stalled_at) >= 0.9 * hop:
            self._stalled_at, self._stalling = now, True
            self._send([self.decoder.hold(now, reason=source.stall_reason)])

    def _decode(self, chunk: Chunk) -> list[Frame]:
        """The frames that are to go out."""
        samples, timestamps = chunk.samples, chunk.timestamps
        if self._schedule:
            self.n_samples += len(timestamps)
            return self._watched(self._schedule.steps(self.decoder, samples, timestamps))
        fresh = []
        for rows, late in self._stretches(chunk):
            self.controls.apply(self.decoder, self.n_samples, self._last_timestamp, late)
            frames = self._watched(self.decoder.steps(samples[rows], timestamps[rows]))
            self.n_samples += rows.stop - rows.start
            self._last_timestamp = timestamps.item(rows.stop - 1)
            if late:
                self.n_skipped += len(frames)
            else:
                fresh += frames
        return fresh

    def _watched(self, steps: Iterator[tuple[int, Frame]]) -> list[Frame]:
        """Each frame is shown to `on_frame` while the decoder's tensor is still its own."""
        frames = []
        for _, frame in steps:
            self.on_frame(self.decoder, frame)
            frames.append(frame)
        return frames

    def _stretches(self, chunk: Chunk) -> list[tuple[slice, bool]]:
        """The chunk's rows in runs, each with whether it is too late for its frames to go out."""
        times = chunk.timestamps
        if chunk.earliest > max(chunk.stale_before, self._stalled_at):  # as nearly always
            return [(slice(0, len(times)), False)]
        # Samples just older than the last stalled frame are late too, so that the times we send
        # keep rising. A much older time means that the clock was reset.
        overtaken = (self._stalled_at - 2 * STALE_SECONDS < times) & (times <= self._stalled_at)
        late = (times < chunk.stale_before) | overtaken
        edges = [0, *(np.flatnonzero(np.diff(late)) + 1).tolist(), len(times)]
        return [(slice(start, stop), bool(late[start])) for start, stop in pairwise(edges)]

    def _send(self, frames: list[Frame]) -> None:
        if (offset := self._source.offset) is not None:
            frames = [self._timeline.place(frame, offset) for frame in frames]
        for sink in self.sinks:
            sink.send(frames)
        self.newest = frames[-1]
        for frame in frames:
            self.statuses[frame.status] += 1
            if frame.reason:
                self.reasons[frame.reason] += 1
