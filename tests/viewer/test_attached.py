"""The window in its own process, as `--view` opens it."""

import os
import signal
import threading
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from PyQt5.QtCore import Qt
from PyQt5.QtGui import QImage

from pixels import blue
from rtdecode.decoding.display import Scene
from rtdecode.streaming.session import Outputs, Session
from rtdecode.streaming.session.commands import Hold
from rtdecode_viewer.processes.launcher import Window, WindowError
from support import CLI, read_csv, read_until, unique, wait_until


def picture_after(model, recording):
    window = Window(threading.Event())
    with Session(model, Outputs(), pytest.fail) as session:
        window.begin(session.replay(recording, speed=10).scene)
        session.show(window.send)
        session.run(threading.Event())
    window.close(wants_picture=True)
    return blue(QImage.fromData(window.picture))[80:620, :700], window.notice


@pytest.mark.parametrize("opengl", [True, False])
def test_the_arm_is_drawn_and_moves(display, model, unseen, monkeypatch, opengl):
    if not opengl:
        if os.name == "nt":
            pytest.skip("OpenGL can be switched off only under X")
        monkeypatch.setenv("QT_XCB_GL_INTEGRATION", "none")
    (early, notice), (late, _) = (picture_after(model, unseen.crop(stop=s)) for s in (2, 6))
    assert ("no OpenGL context" in notice) != opengl
    assert min(early.sum(), late.sum()) > 1500
    assert (early & late).sum() < 0.7 * early.sum()


def test_a_display_that_does_not_answer_is_named(display, monkeypatch):
    monkeypatch.setenv("DISPLAY", ":4321")
    with pytest.raises(WindowError, match=":4321 does not answer"):
        Window(threading.Event())


@pytest.mark.real_lsl
def test_decoding_and_recording_outlive_a_crash_of_the_window(
    display, model_path, amplifier, spawn, tmp_path
):
    amplifier(name := unique("amp"))
    live = spawn(
        *CLI, "live", model_path, "--stream", name, "--view", "--record", "a.xdf", "-o", "a.csv"
    )
    read_until(live.stderr, "Decoding")
    (window,) = Path(f"/proc/{live.pid}/task/{live.pid}/children").read_text().split()
    os.kill(int(window), signal.SIGKILL)
    read_until(live.stderr, "The window crashed")
    size = (tmp_path / "a.xdf").stat().st_size
    wait_until(lambda: (tmp_path / "a.xdf").stat().st_size > size + 200_000)
    live.terminate()
    assert live.wait(30) == 0
    assert read_csv(tmp_path / "a.csv").status[-1] == "ok"


def test_its_hold_key_is_sent_to_the_session(qapp, qtbot, model):
    from rtdecode_viewer.attached import AttachedWindow

    sent = []
    link = SimpleNamespace(send=sent.append, stop=threading.Event(), receive=lambda timeout: None)
    with AttachedWindow(link) as window:
        with qtbot.waitExposed(window):
            window.show()
        qapp.setActiveWindow(window)
        window.receive(replace(Scene.of(model, "amp", False), can_hold=True))
        qtbot.keyClick(window, Qt.Key_H)
    assert sent == [Hold()]
