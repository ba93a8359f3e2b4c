"""The values of every row of ops.def, of casts and of select, on every element type."""

from itertools import combinations, product

import judge
import numpy as np
from bridge import ARITY, HALF, HIDDEN_ROWS, TYPES, BadShape, BadType, BadValue
from differential import Differential
from samples import FLOATS, INTEGERS, mixed, operands, ordinary, share, special

BOOL, INT64, UINT64 = np.dtype(bool), np.dtype(np.int64), np.dtype(np.uint64)
COMPARISONS = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]
# A row that the judge does not know fails with an AttributeError.
ROWS = [name for name in ARITY if name not in HIDDEN_ROWS]


class Rows(Differential):
    def compare_rows(self, names, dtype):
        for name in names:
            self.compare(name, *operands(dtype)[: ARITY[name]])

    def test_integers(self):
        one = np.ones(1, INT64)
        floating = [name for name in ROWS if getattr(judge, name)(*[one] * ARITY[name]).dtype.kind == "f"]
        for dtype in [BOOL, *INTEGERS]:
            self.compare_rows([name for name in ROWS if name not in floating], dtype)
            self.compare_rows(share(floating, dtype), dtype)
            self.run_queue()

    def test_floats(self):
        for dtype in FLOATS:
            self.compare_rows(ROWS, dtype)
            self.compare("signbit", np.copysign(*operands(dtype)))  # NaN of either sign
            self.run_queue()

    def test_philox(self):
        # Random123's known answer for a counter and key of zero.
        words = judge.philox(np.arange(2, dtype=UINT64), np.zeros(2, UINT64))
        self.assertEqual(words.tolist(), [0xE169C58D_6627E8D5, 0x9B00DBD8_BC57AC4C])
        self.compare("philox", *operands(UINT64))


# Each would show a product that is fused into a sum, or a quotient or a root that is rounded loosely.
FORMULAS = [
    lambda xp, a, b: xp.add(xp.multiply(a, b), a),
    lambda xp, a, b: xp.subtract(b, xp.multiply(a, 0.1)),
    lambda xp, a, b: xp.sqrt(xp.subtract(xp.square(a), xp.multiply(b, b))),
    lambda xp, a, b: xp.true_divide(b, xp.sqrt(a)),
    lambda xp, a, b: xp.true_divide(xp.true_divide(a, 3), b),
    lambda xp, a, b: xp.floor(xp.true_divide(xp.multiply(a, b), b)),
    lambda xp, a, b: xp.subtract(xp.add(a, b), a),
    lambda xp, a, b: xp.add(xp.diff(xp.multiply(a, b), 2, 0), b[2:]),
]


class Rounding(Differential):
    """A formula has the bits of its operations, done one at a time."""

    def test_formulas(self):
        for dtype in FLOATS:
            for formula in FORMULAS:
                self.compare(formula, *operands(dtype))

    def test_formulas_through_half(self):
        """They run in float, and the result is rounded to half once."""

        def through_half(xp, formula, a, b):
            if xp is judge:
                a, b = a.astype(np.float32), b.astype(np.float32)
            return xp.astype(formula(xp, a, b), HALF)

        every = np.arange(2**16, dtype=np.uint16).view(HALF)
        a = every[~np.isnan(every)]
        b = np.random.default_rng(0).permutation(a)
        for formula in FORMULAS:
            self.compare(through_half, formula, a, b)

    def test_a_product_is_the_same_inside_and_outside_a_reduction(self):
        def above_least(xp, a):
            return xp.sqrt(xp.subtract(xp.multiply(a, 0.1), xp.min(xp.multiply(a, 0.1), 1, keepdims=True)))

        for dtype in FLOATS:
            self.compare(above_least, ordinary(dtype, (301, 37)))

    def test_fma(self):
        for dtype in FLOATS:
            a, b = (each[::3] for each in operands(dtype))
            self.compare("fma", a, b, a[::-1])
            self.compare("fma", a, b, -(a * b))  # the product's rounding error
            self.compare("fma", a, 0.1, b)
        self.compare("fma", *operands(INT64), 3)
        self.compare("fma", ordinary(INTEGERS[1], (5, 1)), ordinary(FLOATS[0], 37), 0.1)

    def test_clip(self):
        for dtype in [*FLOATS, INT64]:
            a, b = operands(dtype)
            self.compare("clip", a, b, a[::-1])
            self.compare("clip", a, -1, 2)

    def test_isclose_at_its_limit(self):
        for dtype in FLOATS:
            b = ordinary(dtype, 2001)
            self.compare("isclose", b + (np.abs(b) * 0.3 + 0.7), b, 0.3, 0.7)


class Conversions(Differential):
    def test_casts(self):
        for source, target in product(TYPES, TYPES):
            self.compare("astype", operands(source)[0], target)

    def test_promotion(self):
        for left, right in combinations(TYPES, 2):
            self.compare("add", operands(left)[0], operands(right)[1])

    def test_int64_against_uint64(self):
        a, b = (grid.ravel() for grid in np.meshgrid(special(INT64), special(UINT64)))
        for name in COMPARISONS:
            self.compare(name, a, b)
            self.compare(name, b, a)

    def test_comparison_with_a_scalar_out_of_range(self):
        for name, (code, value) in product(COMPARISONS, [("u1", -1), ("i1", 128), ("u8", -1), ("i8", 2**63)]):
            a = operands(np.dtype(code))[0]
            self.compare(name, a, value)
            self.compare(name, value, a)

    def test_scalars_keep_every_bit(self):
        for dtype in TYPES:
            a = operands(dtype)[0]
            extremes = [0.1, -0.0, np.nan, 1e300] if dtype.kind == "f" else [a.min().item(), a.max().item()]
            for value in extremes:
                self.compare("multiply", a, value)
        self.compare("multiply", operands(np.dtype(np.int16))[0], np.float32(0.1))
        self.compare("multiply", operands(np.dtype(np.int16))[0], 0.1)

    def test_scalar_exponents(self):
        """Small whole and half exponents run as products and roots, and the rest as the general power."""
        halves = [count / 2 for count in range(-17, 18)]
        for dtype in FLOATS:
            info = np.finfo(dtype)
            for exponent in [*halves, 3, -1, 9, -9, -0.0, 0.25, -1 / 3, 1e10, np.inf, -np.inf, np.nan]:
                # The bases whose powers are about to overflow, to lose bits, or to vanish.
                limits = np.array([info.max, info.smallest_normal, info.smallest_subnormal], np.longdouble)
                edges = np.outer(limits ** (1 / np.longdouble(exponent)), [-0.99, -1.01, 0.99, 1.01])
                self.compare("pow", np.append(edges.astype(dtype), operands(dtype)[0]), exponent)
                self.run_queue()

    def test_select(self):
        for condition, dtype in zip(TYPES, reversed(TYPES), strict=True):
            mask, (a, b) = operands(condition)[1], operands(dtype)
            self.compare("where", mask, a, b)
            self.compare("where", mask, a, dtype.type(1))
        self.compare("where", operands(BOOL)[0], np.int64(2**53 + 1), np.int64(-(2**63)))
        self.compare("where", True, *operands(INT64))

    def test_select_broadcasts_views(self):
        a, b = mixed(FLOATS[0], (4, 3, 5, 37)), mixed(INTEGERS[0], (5, 1))
        self.compare(lambda xp, a, b: xp.where(xp.less(a[0, :, :1, ::2], 0), a[::-2, :, :, ::-2], b), a, b)

    def test_isclose(self):
        for dtype in TYPES:
            self.compare("isclose", *operands(dtype))
        for dtype in FLOATS:
            a = operands(dtype)[0]
            self.compare("isclose", a, a * dtype.type(1 + 5e-6))
            self.compare("isclose", a, a * dtype.type(1 + 2e-5))
            self.compare("isclose", a, 1.5)

    def test_refusals(self):
        self.refuse(BadShape, "add", np.ones((3, 4)), np.ones(5))
        self.refuse(BadShape, "where", np.ones((3, 4), bool), np.ones(5), 0)
        self.refuse(BadValue, "add", np.ones(3, np.uint8), -1)
        self.refuse(BadType, "bitwise_and", np.ones(3), 1)
