"""The tensor GLM: rank recovery, speed beside tensorly, and structures and penalties compared."""

import argparse
import time
import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from tensorly.regression import CPRegressor, TuckerRegressor
from threadpoolctl import threadpool_limits

from common import print_table, shared_tool
from rtdecode import TensorGLM
from rtdecode._core.scores import mean_r, standardised

STRENGTHS = {None: [0], "ridge": [0.003, 0.03], "lasso": [0.001, 0.01], "trace": [0.003, 0.03]}


def cross(size=64):
    B, arm, span = (
        np.zeros((size, size)),
        slice(size * 7 // 16, size * 9 // 16),
        slice(size * 3 // 16, size * 13 // 16),
    )
    B[arm, span] = B[span, arm] = 1
    return B


def disc(size):
    axis = np.linspace(-1, 1, size)
    return (axis[:, None] ** 2 + axis**2 < 0.4).astype(float)


def two_boxes():
    B = np.zeros((6, 6, 6, 6))
    B[:3, :3, :2, :2] = B[2:5, 3:, 3:5, 2:5] = 1
    return B


def planted(B, n, seed, n_covariates=0):
    rng = np.random.default_rng(seed)
    X, z = rng.normal(size=(n, *B.shape)), rng.normal(size=(n, n_covariates))
    return X, np.tensordot(X, B, B.ndim) + z.sum(axis=1) + rng.normal(size=n), z


def error(found, B):
    return np.sqrt(np.mean((found - B) ** 2))


def recovery():
    fits = [TensorGLM(rank="bic").fit(*planted(cross(), 500, seed, 5)) for seed in range(10)]
    print("Ranks by BIC:", [fit.rank_ for fit in fits])
    print("RMSE:", " ".join(f"{error(fit.coef_, cross()):.4f}" for fit in fits), "\n")


def beside_tensorly():
    contenders = {
        "`TensorGLM` cp": lambda X, y, seed: TensorGLM("cp", 2).fit(X, y).coef_,
        "`CPRegressor`": lambda X, y, seed: (
            CPRegressor(2, random_state=seed, verbose=0).fit(X, y).weight_tensor_
        ),
        "`TensorGLM` tucker": lambda X, y, seed: TensorGLM("tucker", 2).fit(X, y).coef_,
        "`TuckerRegressor`": lambda X, y, seed: (
            TuckerRegressor([2, 2], random_state=seed, verbose=0).fit(X, y).weight_tensor_
        ),
    }
    results = {name: [] for name in contenders}
    for seed in range(10):
        X, y, _ = planted(cross(), 500, seed)
        for name, fit in contenders.items():
            start = time.perf_counter()
            results[name].append((error(fit(X, y, seed), cross()), time.perf_counter() - start))
    rows = []
    for name, runs in results.items():
        errors, seconds = np.transpose(runs)
        rows.append(
            [name, f"{np.median(seconds):.2f}", f"{np.median(errors):.4f}", f"{errors.max():.4f}"]
        )
    print_table(["Cross, ten seeds", "Median s", "Median RMSE", "Worst RMSE"], rows)


def tuned(structure, penalty, rank, X, Y, **settings):
    """With the strength that does best on the last quarter of the training part."""
    models = [
        TensorGLM(structure, rank, penalty=penalty, strength=s, **settings)
        for s in STRENGTHS[penalty]
    ]
    n = len(X) * 3 // 4
    if len(models) > 1:
        models.sort(key=lambda model: -model.fit(X[: n - 20], Y[: n - 20]).score(X[n:], Y[n:]))
    return models[0].fit(X, Y)


def grid(header, cells):
    rows = [[s, p or "none", *cells(s, p)] for s in ("cp", "tucker", "htucker") for p in STRENGTHS]
    print_table(["Structure", "Penalty", *header], rows)


def shapes():
    cases = [(cross(32), 2, 300), (disc(32), 3, 400), (two_boxes(), 2, 300)]

    def cells(structure, penalty):
        fits = [
            tuned(structure, penalty, rank, *planted(B, n, 0)[:2], max_sweeps=50)
            for B, rank, n in cases
        ]
        return [f"{error(fit.coef_, B):.3f}" for fit, (B, *_) in zip(fits, cases, strict=True)]

    grid(["Cross, RMSE", "Disc, RMSE", "4-D boxes, RMSE"], cells)


def real():
    module = shared_tool("real_tasks")
    tasks = [module.fingers(1), module.fingers(2), module.grip()]

    def cells(structure, penalty):
        fits = [
            tuned(structure, penalty, 2, X, standardised(Y), n_starts=1, max_sweeps=8)
            for X, Y, *_ in tasks
        ]
        return [
            f"{mean_r(fit.predict(task[2]), task[3]):.3f}"
            for fit, task in zip(fits, tasks, strict=True)
        ]

    grid(["Fingers 1, r", "Fingers 2, r", "Grip, r"], cells)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (recovery, beside_tensorly, shapes, real)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", default=",".join(parts))
    warnings.simplefilter("ignore", ConvergenceWarning)  # the grids stop early on purpose
    with threadpool_limits(1):
        for name in parser.parse_args().parts.split(","):
            parts[name]()
