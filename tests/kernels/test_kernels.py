from dataclasses import replace

import numpy as np
import pytest

from rtdecode._core.errors import InputError
from rtdecode.kernels import KERNELS, make_kernel
from rtdecode.kernels.reduced import AnchoredChordalKernel, ReducedSklKernel


def unfoldings(x):
    return [np.moveaxis(x, m, 0).reshape(x.shape[m], -1) for m in range(x.ndim)]


def textbook_skl(x, y, widths, shrinkage, targets=(None,) * 9):
    def gaussian(observations, target):
        covariance = np.atleast_2d(np.cov(observations, bias=True))
        if target is None:
            target = np.eye(len(covariance)) * np.trace(covariance) / len(covariance)
        return observations.mean(axis=1), (1 - shrinkage) * covariance + shrinkage * target

    def kl(p, q):
        inverse, shift = np.linalg.inv(q[1]), q[0] - p[0]
        volumes = np.linalg.slogdet(q[1])[1] - np.linalg.slogdet(p[1])[1]
        return (np.trace(inverse @ p[1]) + shift @ inverse @ shift - len(shift) + volumes) / 2

    k = 1.0
    for a, b, width, target in zip(unfoldings(x), unfoldings(y), widths, targets, strict=False):
        p, q = gaussian(a, target), gaussian(b, target)
        k *= np.exp(-(kl(p, q) + kl(q, p)) / (2 * width**2))
    return k


def projector_chordal(x, y, width, rank):
    k = 1.0
    for a, b in zip(unfoldings(x), unfoldings(y), strict=True):
        r = min(rank, a.shape[0], a.shape[1] - 1)
        v, w = np.linalg.svd(a).Vh[:r].T, np.linalg.svd(b).Vh[:r].T
        k *= np.exp(-np.sum((v @ v.T - w @ w.T) ** 2) / (2 * width**2))
    return k


def compare(kernel, X, slow, rtol=1e-7):
    points = kernel.embed(X)
    expected = [[slow(a, b) for b in X] for a in X]
    np.testing.assert_allclose(kernel.matrix(points, points), expected, rtol=rtol, atol=1e-12)


@pytest.mark.parametrize(
    ("shape", "shrinkage"), [((4, 5, 6), 0.0), ((4, 5, 6), 0.2), ((30, 3, 2), 0.1), ((3, 7), 0.1)]
)
def test_skl_is_the_textbook_formula(shape, shrinkage):
    rng = np.random.default_rng(0)
    X, widths = rng.normal(2, 1, (6, *shape)), rng.uniform(2, 9, len(shape))
    kernel = replace(make_kernel("skl", shape, shrinkage=shrinkage), widths=widths)
    compare(kernel, X, lambda a, b: textbook_skl(a, b, widths, shrinkage))


@pytest.mark.parametrize("shape", [(4, 5, 6), (30, 3, 2), (2, 7), (2, 3, 2, 3)])
@pytest.mark.parametrize("rank", [1, 3])
def test_chordal_is_the_distance_between_projectors(shape, rank):
    X = np.random.default_rng(0).normal(size=(6, *shape))
    kernel = replace(make_kernel("chordal", shape, rank), widths=np.array([1.7]))
    compare(kernel, X, lambda a, b: projector_chordal(a, b, 1.7, rank))


@pytest.mark.parametrize("shape", [(5, 3, 12), (5, 1, 4), (1, 2, 1)])
def test_reduced_skl_is_the_textbook_formula_with_trainings_covariances(shape):
    X, widths = np.random.default_rng(0).normal(1, 1, (6, *shape)), np.array([1.0, 2.0, 0.7])
    kernel, targets = replace(ReducedSklKernel.of(X, 0.6), widths=widths), []
    for mode in range(3):
        mean = np.mean([np.atleast_2d(np.cov(unfoldings(x)[mode], bias=True)) for x in X], axis=0)
        variance = np.trace(mean) / len(mean) or np.square(X).mean()
        targets.append(mean + 3 * variance * np.eye(len(mean)))
    compare(kernel, X, lambda a, b: textbook_skl(a, b, widths, 0.6, targets), rtol=1e-4)


@pytest.mark.parametrize("shape", [(5, 3, 12), (5, 1, 4), (1, 2, 1)])
def test_anchored_chordal_is_the_distance_between_projectors(shape):
    def slow(x, y):
        k = 1.0
        for pair in zip(unfoldings(x), unfoldings(y), strict=True):
            rows = [np.hstack([a, 2.5 * np.eye(len(a))]) for a in pair]
            v, w = (np.linalg.svd(a, full_matrices=False).Vh.T for a in rows)
            k *= np.exp(-np.sum((v @ v.T - w @ w.T) ** 2) / 18)
        return k

    X = np.random.default_rng(0).normal(size=(6, *shape))
    compare(AnchoredChordalKernel(shape, np.array([3.0]), 2.5), X, slow, rtol=1e-4)


def test_only_with_an_anchor_does_the_chordal_kernel_see_amplitude_and_sign():
    x = np.random.default_rng(0).normal(size=(5, 3, 4))
    for kernel, is_blind in [
        (make_kernel("chordal", x.shape), True),
        (AnchoredChordalKernel(x.shape, np.ones(1), 5.0), False),
    ]:
        points = kernel.embed(np.stack([x, 2 * x, -x]))
        assert ((kernel.matrix(points[:1], points[1:]) > 0.999) == is_blind).all()


def test_flat_kernels():
    X = np.random.default_rng(0).normal(size=(6, 3, 4))
    compare(make_kernel("linear", (3, 4)), X, lambda a, b: np.sum(a * b))
    gaussian = replace(make_kernel("gaussian", (3, 4)), widths=np.array([3.0]))
    compare(gaussian, X, lambda a, b: np.exp(-np.sum((a - b) ** 2) / 18))
    exponential = replace(make_kernel("exponential", (3, 4)), widths=np.array([3.0]))
    compare(exponential, X, lambda a, b: np.exp(-np.linalg.norm(a - b) / np.sqrt(18)))


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-9), (np.float32, 1e-4)])
@pytest.mark.parametrize("seed", range(3))
def test_compiled_k_star_is_a_row_of_the_matrix(name, dtype, tolerance, seed):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.integers(2, 12, 3).tolist())
    kernel = make_kernel(name, shape)
    points = kernel.embed(rng.normal(size=(rng.integers(5, 40), *shape)))
    if name != "linear":
        kernel = kernel.with_typical_widths(points)
    expected = kernel.matrix(points[1:], points[:1])[:, 0]
    found = kernel.vector(points[1:].astype(dtype), points[0].astype(dtype))
    np.testing.assert_allclose(found, expected, atol=tolerance * np.abs(expected).max())


@pytest.mark.parametrize("name", KERNELS)
def test_a_constant_tensor_gives_finite_values(name):
    kernel = make_kernel(name, (4, 3, 2))
    points = kernel.embed(np.stack([np.zeros((4, 3, 2)), np.arange(24.0).reshape(4, 3, 2)]))
    assert np.isfinite(kernel.matrix(points, points)).all()


def test_errors_say_what_to_do():
    with pytest.raises(InputError, match="linear, gaussian, chordal, skl"):
        make_kernel("rbf", (3, 3))
    with pytest.raises(InputError, match="use the gaussian kernel"):
        make_kernel("skl", (9,))
    with pytest.raises(InputError, match="shrinkage above 0"):
        make_kernel("skl", (100, 10, 10), shrinkage=0)
