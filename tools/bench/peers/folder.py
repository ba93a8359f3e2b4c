"""The files through which Fusel and every peer get the same arguments for a port."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .closeness import require_close

# By element type, as a fraction of the largest element. Integers must be exact.
TOLERANCES = {"float32": 1e-4, "complex64": 1e-4, "float64": 1e-10, "complex128": 1e-10}


@dataclass(frozen=True)
class Folder:
    """Numbered .npy files of three kinds: each argument, what NumPy expected, and Fusel's result."""

    path: Path

    def save(self, kind: str, values: Iterable[Any]) -> None:
        """Write arrays and scalars."""
        self.path.mkdir(exist_ok=True)
        for number, value in enumerate(values):
            np.save(self.path / f"{kind}{number}.npy", value)

    def arrays(self, kind: str) -> list[NDArray[Any]]:
        """Read what `save` wrote."""
        files = itertools.takewhile(Path.exists, (self.path / f"{kind}{n}.npy" for n in itertools.count()))
        return list(map(np.load, files))

    def load(self, kind: str) -> list[Any]:
        """Do the same, with Python's numbers for scalars."""
        return [value if value.ndim else value.item() for value in self.arrays(kind)]

    def check(self, results: Sequence[NDArray[Any]]) -> None:
        """Raise ValueError unless these are the expected results, and of their types."""
        for got, want in zip(results, self.arrays("expected"), strict=True):
            if got.dtype != want.dtype:
                raise ValueError(f"wrong result: type {got.dtype}, expected {want.dtype}")
            require_close(got, want, TOLERANCES.get(want.dtype.name, 0))
