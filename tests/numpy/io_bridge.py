"""Calls into io_bridge.cpp."""

import ctypes as c
import os

from bridge import ALL_TYPES

_library = c.CDLL(os.environ["FUSEL_BRIDGE"])
for _name in ["copy_npy", "extract_npz", "list_npz", "pack_npz", "print_npy"]:
    getattr(_library, f"fusel_{_name}").restype = c.c_char_p


def copy(source, target, dtype=None):
    """Loads `source` and saves it to `target`. Returns the message of a file_error, if there is one."""
    code = -1 if dtype is None else ALL_TYPES.index(dtype)
    return _library.fusel_copy_npy(bytes(source), bytes(target), code).decode()


def extract(source, name, target, limit=2**30):
    """The same for an array of an archive. A limit of -1 is the default one, for an array of bytes."""
    return _library.fusel_extract_npz(bytes(source), name.encode(), bytes(target), c.c_int64(limit)).decode()


def listed(path):
    """The names in an archive, or the message of a file_error."""
    return _library.fusel_list_npz(bytes(path)).decode().splitlines()


def pack(target, files, compresses=False):
    """Saves pairs of a name and a .npy file as an archive."""
    texts = c.c_char_p * len(files)
    names = texts(*(name.encode(errors="surrogateescape") for name, _ in files))
    paths = texts(*(bytes(path) for _, path in files))
    return _library.fusel_pack_npz(bytes(target), names, paths, len(files), compresses).decode()


def printed(path):
    return _library.fusel_print_npy(bytes(path)).decode()
