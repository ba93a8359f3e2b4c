"""Calls into bridge.cpp, whose built library FUSEL_BRIDGE names."""

import ctypes as c
import os

import numpy as np

# In the order of detail::dtype.
TYPES = [np.dtype(code) for code in ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8"]]
HALF, COMPLEX = np.dtype("f2"), [np.dtype("c8"), np.dtype("c16")]
ALL_TYPES = [*TYPES, HALF, *COMPLEX]


class Refusal(Exception):
    """Fusel turned the input down. A failure of the device is a RuntimeError instead."""


class BadShape(Refusal):
    """fusel::shape_error."""


class BadIndex(Refusal):
    """fusel::index_error."""


class BadMatrix(Refusal):
    """fusel::linalg_error."""


class BadValue(Refusal):
    """A plain fusel::error."""


class BadType(Refusal):
    """The typed API would not compile."""


class NeedsDouble(RuntimeError):
    """The device has no double, and the function is not among those that are emulated."""


class _Argument(c.Structure):
    _fields_ = [("data", c.c_void_p), ("count", c.c_int64)]


_ERRORS = {
    b"shape": BadShape,
    b"index": BadIndex,
    b"matrix": BadMatrix,
    b"value": BadValue,
    b"type": BadType,
    b"double": NeedsDouble,
    b"fault": RuntimeError,
}
_OnResult = c.CFUNCTYPE(None, c.c_void_p, c.c_int, c.POINTER(c.c_int64), c.c_size_t)
_OnError = c.CFUNCTYPE(None, c.c_char_p, c.c_char_p)

_library = c.CDLL(os.environ["FUSEL_BRIDGE"])
_library.fusel_call.argtypes = [c.c_char_p, c.POINTER(_Argument), c.c_size_t, _OnResult, _OnError]
_library.fusel_release.argtypes = [c.c_void_p]
_library.fusel_has_double.restype = c.c_bool
_library.fusel_operations.restype = _library.fusel_listed.restype = c.c_char_p

# The rows of ops.def, in the order of detail::op.
ARITY = {row[:-2]: int(row[-1]) for row in _library.fusel_operations().decode().split()}
# The rows of functions.def, as (kinds, usage).
LISTED = [line.split(" ", 1) for line in _library.fusel_listed().decode().splitlines()]
# Those behind the random arrays and `pow`, which take only the operands that they are given there.
HIDDEN_ROWS = {"philox", "multiply_high", "box_muller", "scalar_power", "general_power", "scale", "stand_in"}


class Handle:
    """An array, a view, an expression or a weak scalar."""

    def __init__(self, address, dtype, shape):
        self.address, self.dtype, self.shape = address, dtype, shape

    def __del__(self, release=_library.fusel_release):
        release(self.address)

    def __getitem__(self, subscripts):
        subscripts = subscripts if isinstance(subscripts, tuple) else (subscripts,)
        return call("subscript", self, [number for each in subscripts for number in _encode(each)])


def _encode(subscript):
    if subscript is None or subscript is Ellipsis:
        return [3 if subscript is None else 2, 0, 0, 0, 0, 1]
    if not isinstance(subscript, slice):
        return [0, 1, subscript, 0, 0, 1]
    start, stop, step = subscript.start, subscript.stop, subscript.step
    return [1, start is not None, start or 0, stop is not None, stop or 0, 1 if step is None else step]


def _pack(value):
    if value is None or isinstance(value, np.ndarray):
        return value
    if isinstance(value, float):
        return np.array([value])
    if isinstance(value, np.dtype):
        value = ALL_TYPES.index(value)
    items = value if isinstance(value, (list, tuple)) else [value]
    return np.array([item.address if isinstance(item, Handle) else item for item in items], np.int64)


def call_for_list(name, *values):
    """The results of the bridge's function `name`."""
    packed = [_pack(value) for value in values]
    arguments = [(None, -1) if each is None else (each.ctypes.data, each.size) for each in packed]
    results, errors = [], []
    _library.fusel_call(
        name.encode(),
        (_Argument * len(arguments))(*arguments),
        len(arguments),
        _OnResult(
            lambda at, code, shape, rank: results.append(Handle(at, ALL_TYPES[code], tuple(shape[:rank])))
        ),
        _OnError(lambda kind, message: errors.append(_ERRORS[kind](message.decode()))),
    )
    if errors:
        raise errors[0]
    return results


def call(name, *values):
    """Its only result."""
    (result,) = call_for_list(name, *values)
    return result


def has_double():
    return _library.fusel_has_double()


def with_functions(dtypes):
    """Those of the floating `dtypes` in which the device has exp and its kin."""
    return [dtype for dtype in dtypes if has_double() or np.finfo(dtype).bits < 64]


def upload(array):
    return call("upload", array.dtype, array.shape, np.ascontiguousarray(array))


def download(handle):
    array = np.empty(handle.shape, handle.dtype)
    call_for_list("download", handle, array)
    return array
