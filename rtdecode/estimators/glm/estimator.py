"""The low-rank tensor GLM as a scikit-learn estimator."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import count
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from rtdecode._core.arrays import Array
from rtdecode._core.errors import InputError
from rtdecode.estimators.base import TensorRegressor, as_blocks, as_samples, require_count
from rtdecode.estimators.glm.families import FAMILIES
from rtdecode.estimators.glm.penalties import NO_PENALTY, Penalty, PowerPenalty, TraceNorm
from rtdecode.estimators.glm.relaxation import Fit, Problem, SeparationError, bic, relax
from rtdecode.estimators.glm.structures import STRUCTURES, Rank, RankError, Structure
from rtdecode.estimators.tuning import blocked_folds

T = TypeVar("T")


class TensorGLM(TensorRegressor):
    """g(μ) = α + γᵀz + ⟨B, X⟩, where B has low rank.

    X is (samples, *modes), or a list of such arrays, each of which gets its own B. The entries of
    a tensor Y are fitted one by one. `predict` gives μ: for "binomial", a probability.

    Parameters
    ----------
    structure : "cp", "tucker" or "htucker"
    rank : a number; a tuple with one for each mode, except for "cp"; a list with one of those for
        each predictor; or "bic" or "cv", which try 1, 2, ... until the criterion gets worse
    family : "gaussian", "binomial" or "poisson", each with its canonical link
    penalty : `None`; "ridge", "lasso" or "power", on the factors; or "trace", on B's unfoldings
    strength : the penalty's weight, against minus the mean log-likelihood
    power : the exponent of the "power" penalty, above 0 and at most 2
    n_starts : the most starts; they end early once the best two have found the same B
    gap : rows left out beside each of the five contiguous folds of "cv"

    Attributes
    ----------
    coef_, intercept_, covariate_coef_ : B, α and γ
    factors_, core_ : a matrix for each mode, and the core that joins them (`None` for "cp")
    rank_, rank_scores_ : the rank used, and the criterion at each rank that was tried
    n_parameters_, bic_ : the effective number of parameters, α and γ included, and the BIC
    objective_ : the penalised mean loss after each sweep

    With several predictors, `coef_`, `factors_` and `core_` are lists. With several targets,
    every attribute is a list over those.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(300, 8, 6))
    >>> y = X[:, 2:4, 1:5].sum(axis=(1, 2))
    >>> TensorGLM("cp", rank=1).fit(X, y).coef_[2].round(2) + 0
    array([0., 1., 1., 1., 1., 0.])
    """

    def __init__(
        self,
        structure: str = "cp",
        rank: Rank | str | list[Rank] = 2,
        family: str = "gaussian",
        *,
        penalty: str | None = None,
        strength: float = 0.01,
        power: float = 1.0,
        n_starts: int = 3,
        max_sweeps: int = 500,
        tol: float = 1e-6,
        gap: int = 0,
        random_state: int | None = 0,
    ) -> None:
        self.structure = structure
        self.rank = rank
        self.family = family
        self.penalty = penalty
        self.strength = strength
        self.power = power
        self.n_starts = n_starts
        self.max_sweeps = max_sweeps
        self.tol = tol
        self.gap = gap
        self.random_state = random_state

    def fit(self, X: Any, Y: ArrayLike, covariates: ArrayLike | None = None) -> Self:
        require_count("n_starts", self.n_starts)
        require_count("max_sweeps", self.max_sweeps)
        self.is_multi_block_, blocks = as_blocks(X, len(np.atleast_1d(Y)))
        pairs = [self._training_pair(block, Y) for block in blocks]
        data = _Data(
            [x.astype(np.float64, copy=False) for x, _ in pairs],
            _with_ones(covariates, len(pairs[0][1])),
        )
        results = [self._fit_target(data, y) for y in pairs[0][1].T]
        self.linear_parts_ = [result.pop("linear") for result in results]
        for name in results[0]:
            values = [result[name] for result in results]
            setattr(self, name, values if self.y_shape_ else values[0])
        return self

    def predict(self, X: Any, covariates: ArrayLike | None = None) -> Array:
        check_is_fitted(self, "linear_parts_")
        blocks = [as_samples("X", x, min_ndim=2) for x in (X if self.is_multi_block_ else [X])]
        data = _Data(blocks, _with_ones(covariates, len(blocks[0])))
        tensors, free = self.linear_parts_[0]
        shapes, fitted = [x.shape[1:] for x in blocks], [B.shape for B in tensors]
        if (shapes, data.Z.shape[1]) != (fitted, len(free)):
            raise InputError(
                f"X has samples of shape {shapes} and {data.Z.shape[1] - 1} covariates, and the "
                f"fitted ones had {fitted} and {len(free) - 1}. Pass the same as to fit."
            )
        eta = np.column_stack([data.eta(*part) for part in self.linear_parts_])
        return FAMILIES[self.family].mean(eta).reshape(len(eta), *self.y_shape_)

    def _fit_target(self, data: "_Data", y: Array) -> dict[str, Any]:
        _one_of("family", self.family, FAMILIES).require_targets(y)
        problem = self._problem(data, y)
        rank = self.rank
        scores: dict[int, float] = {}
        if isinstance(rank, str):
            fits, scores = self._try_ranks(data, problem)
            fit = fits[rank := min(scores, key=lambda tried: scores[tried])]
        else:
            fit = self._relax(problem, self._structures(data, rank))
        if not fit.converged:
            warnings.warn(
                f"TensorGLM did not converge in {self.max_sweeps} sweeps. Raise max_sweeps or tol; "
                "a lower rank or a stronger penalty helps too.",
                ConvergenceWarning,
                stacklevel=4,
            )
        tensors, free = linear = data.uncentred(fit)
        terms = list(zip(fit.structures, fit.blocks, strict=True))
        by_block: dict[str, list[Any]] = {
            "coef_": tensors,
            "factors_": [blocks[: s.order] for s, blocks in terms],
            "core_": [s.core(blocks) if s.parts else None for s, blocks in terms],
        }
        return {name: v if self.is_multi_block_ else v[0] for name, v in by_block.items()} | {
            "linear": linear,
            "intercept_": float(free[0]),
            "covariate_coef_": free[1:],
            "rank_": rank,
            "rank_scores_": scores,
            "n_parameters_": fit.n_parameters,
            "bic_": bic(problem, fit),
            "objective_": np.array(fit.objective),
        }

    def _try_ranks(
        self, data: "_Data", problem: Problem
    ) -> tuple[dict[int, Fit], dict[int, float]]:
        criterion: Any = _one_of(
            "rank", str(self.rank), {"bic": bic, "cv": partial(self._held_out_loss, data)}
        )
        fits: dict[int, Fit] = {}
        scores: dict[int, float] = {}
        for rank in count(1):
            try:
                fits[rank] = self._relax(problem, self._structures(data, rank))
                scores[rank] = criterion(problem, fits[rank])
            except (RankError, SeparationError):
                if rank == 1:
                    raise
                break
            if rank > 1 and scores[rank] >= scores[rank - 1]:
                break
        return fits, scores

    def _held_out_loss(self, data: "_Data", problem: Problem, fit: Fit) -> float:
        y, total = problem.y, 0.0
        for train, test in blocked_folds(len(y), 5, self.gap):
            problem.family.require_targets(y[train])
            refit = self._relax(self._problem(part := data[train], y[train]), fit.structures)
            total += problem.family.loss(y[test], data[test].eta(*part.uncentred(refit))).sum()
        return total / len(y)

    def _problem(self, data: "_Data", y: Array) -> Problem:
        return Problem(data.centred, data.Z, y, FAMILIES[self.family], self._penalty())

    def _relax(self, problem: Problem, structures: Sequence[Structure]) -> Fit:
        rng = np.random.default_rng(self.random_state)
        return relax(problem, structures, self.n_starts, self.max_sweeps, self.tol, rng)

    def _structures(self, data: "_Data", rank: Any) -> list[Structure]:
        make = _one_of("structure", self.structure, STRUCTURES)
        ranks = (
            rank if self.is_multi_block_ and isinstance(rank, list) else [rank] * len(data.blocks)
        )
        if len(ranks) != len(data.blocks):
            raise InputError(
                f"Give one rank, or one for each of the {len(data.blocks)} predictors."
            )
        for each in (r for ranked in ranks for r in np.ravel(ranked).tolist()):
            require_count("rank", each)
        return [
            make(x.shape[1:], np.array(r).tolist()) for x, r in zip(data.blocks, ranks, strict=True)
        ]

    def _penalty(self) -> Penalty:
        if not (0 <= self.strength < np.inf and 0 < self.power <= 2):
            raise InputError("Use a strength of 0 or more, and a power above 0 and at most 2.")
        penalties = {
            "ridge": PowerPenalty(self.strength, 2.0),
            "lasso": PowerPenalty(self.strength, 1.0),
            "power": PowerPenalty(self.strength, float(self.power)),
            "trace": TraceNorm(self.strength),
        }
        return NO_PENALTY if self.penalty is None else _one_of("penalty", self.penalty, penalties)


@dataclass(frozen=True)
class _Data:
    """Predictors are centred for fitting, which changes α alone."""

    blocks: list[Array]
    Z: Array

    def __getitem__(self, rows: Array) -> "_Data":
        return _Data([x[rows] for x in self.blocks], self.Z[rows])

    @cached_property
    def centred(self) -> list[Array]:
        return [np.subtract(x, x.mean(axis=0), order="C") for x in self.blocks]

    def uncentred(self, fit: Fit) -> tuple[list[Array], Array]:
        free = fit.free.copy()
        free[0] -= sum(
            np.vdot(x.mean(axis=0), B) for x, B in zip(self.blocks, fit.tensors, strict=True)
        )
        return fit.tensors, free

    def eta(self, tensors: list[Array], free: Array) -> Array:
        terms = [np.tensordot(x, B, B.ndim) for x, B in zip(self.blocks, tensors, strict=True)]
        return np.asarray(self.Z @ free + sum(terms))


def _with_ones(covariates: ArrayLike | None, n: int) -> Array:
    z = np.empty((n, 0)) if covariates is None else as_samples("covariates", covariates, 1)
    if len(z) != n or z.ndim > 2:
        raise InputError(f"The covariates have shape {z.shape}. Pass them as ({n}, covariates).")
    return np.column_stack([np.ones(n), z])


def _one_of(setting: str, name: str, choices: Mapping[str, T]) -> T:
    if name not in choices:
        raise InputError(f"There is no {setting} {name!r}. Use one of {', '.join(choices)}.")
    return choices[name]
