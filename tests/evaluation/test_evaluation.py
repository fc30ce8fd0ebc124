from dataclasses import replace

import numpy as np
import pytest
from scipy import signal as dsp
from sklearn import metrics

import rtdecode
from rtdecode._core import scores


def smooth_noise(rng, shape):
    return dsp.lfilter([0.3], [1, -0.95], rng.normal(size=shape), axis=0)


def test_scores_match_their_definitions():
    rng = np.random.default_rng(0)
    y = rng.normal(10, 1, (200, 2))
    p = y + rng.normal(0.3, 1, y.shape)
    raw = {"multioutput": "raw_values"}
    np.testing.assert_allclose(scores.pearson_r(p, y), np.diag(np.corrcoef(p.T, y.T), 2))
    np.testing.assert_allclose(scores.centred_r2(p, y), metrics.r2_score(y, p, **raw))
    np.testing.assert_allclose(scores.rmse(p, y), metrics.root_mean_squared_error(y, p, **raw))
    np.testing.assert_allclose(scores.uncentred_q2(p, y), 1 - ((p - y) ** 2).sum(0) / (y**2).sum(0))


def test_chance_beside_a_real_link_is_the_95th_percentile_over_shifts():
    noise, y = smooth_noise(np.random.default_rng(0), (600, 2, 2)).transpose(1, 0, 2)
    p = y + noise
    shifted = [scores.mean_r(p, np.roll(y, shift, axis=0)) for shift in range(60, 540)]
    assert scores.chance_r(p, y) == pytest.approx(np.quantile(shifted, 0.95))


@pytest.mark.parametrize("delay", [-0.3, 0.2])
def test_lag_is_positive_when_decoding_trails(model, unseen, delay):
    earlier = tuple(replace(track, timestamps=track.timestamps - delay) for track in unseen.tracks)
    lags = [
        rtdecode.evaluate(model, r).lag_seconds for r in (unseen, replace(unseen, tracks=earlier))
    ]
    assert lags[1] - lags[0] == pytest.approx(delay, abs=0.021)


def test_frames_that_were_not_ok_count(model, unseen):
    samples = unseen.samples.copy()
    samples[10_000:30_000] = 0
    broken = rtdecode.evaluate(model, replace(unseen, samples=samples))
    assert broken.r < rtdecode.evaluate(model, unseen).r - 0.2
    assert any("of the frames were ok" in caveat for caveat in broken.caveats)
    assert any("intervals may be too narrow" in caveat for caveat in broken.caveats)


def test_training_data_is_recognised_by_its_content(model, calibration, unseen):
    renamed = replace(calibration.crop(33.3, 70), name="another")
    caveat = rtdecode.evaluate(model, renamed).caveats[0]
    assert "trained on about 100%" in caveat
    assert "with `start` and `stop`" in caveat
    assert rtdecode.evaluate(model, unseen).decoded.trained_on == 0
