"""No update hands over a worse model, whatever is wrong with its signal or its labels."""

from dataclasses import replace

import numpy as np
import pytest

import rtdecode
from rtdecode._core.errors import RecordingError
from rtdecode.model.file import model_id
from rtdecode.training.acceptance import Acceptance, Output
from rtdecode.training.examples import collect_examples
from rtdecode.training.in_step import LearningInStep
from rtdecode.training.learner import LearningSettings
from support import CHANNELS, RATE, mirrored, r2_of, with_flat, with_samples, with_values


def last(model):
    return model.training.history[-1]


def ok_share(model, recording):
    return np.mean(rtdecode.decode(model, recording).status[100:] == "ok")


def unlabelled(recording):
    return replace(recording, tracks=())


def shifted(recording, by=(200, 0, 0)):
    return with_values(recording, lambda name, values: values + by)


def swapped(recording):
    other = {"elbow": recording.track("wrist").values, "wrist": recording.track("elbow").values}
    return with_values(recording, lambda name, values: other.get(name, values))


def at_rest(recording, sway=5):
    def swaying(name, values):
        phase = np.linspace(0, 25, len(values))[:, None] * [1, 1.3, 1.7]
        return np.nanmean(values, axis=0) + sway * np.sin(phase)

    return with_values(recording, swaying)


def test_the_decoders_second_half_on_features_gives_the_frames_of_samples(model, unseen):
    model = replace(model, mapping=replace(model.mapping, drift=None))
    examples = collect_examples([unseen], model.recipe, model.alignment, model.target_spec, id)
    decoded, found = rtdecode.decode(model, unseen), Output.on_features(model, examples)
    expected = decoded.position[np.searchsorted(decoded.rows, examples.newest_samples)]
    assert found.is_ok.all()
    assert np.median(np.abs(found.values - expected)) < 0.1 * expected.std(axis=0).mean()


@pytest.mark.parametrize(
    ("change", "refusal"),
    [
        (lambda y: Output(y, np.ones(600, bool)), ""),
        (lambda y: Output(y + 60, np.ones(600, bool)), "its R² was"),
        (lambda y: Output(y, np.arange(600) > 200), "only 66% of its frames were ok"),
        (lambda y: Output(0 * y, np.ones(600, bool)), "no better than chance"),
    ],
)
def test_the_rule(model, change, refusal):
    poses = model.experience.poses[:600]
    running = Output(poses + 30, np.ones(600, bool))
    found = Acceptance(model).judge(running, change(poses), poses).refusal
    assert refusal in found
    assert bool(found) == bool(refusal)


def test_dead_channels_cost_no_more_than_training_without_them(
    model, calibration, daily_check, unseen
):
    order, new = np.argsort(-model.mapping.importance.channels), model
    for dead in (order[:1], order[:3]):
        new = rtdecode.update(new, unlabelled(with_flat(daily_check, dead)))
        assert (last(new).kind, len(new.training.bad_channels)) == ("refitted", len(dead))
    test = with_flat(unseen, dead)
    without = rtdecode.train(with_flat(calibration, dead), try_baseline=False)
    assert r2_of(new, test) > r2_of(without, test) - 0.05
    assert ok_share(new, test) > 0.95

    back = rtdecode.update(new, unlabelled(daily_check))
    assert back.alignment.usable.all()
    assert r2_of(back, unseen) > r2_of(model, unseen) - 0.05


def test_an_unplugged_channel_does_not_become_the_norm(model, daily_check):
    worst, samples = model.mapping.importance.channels.argmax(), np.array(daily_check.samples[:])
    step = np.diff(samples[:, worst]).std()
    samples[:, worst] = np.random.default_rng(0).normal(0, step, len(samples))
    new = rtdecode.update(model, unlabelled(with_samples(daily_check, samples)))
    assert np.flatnonzero(~new.alignment.usable).tolist() == [worst]


@pytest.mark.parametrize(
    "order",
    [np.random.default_rng(0).permutation(CHANNELS), np.arange(CHANNELS).reshape(4, 6).T.ravel()],
    ids=["shuffled", "by columns"],
)
def test_another_montage_is_refused(model, daily_check, order):
    with pytest.raises(RecordingError, match=r"not wired as|same electrodes"):
        rtdecode.update(
            model, unlabelled(with_samples(daily_check, daily_check.samples[:][:, order]))
        )


def test_stimulation_all_day_is_learned_with_labels_and_refused_without(model, daily_check, unseen):
    def stimulated(recording):
        wave = np.sin(2 * np.pi * 130 * np.arange(len(recording.timestamps)) / RATE)
        sizes = np.random.default_rng(0).uniform(150, 300, CHANNELS)
        return with_samples(recording, recording.samples[:] + np.outer(wave, sizes))

    assert ok_share(model, stimulated(unseen)) < 0.1
    with pytest.raises(RecordingError):
        rtdecode.update(model, unlabelled(stimulated(daily_check)))
    new = rtdecode.update(model, stimulated(daily_check))
    assert ok_share(new, stimulated(unseen)) > 0.95
    assert r2_of(new, stimulated(unseen)) > 0


@pytest.mark.parametrize(
    ("spoil", "words"), [(shifted, "_x is off by"), (swapped, "elbow and wrist look swapped")]
)
def test_wrong_labels_are_named_and_never_learned(model, daily_check, spoil, words):
    with pytest.raises(RecordingError, match=words):
        rtdecode.update(model, spoil(daily_check))
    learning = LearningInStep(model, spoil(daily_check), LearningSettings(block_seconds=8))
    rtdecode.decode(model, spoil(daily_check), watcher=learning)
    assert learning.n_updates == 0
    assert [words in note for note in learning.notes] == [True]


def test_a_new_origin_does_not_excuse_swapped_markers(model, daily_check):
    with pytest.raises(RecordingError, match="look swapped"):
        rtdecode.update(model, shifted(swapped(daily_check)), new_origin=True)


def test_an_origin_that_has_really_moved(model, daily_check, unseen):
    new = rtdecode.update(model, shifted(daily_check), new_origin=True)
    assert r2_of(new, shifted(unseen)) > r2_of(model, unseen) - 0.1
    assert (
        np.ptp(new.mapping.pose_range, axis=0) < np.ptp(model.mapping.pose_range, axis=0) + 100
    ).all()


@pytest.mark.parametrize("sway", [0, 1, 10])
def test_a_rest_teaches_nothing(model, daily_check, sway):
    new = rtdecode.update(model, at_rest(daily_check, sway))
    assert "Nothing moved" in " ".join(last(new).notes)
    assert new.mapping.predictor is model.mapping.predictor
    assert new.training.cv_r == model.training.cv_r


def test_labels_of_another_session_leave_the_model_as_it_was(model, daily_check, unseen):
    new = rtdecode.update(model, replace(daily_check, tracks=unseen.tracks))
    assert "no better than chance" in " ".join(last(new).notes)
    assert model_id(new) == model_id(model)


@pytest.mark.parametrize("name", ["myo 21547, next session", "myo 10101, next session"])
def test_real_later_sessions_get_no_worse(shared_tool, name):
    real_signals = shared_tool("real_signals")
    case = next(case for case in real_signals.cases() if case.name == name)
    scores = real_signals.poses(case)
    assert scores["updated_r2"] > scores["r2"] - 0.03
    assert scores["updated_ok"] > 0.95


def test_neither_drift_nor_limits_build_up(model, daily_check):
    restless = np.array(daily_check.samples[:])
    restless[:] *= np.where(np.arange(len(restless)) // 1000 % 3, 1, 1.5)[:, None]
    new = first = rtdecode.update(model, unlabelled(with_samples(daily_check, restless)))
    drifts = []
    for _ in range(12):
        new = rtdecode.update(new, unlabelled(daily_check))
        drifts.append(rtdecode.Decoder(new).drift)
    assert drifts[-1] < drifts[1] + 0.05
    assert (new.alignment.jump_limit <= first.alignment.jump_limit).all()
    assert (new.alignment.jump_limit < 0.95 * first.alignment.jump_limit).any()


def test_a_recording_with_another_days_motion_is_named_and_left_out(
    calibration, daily_check, unseen
):
    wrong = replace(daily_check, tracks=unseen.tracks, name="tuesday")
    parts = [calibration.crop(0, 40), wrong, calibration.crop(41, 80)]
    model = rtdecode.train(parts, try_baseline=False)
    assert "Left out: tuesday (number 2)" in model.training.notes[0]
    assert len(model.training.recordings) == 2


def test_thirty_days_never_end_with_a_worse_model():
    """On a small rig. An update is tested on a short recording, so it may be a little unlucky.

    R² below 0 counts as 0.
    """
    rng = np.random.default_rng(0)

    def recorded(seconds, seed):
        return rtdecode.Simulation(seconds, 12, 400.0, seed=seed).recording()

    first = model = rtdecode.train(recorded(100, 0), try_baseline=False)
    changes, untested, kinds, sizes = [], [], set(), []
    for day in range(1, 31):
        today = with_flat(
            recorded(70, day), rng.choice(12, rng.choice([0, 0, 1, 2]), replace=False)
        )
        today = mirrored(today, first) if day > 22 else today
        daily_check, test = today.crop(0, 30), today.crop(30, 70)
        spoilers = [*[replace] * 4, unlabelled, at_rest, shifted, swapped]
        spoilers.append(lambda each: replace(each, tracks=recorded(30, 99).tracks))
        try:
            new = rtdecode.update(model, spoilers[rng.integers(len(spoilers))](daily_check))
            kinds.add(last(new).kind)
        except RecordingError:
            new = model
            kinds.add("refused")
        before, after = (max(r2_of(each, test, frozen=True), 0) for each in (model, new))
        was_tested = new is model or last(new).r2_before is not None
        (changes if was_tested else untested).append(after - before)
        sizes.append(len(new.experience.bins))
        model = new
    assert min(changes) > -0.03
    assert min(untested) > -0.05  # with no labels, a refit for other channels cannot be tested
    assert kinds >= {"learned", "aligned", "refitted", "refused"}
    assert r2_of(model, test) > 0 > r2_of(first, test)
    assert max(sizes) <= 9000
