"""JAX."""

# Parts of JAX have no annotations.
# mypy: allow-untyped-calls

from collections.abc import Callable
from functools import cache, partial, reduce
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.sparse import BCSR
from numpy.typing import NDArray

from .dialect import Dialect, State
from .gradients import plain_objectives, reworked_objectives
from .peer import Array, Form, Forms, Peer, gather_forms
from .plain import EPSILON, INTERIOR, diffused, plain_forms
from .ports import broadcast_ports, builtin_ports, learning, plain_ports
from .programs import plain_programs, reworked_programs
from .rows import Input, Row
from .statements import broadcast_statements, plain_statements, suited
from .sweeps import along_last_axis, implicit_steps, rank_one_ports, seidel_by_rows


def in_place(form: Form, target: int) -> Form:
    """Compile a form that updates an argument, which in JAX means passing on each result as the next."""
    step = jax.jit(form, donate_argnums=target)
    latest = None

    def update(*arguments: Array) -> Array:
        nonlocal latest
        current = latest if arguments[target].is_deleted() else arguments[target]
        latest = step(*arguments[:target], current, *arguments[target + 1 :])
        return latest

    return update


def donating_stencil() -> Form:
    """Return a stencil that updates `out`."""
    return in_place(lambda u, out: out.at[INTERIOR].set(diffused(u)), 1)


@jax.jit
def count_chosen(a: Array) -> Array:
    """Count what `compress` keeps; a compiled function must know its result's size."""
    return jnp.count_nonzero(a > 0.5)


@partial(jax.jit, static_argnums=1)
def take_chosen(a: Array, count: int) -> Array:
    """Do the rest of `compress`."""
    return a[jnp.nonzero(a > 0.5, size=count)] * 2


class JaxDialect(Dialect):
    """Arrays are values, and loops are compiled."""

    compiles = True

    def at_once(self, function: Form) -> Form:
        jitted: Form = jax.jit(function)
        return jitted

    def cast(self, a: Array, dtype: str) -> Array:
        return a.astype(jax.dtypes.canonicalize_dtype(dtype))

    def normal_like(self, a: Array, *stream: Any) -> Array:
        return jax.random.normal(reduce(jax.random.fold_in, stream, jax.random.key(0)), a.shape, a.dtype)

    def rsqrt(self, a: Array) -> Array:
        return jax.lax.rsqrt(a)

    def add_rows(self, a: Array, indices: Array, rows: Array) -> Array:
        return a.at[indices].add(rows)

    def assign(self, a: Array, index: Any, value: Array) -> Array:
        return a.at[index].set(value)

    def subtract(self, a: Array, index: Any, value: Array) -> Array:
        return a.at[index].set(a[index] - value)

    def totals(self, indices: Array, weights: Array | None, bins: int) -> Array:
        return jnp.bincount(indices, weights, length=bins)

    def conv2d(self, x: Array, w: Array) -> Array:
        return jax.lax.conv_general_dilated(x, w, (1, 1), "VALID", dimension_numbers=("NHWC", "HWIO", "NHWC"))

    def repeat(self, count: int, step: Callable[[Any, State], State], state: State) -> State:
        last: State = jax.lax.fori_loop(0, count, step, state)
        return last

    def scan(self, step: Form, state: Any, arrays: tuple[Array, ...], *, reverse: bool = False) -> Any:
        return jax.lax.scan(lambda state, rows: step(state, *rows), state, arrays, reverse=reverse)[1]

    def repeat_while(
        self, going: Callable[[State], Any], step: Callable[[State], State], state: State
    ) -> State:
        last: State = jax.lax.while_loop(going, step, state)
        return last


class CheckpointingDialect(JaxDialect):
    """A gradient keeps only the state of each step of a loop, and computes the rest again."""

    def repeat(self, count: int, step: Callable[[Any, State], State], state: State) -> State:
        return super().repeat(count, jax.checkpoint(step, prevent_cse=False), state)

    def scan(self, step: Form, state: Any, arrays: tuple[Array, ...], *, reverse: bool = False) -> Any:
        return super().scan(jax.checkpoint(step, prevent_cse=False), state, arrays, reverse=reverse)


def sparse_product(values: Array, columns: Array, starts: Array, x: Array) -> Array:
    """Write spmv with JAX's own sparse matrix."""
    return BCSR((values, columns, starts), shape=(len(starts) - 1, len(x))) @ x


def tridiagonal(lower: Array, diagonal: Array, upper: Array, rhs: Array) -> Array:
    """Call cuSPARSE on a GPU, and LAPACK on a CPU."""
    return jax.lax.linalg.tridiagonal_solve(lower, diagonal, upper, rhs[..., None])[..., 0]


def running_mean(first: Array, others: Array) -> Array:
    """Run along a row of seidel_2d."""
    return jax.lax.scan(lambda left, x: ((left + x) / 9,) * 2, first, others)[1]


def builtin_statements() -> dict[str, Form]:
    """Return the statements for which JAX has a function."""

    def batchnorm(axes: tuple[int, ...]) -> Form:
        return lambda x, gain, bias: jax.nn.standardize(x, axes, epsilon=1e-5) * gain + bias

    window, layout = (1, 1, 2, 2), ("NHWC", "HWIO", "NHWC")
    return {
        "filter7x7": lambda image, weight: jax.scipy.signal.correlate(image, weight, "valid"),
        "fir63": jnp.correlate,
        "conv3x3": lambda x, w: jax.lax.conv_general_dilated(x, w, (1, 1), "SAME", dimension_numbers=layout),
        "attention": lambda q, k, v: jax.nn.softmax(q @ k.mT * 0.125) @ v,
        "batchnorm_nchw": batchnorm((0, 2, 3)),
        "batchnorm_nhwc": batchnorm((0, 1, 2)),
        "max_pool": lambda x: jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, window, window, "VALID"),
        "sparse_rows": lambda starts, columns, values, x: sparse_product(values, columns, starts, x),
    }


def jit_whole(form: Form) -> Form:
    """Compile a port with its loops, taking its scalars for constants."""
    jitted = cache(lambda scalars: jax.jit(form, static_argnums=scalars))
    return lambda *values: jitted(tuple(i for i, v in enumerate(values) if isinstance(v, int | float)))(
        *values
    )


class Jax(Peer):
    """jax.jit, on the platform that JAX_PLATFORMS names."""

    eager = False
    version = jax.__version__

    def __init__(self) -> None:
        # On a GPU the default rounds the factors of a product of floats to 10 bits, as no other library does.
        jax.config.update("jax_default_matmul_precision", "highest")

    def kernels(self, bins: int) -> Forms:
        plain = plain_forms(jnp, jax.scipy.special.erf, bins)
        plain["scatter_add"] = lambda i, w: jnp.zeros(bins, w.dtype).at[i].add(w * w)
        return gather_forms(
            plain={name: jax.jit(form) for name, form in plain.items()}
            | {
                "compress": lambda a: take_chosen(a, int(count_chosen(a))),
                "heat3d": donating_stencil(),
                "blocks4d": donating_stencil(),
            },
            builtin={
                "softmax": jax.jit(lambda a: jax.nn.softmax(a, 1)),
                "layernorm": jax.jit(lambda a, g, b: jax.nn.standardize(a, 1, epsilon=EPSILON) * g + b),
            },
        )

    def ports(self) -> Forms:
        dialect = JaxDialect(jnp)
        forms = gather_forms(
            plain=plain_ports(dialect),
            sparse={"spmv": sparse_product},
            broadcast=broadcast_ports(dialect),
            rank_one=rank_one_ports(dialect),
            builtin=learning(dialect, jax.nn.softmax) | builtin_ports(dialect),
            banded={"tridiagonal": tridiagonal}
            | implicit_steps(dialect, along_last_axis(dialect, tridiagonal)),
            # On a GPU, each element would be a launch.
            rows=seidel_by_rows(dialect, running_mean) if jax.default_backend() == "cpu" else {},
        )
        return {
            name: {kind: jit_whole(form) for kind, form in kinds.items()} for name, kinds in forms.items()
        }

    def statements(self) -> tuple[Dialect, Forms]:
        d = JaxDialect(jnp)
        forms = gather_forms(
            plain=plain_statements(d),
            broadcast=broadcast_statements(d),
            builtin=suited(builtin_statements(), gpu=jax.default_backend() != "cpu"),
        )
        return d, {
            name: {
                kind: in_place(form, 0) if name == "row_scatter" else jax.jit(form)
                for kind, form in kinds.items()
            }
            for name, kinds in forms.items()
        }

    def programs(self) -> Forms:
        d = JaxDialect(jnp)
        forms = gather_forms(plain=plain_programs(d), reworked=reworked_programs(d))
        return {
            name: {kind: jit_whole(form) for kind, form in kinds.items()} for name, kinds in forms.items()
        }

    def gradients(self, counts: dict[str, int]) -> Forms:
        keeping, recomputing = JaxDialect(jnp), CheckpointingDialect(jnp)
        forms = gather_forms(
            plain=plain_objectives(keeping),
            reworked=reworked_objectives(keeping, tridiagonal),
            checkpointed=plain_objectives(recomputing),
            reworked_checkpointed=reworked_objectives(recomputing, tridiagonal),
        )
        return {
            name: {kind: jit_whole(jax.grad(form, tuple(range(count)))) for kind, form in forms[name].items()}
            for name, count in counts.items()
        }

    def arguments(self, values: list[Any]) -> list[Any]:
        wide = any(isinstance(value, np.ndarray) and value.real.itemsize == 8 for value in values)
        jax.config.update("jax_enable_x64", wide)
        return super().arguments(values)

    def inputs(self, row: Row) -> list[Array]:
        # Only where it is needed, since it also widens the indices that JAX computes with.
        wide = any(wanted.dtype == "float64" for wanted in row.inputs)
        jax.config.update("jax_enable_x64", wide)
        return super().inputs(row)

    def random(self, wanted: Input, seed: int) -> Array:
        key = jax.random.key(seed)
        if wanted.dtype == "int32":
            return jax.random.randint(key, wanted.shape, int(wanted.low), int(wanted.high), wanted.dtype)
        return jax.random.uniform(key, wanted.shape, wanted.dtype, wanted.low, wanted.high)

    def from_host(self, array: NDArray[Any]) -> Array:
        return jnp.asarray(array)

    def to_host(self, array: Array) -> NDArray[Any]:
        return np.asarray(array)

    def wait(self, result: object) -> None:
        jax.block_until_ready(result)
