"""Telling a window what the live loop is doing, without ever making the loop wait for it."""

import math
import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import RtdecodeError
from rtdecode._core.frame import Frame
from rtdecode.decoding.display import Frozen, Thinning, Update
from rtdecode.streaming.loop import LiveLoop

UPDATES_PER_SECOND = 25
_UPDATES_PER_TENSOR = 5
_BACKLOG = 500  # chunks or lists of frames; a window that is further behind loses the oldest


class Feed:
    """A sink for the loop. A thread of its own packs what arrives, and hands it to `deliver`.

    `recorded()` is the real pose at this moment, if known. `annotate` may add to each update.
    `deliver` may block, and raises `OSError` once the window has gone. Any other failure goes to
    `on_failure`, and to the window.
    """

    def __init__(
        self,
        loop: LiveLoop,
        deliver: Callable[[Update | Frozen], None],
        recorded: Callable[[], Array | None],
        annotate: Callable[[Update], Update],
        on_failure: Callable[[RtdecodeError], None],
    ) -> None:
        self._on_failure = on_failure
        self._loop, self._deliver = loop, deliver
        self._recorded, self._annotate = recorded, annotate
        self._frames: deque[tuple[Sequence[Frame], Array | None]] = deque(maxlen=_BACKLOG)
        self._samples: deque[Array] = deque(maxlen=_BACKLOG)
        self._thinned = Thinning(loop.decoder.model.rate)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        loop.sinks.append(self)
        loop.on_samples = self._samples.append
        self._thread.start()

    def send(self, frames: Sequence[Frame]) -> None:
        self._frames.append((frames, self._recorded()))

    def close(self) -> None:
        self._closing.set()
        self._thread.join(timeout=1)

    def _run(self) -> None:
        count, last = 0, False
        try:
            while not last:
                last = self._closing.wait(1 / UPDATES_PER_SECOND)
                if self._frames:
                    update = self._update()
                    if count % _UPDATES_PER_TENSOR == 0:
                        update = replace(update, tensor=self._loop.decoder.tensor.copy("K"))
                    if not self._delivered(self._annotate(update)):
                        return
                    count += 1
        except Exception as error:
            failure = RtdecodeError(
                f"The window is no longer updated, because of a fault in rtdecode ({error!r}). "
                "Start again, and report the fault."
            )
            self._on_failure(failure)
            with suppress(Exception):  # delivering may be what failed, and the user has been told
                self._deliver(Frozen(str(failure)))

    def _delivered(self, update: Update) -> bool:
        try:
            self._deliver(update)
        except OSError:  # the window has gone
            return False
        return True

    def _update(self) -> Update:
        loop, model = self._loop, self._loop.decoder.model
        sent = [self._frames.popleft() for _ in range(len(self._frames))]
        frames = [frame for batch, _ in sent for frame in batch]
        unknown = np.full(len(model.coordinates), np.nan)
        ecog = [np.empty((0, len(model.channels)), np.float32)]
        ecog += [self._thinned(self._samples.popleft()) for _ in range(len(self._samples))]
        latency = loop.latency(0.5, last=50)
        return Update(
            time=np.array([frame.time for frame in frames]),
            position=np.array([frame.position for frame in frames]),
            status=np.array([frame.status.value for frame in frames]),
            confidence=np.array([frame.confidence for frame in frames]),
            recorded=np.array(
                [unknown if pose is None else pose for batch, pose in sent for _ in batch]
            ),
            ecog=np.concatenate(ecog),
            faults=loop.decoder.faults,
            latency_seconds=None if math.isnan(latency) else latency,
            skipped=loop.n_skipped,
            reason=frames[-1].reason,
            held=loop.controls.is_held,
            drift=loop.decoder.drift,
        )
