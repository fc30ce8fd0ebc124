"""The whole loop on the fake LSL, and all that can be done with its recording."""

import json
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

import rtdecode
from fakes import faked
from rtdecode.recordings.task_log import Outcome, Update, read_task_log
from rtdecode.streaming.lsl.discovery import find_stream
from rtdecode.streaming.lsl.inlet import Inlet
from rtdecode.streaming.session import Outputs
from rtdecode.streaming.session.task import LiveTask, TaskSettings
from rtdecode.streaming.simulated_rig import SimulatedRig
from rtdecode.tasks.protocol import Block
from steering import distance, steer
from support import read_csv, unique, wait_until


def person():
    return rtdecode.SimulatedParticipant(24, depth=0.8)


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    folder, name, alarms = tmp_path_factory.mktemp("task"), unique("participant"), []
    blocks = Block("watch", 18), Block("test", trials=4)
    settings = TaskSettings(
        name, dimensions=2, protocol=rtdecode.TaskProtocol(blocks=blocks, rest_seconds=2)
    )
    outputs = Outputs(f"{name}-task", record=folder / "task.xdf", save=folder / "cursor.rtd")
    with (
        faked() as clock,
        closing(SimulatedRig(person(), name)) as stand_in,
        (live := LiveTask(settings, outputs, alarms.append)).session as session,
    ):
        live.open().show_scenes(stand_in.see)
        with closing(Inlet(find_stream(f"{name}-task"))) as markers:
            running = clock.start(session.run, clock.Event(), 150)
            session.controls.change_output(max_speed=1.5)
            wait_until(lambda: live.task.scene.n_trials)
            session.controls.hold()
            wait_until(lambda: live.task.scene.pause)
            session.controls.release()
            running.join()
            published = [json.loads(line) for (line,) in markers.pull(1)[0]]
    assert (alarms, live.task.is_finished) == ([], True)
    return SimpleNamespace(
        task=live.task, published=published, model=outputs.save, recording=outputs.record
    )


def test_the_participant_gains_control(live):
    assert live.task.scores.test.n_hits >= 3
    assert {"rules", "reach", "outcome", "rest", "pause", "resume", "update", "end"} <= {
        event["event"] for event in live.published
    }
    assert live.task.scores.verdict in rtdecode.load_model(live.model).training.notes


def test_a_speed_limit_outlasts_every_refit(live):
    cursor = read_task_log(rtdecode.read_recording(live.recording)).cursor
    assert sum(isinstance(entry, Update) for _, entry in live.task.entries) > 0
    assert live.task.decoder.model.output.max_speed == 1.5
    assert np.linalg.norm(np.diff(cursor, axis=0), axis=1).max() <= 1.5 * 0.02 * 1.001


def test_replaying_the_recording_gives_the_same_cursor(live, cli, tmp_path):
    log = read_task_log(rtdecode.read_recording(live.recording))
    assert [entry for _, entry in log.entries] == [entry for _, entry in live.task.entries]
    assert {Outcome, Update} <= {type(entry) for _, entry in log.entries}
    assert cli("decode", live.model, live.recording, "-o", "decoded.csv")[0] == 0
    replay = "replay", live.recording, "--model", live.model, "--speed", 0, "-o", "replayed.csv"
    assert cli(*replay)[0] == 0
    for name in ("decoded.csv", "replayed.csv"):
        cursor = read_csv(tmp_path / name).position[: len(log.cursor)]
        np.testing.assert_allclose(cursor, log.cursor, atol=1e-6)
    assert cli("decode", live.model, live.recording, "-o", "own.csv", "--ignore-controls")[0] == 0
    assert not np.allclose(read_csv(tmp_path / "own.csv").position[:1000], log.cursor[:1000])


def test_evaluate_gives_the_live_scores_and_a_report(live, cli, tmp_path):
    code, output, _ = cli("evaluate", live.model, live.recording, "--json", "--report", "r.html")
    test = json.loads(output)["test"]
    assert (code, test["n_trials"]) == (0, 4)
    assert test["throughput"] == pytest.approx(live.task.scores.test.throughput)
    assert "Learning curve" in (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "simulated participant" in cli("evaluate", live.model, live.recording)[1]
    late = cli("evaluate", live.model, live.recording, "--json", "--start", 12)[1]
    assert json.loads(late)["test"] == test


def test_train_and_update_refit_from_the_recording(live, cli, tmp_path):
    assert cli("train", live.recording, "-o", "refitted.rtd")[0] == 0
    assert cli("update", live.model, live.recording, "-o", "updated.rtd")[0] == 0
    for name in ("refitted.rtd", "updated.rtd"):
        decoder = rtdecode.Decoder(rtdecode.load_model(tmp_path / name))
        assert distance(steer(decoder, person(), [0.5, -0.4], 7)[-1].position, [0.5, -0.4]) < 0.2
    assert "another model" in cli("evaluate", "refitted.rtd", live.recording)[1]
    assert "Leave out" in cli("train", live.recording, "-o", "x.rtd", "--method", "pls")[2]
    assert "holds a task" in cli("compare", live.recording)[2]


def test_a_cursor_model_is_not_scored_or_taught_by_movement(live, cli, unseen_path):
    assert "holds no task" in cli("evaluate", live.model, unseen_path)[2]
    assert (
        "learns from targets" in cli("replay", live.recording, "--model", live.model, "--learn")[2]
    )
