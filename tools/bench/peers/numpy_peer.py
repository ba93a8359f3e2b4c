"""NumPy, with SciPy's erf, recursive filter, sparse matrix and tridiagonal solver."""

from typing import Any

import numpy as np
import scipy.linalg.lapack
import scipy.signal
import scipy.sparse
import scipy.special
from numpy.typing import NDArray

from .dialect import Dialect, NumPyDialect
from .functions import NUMPY_SPELLINGS, plain_functions
from .peer import Array, Forms, Peer, gather_forms
from .plain import dot_forms, plain_forms
from .ports import builtin_ports, masked_ports, plain_ports, sparse_ports
from .rows import Input
from .sweeps import along_last_axis, implicit_steps, rank_one_ports, seidel_by_rows


def tridiagonal(lower: Array, diagonal: Array, upper: Array, rhs: Array) -> Array:
    """Give LAPACK all the systems as one, which the zeros at their ends keep apart."""
    bands = lower.ravel()[1:], diagonal.ravel(), upper.ravel()[:-1]
    return scipy.linalg.lapack.dgtsv(*bands, rhs.ravel())[3].reshape(rhs.shape)


def running_mean(first: Array, others: Array) -> Array:
    """Run along a row of seidel_2d."""
    return scipy.signal.lfilter([1 / 9], [1, -1 / 9], others, zi=[first / 9])[0]


class NumPy(Peer):
    """NumPy on the host."""

    eager = True
    version = np.__version__

    def kernels(self, bins: int) -> Forms:
        def scatter_add(i: Array, w: Array) -> Array:
            totals = np.zeros(bins, w.dtype)
            np.add.at(totals, i, w * w)
            return totals

        def kmeans(points: Array, centres: Array) -> Array:
            d = points[:, None] - centres
            return np.einsum("ijk,ijk->ij", d, d).argmin(1)

        return gather_forms(
            plain=plain_forms(np, scipy.special.erf, bins),
            dot=dot_forms(),
            builtin={
                "column_sum": lambda a, b: np.einsum("ij,ij->j", a, b),
                "short_rows": lambda a: np.sqrt(np.einsum("ij,ij->i", a, a)),
                "softmax": lambda a: scipy.special.softmax(a, 1),
                "gather": lambda t, i, w: t.take(i).dot(w),
                "scatter_add": scatter_add,
                "compress": lambda a: np.compress(a > 0.5, a) * 2,
                "kmeans": kmeans,
            },
        )

    def ports(self) -> Forms:
        d = NumPyDialect()
        return gather_forms(
            plain=plain_ports(d),
            builtin=builtin_ports(d),
            banded={"tridiagonal": tridiagonal} | implicit_steps(d, along_last_axis(d, tridiagonal)),
            rows=seidel_by_rows(d, running_mean),
            rank_one=rank_one_ports(d),
            masked=masked_ports(d),
            sparse=sparse_ports(scipy.sparse.csr_array),
        )

    def statements(self) -> tuple[Dialect, Forms]:
        d = NumPyDialect()
        spellings = NUMPY_SPELLINGS | {"erf": scipy.special.erf, "erfc": scipy.special.erfc}
        return d, gather_forms(plain=plain_functions(d, spellings))

    def random(self, wanted: Input, seed: int) -> Array:
        generator: Any = np.random.default_rng(seed)
        if wanted.dtype == "int32":
            return generator.integers(wanted.low, wanted.high, wanted.shape, wanted.dtype)
        return wanted.low + (wanted.high - wanted.low) * generator.random(wanted.shape, wanted.dtype)

    def from_host(self, array: NDArray[Any]) -> Array:
        return array

    def to_host(self, array: Array) -> NDArray[Any]:
        return np.asarray(array)
