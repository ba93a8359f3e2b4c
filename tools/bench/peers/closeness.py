"""When a result counts as right."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray


def outputs(result: Any) -> tuple[Any, ...]:
    """Treat one result like several."""
    return result if isinstance(result, tuple) else (result,)


def largest(function: Callable[..., Any], *arrays: NDArray[Any]) -> Any:
    """Return the largest size of an elementwise result, in pieces that stay in the cache."""
    pieces = zip(*(np.array_split(a.ravel(), a.size // 2**16 + 1) for a in arrays), strict=True)
    return np.max([np.abs(function(*piece)).max() for piece in pieces])


def require_close(got: NDArray[Any], want: NDArray[Any], tolerance: float, part: Any = ...) -> None:
    """Raise ValueError unless the error in `part` is within `tolerance` of the largest element."""
    if got.shape != want.shape:
        raise ValueError(f"wrong result: shape {got.shape}, expected {want.shape}")
    difference = largest(np.subtract, got[part], want[part])
    error = difference / largest(np.asarray, want)
    if not error <= tolerance:
        raise ValueError(f"wrong result: relative error {error:.2g} exceeds {tolerance:.2g}")
