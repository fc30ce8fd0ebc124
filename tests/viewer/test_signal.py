"""Signal and Calibrate."""

from dataclasses import replace

import numpy as np
import pytest
from PyQt5.QtCore import Qt, QTimer

import rtdecode
from pixels import pixels
from window import arm, close_as_the_user, state

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")


def red(widget):
    rgb = pixels(widget)
    return (rgb[..., 0] > 150) & (rgb[..., 0] - rgb[..., 1] > 90)


def test_faults_are_shown_without_a_model(app, qtbot, until, click, rig, calibration, tmp_path):
    samples = calibration.samples.copy()
    samples[:, 2] = 7
    samples[:, 9] += 400 * np.sin(2 * np.pi * 50 * calibration.timestamps)
    source, view = rig(replace(calibration, samples=samples)).play(), app.monitor.view
    click(app.mode_buttons["Signal"])
    until(lambda: view.faults == {"ch3": "flat or clipped", "ch10": "mains"})
    assert "2 faulty" in state(app)
    assert "Mains: ch10. The impedance is probably high" in view.advice.text()
    rows = np.flatnonzero(red(view.traces)[:, 100:].any(axis=1))
    assert {2, 9} <= set(rows * 24 // (view.traces.height() - 18)) <= {1, 2, 3, 8, 9, 10}

    (tmp_path / "strip.tsv").write_text(
        "name\tx\ty\tz\n"
        + "".join(f"ch{n + 1}\t{n % 12 * 10}\t{n // 12 * 10}\t0\n" for n in range(24))
    )
    app.use_electrodes(tmp_path / "strip.tsv")
    assert view.map.place_of(0).y() == view.map.place_of(11).y() > view.map.place_of(12).y()
    qtbot.mouseClick(view.map, Qt.LeftButton, pos=view.map.place_of(9))
    assert view.quality.hz[view.quality.spectra[view.selected].argmax()] == 50
    click(view.mark_button)
    assert (view.channel.text(), list(view.faults)) == ("ch10: marked bad", ["ch3"])

    view.time_base.setCurrentText("1 s")
    until(lambda: view.traces.seconds == 1 and view.traces.usual_swing > 0)
    wide = view.traces.usual_swing
    view.band.setCurrentText("70–200 Hz")
    until(lambda: view.traces.usual_swing < wide / 2)
    referenced = view.quality.typical[1, 5]
    view.reference.setCurrentText("As recorded")
    until(lambda: view.quality.typical[1, 5] > referenced + 4)
    view.scale.setCurrentText("500 µV")
    view.n_rows.setCurrentText("8 rows")
    assert (view.traces.spacing, len(view.traces.rows)) == (500, 8)

    source.stop()
    until(lambda: "Stalled" in state(app))
    assert "Check the amplifier" in view.advice.text()


def test_one_faulty_channel_in_1024_can_be_seen(app, until, click, rig):
    samples = 20 * np.random.default_rng(0).standard_normal((20_000, 1024), np.float32)
    samples[:, 700] = np.nan
    view, source = app.monitor.view, rig(rtdecode.recording_from_arrays(samples, 500))
    click(app.mode_buttons["Signal"])
    until(lambda: view.scene)
    source.play()
    until(lambda: view.faults == {"ch701": "NaN"})
    assert len(view.traces.rows) == 1024
    rows = np.flatnonzero(red(view.traces)[:, -5])
    assert rows / (view.traces.height() - 18) == pytest.approx(700 / 1024, abs=0.005)
    assert red(view.map).any()


def test_calibrate(app, qtbot, until, click, rig, model_path, tmp_path):
    session = rtdecode.Simulation(30, 8, 500.0).recording()
    source, mode, view = rig(session, speed=6), app.modes["Calibrate"], app.monitor.view
    click(app.mode_buttons["Calibrate"])
    until(lambda: mode.motion.key)
    mode.motion.want("")
    app.answers = ["Cancel"]
    click(mode.record_button)
    assert "choose it under Motion" in app.asked[0]
    assert not app.busy

    mode.motion.want(source.name + "-motion")
    until(lambda: view.scene and view.scene.targets)
    app.answers = ["Record anyway"]  # nothing moves yet, which it may have noticed
    click(mode.record_button)
    until(lambda: mode.capture.newest)
    source.play()
    until(lambda: view.quality and view.traces.usual_swing > 0)
    markers = pixels(view.motion).min(axis=2) > 90
    until(lambda: (markers ^ (pixels(view.motion).min(axis=2) > 90)).sum() > 200)
    view.select(7)
    click(view.mark_button)
    qtbot.keyClicks(mode.capture.log.note, "sneezed\r")
    app.answers = ["Keep going"]
    close_as_the_user(app)
    assert "calibration is being recorded" in app.asked[-1]
    until(lambda: "15,000 samples" in mode.recorded.details.text() and "Stalled" in state(app))
    click(mode.record_button)
    until(lambda: mode.recording)
    recorded = rtdecode.read_recording(mode.recording)
    assert "note: sneezed" in [event.label for event in recorded.events]
    assert recorded.left_out == {"ch8": "marked bad by hand"}

    for channel in (7, 0):  # after the recording, one is unmarked and another marked
        view.select(channel)
        click(view.mark_button)
    click(mode.train_button)
    until(mode.trained.progress.value)
    click(mode.train_button)
    assert (mode.training.running, app.workspace.model) == (False, None)
    ticks, timer = [], QTimer()
    timer.timeout.connect(lambda: ticks.append(mode.training.running))
    timer.start(10)
    click(mode.train_button)
    until(mode.live_button.isEnabled)
    assert sum(ticks) > 20  # the window went on handling events
    assert "Marked bad, and left out: ch1\n" in mode.trained.details.text()
    assert not mode.marks_note.isVisible()
    click(view.mark_button)
    assert "Train again" in mode.marks_note.text()

    # Another subject's model has nothing of this one's, and this one loses nothing.
    app.open([model_path])
    until(lambda: app.workspace.model == model_path)
    assert (mode.recording, mode.live_button.isEnabled(), view.marked) == (None, False, set())
    app.subject_menu.aboutToShow.emit()
    app.subject_menu.actions()[-1].trigger()
    again = rig(session)
    app.workspace.want(False, again.name)
    app.workspace.want(True, again.name + "-motion")
    until(lambda: mode.ecog.key and mode.motion.key)
    click(mode.live_button)
    until(lambda: app.live.state)
    again.play()
    until(lambda: "OK" in state(app) and arm(app).sum() > 1500)
    assert app.width() == 1366
    assert app.dashboard.history.scene.channels == session.channels[1:]
    assert np.isfinite(app.dashboard.history.recorded[-1]).all()

    app.answers = ["Cancel", "Save…"]
    close_as_the_user(app)
    assert app.isVisible()
    qtbot.keyClick(app, Qt.Key_Q, Qt.ControlModifier)
    assert not app.isVisible()
    saved = rtdecode.load_model(tmp_path / "saved.rtd")
    assert saved.training.beats_chance
    assert mode.trained.verdict.text().startswith(f"Cross-validated r = {saved.training.cv_r:.2f}")
