"""Users' arrays and flags, checked and copied for compiled code."""

from typing import Any

import numpy as np

from parlour.core.errors import ParlourError, quote

from .engine import stepping
from .engine.records import Array


def check_flag(name: str, value: Any) -> bool:
    if not isinstance(value, int | np.integer | np.bool_ | None):
        raise ParlourError(f"{name} must be true or false, not {quote(value)}")
    return bool(value)


def whole_numbers(values: Any) -> Array | None:
    """A copy, which no other thread can change after it is checked."""
    try:
        array = np.asarray(values)
    except (TypeError, ValueError, RuntimeError):  # Ragged, or a tensor that NumPy cannot read.
        return None
    fits = array.ndim == 1 and (array.dtype.kind in "iu" or not len(array))
    return array.astype(np.int64) if fits else None


def check_indices(what: str, values: Any, bound: int, distinct: bool = False) -> Array:
    array = whole_numbers(values)
    if array is None or (order := stepping.order_of(array, bound)) == stepping.OUT_OF_RANGE:
        raise ParlourError(f"{what} must be a list of whole numbers from 0 to {bound - 1}")
    if distinct and order == stepping.UNORDERED and np.bincount(array).max() > 1:
        raise ParlourError(f"{what} must not repeat")
    return array


def check_chances(what: str, values: Any, shape: tuple[int, ...]) -> Array:
    try:
        array = np.array(values, float)
    except (TypeError, ValueError, RuntimeError, OverflowError):
        array = np.empty(0)
    if array.shape != shape or not ((array >= 0) & (array <= 1)).all():
        raise ParlourError(f"{what} must be chances from 0 to 1, of shape {shape}")
    return array
