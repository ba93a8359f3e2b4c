"""Fusel loads a file and saves it again. The result must be, byte for byte, what np.save writes."""

import io
import os
import resource
import stat
import tempfile
import unittest
from itertools import product
from pathlib import Path

import numpy as np
from bridge import ALL_TYPES, TYPES
from io_bridge import copy
from samples import mixed

MATRIX = np.arange(6, dtype="<f4").reshape(2, 3)
TIERS = {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}
HEADER = "{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }"


def saved(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def with_header(text, array=MATRIX):
    return b"\x93NUMPY\1\0" + len(text).to_bytes(2, "little") + text.encode("latin-1") + array.tobytes()


def edited(old, new):
    assert old in HEADER
    return with_header(HEADER.replace(old, new))


def edges(source, target):
    """Values of `source` at the ends of the range of `target`: those that it holds, and those beyond."""
    if target.kind in "iu":
        ends = [np.iinfo(target).min, np.iinfo(target).max]
    else:
        info = np.finfo(target)
        overflow = 2**info.maxexp - 2 ** (info.maxexp - info.nmant - 2)
        ends = [-overflow, overflow]
    if source.kind in "iu":
        own = np.iinfo(source)
        near = [end + step for end in ends for step in (-1, 0, 1)]
        values = [x for x in [own.min, own.max, *near] if own.min <= x <= own.max]
    else:
        own = np.finfo(source)
        near = [own.dtype.type(end) for end in ends if abs(end) < int(own.max)]
        values = [own.min, own.max, np.inf, np.nan, *near, *np.nextafter(near, 0, dtype=own.dtype)]
        values += [complex(1, x) for x in values if source.kind == "c"]

    def fits(value):
        if target.kind in "iu":
            return ends[0] <= value <= ends[1]
        with np.errstate(over="ignore"):
            return np.isinf(np.array(value, source).astype(target)) == np.isinf(source.type(value))

    return [x for x in values if fits(x)], [x for x in values if not fits(x)]


class WithFiles(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.source, self.target = self.folder / "données 1.npy", self.folder / "out.npy"

    def assert_names(self, message, path, cause):
        self.assertIn(f"'{path}'", message)
        self.assertIn(cause, message)


class Loading(WithFiles):
    def loads(self, content, expected, dtype=None):
        with self.subTest(content[:100]):
            self.source.write_bytes(content)
            self.assertEqual(copy(self.source, self.target, dtype), "")
            np.save(reference := io.BytesIO(), expected.copy("C"))
            self.assertEqual(self.target.read_bytes(), reference.getvalue())

    def refuses(self, content, cause, dtype=None):
        with self.subTest(content[:100]):
            self.source.write_bytes(content)
            self.assert_names(copy(self.source, self.target, dtype), self.source, cause)

    def test_types_byte_orders_and_versions(self):
        for dtype, order, major in product(TYPES, "<>", [1, 2, 3]):
            a = mixed(dtype, (5, 7))
            self.loads(saved(a.astype(dtype.newbyteorder(order)), (major, 0)), a)

    def test_shapes(self):
        for shape in [(), (1,), (0,), (3, 0, 2), (2,) * 8, (100_000,)]:
            a = np.asarray(mixed(np.dtype("i2"), shape))
            self.loads(saved(a), a)

    def test_every_length_of_header(self):
        for rank, digits in product(range(8), range(17)):
            a = np.empty((0, 10**digits, *[1] * rank)[:8], "u1")
            self.loads(saved(a), a)

    def test_fortran_order(self):
        for code, shape in [(">f8", (5, 7)), ("u1", (2, 3, 4))]:
            a = mixed(np.dtype(code[-2:]), shape)
            self.loads(saved(a.astype(code, order="F")), a)
        for a in [np.ones((), "f4"), MATRIX.ravel(), MATRIX.reshape(6, 1), MATRIX[:0]]:
            self.loads(with_header(str({"descr": "<f4", "fortran_order": True, "shape": a.shape}), a), a)

    def test_any_nonzero_byte_is_true(self):
        a = np.array([0, 1, 2, 128, 255], "u1")
        self.loads(saved(a.view(bool)), a != 0)

    def test_spellings_of_the_header(self):
        for text in [
            "{'shape': (2, 3), 'fortran_order': False, 'descr': '<f4'}\n",
            '{"descr":"<f4","fortran_order":False,"shape":(2,3,)}',
            "{u'descr': u'<f4', u'fortran_order': False, u'shape': (2L, 3L), }      \n",
            " {\r\n\t'descr' : '<f4' ,\n'fortran_order' : False , 'shape' : ( 2 , 3 ) , }\0\0\n",
            HEADER.ljust(60_000),
        ]:
            self.loads(with_header(text), MATRIX)

    def test_spellings_of_the_type(self):
        for dtype in TYPES:
            a, letter = MATRIX.astype(dtype), {"l": "q", "L": "Q"}.get(dtype.char, dtype.char)
            for code in [dtype.name, letter, *(order + dtype.str[1:] for order in ["", "=", "|", "<"])]:
                self.loads(with_header(HEADER.replace("<f4", code), a), a)

    def test_complex_and_half(self):
        for code in ["c8", "c16", "f2"]:
            a = (MATRIX * (1 - 2j) if code != "f2" else MATRIX).astype(code)
            for stored in (a, a.astype(">" + code), np.asfortranarray(a)):
                self.loads(saved(stored), a)
        self.refuses(
            saved(np.ones(2, "c8")), "holds complex64, which does not convert to float32", MATRIX.dtype
        )

    def test_conversions(self):
        for source, target in [("f8", "f4"), ("i8", "i2"), ("?", "f8")]:
            a = np.array([0, 1.1, -3, 300]).astype(source)
            self.loads(saved(a), a.astype(target), np.dtype(target))
        self.refuses(saved(MATRIX), "holds float32, which does not convert to int64", np.dtype("i8"))
        self.refuses(saved(np.ones(2, "u1")), "holds uint8, which does not convert to bool", np.dtype("?"))

    def test_the_ends_of_every_range(self):
        for source, target in product(ALL_TYPES, repeat=2):
            if source.kind == "b" or TIERS[source.kind] > TIERS[target.kind]:
                continue
            inside, outside = edges(source, target)
            for value in outside:  # it is found behind every value that fits, none of which is refused
                content = saved(np.array([*inside, value], source))
                self.refuses(content, f"({len(inside)},) is out of the range of {target}", target)
            if outside and target.kind in "fc" and source.itemsize >= 8:  # each takes a kernel
                a = np.array([x for x in inside if x == x], source)
                self.loads(saved(a), a.astype(target), target)

    def test_a_value_out_of_range_is_named_with_its_place(self):
        a = np.zeros((2, 3, 4), "i8")
        a[1, 0, 2] = 3_000_000_000
        for stored in (a, a.astype(">i8"), np.asfortranarray(a)):
            self.refuses(saved(stored), "element 3000000000 at index (1,0,2) is out", np.dtype("i4"))
        self.refuses(saved(np.array(-1, "i1")), "element -1 at index ()", np.dtype("u1"))
        self.refuses(saved(np.array([1, 1e300])), "element 1e+300 at index (1,)", np.dtype("f4"))

    def test_every_truncation(self):
        whole = saved(MATRIX)
        for length in range(len(whole)):
            self.refuses(whole[:length], "truncated" if length else "empty")

    def test_other_element_types(self):
        for dtype, cause in [
            (object, "Python objects"),
            ("U3", "strings"),
            ("M8[s]", "dates"),
            ("V4", '"V4"'),
            ([("x", "f4"), ("y", "i2")], "structured"),
        ]:
            self.refuses(saved(np.zeros(2, dtype)), cause)

    def test_other_kinds_of_file(self):
        np.savez(archive := io.BytesIO(), a=MATRIX)
        self.refuses(archive.getvalue(), ".npz")
        self.refuses(b"1,2,3\n4,5,6\n", "not a .npy file")
        self.refuses(b"\xff\xfe\x80\0\1\2\3", "not a .npy file")
        self.refuses(saved(MATRIX) * 2, "several arrays")
        self.refuses(saved(MATRIX).replace(b"NUMPY\1", b"NUMPY\4"), "version is 4.0")

    def test_malformed_headers(self):
        for old, new, cause in [
            ("'shape': (2, 3), ", "", "has no 'shape'"),
            ("'shape'", "'size'", 'key, "size"'),
            ("'shape'", "'descr'", 'key, "descr"'),
            ("False", "0", "expected True or False"),
            ("'<f4'", "\xe9", "expected a string"),
            ("<f4", "", 'type ""'),
            ("2, 3", "2 3", "expected ')'"),
            ("2, 3", "2.0, 3", "expected ')'"),
            ("2, 3", "-1, 3", "negative"),
            ("}", "", "at the end"),
            ("}", "} x", "expected padding"),
        ]:
            self.refuses(edited(old, new), cause)

    def test_sizes_are_checked_before_they_are_allocated(self):
        self.refuses(edited("2, 3", f"{2**50},"), "truncated")
        self.refuses(edited("2, 3", f"{2**32}, {2**32}"), "more than 2^59 elements")
        self.refuses(edited("2, 3", f"{2**64},"), "below 2^63")
        self.refuses(edited("2, 3", "1, " * 8 + "6"), "at most 8 axes")
        self.refuses(b"\x93NUMPY\2\0\xff\xff\xff\xff", "the limit is 1048576")

    def test_a_sparse_file_larger_than_the_device(self):
        header = with_header(HEADER.replace("2, 3", f"{2**40},"), MATRIX[:0])
        self.source.write_bytes(header)
        os.truncate(self.source, len(header) + 2**42)
        self.assert_names(copy(self.source, self.target), self.source, "too large")

    def test_paths_that_are_not_files(self):
        self.assert_names(copy(self.source, self.target), self.source, "No such file")
        self.assert_names(copy(self.folder, self.target), self.folder, "Is a directory")
        os.mkfifo(self.source)
        self.assert_names(copy(self.source, self.target), self.source, "not a regular file")


class Saving(WithFiles):
    def setUp(self):
        super().setUp()
        np.save(self.source, np.arange(10_000))

    def saves(self, path, lands_in):
        self.assertEqual(copy(self.source, path), "")
        self.assertEqual(lands_in.read_bytes(), self.source.read_bytes())

    def test_permissions(self):
        self.saves(self.target, self.target)
        self.assertEqual(self.target.stat().st_mode, self.source.stat().st_mode)
        self.target.chmod(0o606)
        self.saves(self.target, self.target)
        self.assertEqual(stat.S_IMODE(self.target.stat().st_mode), 0o606)

    def test_links_are_followed(self):
        (self.folder / "inner").mkdir()
        link = self.folder / "inner" / "link"
        link.symlink_to("../out.npy")
        self.saves(link, self.target)
        self.target.write_bytes(b"old")
        self.saves(link, self.target)
        self.assertTrue(link.is_symlink())

    def test_the_longest_name(self):
        path = self.folder / ("x" * 255)
        self.saves(path, path)

    def test_a_failed_write_leaves_only_the_old_file(self):
        self.saves(self.target, self.target)  # the driver starts up before files are limited
        self.target.write_bytes(b"old")
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
        try:
            message = copy(self.source, self.target)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        self.assert_names(message, self.target, "File too large")
        self.assertEqual(self.target.read_bytes(), b"old")
        self.assertCountEqual(self.folder.iterdir(), [self.source, self.target])

    @unittest.skipIf(os.geteuid() == 0, "root may write to any file")
    def test_a_read_only_file(self):
        self.target.touch(0o444)
        self.assert_names(copy(self.source, self.target), self.target, "Permission denied")

    def test_paths_that_cannot_be_replaced(self):
        os.mkfifo(pipe := self.folder / "pipe")
        (loop := self.folder / "loop").symlink_to("loop")
        for path, cause in [
            (self.folder / "missing" / "a.npy", "No such file"),
            (self.folder, "not a regular file"),
            (pipe, "not a regular file"),
            (loop, "symbolic links"),
        ]:
            self.assert_names(copy(self.source, path), path, cause)
