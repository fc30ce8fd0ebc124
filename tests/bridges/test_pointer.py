"""The pointer's rules on a fake mouse, and the whole way from ECoG to a Qt button on a real one."""

import json
import sys
import time
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

import rtdecode
from frames import CURSOR, ForeignFrames, markers
from rtdecode import Frame, RtdecodeError, Status
from rtdecode.bridges import pointer
from rtdecode.bridges.pointer import PAUSE_SECONDS, PointerBridge, PointerSettings
from rtdecode.streaming.simulated_rig import SimulatedRig
from support import CLI, read_until, unique

STATES = ("rest", "click")


class Desk:
    """A mouse on a screen of 1000 × 1000, with a bridge on it and a clock for that."""

    def __init__(self, client, settings):
        self._place, self.events, self.seconds = (500, 500), [], 100.0
        library = SimpleNamespace(
            Controller=lambda: self, Listener=self._listener, Button=SimpleNamespace(left="left")
        )
        self.bridge = PointerBridge(client, settings, library)

    def _listener(self, on_click, on_scroll):
        self.on_click, self.on_scroll = on_click, on_scroll
        return SimpleNamespace(start=list, wait=list, stop=list)

    @property
    def position(self):
        return self._place

    @position.setter
    def position(self, place):
        self._place = tuple(min(max(int(value), 0), 999) for value in place)

    def press(self, button):
        self.events.append("down")
        self.on_click(*self._place, button, True)

    def release(self, button):
        self.events.append("up")
        self.on_click(*self._place, button, False)

    def frames(self, n, velocity=(0, 0), state="rest", presses=0):
        velocity = np.array(velocity, float)
        for _ in range(n):
            self.seconds += 0.02
            frame = Frame(
                self.seconds, 0 * velocity, Status.OK, 1, (), velocity, "", state, presses
            )
            self.bridge.step(frame)


@pytest.fixture
def desk(client_of, monkeypatch):
    def make(coordinates=CURSOR, states=STATES, up="", **settings):
        made = Desk(client_of(coordinates, states, up), PointerSettings(**settings))
        monkeypatch.setattr(pointer, "time", SimpleNamespace(monotonic=lambda: made.seconds))
        made.frames(1, [0] * len(coordinates))
        return made

    return make


@pytest.mark.parametrize("seed", range(4))
def test_up_is_up_and_no_fraction_of_a_pixel_is_lost(desk, seed):
    at = desk(gain=100)
    velocities = np.random.default_rng(seed).uniform(-0.1, 0.2, (200, 2)) * (-1) ** seed
    for velocity in velocities:
        at.frames(1, velocity)
    expected = 500 + 100 * 0.02 * velocities.sum(axis=0) * [1, -1]
    np.testing.assert_allclose(at.position, expected, atol=0.501)
    assert np.abs(expected - 500).min() > 10


@pytest.mark.parametrize(
    ("coordinates", "up", "settings", "moved"),
    [
        (markers("cursor", unit=""), "", {}, (10, -30)),
        (markers("cursor", unit=""), "", {"axes": "-Y, x"}, (-20, -10)),
        (markers("hand", unit="m"), "y", {"gain": 500}, (30, -20)),
    ],
)
def test_three_dimensions_go_onto_the_screen(desk, coordinates, up, settings, moved):
    at = desk(coordinates, up=up, **settings)
    at.frames(1, (1, 2, 3))
    assert at.position == (500 + moved[0], 500 + moved[1])


def test_the_edge_of_the_screen_is_not_taken_for_the_operator(desk):
    at = desk()
    at.frames(100, (2, 0))
    at.frames(1, (-1, 0))
    assert at.position == (989, 500)


def test_a_press_clicks_a_held_state_drags_and_none_is_missed(desk):
    at = desk()
    at.frames(10, (1, 0), "click", 1)
    assert (at.events, at.position) == (["down"], (600, 500))
    at.frames(1, presses=1)
    at.frames(1, presses=3)
    assert at.events == ["down", "up"] * 3


def test_a_fault_releases_and_neither_it_nor_a_restart_clicks(desk):
    at = desk()
    at.frames(1, state="click", presses=1)
    at.bridge.step(None)
    assert at.events == ["down", "up"]
    at.frames(5, state="click", presses=7)
    at.frames(5, presses=0)
    assert at.events == ["down", "up"]
    at.frames(1, state="click", presses=1)
    assert at.events == ["down", "up", "down"]


@pytest.mark.parametrize("touch", ["move", "click", "wheel"])
def test_touching_the_mouse_pauses_it_and_presses_meanwhile_are_dropped(desk, touch):
    at = desk()
    at.frames(1, state="click", presses=1)
    if touch == "move":
        at.position = (501, 500)
    elif touch == "click":
        at.on_click(500, 500, "left", True)
        at.frames(500, (1, 0), "click", 2)  # for as long as it is held
        at.on_click(500, 500, "left", False)
    else:
        at.on_scroll(500, 500, 0, 1)
    place = (501 if touch == "move" else 500, 500)
    at.frames(round(50 * PAUSE_SECONDS) - 2, (1, 0), "click", 2)
    assert (at.position, at.events, at.bridge.status[0]) == (place, ["down", "up"], "paused")
    at.frames(10, (1, 0), "click", 2)
    assert at.position[0] > place[0] + 40
    assert at.events == ["down", "up"]


def test_a_dwell_clicks_once_and_only_after_a_movement(desk):
    at = desk(states=(), dwell=0.5)
    at.frames(100)
    at.frames(50, (0.3, 0))
    assert at.events == []
    at.frames(200)
    assert at.events == ["down", "up"]
    at.frames(10, (0.3, 0))
    at.bridge.step(None)
    at.frames(200)
    assert at.events == ["down", "up"]


def test_no_dwell_click_follows_a_drop(desk):
    at = desk(dwell=0.5)
    at.frames(20, (0.3, 0))
    at.frames(20, (0.3, 0), "click", 1)
    at.frames(200, presses=1)
    assert at.events == ["down", "up"]


@pytest.mark.parametrize(
    ("coordinates", "settings", "message"),
    [
        (CURSOR, {"axes": "x,z"}, "axes x, y of cursor go right, up"),
        (CURSOR, {"axes": "x,-x"}, "used once"),
        (CURSOR, {"gain": float("nan")}, "above 0"),
        ([("x", ""), ("y", "")], {}, "as `gain`"),
        ([("force", "N")], {}, "no cursor or marker"),
        (markers("LWRI", "RWRI"), {}, "LWRI, RWRI. Name one"),
    ],
)
def test_what_cannot_move_a_pointer_is_refused(desk, coordinates, settings, message):
    with pytest.raises(RtdecodeError, match=message):
        desk(coordinates, **settings)


@pytest.mark.parametrize(("kind", "package"), [("pointer", "pynput"), ("ros2", "cyclonedds")])
def test_a_missing_extra_is_named(cli, monkeypatch, kind, package):
    monkeypatch.setitem(sys.modules, package, None)
    monkeypatch.setenv("DISPLAY", ":0")
    code, _, errors = cli("bridge", kind, "cursor")
    assert (code, f"rtdecode[{kind}]" in errors) == (1, True)


# An ordinary program, which knows nothing of rtdecode. It prints where the pointer is, and what
# has been clicked.
BUTTONS = """
import json
from PyQt5.QtCore import QTimer
from PyQt5.QtGui import QCursor
from PyQt5.QtWidgets import QApplication, QPushButton, QWidget

app, clicked = QApplication([]), []
window = QWidget()
window.setGeometry(0, 0, 1920, 1080)
for number, place in enumerate([(1100, 250), (650, 600)]):
    button = QPushButton(str(number), window)
    button.setGeometry(*place, 200, 200)
    button.clicked.connect(lambda _, number=number: clicked.append(number))
window.show()
QCursor.setPos(960, 540)

def tell():
    at = QCursor.pos()
    print(json.dumps([at.x(), at.y(), bool(app.mouseButtons()), clicked]), flush=True)

timer = QTimer(interval=20, timeout=tell)
timer.start()
app.exec()
"""


def seen_in(window):
    return json.loads(window.stdout.readline())


def test_the_real_button_is_released_when_the_bridge_is_told_to_end(display, spawn):
    pytest.importorskip("pynput")
    window, frames = spawn("-c", BUTTONS), ForeignFrames(CURSOR, STATES)
    bridge = spawn(*CLI, "bridge", "pointer", frames.name, "--max-age", 2)
    read_until(bridge.stderr, "Connected")
    presses, deadline = 0, time.monotonic() + 30
    while not seen_in(window)[2]:
        assert time.monotonic() < deadline
        frames.send((0, 0), state=1, presses=(presses := presses + 1) // 25)
    bridge.terminate()
    assert bridge.wait(10) == 0
    assert any(not seen_in(window)[2] for _ in range(1000))


def test_a_simulated_participant_clicks_the_buttons_of_a_qt_window(
    display, spawn, click_task, tmp_path
):
    pytest.importorskip("pynput")
    rtdecode.save_model(click_task[0].model, tmp_path / "cursor.rtd")
    amp, name, window = unique("amp"), unique("cursor"), spawn("-c", BUTTONS)
    person = rtdecode.SimulatedParticipant(24, depth=0.4, click_depth=0.8)
    with closing(SimulatedRig(person, amp)) as stand_in:
        live = spawn(*CLI, "live", "cursor.rtd", "--stream", amp, "--publish", name)
        read_until(live.stderr, "Decoding")
        spawn(*CLI, "bridge", "pointer", name)
        centres, clicked, deadline = np.array([(1200, 350), (750, 700)]), [], time.monotonic() + 90
        while len(clicked) < 2:
            assert time.monotonic() < deadline
            *place, _, clicked = seen_in(window)
            cursor, target = (np.array([place, centres[len(clicked) % 2]]) - [960, 540]) / [
                500,
                -500,
            ]
            is_there = bool(np.abs(cursor - target).max() < 0.12)
            stand_in.see(
                SimpleNamespace(cursor=cursor, target=target, wants_click=is_there, pause="")
            )
    assert clicked == [0, 1]
