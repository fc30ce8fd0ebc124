"""Tensor GLMs as methods for `train`: a low-rank map for each coordinate."""

from copy import deepcopy
from dataclasses import replace
from functools import cache, partial

import numpy as np
from tensorly import unfold

from rtdecode._core.arrays import Array
from rtdecode._core.rows import Rows
from rtdecode.estimators.glm.penalties import NO_PENALTY, PowerPenalty
from rtdecode.estimators.glm.relaxation import (
    GAUSSIAN,
    START_SWEEPS,
    Distribution,
    Fit,
    Problem,
    run,
    start,
)
from rtdecode.estimators.glm.structures import STRUCTURES, RankError, Structure
from rtdecode.estimators.methods import SLOW_FOLD_ROWS
from rtdecode.estimators.tuning import Candidates, Family, Method, rows_that_fit
from rtdecode.predictors.linear import FactoredMap

RANKS = (1, 3)
PENALTIES = {
    "ridge 0.001": PowerPenalty(0.001),
    "ridge 0.01": PowerPenalty(0.01),
    "lasso 0.003": PowerPenalty(0.003, power=1),
    "lasso 0.015": PowerPenalty(0.015, power=1),
}

_START_SWEEPS, _SWEEPS, _TOLERANCE = 3, 6, 1e-3  # few and loose, since tuning fits many candidates


def glm_method(name: str) -> Method:
    """The method that tunes the rank and penalty of a Gaussian GLM with this structure."""
    return Method(
        partial(_candidates, name),
        max_rows=rows_that_fit,
        has_components=False,
        max_fold_rows=SLOW_FOLD_ROWS,
    )


def fit_maps(
    X: Array, Y: Array, structure: Structure, family: Distribution, ridge: float
) -> FactoredMap:
    """Fit the linear predictor η of each column of Y. X is in C order and roughly centred."""
    return _finished(_started(X, Y, structure, family, START_SWEEPS), PowerPenalty(ridge))


def _started(
    X: Array, Y: Array, structure: Structure, family: Distribution, n_sweeps: int
) -> list[tuple[Problem, Fit]]:
    """A start for each column, which serves every penalty."""
    ones, rng = np.ones((len(Y), 1)), np.random.default_rng(0)
    started = []
    for y in Y.T:
        rows = slice(None) if y.any() else slice(2)  # two rows are enough to fit zeros
        problem = Problem([X[rows]], ones[rows], y[rows], family, NO_PENALTY)
        started.append((problem, start(problem, [structure], rng, True, n_sweeps)))
    return started


def _finished(started: list[tuple[Problem, Fit]], penalty: PowerPenalty) -> FactoredMap:
    fits = [deepcopy(fit) for _, fit in started]
    for (problem, _), fit in zip(started, fits, strict=True):
        run(replace(problem, penalty=penalty), fit, _SWEEPS, _TOLERANCE)
    return FactoredMap(
        np.stack([fit.tensors[0] for fit in fits], axis=-1).astype(np.float32),
        np.array([fit.free[0] for fit in fits]),
        tuple(map(np.array, zip(*map(_readable_factors, fits), strict=True))),
    )


def _candidates(name: str, X: Rows, Y: Array) -> Candidates:
    tensors = X.collect(lambda block: block)

    @cache
    def started(structure: Structure) -> list[tuple[Problem, Fit]]:
        return _started(tensors, Y, structure, GAUSSIAN, _START_SWEEPS)

    def fit(structure: Structure, penalty: PowerPenalty) -> Family[FactoredMap]:
        return Family(_finished(started(structure), penalty), np.eye(Y.shape[1]))

    for rank in RANKS:
        try:
            structure = STRUCTURES[name](X.shape, rank)
        except RankError:
            return
        for words, penalty in PENALTIES.items():
            yield f"rank {rank}, {words}", partial(fit, structure, penalty)


def _readable_factors(fit: Fit) -> list[Array]:
    """Factors for display: columns of unit length, in order of falling weight.

    With a core the factors are only defined up to a change of basis, so B's singular vectors are
    used. Signs are moved to the first mode, where they say whether a channel raises or lowers η.
    """
    structure, blocks, B = fit.structures[0], fit.blocks[0], fit.tensors[0]
    if structure.parts:
        vectors = [np.linalg.svd(unfold(B, d), full_matrices=False).U for d in range(B.ndim)]
        factors = [U[:, :rank] for U, rank in zip(vectors, structure.edges, strict=False)]
    else:
        norms = np.array([np.linalg.norm(block, axis=0) for block in blocks]) + 1e-100
        order = np.argsort(-norms.prod(axis=0))
        factors = [(block / norm)[:, order] for block, norm in zip(blocks, norms, strict=True)]
    others = [f * np.sign(f[np.abs(f).argmax(axis=0), range(f.shape[1])]) for f in factors[1:]]
    signs = []
    for r, column in enumerate(factors[0].T):
        weight = B
        for factor in [column[:, None], *others]:
            weight = np.tensordot(factor[:, min(r, factor.shape[1] - 1)], weight, 1)
        signs.append(np.sign(weight) or 1)
    return [factors[0] * signs, *others]
