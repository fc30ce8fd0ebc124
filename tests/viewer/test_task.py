"""The participant's room, the arm that follows a cursor, and the Task mode."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from PyQt5.QtGui import QColor

import rtdecode
from rtdecode.recordings.task_log import Assistance, Outcome, Pause, read_task_log
from rtdecode.streaming.simulated_rig import SimulatedRig
from rtdecode.tasks.scene import TaskScene
from rtdecode_viewer.panels.room import Room, caption
from rtdecode_viewer.panels.skeleton import ReachingSkeleton
from rtdecode_viewer.panels.task import TaskPanel
from rtdecode_viewer.participant import screen_to_fill
from support import changed, unique
from window import logged, state

SCENE = TaskScene(np.zeros(3), np.array([0.6, 0, 0]), 0.15, "reach", "test", 0, 0, 0, 0, "", 0.5)


@pytest.fixture
def room(qapp, qtbot):
    qtbot.addWidget(room := Room())
    room.resize(800, 600)
    return room


def hue_at(room, point):
    return QColor(room.grab().toImage().pixel(room.place(point)[0].toPoint())).hue()


def test_depth_shows_in_size_and_in_the_shadows(room):
    (near, large), (far, small) = room.place([0, -0.8, -1.15]), room.place([0, 0.8, -1.15])
    assert large > 1.3 * small
    assert near.y() > far.y() + 100
    room.show_scene(SCENE)
    assert 190 < hue_at(room, SCENE.cursor) < 210  # blue
    assert 30 < hue_at(room, SCENE.target) < 50  # amber
    assert 30 < hue_at(room, [0.65, 0, -1.15]) < 50


@pytest.mark.parametrize("dimensions", [2, 3])
def test_a_hit_glows_green_and_a_miss_does_not(room, dimensions):
    scene = replace(SCENE, cursor=np.zeros(dimensions), target=SCENE.target[:dimensions])
    for n_hits in (0, 1):
        room.show_scene(scene)
        room.show_scene(replace(scene, target=None, n_hits=n_hits))
        assert (140 < hue_at(room, scene.target) < 170) == bool(n_hits)


def test_the_participant_is_not_told_the_operators_business():
    assert caption(replace(SCENE, pause="Channels 3 and 4 look swapped")) == "Paused"
    assert caption(replace(SCENE, phase="rest")) == "Rest"


def test_the_hand_is_the_cursor_and_the_bones_keep_their_length():
    cursors = np.random.default_rng(0).uniform(-1, 1, (200, 3))
    joints = ReachingSkeleton.in_cube().joints(cursors)
    np.testing.assert_allclose(joints[:, -1], cursors)
    assert np.ptp(np.linalg.norm(np.diff(joints, axis=1), axis=2), axis=0).max() < 1e-9


def test_the_operator_runs_a_task_and_replays_it(app, click, until, tmp_path, monkeypatch):
    monkeypatch.setattr("PyQt5.QtGui.QDesktopServices.openUrl", lambda url: None)
    mode, name = app.modes["Task"], unique("participant")
    mode.protocol = tmp_path / "protocol.toml"
    mode.protocol.write_text('rest_seconds = 1\n[[blocks]]\nkind = "watch"\nseconds = 60')
    with closing(SimulatedRig(rtdecode.SimulatedParticipant(8), name)):
        click(app.mode_buttons["Task"])
        mode.streams.ecog.want(name)
        click(mode.start_button)
        until(lambda: mode.panel.hits.text().startswith("1 hit, 0 missed"))
        assert not app.dashboard.arm.isHidden()
        click(app.dashboard.reason.hold_button)
        until(lambda: "paused" in mode.panel.stage.text())
        click(app.dashboard.reason.release_button)
        click(mode.panel.skip_button)
        mode.panel.slider.setValue(19)
        until(lambda: "95%" in mode.panel.share.text())
        app.answers.append("Keep going")
        assert not app.may_close()
        until(lambda: logged(mode.log, "Update 1") and "OK" in state(app))
        until(lambda: "the task's newest" in app.model_label.text())
        click(mode.start_button)
        until(lambda: not app.busy)
    assert "The task was cut short" in app.banner.message.text()
    assert logged(mode.log, "Stopped before the end")
    assert mode.origin.currentText() == "3-D, from nothing"  # this participant is simulated
    assert mode.origin.itemText(3) == "From the simulated model"
    click(mode.panel.report_button)
    until(lambda: "saved.html" in app.banner.message.text())
    assert "cut short" in (tmp_path / "saved.html").read_text(encoding="utf-8")
    click(app.save_button)
    saved = rtdecode.load_model(tmp_path / "saved.rtd")
    assert saved.steers_cursor
    assert "cut short" in saved.training.notes[-1]

    (recording,) = tmp_path.glob("task-*.xdf")
    entries = [entry for _, entry in read_task_log(rtdecode.read_recording(recording)).entries]
    assert Assistance(0.95) in entries
    assert "held" in [entry.status for entry in entries if isinstance(entry, Pause)]
    assert "skip" in [entry.result for entry in entries if isinstance(entry, Outcome)]
    click(app.mode_buttons["Replay"])
    assert recording.name in app.start_page.hint.text()
    click(app.start_page.button)
    until(app.replay.score.report_button.isEnabled)
    assert app.replay.score.headline.text() == "No unassisted trial"
    assert "cut short" in app.replay.score.figures.text()
    assert "the box “Ignore the live controls”" in app.banner.text

    real = changed(saved, "training", simulated=False)
    rtdecode.save_model(real, tmp_path / "real.rtd")
    app.open([tmp_path / "real.rtd"])
    until(lambda: mode.origin.currentText() == "From the model in use")


@pytest.mark.parametrize(
    ("screens", "wanted", "place"),
    [("a", 0, None), ("ab", 0, 1), ("ba", 0, 0), ("abc", 3, 2), ("ab", 1, 0), ("ab", 3, None)],
)
def test_the_participant_gets_the_operators_screen_only_when_told_to(screens, wanted, place):
    found, notice = screen_to_fill(list(screens), wanted, operators="a")
    assert (found, bool(notice)) == (place, place is None)


def test_the_panel_counts_skips_apart_and_shows_the_assistance_in_force(qapp, qtbot):
    qtbot.addWidget(panel := TaskPanel())
    panel.slider.setValue(6)
    panel.show_scene(replace(SCENE, n_hits=6, n_trials=9, n_skips=1))
    assert panel.hits.text().startswith("6 hit, 2 missed and 1 skipped")
    assert (panel.share.text(), panel.slider.value()) == ("Assistance 0%", 0)
    panel.show_scene(replace(SCENE, block="shared", assistance=0.3))
    assert (panel.slider.value(), panel.fades.isChecked()) == (6, False)


def test_the_simulated_task_shows_the_settings_in_force(app, click, until, tmp_path):
    mode = app.modes["Task"]
    mode.protocol = tmp_path / "protocol.toml"  # which makes no model, however slow the machine
    mode.protocol.write_text("update_seconds = 600")
    app.simulate("Task")
    until(lambda: state(app) == "No model yet")
    assert (app.model_label.text(), app.status.values["confidence"].isVisible()) == (
        "none yet",
        False,
    )
    assert mode.participant.isVisible()
    assert (mode.record.isVisible(), mode.streams.isVisible()) == (False, False)
    click(mode.start_button)
    until(lambda: not app.busy)
    assert (mode.record.isChecked(), mode.streams.isVisible()) == (True, True)
