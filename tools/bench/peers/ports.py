"""The peers' versions of examples/npbench. None changes its arguments.

NumPy's results for `plain_ports` are what Fusel and every other form are checked against.
"""

import math
from collections.abc import Callable
from typing import Any

from .dialect import Dialect
from .peer import Array, Fields, Form, by_name
from .plain import diffused
from .sweeps import fixed_shape_ports, recurrences, shrinking_ports, thomas

INNER = slice(1, -1)


def jacobi_1d_rule(a: Array) -> Array:
    return (1 / 3) * (a[:-2] + a[1:-1] + a[2:])


def jacobi_2d_rule(a: Array) -> Array:
    return 0.2 * (a[1:-1, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:] + a[:-2, 1:-1] + a[2:, 1:-1])


def heat_3d_rule(a: Array) -> Array:
    return diffused(a, 0.125)


def relaxations(d: Dialect, sweep_of: Callable[[Form], Form]) -> dict[str, Form]:
    """Write the stencils that go back and forth. `sweep_of(rule)(a, b)` gives `b` with a new interior."""

    def relaxation(sweep: Form) -> Form:
        def step(_: int, pair: Fields) -> Fields:
            b = sweep(*pair)
            return sweep(b, pair[0]), b

        return lambda a, steps: d.repeat(steps, step, (d.copy(a), d.copy(a)))[0]

    rules = {"jacobi_1d": jacobi_1d_rule, "jacobi_2d": jacobi_2d_rule, "heat_3d": heat_3d_rule}
    return {name: relaxation(sweep_of(rule)) for name, rule in rules.items()}


def stencils(d: Dialect) -> dict[str, Form]:
    """Write stencils.hpp, but for channel_flow."""
    xp = d.xp

    def sweep_of(rule: Form) -> Form:
        return d.fused(lambda a, b: d.assign(b, (INNER,) * a.ndim, rule(a)))

    @d.fused
    def yee_step(ex: Array, ey: Array, hz: Array, drive: Array) -> Fields:
        head, tail = slice(-1), slice(1, None)
        ey = d.subtract(d.assign(ey, 0, drive), tail, 0.5 * (hz[1:] - hz[:-1]))
        ex = d.subtract(ex, (..., tail), 0.5 * (hz[:, 1:] - hz[:, :-1]))
        curl = ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1]
        return ex, ey, d.subtract(hz, (head, head), 0.7 * curl)

    def fdtd_2d(ex: Array, ey: Array, hz: Array, source: Array) -> Any:
        return d.repeat(len(source), lambda t, f: yee_step(*f, source[t]), tuple(map(d.copy, (ex, ey, hz))))

    def outflow(curvature: Array, value: Array, axis: int) -> Array:
        flux = xp.diff(curvature, 1, axis)
        return xp.diff(xp.where(flux * xp.diff(value, 1, axis) > 0, 0, flux), 1, axis)

    @d.fused
    def hdiff(f: Array, coefficient: Array) -> Array:
        core = f[1:-1, 1:-1]
        laplacian = 4 * core - (f[:-2, 1:-1] + f[2:, 1:-1] + f[1:-1, :-2] + f[1:-1, 2:])
        total = outflow(laplacian[:, 1:-1], core[:, 1:-1], 0) + outflow(laplacian[1:-1], core[1:-1], 1)
        return core[1:-1, 1:-1] - coefficient * total

    return relaxations(d, sweep_of) | by_name(fdtd_2d, hdiff)


def pressure_source_with(d: Dialect, gradient: Form) -> Form:
    """Return the right side of a flow's Poisson equation, times h²."""

    @d.fused
    def pressure_source(u: Array, v: Array, h: float, dt: float) -> Array:
        (ux, uy), (vx, vy) = gradient(u, h), gradient(v, h)
        return h * h * ((ux + vy) * (1 / dt) - ux * ux - vy * vy - 2 * uy * vx)

    return pressure_source


def channel(d: Dialect) -> dict[str, Form]:
    """Write channel_flow."""

    def neighbours(f: Array) -> Fields:
        # One padded copy is cheaper than two rolls.
        wrapped = d.xp.concatenate((f[1:-1, -1:], f[1:-1], f[1:-1, :1]), 1)
        return wrapped[:, 2:], wrapped[:, :-2], f[2:], f[:-2]

    def gradient(f: Array, h: float) -> Fields:
        east, west, north, south = neighbours(f)
        return (east - west) * (0.5 / h), (north - south) * (0.5 / h)

    pressure_source = pressure_source_with(d, gradient)

    @d.fused
    def sweep(p: Array, source: Array) -> Array:
        east, west, north, south = neighbours(p)
        inner = 0.25 * (east + west + north + south - source)
        return d.xp.concatenate((inner[:1], inner, inner[-1:]))

    @d.fused
    def advance(u: Array, v: Array, p: Array, h: float, dt: float, nu: float) -> Fields:
        def transport(f: Array) -> Array:
            centre, (east, west, north, south) = f[1:-1], neighbours(f)
            advection = (u[1:-1] * (centre - west) + v[1:-1] * (centre - south)) * (1 / h)
            return nu / (h * h) * (east + west + north + south - 4 * centre) - advection

        px, py = gradient(p, h)
        du, dv = dt * (px - transport(u) - 1), dt * (py - transport(v))
        u, v = d.subtract(u, INNER, du), d.subtract(v, INNER, dv)
        return u, v, u.sum()

    def channel_flow(
        u: Array, v: Array, p: Array, sweeps: int, h: float, dt: float, nu: float, tolerance: float
    ) -> Fields:
        def step(state: Fields) -> Fields:
            u, v, p, before, _ = state
            source = pressure_source(u, v, h, dt)
            p = d.repeat(sweeps, lambda _, p: sweep(p, source), p)
            u, v, flow = advance(u, v, p, h, dt, nu)
            return u, v, p, flow, before

        first = step((d.copy(u), d.copy(v), p, u.sum(), None))
        return d.repeat_while(lambda s: s[3] - s[4] > tolerance * s[3], step, first)[:3]

    return by_name(channel_flow)


def cavity(d: Dialect) -> dict[str, Form]:
    """Write cavity_flow."""
    core = INNER, INNER

    def around(f: Array) -> Array:
        return f[1:-1, 2:] + f[1:-1, :-2] + f[2:, 1:-1] + f[:-2, 1:-1]

    def gradient(f: Array, h: float) -> Fields:
        return (f[1:-1, 2:] - f[1:-1, :-2]) * (0.5 / h), (f[2:, 1:-1] - f[:-2, 1:-1]) * (0.5 / h)

    pressure_source = pressure_source_with(d, gradient)

    @d.fused
    def sweep(p: Array, source: Array) -> Array:
        inner = 0.25 * (around(p) - source)
        wide = d.xp.concatenate((inner[:, :1], inner, inner[:, -1:]), 1)
        return d.xp.concatenate((wide[:1], wide, p[-1:]))

    @d.fused
    def advance(u: Array, v: Array, p: Array, h: float, dt: float, nu: float) -> Fields:
        def transport(f: Array) -> Array:
            advection = u[core] * (f[core] - f[1:-1, :-2]) + v[core] * (f[core] - f[:-2, 1:-1])
            return nu / (h * h) * (around(f) - 4 * f[core]) - advection * (1 / h)

        px, py = gradient(p, h)
        du, dv = dt * (px - transport(u)), dt * (py - transport(v))
        return d.subtract(u, core, du), d.subtract(v, core, dv), p

    def cavity_flow(
        u: Array, v: Array, p: Array, steps: int, sweeps: int, h: float, dt: float, nu: float
    ) -> Any:
        def step(_: int, state: Fields) -> Any:
            u, v, p = state
            source = pressure_source(u, v, h, dt)
            return advance(u, v, d.repeat(sweeps, lambda _, p: sweep(p, source), p), h, dt, nu)

        return d.repeat(steps, step, (d.copy(u), d.copy(v), p))

    return by_name(cavity_flow)


def ring_edges(d: Dialect, radius: Array, rings: int) -> Array:
    """Return the bounds of the rings of azimint_naive."""
    return radius.max() * d.arange(rings + 1) / rings


def physics(d: Dialect) -> dict[str, Form]:
    """Write physics.hpp."""
    xp = d.xp

    def separation(x: Array) -> Array:
        # With the components first, the innermost loops are long.
        return x[:, None, :] - x[:, :, None]

    def pull(apart: Array, r2: Array, mass: Array, softening: float) -> Array:
        soft = r2 + softening**2
        return (apart * (mass / (soft * xp.sqrt(soft)))).sum(2)

    @d.fused
    def leapfrog(x: Array, v: Array, a: Array, mass: Array, dt: float, softening: float) -> Fields:
        v = v + 0.5 * dt * a
        x = x + dt * v
        apart = separation(x)
        r2 = (apart * apart).sum(0)
        a = pull(apart, r2, mass, softening)
        v = v + 0.5 * dt * a
        potential = (mass[:, None] * mass / xp.where(r2 > 0, xp.sqrt(r2), xp.inf)).sum()
        return x, v, a, 0.5 * (mass * v * v).sum(), -0.5 * potential

    def nbody(x: Array, v: Array, mass: Array, steps: int, dt: float, softening: float) -> Fields:
        def step(t: int, state: Fields) -> Fields:
            x, v, a, kinetic, potential = leapfrog(*state[:3], mass, dt, softening)
            return x, v, a, d.assign(state[3], t, kinetic), d.assign(state[4], t, potential)

        x, v = d.copy(x.T), d.copy(v.T)
        apart = separation(x)
        start = x, v, pull(apart, (apart * apart).sum(0), mass, softening)
        x, v, _, *energies = d.repeat(steps, step, (*start, d.zeros(steps, x.dtype), d.zeros(steps, x.dtype)))
        return x.T, v.T, *energies

    @d.fused
    def arc_distance(latitude1: Array, longitude1: Array, latitude2: Array, longitude2: Array) -> Array:
        across = xp.cos(latitude1) * xp.cos(latitude2) * xp.sin((longitude2 - longitude1) / 2) ** 2
        h = xp.sin((latitude2 - latitude1) / 2) ** 2 + across
        return 2 * xp.arctan2(xp.sqrt(h), xp.sqrt(1 - h))

    @d.fused
    def ring_mean(data: Array, radius: Array, low: Array, high: Array) -> Array:
        return d.mean_where(data, (low <= radius) & (radius < high))

    def azimint_naive(data: Array, radius: Array, rings: int) -> Array:
        edges = ring_edges(d, radius, rings)

        def step(i: int, means: Array) -> Array:
            return d.assign(means, i, ring_mean(data, radius, edges[i], edges[i + 1]))

        return d.repeat(rings, step, d.zeros(rings, data.dtype))

    @d.fused
    def azimint_hist(data: Array, radius: Array, rings: int) -> Array:
        low, high = radius.min(), radius.max()
        ring = d.to_indices(xp.clip((radius - low) * (rings / (high - low)), 0, rings - 1))
        return d.totals(ring, data, rings) / d.totals(ring, None, rings)

    return by_name(nbody, arc_distance, azimint_naive, azimint_hist)


def miscellany(d: Dialect) -> dict[str, Form]:
    """Write misc.hpp."""
    xp = d.xp

    @d.fused
    def shortened(path: Array, column: Array, row: Array) -> Array:
        return xp.minimum(path, column[:, None] + row)

    def floyd_warshall(path: Array) -> Array:
        return d.repeat(len(path), lambda k, p: shortened(p, p[:, k], p[k]), path)

    @d.fused
    def iterate(re: Array, im: Array, count: Array, x: Array, y: Array) -> Fields:
        # Real and imaginary parts apart, since torch.compile has no code for complex numbers.
        re2, im2 = re * re, im * im
        inside = re2 + im2 < 4
        return (
            xp.where(inside, re2 - im2 + x, re),
            xp.where(inside, 2 * re * im + y[:, None], im),
            count + inside,
        )

    def mandelbrot(x: Array, y: Array, steps: int) -> Array:
        start = tuple(d.zeros((len(y), len(x)), dtype) for dtype in (x.dtype, x.dtype, xp.int64))
        return d.repeat(steps, lambda _, state: iterate(*state, x, y), start)[2]

    @d.fused
    def escape(re: Array, im: Array, count: Array, x: Array, y: Array) -> Fields:
        re2, im2 = re * re, im * im
        inside = re2 + im2 <= 4
        return xp.where(inside, re2 - im2 + x, re), xp.where(inside, 2 * re * im + y, im), count + inside

    def mandelbrot2(x: Array, y: Array, steps: int) -> Fields:
        start = tuple(d.zeros((len(y), len(x)), dtype) for dtype in (x.dtype, x.dtype, xp.int64))
        re, im, count = d.repeat(steps, lambda _, state: escape(*state, x, y[:, None]), start)
        outside = re * re + im * im > 4
        return xp.where(outside, re + 1j * im, 0), count * outside

    @d.fused
    def go_fast(a: Array) -> Array:
        return a + xp.tanh(xp.diagonal(a)).sum()

    @d.fused
    def compute(x: Array, y: Array, a: int, b: int, c: int) -> Array:
        return xp.clip(x, 2, 10) * a + y * b + c

    return by_name(floyd_warshall, mandelbrot, mandelbrot2, go_fast, compute)


def learning(d: Dialect, softmax: Form) -> dict[str, Form]:
    """Write learning.hpp with a softmax along the last axis."""

    def mlp(x: Array, w1: Array, b1: Array, w2: Array, b2: Array, w3: Array, b3: Array) -> Array:
        first = d.xp.clip(x @ w1 + b1, 0, None)
        second = d.xp.clip(first @ w2 + b2, 0, None)
        return softmax(second @ w3 + b3)

    return {"softmax": d.fused(softmax), "mlp": d.fused(mlp)}


def networks(d: Dialect) -> dict[str, Form]:
    """Write the rest of learning.hpp."""
    xp, conv2d = d.xp, d.conv2d

    def relu(x: Array) -> Array:
        return xp.clip(x, 0, None)

    def conv2d_bias(x: Array, w: Array, bias: Array) -> Array:
        return conv2d(x, w) + bias

    def pooled(x: Array) -> Array:
        rows = xp.maximum(x[:, ::2], x[:, 1::2])
        return relu(xp.maximum(rows[:, :, ::2], rows[:, :, 1::2]))

    def lenet(x: Array, *layers: Array) -> Array:
        c1, d1, c2, d2, w1, b1, w2, b2, w3, b3 = layers
        features = pooled(conv2d(pooled(conv2d(x, c1) + d1), c2) + d2).reshape(len(x), -1)
        return relu(relu(features @ w1 + b1) @ w2 + b2) @ w3 + b3

    def normalised(x: Array) -> Array:
        centred = x - x.mean(0)
        return centred / xp.sqrt(xp.sqrt((centred * centred).mean(0)) + 1e-5)

    def resnet(x: Array, w1: Array, w2: Array, w3: Array) -> Array:
        first = d.pad(relu(normalised(conv2d(x, w1))), [(0, 0), (1, 1), (1, 1), (0, 0)])
        return relu(normalised(conv2d(relu(normalised(conv2d(first, w2))), w3)) + x)

    return {name: d.fused(form) for name, form in by_name(conv2d_bias, lenet, resnet).items()}


def waves(d: Dialect) -> dict[str, Form]:
    """Write waves.hpp. Nothing is marked as fused, since torch.compile has no code for complex numbers."""
    xp = d.xp

    def contour_integral(h: Array, z: Array, y: Array) -> Fields:
        powers = z[:, None] ** ((len(h) - 1) / 2 - d.arange(len(h)))
        x = xp.linalg.solve(xp.tensordot(powers, h, 1), xp.broadcast_to(y, (len(z), *y.shape)))
        sign = xp.where(abs(z) < 1, -1, xp.ones_like(z))
        return xp.tensordot(sign, x, 1), xp.tensordot(sign * z, x, 1)

    def scattering_self_energies(neighbours: Array, dh: Array, g: Array, phonons: Array) -> Array:
        coupling = d.einsum("abixy,wabiyz->wabxz", dh, d.einsum("abjyz,wabij->wabiyz", dh, phonons.sum(0)))
        near, sigma = g[:, :, neighbours], xp.zeros_like(g)
        for w in range(len(coupling)):
            term = d.einsum("keabxy,abyz->keaxz", near[:, : g.shape[1] - w], -coupling[w])
            sigma = d.subtract(sigma, (slice(None), slice(w, None)), term)
        return sigma

    def stockham_fft(y: Array, radix: int) -> Array:
        def roots(count: int, order: int) -> Array:
            return xp.exp(-2j * math.pi / order * xp.outer(d.arange(radix), d.arange(count)))

        dft, done = roots(radix, radix), 1
        while done < len(y):
            parts = y.reshape(done, radix, -1).swapaxes(0, 1) * roots(done, done * radix)[..., None]
            y, done = (dft @ parts.reshape(radix, -1)).reshape(-1), done * radix
        return y

    return by_name(contour_integral, scattering_self_energies, stockham_fft)


def linear_algebra(d: Dialect) -> dict[str, Form]:
    """Write linear_algebra.hpp, and cholesky2."""
    xp = d.xp

    def gemver(
        a: Array, u1: Array, v1: Array, u2: Array, v2: Array, y: Array, z: Array, alpha: float, beta: float
    ) -> Fields:
        b = d.xp.outer(u1, v1)
        b += a
        b += d.xp.outer(u2, v2)
        x = beta * (y @ b) + z
        return b, x, alpha * (b @ x)

    def covariance(data: Array) -> Array:
        centred = data - data.mean(0)
        return centred.T @ centred / (len(data) - 1)

    def correlation(data: Array) -> Array:
        centred = data - data.mean(0)
        deviation = xp.sqrt((centred * centred).mean(0))
        z, i = centred / xp.where(deviation <= 0.1, 1, deviation), d.indices(data.shape[1])
        return xp.where(i[:, None] == i, 1, z.T @ z / len(z))

    def update_lower(c: Array, term: Array, beta: float) -> Array:
        i = d.indices(len(c))
        return xp.where(i[:, None] >= i, term + beta * c, c)

    def syr2k(a: Array, b: Array, c: Array, alpha: float, beta: float) -> Array:
        product = a @ b.T
        return update_lower(c, alpha * (product + product.T), beta)

    def spmv(values: Array, columns: Array, starts: Array, x: Array) -> Array:
        rows = d.xp.searchsorted(starts, d.arange(len(values)), side="right") - 1
        return d.totals(rows, values * x[columns], len(starts) - 1)

    forms: dict[str, Form] = {
        "atax": lambda a, x: (a @ x) @ a,
        "bicg": lambda a, p, r: (r @ a, a @ p),
        "mvt": lambda a, x1, x2, y1, y2: (x1 + a @ y1, x2 + y2 @ a),
        "gesummv": lambda a, b, x, alpha, beta: alpha * (a @ x) + beta * (b @ x),
        "gemm": lambda a, b, c, alpha, beta: alpha * (a @ b) + beta * c,
        "k2mm": lambda a, b, c, e, alpha, beta: alpha * (a @ b @ c) + beta * e,
        "k3mm": lambda a, b, c, e: a @ b @ c @ e,
        "symm": lambda a, b, c, alpha, beta: alpha * ((xp.tril(a) + xp.tril(a, -1).T) @ b) + beta * c,
        "syrk": lambda a, c, alpha, beta: update_lower(c, alpha * (a @ a.T), beta),
        "trmm": lambda a, b, alpha: alpha * (b + xp.tril(a, -1).T @ b),
        "covariance2": lambda data: xp.cov(data.T),
        "cholesky2": lambda a: xp.linalg.cholesky(a) + xp.triu(a, 1),
        # As one product of matrices, and not a batch of them.
        "doitgen": lambda a, c: (a.reshape(-1, len(c)) @ c).reshape(a.shape),
    }
    forms |= by_name(gemver, covariance, correlation, syr2k, spmv)
    return {name: d.fused(form) for name, form in forms.items()}


def vendor(d: Dialect) -> dict[str, Form]:
    """Write the operations for which the vendor has a library."""
    solve = thomas(d)
    return {
        "matmul_f32": d.xp.matmul,
        "matmul_f64": d.xp.matmul,
        "sort_f32": d.sort,
        "sort_rows_f32": d.sort,
        "argsort_f32": d.argsort,
        "median_f32": d.xp.median,
        "fft_rows_c64": d.xp.fft.fft,
        "fft_1d_c64": d.xp.fft.fftn,
        "fft_2d_c64": d.xp.fft.fftn,
        "fft_3d_c128": d.xp.fft.fftn,
        "solve_3x3": d.xp.linalg.solve,
        "tridiagonal": lambda *bands: solve(*(band.T for band in bands)).T,
    }


def plain_ports(d: Dialect) -> dict[str, Form]:
    """Write every port."""

    def softmax(x: Array) -> Array:
        e = d.xp.exp(x - d.xp.amax(x, -1)[..., None])
        e /= e.sum(-1)[..., None]
        return e

    groups = (stencils, channel, cavity, physics, miscellany, linear_algebra, waves, recurrences, vendor)
    forms = {name: form for group in groups for name, form in group(d).items()}
    loops = fixed_shape_ports(d) if d.compiles else shrinking_ports(d)
    return forms | loops | learning(d, softmax) | networks(d)


def broadcast_ports(d: Dialect) -> dict[str, Form]:
    """Trade a loop for a large intermediate, which suits a compiler or a GPU."""

    @d.fused
    def azimint_naive(data: Array, radius: Array, rings: int) -> Array:
        edges = ring_edges(d, radius, rings)[:, None]
        inside = (edges[:-1] <= radius) & (radius < edges[1:])
        return d.xp.where(inside, data, 0).sum(1) / inside.sum(1)

    return by_name(azimint_naive)


def builtin_ports(d: Dialect) -> dict[str, Form]:
    """Use functions that NumPy, CuPy and JAX have, but PyTorch lacks on a GPU."""

    def azimint_hist(data: Array, radius: Array, rings: int) -> Array:
        return d.xp.histogram(radius, rings, weights=data)[0] / d.xp.histogram(radius, rings)[0]

    return by_name(azimint_hist)


def masked_ports(d: Dialect) -> dict[str, Form]:
    """Compute only where a mask holds, which saves an eager library work."""

    def mandelbrot(x: Array, y: Array, steps: int) -> Array:
        c = x + 1j * y[:, None]
        z, count = d.xp.zeros_like(c), d.zeros(c.shape, d.xp.int64)
        for _ in range(steps):
            inside = abs(z) < 2
            z[inside] = z[inside] ** 2 + c[inside]
            count += inside
        return count

    def mandelbrot2(x: Array, y: Array, steps: int) -> Fields:
        c = (x + 1j * y[:, None]).ravel()
        z, last, count = d.xp.zeros_like(c), d.xp.zeros_like(c), d.zeros(len(c), d.xp.int64)
        places = d.indices(len(c))
        for step in range(steps):
            z = z * z + c
            out = z.real**2 + z.imag**2 > 4
            last[places[out]], count[places[out]] = z[out], step + 1
            z, c, places = z[~out], c[~out], places[~out]
        return last.reshape(len(y), -1), count.reshape(len(y), -1)

    return by_name(mandelbrot, mandelbrot2)


def sparse_ports(csr_matrix: Form) -> dict[str, Form]:
    """Use a library's sparse matrix, which `csr_matrix((values, columns, starts), shape)` makes only once."""
    source = matrix = None

    def spmv(values: Array, columns: Array, starts: Array, x: Array) -> Array:
        nonlocal source, matrix
        if source is not values:
            source, matrix = values, csr_matrix((values, columns, starts), (len(starts) - 1, len(x)))
        return matrix @ x

    return by_name(spmv)
