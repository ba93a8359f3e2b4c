"""Fusel under NumPy's names and signatures, so that one line of a test runs on both."""

import re
from functools import partial
from types import SimpleNamespace

import numpy as np
from bridge import ARITY, LISTED, Handle, call, call_for_list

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


def _define_listed(kinds, usage):
    """Makes a row of functions.def a function of this module, or of `linalg` or `random` in it."""
    name, parameters = usage[:-1].split("(", 1)
    parameters = re.sub(r"(\w+), \.\.\.", r"*\1", parameters).split(", ")
    words = [re.findall(r"'(\w+)'", each) for each in parameters]
    names = ", ".join(re.search(r"\w+", each)[0] for each in parameters)
    defaults = ", ".join(each.split("|")[0] for each in parameters)
    types = {"f32": np.dtype("f4"), "f64": np.dtype("f8"), "i64": np.dtype("i8")}
    bind = eval(f"lambda {defaults}: [{names}]", types)

    def convert(value, kind, choices):
        if choices:
            return (choices[1:] if choices[0] in choices[1:] else choices).index(value)
        if value is None or kind == "i":
            return value
        if kind == "l":
            return [1, *value] if np.ndim(value) else [0, value]
        return _term(value) if kind == "t" else float(value)

    def function(*arguments, **options):
        values = map(convert, bind(*arguments, **options), kinds[1:], words)
        return (call if kinds[0] == "1" else call_for_list)(name, *values)

    space, _, last = name.rpartition(".")
    (vars(globals().setdefault(space, SimpleNamespace())) if space else globals())[last] = function


for _row in LISTED:
    _define_listed(*_row)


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


def full(shape, value, dtype):
    return call("full", shape, _term(value), dtype)


def arange(start, stop, step, dtype):
    return call("arange", _term(start), _term(stop), _term(step), dtype)


def linspace(low, high, count, dtype):
    return call("linspace", float(low), float(high), count, dtype)


def transpose(a, axes=None):
    return call("transpose", a, axes)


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


def put_mask(a, mask, values):
    return call("put_mask", a, mask, _term(values))
