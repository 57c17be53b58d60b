"""Array-likes as checked arrays of floats."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy import ndarray

from ..limits import MAX_MAGNITUDE, MAX_VALUES

_MAX_EXACT = 2**53  # floats below this hold every whole number


def are_whole(values: ndarray) -> bool:
    """Whether integers can stand for all of these floats."""
    return bool(((values == values.round()) & (abs(values) < _MAX_EXACT)).all())


def as_numbers(x: Any, what: str = "data") -> ndarray:
    """A float copy of any array-like, with NaN for its missing values."""
    if hasattr(x, "__len__") and getattr(x, "ndim", None) != 0 and len(x) > MAX_VALUES:
        raise ValueError(f"The {what} have {len(x):,} values, past the limit of {MAX_VALUES:,}.")
    try:
        array = np.asanyarray(x)
    except ValueError:
        raise ValueError(
            f"The {what} must be an array of numbers, but their rows differ in length."
        ) from None
    if array.dtype.kind == "O" and array.ndim:
        import pandas as pd

        missing = pd.isna(array)
        for value in array[~missing]:
            if isinstance(value, str | bytes) or not hasattr(value, "__float__"):
                raise TypeError(f"The {what} must be real numbers, but hold {value!r}.")
        array = np.where(missing, np.nan, array)
    elif array.dtype.kind not in "biuf":
        kind = {"U": "text", "S": "text", "O": type(x).__name__}.get(array.dtype.kind, array.dtype)
        raise TypeError(f"The {what} must be an array of real numbers, not {kind}.")
    return np.ma.filled(array.astype(float, order="C"), np.nan)


def check_values(x: Any, event_shape: tuple[int, ...] = (), what: str = "data") -> ndarray:
    """A float array of values that are finite or missing."""
    values = as_numbers(x, what)
    if not event_shape and values.shape[1:] == (1,):
        values = values[:, 0]
    if values.ndim == 0 or values.shape[1:] != event_shape:
        wanted = f"of shape (n, {event_shape[0]})" if event_shape else "one-dimensional"
        raise ValueError(f"The {what} must be {wanted}, but have shape {values.shape}.")
    if (is_huge := np.abs(values) > MAX_MAGNITUDE).any():
        row = np.argwhere(is_huge)[0, 0]
        is_infinite = np.isinf(values[row]).any()
        cause = "infinite" if is_infinite else f"beyond the limit of ±{MAX_MAGNITUDE:g}"
        raise ValueError(f"The value at row {row} of the {what} is {cause}.")
    return values


def drop_missing(columns: Mapping[str, ndarray], nan_policy: str) -> ndarray:
    """The rows that are complete, in columns that are named as a message would call them."""
    if nan_policy not in ("raise", "omit"):
        raise ValueError(f"nan_policy must be 'raise' or 'omit', not {nan_policy!r}.")
    first, n = next((what, len(values)) for what, values in columns.items())
    is_complete = np.ones(n, bool)
    for what, values in columns.items():
        if len(values) != n:
            raise ValueError(f"The {first} have {n:,} rows, but the {what} have {len(values):,}.")
        missing = np.isnan(values).any(axis=tuple(range(1, values.ndim)))
        if nan_policy == "raise" and missing.any():
            raise ValueError(
                f"The {what} have {missing.sum()} missing (NaN) value(s), "
                f'the first at row {missing.argmax()}; pass nan_policy="omit" to drop them.'
            )
        is_complete &= ~missing
    return np.flatnonzero(is_complete)


def check_data(
    x: Any, nan_policy: str = "raise", event_shape: tuple[int, ...] = (), fewest: int = 2
) -> ndarray:
    """Values without covariates, less any that are missing."""
    values = check_values(x, event_shape)
    values = values[drop_missing({"data": values}, nan_policy)]
    if len(values) < fewest:
        raise ValueError(f"Too few values: the least is {fewest}, and the data have {len(values)}.")
    return values
