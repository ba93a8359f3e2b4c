"""Arrays computed from their indices."""

from itertools import product

import bridge
import fusel
import judge
import numpy as np
from bridge import TYPES, BadShape, BadValue, Refusal
from differential import Differential
from samples import FLOATS, INTEGERS, special

INT64 = np.dtype(np.int64)


class Generators(Differential):
    def test_full_and_indices(self):
        for dtype in TYPES:
            self.compare("full", (3, 5, 19), special(dtype)[-1].item(), dtype)
        for i, dtype in enumerate(INTEGERS + FLOATS):
            self.compare("index_along", (3, 5, 19), i % 4 - 1, dtype)
        for shape in [(), (0, 3)]:
            self.compare("full", shape, -0.0, FLOATS[0])

    def test_arange(self):
        for dtype in INTEGERS + FLOATS:
            self.compare("arange", 3, 112, 3, dtype=dtype)
            self.compare("arange", 111, 0, -3, dtype=dtype)
        for dtype in FLOATS:
            for ends in [(-1.0, 2.65, 0.1), (-0.0, 36.5, 1.0), (-0.7, 90.0, 2.5 - 1e-7), (3.0, 4.0, np.inf)]:
                self.compare("arange", *ends, dtype=dtype)
        self.compare("arange", 2**62 + 1, 2**62 + 38, 1, dtype=INT64)

    def test_arange_lengths(self):
        for start, stop, step in product([-7, 0, 5], [-7, 0, 1, 6], [-3, -1, 1, 2, 100]):
            self.build("arange", start, stop, step, dtype=INT64)
        for start, stop, step in product([0.0, 0.1, 1.0], [0.3, 1.0, 1.3], [0.1, 0.25, -0.1]):
            self.build("arange", start, stop, step, dtype=FLOATS[1])

    def test_linspace(self):
        for dtype in FLOATS:
            self.compare("linspace", 0.1, -7.3, 37, dtype=dtype)
            self.compare("linspace", -6, 6, 37, dtype=dtype)  # a fused multiply-add would miss the zero
            self.compare("linspace", 0, 5e-323, 37, dtype=dtype)  # the step underflows
            self.compare("linspace", 2, 3, 1, dtype=dtype)
            self.compare("linspace", 2, 3, 0, dtype=dtype)
        for dtype in INTEGERS:
            self.compare("linspace", -6 if dtype.kind == "i" else 0, 6, 37, dtype=dtype)

    def test_uniform(self):
        """The stream is not NumPy's, so only its distribution is judged."""
        count = 100_003
        streams = [fusel.random_uniform(count, seed, dtype) for dtype in FLOATS for seed in (1, 2)]
        draws = [bridge.download(each) for each in bridge.call_for_list("evaluate", streams)]
        for x in draws:
            self.assertTrue(x.min() >= 0 and x.max() < 1)
            # Kolmogorov and Smirnov's test, at a level of 0.001.
            self.assertLess(np.abs(np.sort(x) - np.arange(count) / count).max(), 1.95 / count**0.5)
            self.assertLess(abs(np.corrcoef(x[1:], x[:-1])[0, 1]), 4 / count**0.5)
        self.assertLess(abs(np.corrcoef(draws[0], draws[1])[0, 1]), 4 / count**0.5)

    def test_normal(self):
        count = 100_003
        streams = [fusel.random_normal(count, 1, dtype) for dtype in bridge.with_functions(FLOATS)]
        for x in map(bridge.download, bridge.call_for_list("evaluate", streams)):
            below = (1 + judge.erf(np.sort(x).astype(float) / 2**0.5)) / 2
            self.assertLess(np.abs(below - np.arange(count) / count).max(), 1.95 / count**0.5)
            self.assertLess(abs(np.corrcoef(x[1:], x[:-1])[0, 1]), 4 / count**0.5)

    def test_refusals(self):
        self.refuse(BadShape, "full", (2, -1), 0, INT64)
        self.refuse(BadValue, "full", (2,), 256, np.dtype(np.uint8))
        self.refuse(BadShape, "index_along", (2, 3), 2, INT64)
        self.refuse(Refusal, "arange", 0, 5, 0, dtype=INT64)
        self.refuse(Refusal, "arange", 0.0, np.nan, 1.0, dtype=FLOATS[1])
        self.refuse(Refusal, "arange", 0.0, np.inf, 1.0, dtype=FLOATS[1])
        self.refuse(Refusal, "linspace", 0, 1, -1, dtype=FLOATS[1])
