"""Weighing a model's old examples against new ones, by cross-validation on the new."""

from dataclasses import dataclass

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.progress import Progress
from rtdecode.estimators.tuning import blocked_folds
from rtdecode.estimators.weighted import RIDGE_STRENGTHS, fit_weighted
from rtdecode.model.model import Model
from rtdecode.predictors.base import Predictor
from rtdecode.training.examples import Examples
from rtdecode.training.relearning import Inheritance, Mix, squared_errors
from rtdecode.training.remembering import with_remembered

# Each factor on the old examples' weights, with what its error is multiplied by before they are
# compared. The folds of a short recording are more alike than the rest of the day will be, so
# they flatter forgetting, which must therefore win clearly.
OLD_WEIGHTS = {1.0: 1.03, 0.3: 1.0, 0.1: 1.05, 0.01: 1.4}
N_FOLDS = 3


@dataclass(frozen=True)
class Weighed:
    """`predictor` is fitted on all `examples`, old and then new, with their `weights`.

    `held_out` are the poses for the new ones. Neither the fit nor the choices behind a fold's
    poses saw that fold.
    """

    examples: Examples
    weights: Array
    predictor: Predictor
    old_weight: float
    mix: Mix
    held_out: Array


def weigh(model: Model, inheritance: Inheritance, new: Examples, progress: Progress) -> Weighed:
    pooled, old_weights = with_remembered(model.experience, new, model.alignment.usable)
    folds, n = blocked_folds(len(new.Y), N_FOLDS, new.gap), len(new.Y)
    factors = list(OLD_WEIGHTS) if model.experience else [1.0]

    tried: dict[tuple[float, Mix], Array] = {}
    for done, factor in enumerate(factors, start=1):
        refitted = np.empty_like(new.Y)
        for train, test in folds:
            weights = np.append(factor * old_weights, np.isin(np.arange(n), train))
            quick = fit_weighted(pooled.X, pooled.Y, weights, RIDGE_STRENGTHS[-1:])
            refitted[test] = new.X[test].collect(quick.predict)
        for mix, poses in inheritance.predictions(refitted, new).items():
            tried[factor, mix] = poses
        progress(done / len(factors))
    errors = {choice: squared_errors(poses, new.Y, pooled.Y) for choice, poses in tried.items()}

    def best_on(rows: Array) -> tuple[float, Mix]:
        return min(errors, key=lambda choice: OLD_WEIGHTS[choice[0]] * errors[choice][rows].mean())

    held_out = np.vstack([tried[best_on(train)][test] for train, test in folds])
    factor, mix = best_on(np.arange(n))
    weights = np.append(factor * old_weights, np.ones(n))
    return Weighed(
        pooled, weights, fit_weighted(pooled.X, pooled.Y, weights), factor, mix, held_out
    )
