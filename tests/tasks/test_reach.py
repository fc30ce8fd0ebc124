from dataclasses import replace

import numpy as np
import pytest

import rtdecode
from rtdecode.recordings.task_log import Outcome, Pause, Resume, Update
from rtdecode.streaming.session import Outputs, Session
from rtdecode.tasks.arm import FOREARM, HAND, MILLIMETRES_A_UNIT, UPPER_ARM, reaching_arm
from rtdecode.tasks.protocol import Block
from steering import calibrate, distance, entries, steer
from support import changed


def person(**settings):
    return rtdecode.SimulatedParticipant(24, **{"depth": 0.4} | settings)


def new_task(*blocks, model=None, **settings):
    protocol = rtdecode.TaskProtocol(blocks=blocks, **settings)
    return rtdecode.ReachTask(person().channels, 1000, 2, model, protocol=protocol)


def test_from_nothing_to_unassisted_control(calibrated):
    scores, outcomes = calibrated.scores, entries(calibrated, Outcome)
    assert scores.test.n_hits == scores.test.n_trials == 8
    assert scores.test.beats_chance
    assert scores.test.chance_success < 0.2
    assert 0.5 < scores.test.path_efficiency <= 1
    assert [o.assistance for o in outcomes if o.block == "watch"][-1] == 1
    shared = [o.assistance for o in outcomes if o.block == "shared"]
    assert (shared[0], shared[-1]) == (1, 0)
    assert scores.learning.n_trials == shared.count(0)
    first_test = next(t for t, o in scores.trials if o.block == "test")
    assert max(t for t, _ in scores.updates) < first_test - 1


def test_the_saved_model_steers_rests_and_stops_when_not_ok(calibrated, tmp_path):
    rtdecode.save_model(calibrated.model, tmp_path / "cursor.rtd")
    decoder, someone = rtdecode.Decoder(rtdecode.load_model(tmp_path / "cursor.rtd")), person()
    warming = steer(decoder, someone, [0.6, -0.5], 1)
    assert not np.any([frame.velocity for frame in warming])
    reached = steer(decoder, someone, [0.6, -0.5], 5)
    assert distance(reached[-1].position, [0.6, -0.5]) < 0.15
    moved = 0.02 * sum(frame.velocity for frame in reached)
    np.testing.assert_allclose(moved, reached[-1].position, atol=1e-9)
    assert distance(steer(decoder, someone, None, 10)[-1].position, reached[-1].position) < 0.15

    pushing = steer(decoder, someone, [-5, 0], 8)[-1]
    assert pushing.position[0] == -1
    assert pushing.velocity[0] < -0.1
    samples, timestamps = someone.step(pushing.position, [1, 0])
    (frame,) = decoder.push(np.full_like(samples, np.nan), timestamps)
    assert frame.status != "ok"
    assert not frame.velocity.any()


def test_a_speed_limit_holds(calibrated):
    decoder = rtdecode.Decoder(changed(calibrated.model, "output", max_speed=0.1))
    speeds = [np.linalg.norm(f.velocity) for f in steer(decoder, person(), [0.9, 0.9], 4)]
    assert max(speeds) == pytest.approx(0.1)


def test_a_bias_is_removed_at_rest(calibrated):
    mapping = calibrated.model.mapping
    inner = mapping.predictor.inner.followed_by(np.eye(2), np.array([0.25, 0]))
    biased = changed(
        calibrated.model, "mapping.head", predictor=replace(mapping.predictor, inner=inner)
    )
    proportional = {"exponent": 1.0, "effort_share": 0.0}  # so that the velocity shows the bias
    decoder, someone = (
        rtdecode.Decoder(changed(biased, "mapping.head", bias_seconds=5, **proportional)),
        person(),
    )

    def drift_if_awake():
        decoder.set_output(replace(biased.output, steadiness=0))
        velocities = [frame.velocity[0] for frame in steer(decoder, someone, None, 6)]
        decoder.set_output(biased.output)
        return np.mean(velocities)

    before = drift_if_awake()
    steer(decoder, someone, None, 25)
    assert abs(drift_if_awake()) < before / 2


def test_with_no_link_control_is_at_chance_and_help_stays():
    task = new_task(
        Block("shared", 45), Block("test", trials=2), update_seconds=25, timeout_seconds=3
    )
    calibrate(task, person(depth=0), 80)
    assert task.is_finished
    assert not task.model.training.beats_chance
    assert {o.assistance for o in entries(task, Outcome) if o.block == "shared"} == {1}
    assert "at chance" in task.scores.verdict

    decoder = rtdecode.Decoder(changed(task.model, "output", steadiness=0))
    frames = steer(decoder, person(depth=0), [0.5, 0.5], 4)
    assert frames[-1].status == "ok"
    assert not np.any([frame.velocity for frame in frames])
    assert "stands still" in task.model.mapping.heads[0].described


def test_a_proven_model_is_stopped_only_after_a_minute_at_chance(calibrated):
    task = new_task(Block("watch", 70), model=calibrated.model, update_seconds=35)
    calibrate(task, person(depth=0, day=1), 90)
    late = entries(task, Update)[0]
    assert next(time for time, entry in task.entries if entry is late) > 60
    assert late.gain == 0


@pytest.mark.parametrize("delay", [0.1, 0.6])
def test_the_reaction_delay_is_estimated(delay):
    task = new_task(Block("watch", 40), update_seconds=20)
    calibrate(task, person(delay_seconds=delay), 60)
    assert task.model.mapping.heads[0].delay_seconds == pytest.approx(delay + 0.05, abs=0.11)


def test_a_later_day_starts_from_the_earlier_model(calibrated):
    task = new_task(Block("shared", 40), model=calibrated.model, update_seconds=20)
    calibrate(task, person(day=2), 70)
    assert entries(task, Outcome)[3].assistance < 1  # before any update
    assert task.scores.learning.success == 1
    assert [revision.kind for revision in task.model.training.history] == ["learned live"]
    assert len(task.model.experience.poses) > len(calibrated.model.experience.poses)


def test_problem_pauses_the_trial_and_is_not_learned_from():
    task, someone = new_task(Block("watch", 22), update_seconds=600), person()
    while task.scene.target is None:
        calibrate(task, someone, 0.5)
    before = task.scene
    paused = calibrate(task, someone, 15, damage=np.zeros_like)
    assert all(scene.pause and (scene.cursor == before.cursor).all() for scene in paused)
    calibrate(task, someone, 40)
    first = entries(task, Outcome)[0]
    assert (first.result, first.seconds < 3) == ("hit", True)
    assert [entry.status for entry in entries(task, Pause)] == ["warming_up", "artefact"]
    assert len(entries(task, Resume)) == 2
    assert 15 < task.model.training.seconds < 26


def test_the_operator_pauses_skips_and_assists():
    task, someone = new_task(Block("shared", trials=3), Block("test", trials=1)), person()
    calibrate(task, someone, 4.6)
    task.pause()
    held = calibrate(task, someone, 12)
    assert len({tuple(scene.cursor) for scene in held}) == 1
    task.resume()
    task.skip()
    assert calibrate(task, someone, 0.1)[-1].phase == "return"
    task.set_assistance(0.6)
    calibrate(task, someone, 30)
    outcomes = entries(task, Outcome)
    assert [o.result for o in outcomes] == ["skip", "hit", "hit", "hit", "miss"]
    assert [o.assistance for o in outcomes] == [1, 0.6, 0.6, 0.6, 0]
    assert task.scores.learning is None
    with pytest.raises(rtdecode.RtdecodeError, match="from 0 to 1"):
        task.set_assistance(60)


def test_a_task_is_repeatable_whatever_the_chunks():
    someone, kept = person(), []
    first, second = (new_task(Block("shared", 30), update_seconds=20) for _ in range(2))
    for _ in range(1300):
        kept.append(someone.step(first.scene.cursor, first.scene.target))
        first.push(*kept[-1])
    samples, timestamps = map(np.concatenate, zip(*kept, strict=True))
    for rows in np.split(np.arange(len(samples)), [0, 7, 9000, 9001, 21013]):
        second.push(samples[rows], timestamps[rows])
    assert entries(first, Update)
    assert first.entries == second.entries
    np.testing.assert_array_equal(first.scene.cursor, second.scene.cursor)


def test_wrong_input_is_named(calibrated, model):
    names = person().channels
    for arguments, message in [
        ((names, 1000, 4), "Give 2 or 3"),
        ((names, 1000, 3, calibrated.model), "steers in 2 dimensions"),
        ((names, 500, 2, calibrated.model), "sampled at 500 Hz"),
        ((names[:5], 1000, 2, calibrated.model), "lacks the channels"),
        ((model.channels, 1000, 3, model), "decodes recorded movement"),
    ]:
        with pytest.raises(rtdecode.RtdecodeError, match=message):
            rtdecode.ReachTask(*arguments)
    with pytest.raises(rtdecode.RtdecodeError, match="a column for each"):
        rtdecode.ReachTask(4, 1000).push(np.zeros((20, 5)), np.arange(20) / 1000)


def test_the_arm_reaches_all_of_the_cube_with_whole_bones():
    cursors = np.random.default_rng(0).uniform(-1.5, 1.5, (500, 3)).clip(-1, 1)
    joints = reaching_arm(cursors)
    np.testing.assert_allclose(joints[:, -1], cursors)
    lengths = MILLIMETRES_A_UNIT * np.linalg.norm(np.diff(joints, axis=1), axis=2)
    np.testing.assert_allclose(lengths, np.tile([UPPER_ARM, FOREARM, HAND], (500, 1)))


def test_a_cursor_goes_on_without_its_most_important_channels(calibrated):
    model, who = calibrated.model, person()
    is_alive = np.argsort(np.argsort(-model.mapping.importance.channels)) >= 6
    protocol = rtdecode.TaskProtocol(blocks=(Block("test", trials=8),))
    task = rtdecode.ReachTask(who.channels, who.rate, model=model, protocol=protocol)
    calibrate(task, who, 90, lambda samples: samples * is_alive)
    assert len(task.model.mapping.ignored) == 6
    assert task.scores.test.n_hits >= 7


def test_a_model_that_fails_its_frozen_test_is_not_published(calibrated):
    who = person(depth=0.0)
    protocol = rtdecode.TaskProtocol(blocks=(Block("test", trials=6),), timeout_seconds=3)
    task = rtdecode.ReachTask(who.channels, who.rate, model=calibrated.model, protocol=protocol)
    calibrate(task, who, 90)
    assert (task.scores.test.n_hits, calibrated.model.training.beats_chance) == (0, True)
    with pytest.raises(rtdecode.RtdecodeError, match="In its frozen test"):
        Session(task.model, Outputs(publish="cursor"), print)
