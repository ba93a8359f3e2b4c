"""NumPy, changed only by the table of differences in docs/numpy.md, plus the few functions that it lacks."""

import math
from fractions import Fraction
from functools import partial

import numpy as np


def __getattr__(name):
    function = getattr(np, name)
    return partial(_ufunc, function) if isinstance(function, np.ufunc) else function


# Types and scalars


def _weaken(operands):
    """Every scalar is weak, but keeps its type where that is narrower than double or wider than int64."""
    kinds = "".join(each.dtype.kind for each in operands if isinstance(each, np.ndarray))

    def keeps_type(scalar):
        return (scalar.dtype == np.float32 and "f" not in kinds) or (
            scalar.dtype == np.uint64 and kinds == "b"
        )

    return [x.item() if isinstance(x, np.generic) and not keeps_type(x) else x for x in operands]


def _ufunc(function, *operands):
    """There is no float16."""
    operands = _weaken(operands)
    result = function(*operands)
    return function(*operands, dtype=np.float32) if result.dtype == np.float16 else result


def where(condition, a, b):
    """Two scalars have their C++ common type, and an integer must fit."""
    if isinstance(a, np.ndarray) or isinstance(b, np.ndarray):
        a, b = _weaken([a, b])
        common = np.result_type(a, b)
        return np.where(condition, np.asarray(a, common), np.asarray(b, common))
    types = [np.dtype(np.int32) if type(each) is int else np.asarray(each).dtype for each in (a, b)]
    common = max(types, key=lambda t: (t.kind == "f", t.kind != "b", t.itemsize, t.kind == "u"))
    return np.where(condition, *(np.asarray(np.asarray(each).item(), common) for each in (a, b)))


def astype(a, dtype):
    """Floating values saturate, and NaN becomes 0."""
    if a.dtype.kind != "f" or dtype.kind not in "iu":
        return a.astype(dtype)
    limits = np.iinfo(dtype)
    values = [0 if math.isnan(x) else int(min(max(x, limits.min), limits.max)) for x in a.ravel().tolist()]
    return np.array(values, dtype).reshape(a.shape)


# Elementwise functions


def quotient(a, b):
    """The operator `/`, which truncates integers."""
    if np.result_type(*_weaken([a, b])).kind in "fc":
        return _ufunc(np.true_divide, a, b)
    remainder = _ufunc(np.fmod, a, b)
    return _ufunc(np.floor_divide, _ufunc(np.subtract, a, remainder), b)


def pow(a, b):
    """A negative integer exponent gives the truncated quotient. A scalar exponent is as an array of it."""
    a, b = _weaken([a, b])
    common = np.result_type(a, b)
    if common.kind == "f" and np.ndim(b) == 0:
        b = np.full(np.shape(a), b, common)
    if common.kind != "i":
        return np.power(a, b)
    a, b = np.asarray(a, common), np.asarray(b, common)
    power = np.power(a, np.where(b < 0, b & 1, b))
    return np.where((b < 0) & (np.abs(a) != 1), 0, power)


def round(a):
    """Bool stays bool."""
    return a if a.dtype == bool else np.round(a)


def multiply(a, b):
    """NumPy fuses a complex product's steps on some processors. This is what it gives on the others."""
    product = _ufunc(np.multiply, a, b)
    if np.iscomplexobj(a) and np.iscomplexobj(b):
        product = np.array(product)
        a, b = np.asarray(a, product.dtype), np.asarray(b, product.dtype)
        product.real, product.imag = a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real
    return product


def square(a):
    return multiply(a, a) if np.iscomplexobj(a) else np.square(a)


def _nearest(exact, dtype):
    """A rational number, rounded once. Its odd neighbour with 60 bits rounds as it does."""
    shift = 60 - exact.numerator.bit_length() + exact.denominator.bit_length()
    whole, rest = divmod(abs(exact) * Fraction(2) ** shift, 1)
    size = np.ldexp(np.longdouble(np.uint64(whole | (rest != 0))), -shift)
    return dtype.type(-size if exact < 0 else size)


def fma(a, b, c):
    """a * b + c, rounded once."""
    dtype = np.result_type(*_weaken([a, b, c]))
    a, b, c = np.broadcast_arrays(*(np.asarray(each, dtype) for each in (a, b, c)))
    if dtype.kind != "f":
        return a * b + c
    result = (a.astype(np.longdouble) * b + c).astype(dtype)  # right for infinities, NaN and zero products
    for i in map(tuple, np.argwhere(np.isfinite([a, b, c]).all(0) & (a != 0) & (b != 0))):
        result[i] = _nearest(Fraction(float(a[i])) * Fraction(float(b[i])) + Fraction(float(c[i])), dtype)
    return result


def _real(function, a):
    """A function that NumPy lacks, typed like `sqrt`."""
    return function(a.astype(np.result_type(a, np.longdouble))).astype(_ufunc(np.sqrt, a).dtype)


rsqrt = partial(_real, lambda x: 1 / np.sqrt(x))
erf = partial(_real, np.vectorize(math.erf, otypes=[float]))
erfc = partial(_real, np.vectorize(math.erfc, otypes=[float]))


def philox(position, key):
    """Word `position` of Philox4x32-10, as in Salmon et al. NumPy has only the 4x64 form."""
    low = 0xFFFFFFFF
    x = [(position >> 1) & low, position >> 33, np.zeros_like(position), np.zeros_like(position)]
    for step in range(10):
        k0, k1 = (key + step * 0x9E3779B9) & low, ((key >> 32) + step * 0xBB67AE85) & low
        p, q = x[0] * 0xD2511F53, x[2] * 0xCD9E8D57
        x = [(q >> 32) ^ x[1] ^ k0, q & low, (p >> 32) ^ x[3] ^ k1, p & low]
    return np.where(position & 1, x[2] | x[3] << 32, x[0] | x[1] << 32)


# Generators and rearranging


def lazy(a):
    """In Fusel, an array read as an expression, so that what follows maps a graph and not a view."""
    return a


def index_along(shape, axis, dtype):
    return np.indices(shape)[axis].astype(dtype)


def shift(a, by, axis, fill):
    source = np.indices(a.shape)[axis] - by
    return where((source >= 0) & (source < a.shape[axis]), np.roll(a, by, axis), fill)


# Indexing. Every integer type is an index, and writing returns a new array.


def take(a, indices, axis=None, mode="raise"):
    return np.take(a, np.asarray(indices).astype(np.int64), axis, mode=mode)


def _scatter(combine, a, indices, values, axis=None, mode="raise", repeat=False, unique=False):
    """`put` cycles its values only on request. `unique` is a promise, which changes no result."""
    positions = take(np.arange(a.size).reshape(a.shape), indices, axis, mode)
    values = np.asarray(values, a.dtype)
    if repeat:
        values = np.resize(values, positions.shape)
    elif axis is None and values.size != 1 and values.shape != positions.shape:
        raise ValueError("the values do not have the shape of the indices")
    result = a.flatten()
    combine(result, positions.ravel(), np.broadcast_to(values, positions.shape).ravel())
    return result.reshape(a.shape)


put = partial(_scatter, np.put)
scatter_add = partial(_scatter, np.add.at)
scatter_min = partial(_scatter, np.minimum.at)
scatter_max = partial(_scatter, np.maximum.at)


def put_along_axis(a, indices, values, axis):
    result = a.copy()
    np.put_along_axis(result, indices, values, axis)
    return result


def ravel_multi_index(points, shape, mode="raise"):
    """The coordinates lie along the last axis."""
    return np.ravel_multi_index(tuple(np.moveaxis(points, -1, 0)), shape, mode)


def compress(a, mask):
    return a[mask]


def put_mask(a, mask, values):
    result = a.copy()
    result[mask] = values
    return result


# Reductions


def norm(a, axis=None, keepdims=False):
    """Euclidean over any axes, where `linalg.norm` takes two at most."""
    return np.linalg.vector_norm(a, axis=axis, keepdims=keepdims)


def vecdot(a, b, axis=-1):
    return np.vecdot(a, b, axis=axis)


def tensordot(a, b, axes=2, axes_b=None):
    return np.tensordot(a, b, axes if axes_b is None else (axes, axes_b))


def reciprocal(a):
    """An integer 0 gives 0, as in any quotient."""
    return np.reciprocal(a) if a.dtype.kind in "fc" else quotient(np.ones(a.shape, bool), a)


def _quantile(function, a, q, axis=None, keepdims=False, method="linear"):
    """The type is that of `mean` whatever `q` and `method` are, and no elements give NaN."""
    like = np.mean(a, axis, keepdims=keepdims)
    if a.size == 0 or np.size(q) == 0:
        return np.full(np.shape(q) + like.shape, np.nan, like.dtype)
    each = [function(a.astype(float), x, axis, keepdims=keepdims, method=method) for x in np.ravel(q)]
    return np.reshape(each, np.shape(q) + like.shape).astype(like.dtype)


quantile = partial(_quantile, np.quantile)
nanquantile = partial(_quantile, np.nanquantile)
percentile = partial(_quantile, np.percentile)
nanpercentile = partial(_quantile, np.nanpercentile)


def gradient(f, spacing=1, axis=None, edge_order=1):
    """Those along several axes are stacked."""
    return np.asarray(np.gradient(f, spacing, axis=axis, edge_order=edge_order))


# Those that NumPy keeps in other modules.
sliding_window_view = np.lib.stride_tricks.sliding_window_view
fftfreq, rfftfreq, fftshift, ifftshift = np.fft.fftfreq, np.fft.rfftfreq, np.fft.fftshift, np.fft.ifftshift
