"""scikit-learn's input checks, for tensors of any order and with this package's errors."""

from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import assert_all_finite, check_array

from rtdecode._core.arrays import Array
from rtdecode._core.errors import InputError


class InputTypeError(InputError, TypeError):
    """Input of the wrong type, for which scikit-learn's convention is a `TypeError`."""


@contextmanager
def as_input_error(advice: str) -> Iterator[None]:
    """Turn scikit-learn's errors into ours. Their message names the cause, and `advice` follows."""
    try:
        yield
    except (TypeError, ValueError) as error:
        kind = InputTypeError if isinstance(error, TypeError) else InputError
        raise kind(f"{str(error).rstrip().removesuffix('.')}. {advice}") from error


def as_samples(name: str, values: ArrayLike, min_ndim: int) -> Array:
    """A finite array of shape (n_samples, *modes). float32 and float64 arrays are not copied."""
    with as_input_error(f"Pass {name} as a dense array of real numbers, (samples, *modes)."):
        array: Array = check_array(
            values,
            dtype=[np.float64, np.float32],
            ensure_2d=False,
            allow_nd=True,
            ensure_all_finite=False,
            input_name=name,
        )
    if array.ndim < min_ndim or array.size == 0:
        raise InputError(f"{name} has shape {array.shape}. Reshape your data to (samples, *modes).")
    with as_input_error("Leave those samples out."):
        assert_all_finite(array, input_name=name)
    return array


def as_blocks(X: Any) -> list[Array]:
    """Each of a list of predictors, as in `as_samples`. They must have the same length."""
    if not isinstance(X, list | tuple):
        raise InputError("X is not a list. Pass a list with an array for each predictor.")
    blocks = [as_samples("X", x, min_ndim=2) for x in X]
    if len({len(x) for x in blocks}) != 1:
        raise InputError(
            f"The predictors in X have {[len(x) for x in blocks]} samples. "
            "Give each the same number."
        )
    return blocks


def is_list_of_predictors(X: Any, n_samples: int) -> bool:
    """A list with one item for each sample is a single predictor."""
    if not isinstance(X, list | tuple) or len(X) == n_samples:
        return False
    with as_input_error("Pass each predictor in X as an array, (samples, *modes)."):
        return all(np.ndim(x) > 1 for x in X)


def require_count(name: str, value: object, least: int = 1) -> None:
    """Raise unless the setting `name` is a whole number of at least `least`."""
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} is {value!r}. Use a whole number, {least} or more.")
