"""Live's bridges, the participant's window, and centring the cursor."""

from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
from PyQt5.QtGui import QCursor

import rtdecode
from rtdecode.streaming.simulated_rig import SimulatedRig
from support import unique
from window import logged, state


def test_the_operator_hands_over_the_pointer_and_centres_the_cursor(
    app, until, click, click_task, tmp_path, monkeypatch
):
    pytest.importorskip("pynput")
    shown, live, driving = [], app.live, app.live.driving
    window = SimpleNamespace(send=shown.append, steer=id, close=shown.clear, notice="")
    monkeypatch.setattr(
        "rtdecode_viewer.processes.sessions.Window.for_participant", lambda *_: window
    )
    rtdecode.save_model(model := click_task[0].model, tmp_path / "cursor.rtd")
    person = rtdecode.SimulatedParticipant(24, depth=0.4)
    with closing(SimulatedRig(person, unique("amp"))) as stand_in:

        def aim_at(target):
            stand_in.see(SimpleNamespace(cursor=[0, 0], target=target, wants_click=False, pause=""))

        app.open([tmp_path / "cursor.rtd"])
        until(lambda: live.ecog.key and app.workspace.model)
        live.publish_name.setText(unique("cursor"))
        live.record.setChecked(True)
        click(live.start_button)
        until(lambda: "OK" in state(app))
        QCursor.setPos(1400, 800)
        click(driving.pointer)
        until(lambda: "connected, stopped. The status is held" in driving.pointer.state.text())
        click(app.dashboard.reason.release_button)
        click(driving.window_box)
        aim_at([1, 0])
        until(lambda: QCursor.pos().x() > 1500 and shown and shown[-1].cursor[0] > 0.5)
        assert "driving" in driving.pointer.state.text()
        click(driving.pointer)
        until(lambda: not driving.pointer.job.running)

        aim_at(None)
        click(driving.centre_button)
        until(lambda: logged(live.log, "centre") and np.abs(shown[-1].cursor).max() < 0.02)
        click(driving.window_box)
        until(lambda: not shown)
        path = live.state.recorded_to
        click(live.start_button)
        until(lambda: not app.busy)
    again = rtdecode.decode(model, rtdecode.read_recording(path)).position
    assert again[:, 0].max() > 0.5
    assert np.abs(again[again[:, 0].argmax() :]).max(axis=1).min() < 0.02
