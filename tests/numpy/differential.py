"""Runs one call on Fusel and on the judge, and compares type, shape and values.

A call is a function's name, or a lambda whose first parameter is either module, and then its arguments.
"""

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
        if not isinstance(value, np.ndarray):
            return value
        if id(value) not in self._uploads:
            self._uploads[id(value)] = (bridge.upload(value), value)  # holding the value keeps its id taken
        return self._uploads[id(value)][0]

    def build(self, function, *arguments, **options):
        """Checks the type and shape, or that both sides refuse. Gives both results unless they do."""
        with self.subTest(_label(function, arguments, options)):
            operands = self.to_fusel(list(arguments))
            try:
                expected = np.asarray(_invoke(judge, function, arguments, options))
            except NUMPY_REFUSALS as refusal:
                with self.assertRaises(bridge.Refusal, msg=f"NumPy says {refusal!r}"):
                    _invoke(fusel, function, operands, options)
                return None
            result = _invoke(fusel, function, operands, options)
            self.assertEqual((result.dtype, result.shape), (expected.dtype, expected.shape))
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

    def refuse(self, error, function, *arguments, **options):
        """The judge raises, and Fusel throws `error` at once. Only a bad index may wait for a read."""
        with self.subTest(_label(function, arguments, options)):
            self.assertRaises(NUMPY_REFUSALS, _invoke, judge, function, arguments, options)
            with self.assertRaises(error):
                result = _invoke(fusel, function, self.to_fusel(list(arguments)), options)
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
