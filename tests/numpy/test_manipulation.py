"""Moving axes, cutting, repeating and windows, and the small functions that the array API adds."""

from itertools import permutations, product

import fusel
import numpy as np
from bridge import ALL_TYPES, COMPLEX, HALF, TYPES, BadIndex, BadShape, download
from differential import Differential
from numpy.testing import assert_array_equal
from samples import FLOATS, mixed, ordinary, paired, special

INT8, INT32, FLOAT32 = (np.dtype(code) for code in ["i1", "i4", "f4"])
CUBE = np.arange(24, dtype=INT32).reshape(2, 3, 4)
LINE = np.arange(7, dtype=INT32)
SHAPES = [np.asarray(CUBE[0, 0, 0]), LINE, CUBE[0], CUBE, CUBE[:, :0]]


class Axes(Differential):
    def test_moving(self):
        self.compare(lambda m, a: m.matrix_transpose(m.swapaxes(m.moveaxis(a, (0, -1), (1, 0)), 0, -2)), CUBE)
        for a in SHAPES:
            self.sweep("matrix_transpose", a)
            for pair in product([-4, -1, 0, 1, 3], repeat=2):
                self.build("swapaxes", a, *pair)
                self.build("moveaxis", a, *pair)
        for source, destination in product([*permutations(range(3), 2), (0, 0), (1,)], repeat=2):
            self.build("moveaxis", CUBE, source, destination)

    def test_cutting(self):
        self.compare(lambda m, a: m.concatenate(list(m.unstack(a, axis=-2))[::-1], 0), CUBE)
        self.compare(lambda m, a: m.concatenate(m.split(a, 2, 2)[::-1], 0), CUBE)
        self.compare(lambda m, a: m.concatenate(m.split(a, (5, 2, -1, 9))[::-1], 0), LINE)
        for a, cuts, axis in product(SHAPES[1:], [0, 1, 2, 3, -1, (), (3,), (2, 1), (-9, 9)], [0, -1, 3]):
            self.build(lambda m, a, cuts, axis: m.split(a, cuts, axis)[-1], a, cuts, axis)

    def test_grids(self):
        x, y, z = LINE, CUBE[0, 0].astype(FLOAT32), CUBE[:, 0, :1]
        for indexing, k in product(["xy", "ij"], range(3)):
            self.sweep(lambda m, i, k, *lines: m.meshgrid(*lines, indexing=i)[k], indexing, k, x, y, z)
        self.compare(lambda m, x, y: m.subtract(*m.meshgrid(x, y)), x, y)
        self.compare(lambda m, x, y: m.broadcast_arrays(x, y)[1], x, CUBE[0, 0, :, None])
        self.refuse(BadShape, "broadcast_arrays", x, y)


class Repeating(Differential):
    def test_tile_and_repeat(self):
        self.compare("tile", CUBE[0], (2, 1, 3))
        self.compare("repeat", CUBE, 2, 1)
        self.compare("repeat", CUBE, np.array([2, 0, 3], INT8), -2)
        for a, reps in product(SHAPES, [(), 0, 1, 3, -1, (2, 1), (1, 2, 0, 2)]):
            if a.size or reps != -1:  # NumPy overlooks it then
                self.sweep("tile", a, reps)
        for a, count, axis in product(SHAPES, [0, 1, 2], [None, 0, -1, 3]):
            self.sweep("repeat", a, count, axis)
        for counts in (-1, np.array([2, -1, 3], INT8), np.array([1, 2], INT8)):
            self.refuse(BadShape, "repeat", CUBE, counts, 1)

    def test_windows(self):
        self.compare("sliding_window_view", CUBE[0], (2, 3))
        self.compare(lambda m, a: m.sliding_window_view(m.pad(m.negative(a), 1), (2, 2), (0, -1)), LINE)
        for a, window, axis in product(SHAPES, [0, 1, 3, 8, -1, (2, 2)], [None, 0, -1, (0, 1), 3]):
            self.sweep("sliding_window_view", a, window, axis)

    def test_triangles(self):
        a = mixed(FLOAT32, (2, 3, 4))
        for k in (-9, -1, 0, 2, 9):
            self.compare("tril", a, k)
            self.compare("triu", a, k)
            self.compare("eye", 3, 4, k, INT8)
        for a in SHAPES:
            self.sweep("tril", a, 1)
        for dtype, rows in product(ALL_TYPES, [0, 2, -1]):
            self.build("eye", rows, None, 0, dtype)
            self.build("triu", np.ones((2, 2), dtype))

    def test_frequencies(self):
        for n, name in product([7, 8], ["fftfreq", "rfftfreq"]):
            self.compare(name, n, 0.3)
        for name in ("fftshift", "ifftshift"):
            self.compare(name, CUBE)
            self.compare(name, CUBE, (1,))
        for n, d in product([-1, 0, 1], [0.0, 1.0]):
            self.sweep("fftfreq", n, d)


class Elements(Differential):
    def test_replacing(self):
        for dtype in [*FLOATS, HALF, INT8, TYPES[0]]:
            with np.errstate(over="ignore"):
                a = np.resize(special(FLOAT32 if dtype == HALF else dtype), 64).astype(dtype)
            self.compare("nan_to_num", a)
            self.compare(lambda m, a: m.nan_to_num(a, nan=2, posinf=3, neginf=-4), a)
            self.compare("full_like", a, 1)
            if dtype != HALF:
                self.compare("reciprocal", a)
        edges = np.array([np.nan, np.inf, -np.inf, 1] * 2)
        self.compare_near(0, "nan_to_num", paired(edges, edges[:, None], COMPLEX[0]))

    def test_whole_arrays(self):
        a = np.array([1, np.nan, np.inf, -0.0])
        for b, equal_nan in product([a, a + 1e-9, a + 1e-3, a[:1], a[:2]], [False, True]):
            self.compare("allclose", a, b, equal_nan=equal_nan)
            self.compare("array_equal", a, b, equal_nan=equal_nan)
        self.compare("array_equal", a[:0], LINE[:0])

    def test_running_totals(self):
        self.compare("cumulative_sum", CUBE[0], axis=-1, include_initial=True)
        self.compare("cumulative_prod", CUBE[0], axis=-1, include_initial=True)
        for a, axis, initial in product(SHAPES, [None, 0, 1], [False, True]):
            self.sweep("cumulative_sum", a, axis=axis, include_initial=initial)

    def test_products(self):
        z = paired(ordinary(FLOAT32, 12), ordinary(FLOAT32, 12, 1), COMPLEX[0]).reshape(3, 4)
        self.compare_near(8, "vecdot", z, z[:, :1] + 1, 0)
        self.compare("tensordot", CUBE, CUBE[0].T, (-1, 1), (0, 1))
        for a, b in product([*SHAPES, CUBE[0].T, np.ones((3, 1), INT8)], repeat=2):
            for count in range(3):
                self.build("tensordot", a, b, count)
            for axis in (0, -1):
                self.build("vecdot", a, b, axis)


class Searching(Differential):
    def test_digitize(self):
        x, edges = np.array([np.nan, -np.inf, 0, 1, 1.5, 2, 4, 9]), np.array([0, 1, 1, 4], INT32)
        for bins, right in product([edges, edges[::-1], edges * 0], [False, True]):
            self.compare("digitize", x, bins, right)
        for bins in (edges[:0], edges[:1], CUBE):
            self.sweep("digitize", x, bins)
        self.refuse(BadIndex, "digitize", x, np.roll(edges, 1))

    def test_isin(self):
        a = np.round(mixed(FLOAT32, (3, 50)) * 9)
        for among in (a[0], a[0, :5], 0, a[:0]):
            self.compare("isin", a, among)

    def test_unique(self):
        a = np.round(mixed(FLOAT32, (3, 50)))
        a[a == 0] = 0
        expected = np.unique(a, True, True, True, equal_nan=False)
        results = [*fusel.unique_all(self.to_fusel(a)), fusel.unique_values(self.to_fusel(a))]
        for got, truth in zip(results, [*expected, expected[0]], strict=True):
            assert_array_equal(download(got), truth, strict=True)
