"""No interruption or wrong shape reaches compiled code, which checks no index itself.

CI also runs this with NUMBA_BOUNDSCHECK=1, where an overrun raises and does not pass unseen.
"""

import sys
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest

import rtdecode
from rtdecode._core.errors import InputError, MismatchError
from rtdecode.decoding.front_end import FrontEnd
from rtdecode.kernels import KERNELS, make_kernel
from rtdecode.recordings.controls import Guidance
from rtdecode.training.learner import Learner, LearningSettings
from support import CHANNELS, assert_same_frames, changed, columns, decode


@contextmanager
def ctrl_c_at_line(number):
    """Raises `KeyboardInterrupt` once so many lines of rtdecode have run, and catches it."""
    lines, was_interrupted, tracer = iter(range(number)), [], sys.gettrace()

    def trace(frame, event, _):
        if not frame.f_globals.get("__name__", "").startswith("rtdecode."):
            return None
        if event == "line" and next(lines, None) is None:
            was_interrupted.append(True)
            raise KeyboardInterrupt
        return trace

    sys.settrace(trace)
    try:
        yield was_interrupted
    except KeyboardInterrupt:
        pass
    finally:
        sys.settrace(tracer)


def test_it_goes_on_after_a_ctrl_c_at_any_line_of_a_push(model, signal):
    """Each push has a masked channel, and ends a block."""
    samples, timestamps = signal
    samples[:, model.mapping.importance.channels.argmin()] = 0
    whole, n_interrupted = decode(model, samples, timestamps), 0
    for line in range(0, 600, 7):
        decoder = rtdecode.Decoder(model)
        decoder.push(samples[:1880], timestamps[:1880])
        with ctrl_c_at_line(line) as was_interrupted:
            decoder.push(samples[1880:1940], timestamps[1880:1940])
        n_interrupted += len(was_interrupted)
        rest = slice(decoder.n_samples, 3000)
        frames = decoder.push(samples[rest], timestamps[rest])
        assert (frames[-1].status, len(frames[-1].masked)) == ("ok", 1)
        np.testing.assert_allclose(frames[-1].position, whole.position[149], atol=0.01)
    assert 15 < n_interrupted < 85


def test_the_front_end_is_safe_if_no_block_is_ever_checked(model, signal, monkeypatch):
    monkeypatch.setattr(FrontEnd, "check", lambda self, hop: None)
    front_end = FrontEnd(model.recipe, model.alignment)
    cleaner = front_end.stages.blocks.cleaner
    assert max(cleaner.now.n_tapped for _ in front_end.push(*signal)) <= cleaner.taps.shape[1]


def test_after_a_ctrl_c_in_a_change_of_model_it_goes_on_whole_or_not_at_all(model, signal):
    signal, outcomes = (signal[0][:1500], signal[1][:1500]), set()
    whole = decode(model, *signal)
    for line in np.geomspace(10, 10**5, 40).astype(int):
        decoder = rtdecode.Decoder(model)
        with ctrl_c_at_line(line):
            decoder.set_model(model)
        try:
            assert_same_frames(columns(decoder.push(*signal)), whole)
            outcomes.add("whole")
        except InputError:
            with pytest.raises(InputError, match="interrupted while its model changed"):
                decoder.set_output(model.output)
            outcomes.add("not at all")
    assert len(outcomes) == 2


@pytest.mark.parametrize("checks", [{"block_seconds": 1.0}, {"window_blocks": 9}])
def test_a_model_with_other_blocks_of_hops_is_refused_and_the_old_one_goes_on(
    model, signal, checks
):
    decoder = rtdecode.Decoder(model)
    with pytest.raises(MismatchError, match=next(iter(checks))):
        decoder.set_model(changed(model, "recipe.rig_checks", **checks))
    with pytest.raises(InputError, match="no gate"):
        decoder.set_output(replace(model.output, gate=True))
    assert_same_frames(columns(decoder.push(*signal)), decode(model, *signal))


def test_a_predictor_refuses_tensors_of_another_shape(model):
    predictor, (n_channels, n_features, n_bins) = model.mapping.predictor, model.tensor_shape
    for shape in [(n_channels - 5, n_features, n_bins), (n_features, n_channels, n_bins), (3,)]:
        with pytest.raises(InputError, match=rf"shape of X.*\(n, {n_channels}, "):
            predictor.predict(np.zeros((4, *shape), np.float32))
        with pytest.raises(InputError, match="shape of the tensor"):
            predictor.predict_one(np.zeros(shape, np.float32))


@pytest.mark.parametrize("name", KERNELS)
def test_a_kernel_refuses_tensors_and_points_of_another_shape(name):
    kernel = make_kernel(name, (4, 3, 5))
    points = kernel.embed(np.random.default_rng(0).normal(size=(6, 4, 3, 5)))
    for call in (
        lambda: kernel.embed(np.ones((6, 3, 4, 5))),
        lambda: kernel.vector(points[:, 1:], points[0]),
        lambda: kernel.vector(points, points[0, 1:]),
    ):
        with pytest.raises(InputError, match="Pass an array of shape"):
            call()


def test_the_learner_and_the_guidance_refuse_other_shapes(model):
    learner, bins = Learner(model, LearningSettings()), np.zeros((5, *model.tensor_shape[1::-1]))
    with pytest.raises(InputError, match="shape of the bins"):
        learner.add(bins[..., 1:], np.zeros((5, 12)))
    with pytest.raises(InputError, match="shape of the poses"):
        learner.add(bins, np.zeros((5, 3)))
    with pytest.raises(InputError, match="shape of the target"):
        rtdecode.ReachTask(4, 1000, 2).decoder.guide(Guidance((0.0, 0.0, 0.0), 1.0))


@pytest.mark.parametrize(
    "samples",
    [[["a"] * CHANNELS] * 2, [["1"] * CHANNELS] * 2, [[0] * CHANNELS, [0]], [[1j] * CHANNELS] * 2],
    ids=["words", "digits", "ragged", "complex"],
)
def test_samples_that_are_not_numbers_are_named(model, samples):
    for push in (rtdecode.Decoder(model).push, rtdecode.ReachTask(CHANNELS, 1000).push):
        with pytest.raises(InputError, match="samples are not an array of real numbers"):
            push(samples, [0, 0.001])
        with pytest.raises(InputError, match="timestamps are not an array of real numbers"):
            push(np.zeros((2, CHANNELS)), ["now", "later"])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: rtdecode.ReachTask(10**9, 1000), "1 to 8192 can be decoded"),
        (lambda: rtdecode.ReachTask(2.5, 1000), "Give a list of names"),
        (lambda: rtdecode.ReachTask(["a", "b"], "fast"), "Give it as a number"),
        (lambda: rtdecode.FeatureSettings(reference=np.eye(4)), "median, mean, none"),
    ],
)
def test_impossible_settings_are_named(make, message):
    with pytest.raises(InputError, match=message):
        make()


def test_a_slow_potential_with_a_drift_of_millivolts_trains_and_decodes(calibration, tmp_path):
    samples = calibration.samples.copy()
    samples[:, 3] += 3000 * np.sin(2 * np.pi * np.arange(len(samples)) / 25_000)
    drifting, features = (
        replace(calibration, samples=samples),
        rtdecode.FeatureSettings(blocks=["slow_potential"]),
    )
    model = rtdecode.train(drifting, "pls", features=features, try_baseline=False)
    assert np.abs(model.mapping.imputer.loadings).max() > 1000
    rtdecode.save_model(model, tmp_path / "drift.rtd")
    frames = rtdecode.decode(rtdecode.load_model(tmp_path / "drift.rtd"), drifting)
    assert (frames.status == "ok").mean() > 0.9
