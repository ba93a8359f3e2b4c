"""Fusel reads the archives that NumPy writes, and NumPy reads Fusel's."""

import io
import os
import resource
import stat
import struct
import warnings
import zipfile
from itertools import product
from unittest.mock import patch

import numpy as np
from bridge import TYPES
from io_bridge import extract, listed, pack
from samples import mixed
from test_npy import MATRIX, WithFiles, edited, saved

NAMES = ["007", "1e3", "True", "température", "温度", " a b ", "", "../up", "a/b", "x.npy", "A", "a"]
METHODS = [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED]


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of a repeated name
        for name, content in members:
            archive.writestr(name, content)
    return file.getvalue()


def claiming(archive, size):
    """Gives the only member another unpacked size, in both places where that stands."""
    content = bytearray(archive)
    struct.pack_into("<I", content, 22, size)
    struct.pack_into("<I", content, content.rindex(b"PK\1\2") + 24, size)
    return bytes(content)


class Pipe(io.BytesIO):
    """Sizes and checksums then follow the data."""

    def seek(self, *_):
        raise OSError


class Loading(WithFiles):
    def gives(self, name, expected):
        with self.subTest(name):
            self.assertEqual(extract(self.source, name, self.target), "")
            self.assertEqual(self.target.read_bytes(), saved(expected.copy("C")))

    def loads(self, content, arrays):
        self.source.write_bytes(content)
        self.assertEqual(listed(self.source), list(arrays))
        for name, expected in arrays.items():
            self.gives(name, expected)

    def refuses(self, content, cause, name="a", limit=2**30):
        with self.subTest(cause):
            self.source.write_bytes(content)
            self.assert_names(extract(self.source, name, self.target, limit), self.source, cause)

    def test_what_numpy_writes(self):
        arrays = {dtype.name: mixed(dtype, (5, 7)) for dtype in TYPES}
        arrays |= {"fortran": np.asfortranarray(MATRIX), "scalar": np.array(2.5), "empty": np.zeros((0, 3))}
        arrays |= {"long": np.arange(300_000)}
        for savez, stream, zip64_from in product(
            [np.savez, np.savez_compressed], [io.BytesIO, Pipe], [zipfile.ZIP64_LIMIT, 100]
        ):
            with patch("zipfile.ZIP64_LIMIT", zip64_from):
                savez(file := stream(), MATRIX, MATRIX.astype(">f4"), **arrays)
            self.loads(file.getvalue(), arrays | {"arr_0": MATRIX, "arr_1": MATRIX})

    def test_names_are_text(self):
        arrays = {name: np.array(i) for i, name in enumerate([*NAMES, "x"])}
        np.savez(file := io.BytesIO(), **arrays)
        self.loads(file.getvalue(), arrays)
        self.refuses(file.getvalue(), 'no array "7", only "007", "1e3", ', "7")

    def test_archives_that_people_add_to(self):
        members = [
            ("a.npy", saved(MATRIX)),
            ("run/", b""),
            ("notes.txt", b"a test run"),
            ("b", saved(MATRIX)),
        ]
        content = zipped([*members, ("a.npy", saved(-MATRIX)), ("o.npy", saved(np.array([None])))])
        self.source.write_bytes(content)
        self.assertEqual(listed(self.source), ["a", "notes.txt", "b", "o"])
        self.gives("a", np.load(self.source)["a"])
        self.gives("b", MATRIX)
        self.refuses(content, 'array "notes.txt": it is not a .npy file', "notes.txt")
        self.refuses(content, 'array "o": it holds Python objects', "o")

    def test_missing_names(self):
        self.loads(zipped([]), {})
        self.refuses(zipped([]), 'no array "a", nor any other')
        self.refuses(zipped([(f"{i}.npy", b"") for i in range(50)]), '"19" and 30 more')

    def test_other_kinds_of_file(self):
        self.assert_names(listed(self.source)[0], self.source, "No such file")
        self.assert_names(listed(self.folder)[0], self.folder, "Is a directory")
        os.mkfifo(pipe := self.folder / "pipe")
        self.assert_names(listed(pipe)[0], pipe, "not a regular file")
        self.refuses(b"", "it is empty")
        self.refuses(saved(MATRIX), "not a .npz archive")

    def test_every_truncation_is_refused(self):
        content = zipped([("a.npy", saved(MATRIX))])
        for length in range(1, len(content)):
            self.refuses(content[:length], "truncated")

    def test_no_changed_byte_gives_other_values(self):
        for method, mask in product(METHODS, [0x01, 0xFF]):
            content = zipped([("a.npy", saved(MATRIX))], method)
            for at in range(len(content)):
                self.source.write_bytes(content[:at] + bytes([content[at] ^ mask]) + content[at + 1 :])
                if message := extract(self.source, "a", self.target):
                    self.assertIn(f"'{self.source}'", message)
                else:
                    self.assertEqual(self.target.read_bytes(), saved(MATRIX), (method, at))

    def test_a_wrong_checksum(self):
        content = zipped([("a.npy", saved(MATRIX))], zipfile.ZIP_STORED)
        self.refuses(content.replace(MATRIX.tobytes(), (-MATRIX).tobytes()), "checksum")

    def test_sizes_that_are_not_true(self):
        self.refuses(zipped([("a.npy", edited("2, 3", f"{2**50},"))]), "truncated")
        self.refuses(
            claiming(zipped([("a.npy", saved(MATRIX) + bytes(10**6))]), len(saved(MATRIX))), "damaged"
        )
        self.refuses(claiming(zipped([("a.npy", saved(MATRIX)[:-4])]), len(saved(MATRIX))), "only 20 of")

    def test_the_limit_on_unpacking(self):
        zeros = saved(np.zeros(10**6, "u1"))
        self.refuses(
            zipped([("a.npy", zeros)]), "unpack to 1000000 bytes, and the limit is 999999", limit=999999
        )
        self.assertEqual(extract(self.source, "a", self.target, 10**6), "")
        self.source.write_bytes(zipped([("a.npy", zeros)], zipfile.ZIP_STORED))
        self.assertEqual(extract(self.source, "a", self.target, 0), "")

        # The elements are not even there, so this is found from the header.
        header = edited(
            "'<f4', 'fortran_order': False, 'shape': (2, 3",
            "'u1', 'fortran_order': False, 'shape': (1073741825,",
        )
        size = len(header) - MATRIX.nbytes + 2**30 + 1
        self.refuses(claiming(zipped([("a.npy", header)]), size), "the limit is 1073741824", limit=-1)


class Saving(WithFiles):
    def setUp(self):
        super().setUp()
        np.save(self.source, np.arange(10_000))
        self.one = [("a", self.source)]

    def test_numpy_reads_it(self):
        arrays = [mixed(dtype, (5, 7)) for dtype in TYPES] + [np.array(2.5), np.zeros((0, 3))]
        names = NAMES + [f"n{i}" for i in range(len(arrays))]
        arrays = [np.array(i) for i in range(len(NAMES))] + arrays
        files = [(name, self.folder / f"{i}.npy") for i, name in enumerate(names)]
        for (_, path), array in zip(files, arrays, strict=True):
            np.save(path, array)
        for compresses, method in enumerate(METHODS):
            self.assertEqual(pack(self.target, files, compresses), "")
            with np.load(self.target) as archive:
                self.assertEqual(archive.files, names)
                for name, array in zip(names, arrays, strict=True):
                    self.assertEqual(saved(archive[name]), saved(array))
                kinds = {(each.compress_type, each.date_time) for each in archive.zip.infolist()}
                self.assertEqual(kinds, {(method, (1980, 1, 1, 0, 0, 0))})

    def test_permissions_and_links(self):
        (link := self.folder / "link").symlink_to(self.target)
        self.assertEqual(pack(link, self.one), "")
        self.assertEqual(self.target.stat().st_mode, self.source.stat().st_mode)
        self.target.chmod(0o606)
        self.assertEqual(pack(link, [("b", self.source)]), "")
        self.assertEqual(stat.S_IMODE(self.target.stat().st_mode), 0o606)
        self.assertEqual(listed(self.target), ["b"])
        self.assertTrue(link.is_symlink())
        self.assert_names(pack(self.folder, self.one), self.folder, "not a regular file")

    def test_a_failure_leaves_only_the_old_file(self):
        self.assertEqual(pack(self.target, self.one), "")  # the driver starts up before files are limited
        self.target.write_bytes(b"old")
        for files, cause in [
            ([], "no array"),
            (self.one * 2, 'two arrays are named "a"'),
            ([("x" * 65532, self.source)], "the limit is 65531"),
            ([("caf\udce9", self.source)], "not text in UTF-8"),
        ]:
            self.assert_names(pack(self.target, files), self.target, cause)
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
        try:
            messages = [pack(self.target, self.one, compresses) for compresses in [False, True]]
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        for message in messages:
            self.assert_names(message, self.target, "File too large")
        self.assertEqual(self.target.read_bytes(), b"old")
        self.assertCountEqual(self.folder.iterdir(), [self.source, self.target])
