"""The peers' versions of factorisations.hpp and recurrences.hpp.

A loop whose slices shrink is written twice: with those slices, which suits an eager library, and with masks,
since a compiler needs the same shapes at each step.
"""

import math
from typing import Any

from .dialect import Dialect
from .peer import Array, Fields, Form, by_name

ALL = slice(None)


def shift(d: Dialect, a: Array, by: int, axis: int) -> Array:
    """Move toward higher indices, and fill the gap with zeros."""
    widths = [(max(by, 0), max(-by, 0)) if each == axis else (0, 0) for each in range(a.ndim)]
    return d.pad(a[(ALL,) * axis + (slice(-by) if by > 0 else slice(-by, None),)], widths)


def thomas(d: Dialect) -> Form:
    """Return a solver of tridiagonal systems along the first axis."""

    @d.fused
    def down(above: Fields, lower: Array, diagonal: Array, upper: Array, rhs: Array) -> Any:
        pivot = diagonal - lower * above[0]
        row = upper / pivot, (rhs - lower * above[1]) / pivot
        return row, row

    @d.fused
    def up(below: Array, factor: Array, rest: Array) -> Any:
        x = rest - factor * below
        return x, (x,)

    def solve(*bands: Array) -> Array:
        start = tuple(d.zeros(band.shape[1:], band.dtype) for band in bands[2:])
        return d.scan(up, start[1], d.scan(down, start, tuple(map(d.copy, bands))), reverse=True)[0]

    return solve


def along_last_axis(d: Dialect, solve: Form) -> Form:
    """Adapt a library's solver, which wants whole bands with zeros outside the matrix."""

    def adapted(*bands: Array) -> Array:
        lower, diagonal, upper, rhs = (d.xp.moveaxis(b, 0, -1).copy() for b in d.xp.broadcast_arrays(*bands))
        x = solve(d.assign(lower, (..., 0), 0), diagonal, d.assign(upper, (..., -1), 0), rhs)
        return d.xp.moveaxis(x, -1, 0)

    return adapted


def implicit_steps(d: Dialect, solve: Form) -> dict[str, Form]:
    """Write the ports that solve tridiagonal systems."""
    xp = d.xp

    def half_step(u: Array, along: float, across: float) -> Array:
        band = xp.full_like(u[:, :1], -along)
        rhs = u + across * (shift(d, u, 1, 1) + shift(d, u, -1, 1) - 2 * u)
        return solve(band, 1 - 2 * band, band, rhs).T

    def adi(u: Array, steps: int, rx: float, ry: float) -> Array:
        return d.repeat(steps, lambda _, u: half_step(half_step(u, rx, ry), ry, rx), u - 1) + 1

    @d.fused
    def columns(tendency: Array, stage: Array, w: Array, u: Array, forcing: Array, rate: float) -> Fields:
        upper = shift(d, 0.125 * (w[1:] + w[:-1]), -1, 2)
        lower = -shift(d, upper, 1, 2)
        explicit = lower * (shift(d, stage, 1, 2) - stage) + upper * (shift(d, stage, -1, 2) - stage)
        return lower, rate - lower - upper, upper, rate * u + forcing + tendency - explicit

    def vadv(tendency: Array, stage: Array, w: Array, u: Array, forcing: Array, rate: float) -> Array:
        bands = columns(tendency, stage, w, u, forcing, rate)
        return rate * (xp.moveaxis(solve(*(xp.moveaxis(band, 2, 0) for band in bands)), 0, 2) - u)

    return by_name(adi, vadv)


def seidel_by_rows(d: Dialect, running_mean: Form) -> dict[str, Form]:
    """Write seidel_2d for a library that can run `left = (left + others[j]) / 9` without Python."""

    def row(turn: int, a: Array) -> Array:
        i = turn % (len(a) - 2) + 1
        around = a[i - 1] + a[i + 1]
        others = around[:-2] + around[1:-1] + around[2:] + a[i, 1:-1] + a[i, 2:]
        return d.assign(a, (i, slice(1, -1)), running_mean(a[i, 0], others))

    return {"seidel_2d": lambda a, steps: d.repeat(steps * (len(a) - 2), row, d.copy(a))}


def recurrences(d: Dialect) -> dict[str, Form]:
    """Write the sweeps whose shapes are the same at each step."""
    xp = d.xp

    @d.fused
    def relax_front(flat: Array, rows: Array, columns: Array, offsets: Array, n: int) -> Fields:
        inner = xp.clip(columns, 1, n - 2)
        near = flat[rows + inner + offsets]
        return rows + inner, xp.where(inner == columns, near.sum(0) / 9, near[4])

    def seidel_2d(a: Array, steps: int) -> Array:
        """Take together the points with the same 2 i + j, of which none needs another."""
        n, nine = len(a), d.to_indices(d.arange(9))[:, None]
        i = d.to_indices(d.arange(n - 2))
        rows, lag, offsets, fronts = (i + 1) * n, 2 * i - 1, (nine // 3 - 1) * n + nine % 3 - 1, 3 * n - 8

        def step(turn: int, flat: Array) -> Array:
            return d.assign(flat, *relax_front(flat, rows, turn % fronts - lag, offsets, n))

        return d.repeat(steps * fronts, step, d.copy(a).reshape(-1)).reshape(a.shape)

    def deriche(image: Array, alpha: float) -> Array:
        e = math.exp(-alpha)
        k = (1 - e) ** 2 / (1 + alpha * e - e**-2)

        def feedback(last: Fields, x: Array) -> Any:
            y = x + 2**-alpha * last[0] - e * e * last[1]
            return (y, last[0]), (y,)

        step = d.fused(feedback)
        for _ in range(2):
            image = d.copy(image.T)
            start = xp.zeros_like(image[0]), xp.zeros_like(image[0])
            past = image + e * (alpha - 1) * shift(d, image, 1, 0)
            future = e * (alpha + 1) * shift(d, image, -1, 0) - e * e * shift(d, image, -2, 0)
            image = k * (d.scan(step, start, (past,))[0] + d.scan(step, start, (future,), reverse=True)[0])
        return image

    @d.fused
    def absorb(crc: Array, byte: Array) -> Array:
        crc = crc ^ byte
        for _ in range(8):
            crc = (crc >> 1) ^ ((crc & 1) * 0x8408)
        return crc

    def crc16(data: Array) -> Array:
        crc = (
            d.repeat(len(data), lambda i, crc: absorb(crc, data[i]), d.zeros((), xp.int32) + 0xFFFF) ^ 0xFFFF
        )
        return (((crc & 0xFF) << 8) | (crc >> 8)).reshape(1)

    return by_name(seidel_2d, deriche, crc16) | implicit_steps(d, thomas(d))


def solvers(d: Dialect, lu: Form) -> dict[str, Form]:
    """Write trisolv and ludcmp."""
    xp = d.xp
    unknown = d.fused(lambda row, x, b, pivot: (b - row @ x) / pivot)

    def trisolv(a: Array, b: Array) -> Array:
        return d.repeat(
            len(b), lambda i, x: d.assign(x, i, unknown(a[i], x, b[i], a[i, i])), xp.zeros_like(b)
        )

    def ludcmp(a: Array, b: Array) -> Fields:
        factors = lu(a)
        y = trisolv(xp.tril(factors, -1) + xp.diag(xp.ones_like(b)), b)
        return factors, xp.flip(trisolv(d.copy(xp.flip(factors, (0, 1))), xp.flip(y, (0,))), (0,)), y

    return by_name(trisolv, ludcmp)


def rank_one_ports(d: Dialect) -> dict[str, Form]:
    """Write lu as Fusel does, with an update of the whole rest of the matrix at each step."""

    def shrinking(k: int, a: Array) -> Array:
        a[k + 1 :, k] /= a[k, k]
        a[k + 1 :, k + 1 :] -= a[k + 1 :, k, None] * a[k, k + 1 :]
        return a

    @d.fused
    def masked(a: Array, row: Array, column: Array, i: Array, k: Array) -> Array:
        factors = (column / row[k[None]])[:, None]
        return d.xp.where((i[:, None] > k) & (i >= k), d.xp.where(i == k, factors, a - factors * row), a)

    def lu(a: Array) -> Array:
        i = d.indices(len(a))
        step = (lambda k, a: masked(a, a[k], a[:, k], i, i[k])) if d.compiles else shrinking
        return d.repeat(len(a), step, d.copy(a))

    return {"lu": lu, "ludcmp": solvers(d, lu)["ludcmp"]}


def by_ends(d: Dialect, scores: Array) -> Array:
    """Turn Nussinov's scores, indexed by j - i and i, into a table indexed by i and j."""
    i = d.indices(len(scores))
    return scores[d.xp.clip(i - i[:, None], 0, None), i[:, None]]


def shrinking_ports(d: Dialect) -> dict[str, Form]:
    """Write the loops whose slices shrink, for an eager library."""
    xp = d.xp

    def cholesky(a: Array) -> Array:
        a = d.copy(a)
        for k in range(len(a)):
            column = a[k:, k] - a[k:, :k] @ a[k, :k]
            a[k:, k] = column / xp.sqrt(column[0])
        return a

    def lu(a: Array) -> Array:
        a = d.copy(a)
        for k in range(len(a)):
            a[k, k:] -= a[k, :k] @ a[:k, k:]
            a[k + 1 :, k] = (a[k + 1 :, k] - a[k + 1 :, :k] @ a[:k, k]) / a[k, k]
        return a

    def gramschmidt(a: Array) -> Fields:
        q = d.copy(a.T)
        r = d.zeros((len(q), len(q)), a.dtype)
        for k in range(len(q)):
            r[k, k] = xp.sqrt(q[k] @ q[k])
            q[k] /= r[k, k]
            r[k, k + 1 :] = q[k + 1 :] @ q[k]
            q[k + 1 :] -= r[k, k + 1 :, None] * q[k]
        return q.T, r

    def durbin(r: Array) -> Array:
        y, beta, backwards = -r, 1, d.copy(xp.flip(r, (0,)))
        for k in range(1, len(r)):
            beta = beta * (1 - y[k - 1] ** 2)
            y[k] = -(r[k] + backwards[-k:] @ y[:k]) / beta
            y[:k] += y[k] * xp.flip(y[:k], (0,))
        return y

    def nussinov(bases: Array) -> Array:
        n = len(bases)
        # The rows of the second are in reverse, since PyTorch would copy to flip them.
        starting, ending = d.zeros((2, n, n), bases.dtype)
        for s in range(2, n):
            paired = starting[s - 2, 1 : n - s + 1] + (bases[:-s] + bases[s:] == 3)
            split = xp.amax(starting[:s, :-s] + ending[-s:, s:], 0)
            starting[s, :-s] = ending[-1 - s, s:] = xp.maximum(paired, split)
        return by_ends(d, starting)

    return by_name(cholesky, lu, gramschmidt, durbin, nussinov) | solvers(d, lu)


def fixed_shape_ports(d: Dialect) -> dict[str, Form]:
    """Write the same for a compiler. A step is passed as `i[k]`, which torch.compile takes for data."""
    xp = d.xp

    @d.fused
    def factor_column(low: Array, row: Array, column: Array, i: Array, k: Array) -> Array:
        column = column - low @ row
        return xp.where(i >= k, column / xp.sqrt(column[k[None]]), 0)

    def cholesky(a: Array) -> Array:
        i = d.indices(len(a))

        def step(k: int, low: Array) -> Array:
            return d.assign(low, (ALL, k), factor_column(low, low[k], a[:, k], i, i[k]))

        return d.repeat(len(a), step, xp.zeros_like(a)) + xp.triu(a, 1)

    @d.fused
    def eliminate(a: Array, row: Array, column: Array, i: Array, k: Array) -> Fields:
        row = xp.where(i >= k, row - xp.where(i < k, row, 0) @ a, row)
        below = (column - a @ xp.where(i < k, column, 0)) / row[k[None]]
        return row, xp.where(i > k, below, xp.where(i == k, row, column))

    def lu(a: Array) -> Array:
        i = d.indices(len(a))

        def step(k: int, a: Array) -> Array:
            row, column = eliminate(a, a[k], a[:, k], i, i[k])
            return d.assign(d.assign(a, k, row), (ALL, k), column)

        return d.repeat(len(a), step, d.copy(a))

    @d.fused
    def project_out(q: Array, vector: Array, i: Array, k: Array) -> Fields:
        unit = vector / xp.sqrt(vector @ vector)
        row = xp.where(i >= k, q @ unit, 0)
        return xp.where((i == k)[:, None], unit, q - row[:, None] * unit), row

    def gramschmidt(a: Array) -> Fields:
        n = a.shape[1]
        i = d.indices(n)

        def step(k: int, state: Fields) -> Fields:
            q, row = project_out(state[0], state[0][k], i, i[k])
            return q, d.assign(state[1], k, row)

        start: Fields = d.copy(a.T), d.zeros((n, n), a.dtype)
        q, r = d.repeat(n, step, start)
        return q.T, r

    @d.fused
    def reflect(y: Array, beta: Array, r: Array, i: Array, k: Array) -> Fields:
        # A negative index wraps to where y is still zero.
        alpha = -(r[k[None]] + r[k - 1 - i] @ y) / beta
        return xp.where(i == k, alpha, y + alpha * y[k - 1 - i]), beta * (1 - alpha * alpha)

    def durbin(r: Array) -> Array:
        i = d.indices(len(r))
        start = xp.zeros_like(r), xp.ones_like(r[:1])
        return d.repeat(len(r), lambda k, state: reflect(*state, r, i, i[k]), start)[0]

    @d.fused
    def best_scores(scores: Array, inner: Array, bases: Array, i: Array, s: Array) -> Array:
        # A negative index wraps to scores that are still zero, and stretches past the end are never read.
        n, k = len(i), i[:, None]
        paired = xp.roll(inner, -1) + (bases + bases[(i + s) % n] == 3)
        return xp.maximum(paired, xp.amax(scores + scores[s - 1 - k, xp.clip(i + k + 1, 0, n - 1)], 0))

    def nussinov(bases: Array) -> Array:
        n = len(bases)
        i = d.indices(n)

        def step(k: int, scores: Array) -> Array:
            return d.assign(scores, k + 2, best_scores(scores, scores[k], bases, i, i[k + 2]))

        return by_ends(d, d.repeat(n - 2, step, d.zeros((n, n), bases.dtype)))

    return by_name(cholesky, lu, gramschmidt, durbin, nussinov) | solvers(d, lu)
