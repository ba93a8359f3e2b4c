"""How far a floating result may lie from the true one. Whatever is not named here must match bit for bit."""

import math
from dataclasses import dataclass
from operator import attrgetter

import judge
import numpy as np

# "ULP Values for Math Instructions - Full Profile" in the OpenCL specification.
ULPS = {
    name: ulps
    for ulps, names in {
        2: "cbrt log1p rsqrt",
        3: "exp exp2 expm1 log log10 log2",
        4: "acos acosh asin asinh cos cosh hypot sin sinh",
        5: "atan atanh tan tanh",
        6: "atan2",
        16: "erf erfc pow",
    }.items()
    for name in names.split()
}
# NumPy's own choice between 0.0 and -0.0 depends on the processor.
EITHER_ZERO = {"minimum", "maximum", "fmin", "fmax", "min", "max", "clip", "nanmin", "nanmax"}


@dataclass
class Bound:
    """Results must lie within `ulps` of `truth`. An ulp is measured at `scale`, where terms may cancel."""

    truth: np.ndarray
    ulps: float = 0
    scale: np.ndarray | float = 0
    signed_zero: bool = True

    def broken_by(self, got):
        """Which elements are wrong."""
        if got.dtype.kind != "f":
            return got.view(f"u{got.itemsize}") != self.truth.view(f"u{got.itemsize}")
        info = np.finfo(got.dtype)
        size = np.clip(np.fmax(np.abs(self.truth), self.scale), info.smallest_normal, info.max)
        ulp = np.ldexp(np.longdouble(info.eps), np.frexp(size)[1] - 1)
        right = (got == self.truth.astype(got.dtype)) | (np.abs(got - self.truth) <= self.ulps * ulp)
        if self.signed_zero:
            right &= (self.truth != 0) | ((got == 0) & (np.signbit(got) == np.signbit(self.truth)))
        return ~(right | (np.isnan(got) & np.isnan(self.truth)))


def bound(name, arguments, options, expected):
    """The bound on `judge.name(*arguments, **options)`, which gave `expected`."""
    if expected.dtype.kind != "f":
        return Bound(expected)

    def widened(operand):
        return np.asarray(operand).astype(expected.dtype).astype(np.longdouble)

    function = attrgetter(name)(judge)
    if ulps := ULPS.get(name):
        truth = function(*map(widened, arguments))
        # Infinity needs no extra precision, and glibc's powl(-inf, -2**63) is wrong.
        return Bound(np.where(np.isinf(arguments[0]), expected, truth), ulps)
    if name == "logaddexp":
        # Both sides compute max + log1p(exp(x)), so each may be off by 0.5 + 2 + 3 ulps.
        return Bound(expected, 11, np.abs(expected - np.maximum(*map(widened, arguments))), signed_zero=False)

    total = name.removeprefix("nan").removeprefix("cum")
    if total in ("sum", "mean", "norm", "var", "std", "prod"):
        a = widened(arguments[0])
        truth = np.asarray(function(a, **options))
        terms = max(int(np.max(np.count_nonzero(np.ones(a.shape), options.get("axis")), initial=0)), 1)
        if total == "prod":
            return Bound(truth, terms)
        # NumPy's pairwise sum runs 16 terms in order under a binary tree.
        scale = function(np.abs(a), **options) if total in ("sum", "mean") else 0
        return Bound(truth, 16 + math.log2(terms), scale, signed_zero=False)
    return Bound(expected, signed_zero=name not in EITHER_ZERO)
