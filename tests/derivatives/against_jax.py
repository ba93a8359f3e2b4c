"""Compares the gradients and Hessian products of for_jax.cpp with JAX's. Usage: against_jax.py FUSEL_TESTS"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

try:
    import jax
    import jax.numpy as jnp
    import numpy as np
    from jax import Array
    from jax.numpy import linalg as la
except ModuleNotFoundError as missing:
    print(f"skipped: {missing}")
    sys.exit(77)

TOLERANCE = 1e-10

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_platforms", "cpu")


def score(e: Array) -> Array:
    return jnp.sin(jnp.ravel(e.real + 2 * e.imag) + jnp.arange(e.size)).sum()


def waves(speed: Array) -> Array:
    def step(state: tuple[Array, Array], _: None) -> tuple[tuple[Array, Array], Array]:
        u, before = state
        inner = np.s_[1:-1, 1:-1]
        around = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]
        pull = 0.2 * speed[inner] ** 2 * (around - 4 * u[inner])
        after = before.at[inner].set(2 * u[inner] - before[inner] + pull)
        return (after, u), after[3, 4] ** 2

    (u, _), heard = jax.lax.scan(step, (jnp.sin(3 * speed),) * 2, length=30)
    return heard.sum() + score(u)


def particles(start: Array) -> Array:
    def step(_: int, state: tuple[Array, Array]) -> tuple[Array, Array]:
        x, v = state
        apart = x[None] - x[:, None]
        v += 0.01 * (apart * ((apart**2).sum(2, keepdims=True) + 0.1) ** -1.5).sum(1)
        return x + 0.01 * v, v

    return score(jax.lax.fori_loop(0, 10, step, (start[0], start[1]))[0])


def implicit_steps(given: Array) -> Array:
    k, u = jnp.exp(given[0])[..., None], given[1]
    after, n = jnp.roll(k, -1, 1), u.shape[1]
    dense = -k * jnp.eye(n, k=-1) + (1 + k + after) * jnp.eye(n) - after * jnp.eye(n, k=1)
    for _ in range(5):
        u = la.solve(dense, (u + 0.1 * u * u)[..., None])[..., 0]
    return score(u)


def network(w: Array) -> Array:
    logits = jnp.tanh(jax.nn.relu(w[0] @ w[1] + w[2, 0])) @ w[3]
    return -jnp.diagonal(jax.nn.log_softmax(logits)).mean()


def spectral_steps(u: Array) -> Array:
    k = jnp.arange(13)
    for _ in range(3):
        u = jnp.fft.irfft(jnp.fft.rfft(u - 0.1 * u * u) * jnp.exp(-0.01 * k * k + 0.1j * k))
    return score(u)


def transport(a: Array) -> Array:
    ordered = jnp.sort(a)
    distance = ((ordered[0] - ordered[1]) ** 2).sum()
    return distance + jnp.quantile(a, 0.3) + score(jnp.interp(a[2], ordered[0], a[1]))


def conjugate_gradients(given: Array) -> Array:
    x, r, p = jnp.zeros(20), given[2], given[2]
    for _ in range(4):
        q = jnp.roll(given[0] * p, 1) + (given[1] + 4) * p + given[0] * jnp.roll(p, -1)
        old = r @ r
        x, r = x + old / (p @ q) * p, r - old / (p @ q) * q
        p = r + r @ r / old * p
    return score(x)


def from_lower(a: Array) -> Array:
    """The Hermitian matrix that NumPy reads. JAX would take the mean of both triangles."""
    below = jnp.tril(a, -1)
    return below + below.conj().mT + a.real * jnp.eye(a.shape[-1])


def small_matrices(a: Array) -> Array:
    return score(la.solve(a[0], a[1])) + score(la.det(a[1]) / 50) + score(la.cholesky(from_lower(a[1])))


def complex_functions(a: Array) -> Array:
    z = jax.lax.complex(a[0], a[1] * (a[1] > 0))
    return score(jnp.tanh(z) / jnp.sqrt(z + 2) + jnp.arcsin(z / 2) + (z + 2) ** z)


def on_the_axes(a: Array) -> Array:
    z = jax.lax.complex(a[0] * (a[1] < 0.3), a[1] * (a[1] > -0.3))
    return score(jnp.sin(z) / jnp.sqrt(z + 2))


def matrices(parts: Array) -> Array:
    return parts[0] + 1j * parts[1] if len(parts) == 2 else parts[0]


def large_matrices(parts: Array) -> Array:
    a = matrices(parts)
    det = la.det(a)
    signed_logarithm = det / abs(det) * jnp.log(abs(det))
    return score(la.solve(a[0], a)) + score(la.inv(a)) + score(la.det(a / 8)) + score(signed_logarithm)


def hermitian(parts: Array) -> Array:
    a = matrices(parts)
    values, vectors = la.eigh(from_lower(a))
    of_upper = la.eigvalsh(from_lower(a.mT))
    return score(la.cholesky(from_lower(a))) + score(vectors * vectors[0].conj() + values) + score(of_upper)


def singular_values(parts: Array) -> Array:
    a = matrices(parts)
    u, s, vh = la.svd(a, full_matrices=False)
    return score(u * s * s @ vh) + score(la.pinv(a)) + s.sum()


def least_squares(parts: Array) -> Array:
    a = matrices(parts)
    x, residuals, _, s = la.lstsq(a[:, 2:], a[:, :2])
    return score(x) + residuals.sum() + score(s)


def orthogonal(parts: Array) -> Array:
    q, r = la.qr(matrices(parts))
    return score(q) + score(r)


def errors_of(saved: Path) -> list[float]:
    """Those of the gradient, and of the Hessian product if there is one, in parts of the largest element."""
    x, v, *found = np.load(saved)
    gradient = jax.grad(globals()[saved.name.split(".")[0]])
    expected = jax.jit(lambda x: jax.jvp(gradient, (x,), (v,))[: len(found)])(x)
    return [float(np.abs(a - b).max() / np.abs(b).max()) for a, b in zip(found, expected, strict=True)]


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.argv[1], "--no-skip", "--test-case=saves derivatives for JAX"]
        subprocess.run(command, env=os.environ | {"FUSEL_TEST_FOLDER": folder}, check=True)
        errors = {saved.stem: errors_of(saved) for saved in sorted(Path(folder).iterdir())}
    for name, each in errors.items():
        print(f"{name:26}", *(f"{error:.1e}" for error in each))
    return 0 if errors and all(error <= TOLERANCE for each in errors.values() for error in each) else 1


if __name__ == "__main__":
    sys.exit(main())
