"""The element types that no kernel computes in: complex is two reals, and half is computed in float."""

from itertools import product

import fusel
import numpy as np
from bridge import ALL_TYPES, ARITY, COMPLEX, HALF, HIDDEN_ROWS, TYPES, BadType, Refusal
from differential import Differential
from samples import FLOATS, ordinary, paired, special

# NumPy orders complex numbers by their parts, which Fusel refuses to.
ORDERING = {"less", "less_equal", "greater", "greater_equal", "minimum", "maximum", "fmin", "fmax"}
EXTREMES = {name for name in fusel.REDUCTIONS if name.endswith(("min", "max"))}
REAL_ONLY = ORDERING | {"erf", "erfc"}
ROWS = [name for name in ARITY if name not in HIDDEN_ROWS]


def numbers(dtype, shape, seed=0):
    """Quarters, so that sums and products of a few are exact."""
    x, y = (np.round(ordinary(FLOATS[1], shape, 2 * seed + part) * 4) / 4 for part in (0, 1))
    return np.asarray(x + 1j * y if dtype.kind == "c" else x, dtype)


class Types(Differential):
    def to_fusel(self, value):
        if isinstance(value, np.ndarray):
            return fusel.full(value.shape, True, value.dtype)
        return super().to_fusel(value)

    def test_complex_rows(self):
        others = [np.ones(2, dtype) for dtype in ALL_TYPES] + [True, 1, 1.0, 1j]
        for name, a in product(ROWS, [np.ones(2, dtype) for dtype in COMPLEX]):
            operands = [[a]] if ARITY[name] == 1 else [pair for b in others for pair in ([a, b], [b, a])]
            for each in operands:
                if name in REAL_ONLY:
                    self.assertRaises(BadType, getattr(fusel, name), *self.to_fusel(each))
                else:
                    self.build(name, *each)

    def test_a_complex_scalar_is_weak(self):
        for dtype in [*TYPES, HALF]:
            self.build("multiply", np.ones(2, dtype), 1j)
            self.build("where", np.ones(2, bool), np.ones(2, dtype), 1j)

    def test_complex_reductions(self):
        for name, dtype in product(fusel.REDUCTIONS + list(fusel.RUNNING_TOTALS), COMPLEX):
            if name in EXTREMES:
                self.assertRaises(Refusal, getattr(fusel, name), self.to_fusel(np.ones(2, dtype)))
            else:
                self.build(name, np.ones(2, dtype))

    def test_half_is_typed_as_float_in_arithmetic(self):
        def result_type(name, *operands):
            try:
                return getattr(fusel, name)(*self.to_fusel(list(operands))).dtype
            except Refusal:
                return None

        others = [np.ones(2, dtype) for dtype in ALL_TYPES] + [True, 1, 1.0]
        self.assertIsNone(result_type("nextafter", np.ones(2, HALF), 2))
        for name, b in product(set(ROWS) - {"nextafter"}, others):
            types = [result_type(name, *[np.ones(2, code), b][: ARITY[name]]) for code in ("f2", "f4")]
            self.assertEqual(*map(str, types), (name, b))


class Values(Differential):
    def _check(self, got, bound, arguments):
        np.testing.assert_array_equal(got, bound.truth)

    def test_zeros_infinities_and_nan(self):
        line = np.array([0, -0.0, 1, -4, np.inf, -np.inf, np.nan])
        z = paired(line[:, None], line, COMPLEX[0])
        for name in ["isnan", "isinf", "isfinite", "logical_not", "negative", "conj", "real", "imag"]:
            self.compare(lambda xp, a, f: getattr(xp, f)(a), z, name)

    def test_moving_and_adding(self):
        i = np.array([5, -1, 0, 5, 17])
        for dtype in [*COMPLEX, HALF]:
            a, b = numbers(dtype, (7, 19)), numbers(dtype, 19, 1)
            mask = a.real > 0
            for call in [
                lambda xp, a, b, i, m: xp.where(m, a, b),
                lambda xp, a, b, i, m: xp.take(xp.transpose(a)[::-1], i, 0),
                lambda xp, a, b, i, m: xp.put(a, i, b[:5]),
                lambda xp, a, b, i, m: xp.scatter_add(b, i, a[0, :5]),
                lambda xp, a, b, i, m: xp.compress(a, m),
                lambda xp, a, b, i, m: xp.pad(xp.roll(xp.reshape(a, (19, 7)), 2, 1), 1, constant_values=1.5),
                lambda xp, a, b, i, m: xp.concatenate([b] * 9, 0),
                lambda xp, a, b, i, m: xp.equal(a, b),
            ]:
                self.compare(call, a, b, i, mask)
            self.run_queue()

    def test_complex_arithmetic_and_totals(self):
        for dtype in COMPLEX:
            a, x = numbers(dtype, (8, 301)), numbers(FLOATS[0], 301, 1)
            units = np.array([1, 1j, -1, -1j], dtype)[np.random.default_rng(0).integers(0, 4, a.shape)]
            holes = np.where(a.real > 2, complex(0, np.nan), a)
            self.compare(lambda xp, a, x: xp.subtract(xp.multiply(xp.multiply(x, a), a), 2j), a, x)
            self.compare(lambda xp, a, x: xp.true_divide(xp.add(x, xp.square(a)), 4), a, x)
            self.compare(lambda xp, a: xp.add(xp.sum(a), xp.mean(a, 0)), a)
            self.compare(lambda xp, a: xp.var(a, 0), a)
            self.compare(lambda xp, a: xp.add(xp.cumsum(a, 1), xp.count_nonzero(a, 0)), a)
            self.compare(lambda xp, a: xp.nansum(a, 1), holes)
            self.compare(lambda xp, a: xp.add(xp.cumprod(a, 1), xp.prod(a, 0)), units)
            self.run_queue()

    def test_casts(self):
        for source, target in product(ALL_TYPES, [HALF, *COMPLEX]):
            a = special(source) if source in TYPES else numbers(source, 37)
            if source.kind != "c" or target.kind == "c":
                self.compare(lambda xp, a, to: xp.astype(a, to), a, target)
        for target in [np.dtype(bool), np.dtype("i4"), FLOATS[1]]:
            self.compare(lambda xp, a, to: xp.astype(a, to), numbers(HALF, 37), target)
        self.compare(lambda xp, a: xp.astype(a, np.dtype(bool)), np.array([0, 1j, 2], COMPLEX[0]))
