"""Live decoding and its controls."""

import re
from contextlib import closing

import numpy as np
import pytest
import pyxdf
from PyQt5.QtCore import Qt

import rtdecode
from rtdecode.evaluation.review import review
from rtdecode.recordings.description import Channel, Description, motion_channels
from rtdecode.streaming import lsl
from rtdecode.streaming.lsl.discovery import find_stream, find_streams
from rtdecode.streaming.lsl.outlet import Outlet
from support import changed, clueless, unique
from window import arm, close_as_the_user, logged, state

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")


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
    until(lambda: "Held" in state(app))
    click(app.dashboard.reason.release_button)
    until(lambda: "OK" in state(app))
    first = arm(app)
    assert first.sum() > 1500
    until(lambda: (first & arm(app)).sum() < 0.7 * first.sum())
    assert "●" in app.status.values["recording"].text()
    assert find_stream(name + "-out").type == "MoCap"
    assert not app.mode_buttons["Replay"].isEnabled()

    source.kill()
    until(lambda: "Stalled" in state(app))
    assert "Check the amplifier" in app.dashboard.reason.remedy.text()
    app.answers = ["Keep going", "Keep going", "Stop and quit"]
    close_as_the_user(app)
    qtbot.keyClick(app, Qt.Key_Q, Qt.ControlModifier)
    assert (app.isVisible(), app.busy) == (True, True)
    close_as_the_user(app)
    assert (app.isVisible(), len(app.asked)) == (False, 3)
    assert "recording and publishing" in app.asked[0]
    (path,) = tmp_path.glob("session-*.xdf")
    ecog = pyxdf.load_xdf(path)[0][0]
    assert int(ecog["footer"]["info"]["sample_count"][0]) == len(ecog["time_series"]) > 1200
    np.testing.assert_array_equal(ecog["time_series"], unseen.samples[: len(ecog["time_series"])])


def test_the_operator_switches_holds_limits_and_notes(
    app, qtbot, until, click, rig, model, model_path, calibration, tmp_path
):
    source, live, strip = rig(calibration), app.live, app.dashboard.reason
    cues = Outlet(Description(unique("cues"), "Markers", 0.0, (Channel(),), "string"))
    app.open([model_path])
    until(lambda: len(app.workspace.streams) == 3)
    live.streams.extra_menu.aboutToShow.emit()
    live.streams.extra_menu.actions()[0].trigger()
    click(live.start_button)
    until(lambda: live.state)
    source.play()
    until(lambda: "OK" in state(app))

    qtbot.keyClick(app, Qt.Key_H)
    until(lambda: "Held" in state(app))
    assert strip.message.text() == "The operator holds the output."
    click(live.record)  # during the hold, which the file must know of
    until(lambda: live.state.recorded_to and cues.has_subscribers)
    path = live.state.recorded_to
    cues.push([["go"]], np.array([lsl.now()]))
    qtbot.mouseClick(live.log.note, Qt.LeftButton)
    qtbot.keyClicks(live.log.note, "R is a letter here\r")
    until(lambda: re.fullmatch(r"● 0:(?!0[01])..", app.status.values["recording"].text()))
    assert "Held" in state(app)
    speed = live.limits.fields["max_speed"]
    speed.selectAll()
    qtbot.keyClicks(speed, "20\r")
    until(live.limits.boxes["max_speed"].isChecked)
    click(strip.release_button)
    until(lambda: "OK" in state(app))

    live.publish_name.setText(source.name)
    click(live.publish)
    until(lambda: "exists" in app.banner.message.text() and not live.publish.isChecked())
    live.publish_name.setText(name := unique("out"))
    click(live.publish)
    until(lambda: name in app.status.values["publishing"].text() and "Held" in state(app))
    click(strip.release_button)
    with rtdecode.FrameClient(name, max_age_seconds=5) as client:
        frames = []
        until(lambda: frames.append(client.newest()) or sum(map(bool, frames)) > 20)
    moved = np.ptp([frame.position for frame in frames if frame], axis=0).max()
    assert 0 < moved <= 20 * np.ptp([frame.time for frame in frames if frame]) * 1.1
    click(live.publish)
    until(lambda: name not in [stream.name for stream in find_streams(0.3)])

    qtbot.mouseClick(live.log.note, Qt.LeftButton)
    qtbot.keyClick(live.log.note, Qt.Key_F12)
    until(lambda: "Held" in state(app))
    click(live.record)
    until(
        lambda: (
            not app.status.values["recording"].isVisible() and logged(live.log, "Recording stopped")
        )
    )
    click(live.start_button)
    until(lambda: not app.busy)
    cues.close()

    recording = rtdecode.read_recording(path)
    labels = [event.label for event in recording.events]
    assert {"go", "note: R is a letter here", "control: Output: max speed 20."} <= set(labels)
    assert recording.targets == model.targets
    decoded = rtdecode.decode(model, recording)
    released = next(e.onset for e in recording.events if e.label == "control: Released.")
    assert "held" in decoded.status[decoded.time < released]
    assert decoded.time[decoded.status == "ok"][0] == pytest.approx(released, abs=1)


def test_learning_is_frozen_resumed_rolled_back_and_kept(
    app, until, click, rig, model, tmp_path, monkeypatch
):
    monkeypatch.setattr("rtdecode_viewer.modes.live.LEARNING", {"block_seconds": 3})
    rtdecode.save_model(clueless(model), tmp_path / "m.rtd")
    source, live = rig(rtdecode.Simulation(120, 24, seed=5).recording(streamed=True)), app.live
    buttons = live.learning.buttons
    app.open([tmp_path / "m.rtd"])
    click(live.learn)
    until(lambda: live.motion.key)
    click(live.start_button)
    until(lambda: live.state)
    source.play()
    until(lambda: live.state.learning.number)
    click(buttons["freeze"])
    until(lambda: "Frozen" in live.learning.state.text())
    number = live.state.learning.number
    assert logged(live.log, "has taken over")
    click(buttons["roll_back"])
    until(lambda: live.state.learning.number < number and logged(live.log, "Rolled back"))
    click(buttons["resume"])
    until(lambda: live.state.learning.number > number)

    app.answers = ["Save…"]
    close_as_the_user(app)
    assert "learned model has not been saved" in app.asked[0]
    assert rtdecode.load_model(tmp_path / "saved.rtd").training.history[-1].kind == "learned live"


def test_a_channel_that_is_marked_bad_is_masked_live_and_in_the_replay(
    app, until, click, amplifier, model, model_path, tmp_path
):
    amplifier(name := unique("amp"))
    channel = model.channels[model.mapping.importance.channels.argmin()]
    app.workspace.subject.marked_in(name).add(channel)
    app.open([model_path])
    click(app.live.record)
    click(app.live.start_button)
    until(lambda: "OK" in state(app) and channel in app.dashboard.reason.masked.text())
    assert app.dashboard.reason.masked.text().startswith("⊘ 1 masked")
    click(app.live.start_button)
    until(lambda: not app.busy)
    assert sum("Marked bad" in line for line in app.live.log.list.lines) == 1

    (path,) = tmp_path.glob("session-*.xdf")
    (sent,) = [s for s in pyxdf.load_xdf(path)[0] if s["info"]["name"] == ["rtdecode"]]
    recording = rtdecode.read_recording(path)
    assert recording.left_out == {channel: "marked bad by hand"}
    assert "control: Stopped." in [event.label for event in recording.events]
    decoded = rtdecode.decode(model, recording)
    assert list(review(model, recording).faults.values())[-1] == recording.left_out
    first_ok = sent["time_series"][sent["time_series"][:, 12] == 0][0, :12]
    np.testing.assert_array_equal(decoded.position[decoded.status == "ok"][0], first_ok)


def test_a_motion_stream_that_stops_is_told_of_until_it_returns(
    app, until, click, amplifier, model, model_path
):
    def move():
        motion.push(np.ones((1, 12), np.float32), np.array([lsl.now()]))

    amplifier(name := unique("amp"))
    channels = motion_channels(model.target_spec.targets)
    with closing(Outlet(Description(name + "-motion", "MoCap", 100.0, channels))) as motion:
        app.open([model_path])
        until(lambda: app.live.motion.key)
        click(app.live.start_button)
        until(lambda: app.banner.isVisible() and "has stopped" in app.banner.message.text())
        until(lambda: logged(app.live.log, "has stopped"))
        until(lambda: move() or logged(app.live.log, "is back"))
        until(lambda: move() or app.banner.isHidden())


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
    app.live.publish.setChecked(False)
    click(app.live.start_button)
    until(lambda: app.live.state)
    click(app.live.publish)
    until(lambda: app.banner.isVisible() and not app.live.publish.isChecked())
    click(app.live.allow_chance)
    click(app.live.publish)
    assert find_stream(name + "-out").type == "MoCap"
