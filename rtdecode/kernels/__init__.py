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
    "make_kernel",
]

KERNELS = ("linear", "gaussian", "chordal", "skl", "exponential")


def make_kernel(name: str, shape: tuple[int, ...], rank: int = 3, shrinkage: float = 0.1) -> Kernel:
    """The kernel of that name, with widths of 1."""
    if name not in KERNELS:
        raise InputError(f"There is no kernel {name!r}. Use one of {', '.join(KERNELS)}.")
    if name == "linear":
        return LinearKernel(shape)
    if name == "gaussian":
        return GaussianKernel(shape, np.ones(1))
    if name == "exponential":
        return ExponentialKernel(shape, np.ones(1))
    if sum(length > 1 for length in shape) < 2:
        raise InputError(
            f"The {name} kernel compares matrices or higher tensors, and a sample has shape "
            f"{shape}. Keep its modes apart, or use the gaussian kernel."
        )
    if name == "chordal":
        return ChordalKernel(shape, np.ones(1), rank)
    return SklKernel(shape, np.ones(len(shape)), shrinkage)
