"""Replay, driven as a user would, with a look at the pixels."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from PyQt5.QtCore import QMimeData, QPoint, Qt, QUrl
from PyQt5.QtGui import QDesktopServices, QDropEvent, QImage

import rtdecode
from pixels import pixels
from rtdecode.recordings.description import Channel, Description, ecog_channels, motion_channels
from support import write_xdf
from window import arm, state

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")


def drop(app, *paths):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
    app.dropEvent(QDropEvent(QPoint(), Qt.CopyAction, data, Qt.LeftButton, Qt.NoModifier))


def test_replay(app, qtbot, until, click, model, model_path, unseen, unseen_path, tmp_path):
    assert app.pages.currentWidget() is app.start_page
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


def test_an_outage_keeps_its_length_and_the_file_is_scored_and_reported(
    app, qtbot, until, click, model, model_path, unseen, tmp_path, monkeypatch
):
    times, track = unseen.timestamps[:25_000], unseen.tracks[0]
    kept = (times < times[0] + 8) | (times >= times[0] + 17)
    ecog = Description("amp", "ECoG", unseen.rate, ecog_channels(unseen.channels))
    motion = Description("mocap", "MoCap", 120.0, motion_channels(model.target_spec.targets))
    cues = Description("cues", "Markers", 0.0, (Channel(),), "string")
    path = write_xdf(
        tmp_path / "outage.xdf",
        (ecog, unseen.samples[:25_000][kept], times[kept]),
        (motion, np.hstack([each.values for each in unseen.tracks]), track.timestamps),
        (cues, np.array([[b"<b>go"]], object), times[:1] + 20),
    )
    replay, opened = app.replay, []
    monkeypatch.setattr(QDesktopServices, "openUrl", opened.append)
    app.open([model_path, path])
    until(lambda: replay.review)
    replay.pause()
    assert replay.clock.text().endswith("of 0:25.00")
    assert [line.split("  ")[1] for line in replay.events.lines] == [
        "▲ No samples for 9.0 s.",
        "▲ Gap for 1.2 s.",
        "◆ <b>go",
    ]
    top = pixels(replay.timeline)[3]
    assert (top[:, 0] - top[:, 2] > 100).mean() == pytest.approx(10.2 / 25, abs=0.03)

    qtbot.mouseClick(replay.timeline, Qt.LeftButton, pos=replay.timeline.rect().center())
    assert "Stalled" in state(app)
    assert "No samples were recorded" in app.dashboard.reason.message.text()
    cue = replay.events.cursorRect(replay.events.document().find("go")).center()
    qtbot.mouseClick(replay.events.viewport(), Qt.LeftButton, pos=cue)
    assert replay.clock.text().startswith("0:20.00")
    stalled = app.dashboard.history.status == "stalled"
    assert stalled.sum() * model.features.hop_seconds == pytest.approx(9, abs=0.03)

    click(replay.score.report_button)
    score = rtdecode.evaluate(model, rtdecode.read_recording(path)).r
    assert replay.score.headline.text() == f"r = {score:.2f}"
    until(lambda: opened)
    page = Path(opened[0].toLocalFile()).read_text(encoding="utf-8")
    assert "outage.xdf" in page
    assert model_path.name in page
