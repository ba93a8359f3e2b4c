#!/usr/bin/env python3
"""Prints jit/opencl/polynomials.def: the constants and polynomials of the routines there. Needs mpmath."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mpmath import mp  # type: ignore[import-not-found, import-untyped, unused-ignore]

Real = Any
mp.dps = 100
NODES = 120  # an even count, so that none is at the 0 of a symmetric range


@dataclass
class Format:
    """An IEEE type."""

    digits: int
    bias: int

    def rounded(self, x: Real, spare: int = 0) -> Real:
        """Round to this type, with `spare` zeros in the last places."""
        with mp.workprec(self.digits - spare):
            return +mp.mpf(x)

    def parts(self, name: str, x: Real, suffixes: tuple[str, ...], spare: int = 0) -> dict[str, Real]:
        """Split x into a sum. The first term has `spare` zeros."""
        terms: list[Real] = []
        for _ in suffixes:
            terms.append(self.rounded(x - sum(terms), 0 if terms else spare))
        return {name + suffix: term for suffix, term in zip(suffixes, terms, strict=True)}

    def text(self, x: Real) -> str:
        """Return the shortest decimal that reads back as x."""
        x = self.rounded(x)
        texts: list[str] = [mp.nstr(x, digits, max_fixed=9) for digits in range(2, 19)]
        return next(text for text in texts if self.rounded(text) == x)


def constants(f: Format) -> dict[str, Real]:
    """Return each constant by its name."""
    is_float, fraction, two = f.digits == 24, f.digits - 1, mp.mpf(2)
    exponent_bits = f.bias.bit_length() + 1
    return {
        "BIAS": f.bias,
        "LEAST_NORMAL": two ** (1 - f.bias),
        "LEAST_WHOLE": two**fraction,
        "ROUNDER": 1.5 * two**fraction,
        "ROOT_OF_HALF": mp.sqrt(0.5),
        "LOG2_E": 1 / mp.ln2,
        "LOG10_E": 1 / mp.ln10,
        "CBRT_2": mp.cbrt(2),
        "CBRT_HALF": mp.cbrt(0.5),
        "TWO_OVER_PI": 2 / mp.pi,
        "EXP_LIMIT": 2 * f.bias * mp.ln2,
        "EXPM1_LIMIT": (f.bias + 2.25) * mp.ln2,
        "ANGLE_LIMIT": two ** (17 if is_float else 40),
        "ERF_LIMIT": 4 if is_float else 6,
        "ERFC_LIMIT": 10.25 if is_float else 27.5,
        **f.parts("LOG_2", mp.ln2, ("", "_REST"), exponent_bits),
        **f.parts("LOG10_2", mp.log10(2), ("", "_REST")),
        **f.parts("TWO_THIRDS", two / 3, ("", "_REST")),
        **f.parts("HALF_PI", mp.pi / 2, ("", "_REST", "_LAST")),
    }


@dataclass
class Fit:
    """A polynomial for `target` on [low, high], whose error times `weight` is at most `error` roundings."""

    target: Callable[[Real], Real]
    weight: Callable[[Real], Real]
    low: Real
    high: Real
    error: Real = 0.25

    def coefficients(self, f: Format) -> list[Real]:
        """Return the fewest that will do, from the constant up."""
        middle, radius = (mp.mpf(self.high) + self.low) / 2, (mp.mpf(self.high) - self.low) / 2
        xs = [middle + radius * mp.cospi((k + 0.5) / mp.mpf(NODES)) for k in range(NODES)]
        weights = [self.weight(x) for x in xs]
        wanted = [w * self.target(x) for w, x in zip(weights, xs, strict=True)]
        columns = [weights]
        while len(columns) < 40:
            found, left = least_squares(columns, wanted, f)
            if max(map(abs, left)) <= mp.ldexp(self.error, -f.digits):
                return found
            columns.append([c * x for c, x in zip(columns[-1], xs, strict=True)])
        raise ValueError("the coefficients' own rounding is more than the error allowed")


def least_squares(columns: list[list[Real]], left: list[Real], f: Format) -> tuple[list[Real], list[Real]]:
    """Return the factors and what they leave. Each is rounded in turn, and the later ones make up for it."""
    gram = mp.matrix([[mp.fdot(a, b) for b in columns] for a in columns])
    found = []
    for k, column in enumerate(columns):
        found.append(f.rounded(mp.lu_solve(gram[k:, k:], [mp.fdot(c, left) for c in columns[k:]])[0]))
        left = [y - found[-1] * c for y, c in zip(left, column, strict=True)]
    return found, left


def odd_tail(function: Callable[[Real], Real], limit: Real, error: Real = 0.25) -> Fit:
    """Fit P in function(x) = x + x^3 P(x^2)."""
    return Fit(lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z, lambda z: z, 0, limit**2, error)


def polynomials(f: Format) -> dict[str, Fit]:
    """Return each fit by its name. The routine that uses one says what it stands for."""
    known = constants(f)
    root, ratio = mp.sqrt, 3 - mp.sqrt(8)  # the largest (m - 1) / (m + 1)

    def one(_: Real) -> Real:
        return mp.one

    def scaled_erfc(x: Real) -> Real:
        return mp.erfc(x) * mp.exp(x * x) * (1 + 2 * x)

    def erfc_tail(u: Real) -> Real:
        return (scaled_erfc(3 * (0.5 + u) / (0.5 - u)) - 1) / (0.5 + u)

    return {
        "exp_tail": Fit(lambda r: (mp.expm1(r) - r) / r**2, abs, -0.3467, 0.3467, 0.4),
        "exp2_tail": Fit(lambda r: (2**r - 1) / r, abs, -0.5, 0.5),
        "log_tail": Fit(lambda z: 2 * (mp.atanh(root(z)) / root(z) - 1) / z, lambda z: z / 2, 0, ratio**2),
        # pow magnifies this error by as much as the largest logarithm.
        "long_log_tail": Fit(
            lambda z: 2 * (mp.atanh(root(z)) / root(z) - 1 - z / 3) / z**2,
            lambda z: z * z / 2 * f.bias,
            0,
            ratio**2,
        ),
        # One step of Halley's method follows, which cubes the error.
        "cbrt_guess": Fit(lambda x: mp.cbrt(1 + x), one, -0.293, 0.415, mp.cbrt(0.05 * 4**f.digits)),
        "sin_tail": odd_tail(mp.sin, 0.8),
        "cos_tail": Fit(lambda z: (mp.cos(root(z)) - 1) / z, lambda z: z, 0, 0.64),
        "asin_tail": odd_tail(mp.asin, 0.5),
        "atan_tail": odd_tail(mp.atan, 0.5),
        "erf_tail": Fit(lambda z: mp.erf(root(z)) / root(z) - 1, one, 0, 1, 0.5),
        "log2_erfc": Fit(
            lambda t: mp.log(mp.erfc(1 + t), 2), lambda t: mp.erfc(1 + t), 0, known["ERF_LIMIT"] - 1, 0.5
        ),
        "erfc_tail": Fit(erfc_tail, lambda u: 0.5 + u, -0.5, 0.5 - 3 / (known["ERFC_LIMIT"] + 3), 1),
    }


def main() -> None:
    """Print a row for each name: its numbers for float, and those for double."""
    rows: dict[str, list[str]] = {}
    for f, suffix in (Format(24, 127), "F"), (Format(53, 1023), ""):
        numbers = {name: [value] for name, value in constants(f).items()}
        numbers |= {name: fit.coefficients(f) for name, fit in polynomials(f).items()}
        for name, values in numbers.items():
            rows.setdefault(name, []).append("{" + ", ".join(f.text(x) + suffix for x in values) + "}")
    print("// Written by tools/fit_polynomials.py.\n// clang-format off")
    for name, lists in rows.items():
        print(textwrap.fill(f'{{"{name}", {", ".join(lists)}}},', 110, subsequent_indent="    "))
    print("// clang-format on")


if __name__ == "__main__":
    main()
