"""numpy.linalg, and solve_tridiagonal. Each new kernel is slow to build, so cases share theirs in a batch."""

import os
import unittest

import bridge
import fusel
import numpy as np
from differential import Differential


def drawn(dtype, *shape):
    values = np.random.default_rng(shape).uniform(-1, 1, (2, *shape))
    return (values[0] + 1j * values[1] if np.dtype(dtype).kind == "c" else values[0]).astype(dtype)


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


def regular(dtype, *shape):
    """Well conditioned, but only with pivoting: the diagonal is zero."""
    n = shape[-1]
    a = drawn(dtype, *shape, n) + np.roll(n * np.eye(n, dtype=dtype), 1, 0)
    return a * (1 - np.eye(n, dtype=dtype)) if n > 1 else a


def definite(dtype, *shape):
    a = regular(dtype, *shape)
    return a @ adjoint(a)


class Algebra(Differential):
    def run_on(self, name, *arguments, **options):
        results = getattr(fusel.linalg, name)(*self.to_fusel(list(arguments)), **options)
        return [*map(bridge.download, results)] if isinstance(results, list) else bridge.download(results)

    def assert_near(self, got, expected):
        """To 200 ulps of the largest element."""
        expected = np.asarray(expected)
        self.assertEqual((got.dtype, got.shape), (expected.dtype, expected.shape))
        largest = np.abs(expected[np.isfinite(expected)]).max(initial=0)
        ulp = np.finfo(expected.dtype).eps if expected.dtype.kind in "fc" else 0
        np.testing.assert_allclose(got, expected, rtol=0, atol=200 * ulp * largest)

    def agree(self, name, *arguments, **options):
        with self.subTest(name, shapes=[np.shape(each) for each in arguments], **options):
            got = self.run_on(name, *arguments, **options)
            expected = getattr(np.linalg, name)(*arguments, **options)
            for pair in zip(got, expected, strict=True) if isinstance(got, list) else [(got, expected)]:
                self.assert_near(*pair)

    def singular(self, message, name, *arguments):
        with self.assertRaisesRegex(bridge.BadMatrix, message):
            self.run_on(name, *arguments)


class Shapes(Algebra):
    def test_which_shapes_and_types_meet(self):
        shapes = [(), (0,), (3,), (3, 3), (3, 2), (0, 0), (2, 3, 3), (0, 3, 3), (4, 1, 3, 3), (4, 3, 1)]
        for a in map(np.ones, shapes):
            eye = a * np.eye(3) if a.shape[-2:] == (3, 3) else a
            for name in ["inv", "det", "cholesky", "trace", "diagonal", "matrix_norm", "vector_norm"]:
                self.build("linalg." + name, eye)
            for b in map(np.ones, shapes):
                for name in ["solve", "cross", "outer"]:
                    self.build("linalg." + name, eye, b)
        for a in bridge.TYPES + bridge.COMPLEX:
            for name in ["det", "trace", "vector_norm"]:
                self.build("linalg." + name, np.eye(2, dtype=a))
            for b in bridge.TYPES + bridge.COMPLEX:
                self.build("linalg.solve", np.eye(2, dtype=a), np.ones(2, b))

    def test_formulas(self):
        a, b = (np.round(9 * drawn("f8", *shape)) for shape in [(2, 3, 3), (3, 1, 3)])
        self.compare("linalg.cross", a[0], b)
        self.compare("linalg.cross", a[0], a[1], axis=0)
        self.compare("linalg.outer", a[0, 0], b[0, 0])
        self.compare("linalg.trace", a, offset=1)
        self.compare("linalg.diagonal", a, offset=-1)
        for n in [0, 5]:
            self.compare("linalg.matrix_power", a.astype("i4"), n)
        for order in [0, 1, np.inf, -np.inf]:
            self.compare("linalg.vector_norm", a, axis=(0, 2), ord=order)
        for order in [1, -1, np.inf]:
            self.compare("linalg.matrix_norm", a, keepdims=order == 1, ord=order)
        self.compare("linalg.matrix_rank", b[0, 0])
        self.refuse(bridge.BadValue, "linalg.matrix_norm", a, ord=3)
        self.agree("vector_norm", a.astype(bridge.with_functions(["f4", "f8"])[-1]), axis=1, ord=3)
        self.agree("matrix_power", regular("f8", 2), -2)


class Small(Algebra):
    def test_solve(self):
        self.agree("solve", regular("f8", 20, 3), drawn("f8", 20, 3, 1))
        self.agree("solve", regular("c8", 2, 1, 2), drawn("f4", 3, 2, 2))
        self.agree("solve", regular("f4", 8), drawn("f4", 8))
        self.agree("inv", regular("f8", 5, 4))

    def test_determinants(self):
        a = regular("f8", 9, 4)
        a[1, 2], a[2, :, 0] = a[1, 0], 0
        for name, got in [("det", [self.run_on("det", a)]), ("slogdet", self.run_on("slogdet", a))]:
            self.assertEqual(got[0][1:3].tolist(), [0, 0], name)
        a[1] = 0  # LAPACK need not find equal rows
        self.agree("det", a)
        self.agree("slogdet", a)

    def test_only_the_determinant_itself_overflows(self):
        for dtype, real in [("f4", "f4"), ("f8", "f8"), ("c8", "f4")]:
            limits = np.finfo(real)
            top, bottom = limits.maxexp - 2, limits.minexp - limits.nmant
            powers = np.random.default_rng(0).integers(bottom, top, (500, 4), endpoint=True)
            powers[:3] = [top, top, -top, -top], [bottom, -top, top, top], [top, bottom, 0, -top]
            turn = 1j if dtype == "c8" else -1
            a = (np.ldexp(1.0, powers)[..., None] * np.eye(4)[[1, 0, 2, 3]] * [1, 1, turn, 1]).astype(dtype)
            with np.errstate(over="ignore"):
                expected = np.ldexp(np.dtype(real).type(1), powers.sum(1))
            got = self.run_on("det", a)
            np.testing.assert_array_equal(-got.imag if dtype == "c8" else got, expected)

    def test_subnormal_pivots(self):
        """OpenBLAS fails on these, so NumPy gets them in larger units."""
        unit = np.finfo("f8").tiny / 8
        a = regular("f8", 9, 4) * unit
        sign, logarithm = np.linalg.slogdet(a / unit)
        got = self.run_on("slogdet", a)
        self.assert_near(got[0], sign)
        self.assert_near(got[1], logarithm + 4 * np.log(unit))
        a, b = regular("f8", 20, 3) * unit, drawn("f8", 20, 3, 1) * unit
        self.assert_near(self.run_on("solve", a, b), np.linalg.solve(a / unit, b / unit))

    def test_cholesky_reads_one_triangle(self):
        self.agree("cholesky", definite("f8", 3, 5) + np.triu(np.full((5, 5), np.nan), 1))
        self.agree("cholesky", np.triu(definite("c16", 3)), upper=True)

    def test_errors(self):
        a = regular("f8", 20, 3)
        a[7, 2] = a[7, 0]
        self.singular("solve: matrix 7 is singular", "solve", a, drawn("f8", 20, 3, 1))
        a = definite("f8", 3, 5)
        a[2, 4, 4] = 0
        self.singular("matrix 2 is not positive definite", "cholesky", a)


class Large(Algebra):
    """A batch that is large enough for its kernel to keep whole matrices in registers."""

    def test_solve(self):
        self.agree("solve", regular("f8", 12001, 3), drawn("f8", 12001, 3, 1))
        a = regular("f8", 12001, 3)
        a[12000, 1] = 0
        self.singular("matrix 12000 is singular", "solve", a, drawn("f8", 12001, 3, 1))


def times_bands(lower, diagonal, upper, x):
    product = diagonal * x
    product[..., 1:] += lower[..., 1:] * x[..., :-1]
    product[..., :-1] += upper[..., :-1] * x[..., 1:]
    return product


class Tridiagonal(Algebra):
    def check(self, bands, axis=-1):
        """The residual must be of the size of rounding, which takes pivoting. `bands` lie along their end."""
        lower, diagonal, upper, rhs = bands
        lower[..., 0] = upper[..., -1] = np.nan
        diagonal[..., :-1:3] = 0
        x = self.run_on("solve_tridiagonal", *(np.moveaxis(each, -1, axis) for each in bands), axis=axis)
        x = np.moveaxis(x, axis, -1)
        self.assertEqual((x.dtype, x.shape), (rhs.dtype, rhs.shape))
        residuals = np.abs(times_bands(lower, diagonal, upper, x) - rhs).max(-1)
        self.assertLess((residuals / np.abs(x).max(-1)).max(), 50 * np.finfo(x.dtype).eps)

    def check_singular(self, *shape):
        """The second difference with insulated ends, which has no exact zero pivot in every order."""
        beside, diagonal = np.full(shape, -1.0), np.full(shape, 2.0)
        x = self.run_on("solve_tridiagonal", beside, diagonal, beside, np.ones(shape))
        place = np.arange(1, shape[-1] + 1)
        np.testing.assert_allclose(x[0], place * place[::-1] / 2, rtol=1e-9)
        spoilt = diagonal.copy()
        spoilt[1, 9] = np.nan
        x = self.run_on("solve_tridiagonal", beside, spoilt, beside, np.ones(shape))
        self.assertEqual(np.isnan(x[:2, 9]).tolist(), [False, True])
        diagonal = diagonal.copy()
        diagonal[1, 0] = diagonal[1, -1] = 1
        self.singular("system 1 is singular", "solve_tridiagonal", beside, diagonal, beside, np.ones(shape))

    def test_short(self):
        self.check(drawn("f8", 4, 11, 30))
        self.check(drawn("c8", 4, 3, 2, 7), axis=1)
        self.check(drawn("f8", 4, 3, 1))
        self.check_singular(11, 30)

    def test_long(self):
        """A GPU's schedule cuts these into runs, and those into runs again."""
        self.check(drawn("f8", 4, 2, 3301))
        self.check_singular(2, 3301)

    def test_singular_in_float(self):
        beside, diagonal, rhs = (np.full(3000, each, "f4") for each in (-1, 2, 1))
        diagonal[0] = diagonal[-1] = 1
        self.singular("system 0 is singular", "solve_tridiagonal", beside, diagonal, beside, rhs)

    def test_subnormal_pivots(self):
        """In the shapes of other tests, for their kernels."""
        for dtype, shape in [("f8", (11, 30)), ("f8", (2, 3301)), ("f4", (3000,))]:
            unit = np.finfo(dtype).tiny / 16
            beside, diagonal, rhs = (np.full(shape, each * unit, dtype) for each in (-1, 4, 2))
            rhs[..., [0, -1]] = 3 * unit
            self.assert_near(
                self.run_on("solve_tridiagonal", beside, diagonal, beside, rhs), np.ones(shape, dtype)
            )

    def test_a_change_of_units_is_not_singular(self):
        lower, diagonal, upper = (np.full(3000, each, "f4") for each in (-1, 4, -1))
        lower[501] = upper[499] = -1e-6
        diagonal[500] = 4e-6
        x = self.run_on("solve_tridiagonal", lower, diagonal, upper, np.ones(3000, "f4"))
        np.testing.assert_allclose(x[[250, 500]], [0.5, 5e5], rtol=1e-5)

    def test_shapes(self):
        x = fusel.linalg.solve_tridiagonal(
            *self.to_fusel([np.ones((3, 1), "f4"), 2, 1.0, np.ones((3, 0), "f4")])
        )
        self.assertEqual((x.dtype, x.shape), (np.float32, (3, 0)))
        for rhs, axis in [(np.ones(4), 0), (np.ones(3), 1), (np.ones(()), 0)]:
            self.assertRaises(bridge.BadShape, self.run_on, "solve_tridiagonal", np.ones(3), 2, 1, rhs, axis)


class OnHost(Algebra):
    def test_large(self):
        for dtype in ["f4", "f8", "c16"]:
            a = regular(dtype, 2, 1, 9)
            self.agree("solve", a, drawn(dtype, 2, 1, 9, 4))
            self.agree("det", a)
            self.agree("slogdet", a)
            for upper in [False, True]:
                self.agree("cholesky", definite(dtype, 2, 9), upper=upper)
        self.agree("solve", regular("f8", 2, 1, 40), drawn("f8", 3, 40, 1))
        self.agree("inv", regular("f8", 9))
        a = definite("f8", 3, 9)
        a[1, 4] = 0
        self.agree("slogdet", a)
        self.singular("matrix 1 is singular", "inv", a)
        self.singular("matrix 1 is not positive definite", "cholesky", a)

    def test_decompositions(self):
        """The signs of vectors may differ between builds of LAPACK, so they are compared by size."""
        for dtype in ["f4", "f8", "c8", "c16"]:
            for shape in [(5, 3), (2, 3, 5), (40, 40), (0, 3), (3, 0), (0, 2, 2)]:
                a = drawn(dtype, *shape)
                self.agree("svdvals", a)
                for mode in ["reduced", "complete"]:
                    self.agree("qr", a, mode=mode)
                u, s, vh = self.run_on("svd", a, full_matrices=False)
                self.assert_near(u * s[..., None, :] @ vh, a)
                for whole in self.run_on("svd", a)[::2]:
                    eye = np.eye(whole.shape[-1], dtype=dtype)
                    self.assert_near(whole @ adjoint(whole), np.broadcast_to(eye, whole.shape))
            for shape in [(2, 4, 4), (0, 0)]:
                a = drawn(dtype, *shape)
                self.agree("eigvalsh", a, UPLO="U")
                for got, expected in zip(self.run_on("eigh", a), np.linalg.eigh(a), strict=True):
                    self.assert_near(np.abs(got), np.abs(expected))

    def test_least_squares(self):
        for dtype in ["f4", "c16"]:
            for rows, columns, sides in [(7, 3, 2), (3, 7, 1), (4, 4, 0), (0, 3, 2), (3, 0, 2), (60, 40, 1)]:
                self.agree("lstsq", drawn(dtype, rows, columns), drawn(dtype, rows, sides))
        a = drawn("f8", 6, 3)
        a[:, 2] = a[:, 0]
        self.agree("lstsq", a, a[:, 1].copy())
        self.agree("lstsq", a, a[:, 1].copy(), rcond=0.9)
        self.agree("matrix_rank", a)
        self.agree("pinv", a * (1 + 2j), rtol=1e-9)
        self.agree("matrix_norm", a, ord=2)
        self.assert_near(self.run_on("matrix_norm", a, nuclear=True), np.linalg.matrix_norm(a, ord="nuc"))

    def test_what_is_not_finite(self):
        for bad in [np.nan, np.inf]:
            a = np.array([[1, 0], [bad, 1]])
            for name, *arguments in [("svd", a), ("eigh", a), ("lstsq", a, a), ("lstsq", np.eye(2), a)]:
                self.singular("NaN or an infinity", name, *arguments)


@unittest.skipUnless(os.environ.get("FUSEL_LAPACK") == "absent.so", "it needs a process without LAPACK")
class WithoutLapack(Algebra):
    def test_error(self):
        for name in ["svd", "det"]:
            with self.assertRaisesRegex(bridge.BadValue, f"{name}: this needs LAPACK.*libopenblas0"):
                self.run_on(name, np.eye(9))
