"""The array type of our annotations, and helpers for arrays of any kind."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rtdecode._core.errors import InputError

Array = NDArray[Any]


def require_shape(name: str, value: ArrayLike, shape: tuple[int | None, ...]) -> None:
    """Compiled code checks no index, so call this before it. In `shape`, `None` is any length."""
    found = np.shape(value)
    if len(found) != len(shape) or any(
        n not in (None, m) for n, m in zip(shape, found, strict=True)
    ):
        wanted = str(shape).replace("None", "n")
        raise InputError(f"The shape of {name} is {found}. Pass an array of shape {wanted}.")


def as_numbers(name: str, values: ArrayLike, dtype: type[np.floating]) -> Array:
    """Contiguous, as compiled code takes them. A value too large for `dtype` becomes infinite."""
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"their type is {array.dtype}")
        with np.errstate(over="ignore"):
            return np.ascontiguousarray(array, dtype)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"The {name} are not an array of real numbers ({str(error).rstrip('.')}). Pass "
            "numbers, with the same count in every row."
        ) from error


def aligned_zeros(*shape: int) -> Array:
    """float32 zeros that start on a 64-byte cache line, because loads across lines are slow."""
    size = math.prod(shape)
    roomy = np.zeros(size + 16, np.float32)
    return roomy[-roomy.ctypes.data % 64 // 4 :][:size].reshape(shape)


def row_blocks(n_rows: int, values_per_row: int) -> list[slice]:
    """Slices of about two million values each, for work on arrays too large to copy whole."""
    step = max(1, 2**21 // max(values_per_row, 1))
    return [slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step)]


def evenly_spaced(n_rows: int, most: int) -> Array:
    """The indices of at most `most` rows, spread from the first to the last."""
    return np.linspace(0, n_rows - 1, min(n_rows, most)).astype(int)


def drawn_by_weight(weights: Array, n: int) -> Array:
    """`n` rows in order, some of them repeated, at even steps of the cumulative weight."""
    cumulative = np.cumsum(weights)
    return np.asarray(np.searchsorted(cumulative, (np.arange(n) + 0.5) / n * cumulative[-1]))
