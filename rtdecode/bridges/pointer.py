"""The decoded velocity moves the computer's pointer, and a press works its left button."""

import os
import sys
import time
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from rtdecode._core.errors import InputError, OutputError
from rtdecode._core.extras import import_optional
from rtdecode._core.frame import Frame
from rtdecode.bridges.bridge import (
    Bridge,
    axes_matrix,
    leading_point,
    points_of,
    require_positive,
    usual_axes,
)
from rtdecode.streaming.lsl.client import FrameClient

CURSOR_GAIN = 500.0  # pixels a unit, so that the task's square is about as high as a screen
PAUSE_SECONDS = 3.0  # after the real mouse was last touched

PIXELS_A_METRE = 2000.0
_DWELL_PIXELS = 20.0
_LONGEST_STEP_SECONDS = 0.2
_LONGEST_STEP_PIXELS = 1000.0


@dataclass(frozen=True)
class PointerSettings:
    """`gain` is in pixels for each unit of the stream. `axes` are those that go right and up.

    With `dwell`, a pointer that has moved and then stays for that many seconds clicks.
    """

    gain: float | None = None
    dwell: float | None = None
    marker: str | None = None
    axes: str | None = None

    def __post_init__(self) -> None:
        require_positive(gain=self.gain, dwell=self.dwell)


def mouse_library() -> Any:
    """pynput's, which connects to the screen as it is imported."""
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        raise OutputError("There is no pointer to move, since DISPLAY is not set. Use a desktop.")
    return import_optional("pynput", "The pointer", "pointer", OutputError).mouse


class PointerBridge(Bridge):
    """A press counts only between two fresh frames, so no restart or fault can give a click.

    The operator's mouse shows as a pointer that is not where we left it, or as a click or a turn of
    the wheel that is not ours. That needs no window, and so no focus.
    """

    def __init__(self, client: FrameClient, settings: PointerSettings, library: Any) -> None:
        super().__init__(client)
        point = leading_point(points_of(client), settings.marker)
        usual_gain = CURSOR_GAIN if point.is_cursor else (point.metres or 0) * PIXELS_A_METRE
        if not (gain := settings.gain or usual_gain):
            raise InputError(f"The unit of {point.name} is no length. Give its pixels as `gain`.")
        axes = settings.axes or ",".join(usual_axes(point, client.description.up)[::2])
        # A screen's y points down.
        self._to_pixels = gain * axes_matrix(axes, point, ("right", "up")) * [[1], [-1]]
        self._columns, self._dwell = point.columns, settings.dwell
        clicks = ["a press"] * bool(client.states)
        clicks += [f"staying still for {settings.dwell:g} s"] if settings.dwell else []
        self.described = (
            f"{point.name} moves the pointer, by {gain:g} pixels a unit. "
            + (f"A click is {' or '.join(clicks)}." if clicks else "For clicks, add `dwell`.")
            + f" Touching the mouse pauses it for {PAUSE_SECONDS:g} s."
        )

        if os.environ.get("XDG_SESSION_TYPE") == "wayland":
            self.described += " Under Wayland it reaches only some windows: log in with X11."

        self._mouse, self._left = library.Controller(), library.Button.left
        self._place = self._dwelt_at = self._mouse.position
        self._before: Frame | None = None
        self._fraction = np.zeros(2)  # of a pixel, which the system would drop
        self._dwelt_seconds: float | None = None  # None until it has moved since the last click
        self._is_down = False
        self._n_sent, self._n_heard = Counter[bool](), Counter[bool]()  # by whether it went down
        self._paused_until, self._operators_buttons = 0.0, set[Any]()
        self._listener = library.Listener(on_click=self._hear_click, on_scroll=self._pause)
        self._listener.start()
        self._listener.wait()

    @property
    def status(self) -> tuple[str, str]:
        if self._is_paused:
            return "paused", "The mouse was touched."
        word, why = super().status
        return word, why or f"Clicks: {self._n_sent[True]}."

    @property
    def _is_paused(self) -> bool:
        return bool(self._operators_buttons) or time.monotonic() < self._paused_until

    def step(self, frame: Frame | None) -> None:
        if (place := self._mouse.position) != self._place:
            self._place = place
            self._pause()
        if self._is_paused:
            frame = None
        before, self._before = self._before, frame
        if not (frame and before):
            self._set_button(False)
            self._dwelt_at, self._dwelt_seconds = self._place, None
            return
        for _ in range(frame.presses - before.presses):
            self._set_button(False)
            self._set_button(True)
        if self._is_down and frame.state == self._client.states[0]:
            self._set_button(False)
        seconds = min(max(frame.time - before.time, 0.0), _LONGEST_STEP_SECONDS)
        self._move_by(self._to_pixels @ frame.velocity.take(self._columns) * seconds)
        if self._dwell and not self._is_down:
            self._follow_dwell(seconds, self._dwell)

    def close(self) -> None:
        self._listener.stop()

    def _move_by(self, pixels: Any) -> None:
        self._fraction += pixels.clip(-_LONGEST_STEP_PIXELS, _LONGEST_STEP_PIXELS)
        whole = self._fraction.round()
        self._fraction -= whole
        if whole.any():
            self._mouse.position = tuple((self._place + whole).tolist())
            self._place = self._mouse.position  # the screen's edge may have stopped it

    def _follow_dwell(self, seconds: float, dwell: float) -> None:
        if np.hypot(*np.subtract(self._place, self._dwelt_at)) > _DWELL_PIXELS:
            self._dwelt_at, self._dwelt_seconds = self._place, 0.0
        elif self._dwelt_seconds is not None:
            self._dwelt_seconds += seconds
            if self._dwelt_seconds >= dwell:
                self._set_button(True)
                self._set_button(False)

    def _set_button(self, is_down: bool) -> None:
        """A dwell counts afresh from each click or drop, so that none follows it."""
        if is_down != self._is_down:
            self._is_down, self._dwelt_at, self._dwelt_seconds = is_down, self._place, None
            self._n_sent[is_down] += 1
            (self._mouse.press if is_down else self._mouse.release)(self._left)

    def _hear_click(self, x: int, y: int, button: Any, is_down: bool) -> None:
        """On the listener's thread. X11 does not say whose click it is, so ours are counted."""
        if button == self._left and self._n_heard[is_down] < self._n_sent[is_down]:
            self._n_heard[is_down] += 1
            return
        self._pause()
        (self._operators_buttons.add if is_down else self._operators_buttons.discard)(button)

    def _pause(self, *event: object) -> None:
        self._paused_until = time.monotonic() + PAUSE_SECONDS
