"""The peers' versions of the functions of gradients.cpp. The arguments to differentiate by come first."""

from typing import Any

from .dialect import Dialect
from .peer import Array, Fields, Form

INTERIOR = slice(1, -1), slice(1, -1)


def wave(d: Dialect, *, padded: bool = False) -> Form:
    def misfit(speed: Array, wavelet: Array, observed: Array) -> Array:
        n, courant2 = len(speed), speed[INTERIOR] ** 2

        def step(state: Fields, pulse: Array) -> Any:
            before, now = state
            laplacian = now[:-2, 1:-1] + now[2:, 1:-1] + now[1:-1, :-2] + now[1:-1, 2:] - 4 * now[INTERIOR]
            inner = 2 * now[INTERIOR] - before[INTERIOR] + courant2 * laplacian
            after = d.pad(inner, [(1, 1), (1, 1)]) if padded else d.assign(before, INTERIOR, inner)
            after = d.subtract(after, (n // 4, n // 2), -pulse)
            return (now, after), (d.copy(after[2, ::4]),)

        (traces,) = d.scan(step, (d.xp.zeros_like(speed), d.xp.zeros_like(speed)), (wavelet,))
        return ((traces - observed) ** 2).sum()

    return misfit


def burgers(d: Dialect) -> Form:
    def advanced(a: Array, u: Array, v: Array) -> Array:
        west, east, south, north = (d.xp.roll(a, by, axis) for axis in (1, 0) for by in (1, -1))
        return (
            a - 0.1 * (u * (east - west) + v * (north - south)) + 0.15 * (west + east + south + north - 4 * a)
        )

    def energy(u: Array, v: Array, steps: int) -> Array:
        u, v = d.repeat(steps, lambda _, s: (advanced(s[0], *s), advanced(s[1], *s)), (u, v))
        return (u * u + v * v).sum()

    return energy


def nbody(d: Dialect, *, by_component: bool = False) -> Form:
    dt = 0.02

    def pull(x: Array, mass: Array) -> Array:
        if by_component:
            parts = [x[None, :, a] - x[:, None, a] for a in range(3)]
            inverse = d.rsqrt(sum(part * part for part in parts) + 0.01)
            return d.xp.stack([(mass * inverse**3 * part).sum(1) for part in parts], 1)
        apart = x[None] - x[:, None]
        inverse = d.rsqrt((apart * apart).sum(2, keepdims=True) + 0.01)
        return (mass[:, None] * inverse**3 * apart).sum(1)

    def spread(v: Array, mass: Array, x: Array, steps: int) -> Array:
        def step(_: Any, state: Fields) -> Fields:
            v = state[1] + dt / len(mass) * pull(state[0], mass)
            return state[0] + dt * v, v

        return (d.repeat(steps, step, (x, v))[0] ** 2).sum()

    return spread


def thomas(d: Dialect) -> Form:
    """Return a solver of a tridiagonal system in each row, without pivoting."""

    def eliminate(above: Fields, lower: Array, diagonal: Array, upper: Array, rhs: Array) -> Fields:
        m = 1 / (diagonal - lower * above[0])
        row = upper * m, (rhs - lower * above[1]) * m
        return row, row

    def substitute(below: Array, upper: Array, rhs: Array) -> Fields:
        row = rhs - upper * below
        return row, (row,)

    def solve(*system: Array) -> Array:
        zero = d.xp.zeros_like(system[0][:, 0])
        eliminated = d.scan(eliminate, (zero, zero), tuple(a.T for a in system))
        return d.scan(substitute, zero, eliminated, reverse=True)[0].T

    return solve


def implicit(d: Dialect, solver: Form | None = None) -> Form:
    solve = solver or thomas(d)

    def misfit(k: Array, start: Array, measured: Array, steps: int) -> Array:
        between = -k[:, 1:-1]
        bands = d.pad(between, [(0, 0), (1, 0)]), 1 + k[:, :-1] + k[:, 1:], d.pad(between, [(0, 0), (0, 1)])
        return ((d.repeat(steps, lambda _, u: solve(*bands, u), start) - measured) ** 2).sum()

    return misfit


def network(d: Dialect) -> Form:
    xp = d.xp

    def loss(*arguments: Array) -> Array:
        w1, b1, w2, b2, w3, b3, x, labels = arguments
        scores = xp.tanh(xp.tanh(x @ w1 + b1) @ w2 + b2) @ w3 + b3
        shifted = scores - scores.max(1, keepdims=True)
        return (xp.log(xp.exp(shifted).sum(1, keepdims=True)) - xp.take_along_axis(shifted, labels, 1)).mean()

    return loss


def spectral(d: Dialect) -> Form:
    fft = d.xp.fft

    def energy(start: Array, growth: Array, advection: Array, steps: int) -> Array:
        def step(_: Any, spectrum: Array) -> Array:
            return growth * (spectrum + advection * fft.rfft(fft.irfft(spectrum, n) ** 2))

        n = start.shape[1]
        return (fft.irfft(d.repeat(steps, step, fft.rfft(start)), n) ** 2).sum()

    return energy


def ensemble(d: Dialect) -> Form:
    dt = 0.02

    def misfit(birth: Array, death: Array, start: Array, steps: int) -> Array:
        def slope(x: Array, y: Array) -> Fields:
            return x * (birth - y), y * (x - death)

        def step(_: Any, state: Fields) -> Fields:
            x, y = state
            ax, ay = slope(x, y)
            bx, by = slope(x + dt / 2 * ax, y + dt / 2 * ay)
            cx, cy = slope(x + dt / 2 * bx, y + dt / 2 * by)
            dx, dy = slope(x + dt * cx, y + dt * cy)
            return x + dt / 6 * (ax + 2 * bx + 2 * cx + dx), y + dt / 6 * (ay + 2 * by + 2 * cy + dy)

        x, y = d.repeat(steps, step, (start, d.xp.ones_like(start)))
        return ((x - 1) ** 2 + (y - 1) ** 2).sum()

    return misfit


def graph(d: Dialect) -> Form:
    def coherence(frequency: Array, weight: Array, start: Array, ends: Array, steps: int) -> Array:
        def step(_: Any, phase: Array) -> Array:
            pull = weight * d.xp.sin(phase[ends[0]] - phase[ends[1]])
            return phase + 0.05 * d.add_rows(d.copy(frequency), ends[1], pull)

        return d.xp.cos(d.repeat(steps, step, start)).sum()

    return coherence


def plain_objectives(d: Dialect) -> dict[str, Form]:
    """Write every function."""
    makers = (wave, burgers, nbody, implicit, network, spectral, ensemble, graph)
    return {make.__name__: make(d) for make in makers}


def reworked_objectives(d: Dialect, tridiagonal: Form) -> dict[str, Form]:
    """Write some again: with whole new arrays, with no short axis, or with the library's own solver."""
    return {
        "wave": wave(d, padded=True),
        "nbody": nbody(d, by_component=True),
        "implicit": implicit(d, tridiagonal),
    }
