"""Nothing passes from one subject to another, nothing is lost, and publishing begins held."""

from dataclasses import replace

import numpy as np
import pytest
from PyQt5.QtCore import Qt, QTimer
from PyQt5.QtWidgets import QDialog

import rtdecode
from rtdecode.streaming.session.commands import Release
from rtdecode_viewer.modes.subject import KnownModel
from support import changed, unique
from window import close_as_the_user, logged, state

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")


@pytest.fixture
def opened(app, until):
    def opened(path):
        app.open([path])
        until(lambda: app.workspace.model == path)

    return opened


@pytest.fixture
def other_path(model, tmp_path):
    rtdecode.save_model(changed(model, "training", simulated=False), tmp_path / "other.rtd")
    return tmp_path / "other.rtd"


def test_publishing_begins_held_within_limits_that_were_set_before(
    app, qtbot, until, click, opened, rig, calibration, model_path, tmp_path
):
    live, speed = app.live, app.live.limits.fields["max_speed"]
    rig(calibration).play()
    opened(model_path)
    assert (speed.isVisible(), speed.isEnabled()) == (True, True)
    speed.selectAll()
    qtbot.keyClicks(speed, "20\r")
    live.publish_name.setText(unique("out"))
    for widget in (live.publish, live.record):
        click(widget)
    for run in range(2):
        click(app.start_page.button if run == 0 else live.start_button)
        until(lambda: "Held" in state(app) and live.state)
        assert "ok" not in app.dashboard.history.status
        click(app.dashboard.reason.release_button)
        until(lambda: (app.dashboard.history.status == "ok").sum() > 50)
        steps = np.diff(app.dashboard.history.position[:, -3:], axis=0)
        assert 0.39 < np.linalg.norm(steps, axis=1).max() < 0.401
        qtbot.mouseClick(speed, Qt.LeftButton)
        qtbot.keyClick(speed, Qt.Key_H)
        until(lambda: "Held" in state(app))
        click(live.start_button)
        until(lambda: not app.busy)
        live.record.setChecked(False)


def test_release_waits_for_a_typed_limit_and_no_dialog_or_menu_comes_in_the_way(
    app, qapp, qtbot, until, click, opened, rig, calibration, model_path
):
    live, strip, sent = app.live, app.dashboard.reason, []
    rig(calibration).play()
    opened(model_path)
    click(live.start_button)
    until(lambda: "OK" in state(app))
    strip.commanded.connect(sent.append)
    app.file_menu.popup(app.pos())
    on_hold = strip.hold_button.mapToGlobal(strip.hold_button.rect().center())
    qtbot.mousePress(app.file_menu, Qt.LeftButton, pos=app.file_menu.mapFromGlobal(on_hold))
    app.file_menu.close()
    until(lambda: "Held" in state(app))

    def type_past_the_dialog():
        qapp.setActiveWindow(app)
        qtbot.keyClicks(app, "arm")
        app.dialog.reject()

    QTimer.singleShot(50, type_past_the_dialog)
    app.run_dialog(QDialog(app))
    assert Release() not in sent

    for typed in (500, 50):  # the first is what the field showed while the limit was off
        speed = live.limits.fields["max_speed"]
        qapp.setActiveWindow(app)
        speed.setFocus()
        speed.selectAll()
        qtbot.keyClicks(speed, str(typed))
        click(strip.release_button)
        until(lambda: "OK" in state(app))
        assert live.state.policy.max_speed == typed
        assert f"max speed {typed}." in live.log.list.lines[-2]
        click(strip.hold_button)
        until(lambda: "Held" in state(app))


def test_another_subject_starts_afresh_and_the_first_keeps_all(
    app, until, click, opened, rig, calibration, model_path, other_path
):
    source, live, view = rig(calibration).play(), app.live, app.monitor.view
    opened(model_path)
    live.publish_name.setText(name := unique("out"))
    for widget in (live.limits.boxes["max_speed"], live.publish, live.start_button):
        click(widget)
    click(live.signal_button)
    until(lambda: view.isVisible() and view.quality and "Held" in state(app))
    assert app.dashboard.reason.hold_button.isVisible()
    view.select(2)
    click(view.mark_button)
    until(lambda: "by hand: ch3" in app.dashboard.reason.masked.text())
    click(live.start_button)
    until(lambda: not app.busy)
    first = app.workspace.subject
    update = KnownModel("updated", model_path, app.workspace.described, "new.rtd")
    app.workspace.use_made(update)

    def shown():
        marks = app.workspace.subject.marked_in(source.name)
        limit = live.limits.boxes["max_speed"].isChecked()
        return marks, limit, logged(live.log, "ch3"), live.publish_name.text()

    opened(other_path)
    assert shown() == (set(), False, False, "rtdecode")
    assert "not saved yet" in app.banner.text
    assert not live.publish.isChecked()
    app.workspace.use_made(replace(update, path=other_path, suggested_name="another.rtd"))
    opened(model_path)
    assert shown() == ({"ch3"}, True, True, name)
    assert (app.workspace.subject, live.publish.isChecked()) == (first, False)
    app.answers = ["Discard", "Discard"]
    close_as_the_user(app)
    assert ["another.rtd" in app.asked[0], "new.rtd" in app.asked[1]] == [True, True]


def test_marks_do_not_pass_to_another_implant_on_a_stream_of_that_name(
    app, until, click, amplifier
):
    first, view = amplifier(name := unique("amp")), app.monitor.view
    click(app.mode_buttons["Signal"])
    until(lambda: view.scene)
    for channel in (2, 23):
        view.select(channel)
        click(view.mark_button)
    click(app.mode_buttons["Replay"])
    first.kill()
    amplifier(name, columns=list(range(16)))
    click(app.mode_buttons["Signal"])
    until(lambda: view.scene)
    assert (len(view.scene.channels), view.marked) == (16, set())


def test_choosing_a_real_stream_leaves_the_simulated_subject(app, until, click, opened, model_path):
    opened(model_path)
    real = app.workspace.subject
    app.simulate("Task")
    until(lambda: state(app) == "No model yet")
    click(app.modes["Task"].start_button)
    until(lambda: not app.busy)
    assert (app.workspace.model, app.modes["Task"].start_button.isEnabled()) == (None, False)
    app.workspace.want(False, "amp")
    assert (app.workspace.subject, app.workspace.model) == (real, model_path)
    assert not app.live.log.list.lines
