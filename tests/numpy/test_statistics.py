"""Medians, quantiles, weighted means, covariances and random samples."""

from itertools import product

import bridge
import fusel
import numpy as np
from bridge import COMPLEX, TYPES, BadIndex, BadShape, BadValue, download, upload
from differential import Differential
from numpy.testing import assert_allclose, assert_array_equal
from samples import ordinary, paired

INT8, FLOAT32, FLOAT64 = (np.dtype(code) for code in ["i1", "f4", "f8"])
METHODS = ["linear", "lower", "higher", "midpoint", "nearest"]
# In the order of detail::order_statistic.
ORDER_STATISTICS = ["median", "quantile", "percentile", "nanmedian", "nanquantile", "nanpercentile"]


def with_gaps(dtype, length):
    """Rows with no NaN, one, many and nothing else."""
    a = ordinary(dtype, (6, length))
    a[2, 1] = a[3, ::2] = a[4, 1:] = a[5] = np.nan
    return a


class Quantiles(Differential):
    def test_short_and_long_rows(self):
        """The former go through a network, and the latter through a sort."""
        for a in (with_gaps(FLOAT32, 6), with_gaps(FLOAT32, 41)):
            self.compare("median", a, 1)
            self.compare("nanmedian", a, 1)
            for method in METHODS:
                self.compare_near(2, "quantile", a, 0.3125, 1, method=method)
                self.compare_near(2, "nanpercentile", a, 62.5, 1, method=method)
            self.compare_near(2, "percentile", a, np.array([0, 33, 100]), -1)
            self.compare_near(2, "nanquantile", a, np.array([0, 0.33, 1]), -1)

    def test_networks_put_every_order_right(self):
        """One that sorts all rows of zeros and ones sorts anything."""
        for length in (7, 12):
            rows = (np.arange(1 << length)[:, None] >> np.arange(length) & 1).astype(INT8)
            self.compare("quantile", rows, np.linspace(0, 1, length), 1, method="nearest")

    def test_axes_and_types(self):
        a = ordinary(INT8, (3, 2, 5))
        self.compare("median", a, (2, 0), keepdims=True)
        for axis, keep in product([None, 1, -1, (0, 2), (), 3, (0, 0)], [False, True]):
            self.sweep("median", a, axis, keepdims=keep)
            for q in (1, np.array([[0.2], [0.7]]), np.zeros(0)):
                self.sweep("quantile", a, q, axis, keepdims=keep)
        for dtype, shape in product(TYPES, [(), (0, 2), (2, 40)]):
            self.sweep("nanmedian", ordinary(dtype, shape))
            self.sweep("percentile", ordinary(dtype, shape), 10)

    def test_infinities(self):
        """Here NumPy's formula gives NaN."""
        a = upload(np.array([-np.inf, 1, 2, np.inf, np.inf]))
        got = download(fusel.quantile(a, upload(np.array([0, 0.2, 0.25, 0.5, 0.7, 0.9]))))
        assert_array_equal(got, [-np.inf, -np.inf, 1, 2, np.inf, np.inf])

    def test_refusals(self):
        a = ordinary(FLOAT64, 5)
        for q in (-0.1, 1.1, np.nan):
            self.refuse(BadValue, "quantile", a, q)
            self.refuse(BadValue, "percentile", a, 100 * q)
        self.refuse(BadIndex, "quantile", a, np.array([0, 0, 0, 0, 0, 1.5]))


class Selection(Differential):
    """A row that is long enough for a sample to bracket the rank."""

    LENGTH = (1 << 22) + 2

    def check(self, name, a, q=None):
        wanted = fusel.full((), 0, FLOAT64) if q is None else upload(np.asarray(q))
        got = download(bridge.call("selected", ORDER_STATISTICS.index(name), upload(a), wanted))
        truth = getattr(np, name)(a.astype(float), *([] if q is None else [q]))
        assert_allclose(got, truth, rtol=np.finfo(a.dtype).eps)

    def test_distinct_values_and_the_ends(self):
        a = ordinary(FLOAT32, self.LENGTH)
        self.check("median", a)
        self.check("quantile", a, [0, 1e-3, 0.7, 1])

    def test_ties(self):
        self.check("median", np.round(ordinary(FLOAT32, self.LENGTH)))
        self.check("median", np.arange(self.LENGTH, dtype=FLOAT32) % 2)

    def test_nan(self):
        a = ordinary(FLOAT32, self.LENGTH)
        a[a > 1] = np.nan
        self.check("median", a)
        self.check("nanmedian", a)
        a[3:] = np.nan
        self.check("nanmedian", a)

    def test_a_sample_that_misleads(self):
        a = ordinary(FLOAT32, self.LENGTH)
        a[download(fusel.random.choice(self.LENGTH, 1 << 16, 0))] += 100
        self.check("median", a)


class Moments(Differential):
    def test_average(self):
        a, w = ordinary(FLOAT32, (3, 2, 5)), np.abs(ordinary(FLOAT32, (3, 2, 5), 1))
        self.compare_near(8, "average", a, 1, w, keepdims=True)
        self.compare_near(8, "average", a, (2, 0), w[:, 0].T)
        for weights, axis in product([None, w, w[0, 0], w[:, 0], w[:1]], [None, -1, 0, (0, 2), 3]):
            self.sweep("average", a, axis, weights)
        for first, second in product([*TYPES, *COMPLEX], repeat=2):
            self.build("average", np.ones(2, first), None, np.ones(2, second))
        self.refuse(BadIndex, "average", a[0, 0, :2], None, np.array([1, -1], FLOAT32))

    def test_covariances(self):
        a = ordinary(FLOAT32, (3, 20))
        self.compare_near(16, "cov", a[:2], a[2], ddof=0)
        self.compare_near(16, "corrcoef", paired(a, a[::-1] ** 2, COMPLEX[1]).reshape(a.shape))
        for name, m in product(["cov", "corrcoef"], [a, a[0], a[:, :1], a[:0], a[None], a.astype(INT8)]):
            self.sweep(name, m)
        self.refuse(BadShape, "cov", a, a[:, :5])


class Samples(Differential):
    """The numbers are not NumPy's, so these test what must hold of any."""

    def assert_frequent(self, drawn, p):
        """Within five standard deviations."""
        expected = drawn.size * np.asarray(p)
        counts = np.bincount(drawn.ravel(), minlength=len(p))
        self.assertTrue(np.all(np.abs(counts - expected) <= 5 * np.sqrt(expected)), counts)

    def test_permutation(self):
        orders = np.array([download(fusel.random.permutation(4, seed)) for seed in range(1200)])
        assert_array_equal(np.sort(orders), np.broadcast_to(np.arange(4), orders.shape), strict=True)
        self.assert_frequent(np.unique(orders, axis=0, return_inverse=True)[1], [1 / 24] * 24)
        rows = ordinary(FLOAT32, (4, 2))
        assert_array_equal(download(fusel.random.permutation(upload(rows), 7)), rows[orders[7]], strict=True)
        assert_array_equal(download(fusel.random.choice(4, 3, 7, replace=False)), orders[7, :3], strict=True)

    def test_choice(self):
        p = np.array([0, 0.1, 0.6, 0, 0.3, 0])
        self.assert_frequent(download(fusel.random.choice(5, (100, 100), 1)), [0.2] * 5)
        self.assert_frequent(download(fusel.random.choice(6, 10000, 1, p=upload(p))), p)
        drawn = np.array(
            [download(fusel.random.choice(6, 3, seed, False, upload(p))) for seed in range(1000)]
        )
        self.assertTrue(np.all(np.sort(drawn) == [1, 2, 4]))
        self.assert_frequent(drawn[:, 0], p)
        self.assert_frequent(drawn[drawn[:, 0] == 2, 1], [0, 0.25, 0, 0, 0.75, 0])

    def test_refusals(self):
        for among, count, replace in [(0, 1, True), (-1, 1, True), (3, 4, False), (2.5, 1, True)]:
            self.assertRaises(BadShape, fusel.random.choice, among, count, 0, replace)
        self.assertRaises(BadShape, fusel.random.choice, 3, 1, 0, True, upload(np.ones(1)))
        for p in ([0.5, 0.5, 0, 0, 0, 0], [0.2] * 6, [1, 1, -1, 0, 0, 0], [np.nan] * 6):
            self.assertRaises(
                BadIndex, download, fusel.random.choice(6, 3, 0, False, upload(np.array(p, float)))
            )
