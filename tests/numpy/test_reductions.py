"""Reductions and running totals."""

from itertools import product

import numpy as np
from bridge import TYPES, BadIndex, BadShape
from differential import Differential
from fusel import REDUCTIONS, RUNNING_TOTALS
from samples import FLOATS, mixed, ordinary, share

FLOAT32, INT32 = np.dtype(np.float32), np.dtype(np.int32)


def rows(dtype, length):
    """Rows that each hold a different hazard, and whose totals overflow in no order of evaluation."""
    if dtype.kind != "f":
        a = mixed(dtype, (13, length))
        a[0], a[1], a[2] = 0, a.min(), a.max()
        a[3] |= dtype.type(1)  # a product that wraps and never reaches 0
        return a
    random = np.random.default_rng(length)
    a = (np.exp(random.normal(0, 0.05, (13, length))) * random.choice([-1, 1], (13, length))).astype(dtype)
    middle = length // 2
    a[0] = np.nan
    a[1, 0] = a[2, -1] = a[3, middle::3] = np.nan
    a[4, middle] = a[5, 0] = np.inf
    a[5, -1] = -np.inf
    a[6], a[7], a[8] = np.inf, -np.inf, -0.0
    a[9, middle], a[9, -1] = 0, -0.0
    a[10] = np.sign(a[10])  # ties
    return a


class Reductions(Differential):
    def test_every_type(self):
        floating = [name for name in REDUCTIONS if name.endswith(("mean", "var", "std", "norm"))]
        for dtype in TYPES:
            a = rows(dtype, 83)
            with_numbers = a[1:]
            for name in [name for name in REDUCTIONS if name not in floating] + share(floating, dtype):
                self.compare(name, with_numbers if name.startswith("nanarg") else a, axis=1)
            self.run_queue()

    def test_across_rows(self):
        a = np.tile(rows(FLOAT32, 83).T, 3)
        with_numbers = np.tile(rows(FLOAT32, 83)[1:].T, 3)
        for name in REDUCTIONS:
            self.compare(name, with_numbers if name.startswith("nanarg") else a, axis=0)

    def test_long(self):
        a = np.abs(ordinary(FLOAT32, 300_007)) + 10
        a[[1234, 250_000]], a[[77, 299_999]] = 50, 5  # ties far apart
        for name in ("sum", "mean", "var", "norm", "min", "argmin", "argmax", "all"):
            self.compare(name, a)

    def test_axes_and_options(self):
        a = ordinary(FLOAT32, (3, 5, 7))
        self.compare("sum", a, axis=(0, -1), keepdims=True)
        self.compare("std", a, axis=(2, 0), ddof=1)
        self.compare("argmax", a, keepdims=True)
        self.compare("max", a, axis=())
        for name, ddof in product(["var", "nanvar"], [1.5, 83, 84]):
            self.compare(name, rows(FLOAT32, 83), axis=1, ddof=ddof)

    def test_nothing_and_one_element(self):
        for name, length in product(REDUCTIONS, [0, 1]):
            self.compare(name, np.full((3, length), -2.5, FLOAT32), axis=1)

    def test_shapes(self):
        arrays = [np.ones(shape) for shape in [(2, 3, 4), (2, 0, 4)]]
        for name, a, keepdims in product(REDUCTIONS, arrays, [False, True]):
            for axis in [None, *range(-4, 4), (0, 2), (1, -1), (0, -3)]:
                self.build(name, a, axis=axis, keepdims=keepdims)

    def test_refusals(self):
        self.refuse(BadShape, "sum", np.ones(3), axis=1)
        self.refuse(BadShape, "max", np.ones(0))
        self.refuse(BadIndex, "nanargmax", rows(FLOAT32, 83), axis=1)
        self.refuse(BadShape, "argmin", np.ones((2, 3)), axis=(0, 1))
        self.refuse(BadShape, "cumsum", np.ones(3), axis=-2)


class RunningTotals(Differential):
    def test_every_type(self):
        for dtype in TYPES:
            a = rows(dtype, 83)
            for name in share(list(RUNNING_TOTALS), dtype):
                self.compare(name, a, axis=1)

    def test_axes_and_lengths(self):
        self.compare("nancumsum", rows(FLOATS[1], 83).T, axis=0)
        self.compare("cumprod", mixed(INT32, (3, 5, 7)) | 1, axis=-2)
        self.compare("cumsum", mixed(INT32, (331, 907)))
        self.compare("cumsum", np.ones((0, 3), INT32), axis=0)
        self.compare("cumsum", np.array(3, INT32))
