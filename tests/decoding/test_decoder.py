import threading
import tracemalloc

import numpy as np
import pytest

import rtdecode
from rtdecode import Decoder
from rtdecode._core.errors import InputError, MismatchError
from support import assert_same_frames, changed, columns, decode, statuses_between, unlimited


def damaged(signal):
    """With a gap, a railed channel and a burst of NaN, so that every branch is taken."""
    samples, timestamps = signal
    samples[3000:4000, 1] = 32767
    samples[6000:6003] = np.nan
    timestamps[9000:] += 0.2
    return samples, timestamps


@pytest.mark.parametrize("seed", range(5))
def test_frames_do_not_depend_on_chunking(model, signal, seed):
    samples, timestamps = damaged(signal)
    sizes = np.random.default_rng(seed).choice(
        [0, 1, 7, 37, 161, 5000], 900, p=[0.2] * 4 + [0.195, 0.005]
    )
    cuts, decoder = np.cumsum(sizes), Decoder(model)
    chunks = zip(np.split(samples, cuts), np.split(timestamps, cuts), strict=True)
    found = columns([frame for chunk in chunks for frame in decoder.push(*chunk)])
    whole = decode(model, samples, timestamps)
    assert_same_frames(found, whole)
    np.testing.assert_array_equal(found.confidence, whole.confidence)


@pytest.mark.parametrize("seed", range(5))
def test_frames_never_depend_on_a_later_sample(model, signal, seed):
    rng = np.random.default_rng(seed)
    samples, timestamps = damaged(signal)
    before, cut = decode(model, samples, timestamps), rng.integers(1500, 11000)
    samples[cut:] = rng.normal(0, 1e3, samples[cut:].shape)
    timestamps[cut:] += 5
    after, n = decode(model, samples, timestamps), cut // 20
    np.testing.assert_array_equal(after.position[:n], before.position[:n])
    np.testing.assert_array_equal(after.status[:n], before.status[:n])
    assert after.status[n] != "ok"


def test_it_warms_up_at_the_mean_pose_and_then_follows_the_arm(model, signal, unseen):
    frames = decode(model, *signal)
    np.testing.assert_array_equal(frames.time, signal[1][19::20])
    assert statuses_between(frames, 0, 1.2) == {"warming_up"}
    assert statuses_between(frames, 1.25, 12) == {"ok"}
    np.testing.assert_allclose(frames.position[0], model.mapping.mean_pose, atol=50)
    assert rtdecode.evaluate(model, unseen).r > 0.8


def test_a_frame_that_is_not_ok_holds_the_last_good_position(model, signal):
    frames = decode(model, *damaged(signal))
    held = np.flatnonzero(frames.status != "ok")[1:]
    assert {"gap", "artefact"} <= set(frames.status[held])
    np.testing.assert_array_equal(frames.position[held], frames.position[held - 1])
    assert not frames.confidence[held].any()
    assert frames.confidence[frames.status == "ok"].min() > 0
    assert frames.confidence.max() <= 1


def test_changing_a_frame_does_not_change_the_decoder(model, signal):
    decoder = Decoder(model)
    frame = decoder.push(*signal)[-1]
    kept = frame.position.copy()
    frame.position[:] = 0
    np.testing.assert_array_equal(decoder.hold(0.0).position, kept)


def test_smoothing_delays_by_what_it_says(model, signal):
    model = unlimited(model)
    plain = decode(model, *signal).position
    smooth = decode(changed(model, "output", smoothing_seconds=0.2), *signal).position
    delays = np.arange(500)
    weights = (10 / 11) ** delays / 11
    assert weights @ delays * 0.02 == pytest.approx(0.2)
    np.testing.assert_allclose(smooth[-1], weights @ plain[::-1][:500])


def test_a_huge_chunk_needs_no_more_memory_than_its_frames(model, unseen):
    decoder = Decoder(model)
    decoder.push(unseen.samples[:2000], unseen.timestamps[:2000])
    tracemalloc.start()
    decoder.push(unseen.samples[2000:], unseen.timestamps[2000:])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < unseen.samples.nbytes / 3


def test_two_decoders_in_two_threads(model, signal):
    results = []
    threads = [
        threading.Thread(target=lambda: results.append(decode(model, *signal))) for _ in "ab"
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert_same_frames(*results)
    assert_same_frames(results[0], decode(model, *signal))


@pytest.mark.parametrize("rate", [200, 512, 586, 1375, 2048])
def test_any_rate_gives_fifty_frames_a_second(rate):
    recording = rtdecode.Simulation(50, 6, rate).recording()
    model = rtdecode.train(recording.crop(stop=40), "pls", targets=["wrist"], try_baseline=False)
    evaluation = rtdecode.evaluate(model, recording.crop(start=40))
    np.testing.assert_allclose(
        evaluation.decoded.time, 40.02 + np.arange(500) / 50, atol=1.01 / rate
    )
    assert evaluation.r > 0.3


def test_bad_arrays_are_refused_and_change_nothing(model, signal):
    (samples, timestamps), decoder = signal, Decoder(model)
    with pytest.raises(MismatchError, match=r"needs \(n, 24\)"):
        decoder.push(samples.T, timestamps)
    with pytest.raises(InputError, match="as many finite timestamps"):
        decoder.push(samples, timestamps[1:])
    with pytest.raises(InputError, match="as many finite timestamps"):
        decoder.push(samples, timestamps * np.nan)
    assert decoder.push([], []) == []
    assert_same_frames(columns(decoder.push(samples.tolist(), timestamps)), decode(model, *signal))


def test_low_confidence_goes_with_large_errors_on_unseen_data(model):
    evaluation = rtdecode.evaluate(model, rtdecode.Simulation(150, 24, seed=7).recording())
    ok = evaluation.decoded.status == "ok"
    errors = np.linalg.norm(evaluation.decoded.position - evaluation.recorded, axis=1)[ok]
    low, _, _, high = np.array_split(errors[np.argsort(evaluation.decoded.confidence[ok])], 4)
    assert low.mean() > 1.3 * high.mean()


def test_nothing_is_compiled_once_samples_arrive(model_path, unseen_path, spawn):
    code = f"""
import gc, numba, rtdecode
from rtdecode.decoding.decoder import compile_kernels
def compiled():
    kernels = [o for o in gc.get_objects() if isinstance(o, numba.core.dispatcher.Dispatcher)]
    return sum(len(kernel.signatures) for kernel in kernels)
model = rtdecode.load_model({str(model_path)!r})
recording = rtdecode.read_recording({str(unseen_path)!r})
samples, timestamps = recording.samples.copy(), recording.timestamps
samples[3000:4000, 1] = 0
samples[5000:15_000, 2] *= 1.5
samples[20_000:30_000, ::2] *= 0.7
samples[32_000:] = samples[32_000:, ::-1]
compile_kernels(model)
before = compiled()
rtdecode.Decoder(model).push(samples, timestamps)
print(before, compiled())
"""
    before, after = map(int, spawn("-c", code).communicate()[0].split())
    assert before == after > 5
