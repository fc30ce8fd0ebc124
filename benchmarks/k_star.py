"""The paper's kernels on whole 64 × 10 × 10 tensors: one new tensor against the stored points."""

import numpy as np
from threadpoolctl import threadpool_limits

from common import milliseconds, print_table, timed
from rtdecode.kernels import make_kernel
from rtdecode.kernels.base import unfold
from rtdecode.predictors.expansion import embed

POINTS, SHAPE, ROUNDS = 6000, (64, 10, 10), 10


def numpy_skl(X, kernel):
    """The textbook formula, with every stored covariance and its inverse kept."""

    def gaussians(tensors):
        for mode, d in enumerate(SHAPE):
            observations = unfold(tensors, mode)
            mean = observations.mean(axis=2)
            centred = observations - mean[..., None]
            covariance = centred @ centred.mT / centred.shape[2]
            ridge = (
                np.trace(covariance, axis1=1, axis2=2)[:, None, None] / d * np.eye(d, dtype="f4")
            )
            covariance = 0.9 * covariance + 0.1 * ridge
            yield mean, covariance, np.linalg.inv(covariance)

    stored = list(gaussians(X))

    def k_star(x):
        exponent = 0
        for rate, (mean, cov, inverse), new in zip(
            kernel.rates, stored, gaussians(x[None]), strict=True
        ):
            shift = mean - new[0]
            traces = np.tensordot(inverse, new[1][0]) + np.tensordot(cov, new[2][0])
            spread = ((inverse @ shift[..., None])[..., 0] + shift @ new[2][0]) * shift
            exponent -= rate * ((traces + spread.sum(axis=1)) / 2 - mean.shape[1])
        return np.exp(exponent)

    return k_star


def numpy_chordal(X, kernel):
    def bases(tensors):
        return [
            np.linalg.svd(unfold(tensors, m), full_matrices=False).Vh[:, :3].copy()
            for m in range(3)
        ]

    stored = bases(X)

    def k_star(x):
        pairs = zip(stored, bases(x[None]), strict=True)
        overlap = sum(np.square(V @ v[0].T).sum(axis=(1, 2)) for V, v in pairs)
        return np.exp(-kernel.rates[0] * (18 - 2 * overlap))

    return k_star


def race(name, plain, X, new):
    kernel = make_kernel(name, SHAPE)
    points = embed(kernel, X, np.dtype(np.float32))
    kernel = kernel.with_typical_widths(points)
    queries = kernel.embed(new).astype(np.float32)

    def ours(x):
        return kernel.vector(points, kernel.embed(x[None])[0].astype(np.float32))

    slow = plain(X, kernel)
    np.testing.assert_allclose(ours(new[0]), slow(new[0]), rtol=2e-3)
    contenders = {
        f"float32 matrix-vector product, {points.nbytes / 1e6:.0f} MB": (
            points.__matmul__,
            queries,
        ),
        f"{name} k*, embedding included": (ours, new),
        f"{name} k* in NumPy": (slow, new[:5]),
    }
    seconds = {label: [] for label in contenders}
    for _ in range(ROUNDS):
        for label, (step, items) in contenders.items():
            seconds[label].extend(timed(step, items))
    limit = np.median(next(iter(seconds.values())))
    return [[k, *milliseconds(v), f"{np.median(v) / limit:.2f}"] for k, v in seconds.items()]


def main():
    X = np.random.default_rng(0).standard_normal((POINTS + 30, *SHAPE), np.float32)
    with threadpool_limits(1):
        rows = race("skl", numpy_skl, X[30:], X[:30]) + race(
            "chordal", numpy_chordal, X[30:], X[:30]
        )
    print_table([f"{POINTS} stored points", "Median, ms", "p99, ms", "Times the product"], rows)


if __name__ == "__main__":
    main()
