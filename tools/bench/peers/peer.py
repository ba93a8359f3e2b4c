"""What the worker needs from an array library."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .rows import Input, Row

if TYPE_CHECKING:
    from .dialect import Dialect

# The libraries share no array type.
Array = Any
Fields = tuple[Array, ...]
# One way to write a workload: it maps the row's inputs to an array or a tuple of arrays.
Form = Callable[..., Any]
# For each workload, its forms by name. The fastest counts.
Forms = dict[str, dict[str, Form]]


class Peer(ABC):
    """An array library on one device."""

    version: str
    # Whether every intermediate result is stored.
    eager: bool

    @abstractmethod
    def kernels(self, bins: int) -> Forms:
        """Return the forms of the rows in rows.py."""

    @abstractmethod
    def ports(self) -> Forms:
        """Return the forms of the NPBench ports, and of the vendor's operations."""

    def statements(self) -> tuple["Dialect", Forms]:
        """Return the forms of the rows in statements.py and functions.py, and a dialect for their inputs."""
        raise NotImplementedError("this peer runs neither suite")

    def programs(self) -> Forms:
        """Return the forms of the rows in programs.py."""
        raise NotImplementedError("this peer does not run the programs")

    def gradients(self, counts: dict[str, int]) -> Forms:
        """Return the forms of these rows of gradients.py, each differentiated by so many arguments."""
        raise NotImplementedError("this peer does not run the gradients")

    def arguments(self, values: list[Any]) -> list[Any]:
        """Put a port's arrays on the device; its scalars stay."""
        return [self.from_host(value) if isinstance(value, np.ndarray) else value for value in values]

    def inputs(self, row: Row) -> list[Array]:
        """Generate the row's inputs on the device; they are the same in each call."""
        return [self.random(wanted, seed) for seed, wanted in enumerate(row.inputs)]

    @abstractmethod
    def random(self, wanted: Input, seed: int) -> Array:
        """Generate one input."""

    @abstractmethod
    def from_host(self, array: NDArray[Any]) -> Array:
        """Return a device array."""

    @abstractmethod
    def to_host(self, array: Array) -> NDArray[Any]:
        """Return the elements of a device array."""

    def wait(self, result: object) -> None:  # noqa: B027 - a synchronous library has nothing to do
        """Wait for the call that returned `result`, and for all before it."""

    def release(self) -> None:  # noqa: B027 - not every library can
        """Hand cached device memory back, for the other peers' sake."""

    def usable_bytes(self) -> int:
        """Return how much memory a workload may take."""
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2


def by_name(*forms: Form) -> dict[str, Form]:
    """Key each function by its name."""
    return {form.__name__: form for form in forms}


def gather_forms(**kinds: dict[str, Form]) -> Forms:
    """Regroup `kind={row: form}` by row."""
    forms: Forms = {}
    for kind, rows in kinds.items():
        for name, form in rows.items():
            forms.setdefault(name, {})[kind] = form
    return forms
