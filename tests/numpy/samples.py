"""Inputs. They depend on nothing but their arguments, so a failure repeats."""

from functools import cache

import numpy as np
from bridge import TYPES

FLOATS = [dtype for dtype in TYPES if dtype.kind == "f"]
INTEGERS = [dtype for dtype in TYPES if dtype.kind in "iu"]


def share(names, dtype):
    """All the `names` for a floating type, and some for any other, so that each name meets one of those.

    This is for operations that begin by casting integers to a wider type, and are slow to build.
    """
    if dtype.kind == "f":
        return names
    others = len(TYPES) - len(FLOATS)
    return [names[i % len(names)] for i in range(TYPES.index(dtype), max(len(names), others), others)]


def special(dtype):
    """The values at which an implementation is likely to go wrong."""
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind == "f":
        info = np.finfo(dtype)
        edges = [0, info.smallest_subnormal, info.smallest_normal / 3, info.smallest_normal, info.max, np.inf]
        near_one = [info.eps, 0.5, 1 - info.epsneg, 1, 1 + info.eps, 1.5, np.pi / 2, 2, 2.5, 3, np.pi]
        exp_limits = [np.log(info.max) - 0.25, np.log(info.max) + 0.25, -np.log(info.smallest_subnormal) - 2]
        huge = [128, 255.5, 32768, 65536, 2**23, 2**23 + 1, 2**31, 2**32, 2**53, 2**63, 2**64, 1e30]
        sizes = np.array(edges + near_one + exp_limits + huge, dtype)
        return np.concatenate([sizes, -sizes, np.array([np.nan], dtype)])
    info = np.iinfo(dtype)
    widths = [7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65]
    past_precision = [2**24 + 1, 2**53 + 1, 2**62 + 2**38 + 1, 2**63 - 1, 2**63]
    values = [info.min, info.min + 1, -64, -3, -2, -1, 0, 1, 2, 3, info.max - 1, info.max]
    return np.array([x for x in values + widths + past_precision if info.min <= x <= info.max], dtype)


def ordinary(dtype, shape, seed=0):
    """Small values, of both signs where the type has them."""
    random = np.random.default_rng(seed)
    if dtype.kind == "f":
        return np.asarray(random.normal(0, 2, shape), dtype)
    low, high = {"b": (0, 2), "i": (-20, 21), "u": (0, 41)}[dtype.kind]
    return np.asarray(random.integers(low, high, shape), dtype)


def mixed(dtype, shape, seed=0):
    """Ordinary values, with one in four special."""
    random = np.random.default_rng(seed + 1000)
    return np.where(
        random.random(shape) < 0.25, random.choice(special(dtype), shape), ordinary(dtype, shape, seed)
    )


def paired(x, y, dtype):
    """A flat list of complex numbers. x + 1j * y would spoil infinities and signed zeros."""
    z = np.empty(np.broadcast(x, y).shape, dtype)
    z.real, z.imag = x, y
    return z.ravel()


def _any_bits(dtype, count, random):
    if dtype.kind == "b":
        return random.random(count) < 0.5
    values = random.integers(0, 256, count * dtype.itemsize, np.uint8).view(dtype)
    return np.where(np.isnan(values), dtype.type(1), values)  # OpenCL need not support signalling NaNs


@cache
def operands(dtype):
    """Two vectors that hold every pair of special values, and have the same odd length for every type.

    Vector code may branch on whether any lane is unusual. So the pairs come twice: sorted by size, which
    keeps like values together, and then shuffled, which puts special and ordinary ones in one vector.
    """
    random = np.random.default_rng(TYPES.index(dtype))
    pairs = np.reshape(np.meshgrid(special(dtype), special(dtype)), (2, -1))
    wild = _any_bits(dtype, 4000, random).reshape(2, -1)
    plain = ordinary(dtype, (2, 12000 - pairs.shape[1] - wild.shape[1]), TYPES.index(dtype))
    both = np.concatenate([pairs, wild, plain], axis=1)
    by_size = both[:, np.argsort(np.abs(both.astype(float)).max(axis=0), kind="stable")]
    a, b = np.concatenate([by_size, random.permutation(both, axis=1), mixed(dtype, (2, 15))], axis=1)
    return a, b
