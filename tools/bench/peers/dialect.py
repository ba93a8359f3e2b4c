"""What the array libraries spell differently, so that each port is written once."""

from collections.abc import Callable
from types import ModuleType
from typing import Any, TypeVar

import numpy as np

from .peer import Array, Form

State = TypeVar("State")
# The border before and after each axis.
Widths = list[tuple[int, int]]


class Dialect:
    """CuPy's spelling. The other libraries override parts of it."""

    # Whether each new shape in a loop would be compiled again.
    compiles = False

    def __init__(self, xp: ModuleType) -> None:
        self.xp = xp

    def fused(self, function: Form) -> Form:
        """Mark a function that has no loop, for a compiler that would unroll one."""
        return function

    def at_once(self, function: Form) -> Form:
        """Mark a function that is not timed, for a library that would else compile each operation of it."""
        return function

    def cast(self, a: Array, dtype: str) -> Array:
        """Convert to the type that NumPy names so."""
        return a.astype(dtype)

    def indices(self, count: int) -> Array:
        """Return a range of 32-bit integers on the device."""
        return self.xp.arange(count, dtype=self.xp.int32)

    def normal_like(self, a: Array, *stream: Any) -> Array:
        """Draw from the standard normal distribution. Draws from different streams are independent."""
        return self.xp.random.default_rng([*stream, 0]).standard_normal(a.shape, a.dtype)

    def rsqrt(self, a: Array) -> Array:
        """Return the reciprocal of the square root."""
        return a**-0.5

    def pad(self, a: Array, widths: Widths) -> Array:
        """Add a border of zeros."""
        return self.xp.pad(a, widths)

    def pad_edges(self, a: Array, widths: Widths) -> Array:
        """Add a border that repeats the edges of a matrix."""
        return self.xp.pad(a, widths, "edge")

    def add_rows(self, a: Array, indices: Array, rows: Array) -> Array:
        """Return `a` after each of `rows` is added at its index."""
        self.xp.add.at(a, indices, rows)
        return a

    def copy(self, a: Array) -> Array:
        """Return an array that may be written."""
        return a.copy()

    def zeros(self, shape: Any, dtype: Any) -> Array:
        """Return zeros on the device."""
        return self.xp.zeros(shape, dtype)

    def arange(self, count: int) -> Array:
        """Return a range of doubles on the device."""
        return self.xp.arange(count, dtype=self.xp.float64)

    def assign(self, a: Array, index: Any, value: Array) -> Array:
        """Return `a` after `a[index] = value`."""
        a[index] = value
        return a

    def subtract(self, a: Array, index: Any, value: Array) -> Array:
        """Return `a` after `a[index] -= value`."""
        a[index] -= value
        return a

    def updating(self, rule: Form) -> Form:
        """Return a function of `a, index, *rest` that gives `a` after `a[index] = rule(a[index], *rest)`."""
        return lambda a, index, *rest: self.assign(a, index, rule(a[index], *rest))

    def mean_where(self, a: Array, mask: Array) -> Array:
        """Return the mean of `a[mask]`, through arrays whose shapes do not depend on the data."""
        return self.xp.where(mask, a, 0).sum() / mask.sum()

    def to_indices(self, a: Array) -> Array:
        """Truncate to integers."""
        return a.astype(self.xp.int64)

    def totals(self, indices: Array, weights: Array | None, bins: int) -> Array:
        """Return the sum of the weights in each bin, or the count if there are none."""
        return self.xp.bincount(indices, weights, bins)

    def einsum(self, subscripts: str, *operands: Array) -> Array:
        """Contract, through products of matrices where that is possible."""
        return self.xp.einsum(subscripts, *operands)

    def conv2d(self, x: Array, w: Array) -> Array:
        """Slide filters (row, column, channel, filter) over images (image, row, column, channel)."""
        shape = len(x), x.shape[1] - len(w) + 1, x.shape[2] - w.shape[1] + 1, *w.shape[:3]
        windows = self.xp.lib.stride_tricks.as_strided(x, shape, x.strides[:3] + x.strides[1:])
        return self.xp.tensordot(windows, w, 3)

    def sort(self, a: Array) -> Array:
        """Sort along the last axis."""
        return self.xp.sort(a)

    def argsort(self, a: Array) -> Array:
        """Return the stable order along the last axis."""
        return self.xp.argsort(a)

    def repeat(self, count: int, step: Callable[[Any, State], State], state: State) -> State:
        """Pass `state` through `step`, with the number of each turn."""
        for turn in range(count):
            state = step(turn, state)
        return state

    def scan(self, step: Form, state: Any, arrays: tuple[Array, ...], *, reverse: bool = False) -> Any:
        """Pass `state` through `step`, with a row of each array. It also gives rows, which are stacked."""
        order = -1 if reverse else 1
        made = []
        for rows in list(zip(*arrays, strict=True))[::order]:
            state, results = step(state, *rows)
            made.append(results)
        return tuple(self.xp.stack(rows) for rows in zip(*made[::order], strict=True))

    def repeat_while(
        self, going: Callable[[State], Any], step: Callable[[State], State], state: State
    ) -> State:
        """Pass `state` through `step` for as long as `going` holds."""
        while going(state):
            state = step(state)
        return state


class NumPyDialect(Dialect):
    """NumPy's spelling."""

    def __init__(self) -> None:
        super().__init__(np)

    def mean_where(self, a: Array, mask: Array) -> Array:
        return a[mask].mean()

    def einsum(self, subscripts: str, *operands: Array) -> Array:
        return np.einsum(subscripts, *operands, optimize=True)

    def argsort(self, a: Array) -> Array:
        return np.argsort(a, kind="stable")
