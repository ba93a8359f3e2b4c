"""The Fourier transforms. Each plan is slow to build, so the cases share few shapes.

FUSEL_FFT_SEEDS=100 adds that many random cases.
"""

import os
import unittest

import bridge
import fusel
import numpy as np

# Each list is in the order of its C++ enum.
TRANSFORMS = ["fft", "ifft", "rfft", "irfft"]
NORMS = ["backward", "ortho", "forward"]


def signal(dtype, shape):
    parts = np.random.default_rng(shape).normal(0, 10, (2, *shape))
    return (parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]).astype(dtype)


class Transforms(unittest.TestCase):
    def compare(self, name, dtype, shape, length=None, axis=None, norm="backward"):
        """For the forms with many axes, `length` and `axis` are lists."""
        a = signal(dtype, shape)
        which = TRANSFORMS.index(name.removesuffix("n"))
        if name.endswith("n"):
            arguments = ["fourier_n", which, bridge.upload(a), length or [], axis or []]
            axis = axis or list(range(-len(length or shape), 0))
        else:
            axis = -1 if axis is None else axis
            arguments = ["fourier", which, bridge.upload(a), length, axis]
        with self.subTest(f"{name}({dtype}{shape}, {length}, {axis}, {norm})"):
            like = getattr(np.fft, name)(a, length, axis, norm)
            if not bridge.with_functions([like.dtype]):
                self.skipTest("the device has no double")
            got = bridge.download(bridge.call(*arguments, NORMS.index(norm)))
            self.assertEqual((got.dtype, got.shape), (like.dtype, like.shape))
            precise = a.astype(np.clongdouble if a.dtype.kind == "c" else np.longdouble)
            truth = getattr(np.fft, name)(precise, length, axis, norm)
            # The error of a fast transform grows with the logarithm of its size.
            allowed = np.finfo(got.dtype).eps * (2 + np.log2(max(got.size, 1)))
            self.assertLessEqual(np.linalg.norm(got - truth), allowed * np.linalg.norm(truth))

    def test_one_axis(self):
        self.compare("fft", "c8", (3, 12), norm="ortho")
        self.compare("rfft", "f4", (3, 9), 12, norm="forward")
        self.compare("ifft", "c8", (3, 15), 12)
        self.compare("irfft", "c8", (3, 7))

    def test_real_signals_in_pairs(self):
        for length in (2, 12):
            self.compare("rfft", "f4", (length, 3), axis=0)
            self.compare("irfft", "c8", (7, 3), length, 0)
        spectrum = bridge.download(
            bridge.call("fourier", 2, bridge.upload(signal("f4", (3, 12))), None, -1, 0)
        )
        self.assertFalse(spectrum[:, [0, -1]].imag.any())

    def test_the_ends_of_the_range(self):
        a = np.zeros((3, 12), "f4")
        a[:, 0] = 3e38, np.inf, 1e-37
        spectrum = bridge.download(bridge.call("fourier", 2, bridge.upload(a), None, -1, 0))
        np.testing.assert_allclose(spectrum[::2], np.fft.rfft(a[::2]), rtol=1e-6)
        self.assertEqual(spectrum[1, 0], np.inf)

    def test_hermitian_signals(self):
        for name, a in [("hfft", signal("c8", (3, 7))), ("ihfft", signal("f4", (3, 12)))]:
            for norm in NORMS:
                with self.subTest(f"{name}, {norm}"):
                    got = bridge.download(getattr(fusel, name)(bridge.upload(a), norm=norm))
                    truth = getattr(np.fft, name)(a, norm=norm)
                    self.assertEqual((got.dtype, got.shape), (truth.dtype, truth.shape))
                    allowed = np.finfo(got.dtype).eps * (2 + np.log2(got.size))
                    self.assertLessEqual(np.linalg.norm(got - truth), allowed * np.linalg.norm(truth))

    def test_a_prime_length_across_memory(self):
        self.compare("irfft", "c16", (10, 2), 19, 0)

    def test_a_length_that_needs_scratch_memory(self):
        self.compare("fft", "c8", (1 << 18,))

    def test_many_axes(self):
        self.compare("rfftn", "f4", (3, 12))
        self.compare("irfftn", "c8", (3, 7), [-1, 12], norm="ortho")

    def test_nothing_to_transform(self):
        self.compare("fft", "i1", (2, 1))
        self.compare("ifftn", "c8", (0, 4), [5], [1])

    def test_random_cases(self):
        for seed in range(int(os.environ.get("FUSEL_FFT_SEEDS", "0"))):
            random = np.random.default_rng(seed)
            shape, room = [], 1 << 20
            for _ in range(random.integers(1, 4)):
                shape.append(int(min(room, 2 ** random.uniform(1, random.choice([6, 11, 19])))))
                room //= shape[-1]
            shape = tuple(random.permutation(shape).tolist())
            name = random.choice(TRANSFORMS)
            dtype = random.choice(["f4", "f8"] if name == "rfft" else ["c8", "c16"])
            axes = random.permutation(len(shape))[: random.integers(1, len(shape) + 1)].tolist()
            lengths = [max(shape[axis] + int(random.integers(-1, 2)), 1) for axis in axes]
            self.compare(f"{name}n", dtype, shape, lengths, axes, random.choice(NORMS))
