"""Training's short cuts, each against the slow and obvious way."""

import numpy as np
import pytest

import rtdecode
from rtdecode._core.progress import no_progress, no_stages
from rtdecode._core.rows import Rows
from rtdecode.checks.factor_model import conditional_mean, each_from_the_others, imputer_for
from rtdecode.decoding.confidence import BandLevels, levels_of, measure_levels, take_levels
from rtdecode.estimators.projected import LIVE
from rtdecode.estimators.tuning import Split, tune
from rtdecode.predictors.linear import LinearMap
from rtdecode.training.examples import collect_examples
from rtdecode.training.importance import _with_each_replaced
from rtdecode.training.labels.coupling import whitened
from rtdecode.training.trainer import Options, Trainer


def test_imputing_every_channel_at_once_is_masking_each_in_turn():
    rng = np.random.default_rng(0)
    bins = (rng.normal(size=(200, 3, 7)) + 2 * rng.normal(size=(200, 3, 1))).astype(np.float32)
    imputer = imputer_for(Rows.of(bins.mT[..., None] + 3))
    each = [conditional_mean(imputer, np.arange(7) == c)(bins) for c in range(7)]
    np.testing.assert_allclose(each_from_the_others(imputer, bins), np.dstack(each), atol=1e-3)


@pytest.mark.parametrize("is_projected", [True, False])
@pytest.mark.parametrize("axis", [1, 2, 3])
def test_replacing_a_slice_in_the_traces_is_replacing_it_in_the_tensor(axis, is_projected):
    X, other = np.random.default_rng(0).normal(size=(2, 150, 7, 3, 4)).astype(np.float32)
    Y = X[:, 2:4, 1].sum(axis=2, dtype=float)
    predictor = tune(LIVE, Rows.of(X), Y, Split.blocked(150, 0)).predictor
    if not is_projected:
        predictor = LinearMap(other[0, ..., None], np.zeros(1))
    found = list(_with_each_replaced(predictor, X, other, axis))
    for poses, is_replaced in zip(found, np.eye(X.shape[axis], dtype=bool), strict=True):
        changed = np.where(is_replaced.reshape(-1, *[1] * (3 - axis)), other, X)
        np.testing.assert_allclose(poses, predictor.predict(changed), atol=0.02)


@pytest.mark.parametrize("n_columns", [20, 150])
def test_whitened_rows_have_the_inner_products_of_a_direct_solution(n_columns):
    values = np.random.default_rng(0).normal(size=(60, n_columns)).astype(np.float32)
    values[10:20] = 0
    system = values.T @ values / 60 + 0.5 * np.eye(n_columns)
    found = whitened(values)
    assert found.shape[1] == min(60, n_columns)
    expected = values @ np.linalg.solve(system, values.T)
    np.testing.assert_allclose(found @ found.T, expected, atol=0.1)


def test_trainings_band_levels_are_those_of_the_hop():
    bins = np.random.default_rng(0).normal(size=(30, 6, 5)).astype(np.float32)
    levels, bands = BandLevels.of(slice(1, 4), 10), slice(1, 4)
    for number in range(21):
        take_levels(levels, bins[number], number % 10)
    measure_levels(levels, 20 % 10, 1)
    np.testing.assert_allclose(levels_of(bins, np.array([20]), 10, bands)[0], levels.means, 0, 1e-6)


def test_a_baseline_taken_from_the_bins_is_nearly_the_real_one():
    recording = rtdecode.Simulation(30, 8, 200.0).recording()
    trainer = Trainer.prepare(recording, Options(try_baseline=False), no_stages)
    examples, alignment = trainer.examples, trainer.survey.alignment
    real = collect_examples(
        trainer.recordings,
        examples.recipe.with_baseline(10),
        alignment,
        trainer.target_spec,
        no_progress,
    )
    found, expected, without = (
        each.X[-100:].collect(np.copy) for each in (examples.less_baseline(10), real, examples)
    )
    assert np.abs(found - expected).mean() < 0.25 * np.abs(without - expected).mean()
