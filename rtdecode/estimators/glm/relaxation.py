"""Block relaxation for g(μ) = α + γᵀz + Σ_t ⟨B_t, X_t⟩.

With all other blocks fixed this is an ordinary GLM in one block. A sweep gives each block a
Newton step, which is halved until it does not raise the objective.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import expit, logit
from tensorly import unfold

from rtdecode._core.arrays import Array
from rtdecode._core.errors import InputError
from rtdecode.estimators.glm.penalties import Penalty, PowerPenalty
from rtdecode.estimators.glm.structures import Structure

_TRIAL_SWEEPS = 6  # for each start, before the starts are compared
_SAME_OPTIMUM = 0.02  # two tensors within this relative distance count as the same solution
_MOST_HALVINGS = 20

# Heuristics for a start. No theory gives their exact values.
_START_SPREAD = 0.3  # of η, relative to y's for a Gaussian; small, so that no link saturates
_START_RIDGE = 0.3  # the first penalty, relative to the weighted variance of the starting η
_LAST_RIDGE_SHARE = 0.01  # of that ridge, in the last sweep of the start
START_SWEEPS = 8


@dataclass(frozen=True)
class Distribution:
    """`mean` is b′, the inverse of `link`, and `variance` is b″ as a function of the mean."""

    name: str
    lowest: float
    highest: float
    loss: Callable[[Array, Array], Array]  # minus the log-likelihood, of y and η
    mean: Callable[[Array], Array]
    link: Callable[[Array], Array]
    variance: Callable[[Array], Array]

    def require_targets(self, y: Array) -> None:
        if y.min() < self.lowest or y.max() > self.highest:
            raise InputError(
                f"The {self.name} family needs targets from {self.lowest:g} to {self.highest:g}, "
                f"and these run from {y.min():g} to {y.max():g}. Recode them, or change family."
            )
        if y.mean() in (self.lowest, self.highest):
            raise InputError(
                f"Every target is {abs(y[0]):g}, so there is nothing to fit. Add others."
            )


def _exp(eta: Array) -> Array:
    return np.asarray(np.exp(np.minimum(eta, 300)))


GAUSSIAN = Distribution(
    "gaussian",
    -np.inf,
    np.inf,
    lambda y, eta: (y - eta) ** 2 / 2,
    np.asarray,
    np.asarray,
    np.ones_like,
)
BINOMIAL = Distribution(
    "binomial",
    0,
    1,
    lambda y, eta: np.logaddexp(0, eta) - y * eta,
    expit,
    logit,
    lambda p: p * (1 - p),
)
POISSON = Distribution(
    "poisson", 0, np.inf, lambda y, eta: _exp(eta) - y * eta, _exp, np.log, np.asarray
)

FAMILIES = {family.name: family for family in (GAUSSIAN, BINOMIAL, POISSON)}


class SeparationError(InputError):
    """The classes can be told apart without error, so no finite coefficients are best."""


@dataclass(frozen=True)
class Problem:
    """`terms[t]` is the centred X_t in C order, and `Z` is a column of ones, then z."""

    terms: Sequence[Array]
    Z: Array
    y: Array
    family: Distribution
    penalty: Penalty


@dataclass
class Fit:
    """`objective` is the mean loss plus the penalty, after each sweep."""

    structures: Sequence[Structure]
    blocks: list[list[Array]]
    free: Array  # α and γ
    by_term: Array  # ⟨B_t, X_t⟩ as (terms, samples)
    objective: list[float] = field(default_factory=list)
    converged: bool = False

    @property
    def tensors(self) -> list[Array]:
        return [s.tensor(blocks) for s, blocks in zip(self.structures, self.blocks, strict=True)]

    @property
    def n_parameters(self) -> int:
        return len(self.free) + sum(structure.n_parameters for structure in self.structures)

    def eta(self, problem: Problem) -> Array:
        return np.asarray(problem.Z @ self.free + self.by_term.sum(axis=0))


def relax(
    problem: Problem,
    structures: Sequence[Structure],
    n_starts: int,
    max_sweeps: int,
    tol: float,
    rng: np.random.Generator,
) -> Fit:
    """Try starts for a few sweeps each, until the best two agree. Run the best to convergence."""
    fits: list[Fit] = []
    for i in range(n_starts):
        fits.append(fit := start(problem, structures, rng, informed=i == 0))
        run(problem, fit, min(_TRIAL_SWEEPS, max_sweeps), tol)
        fits.sort(key=lambda fit: fit.objective[-1])
        if i and all(map(_alike, fits[0].tensors, fits[1].tensors)):
            break
    run(problem, fits[0], max_sweeps, tol)
    return fits[0]


def _alike(B: Array, other: Array) -> bool:
    return bool(np.linalg.norm(B - other) <= _SAME_OPTIMUM * np.linalg.norm(B))


def start(
    problem: Problem,
    structures: Sequence[Structure],
    rng: np.random.Generator,
    informed: bool,
    n_sweeps: int = START_SWEEPS,
) -> Fit:
    """Start from random blocks, or if `informed` from the gradient at B = 0.

    The first sweeps run under a decaying ridge. Without it they fit noise through factors that are
    still wrong, and end in a poor local minimum. The problem's own penalty plays no part.
    """
    y, family = problem.y, problem.family
    residual, free = y - y.mean(), np.zeros(problem.Z.shape[1])
    free[0] = family.link(np.mean(y, keepdims=True))[0]
    spread = (float(residual.std()) or 1.0) if family is GAUSSIAN else 1.0
    fit = Fit(structures, [], free, np.zeros((len(structures), len(y))))
    ridges = []
    for t, (structure, X) in enumerate(zip(structures, problem.terms, strict=True)):
        blocks = [rng.normal(size=shape) for shape in structure.block_shapes]
        if informed:
            gradient = np.tensordot(residual.astype(X.dtype), X, 1)
            for d in range(structure.order):
                matrix = unfold(gradient, d)
                leading = np.linalg.eigh(matrix @ matrix.T).eigenvectors[:, ::-1]
                blocks[d][:, : len(leading)] = leading[:, : structure.edges[d]]
        eta = structure.design(blocks, 0, X) @ blocks[0].ravel()
        scale = _START_SPREAD * spread / (eta.std() or 1)
        blocks[0] *= scale
        fit.by_term[t] = eta * scale
        fit.blocks.append(PowerPenalty(0.0).balance(blocks))
        ridges.append(
            fit.by_term[t].var()
            * family.variance(np.mean(y, keepdims=True))[0]
            / PowerPenalty(1.0).value(structure, fit.blocks[t])
        )
    for share in np.geomspace(1, _LAST_RIDGE_SHARE, n_sweeps):
        _sweep(replace(problem, penalty=PowerPenalty(_START_RIDGE * share * min(ridges))), fit)
    return fit


def run(problem: Problem, fit: Fit, max_sweeps: int, tol: float) -> None:
    """Sweep until the fit converges, or has had `max_sweeps` since its start."""
    null_eta = problem.family.link(np.full_like(problem.y, problem.y.mean()))
    at_null = problem.family.loss(problem.y, null_eta).mean()
    while len(fit.objective) < max_sweeps and not fit.converged:
        fit.objective.append(_sweep(problem, fit))
        if len(fit.objective) > 1:
            gain, last = fit.objective[-2] - fit.objective[-1], fit.objective[-1]
            scale = last + 1e-8 * at_null if problem.family is GAUSSIAN else 1.0
            fit.converged = gain <= tol * scale
        if problem.family is BINOMIAL and not problem.penalty.strength:
            _require_overlap(problem.y, fit.eta(problem))


def _sweep(problem: Problem, fit: Fit) -> float:
    for t, structure in enumerate(fit.structures):
        _update(problem, fit, t, 0, problem.terms[t])
        reduced = structure.reduced(fit.blocks[t], problem.terms[t])
        for index in range(1, len(fit.blocks[t])):
            _update(problem, fit, t, index, reduced)
        fit.blocks[t] = problem.penalty.balance(fit.blocks[t])
    penalties = sum(map(problem.penalty.value, fit.structures, fit.blocks))
    return float(problem.family.loss(problem.y, fit.eta(problem)).mean() + penalties)


def _update(problem: Problem, fit: Fit, t: int, index: int, X: Array) -> None:
    """Update one block, with α and γ. Those are not penalised, so they are projected out first."""
    family, penalty, Z, y = problem.family, problem.penalty, problem.Z, problem.y
    structure, blocks, eta = fit.structures[t], fit.blocks[t], fit.eta(problem)
    design, mean = structure.design(blocks, index, X), family.mean(eta)
    root = np.sqrt((family.variance(mean) + 1e-12) / len(y))
    A, F, slope = design * root[:, None], Z * root[:, None], (mean - y) / len(y) / root
    free_inverse = np.linalg.pinv(F.T @ F, hermitian=True)
    A -= F @ (through_free := free_inverse @ (F.T @ A))
    step = penalty.step(A.T @ A, A.T @ slope, structure, blocks, index)
    free_step = -free_inverse @ (F.T @ slope) - through_free @ step
    term_change, free_change = design @ step, Z @ free_step

    before = family.loss(y, eta).mean() + penalty.value(structure, blocks)
    for length in 0.5 ** np.arange(_MOST_HALVINGS):
        moved = blocks[index] + length * step.reshape(blocks[index].shape)
        tried = [*blocks[:index], moved, *blocks[index + 1 :]]
        loss = family.loss(y, eta + length * (term_change + free_change)).mean()
        if loss + penalty.value(structure, tried) <= before:
            fit.blocks[t], fit.free = tried, fit.free + length * free_step
            fit.by_term[t] += length * term_change
            return


def _require_overlap(y: Array, eta: Array) -> None:
    if np.isin(y, (0, 1)).all() and ((eta > 0) == y).all():
        raise SeparationError(
            "The classes are separable: the model tells every training sample apart, so its "
            'coefficients would grow for ever. Add a penalty, such as penalty="ridge", or lower '
            "the rank."
        )


def bic(problem: Problem, fit: Fit) -> float:
    """−2 log L + p·log n, with the effective number of parameters p.

    A Gaussian's variance is estimated on n − p degrees of freedom. Over n, it would reward a
    model for merely having nearly as many parameters as there are samples.
    """
    n, p = len(problem.y), fit.n_parameters
    twice_loss = 2 * float(problem.family.loss(problem.y, fit.eta(problem)).sum())
    if problem.family is GAUSSIAN:
        exact = 1e-12 * problem.y.var() + 1e-300
        twice_loss = n * math.log(twice_loss / (n - p) + exact) if p < n else math.inf
    return twice_loss + p * math.log(n)
