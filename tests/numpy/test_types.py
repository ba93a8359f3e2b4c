"""Result types and refusals for every pair of element types. Nothing here touches a device."""

from itertools import product

import fusel
import numpy as np
from bridge import ARITY, HIDDEN_ROWS, TYPES
from differential import Differential

ARRAYS = [np.ones(2, dtype) for dtype in TYPES]
SCALARS = [dtype.type(1) for dtype in TYPES]
UNARY = [name for name, arity in ARITY.items() if arity == 1]
BINARY = [name for name, arity in ARITY.items() if arity == 2 and name not in HIDDEN_ROWS]


class Types(Differential):
    def to_fusel(self, value):
        if isinstance(value, np.ndarray):
            return fusel.full(value.shape, True, value.dtype)
        return super().to_fusel(value)

    def test_unary(self):
        for name, a in product(UNARY + fusel.REDUCTIONS + list(fusel.RUNNING_TOTALS), ARRAYS):
            self.build(name, a)

    def test_two_arrays(self):
        for name, a, b in product([*BINARY, "isclose"], ARRAYS, ARRAYS):
            self.build(name, a, b)

    def test_weak_scalars(self):
        for name, a, scalar in product(BINARY, ARRAYS, SCALARS):
            self.build(name, a, scalar)
            self.build(name, scalar, a)

    def test_a_rank_zero_array_is_not_weak(self):
        for a, dtype in product(ARRAYS, TYPES):
            self.build("add", a, np.ones((), dtype))

    def test_integers_that_may_not_fit(self):
        edges = [
            sign * 2**bits + step for bits in (7, 8, 15, 16, 31, 32) for sign in (1, -1) for step in (-1, 0)
        ]
        for a, value in product(ARRAYS, [-1, *edges, -(2**63), 2**63 - 1, np.uint64(2**63)]):
            for name in ("add", "bitwise_and", "left_shift", "maximum", "true_divide", "hypot", "less"):
                self.build(name, a, value)
            self.build("where", ARRAYS[0], a, value)

    def test_select(self):
        for a, b in product(ARRAYS + SCALARS, repeat=2):
            self.build("where", ARRAYS[0], a, b)

    def test_joining(self):
        for name, a, b in product(["concatenate", "stack"], ARRAYS, ARRAYS):
            self.build(name, [a, b], 0)

    def test_broadcasting(self):
        shapes = [(), (0,), (1,), (3,), (4,), (3, 1), (1, 4), (3, 4), (0, 4), (2, 1, 4), (1,) * 8]
        for a, b in product(shapes, repeat=2):
            self.build("add", np.ones(a), np.ones(b))
            self.build("where", np.ones(a, bool), np.ones(b), np.ones((3, 1)))
            self.build("broadcast_to", np.ones(a), b)
