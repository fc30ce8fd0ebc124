"""The output stage: whatever is decoded, what goes out is a pose that the body could take."""

from dataclasses import replace

import numpy as np
import pytest

import rtdecode
from rtdecode import Decoder, OutputPolicy
from rtdecode._core.errors import InputError
from rtdecode.decoding.output import OutputStage
from rtdecode.model.file import model_id
from rtdecode.training.gating import recorded_speed
from support import RATE, changed, columns, decode, unlimited

HOP = 0.02


def joints(positions):
    return np.reshape(positions, (len(positions), -1, 3))


def speeds(positions):
    return np.linalg.norm(np.diff(joints(positions), axis=0), axis=2) / HOP


def test_the_bones_and_speeds_of_training_are_found(model, calibration):
    movement = model.mapping.movement
    bones = {(bone.first, bone.second): round(bone.length) for bone in movement.bones}
    assert bones == {(0, 1): 300, (1, 2): 260, (2, 3): 90}
    wrist = calibration.track("wrist").values
    assert movement.top_speeds[2] == pytest.approx(
        120 * np.linalg.norm(np.diff(wrist, axis=0), axis=1).max(), rel=0.1
    )


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("policy", [OutputPolicy(), OutputPolicy(max_speed=200)], ids=["", "slow"])
def test_wild_poses_stay_in_the_workspace_with_their_bones_and_speeds(model, policy, seed):
    rng, mapping = np.random.default_rng(seed), model.mapping
    wild = mapping.mean_pose + rng.normal(0, rng.choice([1, 100, 5000], (40, 1)), (40, 12))
    stage = OutputStage.of(mapping, policy, HOP)
    poses = np.vstack(
        [stage.position.copy(), stage.follow(wild.repeat(rng.integers(1, 30, 40), 0))]
    )
    low, high = mapping.pose_range
    assert (np.abs(poses - (low + high) / 2) <= 0.6 * (high - low) + 1e-6).all()
    assert (
        speeds(poses)
        <= np.minimum(1.1 * mapping.movement.top_speeds, policy.max_speed or np.inf) + 1e-3
    ).all()
    lengths = np.linalg.norm(np.diff(joints(poses), axis=1), axis=2)
    np.testing.assert_allclose(lengths, np.tile([300, 260, 90], (len(poses), 1)), rtol=0.02)


def test_a_top_speed_holds_for_single_channels_together(calibration, signal):
    x, y, _ = calibration.crop(stop=30).track("wrist").values.T
    times, early = calibration.track("wrist").timestamps[: len(x)], calibration.crop(stop=30)
    targets = {
        name: np.interp(early.timestamps, times, each) for name, each in {"x": x, "y": y}.items()
    }
    model = rtdecode.train(rtdecode.recording_from_arrays(early.samples, RATE, targets), "pls")
    fastest = [
        np.linalg.norm(np.diff(decode(each, *signal).position, axis=0), axis=1).max() / HOP
        for each in (model, changed(model, "output", max_speed=1))
    ]
    assert fastest[0] > 20
    assert fastest[1] == pytest.approx(1, abs=1e-3)


def test_a_bone_to_the_marker_that_is_measured_from_is_kept_too(calibration, signal):
    model = rtdecode.train(
        calibration, "pls", targets=["elbow"], relative_to="shoulder", try_baseline=False
    )
    np.testing.assert_allclose(
        np.linalg.norm(decode(model, *signal).position, axis=1), 300, rtol=0.01
    )


def test_it_is_calmer_at_rest_and_hardly_later(model, unseen):
    steady, plain = (rtdecode.evaluate(m, unseen) for m in (model, unlimited(model)))
    resting = recorded_speed(np.nan_to_num(plain.recorded), HOP)[1:] < 1
    calm, restless = (speeds(e.decoded.position)[resting, 2].mean() for e in (steady, plain))
    assert calm < 0.6 * restless
    assert steady.r > plain.r - 0.01
    assert steady.lag_seconds <= plain.lag_seconds + 0.041


def test_a_weak_decoder_is_not_steadied_into_lagging():
    rng, time = np.random.default_rng(0), np.arange(50_000) / 250
    force = np.sin(2 * np.pi * 0.35 * time + 3 * np.sin(time / 3))
    samples = rng.normal(0, 20, (len(time), 1)) * np.exp(0.05 * force[:, None])
    recording = rtdecode.recording_from_arrays(samples, 250, {"force": force})
    model = rtdecode.train(recording.crop(stop=130), "pls", try_baseline=False)
    plain, steadied = (
        rtdecode.evaluate(each, recording.crop(start=130)).r for each in (unlimited(model), model)
    )
    assert 0.15 < plain < 0.6
    assert steadied > plain - 0.03


def test_velocity_is_the_change_of_position_and_zero_unless_ok(model, signal):
    samples, timestamps = signal
    samples[6000:6003] = np.nan
    frames = Decoder(model).push(samples, timestamps)
    velocity, found = np.array([frame.velocity for frame in frames]), columns(frames)
    np.testing.assert_allclose(velocity[1:], np.diff(found.position, axis=0) / HOP)
    assert velocity[found.status == "ok"].any()
    assert not velocity[found.status != "ok"].any()
    assert all(bool(frame.reason) == (frame.status != "ok") for frame in frames)


def test_a_hold_and_a_new_policy_act_from_the_next_hop_with_no_jump(model, signal):
    decoder, frames = Decoder(model), []
    for second, chunk in enumerate(zip(*(np.split(part, 12) for part in signal), strict=True)):
        decoder.operator_hold = second in (3, 4)
        if second == 8:
            decoder.set_output(replace(model.output, max_speed=50))
        frames += decoder.push(*chunk)
    found = columns(frames)
    assert set(found.status[150:250]) == {"held"}
    assert set(found.status[250:]) == {"ok"}
    moved = speeds(found.position)
    assert not moved[149:249].any()
    assert (moved <= 1.1 * model.mapping.movement.top_speeds + 1e-3).all()
    assert moved[399:].max() <= 50.001 < moved[250:399].max()
    assert model_id(decoder.model) == model_id(model)


def test_a_model_keeps_its_identity_in_a_file_and_another_has_another(model, model_path):
    assert model_id(rtdecode.load_model(model_path)) == model_id(model)
    moved = replace(model.mapping, mean_pose=model.mapping.mean_pose + 1)
    assert model_id(replace(model, mapping=moved)) != model_id(model)


@pytest.mark.parametrize(
    ("setting", "value"),
    [("max_speed", 0), ("steadiness", -1), ("speed_factor", np.nan), ("workspace_margin", "wide")],
)
def test_a_bad_policy_is_named(setting, value):
    with pytest.raises(InputError, match=f"`{setting}` is"):
        OutputPolicy(**{setting: value})


def test_the_gate_cannot_be_switched_on_without_one(model):
    with pytest.raises(InputError, match="has no gate"):
        Decoder(model).set_output(OutputPolicy(gate=True))
