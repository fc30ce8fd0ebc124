"""Learning in a live session, with the learner in a worker."""

from contextlib import closing

import numpy as np
import pytest

import rtdecode
from rtdecode._core.errors import InputError
from rtdecode.model.file import model_id
from rtdecode.model.heads import StateHead
from rtdecode.recordings.description import Channel, Description, motion_channels
from rtdecode.streaming.lsl.outlet import Outlet
from rtdecode.streaming.session import Outputs, Session
from rtdecode.streaming.session.learning import Learning
from rtdecode.training.blank import nothing
from rtdecode.training.learner import LearningSettings
from rtdecode.training.pairing import Pairing
from rtdecode_cli.steering import Lines
from support import changed, clueless, read_csv, unique, wait_until


def test_it_learns_is_steered_outlives_its_learner_and_replays(
    clock, in_background, model, tmp_path
):
    rtdecode.Simulation(120, len(model.channels), model.rate, seed=4).write_xdf(tmp_path / "in.xdf")
    in_background("replay", tmp_path / "in.xdf", "--publish", name := unique("amp"), "--wait")
    first, alarms, stop = clueless(model), [], clock.Event()
    paths = {"csv": tmp_path / "a.csv", "record": tmp_path / "a.xdf", "save": tmp_path / "new.rtd"}

    def saved():
        return model_id(rtdecode.load_model(paths["save"]))

    with Session(first, Outputs(**paths), alarms.append) as session:
        session.live(name, f"{name}-motion", LearningSettings(block_seconds=2))
        controls, loop = session.controls, session.loop
        thread = clock.start(session.run, stop)
        try:
            with pytest.raises(InputError, match="no update to roll back"):
                controls.roll_back()
            wait_until(lambda: controls.learning.number)
            Lines(session).take("freeze")
            wait_until(lambda: saved() == model_id(loop.decoder.model) != model_id(first))
            while controls.learning.number:
                Lines(session).take("rollback")
                clock.sleep(0.1)
            wait_until(lambda: saved() == model_id(loop.decoder.model) == model_id(first))
            Lines(session).take("resume")
            wait_until(lambda: saved() != model_id(first))

            controls.learning._process.worker.kill()
            wait_until(lambda: alarms)
            n_ok = loop.statuses["ok"]
            wait_until(lambda: loop.statuses["ok"] > n_ok + 25)
        finally:
            stop.set()
            thread.join()
    assert "Learning has stopped" in alarms[0]
    assert saved() != model_id(first)

    live = read_csv(paths["csv"])
    again = rtdecode.decode(first, rtdecode.read_recording(paths["record"]))
    assert "its updates are applied" in " ".join(again.notes)
    sent = live.status != "stalled"
    at = np.searchsorted(again.time, live.time[sent] - 0.005)
    np.testing.assert_array_equal(again.status[at], live.status[sent])
    np.testing.assert_allclose(again.position[at], live.position[sent], rtol=1e-5, atol=1e-3)
    assert np.ptp(live.position[-50:], axis=0).max() > 1


@pytest.mark.real_lsl
def test_the_learners_real_process_ends_quietly_unless_it_is_killed(model):
    alarms = []
    with Session(model, Outputs(), alarms.append) as session:
        Learning(session, LearningSettings(), "amp").close()
        assert session.alarms == []
        with closing(Learning(session, LearningSettings(), "amp")) as learning:
            learning._process.worker.kill()
            assert "Learning has stopped" in wait_until(lambda: alarms)[0]


def test_the_saved_model_follows_a_roll_back_after_the_learner_has_died(
    clock, in_background, model, tmp_path
):
    rtdecode.Simulation(60, len(model.channels), model.rate, seed=4).write_xdf(tmp_path / "in.xdf")
    in_background("replay", tmp_path / "in.xdf", "--publish", name := unique("amp"), "--wait")
    first, stop, path = clueless(model), clock.Event(), tmp_path / "new.rtd"
    with Session(first, Outputs(save=path), print) as session:
        controls = session.live(name, f"{name}-motion", LearningSettings(block_seconds=2)).controls
        thread = clock.start(session.run, stop)
        wait_until(lambda: model_id(rtdecode.load_model(path)) != model_id(first))
        controls.learning._process.worker.kill()
        wait_until(lambda: session.alarms)
        while controls.learning.number:
            controls.roll_back()
            clock.sleep(0.1)
        stop.set()
        thread.join()
    assert model_id(rtdecode.load_model(path)) == model_id(first)


def test_a_session_that_does_not_learn_still_does_without_lost_channels(
    clock, amplifier, model, unseen, tmp_path
):
    samples = np.array(unseen.samples)
    samples[3000:, np.argsort(-model.mapping.importance.channels)[:3]] = 0
    np.save(tmp_path / "samples.npy", samples)
    amplifier(name := unique("amp"))
    alarms, stop, paths = (
        [],
        clock.Event(),
        {"csv": tmp_path / "a.csv", "record": tmp_path / "a.xdf"},
    )
    with Session(model, Outputs(**paths), alarms.append) as session:
        loop = session.live(name).loop
        thread = clock.start(session.run, stop)
        try:
            wait_until(lambda: loop.statuses["bad_channels"])
            n_ok = loop.statuses["ok"]
            wait_until(lambda: loop.statuses["ok"] > n_ok + 50)
        finally:
            stop.set()
            thread.join()
    assert "now does without" in alarms[0]
    again = rtdecode.decode(model, rtdecode.read_recording(paths["record"]))
    live = read_csv(paths["csv"])
    np.testing.assert_allclose(again.position[-1], live.position[-1], atol=0.01)


def test_learning_needs_motion(cli, model_path):
    code, _, errors = cli("live", model_path, "--stream", "amp", "--learn")
    assert (code, "Name its stream with --motion" in errors) == (1, True)


@pytest.mark.parametrize("rate", [0.0, 10.0])
def test_a_stream_of_markers_gives_the_learner_its_cues(
    clock, amplifier, model, unseen, tmp_path, monkeypatch, rate
):
    np.save(tmp_path / "samples.npy", unseen.samples)
    amplifier(name := unique("amp"))
    heads = (*model.mapping.heads, StateHead(nothing(model.recipe, 1), ("7",), 1.0))
    with_states, events = changed(model, "mapping", heads=heads), []
    monkeypatch.setattr(Pairing, "add_event", lambda pairing, event: events.append(event.label))
    motion = Description("mocap", "MoCap", 100, motion_channels(model.target_spec.targets))
    with (
        closing(Outlet(motion)),
        closing(Outlet(Description("cues", "Markers", rate, (Channel(),)))) as cues,
    ):
        with Session(with_states, Outputs(), print) as session:
            session.live(name, "mocap", LearningSettings())
            assert "the states are not learned" in " ".join(session.notes)
        with Session(with_states, Outputs(), print) as session:
            session.live(name, ["mocap", "cues"], LearningSettings())
            for code in (7, 7, 0):
                cues.push_one([code], clock.now())
            wait_until(lambda: "0" in events)
    assert events == (["7", "0"] if rate else ["7", "7", "0"])
