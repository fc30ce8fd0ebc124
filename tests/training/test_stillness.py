from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

import rtdecode
from rtdecode._core.errors import InputError
from rtdecode.training.labels.stillness import is_noise


def jittered(recording, smoothed_over=1):
    shoulder, *others = recording.tracks
    noise = np.random.default_rng(0).normal(size=shoulder.values.shape)
    noise = ndimage.uniform_filter1d(noise, smoothed_over, axis=0)
    shoulder = replace(shoulder, values=shoulder.values + 0.1 * noise / noise.std())
    return replace(recording, tracks=(shoulder, *others))


def train(recording, **options):
    return rtdecode.train(recording, "pls", try_baseline=False, **options)


@pytest.mark.parametrize("smoothed_over", [1, 120])
def test_a_marker_with_only_noise_changes_no_score(calibration, unseen, smoothed_over):
    clean, noisy = train(calibration), train(jittered(calibration, smoothed_over))
    assert noisy.training.cv_r == pytest.approx(clean.training.cv_r, abs=1e-3)
    assert "noise in shoulder," in noisy.training.notes[0]
    expected = rtdecode.evaluate(clean, unseen)
    found = rtdecode.evaluate(noisy, jittered(unseen, smoothed_over))
    assert found.r == pytest.approx(expected.r, abs=1e-3)
    np.testing.assert_allclose(found.decoded.confidence, expected.decoded.confidence, atol=0.01)


def test_nothing_but_noise_is_refused(calibration):
    with pytest.raises(InputError, match="measurement noise"):
        train(jittered(calibration), targets=["shoulder"])


def test_tremor_and_brief_presses_are_not_noise():
    times, noise = np.arange(600) / 10, np.random.default_rng(0).normal(size=600)
    assert is_noise(noise, 0.1)
    assert not is_noise(noise + 2 * np.sin(2 * np.pi * 2.5 * times), 0.1)
    assert not is_noise(noise + 30 * (np.arange(600) % 97 == 0), 0.1)
