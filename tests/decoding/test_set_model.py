"""A model that changes while it decodes."""

from dataclasses import replace

import numpy as np
import pytest

import rtdecode
from rtdecode import Decoder
from rtdecode._core.errors import InputError, MismatchError
from rtdecode.checks.arbiter import RigModel
from support import CHANNELS, RATE, assert_same_frames, changed, columns, decode, unlimited

SWAP = 6010  # samples: in the middle of a hop


def swapped(first, second, samples, timestamps):
    decoder = Decoder(first)
    frames = decoder.push(samples[:SWAP], timestamps[:SWAP])
    decoder.set_model(second)
    assert decoder.model is second
    return columns(frames + decoder.push(samples[SWAP:], timestamps[SWAP:]))


def bare(model):
    """Without the stages that remember more than a window."""
    return changed(unlimited(model), "alignment", rig=RigModel())


@pytest.fixture(scope="module")
def other(model):
    recording = rtdecode.Simulation(40, CHANNELS, RATE, seed=9).recording()
    return rtdecode.train(recording, "pls", features=model.features, try_baseline=False)


@pytest.mark.parametrize("baselines", [(0, 0), (20, 20), (20, 0)])
def test_from_the_next_hop_on_it_decodes_as_the_new_model_would(model, other, signal, baselines):
    first, second = (
        changed(bare(m), "recipe.features", baseline_seconds=seconds)
        for m, seconds in zip((model, other), baselines, strict=True)
    )
    frames, hop = swapped(first, second, *signal), SWAP // 20
    old, new = decode(first, *signal), decode(second, *signal)
    assert set(frames.status[62:]) == {"ok"}
    np.testing.assert_array_equal(frames.position[:hop], old.position[:hop])
    assert np.abs(old.position - new.position)[hop:].max() > 20
    # A running baseline is shifted by its present amount, which is a little off for older bins.
    tolerance = 3 if baselines[0] else 0.01
    np.testing.assert_allclose(frames.position[hop:], new.position[hop:], atol=tolerance)
    np.testing.assert_allclose(frames.position[hop + 50 :], new.position[hop + 50 :], atol=0.01)


def test_the_same_model_again_changes_nothing_even_during_a_fault(model, signal):
    samples, timestamps = signal
    samples[5000:7000, 1] = 0
    model = changed(model, "recipe.features", baseline_seconds=20)
    assert_same_frames(swapped(model, model, *signal), decode(model, samples, timestamps))


def test_a_gap_is_not_forgotten(model, other, signal):
    samples, timestamps = signal
    timestamps[5500:] += 0.2
    np.testing.assert_array_equal(
        swapped(model, other, samples, timestamps).status, decode(model, *signal).status
    )


def test_a_channel_can_be_dropped_and_taken_back(model, signal):
    model = unlimited(model)
    channel = model.mapping.importance.channels.argmin()
    without = changed(model, "alignment", usable=np.arange(CHANNELS) != channel)
    for first, second in [(model, without), (without, model)]:
        frames = swapped(first, second, *signal)
        assert set(frames.status[62:]) == {"ok"}
        np.testing.assert_allclose(
            frames.position[450:], decode(second, *signal).position[450:], atol=0.05
        )


def test_a_new_model_leaves_the_running_policy_alone(model, other, signal):
    decoder, slow = Decoder(model), replace(model.output, max_speed=5)
    decoder.set_output(slow)
    decoder.push(signal[0][:SWAP], signal[1][:SWAP])
    decoder.set_model(other)
    frames = decoder.push(signal[0][SWAP:], signal[1][SWAP:])
    assert decoder.model.output == slow
    assert max(np.linalg.norm(frame.velocity[-3:]) for frame in frames) == pytest.approx(
        5, abs=1e-3
    )


def test_before_the_first_ok_frame_it_holds_the_new_mean_pose(model, other, signal):
    decoder = Decoder(model)
    decoder.set_model(other)
    np.testing.assert_array_equal(
        decoder.push(*signal)[0].position, Decoder(other).hold(0.0).position
    )


def test_a_model_of_other_inputs_or_outputs_is_refused_and_the_old_one_goes_on(model, signal):
    spec, decoder = model.target_spec, Decoder(model)
    in_metres = tuple(replace(target, unit="m") for target in spec.targets)
    for unfit, what in [
        (
            changed(model, "recipe.montage", channels=model.channels[::-1]),
            "channels: they are in another order",
        ),
        (changed(model, "recipe.filters", notch_width_hz=5.0), "filters"),
        (changed(model, "mapping.target_spec", targets=in_metres), "targets"),
    ]:
        with pytest.raises(MismatchError, match=f"differs from the running one in its {what}"):
            decoder.set_model(unfit)
    with pytest.raises(InputError, match="load_model"):
        decoder.set_model("arm.rtd")
    assert_same_frames(columns(decoder.push(*signal)), decode(model, *signal))


def test_gains_that_have_been_measured_carry_over(model, other, signal):
    samples, timestamps = signal
    frames = swapped(model, other, samples * np.tile([0.7, 1.3], CHANNELS // 2), timestamps)
    assert set(frames.status[250:]) == {"ok"}
