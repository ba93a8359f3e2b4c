"""Runs one call on Fusel and on the judge, and compares type, shape and values.

A call is a function's name, or a lambda whose first parameter is either module, and then its arguments.
"""

import os
import unittest
import warnings
from operator import attrgetter

import accuracy
import bridge
import fusel
import judge
import numpy as np

NUMPY_REFUSALS = (TypeError, ValueError, IndexError, OverflowError, ZeroDivisionError)


def _invoke(module, function, arguments, options):
    if isinstance(function, str):
        return attrgetter(function)(module)(*arguments, **options)
    return function(module, *arguments, **options)


def _label(function, arguments, options):
    def brief(value):
        if isinstance(value, list):
            return f"[{', '.join(map(brief, value))}]"
        return f"{value.dtype}{list(value.shape)}" if isinstance(value, np.ndarray) else repr(value)

    name = function if isinstance(function, str) else f"line {function.__code__.co_firstlineno}: "
    return f"{name}({', '.join([*map(brief, arguments), *(f'{k}={brief(v)}' for k, v in options.items())])})"


class Differential(unittest.TestCase):
    """`compare` queues a call. The queue runs as one statement, since each program is slow to build."""

    def setUp(self):
        warnings.simplefilter("ignore", RuntimeWarning)  # NumPy warns of the very values under test
        self._queue, self._uploads = [], {}

    def tearDown(self):
        self.run_queue()

    def to_fusel(self, value):
        if isinstance(value, list):
            return [self.to_fusel(each) for each in value]
        if isinstance(value, dict):
            return {name: self.to_fusel(each) for name, each in value.items()}
        if not isinstance(value, np.ndarray):
            return value
        if id(value) not in self._uploads:
            self._uploads[id(value)] = (bridge.upload(value), value)  # holding the value keeps its id taken
        return self._uploads[id(value)][0]

    def build(self, function, *arguments, **options):
        """Checks the type and shape, or that both sides refuse. Gives both results unless they do."""
        with self.subTest(_label(function, arguments, options)):
            operands, named = self.to_fusel(list(arguments)), self.to_fusel(options)
            try:
                expected = np.asarray(_invoke(judge, function, arguments, options))
            except NUMPY_REFUSALS as refusal:
                with self.assertRaises(bridge.Refusal, msg=f"NumPy says {refusal!r}"):
                    _invoke(fusel, function, operands, named)
                return None
            try:
                result = _invoke(fusel, function, operands, named)
                self.assertEqual((result.dtype, result.shape), (expected.dtype, expected.shape))
                if not bridge.has_double():
                    bridge.call_for_list("plan", result)
            except bridge.NeedsDouble as refusal:
                if expected.dtype not in (np.float64, np.complex128):
                    raise
                self.skipTest(str(refusal))
            return result, expected
        return None

    def compare(self, function, *arguments, **options):
        if built := self.build(function, *arguments, **options):
            result, expected = built
            if isinstance(function, str):
                bound = accuracy.bound(function, arguments, options, expected)
            else:
                bound = accuracy.Bound(expected)
            self._queue.append((result, bound, _label(function, arguments, options), arguments))

    def compare_near(self, ulps, function, *arguments, **options):
        """The same within `ulps` of the greatest finite result, for formulas whose terms may cancel."""
        if built := self.build(function, *arguments, **options):
            result, expected = built
            scale = np.max(np.abs(expected), initial=0, where=np.isfinite(expected))
            for part in ("real", "imag") if expected.dtype.kind == "c" else (None,):
                got, truth = (getattr(fusel, part)(result), getattr(expected, part)) if part else built
                bound = accuracy.Bound(truth, ulps, scale, signed_zero=False)
                self._queue.append((got, bound, _label(function, arguments, options), arguments))

    def sweep(self, function, *arguments, **options):
        """`build`, for one of many cases. FUSEL_ALL_VALUES=1 compares their values too."""
        if os.environ.get("FUSEL_ALL_VALUES"):
            self.compare_near(64, function, *arguments, **options)
            if len(self._queue) > 20:
                self.run_queue()
        else:
            self.build(function, *arguments, **options)

    def refuse(self, error, function, *arguments, **options):
        """The judge raises, and Fusel throws `error` at once. Only a bad index may wait for a read."""
        with self.subTest(_label(function, arguments, options)):
            self.assertRaises(NUMPY_REFUSALS, _invoke, judge, function, arguments, options)
            with self.assertRaises(error):
                result = _invoke(fusel, function, self.to_fusel(list(arguments)), self.to_fusel(options))
                if error is bridge.BadIndex:
                    bridge.download(result)

    def run_queue(self):
        queue, self._queue = self._queue, []
        if not queue:
            return
        arrays = bridge.call_for_list("evaluate", [result for result, *_ in queue])
        for array, (_, bound, label, arguments) in zip(arrays, queue, strict=True):
            with self.subTest(label):
                self._check(bridge.download(array), bound, arguments)

    def _check(self, got, bound, arguments):
        wrong = [tuple(at) for at in np.argwhere(bound.broken_by(got)).tolist()]
        inputs = [each for each in arguments if isinstance(each, np.ndarray) and each.shape == got.shape]
        examples = [
            f"at {at}: {' '.join(str(x[at]) for x in inputs)} gives {got[at]!s}, not {bound.truth[at]!s}"
            for at in wrong[:: len(wrong) // 6 + 1]
        ]
        self.assertFalse(
            len(wrong), "\n".join([f"of {got.size} are off by over {bound.ulps} ulps", *examples])
        )
