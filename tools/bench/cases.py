"""The arguments of each NPBench port, and of each operation that is timed beside the vendor's library."""

import itertools
import math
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
        arguments += [weights(draw, fan_in, fan_out), draw(fan_out, dtype=np.float32) - 0.5]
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


def plane(_: Draw, n: int, steps: int) -> Arguments:
    """Cover the Mandelbrot set with a grid."""
    return np.linspace(-2.25, 0.75, n), np.linspace(-1.25, 1.25, n), steps


def cavity(draw: Draw, n: int, sweeps: int, steps: int) -> Arguments:
    """Slide the lid over a fluid that is nearly at rest."""
    h = 2 / (n - 1)
    u, v = (np.pad(h * h * draw(n - 2, n - 2), 1) for _ in range(2))
    u[-1] = 1
    return u, v, np.zeros((n, n)), steps, sweeps, h, h * h / 4, 0.1


def columns(draw: Draw, i: int, j: int, k: int) -> Arguments:
    """Keep the wind low enough that no system needs pivoting, which some peers do not do."""
    return draw(i, j, k), draw(i, j, k), draw(i + 1, j, k) / 4, draw(i, j, k), draw(i, j, k), 0.15


def definite(draw: Draw, n: int) -> NDArray[Any]:
    """Draw a symmetric matrix, whose diagonal makes it positive definite."""
    a = draw(n, n) - 0.5
    matrix: NDArray[Any] = a + a.T + 2 * n**0.5 * np.eye(n)
    return matrix


def weights(draw: Draw, *shape: int) -> Any:
    """Draw a layer that keeps the size of its inputs. The last axis is that of its outputs."""
    return (draw(*shape, dtype=np.float32) - 0.5) * (5 / math.prod(shape[:-1]) ** 0.5)


def convolution(draw: Draw, batch: int, side: int, window: int, channels: int, filters: int) -> Arguments:
    """Draw images, filters and their biases."""
    images = draw(batch, side, side, channels, dtype=np.float32)
    return images, weights(draw, window, window, channels, filters), draw(filters, dtype=np.float32)


def lenet(draw: Draw, batch: int, side: int) -> Arguments:
    """Draw grey images, whose side must be a multiple of four, and the five layers."""
    second = convolution(draw, 0, 0, 5, 6, 16)[1:]
    dense = perceptron(draw, 0, 16 * (side // 4 - 3) ** 2, 120, 84, 10)[1:]
    return *convolution(draw, batch, side, 5, 1, 6), *second, *dense


def bottleneck(draw: Draw, batch: int, side: int, wide: int, narrow: int) -> Arguments:
    """Draw images and three layers."""
    shapes = (1, 1, wide, narrow), (3, 3, narrow, narrow), (1, 1, narrow, wide)
    return draw(batch, side, side, wide, dtype=np.float32), *(weights(draw, *shape) for shape in shapes)


def contour(draw: Draw, n: int, sides: int, points: int) -> Arguments:
    """Put points on both sides of the unit circle, and keep the polynomial far from singular there."""
    h = draw.wave(3, n, n, dtype=np.float64)
    h[1] += 3 * n**0.5 * np.eye(n)
    z = (0.75 + draw(points) / 2) * np.exp(2j * np.pi * draw(points))
    return h, z, draw.wave(n, sides, dtype=np.float64)


def lattice(draw: Draw, momenta: int, energies: int, phonons: int, atoms: int, orbitals: int) -> Arguments:
    """Give each atom four neighbours, in three dimensions."""
    shapes = (
        (atoms, 4, 3, orbitals, orbitals),
        (momenta, energies, atoms, orbitals, orbitals),
        (momenta, phonons, atoms, 4, 3, 3),
    )
    neighbours = draw.integers(0, atoms, atoms, 4, dtype=np.int32)
    return neighbours, *(draw.wave(*shape, dtype=np.float64) for shape in shapes)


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
    "mandelbrot": Case("{}², {} steps", (20, 9), (250, 150), (1000, 200), plane),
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
    "cavity_flow": Case("{}², {} sweeps, {} steps", (11, 2, 2), (121, 10, 100), (201, 20, 100), cavity),
    "adi": Case("{}², {} steps", (20, 2), (400, 4), (400, 3),
                lambda draw, n, steps: (draw(n, n), steps, 20.0, 10.0)),
    "vadv": Case("{} x {} x {}", (3, 4, 20), (80, 80, 160), (128, 192, 160), columns),
    "seidel_2d": Case("{}², {} steps", (12, 2), (400, 4), (200, 3),
                      lambda draw, n, steps: (draw(n, n), steps)),
    "deriche": Case("{} x {}", (20, 22), (720, 1280), (1080, 1920), lambda draw, m, n: (draw(m, n), 0.25)),
    "nussinov": Case("{} bases", (7,), (400,), (1000,),
                     lambda draw, n: (draw.integers(0, 4, n, dtype=np.int32),)),
    "crc16": Case("{} bytes", (50,), (16000,), (1000,),
                  lambda draw, n: (draw.integers(0, 256, n, dtype=np.uint8),)),
    "cholesky": Case("{}²", (4,), (500,), (1000,), lambda draw, n: (definite(draw, n),)),
    "cholesky2": Case("{}²", (20,), (1000,), (2000,), lambda draw, n: (definite(draw, n),)),
    "lu": Case("{}²", (4,), (400,), (1000,), lambda draw, n: (definite(draw, n) + np.triu(draw(n, n)) / n,)),
    "ludcmp": Case("{}²", (4,), (400,), (1000,), lambda draw, n: (definite(draw, n), draw(n))),
    "trisolv": Case("{}²", (4,), (2000,), (3000,), lambda draw, n: (np.tril(definite(draw, n)), draw(n))),
    "gramschmidt": Case("{} x {}", (20, 3), (360, 300), (1200, 600), lambda draw, m, n: (draw(m, n) - 0.5,)),
    "durbin": Case("{}", (4,), (1000,), (1000,), lambda draw, n: (draw(n) / np.arange(2, n + 2) ** 2 / 2,)),
    "k2mm": Case("{}²", (20,), (700,), (2000,), lambda draw, n: (*draw(4, n, n), ALPHA, BETA)),
    "k3mm": Case("{}²", (20,), (600,), (2000,), lambda draw, n: tuple(draw(4, n, n))),
    "symm": Case("{} x {}", (20, 24), (800, 960), (2000, 2400),
                 lambda draw, m, n: (draw(m, m), *draw(2, m, n), ALPHA, BETA)),
    "syrk": Case("{} x {}", (24, 20), (1200, 1000), (2400, 2000),
                 lambda draw, n, m: (draw(n, m), draw(n, n), ALPHA, BETA)),
    "syr2k": Case("{} x {}", (24, 20), (960, 800), (2400, 2000),
                  lambda draw, n, m: (*draw(2, n, m), draw(n, n), ALPHA, BETA)),
    "trmm": Case("{} x {}", (20, 24), (800, 960), (2000, 2400),
                 lambda draw, m, n: (draw(m, m), draw(m, n), ALPHA)),
    "covariance2": Case("{} x {}", (30, 20), (1200, 1000), (3200, 2600), lambda draw, n, m: (draw(n, m),)),
    "correlation": Case("{} x {}", (30, 20), (1200, 1000), (3200, 2600),
                        lambda draw, n, m: (draw(n, m) * draw(m),)),
    "conv2d_bias": Case("{0} x {1}², {2}² x {3} x {4}", (2, 8, 2, 3, 4), (8, 128, 10, 3, 16),
                        (8, 256, 10, 3, 16), convolution),
    "lenet": Case("{} x {}²", (2, 16), (8, 176), (16, 256), lenet),
    "resnet": Case("{} x {}², widths {}, {}", (4, 5, 20, 18), (8, 28, 256, 64), (8, 56, 256, 64), bottleneck),
    "mandelbrot2": Case("{}², {} steps", (20, 9), (500, 20), (1000, 20), plane),
    "contour_integral": Case("{} x {}, {} points", (10, 12, 4), (50, 150, 32), (200, 400, 32), contour),
    "scattering_self_energies": Case("{} x {} energies, {} phonons, {} atoms, {} orbitals", (2, 5, 2, 5, 2),
                                     (4, 32, 4, 64, 4), (4, 64, 4, 256, 4), lattice),
    "stockham_fft": Case("{}^{}", (3, 2), (2, 18), (4, 10),
                         lambda draw, radix, stages: (draw.wave(radix**stages, dtype=np.float64), radix)),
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
