"""The arguments of each program of programs.py, on the host, from the numbers that programs.cpp picked."""

import itertools
import math
from typing import Any

import numpy as np

from .dialect import NumPyDialect
from .peer import by_name
from .programs import GAS, equilibrium
from .trial import noise

Arguments = list[Any]


def floats(*arrays: Any) -> Arguments:
    return [a.astype(np.float32) for a in arrays]


def euler2d(n: int, steps: int) -> Arguments:
    y, x = (np.indices((n, n)) + 0.5) / n
    band = 0.5 * (np.tanh((y - 0.25) / 0.03) - np.tanh((y - 0.75) / 0.03))
    rho, u, v = 1 + band, band - 0.5, 0.05 * np.sin(4 * np.pi * x)
    return [steps, rho, rho * u, rho * v, 2.5 / (GAS - 1) + 0.5 * rho * (u * u + v * v)]


def cg(n: int, steps: int) -> Arguments:
    y, x = (np.indices((n, n)) + 1) / (n + 1)
    return [(1 + x * np.sin(9 * y)) / (n + 1) ** 2, steps]


def adi(n: int, steps: int) -> Arguments:
    y, x = (np.indices((n, n)) + 1) / (n + 1)
    r = 5 + 3 * np.sin(5 * x + 2 * y)
    return [np.sin(np.pi * x) * np.sin(2 * np.pi * y) + 0.3 * np.sin(40 * x * y), r, r.T.copy(), steps]


def md(m: int, steps: int) -> Arguments:
    cell, p, a = np.indices((m, m, m)).reshape(3, -1).T, np.arange(m**3)[:, None], np.arange(3)
    near = [step for step in itertools.product(range(-2, 3), repeat=3) if 0 < np.dot(step, step) <= 5]
    neighbours = np.stack([(cell + step) % m @ (m * m, m, 1) for step in near], 1).astype(np.int32)
    x, v = floats(1.1 * cell + 0.02 * np.sin(1.7 * p + a), 0.3 * np.cos(2.3 * p + 2 * a))
    return [np.ascontiguousarray(x), v, neighbours, 1.1 * m, steps]


def ensemble(n: int, steps: int) -> Arguments:
    s = np.arange(n) / n
    return [20 + 15 * s, 1 + np.sin(50 * s), 1 + np.cos(70 * s), 20 + s, steps]


def grayscott(n: int, steps: int) -> Arguments:
    y, x = np.indices((n, n)) * (2 * np.pi / n)
    seed = np.exp(-8 * (2 + np.cos(3 * x) + np.cos(2 * y + x)))
    return [*floats(1 - 0.5 * seed, 0.5 * seed), steps]


def lbm(ny: int, steps: int) -> Arguments:
    y, x = np.indices((ny, 2 * ny)) / ny
    f = np.stack([equilibrium(k, 1, 0.08 + 0.01 * np.sin(2 * np.pi * y), 0) for k in range(9)])
    return [*floats(f, f[:, :, 0]), (x - 0.31) ** 2 + (y - 0.47) ** 2 < 0.015, steps]


def multigrid(n: int, cycles: int) -> Arguments:
    y, x = np.indices((n, n)) / (n - 1)
    return [(np.exp(x) * np.cos(7 * y) + 5 * np.sin(20 * x * y)) / (n - 1) ** 2, cycles]


def acoustic(n: int, steps: int) -> Arguments:
    along = [index / (n - 5) for index in np.indices((n - 4,) * 3, sparse=True)]
    damping = np.exp(-10 * sum(np.maximum(abs(x - 0.5) - 0.4, 0) ** 2 for x in along))
    courant = 0.35 + 0.1 * np.tanh(20 * (along[0] - 0.3 - 0.2 * along[2])) + 0 * along[1]
    phase = 0.1 * (np.arange(steps) - 20)
    return floats(courant**2, damping, (1 - 2 * phase**2) * np.exp(-(phase**2)))


def heston(paths: int, steps: int) -> Arguments:
    return [*floats(np.full(paths, 100), np.full(paths, 0.04)), steps]


def shallow(n: int, steps: int) -> Arguments:
    x = np.arange(n + 2) / n
    return [1 + 0.2 * np.exp(-200 * (x - 0.05) ** 2) + 0.05 * np.sin(30 * x), steps]


def network(n: int, width: int, goal: int) -> Arguments:
    def draw(seed: int, bound: float, *shape: int) -> Any:
        return noise(NumPyDialect(), math.prod(shape), seed, -bound, bound).reshape(shape)

    x = draw(1, 1, n, 16)
    return [
        x,
        np.sin(x @ draw(2, 0.5, 16, 4)),
        draw(3, 0.5, 16, width),
        draw(4, 0.125, width, 4),
        1e-4 * goal,
    ]


PROGRAM_DATA = by_name(
    euler2d, cg, adi, md, ensemble, grayscott, lbm, multigrid, acoustic, heston, shallow, network
)
