"""The peers' versions of programs.cpp. Each returns the array that is checked, and changes no argument."""

import math
from typing import Any

from .dialect import Dialect
from .peer import Array, Fields, Form
from .ports import INNER

GAS = 1.4
# The velocities of the D2Q9 lattice, and the opposite of each.
CX, CY = (0, 1, 0, -1, 0, 1, -1, -1, 1), (0, 0, 1, 0, -1, 1, 1, -1, -1)
OPPOSITE = (0, 3, 4, 1, 2, 7, 8, 5, 6)
ALL = slice(None)


def equilibrium(k: int, rho: Array, ux: Array, uy: Array) -> Array:
    cu = 3 * (CX[k] * ux + CY[k] * uy)
    weight = 4 / 9 if k == 0 else 1 / 9 if k < 5 else 1 / 36
    return weight * rho * (1 + cu + 0.5 * cu * cu - 1.5 * (ux * ux + uy * uy))


def euler2d(d: Dialect) -> Form:
    xp = d.xp

    def primitive(q: Fields) -> Fields:
        u, v = q[1] / q[0], q[2] / q[0]
        return q[0], u, v, (GAS - 1) * (q[3] - 0.5 * q[0] * (u * u + v * v))

    def minmod(a: Array, b: Array) -> Array:
        return xp.where(a * b > 0, xp.where(abs(a) < abs(b), a, b), 0)

    def side(s: list[Array], normal: int) -> Fields:
        rho, u, v, p = s
        q = rho, rho * u, rho * v, p / (GAS - 1) + 0.5 * rho * (u * u + v * v)
        f = [q[0] * s[normal], q[1] * s[normal], q[2] * s[normal], (q[3] + p) * s[normal]]
        f[normal] = f[normal] + p
        return q, f, abs(s[normal]) + xp.sqrt(GAS * p / rho)

    def face_flux(w: Fields, axis: int) -> list[Array]:
        left, right = [], []
        for a in w:
            m, p, pp = (xp.roll(a, by, axis) for by in (1, -1, -2))
            left.append(a + 0.5 * minmod(a - m, p - a))
            right.append(p - 0.5 * minmod(p - a, pp - p))
        (ql, fl, sl), (qr, fr, sr) = side(left, 2 - axis), side(right, 2 - axis)
        speed = xp.maximum(sl, sr)
        return [0.5 * (fl[k] + fr[k] - speed * (qr[k] - ql[k])) for k in range(4)]

    def advanced(q: Fields, w: Fields, dt_dx: Array) -> Fields:
        fx, fy = face_flux(w, 1), face_flux(w, 0)
        return tuple(
            q[k] - dt_dx * (fx[k] - xp.roll(fx[k], 1, 1) + fy[k] - xp.roll(fy[k], 1, 0)) for k in range(4)
        )

    @d.fused
    def step(q: Fields) -> Fields:
        w = primitive(q)
        dt_dx = 0.4 / (xp.maximum(abs(w[1]), abs(w[2])) + xp.sqrt(GAS * w[3] / w[0])).max()
        q1 = advanced(q, w, dt_dx)
        q2 = advanced(q1, primitive(q1), dt_dx)
        return tuple(0.5 * (q[k] + q2[k]) for k in range(4))

    return lambda steps, *q: d.repeat(steps, lambda _, q: step(q), q)[2]


def cg(d: Dialect) -> Form:
    @d.fused
    def step(u: Array, r: Array, p: Array, rr: Array) -> Fields:
        wide = d.pad(p, [(1, 1), (1, 1)])
        ap = 4 * p - wide[:-2, 1:-1] - wide[2:, 1:-1] - wide[1:-1, :-2] - wide[1:-1, 2:]
        alpha = rr / (p * ap).sum()
        r = r - alpha * ap
        rr_next = (r * r).sum()
        return u + alpha * p, r, r + rr_next / rr * p, rr_next

    def run(b: Array, steps: int) -> Array:
        return d.repeat(steps, lambda _, s: step(*s), (d.xp.zeros_like(b), b, d.copy(b), (b * b).sum()))[0]

    return run


def thomas(d: Dialect) -> Form:
    """Return a solver of every column, for a diagonal of `1 + 2k` between two of `-k`."""

    @d.fused
    def eliminate(above: Fields, k: Array, rhs: Array) -> Fields:
        m = 1 / (1 + 2 * k - k * above[0])
        row = k * m, (rhs + k * above[1]) * m
        return row, row

    @d.fused
    def substitute(below: Array, c: Array, rhs: Array) -> Fields:
        row = rhs + c * below
        return row, (row,)

    def solve(k: Array, rhs: Array) -> Array:
        zero = d.xp.zeros_like(k[0])
        return d.scan(substitute, zero, d.scan(eliminate, (zero, d.copy(zero)), (k, rhs)), reverse=True)[0]

    return solve


def adi(d: Dialect) -> Form:
    solve = thomas(d)

    @d.fused
    def explicit(u: Array, k: Array) -> Array:
        wide = d.pad(u, [(0, 0), (1, 1)])
        return u + k * (wide[:, :-2] - 2 * u + wide[:, 2:])

    def half(u: Array, k: Array) -> Array:
        return d.copy(solve(k, explicit(u, k)).T)

    return lambda u, r, rt, steps: d.repeat(steps, lambda _, u: half(half(u, r), rt), u)


def md(d: Dialect, *, by_component: bool = False) -> Form:
    xp, dt = d.xp, 0.002

    def wrapped(raw: Array, box: float) -> Array:
        return raw - box * xp.round(raw * (1 / box))

    def strength(r2: Array) -> Array:
        s2 = 1 / r2
        s6 = s2 * s2 * s2
        return xp.where(r2 < 6.25, 24 * s2 * s6 * (2 * s6 - 1), 0)

    def force(x: Array, neighbours: Array, box: float) -> Array:
        if by_component:
            parts = [wrapped(x[:, a, None] - x[:, a][neighbours], box) for a in range(3)]
            pull = strength(sum(part * part for part in parts))
            return xp.stack([(pull * part).sum(1) for part in parts], 1)
        apart = wrapped(x[:, None] - x[neighbours], box)
        return (strength((apart * apart).sum(2))[..., None] * apart).sum(1)

    @d.fused
    def step(x: Array, v: Array, f: Array, neighbours: Array, box: float) -> Fields:
        v = v + dt / 2 * f
        x = x + dt * v
        f = force(x, neighbours, box)
        return x, v + dt / 2 * f, f

    first_force = d.fused(force)

    def run(x: Array, v: Array, neighbours: Array, box: float, steps: int) -> Array:
        return d.repeat(
            steps, lambda _, s: step(*s, neighbours, box), (x, v, first_force(x, neighbours, box))
        )[1]

    return run


def ensemble(d: Dialect) -> Form:
    dt = 0.002

    @d.fused
    def step(s: Fields, rho: Array) -> Fields:
        def slope(x: Array, y: Array, z: Array) -> Fields:
            return 10 * (y - x), x * (rho - z) - y, x * y - 8 / 3 * z

        a = slope(*s)
        b = slope(*(s[k] + dt / 2 * a[k] for k in range(3)))
        c = slope(*(s[k] + dt / 2 * b[k] for k in range(3)))
        e = slope(*(s[k] + dt * c[k] for k in range(3)))
        return tuple(s[k] + dt / 6 * (a[k] + 2 * b[k] + 2 * c[k] + e[k]) for k in range(3))

    return lambda rho, x, y, z, steps: d.repeat(steps, lambda _, s: step(s, rho), (x, y, z))[0]


def grayscott(d: Dialect) -> Form:
    xp = d.xp

    def laplacian(a: Array) -> Array:
        return xp.roll(a, 1, 0) + xp.roll(a, -1, 0) + xp.roll(a, 1, 1) + xp.roll(a, -1, 1) - 4 * a

    @d.fused
    def step(u: Array, v: Array) -> Fields:
        uvv = u * v * v
        return u + 0.16 * laplacian(u) - uvv + 0.035 * (1 - u), v + 0.08 * laplacian(v) + uvv - 0.095 * v

    return lambda u, v, steps: d.repeat(steps, lambda _, s: step(*s), (u, v))[1]


def lbm(d: Dialect) -> Form:
    xp = d.xp

    @d.fused
    def step(f: Array, inflow: Array, solid: Array) -> Fields:
        f = d.assign(f, (ALL, ALL, 0), inflow)
        f = d.assign(f, (ALL, ALL, -1), f[:, :, -2])
        rho = f.sum(0)
        ux = (f[1] + f[5] + f[8] - f[3] - f[6] - f[7]) / rho
        uy = (f[2] + f[5] + f[6] - f[4] - f[7] - f[8]) / rho
        moved = []
        for k in range(9):
            collided = xp.where(solid, f[OPPOSITE[k]], f[k] + 1.6 * (equilibrium(k, rho, ux, uy) - f[k]))
            moved.append(xp.roll(collided, (CY[k], CX[k]), (0, 1)))
        return xp.stack(moved), uy

    def run(f: Array, inflow: Array, solid: Array, steps: int) -> Array:
        f = d.repeat(steps - 1, lambda _, f: step(f, inflow, solid)[0], d.copy(f))
        return step(f, inflow, solid)[1]

    return run


def multigrid(d: Dialect) -> Form:
    xp, wall = d.xp, [(1, 1), (1, 1)]

    def residual(u: Array, f: Array) -> Array:
        return f[1:-1, 1:-1] + u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * u[1:-1, 1:-1]

    def smooth(u: Array, f: Array) -> Array:
        for _ in range(2):
            u = d.pad(u[1:-1, 1:-1] + 0.2 * residual(u, f), wall)
        return u

    def restricted(r: Array) -> Array:
        rows = r[1:-1:2] + 0.5 * (r[:-2:2] + r[2::2])
        return d.pad(rows[:, 1:-1:2] + 0.5 * (rows[:, :-2:2] + rows[:, 2::2]), wall)

    # Interleaving spares JAX the scatters that strided updates would be.
    def refined(e: Array) -> Array:
        m = len(e) - 1
        wide = xp.stack([e[:, :-1], 0.5 * (e[:, :-1] + e[:, 1:])], 2).reshape(m + 1, 2 * m)
        return d.pad(xp.stack([wide[:-1], 0.5 * (wide[:-1] + wide[1:])], 1).reshape(2 * m, -1), [(0, 1)] * 2)

    def v_cycle(u: Array, f: Array) -> Array:
        u = smooth(u, f)
        if len(u) > 3:
            coarse = restricted(residual(u, f))
            u = u + refined(v_cycle(xp.zeros_like(coarse), coarse))
        return smooth(u, f)

    cycle = d.fused(v_cycle)
    return lambda f, cycles: d.repeat(cycles, lambda _, u: cycle(u, f), xp.zeros_like(f))


def acoustic(d: Dialect, *, padded: bool = False) -> Form:
    core = slice(2, -2)

    def leap(before: Array, now: Array, courant2: Array, damping: Array) -> Array:
        n, centre = len(now), now[core, core, core]
        laplacian = -7.5 * centre
        for r, tap in ((1, 4 / 3), (2, -1 / 12)):
            ends = slice(2 - r, n - 2 - r), slice(2 + r, n - 2 + r)
            around = (now[s, core, core] + now[core, s, core] + now[core, core, s] for s in ends)
            laplacian = laplacian + tap * sum(around)
        return damping * (2 * centre - damping * before + courant2 * laplacian)

    def anew(before: Array, window: Any, *rest: Array) -> Array:
        return d.pad(leap(before[window], *rest), [(2, 2)] * 3)

    advance = d.fused(anew) if padded else d.updating(leap)

    def run(courant2: Array, damping: Array, wavelet: Array) -> Array:
        n = len(damping) + 4

        def step(pair: Fields, pulse: Array) -> Fields:
            after = advance(pair[0], (core,) * 3, pair[1], courant2, damping)
            after = d.subtract(after, (n // 8 + 4, n // 2, n // 3), pulse)
            return (pair[1], after), (d.copy(after[4, n // 2]),)

        return d.scan(step, tuple(d.zeros((n, n, n), damping.dtype) for _ in range(2)), (-wavelet,))[0]

    return run


def heston(d: Dialect) -> Form:
    xp = d.xp
    rate, reversion, level, vol, rho = 0.03, 1.5, 0.04, 0.3, -0.7

    @d.fused
    def step(turn: Any, price: Array, variance: Array, total: Array, dt: float) -> Fields:
        z1 = d.normal_like(price, turn, 0)
        z2 = rho * z1 + math.sqrt(1 - rho * rho) * d.normal_like(price, turn, 1)
        v = xp.clip(variance, 0, None)
        spread = xp.sqrt(v * dt)
        price = price * xp.exp((rate - 0.5 * v) * dt + spread * z1)
        return price, variance + reversion * dt * (level - v) + vol * spread * z2, total + price

    def run(price: Array, variance: Array, steps: int) -> Array:
        start = price, variance, xp.zeros_like(price)
        total = d.repeat(steps, lambda turn, s: step(turn, *s, 1 / steps), start)[2]
        return math.exp(-rate) * xp.clip(total / steps - 90, 0, None).mean()

    return run


def shallow(d: Dialect, *, padded: bool = False) -> Form:
    g, dt_dx = 9.81, 0.2

    def changes(h: Array, q: Array) -> Fields:
        flux = q * q / h + g / 2 * h * h
        h_half = 0.5 * (h[:-1] + h[1:]) - dt_dx / 2 * (q[1:] - q[:-1])
        q_half = 0.5 * (q[:-1] + q[1:]) - dt_dx / 2 * (flux[1:] - flux[:-1])
        flux_half = q_half * q_half / h_half + g / 2 * h_half * h_half
        return dt_dx * (q_half[1:] - q_half[:-1]), dt_dx * (flux_half[1:] - flux_half[:-1])

    def in_place(h: Array, q: Array) -> Fields:
        h, q = d.assign(h, 0, h[1]), d.assign(q, 0, -q[1])
        h, q = d.assign(h, -1, h[-2]), d.assign(q, -1, -q[-2])
        dh, dq = changes(h, q)
        return d.subtract(h, INNER, dh), d.subtract(q, INNER, dq)

    def anew(h: Array, q: Array) -> Fields:
        join = d.xp.concatenate
        h, q = join([h[1:2], h[1:-1], h[-2:-1]]), join([-q[1:2], q[1:-1], -q[-2:-1]])
        dh, dq = changes(h, q)
        return h - d.pad(dh, [(1, 1)]), q - d.pad(dq, [(1, 1)])

    step = d.fused(anew if padded else in_place)
    return lambda h, steps: d.repeat(steps, lambda _, s: step(*s), (d.copy(h), d.xp.zeros_like(h)))[1]


def network(d: Dialect) -> Form:
    xp = d.xp

    @d.fused
    def epoch(parameters: Fields, velocities: Fields, x: Array, y: Array) -> Fields:
        w1, b1, w2, b2 = parameters
        hidden = xp.tanh(x @ w1 + b1)
        error = hidden @ w2 + b2 - y
        back = (error @ w2.T) * (1 - hidden * hidden)
        gradients = x.T @ back / len(x), back.mean(0), hidden.T @ error / len(x), error.mean(0)
        velocities = tuple(0.9 * velocities[k] - 0.05 * gradients[k] for k in range(4))
        return tuple(parameters[k] + velocities[k] for k in range(4)), velocities, (error * error).mean()

    def run(x: Array, y: Array, w1: Array, w2: Array, goal: float) -> Array:
        parameters = w1, xp.zeros_like(w1[0]), w2, xp.zeros_like(w2[0])
        start: Fields = parameters, tuple(map(xp.zeros_like, parameters)), d.zeros((), x.dtype) + math.inf, 0
        last = d.repeat_while(
            lambda s: (s[2] >= goal) & (s[3] < 2000), lambda s: (*epoch(s[0], s[1], x, y), s[3] + 1), start
        )
        return last[0][2]

    return run


def plain_programs(d: Dialect) -> dict[str, Form]:
    """Write every program."""
    makers = (euler2d, cg, adi, md, ensemble, grayscott, lbm, multigrid, acoustic, heston, shallow, network)
    return {make.__name__: make(d) for make in makers}


def reworked_programs(d: Dialect) -> dict[str, Form]:
    """Write those again that a compiler may run faster with whole new arrays, or with no short axis."""
    return {
        "md": md(d, by_component=True),
        "acoustic": acoustic(d, padded=True),
        "shallow": shallow(d, padded=True),
    }
