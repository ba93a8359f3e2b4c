"""Fusel under NumPy's names and signatures, so that one line of a test runs on both."""

from functools import partial

import numpy as np
from bridge import ARITY, Handle, call, call_for_list

# Each list is in the order of its C++ enum.
REDUCTIONS = [
    "sum",
    "prod",
    "min",
    "max",
    "mean",
    "var",
    "std",
    "norm",
    "any",
    "all",
    "count_nonzero",
    "argmin",
    "argmax",
    "nansum",
    "nanprod",
    "nanmin",
    "nanmax",
    "nanmean",
    "nanvar",
    "nanstd",
    "nanargmin",
    "nanargmax",
]
SCATTERS = ["put", "scatter_add", "scatter_min", "scatter_max"]
INDEX_MODES = ["raise", "wrap", "clip"]
PAD_MODES = ["edge", "wrap", "reflect"]
RUNNING_TOTALS = {"cumsum": "sum", "cumprod": "prod", "nancumsum": "nansum", "nancumprod": "nanprod"}


def _term(value):
    """A NumPy scalar stands for the C++ scalar of its type, and a Python number for the C++ literal."""
    if isinstance(value, Handle):
        return value
    value = np.array(value, np.int32 if type(value) is int and -(2**31) <= value < 2**31 else None)
    return call("scalar", value.dtype, value)


def _elementwise(name, *operands):
    return call("elementwise", list(ARITY).index(name), [_term(each) for each in operands])


def _reduce(name, a, axis=None, keepdims=False, ddof=0):
    return call("reduce", REDUCTIONS.index(name), a, axis, keepdims, float(ddof))


def _accumulate(name, a, axis=None):
    return call("accumulate", REDUCTIONS.index(RUNNING_TOTALS[name]), a, axis)


def _scatter(name, a, indices, values, axis=None, mode="raise", repeat=False, unique=False):
    how, mode = SCATTERS.index(name), INDEX_MODES.index(mode)
    return call("scatter", how, a, _term(indices), _term(values), axis, mode, repeat, unique)


def __getattr__(name):
    families = [
        (ARITY, _elementwise),
        (REDUCTIONS, _reduce),
        (RUNNING_TOTALS, _accumulate),
        (SCATTERS, _scatter),
    ]
    for names, function in families:
        if name in names:
            return partial(function, name)
    return partial(call, name)  # these take NumPy's arguments as they are


def where(condition, a, b):
    return call("where", _term(condition), _term(a), _term(b))


def fma(a, b, c):
    return call("fma", _term(a), _term(b), _term(c))


def clip(a, low, high):
    return call("clip", a, _term(low), _term(high))


def astype(a, dtype):
    return call("cast", a, dtype)


def isclose(a, b, rtol=1e-5, atol=1e-8):
    return call("isclose", a, _term(b), rtol, atol)


def full(shape, value, dtype):
    return call("full", shape, _term(value), dtype)


def arange(start, stop, step, dtype):
    return call("arange", _term(start), _term(stop), _term(step), dtype)


def linspace(low, high, count, dtype):
    return call("linspace", float(low), float(high), count, dtype)


def transpose(a, axes=None):
    return call("transpose", a, axes)


def flip(a, axis=None):
    return call("flip", a, axis)


def squeeze(a, axis=None):
    return call("squeeze", a, axis)


def diagonal(a, offset=0, axis1=0, axis2=1):
    return call("diagonal", a, offset, axis1, axis2)


def roll(a, by, axis=None):
    return call("roll", a, by, axis)


def shift(a, by, axis, fill):
    return call("shift", a, by, axis, _term(fill))


def pad(a, widths, mode="constant", constant_values=0):
    sides = [widths, widths] if isinstance(widths, int) else [side for pair in widths for side in pair]
    if mode == "constant":
        return call("pad_constant", a, sides, _term(constant_values))
    return call("pad", a, sides, PAD_MODES.index(mode))


def take(a, indices, axis=None, mode="raise"):
    return call("take", a, _term(indices), axis, INDEX_MODES.index(mode))


def put_along_axis(a, indices, values, axis):
    return call("put_along_axis", a, indices, _term(values), axis)


def ravel_multi_index(points, shape, mode="raise"):
    return call("ravel_multi_index", points, shape, INDEX_MODES.index(mode))


def einsum(subscripts, *operands):
    return call("einsum", list(subscripts.encode()), operands)


def nonzero(a):
    return call_for_list("nonzero", a)


def put_mask(a, mask, values):
    return call("put_mask", a, mask, _term(values))
