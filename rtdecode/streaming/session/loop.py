"""The decoding part of a session: pull samples, decode them a hop at a time, send the frames on."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import asdict
from itertools import pairwise
from typing import Any

import numpy as np
from msgspec.structs import replace

from rtdecode._core.frame import Frame
from rtdecode.decoding.decoder import Decoder
from rtdecode.decoding.schedule import Schedule, set_mapping, with_marks
from rtdecode.model.file import model_id
from rtdecode.model.mapping import Mapping
from rtdecode.model.output_policy import OutputPolicy
from rtdecode.recordings.controls import Control, Settings
from rtdecode.recordings.operator_log import MARKED_BY_HAND
from rtdecode.streaming.lateness import STALE_SECONDS, Timeline
from rtdecode.streaming.session.observers import Observers
from rtdecode.streaming.sources import Chunk, Source

_LATENCIES_KEPT = 30_000


class LiveLoop:
    """Every sample is decoded. If the loop falls behind, the late frames are counted, not sent.

    The pose stands still through those, so that it does not jump when frames go out again. While
    no fresh samples come, a "stalled" frame goes out for every hop. `before_hop` obeys the commands
    that have come. A replay also follows its `schedule`.

    `control` is the state that a recording stores at each change, and a replay repeats. The
    attributes may be read from another thread.
    """

    def __init__(
        self,
        source: Source,
        decoder: Decoder,
        observers: Observers,
        before_hop: Callable[[], None],
        schedule: Schedule | None = None,
    ) -> None:
        model, policy = decoder.model, _plain(decoder.model.output)
        self.decoder, self.source = decoder, source
        self.control = Control(0, None, model_id(model), policy, policy, False, False, marked=())
        self.newest: Frame | None = None
        self.statuses: Counter[str] = Counter()
        self.reasons: Counter[str] = Counter()
        self.n_samples = self.n_pulled = self.n_skipped = 0
        self._observers, self._before_hop, self._schedule = observers, before_hop, schedule
        self._last_timestamp: float | None = None
        self._is_reported = False
        self._update: bytes | None = None
        self._hop = model.features.hop_seconds
        self._timeline = Timeline(self._hop)
        self._latencies = np.zeros(_LATENCIES_KEPT)
        self._n_latencies = 0
        self._stalled_at, self._stalling = -math.inf, False

    def step(self) -> None:
        """Wait for a hop's samples, but not for long, and decode all that have come."""
        source, hop, wanted = self.source, self._hop, self.decoder.samples_wanted
        n_sent = self._n_latencies
        if chunk := source.pull(hop if self._stalling else 2 * hop, wanted):
            self.n_pulled += len(chunk.timestamps)
            self._decode(chunk, wanted)
            for see in self._observers.see_samples:
                see(chunk.samples)
        if self._n_latencies > n_sent:
            self._stalling = False
            return
        self._before_hop()
        now = source.stall_time()
        if now is not None and abs(now - self._stalled_at) >= 0.9 * hop:
            self._stalled_at, self._stalling = now, True
            self._send(self.decoder.hold(now, reason=source.stall_reason))

    def set_hold(self, held: bool) -> None:
        self.change(hold=held)
        if self._schedule:
            self._schedule.set_hold(self.decoder, held)

    def set_output(self, policy: OutputPolicy) -> None:
        self.decoder.set_output(policy)
        self.change(output=_plain(policy))

    def set_mapping(self, mapping: Mapping, changes: bytes) -> None:
        """`changes` are those from the first model's."""
        set_mapping(self.decoder, mapping)
        self._update = changes
        self.change(update=changes)

    def change(self, **fields: Any) -> None:
        """Change those of `control`, from the next sample on."""
        self.control = replace(self.control, **fields)
        self.decoder.operator_hold = self.control.hold or self.control.late
        if self._is_reported:
            self._report()

    def restate(self) -> None:
        """For a new recording: report the whole state before the next hop."""
        self.control, self._is_reported = replace(self.control, update=self._update), False

    def with_marks_named(self, faults: dict[str, str]) -> dict[str, str]:
        """The decoder's `faults`, but it cannot know which of those channels were marked bad."""
        marked = set(self.control.marked or ()).intersection(faults)
        return faults | dict.fromkeys(marked, MARKED_BY_HAND)

    def latency(self, quantile: float, last: int = _LATENCIES_KEPT) -> float:
        """Seconds from a frame's newest sample until the frame had been sent on."""
        recent = np.arange(max(self._n_latencies - last, 0), self._n_latencies) % _LATENCIES_KEPT
        ordered = np.sort(self._latencies[recent])
        return float(ordered[round(quantile * (len(ordered) - 1))]) if len(ordered) else math.nan

    def _report(self) -> None:
        control = replace(self.control, n_samples=self.n_samples, after=self._last_timestamp)
        self.control, self._is_reported = replace(control, update=None, task_model=None), True
        for see in self._observers.see_control:
            see(control)

    def _decode(self, chunk: Chunk, wanted: int) -> None:
        """A hop at a time, so that a hold need not wait for the rest of a backlog."""
        decoder = self.decoder
        for start, end, late in self._stretches(chunk):
            while start < end:
                self._before_hop()
                if late != self.control.late:
                    self.change(late=late)
                if not self._is_reported:
                    self._report()
                stop = min(start + (decoder.samples_wanted if start else wanted), end)
                self.n_samples += stop - start
                self._last_timestamp = chunk.timestamps.item(stop - 1)
                for _, frame in self._steps(chunk, slice(start, stop)):
                    self._pass_on(frame, late)
                decoder.catch_up()
                start = stop

    def _steps(self, chunk: Chunk, rows: slice) -> Iterator[tuple[int, Frame]]:
        samples, timestamps, decoder = chunk.samples[rows], chunk.timestamps[rows], self.decoder
        if self._schedule:
            return self._schedule.steps(decoder, samples, timestamps)
        return decoder.steps(with_marks(samples, decoder.model, self.control.marked), timestamps)

    def _pass_on(self, frame: Frame, late: bool) -> None:
        if late:
            self.n_skipped += 1
        else:
            self._send(frame)
            self._latencies[self._n_latencies % _LATENCIES_KEPT] = self.source.age(frame.time)
            self._n_latencies += 1
        for see in self._observers.see_frame:
            see(self.decoder, frame)

    def _stretches(self, chunk: Chunk) -> list[tuple[int, int, bool]]:
        """The chunk's rows in runs, each with whether it is too late for its frames to go out."""
        times = chunk.timestamps
        if self._schedule or chunk.earliest > max(chunk.stale_before, self._stalled_at):
            return [(0, len(times), False)]  # as nearly always
        # Samples just older than the last stalled frame are late too, so that the times we send
        # keep rising. A much older time means that the clock was reset.
        overtaken = (self._stalled_at - 2 * STALE_SECONDS < times) & (times <= self._stalled_at)
        late = (times < chunk.stale_before) | overtaken
        edges = [0, *(np.flatnonzero(np.diff(late)) + 1).tolist(), len(times)]
        return [(start, stop, bool(late[start])) for start, stop in pairwise(edges)]

    def _send(self, frame: Frame) -> None:
        if (offset := self.source.offset) is not None:
            frame = self._timeline.place(frame, offset)
        frames = (frame,)
        for send in self._observers.send:
            send(frames)
        self.newest = frame
        self.statuses[frame.status] += 1
        if frame.reason:
            self.reasons[frame.reason] += 1


def _plain(policy: OutputPolicy) -> Settings:
    """With numpy's numbers turned into Python's, which JSON can store."""
    return {
        name: value if value is None or isinstance(value, bool) else float(value)
        for name, value in asdict(policy).items()
    }
