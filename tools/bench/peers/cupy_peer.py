"""CuPy."""

from typing import Any

import cupy
import cupyx.scipy.sparse
import cupyx.scipy.special
import numpy as np
from numpy.typing import NDArray

from .dialect import Dialect
from .peer import Array, Forms, Peer, gather_forms
from .plain import dot_forms, plain_forms
from .ports import broadcast_ports, builtin_ports, plain_ports, sparse_ports
from .rows import Input
from .sweeps import rank_one_ports


class CuPy(Peer):
    """CuPy on the first GPU."""

    eager = True
    version = cupy.__version__

    def kernels(self, bins: int) -> Forms:
        def scatter_add(i: Array, w: Array) -> Array:
            totals = cupy.zeros(bins, w.dtype)
            cupy.add.at(totals, i, w * w)
            return totals

        plain = plain_forms(cupy, cupyx.scipy.special.erf, bins)
        return gather_forms(
            plain=plain,
            dot=dot_forms(),
            fused={name: cupy.fuse(plain[name]) for name in ("triad", "black_scholes", "select", "small")},
            builtin={"scatter_add": scatter_add},
        )

    def ports(self) -> Forms:
        dialect = Dialect(cupy)
        plain = plain_ports(dialect)
        return gather_forms(
            plain=plain,
            builtin=builtin_ports(dialect),
            sparse=sparse_ports(cupyx.scipy.sparse.csr_matrix),
            broadcast=broadcast_ports(dialect),
            rank_one=rank_one_ports(dialect),
            fused={name: cupy.fuse(plain[name]) for name in ("arc_distance", "compute")},
        )

    def random(self, wanted: Input, seed: int) -> Array:
        generator = cupy.random.RandomState(seed)
        integral = wanted.dtype == "int32"
        unit = generator.random_sample(wanted.shape, dtype=np.float64 if integral else np.dtype(wanted.dtype))
        return (wanted.low + (wanted.high - wanted.low) * unit).astype(wanted.dtype, copy=False)

    def from_host(self, array: NDArray[Any]) -> Array:
        return cupy.asarray(array)

    def to_host(self, array: Array) -> NDArray[Any]:
        return np.asarray(cupy.asnumpy(array))

    def wait(self, result: object) -> None:
        cupy.cuda.Device().synchronize()

    def release(self) -> None:
        cupy.get_default_memory_pool().free_all_blocks()
        cupy.get_default_pinned_memory_pool().free_all_blocks()

    def usable_bytes(self) -> int:
        free, _ = cupy.cuda.Device().mem_info
        return int(free)
