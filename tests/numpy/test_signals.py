"""Interpolation, derivatives, integrals and convolution."""

from itertools import product

import numpy as np
from bridge import COMPLEX, TYPES, BadShape, BadValue
from differential import Differential
from samples import ordinary, paired

INT8, FLOAT32, FLOAT64 = (np.dtype(code) for code in ["i1", "f4", "f8"])
MODES = ["full", "same", "valid"]


def complex_line(length, seed):
    return paired(ordinary(FLOAT32, length, seed), ordinary(FLOAT32, length, seed + 1), COMPLEX[0])


class Signals(Differential):
    def test_interp(self):
        x = np.append(np.arange(-2, 17) / 2, [np.nan, np.inf, -np.inf])
        xp, fp = np.array([0, 1, 1, 3, 4, 6, 7], INT8), ordinary(FLOAT32, 7)
        self.compare_near(2, "interp", x, xp, fp)
        self.compare_near(2, "interp", x, xp, np.array([1, 2, np.inf, np.inf, 0, -np.inf, 3], FLOAT32), -5, 5)
        self.compare_near(2, "interp", x[:-3], xp, complex_line(7, 0))
        self.compare("interp", x, xp[:1], fp[:1], -5, 5)
        for points, values in [(xp[:0], fp[:0]), (xp, fp[1:]), (xp[None], fp[None])]:
            self.refuse(BadShape, "interp", x, points, values)

    def test_gradient(self):
        f, x = ordinary(FLOAT64, (4, 5)), np.array([0, 1, 3, 3.5, 7])
        self.compare("gradient", f, 0.3)
        for spacing, order in product([0.3, x], [1, 2]):
            self.compare_near(8, "gradient", f, spacing, -1, order)
        for a, axis, order in product([f[0], f[:2], f[:3, :1], np.asarray(f[0, 0])], [0, -1, 2], [1, 2]):
            self.sweep("gradient", a, 2, axis, order)
        for dtype in [*TYPES[1:], *COMPLEX]:
            self.build("gradient", np.ones(5, dtype), x)
        self.refuse(BadShape, "gradient", f, x, 0)
        self.refuse(BadValue, "gradient", f, 1, 0, 3)

    def test_trapezoid(self):
        y, x = ordinary(FLOAT32, (4, 5)), np.cumsum(np.abs(ordinary(FLOAT32, (4, 5), 1)), 0)
        for options in ({"dx": 0.3}, {"x": x}, {"x": x[:, 0]}):
            self.compare_near(8, "trapezoid", y, axis=0, **options)
        for a, axis in product([y[0], y[:1], y[:0]], [0, -1, 2]):
            self.sweep("trapezoid", a, axis=axis)
        for first, second in product([*TYPES[1:], *COMPLEX], repeat=2):
            self.build("trapezoid", np.ones(3, first), np.ones(3, second))
        self.refuse(BadShape, "trapezoid", y, x[:, 0])

    def test_convolve_and_correlate(self):
        long, short = ordinary(INT8, 9), ordinary(INT8, 4, 1)
        for name in ("convolve", "correlate"):
            self.compare(name, long, short)
            self.compare(name, long, short, "same")
            self.compare(name, short, long, "same")
            for n, m, mode in product([0, 1, 5, 6], [1, 2, 5, 7], MODES):
                self.sweep(name, long[:n], long[-m:], mode)
        self.compare_near(16, "correlate", complex_line(300, 0), complex_line(40, 2), "full")
        self.compare("convolve", np.arange(1.0, 10), np.array([np.inf, 1, 2, 3]))
        for first, second in product([*TYPES, *COMPLEX], repeat=2):
            self.build("convolve", np.ones(3, first), np.ones(2, second))
        self.refuse(BadShape, "convolve", long[None], short)
