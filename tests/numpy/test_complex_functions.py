"""Complex functions, over every pair of special and extreme parts, against the C library in long double."""

from fractions import Fraction

import bridge
import judge
import numpy as np
from accuracy import Bound
from bridge import COMPLEX
from differential import Differential
from samples import ordinary, paired

ULPS = 16
WIDE = np.clongdouble


def grid(dtype):
    """Both sides of every cut, the branch points and the unit circle, and the ends of every range."""
    info = np.finfo(dtype)
    least, overflow = info.smallest_subnormal, np.log(info.max)
    tiny = [0, least, 3 * least, info.smallest_normal, info.smallest_normal**0.5, 1e-20, info.eps / 2, 1e-3]
    near_one = [info.eps**0.5, 0.3, 0.6, 0.5**0.5, 0.8, 1 - info.epsneg, 1, 1 + info.eps, np.pi / 2, 2, np.pi]
    exponents = [7, 19.5, 25, overflow / 2, overflow - 1, overflow + 0.25, overflow + 1, 1.9 * overflow]
    huge = [overflow - np.log(least) - 1, 1 / info.eps, info.max**0.5, 1e30, info.max / 3, info.max, np.inf]
    sizes = np.array(tiny + near_one + exponents + huge, info.dtype)
    line = np.concatenate([sizes, -sizes, [np.nan]])
    turns = np.exp(1j * np.linspace(-3, 3, 101))
    circles = np.concatenate([turns, turns - 1, turns ** (1 / 4096) - 1]).astype(dtype)
    return np.concatenate([paired(line[:, None], line, dtype), circles, scattered(dtype, 500)])


def scattered(dtype, count, seed=0):
    return paired(*ordinary(np.dtype("f8"), (2, count), seed), dtype)


def log1p(z):
    """Where the size of 1 + z is near 1, from its exact square."""
    result = np.log(paired(z.real + 1, z.imag, WIDE))
    for i in np.flatnonzero(np.abs(result.real) < 0.5):
        x, y = Fraction(float(z[i].real)), Fraction(float(z[i].imag))
        excess = 2 * x + x * x + y * y
        result.real[i] = np.log1p(np.longdouble(float(excess * 2**1000)) / 2**1000) / 2
    return result


def expm1(z):
    near = np.expm1(z.real) * np.cos(z.imag) - 2 * np.sin(z.imag / 2) ** 2
    return paired(np.where(np.abs(z.real) < 1, near, np.exp(z).real - 1), np.exp(z).imag, WIDE)


def rsqrt(z):
    return np.where(np.isinf(z), 0, 1 / np.sqrt(z))


def exp2(z):
    """The angle is rounded to the operand's type, as in NumPy."""
    angle = z.imag * z.imag.dtype.type(np.log(2))
    return np.exp(paired(z.real * np.log(np.longdouble(2)), angle, WIDE))


def widely(function):
    return lambda z: function(z.astype(WIDE))


TRUTHS = {
    name: widely(getattr(np, name))
    for name in [
        *["abs", "angle", "sign", "sqrt", "exp", "log", "log2", "log10"],
        *[f"{inverse}{f}{h}" for inverse in ("", "a") for f in ("sin", "cos", "tan") for h in ("", "h")],
    ]
} | {"log1p": widely(log1p), "expm1": widely(expm1), "rsqrt": widely(rsqrt), "exp2": exp2}


def size(z):
    return np.fmax(np.abs(z.real), np.abs(z.imag))


def open_signs(z, truth):
    """Annex G leaves a sign open beside a NaN, and in the limits of exp and tanh at an infinite angle."""
    return np.isnan(z) | np.isnan(truth) | (np.isinf(z.real) & np.isinf(z.imag) & (np.abs(truth) <= 1))


class Functions(Differential):
    def computed(self, calls):
        results = [self.build(*call)[0] for call in calls]
        return map(bridge.download, bridge.call_for_list("evaluate", results))

    def check(self, label, operands, got, truth, unsigned=False, scale=0, ulps=ULPS):
        """Each part is within `ulps` of its own true value, or of `scale` where that is larger."""
        wrong = np.zeros(got.shape, bool)
        for part in (np.real, np.imag):
            ours, true = (np.where(unsigned, np.abs(part(each)), part(each)) for each in (got, truth))
            exact_zero = (true == 0) & (scale == 0)
            wrong |= Bound(true, ulps, scale, signed_zero=False).broken_by(ours)
            wrong |= exact_zero & ((ours != 0) | (np.signbit(ours) != np.signbit(true)))
        examples = [
            f"{' '.join(str(z[i]) for z in operands)} gives {got[i]!s}, not {truth[i].astype(got.dtype)!s}"
            for i in np.flatnonzero(wrong)[:: wrong.sum() // 8 + 1]
        ]
        with self.subTest(f"{label} of {operands[0].dtype}"):
            self.assertFalse(wrong.sum(), "\n".join(["are wrong", *examples]))

    def test_functions(self):
        for dtype in bridge.with_functions(COMPLEX):
            z = grid(dtype)
            for name, got in zip(TRUTHS, self.computed((name, z) for name in TRUTHS), strict=True):
                truth = TRUTHS[name](z)
                unsigned = open_signs(z, truth) | (np.isinf(z) & (name in ("sign", "rsqrt")))
                # The real part of expm1 passes through zero where nothing marks the place.
                by_size = np.isfinite(truth.astype(dtype)) & (name in ("expm1", "rsqrt"))
                self.check(name, [z], got, truth, unsigned, np.where(by_size, size(truth), 0))

    def test_quotients(self):
        for dtype in COMPLEX:
            z = grid(dtype)
            a, b = np.random.default_rng(0).choice(z, (2, 100_000))
            a, b = np.concatenate([a, z]), np.concatenate([b, z])
            x = b.real.copy()
            got, by_real = self.computed([("true_divide", a, b), ("true_divide", a, x)])
            parts = paired(a.real / x.astype(np.longdouble), a.imag / x.astype(np.longdouble), WIDE)
            self.check("division by a real", [a, x], by_real, parts, ulps=2)

            finite = np.isfinite(a) & np.isfinite(b) & (b != 0)
            truth = a[finite].astype(WIDE) / b[finite]
            fits = np.isfinite((2 * truth).astype(dtype))
            operands = [a[finite][fits], b[finite][fits]]
            scale = np.fmax(size(truth[fits]), np.finfo(dtype).smallest_normal)
            self.check("division", operands, got[finite][fits], truth[fits], scale=scale, ulps=4)
            self.assertTrue(np.isinf(got[finite][np.isinf((truth / 2).astype(dtype))]).all())
            self.assertTrue(np.isinf(got[np.isinf(a) & np.isfinite(b)]).all())
            self.assertTrue((got[np.isfinite(a) & np.isinf(b)] == 0).all())
            self.assertTrue(np.isnan(got[np.isinf(a) & np.isinf(b)]).all())
            np.testing.assert_array_equal(got[b == 0].view(x.dtype), (a / b)[b == 0].view(x.dtype))

    def test_arithmetic_has_the_bits_of_numpy(self):
        for dtype in COMPLEX:
            a, b = scattered(dtype, 2001), scattered(dtype, 2001, 1)
            x = b.real.copy()
            calls = [(name, a, b) for name in ("add", "subtract", "multiply", "true_divide")]
            calls += [("square", a), ("multiply", a, x), ("true_divide", a, x), ("true_divide", x, a)]
            for (name, *operands), got in zip(calls, self.computed(calls), strict=True):
                self.check(name, operands, got, getattr(judge, name)(*operands), ulps=0)

    def test_powers(self):
        for dtype in bridge.with_functions(COMPLEX):
            info = np.finfo(dtype)
            a = np.concatenate([scattered(dtype, 300), np.array([-5, 1j, -1j, 1 + 1j, 0], dtype)])
            a, n = (each.ravel() for each in np.meshgrid(a, np.arange(-99, 100).astype(dtype)))
            inside = (a == 0) | (np.abs(n.real * np.log(np.abs(a))) < np.log(info.max) * 0.7)
            a, n = a[inside], n[inside]
            # Other exponents, and whole ones whose products overflow.
            z = grid(dtype)
            z = z[np.isfinite(z) & (z != 0)]
            b = np.resize(np.array([0.5, -0.25 + 2j, 1j, 100, -2, 3, -1, 1, 2.5], dtype), z.shape)
            (got,) = self.computed([("pow", np.concatenate([a, z]), np.concatenate([n, b]))])
            self.check("whole powers", [a, n], got[: a.size], np.power(a, n), ulps=0)

            exponent = b * np.log(z.astype(WIDE))
            truth = np.exp(exponent)
            # exp magnifies the rounding of its argument.
            scale = np.fmax(size(truth) * (1 + np.abs(exponent)), info.smallest_normal)
            fits = scale < info.max / 2
            self.check("pow", [z[fits], b[fits]], got[a.size :][fits], truth[fits], scale=scale[fits], ulps=4)
            self.assertTrue(np.isinf(got[a.size :][np.isinf((truth / 2).astype(dtype))]).all())
