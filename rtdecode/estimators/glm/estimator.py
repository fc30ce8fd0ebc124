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
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from rtdecode._core.arrays import Array
from rtdecode._core.errors import InputError
from rtdecode.estimators.base import TensorRegressor, mean_r2
from rtdecode.estimators.glm.penalties import NO_PENALTY, Penalty, PowerPenalty, TraceNorm
from rtdecode.estimators.glm.relaxation import FAMILIES, Fit, Problem, SeparationError, bic, relax
from rtdecode.estimators.glm.structures import STRUCTURES, Rank, RankError, Structure
from rtdecode.estimators.tuning import blocked_folds
from rtdecode.estimators.validation import as_samples, require_count
from rtdecode.kernels import is_tensor

T = TypeVar("T")

DEFAULT_RANK = 2
N_FOLDS = 5


class TensorGLM(TensorRegressor):
    """A generalised linear model g(μ) = α + γᵀz + ⟨B, X⟩, where the tensor B has low rank.

    X may be a list of predictors, each of which gets its own B. The entries of a tensor y are
    fitted one by one. It is a regressor in every family: `predict` gives the mean μ.

    Parameters
    ----------
    structure : {"cp", "tucker", "htucker"}, default="cp"
        The low-rank form of B.
    rank : int, tuple, list, "bic" or "cv", optional
        A number; a tuple with one for each mode, except for "cp"; or a list with one of those for
        each predictor. "bic" and "cv" try 1, 2, ... until the criterion gets worse. By default 2,
        or 1 for plain vectors, where that is full rank and gives an ordinary GLM.
    family : {"gaussian", "binomial", "poisson"}, default="gaussian"
        The distribution of y, with its canonical link g.
    penalty : {"ridge", "lasso", "power", "trace"}, optional
        "trace" acts on B's unfoldings, and the others on its factors and cores.
    strength : float, default=0.01
        The penalty's weight, against minus the mean log-likelihood.
    power : float, default=1.0
        The exponent of the "power" penalty, above 0 and at most 2.
    n_starts : int, default=3
        The most initialisations to try. No more are tried once the best two reach the same B.
    max_sweeps : int, default=500
        The most sweeps of block relaxation. A sweep updates each factor and core once.
    tol : float, default=1e-6
        Fitting stops once a sweep lowers the objective by less than this. For "gaussian" it is
        relative to the objective.
    gap : int, default=0
        Rows left out on each side of the five contiguous folds of `rank="cv"`.
    random_state : int or None, default=0
        The seed of the initialisations.

    Attributes
    ----------
    coef_ : array of shape (*x_modes)
        B.
    intercept_ : float
        α.
    covariate_coef_ : array of shape (n_covariates,)
        γ.
    factors_ : list of arrays of shape (mode_length, mode_rank)
        One for each mode.
    core_ : array of shape (*mode_ranks), or None for "cp"
        The core that joins the factors.
    rank_ : int, tuple or list
        The rank that was used.
    rank_scores_ : dict of int to float
        For "bic" and "cv", the criterion at each rank that was tried.
    n_parameters_ : int
        The effective number of parameters, α and γ included.
    bic_ : float
    objective_ : array of shape (n_sweeps,)
        The penalised mean loss after each sweep.
    classes_ : array of shape (2,)
        For "binomial" only: 0 and 1, in the order of `predict_proba`'s columns.
    n_features_in_ : int
        The length of X's first mode. Not set if X is a list.

    Notes
    -----
    With several predictors, `coef_`, `factors_` and `core_` are lists over those. If y has more
    than one dimension, every attribute but `n_features_in_` is a list over its entries.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(300, 8, 6))
    >>> y = X[:, 2:4, 1:5].sum(axis=(1, 2))
    >>> TensorGLM("cp", rank=1).fit(X, y).coef_[2].round(2) + 0
    array([0., 1., 1., 1., 1., 0.])
    """

    _takes_several_blocks = True

    def __init__(
        self,
        structure: str = "cp",
        rank: Rank | str | list[Rank] | None = None,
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

    def fit(self, X: Any, y: ArrayLike, covariates: ArrayLike | None = None) -> Self:
        """Maximise the penalised likelihood by block relaxation.

        Parameters
        ----------
        X : array of shape (n_samples, *x_modes), or a list of such arrays
            The arrays of a list may differ in their modes.
        y : array of shape (n_samples, *y_modes)
            From 0 to 1 for "binomial", and 0 or more for "poisson".
        covariates : array of shape (n_samples, n_covariates), optional
            z, whose coefficients are not penalised.

        Returns
        -------
        self
        """
        require_count("n_starts", self.n_starts)
        require_count("max_sweeps", self.max_sweeps)
        blocks, targets = self._training_data(X, y)
        data = _Data(
            [x.astype(np.float64, copy=False) for x in blocks], _with_ones(covariates, len(targets))
        )
        results = [self._fit_target(data, column) for column in targets.T]
        self.__dict__.pop("classes_", None)  # an earlier fit may have been binomial
        self.linear_parts_ = [result.pop("linear") for result in results]
        for name in results[0]:
            values = [result[name] for result in results]
            setattr(self, name, values if self.y_shape_ else values[0])
        return self

    def predict(self, X: Any, covariates: ArrayLike | None = None) -> Array:
        """Predict the mean μ: for "binomial", the probability of a 1.

        Parameters
        ----------
        X : array of shape (n_samples, *x_modes)
            With the modes that were fitted. After a fit on a list of arrays, a list like it.
        covariates : array of shape (n_samples, n_covariates), optional
            Needed if they were given to `fit`.

        Returns
        -------
        array of shape (n_samples, *y_modes)
        """
        check_is_fitted(self, "linear_parts_")
        blocks = self._new_blocks(X)
        data = _Data(blocks, _with_ones(covariates, len(blocks[0])))
        _, free = self.linear_parts_[0]
        if data.Z.shape[1] != len(free):
            raise InputError(
                f"There are {data.Z.shape[1] - 1} covariates, and the fit had {len(free) - 1}. "
                "Pass the same `covariates` as to fit."
            )
        eta = np.column_stack([data.eta(*part) for part in self.linear_parts_])
        return FAMILIES[self.family].mean(eta).reshape(len(eta), *self.y_shape_)

    @available_if(lambda self: self.family == "binomial")  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any, covariates: ArrayLike | None = None) -> Array | list[Array]:
        """Predict the probability of each class. Only the binomial family has this method.

        Parameters
        ----------
        X : array of shape (n_samples, *x_modes)
            As for `predict`.
        covariates : array of shape (n_samples, n_covariates), optional

        Returns
        -------
        array of shape (n_samples, 2)
            The probabilities of 0 and of 1. If y had more than one dimension, a list with such
            an array for each of its entries.
        """
        mean = self.predict(X, covariates)
        by_target = [np.column_stack([1 - p, p]) for p in mean.reshape(len(mean), -1).T]
        return by_target if self.y_shape_ else by_target[0]

    def score(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        covariates: ArrayLike | None = None,
    ) -> float:
        """Score the predicted means by R², in every family.

        Parameters
        ----------
        X : array of shape (n_samples, *x_modes)
            As for `predict`.
        y : array of shape (n_samples, *y_modes)
        sample_weight : array of shape (n_samples,), optional
        covariates : array of shape (n_samples, n_covariates), optional

        Returns
        -------
        float
            The mean R² over the entries of the target tensor.
        """
        return mean_r2(y, self.predict(X, covariates), sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.family in ("binomial", "poisson")
        return tags

    def _fit_target(self, data: "_Data", y: Array) -> dict[str, Any]:
        _one_of("family", self.family, FAMILIES).require_targets(y)
        problem = self._problem(data, y)
        rank = self._default_rank() if self.rank is None else self.rank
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
        result = {name: v if self.is_multi_block_ else v[0] for name, v in by_block.items()}
        if self.family == "binomial":
            result["classes_"] = np.array([0, 1])
        return result | {
            "linear": linear,
            "intercept_": float(free[0]),
            "covariate_coef_": free[1:],
            "rank_": rank,
            "rank_scores_": scores,
            "n_parameters_": fit.n_parameters,
            "bic_": bic(problem, fit),
            "objective_": np.array(fit.objective),
        }

    def _default_rank(self) -> Rank | list[Rank]:
        ranks: list[Rank] = [DEFAULT_RANK if is_tensor(s) else 1 for s in self.block_shapes_]
        return ranks[0] if len(set(ranks)) == 1 else ranks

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
        for train, test in blocked_folds(len(y), N_FOLDS, self.gap):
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
    """The predictors, and Z: ones, then the covariates. Centring the predictors changes only α."""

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
