"""The three flows, driven as a user would, with a look at the pixels."""

import gc
import os
import signal
import time
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyqtgraph as pg
import pytest
import pyxdf
from PyQt5 import sip
from PyQt5.QtCore import QMimeData, QPoint, QSettings, Qt, QTimer, QUrl
from PyQt5.QtGui import QDropEvent, QImage
from PyQt5.QtWidgets import QMessageBox

import rtdecode
from pixels import blue, pixels
from rtdecode.decoding.review import review
from rtdecode.streaming.discovery import find_stream
from support import CLI, changed, read_until, unique

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")


def children():
    tasks = Path(f"/proc/{os.getpid()}/task").iterdir()
    pids = [pid for task in tasks for pid in (task / "children").read_text().split()]
    return [pid for pid in pids if "worker" in Path(f"/proc/{pid}/cmdline").read_text()]


@pytest.fixture
def app(qapp, qtbot, tmp_path, monkeypatch):
    from rtdecode_viewer.app import App

    QSettings().clear()
    monkeypatch.setattr(
        App, "ask_where_to_save", lambda _, __, name: tmp_path / f"saved{Path(name).suffix}"
    )
    with App() as window:
        with qtbot.waitExposed(window):
            window.show()
        qapp.setActiveWindow(window)
        yield window
    assert not children()


@pytest.fixture
def until(qtbot):
    return lambda condition: qtbot.waitUntil(lambda: bool(condition()), timeout=120_000)


@pytest.fixture
def click(qtbot, until):
    def click(button):
        until(button.isEnabled)
        qtbot.mouseClick(button, Qt.LeftButton)

    return click


def state(app):
    return app.status.values["state"].text()


def arm(app):
    app.dashboard.redraw(everything=True)
    return blue(app.dashboard.arm.view)


def drop(app, *paths):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
    app.dropEvent(QDropEvent(QPoint(), Qt.CopyAction, data, Qt.LeftButton, Qt.NoModifier))


def test_replay(app, qtbot, until, click, model, model_path, unseen, unseen_path, tmp_path):
    assert app.pages.currentWidget() is app.welcome
    drop(app, unseen_path, model_path)
    replay = app.replay
    until(lambda: replay.frame > 5)
    qtbot.keyClick(app, Qt.Key_Space)
    paused = replay.frame
    qtbot.wait(100)
    assert (app.mode, replay.frame) == ("Replay", paused)

    decoded = rtdecode.decode(model, unseen)
    qtbot.mouseClick(replay.timeline, Qt.LeftButton, pos=replay.timeline.rect().center())
    middle, pictures = replay.frame, [arm(app)]
    assert middle == pytest.approx(1000, abs=10)
    click(replay.forward)
    qtbot.keyClick(app, Qt.Key_Left, Qt.ShiftModifier)
    assert replay.frame == middle - 249
    np.testing.assert_allclose(
        app.dashboard.history.position[-1], decoded.position[middle - 249], atol=0.005
    )
    pictures.append(arm(app))
    assert "r = 0." in app.dashboard.traces.running_r.text()
    qtbot.keyClick(app, Qt.Key_4)
    pictures.append(arm(app))
    for before, after in pairwise(pictures):
        assert after.sum() > 1500
        assert (before & after).sum() < 0.8 * after.sum()

    qtbot.keyClick(app, Qt.Key_Home)
    assert "Warming up" in state(app)
    assert arm(app).sum() < 50  # faded

    replay.seek(1990)
    qtbot.keyClick(app, Qt.Key_L)
    replay.speed.setCurrentText("10×")
    click(replay.play_button)
    until(lambda: 100 < replay.frame < 1000)

    qtbot.keyClick(app, Qt.Key_P, Qt.ControlModifier)
    assert QImage(str(tmp_path / "saved.png")).size() == app.size()
    assert app.recent == [model_path, unseen_path]


def test_live(app, qtbot, until, click, amplifier, model_path, unseen, tmp_path):
    name, live = unique("amp"), app.live
    wrong = amplifier(name + "-slow", rate=500.0)
    app.open([model_path])
    click(live.start_button)
    until(app.banner.isVisible)
    assert "500 Hz, and the model is for 1000 Hz" in app.banner.message.text()

    wrong.kill()
    source = amplifier(name)
    until(lambda: live.ecog.key == name)
    live.publish_name.setText(name + "-out")
    live.publish.setChecked(True)
    live.record.setChecked(True)
    click(live.start_button)
    until(lambda: "OK" in state(app))
    first = arm(app)
    assert first.sum() > 1500
    until(lambda: (first & arm(app)).sum() < 0.7 * first.sum())
    assert "●" in app.status.values["recording"].text()
    assert find_stream(name + "-out").type == "MoCap"
    assert not app.mode_buttons["Replay"].isEnabled()

    source.kill()
    until(lambda: "Stalled" in state(app))
    app.close()
    ecog = pyxdf.load_xdf(tmp_path / "saved.xdf")[0][0]
    assert int(ecog["footer"]["info"]["sample_count"][0]) == len(ecog["time_series"]) > 1200
    np.testing.assert_array_equal(ecog["time_series"], unseen.samples[: len(ecog["time_series"])])


def test_calibrate(app, until, click, spawn, tmp_path):
    rtdecode.Simulation(40, 8, 500.0).write_xdf(tmp_path / "rig.xdf")
    name, page = unique("rig"), app.calibrate

    def start_rig(speed):
        rig = spawn(*CLI, "replay", "rig.xdf", "--publish", name, "--wait", "--speed", speed)
        read_until(rig.stderr, "Publishing")
        return rig

    rig = start_rig(speed=15)
    click(app.mode_buttons["Calibrate"])
    until(lambda: (page.ecog.key, page.motion.key) == (name, name + "-motion"))
    click(page.record_button)
    until(lambda: "20,000 samples" in page.recorded.text() and "Stalled" in state(app))
    click(page.record_button)
    until(lambda: page.recording and rig.poll() is not None)

    click(page.train_button)
    until(page.progress.value)
    click(page.train_button)
    assert (page.training.running, page.score.text()) == (False, "No score yet")

    start_rig(speed=1)
    ticks, timer = [], QTimer()
    timer.timeout.connect(lambda: ticks.append(page.training.running))
    timer.start(10)
    click(page.train_button)
    click(page.save_button)
    assert sum(ticks) > 20  # the window went on handling events
    saved = rtdecode.load_model(tmp_path / "saved.rtd")
    assert saved.training.beats_chance
    assert page.score.text().startswith(f"Cross-validated r = {saved.training.cv_r:.2f}")

    until(lambda: page.ecog.key == name)
    click(page.live_button)
    until(lambda: "OK" in state(app) and arm(app).sum() > 1500)
    assert np.isfinite(app.dashboard.history.recorded[-1]).all()


def test_a_trained_model_is_neither_swapped_nor_lost(
    app, qtbot, until, click, amplifier, model_path, tmp_path, monkeypatch
):
    rtdecode.Simulation(15, 8, 1000.0).write_xdf(tmp_path / "short.xdf")
    amplifier(name := unique("amp"))
    page = app.calibrate
    click(app.mode_buttons["Calibrate"])
    page.use_recording(tmp_path / "short.xdf")
    click(page.train_button)
    until(lambda: page.live_button.isEnabled() and page.ecog.key == name)

    app.open([model_path])
    until(lambda: app.workspace.model == model_path)
    click(page.live_button)
    until(lambda: app.dashboard.history)
    assert len(app.dashboard.history.scene.channels) == 8
    click(app.live.start_button)
    until(lambda: not app.busy)
    app.open([model_path])
    until(lambda: app.workspace.model == model_path)
    assert (app.pages.currentWidget(), app.windowTitle()) == (app.welcome, "rtdecode")

    answers = [QMessageBox.Save, QMessageBox.Cancel, QMessageBox.Cancel]
    monkeypatch.setattr(QMessageBox, "question", lambda *_: answers.pop())
    app.windowHandle().close()  # as the window manager does
    qtbot.keyClick(app, Qt.Key_Q, Qt.ControlModifier)
    assert (app.isVisible(), len(answers)) == (True, 1)
    qtbot.keyClick(app, Qt.Key_Q, Qt.ControlModifier)
    assert not app.isVisible()
    assert len(rtdecode.load_model(tmp_path / "saved.rtd").channels) == 8


def test_a_first_start_offers_the_simulator(app, until, click):
    click(app.welcome.buttons["Decode it live"])
    until(lambda: "OK" in state(app) and arm(app).sum() > 1500)
    assert app.dashboard.history.scene.simulated


def test_a_bad_file_is_explained_in_the_window(app, until, model_path, tmp_path):
    (tmp_path / "<b>.xdf").write_text("rubbish")
    app.open([model_path, tmp_path / "<b>.xdf"])
    until(app.banner.isVisible)
    assert "<b>.xdf is empty or damaged" in app.banner.message.text()
    assert app.banner.message.textFormat() == Qt.PlainText
    assert app.pages.currentWidget() is app.welcome


def test_advice_names_the_controls_of_the_window(app, until, model_path, unseen_path):
    app.open([model_path, unseen_path], {"rate": 500.0})
    until(app.banner.isVisible)
    assert "Leave out Reading options > ECoG rate." in app.banner.message.text()


def test_single_channels_get_traces_and_bad_channels_are_marked(app, calibration, unseen):
    def with_force(recording):
        force = recording.track("wrist").values[:, 2]
        times = recording.track("wrist").timestamps
        return rtdecode.recording_from_arrays(
            recording.samples.copy(), 1000, {"grip": force}, target_timestamps=times
        )

    model, recording = (
        rtdecode.train(with_force(calibration), "pls", try_baseline=False),
        with_force(unseen),
    )
    recording.samples[3000:, 1] = 0
    reviewed = review(model, replace(recording, timestamps=recording.timestamps[:6000]))
    app.receive(reviewed.scene)
    app.receive(reviewed.update(0, 299))
    dashboard = app.dashboard
    dashboard.redraw(everything=True)
    assert not dashboard.arm.isVisible()
    assert blue(dashboard.traces).sum() > 300
    assert "ch2 (flat or clipped)" in dashboard.ecog.masked.text()
    plot = pixels(dashboard.ecog)[40:]
    assert (plot[..., 0] - plot[..., 2] > 100).sum() > 100


def test_the_layout_is_remembered(app, qtbot):
    from rtdecode_viewer.app import App

    app.resize(1400, 800)
    qtbot.wait(50)
    app.close()
    with App() as again:
        again.show()
        assert (again.width(), again.height()) == (1400, 800)


def test_no_plot_is_left_to_the_garbage_collector(qapp, model, unseen):
    from rtdecode_viewer.shell import Shell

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


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP])
def test_the_command_opens_it_and_a_signal_closes_it(display, spawn, model_path, ending):
    view = spawn(*CLI, "view", model_path, prefix=["env", "--default-signal"])  # even under nohup
    workers = Path(f"/proc/{view.pid}/task/{view.pid}/children")
    while len(pids := workers.read_text().split()) < 2:
        assert view.poll() is None
        time.sleep(0.02)
    view.send_signal(ending)
    assert view.wait(30) == 0
    assert not any(Path(f"/proc/{pid}").exists() for pid in pids)


def test_a_model_at_chance_is_published_only_if_its_box_is_ticked(
    app, until, click, amplifier, model, tmp_path
):
    rtdecode.save_model(changed(model, "training", cv_r=0.01), tmp_path / "m.rtd")
    amplifier(name := unique("amp"))
    app.open([tmp_path / "m.rtd"])
    app.live.publish_name.setText(name + "-out")
    app.live.publish.setChecked(True)
    click(app.live.start_button)
    until(lambda: "use the box “Even at chance”" in app.banner.message.text() and not app.busy)
    assert app.live.allow_chance.isVisible()
    app.live.allow_chance.setChecked(True)
    click(app.live.start_button)
    until(lambda: app.dashboard.history)
    assert find_stream(name + "-out").type == "MoCap"


def test_the_operator_holds_and_releases(app, qtbot, until, click, amplifier, model_path):
    amplifier(unique("amp"))
    app.open([model_path])
    click(app.live.start_button)
    until(lambda: "OK" in state(app))
    strip = app.dashboard.reason
    qtbot.keyClick(app, Qt.Key_H)
    until(lambda: "Held" in state(app))
    assert strip.message.text() == "The operator holds the output. Release it to go on."
    click(strip.release_button)
    until(lambda: "OK" in state(app) and not strip.message.text())


def test_every_status_is_shown_with_its_reason(app, model, unseen):
    reviewed = review(model, unseen.crop(stop=2))
    app.receive(reviewed.scene)
    update = reviewed.update(0, 5)
    for status in rtdecode.Status:
        app.receive(replace(update, status=np.full(6, status.value)))
        assert status.replace("_", " ") in state(app).lower()
    assert "first window is filling" in app.dashboard.reason.message.text()
    assert not app.dashboard.reason.hold_button.isVisible()
