from dataclasses import replace

import numpy as np
import pytest

import rtdecode
from rtdecode import Simulation
from rtdecode._core.errors import InputError, MismatchError, RecordingError
from rtdecode._core.progress import no_progress, no_stages
from rtdecode.decoding.front_end import FrontEnd
from rtdecode.training.examples import collect_examples
from rtdecode.training.feature_choice import BASELINE_SECONDS
from rtdecode.training.trainer import Options, Trainer
from support import CHANNELS, changed, decode

POWER = rtdecode.FeatureSettings(blocks=("power",))


def train(recordings, **options):
    return rtdecode.train(
        recordings,
        "pls",
        **{"targets": ["wrist"], "try_baseline": False, "features": POWER} | options,
    )


def with_motion(recording, change):
    return replace(recording, tracks=tuple(replace(t, **change(t)) for t in recording.tracks))


def test_training_sees_the_tensors_that_decoding_sees(model, unseen):
    examples = collect_examples(
        [unseen], model.recipe, model.alignment, model.target_spec, no_progress
    )
    stream = FrontEnd(model.recipe, model.alignment)
    hops = stream.push(unseen.samples, unseen.timestamps)
    live = [stream.tensor for hop in hops if hop.status == "ok" and hop.number % 5 == 0]
    np.testing.assert_array_equal(examples.X.collect(np.copy), live)


def test_occluded_motion_is_left_out(calibration, unseen):
    def occlude(track):
        hidden = (track.timestamps > 20) & (track.timestamps < 35)
        return {"values": np.where(hidden[:, None], np.nan, track.values)}

    whole, model = train(calibration), train(with_motion(calibration, occlude))
    assert whole.training.seconds - model.training.seconds == pytest.approx(15, abs=1.5)
    assert rtdecode.evaluate(model, unseen).r > 0.7


def test_several_recordings_add_up_and_the_same_one_twice_is_refused(calibration, unseen):
    model = train([calibration, unseen])
    assert model.training.seconds > 110
    assert model.training.recordings == ("simulation 0", "simulation 4")
    with pytest.raises(InputError, match="repeats samples"):
        train([calibration, calibration.crop(10, 40)])
    with pytest.raises(MismatchError, match="500 Hz"):
        train([calibration, Simulation(5, CHANNELS, 500.0).recording()])


def test_positions_relative_to_a_marker(calibration):
    swaying = with_motion(
        calibration, lambda t: {"values": t.values + 500 * np.sin(t.timestamps)[:, None]}
    )
    model = train(swaying, targets=None, relative_to="shoulder")
    assert model.targets == ("elbow", "wrist", "hand")
    assert rtdecode.evaluate(model, swaying).r > 0.8


def test_a_lead_makes_the_output_run_ahead(calibration, unseen):
    model = train(calibration, lead_seconds=0.2)
    against_the_present = changed(model, "mapping.target_spec", lead_seconds=0.0)
    lags = [
        rtdecode.evaluate(m, unseen).lag_seconds for m in (train(calibration), against_the_present)
    ]
    assert lags[1] < lags[0] - 0.05


def test_shifted_targets_are_no_better_than_chance(calibration, model):
    shifted = with_motion(calibration, lambda t: {"values": np.roll(t.values, 30 * 120, axis=0)})
    assert model.training.beats_chance
    assert not train(shifted).training.beats_chance


def test_bad_channels_are_found_and_never_read(calibration, signal):
    samples, rng = calibration.samples.copy(), np.random.default_rng(0)
    samples[:, 1] = 0
    samples[:, 2] = np.minimum(samples[:, 2], np.median(samples[:, 2]))
    samples[:, 4] += rng.normal(0, 500, len(samples))
    samples[:, 5] = np.nan
    model = train(replace(calibration, samples=samples))
    expected = ("ch2 (flat or clipped)", "ch3 (flat or clipped)", "ch5 (noisy)", "ch6 (NaN)")
    assert model.training.bad_channels == expected
    before = decode(model, *signal)
    signal[0][:, [1, 2, 4, 5]] = rng.normal(0, 1e4, (len(signal[0]), 4))
    np.testing.assert_array_equal(decode(model, *signal).position, before.position)
    assert before.status[-1] == "ok"


def test_the_model_relies_on_the_responsive_channels(model):
    assert (
        model.mapping.importance.channels[::3].sum() > 0.8 * model.mapping.importance.channels.sum()
    )
    assert model.mapping.importance.bands[-3:].sum() > 0.5 * model.mapping.importance.bands.sum()


def test_a_baseline_is_chosen_under_drift_and_keeps_a_posture_held_for_a_minute():
    steady = Simulation(2400, 8, 200.0, seed=2).recording()
    walks = np.random.default_rng(0).normal(0, 0.3, (9, 8)).cumsum(axis=0)
    drift = np.transpose([np.interp(steady.timestamps, np.arange(9) * 300, w) for w in walks.T])
    drifting = replace(steady, samples=(steady.samples * np.exp(drift)).astype(np.float32))
    chosen = Trainer.prepare(drifting, Options(targets=["wrist"]), no_stages).examples.settings
    assert chosen.baseline_seconds == BASELINE_SECONDS

    model = train(steady.crop(stop=300), features=chosen)
    holding = Simulation(62, 8, 200.0, seed=5, hold_seconds=(70, 70)).recording()
    without = changed(model, "recipe.features", baseline_seconds=0)
    kept, full = (
        rtdecode.decode(m, holding).position[-250:].mean(axis=0) - m.mapping.mean_pose
        for m in (model, without)
    )
    assert np.linalg.norm(full) > 50
    assert 0.85 < kept @ full / (full @ full) < 0.97


def test_a_target_is_never_an_input(calibration):
    model = train(calibration, targets=["ch1"])
    assert (model.targets, model.channels) == (("ch1",), calibration.channels[1:])
    with pytest.raises(InputError, match="both target and input"):
        train(calibration, targets=["ch1"], channels=["ch1", "ch2"])


def test_clocks_that_do_not_overlap_are_refused_with_both_ranges(calibration):
    apart = with_motion(calibration, lambda t: {"timestamps": t.timestamps + 5000})
    with pytest.raises(RecordingError, match=r"from 0.0 to 80.0 s.*from 5000.0 to 5080.0 s"):
        train(apart)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda r: r.crop(stop=6), {}, "Too little data.*at least 10 s"),
        (lambda r: r.crop(stop=0.1), {}, "too short"),
        (lambda r: r, {"targets": ["knee"]}, "no target knee.*shoulder, elbow"),
        (lambda r: r, {"targets": ["shoulder"]}, "never move"),
        (lambda r: r, {"channels": ["ch99"]}, "lacks the channels ch99"),
        (lambda r: r, {"lead_seconds": 150}, "in seconds"),
        (lambda r: replace(r, tracks=()), {"targets": None}, "holds no movement"),
        (lambda r: replace(r, samples=0 * r.samples), {}, "Every channel is bad"),
    ],
)
def test_refusals_name_the_cause(calibration, change, options, message):
    with pytest.raises(rtdecode.RtdecodeError, match=message):
        train(change(calibration), **options)


def test_slips_from_python_are_named(calibration, model):
    assert train(calibration, targets="wrist").targets == ("wrist",)
    with pytest.raises(InputError, match="read_recording"):
        train("a.xdf")
    with pytest.raises(InputError, match="load_model"):
        rtdecode.evaluate("a.rtd", calibration)


def test_a_recording_without_a_unit_is_not_mixed_with_one_that_has(calibration, unseen, model):
    metres = with_motion(
        unseen, lambda t: {"target": replace(t.target, unit=""), "values": t.values / 1e3}
    )
    with pytest.raises(RecordingError, match="`motion_unit`"):
        train([calibration, metres])
    assert "`motion_unit`" in rtdecode.evaluate(model, metres).caveats[0]
