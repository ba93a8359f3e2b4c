"""The arguments of each NPBench port, and of each operation that is timed beside the vendor's library."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

SIZES = ("tiny", "cpu", "gpu")

Extents = tuple[int, ...]
Arguments = tuple[Any, ...]


class Draw:
    """Seeded random arrays."""

    def __init__(self) -> None:
        self.generator = np.random.default_rng(0)

    def __call__(self, *shape: int, dtype: Any = np.float64) -> NDArray[Any]:
        """Draw from [0, 1)."""
        return self.generator.random(shape, dtype)

    def wave(self, *shape: int, dtype: Any) -> Any:
        """Draw complex numbers around zero: a mean would dwarf every other frequency in the check."""
        return (self(*shape, dtype=dtype) - 0.5) + 1j * (self(*shape, dtype=dtype) - 0.5)

    def integers(self, low: int, high: int, *shape: int, dtype: Any) -> NDArray[Any]:
        """Draw from [low, high)."""
        return self.generator.integers(low, high, shape, dtype)


@dataclass(frozen=True)
class Case:
    """The extents of one row at each of SIZES, and how its arguments follow from them."""

    # A format for the extents.
    label: str
    tiny: Extents
    cpu: Extents
    gpu: Extents
    # It takes a Draw and the extents.
    make: Callable[..., Arguments]

    def describe(self, size: str) -> str:
        """Return the extents as text."""
        return self.label.format(*getattr(self, size))

    def arguments(self, size: str) -> Arguments:
        """Return arrays and scalars, in the order of the port's parameters."""
        return self.make(Draw(), *getattr(self, size))


def channel(draw: Draw, n: int, sweeps: int, steps: int) -> Arguments:
    """Disturb a fluid at rest, so that every term counts. Its flow grows linearly, which sets the stop."""
    h = 2 / (n - 1)
    dt, viscosity = h * h / 40, 0.1
    u, v = (np.pad(dt * draw(n - 2, n), ((1, 1), (0, 0))) for _ in range(2))
    return u, v, np.ones((n, n)), sweeps, h, dt, viscosity, 1 / steps


def cluster(draw: Draw, bodies: int, steps: int) -> Arguments:
    """Run for about one crossing time: after many, chaos would leave nothing to compare."""
    return draw(bodies, 3), draw(bodies, 3) - 0.5, draw(bodies) / bodies, steps, 1 / steps, 0.1


def perceptron(draw: Draw, batch: int, *widths: int) -> Arguments:
    """Scale the weights so that the softmax is neither flat nor saturated."""
    arguments = [draw(batch, widths[0], dtype=np.float32)]
    for fan_in, fan_out in itertools.pairwise(widths):
        weights = (draw(fan_in, fan_out, dtype=np.float32) - 0.5) * (5 / fan_in**0.5)
        arguments += [weights, draw(fan_out, dtype=np.float32) - 0.5]
    return tuple(arguments)


def sparse(draw: Draw, n: int, entries: int) -> Arguments:
    """Scatter entries over a square matrix, and give it as CSR, with a vector."""
    places = np.sort(draw.integers(0, n * n, entries, dtype=np.int64))
    places = places[np.diff(places, prepend=-1) > 0]  # np.unique hashes, which takes far longer
    starts = np.searchsorted(places, n * np.arange(n + 1))
    return draw(len(places)), (places % n).astype(np.int32), starts.astype(np.int32), draw(n)


def vectors(draw: Draw, count: int, n: int) -> Arguments:
    """Draw several vectors of one length."""
    return tuple(draw(n) for _ in range(count))


ALPHA, BETA = 1.5, 1.2


def small_systems(draw: Draw, count: int, n: int) -> Arguments:
    """Shuffle the rows of well-conditioned matrices, so that they need pivoting."""
    matrices = draw(count, n, n) + n * np.eye(n)
    return np.take_along_axis(matrices, draw(count, n, 1).argsort(1), 1), draw(count, n, 1)


def tridiagonal_systems(draw: Draw, count: int, n: int) -> Arguments:
    """Make the diagonal dominant, since some peers do not pivot. They also need zeros outside the matrix."""
    lower, diagonal, upper, rhs = draw(4, count, n)
    lower[:, 0] = upper[:, -1] = 0
    return lower, diagonal + 2, upper, rhs


# fmt: off
NPBENCH = {
    "jacobi_1d": Case("{}, {} steps", (50, 3), (12000, 3000), (34000, 8500),
                      lambda draw, n, steps: (draw(n), steps)),
    "jacobi_2d": Case("{}², {} steps", (21, 3), (350, 80), (2800, 100),
                      lambda draw, n, steps: (draw(n, n), steps)),
    "heat_3d": Case("{}³, {} steps", (11, 3), (40, 50), (120, 250),
                    lambda draw, n, steps: (draw(n, n, n), steps)),
    "fdtd_2d": Case("{} x {}, {} steps", (19, 23, 3), (400, 450, 60), (1000, 1200, 500),
                    lambda draw, m, n, steps: (draw(m, n), draw(m, n), draw(m, n), draw(steps))),
    "hdiff": Case("{} x {} x {}", (6, 7, 20), (128, 128, 160), (384, 384, 160),
                  lambda draw, i, j, k: (draw(i + 4, j + 4, k), draw(i, j, k))),
    "channel_flow": Case("{}², {} sweeps, ~{} steps", (21, 2, 5), (61, 5, 1000), (201, 20, 1000), channel),
    "nbody": Case("{} bodies, {} steps", (20, 4), (100, 900), (1000, 200), cluster),
    "arc_distance": Case("{}", (100,), (1_000_000,), (10_000_000,), lambda draw, n: vectors(draw, 4, n)),
    "azimint_naive": Case("{}, {} rings", (300, 5), (400_000, 1000), (1_000_000, 1000),
                          lambda draw, n, rings: (draw(n), draw(n), rings)),
    "azimint_hist": Case("{}, {} rings", (300, 5), (4_000_000, 1000), (40_000_000, 1000),
                         lambda draw, n, rings: (draw(n), draw(n), rings)),
    "mandelbrot": Case("{}², {} steps", (20, 9), (250, 150), (1000, 200),
                       lambda _, n, steps: (np.linspace(-2.25, 0.75, n), np.linspace(-1.25, 1.25, n), steps)),
    "floyd_warshall": Case("{} nodes", (20,), (400,), (2000,),
                           lambda draw, n: (draw.integers(1, 1000, n, n, dtype=np.int32),)),
    "go_fast": Case("{}²", (20,), (6000,), (12500,), lambda draw, n: (draw(n, n),)),
    "compute": Case("{}²", (20,), (5000,), (12500,),
                    lambda draw, n: (*draw.integers(0, 20, 2, n, n, dtype=np.int64), 4, 3, 9)),
    "softmax": Case("{0} x {1} x {2} x {2}", (2, 3, 20), (32, 8, 256), (64, 16, 448),
                    lambda draw, n, heads, side: (draw(n, heads, side, side, dtype=np.float32),)),
    "mlp": Case("{} rows, widths {}, {}, {}, {}", (8, 3, 40, 30, 20), (8, 3, 30000, 2000, 2000),
                (8, 3, 30000, 10000, 10000), perceptron),
    "atax": Case("{} x {}", (20, 25), (4000, 5000), (10000, 12500), lambda draw, m, n: (draw(m, n), draw(n))),
    "bicg": Case("{} x {}", (20, 25), (5000, 4000), (12500, 10000),
                 lambda draw, m, n: (draw(m, n), draw(n), draw(m))),
    "mvt": Case("{}²", (20,), (5500,), (11000,), lambda draw, n: (draw(n, n), *vectors(draw, 4, n))),
    "gesummv": Case("{}²", (20,), (4000,), (11200,),
                    lambda draw, n: (draw(n, n), draw(n, n), draw(n), ALPHA, BETA)),
    "gemver": Case("{}²", (20,), (3000,), (10000,),
                   lambda draw, n: (draw(n, n), *vectors(draw, 6, n), ALPHA, BETA)),
    "gemm": Case("{} x {} x {}", (20, 22, 24), (1000, 1100, 1200), (2500, 2750, 3000),
                 lambda draw, m, n, k: (draw(m, k), draw(k, n), draw(m, n), ALPHA, BETA)),
    "doitgen": Case("{} x {} x {}", (3, 4, 20), (110, 125, 256), (220, 250, 512),
                    lambda draw, r, q, p: (draw(r, q, p), draw(p, p))),
    "covariance": Case("{} x {}", (30, 20), (1800, 1400), (4000, 3200), lambda draw, n, m: (draw(n, m),)),
    "spmv": Case("{}², {} entries", (20, 50), (131072, 262144), (4194304, 8388608), sparse),
}

VENDOR = {
    "matmul_f32": Case("{}²", (20,), (2048,), (8192,),
                       lambda draw, n: tuple(draw(2, n, n, dtype=np.float32))),
    "matmul_f64": Case("{}²", (20,), (2048,), (8192,), lambda draw, n: tuple(draw(2, n, n))),
    "sort_f32": Case("{}", (300,), (2**22,), (2**26,), lambda draw, n: (draw(n, dtype=np.float32),)),
    "sort_rows_f32": Case("{}²", (20,), (2048,), (8192,), lambda draw, n: (draw(n, n, dtype=np.float32),)),
    "argsort_f32": Case("{}", (300,), (2**22,), (2**26,), lambda draw, n: (draw(n, dtype=np.float32),)),
    # PyTorch gives the lower of two middle values, so the smallest size is odd.
    "median_f32": Case("{}", (301,), (2**22,), (2**26,), lambda draw, n: (draw(n, dtype=np.float32),)),
    "fft_rows_c64": Case("{}²", (16,), (2048,), (8192,),
                         lambda draw, n: (draw.wave(n, n, dtype=np.float32),)),
    "fft_1d_c64": Case("{}", (64,), (2**22,), (2**26,), lambda draw, n: (draw.wave(n, dtype=np.float32),)),
    "fft_2d_c64": Case("{}²", (16,), (2048,), (8192,), lambda draw, n: (draw.wave(n, n, dtype=np.float32),)),
    "fft_3d_c128": Case("{}³", (8,), (128,), (256,), lambda draw, n: (draw.wave(n, n, n, dtype=np.float64),)),
    "solve_3x3": Case("{}", (20,), (10**6,), (10**6,), lambda draw, n: small_systems(draw, n, 3)),
    "tridiagonal": Case("{} of {}", (5, 20), (4096, 1024), (4096, 1024), tridiagonal_systems),
}
# fmt: on

SUITES = {"npbench": NPBENCH, "vendor": VENDOR}
