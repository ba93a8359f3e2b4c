"""Makes the inputs of a row of statements.cpp again, and checks a result by its checksums. See trial.hpp."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .closeness import outputs
from .dialect import Dialect, NumPyDialect
from .peer import Array, Form

# What `fusel-bench --json statements` prints for a row.
Line = dict[str, Any]


def hashed(d: Dialect, count: int, seed: Any) -> Array:
    """Return 24 bits of a hash of each index. The integers are signed, as PyTorch cannot shift others."""

    def mixed(h: Array) -> Array:
        return ((h >> 16) & 0xFFFF) ^ h

    h = d.indices(count) + seed * 100000007
    return mixed(mixed(mixed(h) * 0x45D9F3B) * 0x45D9F3B) & 0xFFFFFF


def noise(d: Dialect, count: int, seed: Any, low: float, high: float) -> Array:
    """Spread those bits evenly over [low, high)."""
    return d.cast(hashed(d, count, seed), "float32") * ((high - low) * 2.0**-24) + low


def input_maker(d: Dialect, line: Line) -> Callable[[], list[Array]]:
    """Return a function that makes the row's inputs afresh, on the device."""

    def make(wanted: dict[str, Any], seed: Any) -> Array:
        count, low, high = math.prod(wanted["shape"]), wanted["low"], wanted["high"]
        if wanted["kind"] == "uniform":
            values = noise(d, count, seed, low, high)
        else:
            values = hashed(d, count, seed) % int(high - low) + int(low)
        if wanted["kind"] == "offsets":
            return d.cast(d.pad(values.cumsum(0), [(1, 0)]), wanted["type"])
        return d.cast(values, wanted["type"]).reshape(wanted["shape"])

    make_all = d.at_once(lambda first: [make(wanted, first + i) for i, wanted in enumerate(line["inputs"])])
    return lambda: list(make_all(1))


def require_sums(sums: Sequence[float], line: Line) -> None:
    """Raise ValueError unless these are the weighted sums in `line`."""
    for got, (want, norm) in zip(sums, line["checksums"], strict=True):
        if not abs(got - want) <= line["tolerance"] * norm:
            raise ValueError(f"the checksums differ: {got:.12g} and {want:.12g}, with a norm of {norm:.3g}")


def check_program(line: Line, result: NDArray[Any]) -> None:
    """Raise ValueError unless the mean square of a program's result is Fusel's."""
    require_sums([float(np.mean(result.astype(np.float64) ** 2))], line)


def check_by_differences(line: Line, function: Form, arguments: list[Any]) -> None:
    """Raise ValueError unless Fusel's gradient agrees with central differences of `function`, in double.

    The checksum of a gradient is the function's slope in the direction of the checksum's weights.
    """
    step = 1e-5
    wide = [a.astype(np.float64) if getattr(a, "dtype", None) == np.float32 else a for a in arguments]

    def slope(i: int) -> float:
        weights = noise(NumPyDialect(), wide[i].size, 0, -1, 1).reshape(wide[i].shape).astype(np.float64)
        above, below = (function(*wide[:i], wide[i] + h * weights, *wide[i + 1 :]) for h in (step, -step))
        return float(above - below) / (2 * step)

    require_sums([slope(i) for i in range(len(line["checksums"]))], line)


def check_result(d: Dialect, line: Line, result: Any) -> None:
    """Raise ValueError unless `result` agrees with Fusel's."""

    def weighted_sum(a: Array) -> Array:
        flat = d.cast(a, "float32").reshape(-1)
        return (flat * noise(d, len(flat), 0, -1, 1)).sum()

    require_sums([float(d.at_once(weighted_sum)(output)) for output in outputs(result)], line)
