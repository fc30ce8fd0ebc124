"""The four kernels for tensors in section 3.1 of the KTPLS paper, and an exponential one."""

import numpy as np

from rtdecode._core.errors import InputError
from rtdecode.kernels.base import DistanceKernel, Kernel
from rtdecode.kernels.chordal import ChordalKernel
from rtdecode.kernels.flat import ExponentialKernel, GaussianKernel, LinearKernel
from rtdecode.kernels.skl import SklKernel

__all__ = [
    "KERNELS",
    "ChordalKernel",
    "DistanceKernel",
    "ExponentialKernel",
    "GaussianKernel",
    "Kernel",
    "LinearKernel",
    "SklKernel",
    "is_tensor",
    "make_kernel",
]

KERNELS = ("linear", "gaussian", "chordal", "skl", "exponential")


def is_tensor(shape: tuple[int, ...]) -> bool:
    """Whether a sample has two or more modes longer than 1, as "skl" and "chordal" need."""
    return sum(length > 1 for length in shape) >= 2


def make_kernel(name: str, shape: tuple[int, ...], rank: int = 3, shrinkage: float = 0.1) -> Kernel:
    """Make a kernel by name, with widths of 1.

    Parameters
    ----------
    name : str
        One of `KERNELS`.
    shape : tuple of int
        The shape of one sample.
    rank : int, default=3
        How many singular vectors of each mode the chordal kernel compares.
    shrinkage : float, default=0.1
        How far the sKL kernel moves each covariance towards the identity, from 0 to 1.

    Returns
    -------
    Kernel
    """
    if name not in KERNELS:
        raise InputError(f"There is no kernel {name!r}. Use one of {', '.join(KERNELS)}.")
    if name == "linear":
        return LinearKernel(shape)
    if name == "gaussian":
        return GaussianKernel(shape, np.ones(1))
    if name == "exponential":
        return ExponentialKernel(shape, np.ones(1))
    if not is_tensor(shape):
        raise InputError(
            f"The {name} kernel compares matrices or higher tensors, and a sample has shape "
            f"{shape}. Pass the samples without flattening them, or use the gaussian kernel."
        )
    if name == "chordal":
        return ChordalKernel(shape, np.ones(1), rank)
    return SklKernel(shape, np.ones(len(shape)), shrinkage)
