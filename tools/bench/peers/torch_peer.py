"""PyTorch, eager and compiled."""

from typing import Any

import torch
from numpy.typing import NDArray
from torch.nn import functional

from .dialect import Dialect, Widths
from .functions import plain_functions
from .peer import Array, Form, Forms, Peer, gather_forms
from .plain import EPSILON, INTERIOR, diffused, dot_forms, plain_forms
from .ports import INNER, broadcast_ports, learning, plain_ports, relaxations, sparse_ports
from .programs import plain_programs, reworked_programs
from .rows import Input
from .statements import broadcast_statements, plain_statements, suited
from .sweeps import rank_one_ports


def builtin_forms(bins: int) -> dict[str, Form]:
    """Return the workloads for which PyTorch has a function that torch.compile also knows."""
    return {
        "softmax": lambda a: torch.softmax(a, 1),
        "layernorm": lambda a, gain, bias: functional.layer_norm(a, gain.shape, gain, bias, EPSILON),
        "scatter_add": lambda i, w: w.new_zeros(bins).index_add_(0, i, w * w),
    }


def builtin_statements() -> dict[str, Form]:
    """Return the statements for which PyTorch has a function."""

    def conv3x3(x: Array, weight: Array) -> Array:
        result = functional.conv2d(x.permute(0, 3, 1, 2), weight.permute(3, 2, 0, 1), padding=1)
        return result.permute(0, 2, 3, 1)

    def batchnorm(x: Array, gain: Array, bias: Array) -> Array:
        return functional.batch_norm(x, None, None, gain.flatten(), bias.flatten(), training=True)

    return {
        "filter7x7": lambda image, weight: functional.conv2d(image[None, None], weight[None, None]),
        "fir63": lambda x, tap: functional.conv1d(x[None, None], tap[None, None]),
        "conv3x3": conv3x3,
        "cross_entropy": lambda logits, label: functional.cross_entropy(logits, label[:, 0]),
        # The fused kernels want an axis for the heads.
        "attention": lambda q, k, v: functional.scaled_dot_product_attention(q[None], k[None], v[None]),
        "batchnorm_nchw": batchnorm,
        "batchnorm_nhwc": lambda x, gain, bias: batchnorm(x.movedim(3, 1), gain, bias).movedim(1, 3),
        "max_pool": lambda x: functional.max_pool2d(x, 2),
        "embedding_bag": lambda table, ids: functional.embedding_bag(ids, table, mode="mean"),
    }


FUNCTION_SPELLINGS: dict[str, Form] = {
    "positive": torch.clone,
    "mod": torch.remainder,
    "rint": torch.round,
    "cbrt": lambda a: torch.copysign(a.abs() ** (1 / 3), a),
    "equal": torch.eq,
    "invert": torch.bitwise_not,
    "left_shift": torch.bitwise_left_shift,
    "right_shift": torch.bitwise_right_shift,
    "uniform": torch.rand_like,
    "normal": torch.randn_like,
}


class TorchDialect(Dialect):
    """Eager PyTorch's spelling."""

    def __init__(self, device: torch.device) -> None:
        super().__init__(torch)
        self.device = device

    def cast(self, a: Array, dtype: str) -> Array:
        return a.to(getattr(torch, dtype))

    def indices(self, count: int) -> Array:
        return torch.arange(count, dtype=torch.int32, device=self.device)

    def normal_like(self, a: Array, *stream: Any) -> Array:
        return torch.randn_like(a)

    def pad(self, a: Array, widths: Widths) -> Array:
        return functional.pad(a, [width for pair in widths[::-1] for width in pair])

    def pad_edges(self, a: Array, widths: Widths) -> Array:
        return functional.pad(a[None], [*widths[1], *widths[0]], "replicate")[0]

    def add_rows(self, a: Array, indices: Array, rows: Array) -> Array:
        return a.index_add_(0, indices, rows)

    def copy(self, a: Array) -> Array:
        return a.clone(memory_format=torch.contiguous_format)

    def zeros(self, shape: Any, dtype: Any) -> Array:
        return torch.zeros(shape, dtype=dtype, device=self.device)

    def arange(self, count: int) -> Array:
        return torch.arange(count, dtype=torch.float64, device=self.device)

    def to_indices(self, a: Array) -> Array:
        return a.long()

    def conv2d(self, x: Array, w: Array) -> Array:
        return functional.conv2d(x.permute(0, 3, 1, 2), w.permute(3, 2, 0, 1)).permute(0, 2, 3, 1)

    def sort(self, a: Array) -> Array:
        return a.sort().values

    def argsort(self, a: Array) -> Array:
        return a.argsort(stable=True)


class CompiledDialect(TorchDialect):
    """The body of each loop is compiled, and Python runs the loop."""

    compiles = True

    def fused(self, function: Form) -> Form:
        compiled: Form = torch.compile(function, dynamic=False)
        return compiled

    def updating(self, rule: Form) -> Form:
        # Slicing outside the compiled function keeps it from rewriting the whole of `a`.
        write = self.fused(lambda window, *rest: window.copy_(rule(window, *rest)))

        def update(a: Array, index: Any, *rest: Array) -> Array:
            write(a[index], *rest)
            return a

        return update

    def totals(self, indices: Array, weights: Array | None, bins: int) -> Array:
        # The shape of bincount's result depends on the data, which would split the graph.
        values = torch.ones_like(indices) if weights is None else weights
        return values.new_zeros(bins).index_add_(0, indices, values)


def port_kinds(d: Dialect) -> dict[str, dict[str, Form]]:
    """Return the forms of the ports that suit PyTorch, whether eager or compiled."""

    def gemm(a: Array, b: Array, c: Array, alpha: float, beta: float) -> Array:
        return torch.addmm(c, a, b, alpha=alpha, beta=beta)

    def csr_matrix(parts: tuple[Array, ...], shape: tuple[int, int]) -> Array:
        return torch.sparse_csr_tensor(*reversed(parts), shape, check_invariants=True)

    return {
        "sparse": sparse_ports(csr_matrix),
        # A Python loop over small steps never beats the broadcast here, and takes long to time.
        "plain": plain_ports(d) | broadcast_ports(d),
        "rank_one": rank_one_ports(d),
        "builtin": learning(d, lambda x: torch.softmax(x, -1)) | {"gemm": d.fused(gemm)},
    }


class PyTorch(Peer):
    """Eager PyTorch."""

    eager = True

    def __init__(self, *, gpu: bool) -> None:
        self.version = str(torch.__version__)
        self.gpu = gpu
        self.device = torch.device("cuda" if gpu else "cpu")
        # By default a convolution on a GPU rounds its factors to 10 bits.
        torch.backends.cudnn.allow_tf32 = False

    def kernels(self, bins: int) -> Forms:
        def stats(a: Array, b: Array) -> Array:
            d = a - b
            return *torch.aminmax(d), d.sum(), d.dot(d)

        return gather_forms(
            plain=plain_forms(torch, torch.erf, bins),
            dot=dot_forms(),
            builtin=builtin_forms(bins)
            | {
                "triad": lambda a, b: torch.add(a, b, alpha=2.5),
                "stats": stats,
                "short_rows": lambda a: torch.linalg.vector_norm(a, dim=1),
                "gather": lambda t, i, w: t.index_select(0, i).dot(w),
                "compress": lambda a: a.masked_select(a > 0.5).mul_(2),
                "small": lambda a, b: torch.add(a, torch.hypot(a, b), alpha=0.5),
            },
        )

    def ports(self) -> Forms:
        return gather_forms(**port_kinds(TorchDialect(self.device)))

    def random(self, wanted: Input, seed: int) -> Array:
        generator = torch.Generator(self.device).manual_seed(seed)
        array = torch.empty(wanted.shape, dtype=getattr(torch, wanted.dtype), device=self.device)
        if wanted.dtype == "int32":
            return array.random_(int(wanted.low), int(wanted.high), generator=generator)
        return array.uniform_(wanted.low, wanted.high, generator=generator)

    def from_host(self, array: NDArray[Any]) -> Array:
        return torch.tensor(array, device=self.device)

    def to_host(self, array: Array) -> NDArray[Any]:
        host: NDArray[Any] = array.cpu().numpy()
        return host

    def wait(self, result: object) -> None:
        if self.gpu:
            torch.cuda.synchronize()

    def release(self) -> None:
        if self.gpu:
            torch.cuda.empty_cache()

    def usable_bytes(self) -> int:
        return torch.cuda.mem_get_info()[0] if self.gpu else super().usable_bytes()


class TorchCompile(PyTorch):
    """torch.compile in its default mode, specialised for each shape."""

    eager = False

    def kernels(self, bins: int) -> Forms:
        def compiled(forms: dict[str, Form]) -> dict[str, Form]:
            return {name: torch.compile(form, dynamic=False) for name, form in forms.items()}

        @torch.compile(dynamic=False)
        def step(u: Array, interior: Array) -> None:
            interior.copy_(diffused(u))

        # Slicing outside the compiled function keeps it from rewriting the whole of `out`.
        def stencil(u: Array, out: Array) -> Array:
            step(u, out[INTERIOR])
            return out

        return gather_forms(
            plain=compiled(plain_forms(torch, torch.erf, bins)),
            builtin=compiled(builtin_forms(bins)),
            view={"heat3d": stencil, "blocks4d": stencil},
        )

    def ports(self) -> Forms:
        dialect = CompiledDialect(self.device)

        # As above, the slicing is outside the compiled function.
        def sweep_of(rule: Form) -> Form:
            step = dialect.fused(lambda a, interior: interior.copy_(rule(a)))

            def sweep(a: Array, b: Array) -> Array:
                step(a, b[(INNER,) * b.ndim])
                return b

            return sweep

        return gather_forms(**port_kinds(dialect), view=relaxations(dialect, sweep_of))

    def statements(self) -> tuple[Dialect, Forms]:
        # PyTorch's own functions may count as one, and past this limit they would run eagerly.
        torch._dynamo.config.recompile_limit = torch._dynamo.config.accumulated_recompile_limit = 1000
        d = CompiledDialect(self.device)
        forms = gather_forms(
            plain=plain_statements(d) | plain_functions(d, FUNCTION_SPELLINGS),
            broadcast=broadcast_statements(d),
            builtin=suited(builtin_statements(), gpu=self.gpu),
        )
        forms = {name: {kind: d.fused(form) for kind, form in kinds.items()} for name, kinds in forms.items()}

        # The columns of a row are in no order, which the product allows but the check does not.
        spmv = sparse_ports(
            lambda parts, shape: torch.sparse_csr_tensor(*reversed(parts), shape, check_invariants=False)
        )["spmv"]
        forms["sparse_rows"]["sparse"] = lambda starts, columns, values, x: spmv(values, columns, starts, x)
        return d, forms

    def programs(self) -> Forms:
        d = CompiledDialect(self.device)
        return gather_forms(plain=plain_programs(d), reworked=reworked_programs(d))
