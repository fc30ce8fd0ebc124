"""The start of a day."""

import numpy as np
import pytest

import rtdecode
from rtdecode_viewer.modes import new_day
from support import mirrored, unique
from window import state

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")


def test_a_wrong_connector_is_named_before_anything_else(
    app, until, click, amplifier, model_path, unseen, tmp_path, monkeypatch
):
    monkeypatch.setattr(new_day, "CHECK_SECONDS", 4.0)
    np.save(tmp_path / "samples.npy", unseen.samples[:, ::-1])
    amplifier(unique("amp"))
    mode = app.modes["New day"]
    click(app.mode_buttons["New day"])
    assert "Open the newest model" in app.start_page.hint.text()
    app.open([model_path])
    click(mode.check_button)
    until(mode.checking.verdict.text)
    assert "Mend this" in mode.checking.verdict.text()
    assert "look reversed. Check the connector." in mode.checking.details.text()


def test_check_align_update_and_go_live(
    app, until, click, rig, model, model_path, unseen, tmp_path, monkeypatch
):
    monkeypatch.setattr(new_day, "CHECK_SECONDS", 3.0)
    monkeypatch.setattr(new_day, "LEAST_ALIGN_SECONDS", 1.0)
    mode, today = app.modes["New day"], mirrored(unseen, model)

    def choose(source):
        app.workspace.want(False, source.name)
        app.workspace.want(True, source.name + "-motion")
        until(lambda: mode.ecog.key and mode.motion.key)
        return source

    app.open([model_path])
    click(app.mode_buttons["New day"])
    source = choose(rig(today)).play()
    click(mode.check_button)
    until(mode.checking.verdict.text)
    assert "fits the model" in mode.checking.verdict.text(), mode.checking.details.text()
    source.stop()

    source = choose(rig(today.crop(stop=32), speed=12))
    click(mode.align_button)
    until(lambda: mode.capture.newest)
    source.play()
    until(lambda: "32,000 samples" in mode.capture.newest.summary[0])
    click(mode.align_button)
    until(mode.updating.verdict.text)
    assert mode.aligning.verdict.text().startswith("▲ Aligned")
    assert "An update is due" in mode.updating.verdict.text()
    assert "it raised R²" in mode.updating.details.text()

    least = model.mapping.importance.channels.argmin()
    app.monitor.view.select(least)
    click(app.monitor.view.mark_button)  # after the recording has ended
    click(mode.update_button)
    click(mode.save_button)
    saved = rtdecode.load_model(tmp_path / "saved.rtd")
    assert (model.alignment.usable[least], saved.alignment.usable[least]) == (True, False)
    (revision,) = saved.training.history
    assert revision.r2_after > revision.r2_before + 1
    assert f"is now {revision.r2_after:.2f}" in mode.updating.details.text()

    click(mode.undo_button)
    assert rtdecode.load_model(app.workspace.model).training.history[-1].kind == "aligned"
    click(mode.update_button)
    click(mode.save_button)

    source = choose(rig(today))
    click(mode.live_button)
    until(lambda: app.live.state)
    source.play()
    until(lambda: "OK" in state(app))
    assert (app.mode, app.workspace.model_file.name) == ("Live", "saved.rtd")
