"""The window as a whole: its first start, files, menus, layout and ending."""

import gc
import signal
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyqtgraph as pg
import pytest
from PyQt5 import sip
from PyQt5.QtCore import Qt, QTimer
from PyQt5.QtTest import QTest
from PyQt5.QtWidgets import QProgressBar

import rtdecode
from pixels import blue
from rtdecode.evaluation.review import review
from rtdecode.streaming.session.commands import Hold
from rtdecode_viewer.shell import Shell
from support import CLI
from window import state

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")


@pytest.mark.real_lsl
def test_a_first_start_offers_the_simulator(app, until, click, monkeypatch):
    monkeypatch.setattr("rtdecode_viewer.app.SIMULATED_SECONDS", (40, 1))
    monkeypatch.setattr("rtdecode_viewer.app.SIMULATED_CHANNELS", 8)
    click(app.start_page.simulator_button)
    until(lambda: "OK" in state(app))
    assert app.model_label.text().startswith("SIMULATED")
    assert not app.dashboard.traces.isVisible()
    click(app.live.traces_button)
    until(lambda: app.dashboard.traces.width() and blue(app.dashboard.traces).sum() > 100)
    assert app.dashboard.history.scene.simulated
    assert np.isfinite(app.dashboard.history.recorded[-1]).all()


def test_the_wait_for_compiling_is_explained(
    app, until, model_path, unseen_path, monkeypatch, tmp_path
):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "empty"))
    app.open([model_path, unseen_path])
    until(lambda: "Compiling for this computer" in app.waiting.findChild(QProgressBar).text())
    app.waiting.cancel_button.click()


def test_a_bad_file_is_explained_in_the_window(app, until, model_path, tmp_path):
    (tmp_path / "<b>.xdf").write_text("rubbish")
    app.open([model_path, tmp_path / "<b>.xdf"])
    until(app.banner.isVisible)
    assert "<b>.xdf is empty or damaged" in app.banner.message.text()
    assert app.banner.message.textFormat() == Qt.PlainText
    assert app.pages.currentWidget() is app.start_page


def test_advice_names_the_controls_of_the_window(app, until, model_path, unseen_path):
    app.open([model_path, unseen_path], {"rate": 500.0})
    until(app.banner.isVisible)
    assert "Leave out Reading options > ECoG rate." in app.banner.message.text()


def test_a_model_is_saved_from_every_mode_and_the_menu(app, until, click, model_path, tmp_path):
    assert not app.save_action.isEnabled()
    app.open([model_path])
    until(app.save_action.isEnabled)
    assert app.save_action in app.file_menu.actions()
    for tab in app.mode_buttons.values():
        click(tab)
        for save in (lambda: click(app.save_button), app.save_action.trigger):
            save()
            assert (tmp_path / "saved.rtd").read_bytes() == model_path.read_bytes()
            (tmp_path / "saved.rtd").unlink()


def test_help_explains_every_state(app):
    assert app.menuBar().actions()[-1].text() == "&Help"
    texts = []
    for action in app.help_menu.actions():
        action.trigger()
        texts.append(app.help.text.toPlainText().lower())
    assert app.help.isVisible()
    assert len(set(texts)) == 4
    assert all(status.replace("_", " ") in texts[1] for status in rtdecode.Status)


def test_a_question_is_answered_harmlessly_by_escape_and_lets_the_hold_through(qapp, qtbot, model):
    from rtdecode.decoding.display import Scene

    def press_keys():
        box, button = window.dialog, window.dashboard.reason.hold_button
        qapp.setActiveWindow(box)
        for key in (Qt.Key_F12, Qt.Key_H):
            qtbot.keyClick(box, key)
        # Through the window system, which is what keeps a click from a window behind a modal one.
        QTest.mouseClick(
            window.windowHandle(), Qt.LeftButton, pos=button.mapTo(window, button.rect().center())
        )
        qtbot.keyClick(box, Qt.Key_Escape)

    holds = []
    with Shell() as window:
        window.show()
        window.receive(replace(Scene.of(model, "amp", False), can_hold=True))
        window.dashboard.reason.commanded.connect(holds.append)
        QTimer.singleShot(100, press_keys)
        assert window.ask("Quit?", "Stop and quit", "Keep going") == "Keep going"
    assert holds == [Hold()] * 3


def test_the_layout_is_remembered(app, qtbot):
    from rtdecode_viewer.app import App

    app.resize(1400, 800)
    qtbot.wait(50)
    app.close()
    with App() as again:
        again.show()
        assert (again.width(), again.height()) == (1400, 800)


def test_no_plot_is_left_to_the_garbage_collector(qapp, model, unseen):
    def plots():
        return sum(isinstance(o, pg.PlotItem) and not sip.isdeleted(o) for o in gc.get_objects())

    scene = review(model, unseen.crop(stop=2)).scene
    gc.disable()
    try:
        with Shell() as window:
            window.receive(scene)
            shown = plots()
            for page in (0, 1, 2):
                window.dashboard.traces.chooser.setCurrentIndex(page)
                window.receive(scene)
            assert plots() == shown > 0
        assert plots() == 0
    finally:
        gc.enable()


@pytest.mark.parametrize("ending", ["SIGTERM", "SIGHUP"])
@pytest.mark.real_lsl
def test_the_command_opens_it_and_a_signal_closes_it(display, spawn, model_path, ending):
    view = spawn(*CLI, "view", model_path, prefix=["env", "--default-signal"])  # even under nohup
    workers = Path(f"/proc/{view.pid}/task/{view.pid}/children")
    while len(pids := workers.read_text().split()) < 2:
        assert view.poll() is None
        time.sleep(0.02)
    view.send_signal(getattr(signal, ending))
    assert view.wait(30) == 0
    assert not any(Path(f"/proc/{pid}").exists() for pid in pids)
