"""The arguments of each function of gradients.py, on the host, from the numbers that gradients.cpp picked."""

import math
from typing import Any

import numpy as np

from .dialect import NumPyDialect
from .peer import by_name
from .program_data import Arguments, floats
from .trial import hashed, noise


def drawn(shape: tuple[int, ...], seed: int, low: float = -1, high: float = 1) -> Any:
    return noise(NumPyDialect(), math.prod(shape), seed, low, high).reshape(shape)


def doubles(*arrays: Any) -> Arguments:
    return [a.astype(np.float64) for a in arrays]


def wave(n: int, steps: int) -> Arguments:
    y, x = np.indices((n, n)) / n
    phase = 0.15 * (np.arange(steps) - 15)
    wavelet = (1 - 2 * phase**2) * np.exp(-(phase**2))
    return floats(
        0.5 + 0.1 * np.tanh(20 * (y - 0.4 - 0.2 * x)), wavelet, 0.01 * drawn((steps, (n + 3) // 4), 1)
    )


def burgers(n: int, steps: int) -> Arguments:
    y, x = np.indices((n, n)) * (2 * np.pi / n)
    return [np.sin(x) * np.cos(2 * y) + 0.3, 0.5 * np.cos(3 * x + y), steps]


def nbody(n: int, steps: int) -> Arguments:
    return [drawn((n, 3), 2, -0.25, 0.25), drawn((n,), 3, 1, 2), drawn((n, 3), 1), steps]


def implicit(rods: int, n: int, steps: int) -> Arguments:
    arch = np.sin(np.pi * (np.arange(n) + 1) / (n + 1))
    return [*doubles(drawn((rods, n + 1), 2, 1, 3)), arch + drawn((rods, n), 1, 0, 0.5), 0.5 * arch, steps]


def network(n: int, width: int) -> Arguments:
    shapes = (32, width), (width,), (width, width), (width,), (width, 10), (10,)
    weights = [drawn(shape, seed, -0.25, 0.25) for seed, shape in enumerate(shapes, 3)]
    return [*weights, drawn((n, 32), 1), hashed(NumPyDialect(), n, 2)[:, None] % 10]


def spectral(fronts: int, n: int, steps: int) -> Arguments:
    dt, k = 0.05, np.arange(n // 2 + 1) * (8 / n)
    return [*doubles(drawn((fronts, n), 1)), np.exp(dt * (k**2 - k**4)), -0.5j * dt * k * (k < 8 / 3), steps]


def ensemble(n: int, steps: int) -> Arguments:
    return [*doubles(drawn((n,), 1, 1, 2), drawn((n,), 2, 0.5, 1.5), drawn((n,), 3, 1, 3)), steps]


def graph(n: int, steps: int) -> Arguments:
    ends = np.stack([hashed(NumPyDialect(), 8 * n, seed) % n for seed in (1, 2)])
    return [drawn((n,), 4), drawn((8 * n,), 5, 0, 0.5), drawn((n,), 3, -2, 2), ends, steps]


GRADIENT_DATA = by_name(wave, burgers, nbody, implicit, network, spectral, ensemble, graph)
