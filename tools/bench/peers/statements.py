"""The peers' versions of statements.cpp. Only row_scatter changes an argument."""

from functools import reduce

from .dialect import Dialect
from .peer import Array, Form, by_name

BINOMIAL = [tap / 256 for tap in (1, 8, 28, 56, 70, 56, 28, 8, 1)]


def windows(image: Array, side: int) -> list[Array]:
    """Return what each tap of a square filter reads, for every place where the whole filter fits."""
    h, w = image.shape[0] - side + 1, image.shape[1] - side + 1
    return [image[i : i + h, j : j + w] for i in range(side) for j in range(side)]


def imaging(d: Dialect) -> dict[str, Form]:
    xp = d.xp

    def gauss9(image: Array) -> Array:
        h, w = image.shape
        wide = d.pad_edges(image, [(0, 0), (4, 4)])
        rows = sum(tap * wide[:, k : k + w] for k, tap in enumerate(BINOMIAL))
        tall = d.pad_edges(rows, [(4, 4), (0, 0)])
        return sum(tap * tall[k : k + h] for k, tap in enumerate(BINOMIAL))

    def harris(image: Array) -> Array:
        nw, n, ne, w, _, e, sw, s, se = windows(image, 3)
        dx, dy = ne - nw + 2 * (e - w) + se - sw, sw - nw + 2 * (s - n) + se - ne
        xx, yy, xy = (sum(windows(product, 3)) for product in (dx * dx, dy * dy, dx * dy))
        return xx * yy - xy * xy - 0.04 * (xx + yy) ** 2

    def filter7x7(image: Array, weight: Array) -> Array:
        return sum(weight[k // 7, k % 7] * window for k, window in enumerate(windows(image, 7)))

    def outline_u8(image: Array) -> Array:
        around = windows(d.pad_edges(image, [(1, 1), (1, 1)]), 3)
        return reduce(xp.maximum, around) - reduce(xp.minimum, around)

    def ycbcr_u8(rgb: Array) -> Array:
        r, g, b = (d.cast(rgb[..., k], "int32") for k in range(3))
        y = (66 * r + 129 * g + 25 * b + 4224) >> 8
        cb = (112 * b - 38 * r - 74 * g + 32896) >> 8
        cr = (112 * r - 94 * g - 18 * b + 32896) >> 8
        return xp.stack([d.cast(channel, "uint8") for channel in (y, cb, cr)], -1)

    def colour_grade(rgb: Array, matrix: Array) -> Array:
        return xp.clip(rgb @ matrix, 0, 1) ** (1 / 2.2)

    def warp(image: Array, down: Array, right: Array) -> Array:
        h, w = image.shape
        y = xp.clip(d.cast(d.indices(h), "float32")[:, None] + down, 0, h - 2)
        x = xp.clip(d.cast(d.indices(w), "float32") + right, 0, w - 2)
        fy, fx = y - xp.floor(y), x - xp.floor(x)
        flat, corner = image.reshape(-1), d.cast(y, "int32") * w + d.cast(x, "int32")
        top = (1 - fx) * flat[corner] + fx * flat[corner + 1]
        bottom = (1 - fx) * flat[corner + w] + fx * flat[corner + w + 1]
        return (1 - fy) * top + fy * bottom

    return by_name(gauss9, harris, filter7x7, outline_u8, ycbcr_u8, colour_grade, warp)


def signals(d: Dialect) -> dict[str, Form]:
    def fir63(x: Array, tap: Array) -> Array:
        return sum(tap[k] * x[k : len(x) - 62 + k] for k in range(63))

    def loudness_i16(pcm: Array) -> Array:
        mono = d.cast(pcm, "float32").mean(2) / 32768
        return 10 * d.xp.log10((mono * mono).mean(1))

    def moving_average(x: Array) -> Array:
        running = x.cumsum(1)
        return (running[:, 100:] - running[:, :-100]) / 100

    return by_name(fir63, loudness_i16, moving_average)


def statistics(d: Dialect) -> dict[str, Form]:
    xp = d.xp

    def centred(x: Array) -> Array:
        return x - x.mean(1)[:, None]

    def kurtosis(x: Array) -> Array:
        dx = centred(x)
        return (dx**4).mean(1) / (dx**2).mean(1) ** 2

    def correlation(x: Array, y: Array) -> Array:
        dx, dy = centred(x), centred(y)
        return (dx * dy).sum(1) / xp.sqrt((dx * dx).sum(1) * (dy * dy).sum(1))

    def mahalanobis(x: Array, centre: Array, precision: Array) -> Array:
        dx = x - centre
        return ((dx @ precision) * dx).sum(1)

    def kernel_density(query: Array, sample: Array) -> Array:
        squared = (query * query).sum(1)[:, None] + (sample * sample).sum(1) - 2 * (query @ sample.T)
        return xp.exp(-0.125 * squared).mean(1)

    def logit_gradient(x: Array, weight: Array, label: Array) -> Array:
        return (1 / (1 + xp.exp(-(x @ weight))) - label) @ x

    def chebyshev(x: Array) -> Array:
        terms = [xp.ones_like(x), x]
        for _ in range(14):
            terms.append(2 * x * terms[-1] - terms[-2])
        return xp.stack(terms, 1)

    def monte_carlo(spot: Array) -> Array:
        return xp.clip(spot * xp.exp(0.03 + 0.2 * d.normal_like(spot)) - 100, 0, None).mean()

    return by_name(kurtosis, correlation, mahalanobis, kernel_density, logit_gradient, chebyshev, monte_carlo)


def learning(d: Dialect) -> dict[str, Form]:
    xp = d.xp

    def nearest(points: Array, centres: Array) -> Array:
        return ((centres * centres).sum(1) - 2 * (points @ centres.T)).argmin(1)

    def conv3x3(x: Array, weight: Array) -> Array:
        s, padded = x.shape[1], d.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)])
        return sum(padded[:, i : i + s, j : j + s] @ weight[i, j] for i in range(3) for j in range(3))

    def cross_entropy(logits: Array, label: Array) -> Array:
        top = xp.amax(logits, 1)
        logsumexp = top + xp.log(xp.exp(logits - top[:, None]).sum(1))
        return (logsumexp - logits[d.indices(len(label)), label[:, 0]]).mean()

    def row_scatter(table: Array, gradient: Array, ids: Array) -> Array:
        return d.add_rows(table, ids, -0.5 * gradient)

    def attention(q: Array, k: Array, v: Array) -> Array:
        score = (q @ k.swapaxes(1, 2)) * 0.125
        e = xp.exp(score - xp.amax(score, -1)[..., None])
        return (e / e.sum(-1)[..., None]) @ v

    def batchnorm(x: Array, gain: Array, bias: Array, axes: tuple[int, ...]) -> Array:
        centred = x - x.mean(axes).reshape(gain.shape)
        return centred / xp.sqrt((centred * centred).mean(axes).reshape(gain.shape) + 1e-5) * gain + bias

    def max_pool(x: Array) -> Array:
        n, c, h, w = x.shape
        return xp.amax(x.reshape(n, c, h // 2, 2, w // 2, 2), (3, 5))

    def rmsnorm_f16(x: Array, gain: Array) -> Array:
        wide = d.cast(x, "float32")
        return d.cast(wide * ((wide * wide).mean(1)[:, None] + 1e-6) ** -0.5 * gain, "float16")

    def adam(weight: Array, gradient: Array, m: Array, v: Array) -> Array:
        mean, square = 0.9 * m + 0.1 * gradient, 0.999 * v + 0.001 * gradient * gradient
        return weight - 0.01 * mean / (xp.sqrt(square) + 1e-8), mean, square

    def rotary(x: Array, angle: Array) -> Array:
        a, b, c, s = x[..., :64], x[..., 64:], xp.cos(angle), xp.sin(angle)
        return xp.concatenate([a * c - b * s, a * s + b * c], -1)

    return by_name(
        nearest, conv3x3, cross_entropy, row_scatter, attention, max_pool, rmsnorm_f16, adam, rotary
    ) | {
        "nearest_product": nearest,
        "batchnorm_nchw": lambda x, gain, bias: batchnorm(x, gain, bias, (0, 2, 3)),
        "batchnorm_nhwc": lambda x, gain, bias: batchnorm(x, gain, bias, (0, 1, 2)),
        "embedding_bag": lambda table, ids: table[ids].mean(1),
        "rnn_cell": lambda x, h, w, u, bias: xp.tanh(x @ w + h @ u + bias),
    }


def geometry(d: Dialect) -> dict[str, Form]:
    xp = d.xp

    def unit_vectors(v: Array) -> Array:
        return v / xp.sqrt((v * v).sum(1))[:, None]

    def face_normals(vertices: Array, faces: Array) -> Array:
        corner = vertices[faces]
        a, b = corner[:, 1] - corner[:, 0], corner[:, 2] - corner[:, 0]
        return xp.stack([a[:, i] * b[:, j] - a[:, j] * b[:, i] for i, j in ((1, 2), (2, 0), (0, 1))], 1)

    def rotations(q: Array) -> Array:
        unit = unit_vectors(q)
        w, x, y, z = (unit[:, k] for k in range(4))
        entries = [
            *(1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)),
            *(2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)),
            *(2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)),
        ]
        return xp.stack(entries, 1).reshape(-1, 3, 3)

    return by_name(unit_vectors, face_normals, rotations)


def physics(d: Dialect) -> dict[str, Form]:
    xp = d.xp

    def laplacian(u: Array) -> Array:
        return xp.roll(u, 1, 0) + xp.roll(u, -1, 0) + xp.roll(u, 1, 1) + xp.roll(u, -1, 1) - 4 * u

    def cahn_hilliard(c: Array) -> Array:
        return c + 0.01 * laplacian(c * c * c - c - 0.5 * laplacian(c))

    def lattice(f: Array) -> Array:
        density = f.sum(0)
        ux = (f[2] + f[5] + f[8] - f[0] - f[3] - f[6]) / density
        uy = (f[6] + f[7] + f[8] - f[0] - f[1] - f[2]) / density
        at_rest = 1 - 1.5 * (ux * ux + uy * uy)
        moved = []
        for k in range(9):
            cx, cy = k % 3 - 1, k // 3 - 1
            weight, along = (1 if cx else 4) * (1 if cy else 4) / 36, cx * ux + cy * uy
            equilibrium = weight * density * (at_rest + 3 * along + 4.5 * along * along)
            moved.append(xp.roll(f[k] + 1.2 * (equilibrium - f[k]), (cy, cx), (0, 1)))
        return xp.stack(moved)

    def sparse_rows(starts: Array, columns: Array, values: Array, x: Array) -> Array:
        rows = xp.searchsorted(starts, d.indices(len(values)), side="right") - 1
        return d.add_rows(xp.zeros_like(x), rows, values * x[columns])

    def residual(r: Array, q: Array) -> Array:
        updated = r - 0.25 * q
        return updated, (updated * updated).sum()

    def fluid_laws(density: Array, temperature: Array) -> Array:
        return 3 * (density**7 - 1), 1.4 * temperature**1.5 / (temperature + 0.4)

    return by_name(cahn_hilliard, lattice, sparse_rows, residual, fluid_laws)


def plain_statements(d: Dialect) -> dict[str, Form]:
    """Write every statement."""
    groups = (imaging, signals, statistics, learning, geometry, physics)
    return {name: form for group in groups for name, form in group(d).items()}


def suited(builtins: dict[str, Form], *, gpu: bool) -> dict[str, Form]:
    """Spare a GPU the convolutions of one channel: its library is for many, and tunes itself for long."""
    return {name: form for name, form in builtins.items() if not (gpu and name in ("filter7x7", "fir63"))}


def broadcast_statements(d: Dialect) -> dict[str, Form]:
    """Write a tiny product as a sum, which a compiler can fuse."""
    return {"colour_grade": lambda rgb, m: d.xp.clip((rgb[..., None] * m).sum(2), 0, 1) ** (1 / 2.2)}
