"""Reading and writing through indices and masks."""

from itertools import cycle, product

import bridge
import fusel
import numpy as np
from bridge import TYPES, BadIndex, BadShape
from differential import Differential
from fusel import INDEX_MODES, SCATTERS
from samples import INTEGERS, mixed, ordinary

INT32, FLOAT32 = np.dtype(np.int32), np.dtype(np.float32)
CUBE = np.arange(7**3, dtype=INT32).reshape(7, 7, 7)


def indices(dtype, shape, extent, mode="raise"):
    """With repeats, negative where the type allows, and out of range where the mode does."""
    reach = extent if mode == "raise" else 3 * extent
    return (
        np.random.default_rng(extent).integers(-reach if dtype.kind == "i" else 0, reach, shape).astype(dtype)
    )


def addable(dtype, shape, seed=0):
    """Special values whose sum is the same in any order."""
    a = mixed(dtype, shape, seed)
    return np.where(np.isfinite(a), np.round(np.clip(a, -99, 99)) + 0.25, a) if dtype.kind == "f" else a


class Take(Differential):
    def test_every_element_type(self):
        at = indices(INT32, 53, 41)
        for dtype in TYPES:
            self.compare("take", mixed(dtype, 41), at)

    def test_every_index_type_axis_and_mode(self):
        for dtype, (axis, mode) in product(INTEGERS, enumerate(INDEX_MODES)):
            self.compare("take", CUBE, indices(dtype, 7, 7, mode), (axis + dtype.itemsize) % 3 - 1, mode)

    def test_shapes_of_indices(self):
        at = indices(INT32, (4, 6), 7)
        self.compare("take", CUBE, at, 1)
        self.compare("take", CUBE, -2, 2)
        self.compare("take", CUBE, at[:0], 0)
        self.compare(lambda xp, a, at: xp.take(xp.transpose(a)[::2], at[::-1, 1::2]), CUBE, at)

    def test_along_axis(self):
        for axis, shape in product(range(-1, 2), [(7, 7, 7), (1, 7, 7)]):
            self.compare("take_along_axis", CUBE, indices(INT32, shape, 7), axis)

    def test_ravel_multi_index(self):
        self.compare("ravel_multi_index", np.abs(indices(INT32, (21, 3), 4)), (5, 6, 7))
        for mode in ("wrap", "clip"):
            self.compare("ravel_multi_index", indices(INT32, (21, 3), 7, mode), (5, 6, 7), mode)

    def test_refusals(self):
        for bad in (7, -8):
            self.refuse(BadIndex, "take", CUBE, np.array([0, bad]), 1)
        self.refuse(BadIndex, "take", CUBE, np.array([0, 2**32]), 1)
        self.refuse(BadIndex, "take", CUBE[:0], np.array([0]))
        self.refuse(BadIndex, "ravel_multi_index", np.array([[0, 6]]), (5, 6))
        self.refuse(BadIndex, "ravel_multi_index", np.array([[0, -1]]), (5, 6))
        self.refuse(BadShape, "take", CUBE, 0, 3)
        self.refuse(BadShape, "take_along_axis", CUBE, np.zeros(7, INT32), 0)
        self.refuse(BadShape, "take_along_axis", CUBE, np.zeros((7, 2, 7), INT32), 0)

    def test_a_bad_index_waits_for_a_host_read(self):
        taken = fusel.take(*self.to_fusel([CUBE, np.array([0, 7])]), 1)
        (array,) = bridge.call_for_list("evaluate", [taken])
        self.assertRaises(BadIndex, bridge.download, array)


class Put(Differential):
    def test_every_element_type(self):
        at = indices(INT32, 53, 41)
        for name in SCATTERS:
            for dtype in TYPES:
                sample = mixed if name == "put" else addable
                self.compare(name, sample(dtype, 41), at, sample(dtype, 53, seed=1))
            self.run_queue()

    def test_every_index_type(self):
        for dtype, mode, name in zip(INTEGERS, cycle(INDEX_MODES), cycle(SCATTERS), strict=False):
            self.compare(
                name, ordinary(INT32, 41), indices(dtype, 53, 41, mode), ordinary(INT32, 53, 1), mode=mode
            )

    def test_forms_of_values(self):
        a, at = mixed(FLOAT32, (5, 8)), indices(INT32, (3, 7), 40)
        self.compare("put", a, at, -0.0)
        self.compare("put", a, at, np.array([48], np.int8))
        self.compare("put", a, at, mixed(FLOAT32, 4), repeat=True)
        self.compare("put", a, at[:0], 1)
        self.compare("put", a, np.arange(21)[::-1], mixed(FLOAT32, 21, 1), unique=True)

    def test_along_an_axis(self):
        at = indices(INT32, 5, 7)
        self.compare("put", CUBE, at, ordinary(INT32, (5, 1)), axis=1)
        self.compare("scatter_add", CUBE, at, ordinary(INT32, (7, 7, 5)), axis=-1)
        self.compare("put_along_axis", CUBE, indices(INT32, (7, 3, 7), 7), ordinary(INT32, (3, 7)), 1)

    def test_refusals(self):
        for name in ("put", "scatter_add"):
            self.refuse(BadIndex, name, CUBE, np.array([0, CUBE.size]), 1)
            self.refuse(BadShape, name, CUBE, np.arange(3), np.ones(2, INT32))
        self.refuse(BadShape, "put", CUBE, np.arange(3), np.ones(7, INT32), axis=2)


class Masks(Differential):
    def test_every_element_type(self):
        mask = ordinary(TYPES[0], 1031)
        for dtype in TYPES:
            a = mixed(dtype, 1031)
            self.compare("compress", a, mask)
            self.compare("put_mask", a, mask, True)

    def test_leading_axes(self):
        mask = ordinary(TYPES[0], (7, 7))
        self.compare("compress", CUBE, mask)
        self.compare("compress", CUBE, np.zeros_like(mask))
        self.compare("put_mask", CUBE, mask, -1)

    def test_one_value_for_each_element(self):
        mask = ordinary(TYPES[0], 1031)
        self.compare("put_mask", mixed(FLOAT32, 1031), mask, mixed(FLOAT32, mask.sum(), 1))
        self.refuse(BadShape, "put_mask", mixed(FLOAT32, 1031), mask, mixed(FLOAT32, mask.sum() + 1))
        self.refuse(BadShape, "compress", CUBE, mask)

    def test_nonzero(self):
        a = mixed(FLOAT32, (9, 37)) * ordinary(TYPES[0], (9, 37))
        self.compare("flatnonzero", a)
        self.compare("argwhere", a)
        self.compare(lambda xp, a: xp.stack(xp.nonzero(a), 1), a)
