"""The floating functions that are not exact: their error over the whole range, and their sameness."""

import bridge
import fusel
import numpy as np
from accuracy import ULPS, Bound
from bridge import ARITY
from differential import Differential
from samples import FLOATS, operands

NAMES = [*ULPS, "logaddexp"]


def sweep(dtype, seed, count=4000):
    """Where ranges are reduced, formulas change, or terms cancel. Unlike values share each vector."""
    random, info = np.random.default_rng(seed), np.finfo(dtype)

    def either_sign(least_exponent, most_exponent):
        return random.choice([-1, 1], count) * 2 ** random.uniform(least_exponent, most_exponent, count)

    parts = [
        random.uniform(-1, 1, count),
        random.uniform(-30, 30, count),
        random.uniform(-1.2, 1.2, count) * np.log(info.max),
        either_sign(-70, 70),
        1 + either_sign(-info.nmant, 0),
        np.round(either_sign(0, info.nmant - 4)) * np.arccos(np.longdouble(0)),
    ]
    return random.permutation(np.concatenate(parts).astype(dtype))


class Accuracy(Differential):
    def test_over_the_whole_range(self):
        for dtype in FLOATS:
            both = [sweep(dtype, 1), sweep(dtype, 2)]
            for name in [*NAMES, "fmod", "floor_divide"]:
                self.compare(name, *both[: ARITY[name]])
            self.run_queue()

    def test_large_powers(self):
        """They magnify the error of the logarithm most."""
        for dtype in FLOATS:
            base = np.abs(sweep(dtype, 3))
            logarithm = np.random.default_rng(4).uniform(-1.1, 1.1, base.size) * np.log(np.finfo(dtype).max)
            self.compare("pow", base, (logarithm / np.log(base)).astype(dtype))

    def test_unsigned_integers_halfway_between_two_floats(self):
        for dtype in FLOATS:
            digits = np.finfo(dtype).nmant + 1
            ties = [(2**digits + odd) << shift for odd in (1, 3) for shift in range(64 - digits)]
            values = np.array([tie + step for tie in ties for step in (-1, 0, 1)], np.uint64)
            self.compare("astype", values, dtype)
            self.compare("astype", values.astype(np.uint32), dtype)


class Sameness(Differential):
    """A function's bits depend on its operands alone: not on the vector's width, nor on the other lanes."""

    def results(self, inputs, finish=lambda e: e):
        pending = [finish(getattr(fusel, name)(*inputs[: ARITY[name]])) for name in NAMES]
        return [bridge.download(each) for each in bridge.call_for_list("evaluate", pending)]

    def test_at_every_width(self):
        for dtype in bridge.with_functions(FLOATS):
            both = [
                np.append(each[::5], sweep(dtype, seed, 500)) for seed, each in enumerate(operands(dtype))
            ]
            inputs = self.to_fusel(both)
            row = self.to_fusel(np.ones(16, bool))
            backwards = self.results(self.to_fusel([each[::-1] for each in both]))
            layouts = {
                "among other lanes": [each[::-1] for each in backwards],
                "beside doubles": self.results(inputs, lambda e: fusel.astype(e, FLOATS[1])),
                "one for each row": self.results(
                    [each[:, None] for each in inputs], lambda e, row=row: fusel.where(row, e, 0)
                ),
            }
            for k, (name, plain) in enumerate(zip(NAMES, self.results(inputs), strict=True)):
                for layout, results in layouts.items():
                    with self.subTest(f"{name} of {dtype}, {layout}"):
                        got = results[k].reshape(plain.size, -1)[:, -1].astype(dtype)
                        self._check(got, Bound(plain), both)
