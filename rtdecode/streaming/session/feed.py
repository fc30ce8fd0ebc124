"""Telling a window what a session is doing, without ever making the session wait for it."""

import math
import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import RtdecodeError
from rtdecode._core.frame import Frame
from rtdecode.decoding.display import Frozen, Thinning, Update
from rtdecode.model.output_policy import OutputPolicy

if TYPE_CHECKING:  # a window reads the states, and need not wait for the decoder to be imported
    from rtdecode.streaming.session.session import Session

UPDATES_PER_SECOND = 25
_UPDATES_PER_TENSOR = 5
_BACKLOG = 500  # chunks or lists of frames; a window that is further behind loses the oldest


class LearningState(NamedTuple):
    """As in `Learning`."""

    number: int
    r2: float | None
    is_frozen: bool
    has_stopped: bool


class SessionState(NamedTuple):
    """`published_as` is empty while nothing is published.

    `n_refused` counts commands, so that a window sets its switches right again after each.
    """

    published_as: str
    recorded_to: Path | None
    policy: OutputPolicy
    learning: LearningState | None
    n_refused: int


class Feed:
    """An observer. A thread of its own packs what arrives, and hands it to `deliver`.

    That gets a `SessionState` too, whenever it has changed. It may block, and raises `OSError` once
    the window has gone. Any other failure is an alarm, and the window is told.
    """

    def __init__(
        self, session: "Session", deliver: Callable[[Update | Frozen | SessionState], None]
    ) -> None:
        self._session, self._deliver = session, deliver
        self._frames: deque[tuple[Sequence[Frame], Array | None]] = deque(maxlen=_BACKLOG)
        self._samples: deque[Array] = deque(maxlen=_BACKLOG)
        self._thinned = Thinning(session.loop.decoder.model.rate)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def see_samples(self, samples: Array) -> None:
        self._samples.append(samples)

    def send(self, frames: Sequence[Frame]) -> None:
        self._frames.append((frames, self._session.recorded_pose()))

    def close(self) -> None:
        self._closing.set()
        self._thread.join(timeout=1)

    def _run(self) -> None:
        session, count, last, told = self._session, 0, False, None
        try:
            while not last:
                last = self._closing.wait(1 / UPDATES_PER_SECOND)
                if (state := session.state) != told and not last:
                    self._deliver(told := state)
                if self._frames:
                    update = session.annotate(self._update())
                    if count % _UPDATES_PER_TENSOR == 0:
                        update = replace(update, tensor=session.loop.decoder.tensor.copy("K"))
                    for annotate in session.observers.annotate:
                        update = annotate(update)
                    self._deliver(update)
                    count += 1
        except OSError:  # the window has gone
            pass
        except Exception as error:
            failure = RtdecodeError(
                f"The window is no longer updated, because of a fault in rtdecode ({error!r}). "
                "Start again, and report the fault."
            )
            session.alarm(failure)
            with suppress(Exception):  # delivering may be what failed, and the user has been told
                self._deliver(Frozen(str(failure)))

    def _update(self) -> Update:
        loop, model = self._session.loop, self._session.loop.decoder.model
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
            held=loop.control.hold,
            drift=loop.decoder.drift,
            state=frames[-1].state,
            presses=frames[-1].presses,
            evidence=frames[-1].evidence,
        )
