"""A session's cursor: the participant's view of it, and carrying it back to the middle."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from rtdecode._core.frame import REST, Frame, Status
from rtdecode.decoding.decoder import Decoder
from rtdecode.recordings.controls import Guidance
from rtdecode.streaming.session.commands import Centre
from rtdecode.streaming.session.loop import LiveLoop
from rtdecode.tasks.reach import ReachTask
from rtdecode.tasks.scene import TaskScene

_CENTRED_WITHIN = 0.02


class Centring:
    """An observer. The cursor is carried as in a task: nothing jumps, and a replay repeats it."""

    def __init__(self, loop: LiveLoop) -> None:
        self._loop = loop

    def begin(self, command: Centre) -> str:
        self._guide(Guidance((0.0,) * len(self._loop.decoder.model.coordinates), 1.0))
        return "The cursor is carried to the centre."

    def see_frame(self, decoder: Decoder, frame: Frame) -> None:
        if decoder.guidance.assistance and np.linalg.norm(frame.position) < _CENTRED_WITHIN:
            self._guide(Guidance())

    def _guide(self, guidance: Guidance) -> None:
        self._loop.decoder.guide(guidance)
        self._loop.change(guidance=guidance)


class Screen:
    """An observer that hands on the newest scene from a thread of its own, and drops any older.

    Without a `task` the scene is the cursor alone. `deliver` may block, and raise `OSError`.
    """

    def __init__(self, deliver: Callable[[TaskScene], None], task: ReachTask | None = None) -> None:
        self._task, self._deliver = task, deliver
        self._newest: TaskScene | None = None
        self._has_news, self._is_closing = threading.Event(), False
        threading.Thread(target=self._run, daemon=True).start()

    def see_frame(self, decoder: Decoder, frame: Frame) -> None:
        if self._task:
            self._show(self._task.scene)

    def send(self, frames: Sequence[Frame]) -> None:
        frame = frames[-1]
        if not self._task:
            self._show(TaskScene.without_a_task(frame.position, frame.reason, frame.state != REST))
        elif frame.status is Status.STALLED:  # a task does not see those frames
            self._show(replace(self._task.scene, pause=frame.reason))

    def close(self) -> None:
        self._is_closing = True
        self._has_news.set()

    def _show(self, scene: TaskScene) -> None:
        self._newest = scene
        self._has_news.set()

    def _run(self) -> None:
        with suppress(OSError):  # the window has gone
            while self._has_news.wait() and not self._is_closing:
                self._has_news.clear()
                if self._newest:
                    self._deliver(self._newest)
