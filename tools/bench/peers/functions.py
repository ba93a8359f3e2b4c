"""The peers' versions of functions.cpp: a row for each function of ops.def, in two types."""

import math
import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from .dialect import Dialect
from .peer import Form

TABLE = Path(__file__).resolve().parents[3] / "include/fusel/detail/ops.def"
TYPINGS = dict(re.findall(r"^FUSEL_FUNCTION\((\w+), +\d, (\w+)", TABLE.read_text(encoding="utf-8"), re.M))
TYPINGS |= {"uniform": "floating", "normal": "floating"}

# What NumPy lacks, or spells otherwise. Its error functions here are only for checking.
GENERATOR = np.random.default_rng(0)
NUMPY_SPELLINGS: dict[str, Form] = {
    "rsqrt": lambda a: 1 / np.sqrt(a),
    "erf": np.vectorize(math.erf),
    "erfc": np.vectorize(math.erfc),
    "uniform": lambda a: GENERATOR.random(a.shape, a.dtype),
    "normal": lambda a: GENERATOR.standard_normal(a.shape, a.dtype),
}


def plain_functions(d: Dialect, spellings: Mapping[str, Form]) -> dict[str, Form]:
    """Return each row's function: that of its name, unless `spellings` has another."""
    return {
        f"{name}_{'i' if typing in ('bits', 'shift') else 'f'}{bits}": spellings.get(name)
        or getattr(d.xp, name)
        for name, typing in TYPINGS.items()
        for bits in (32, 64)
    }
