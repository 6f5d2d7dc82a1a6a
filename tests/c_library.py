"""For tests of the C library: builds it for this computer, and calls it from Python."""

import ctypes
import shutil
import tempfile
from ctypes import POINTER, c_char_p, c_float, c_int32, c_size_t, c_uint8, c_void_p
from enum import IntEnum
from functools import cache
from pathlib import Path
from re import findall

import numpy as np

from coordinator.fleet.programs import Unavailable
from coordinator.model.format import storage
from coordinator.model.format.c import library_folder
from tests.interpreters import finished

FOLDER = library_folder()
SOURCE = FOLDER / "leafcast.c"
VECTORS = Path(__file__).parent / "vectors"
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Werror"]
NOT_GIVEN = -(2**31)
Status = IntEnum(
    "Status",
    {
        name: int(value)
        for name, value in findall(r"LEAFCAST_(\w+) = (\d+)", (FOLDER / "leafcast.h").read_text())
    },
)


class Refused(Exception):
    def __init__(self, status):
        super().__init__(Status(status).name)
        self.status = Status(status)


def check(status):
    if status:
        raise Refused(status)


def tool(name):
    if not (path := shutil.which(name)):
        raise Unavailable(f"{name} is not on PATH")
    return path


@cache
def frozen(name):
    return storage.load(VECTORS / f"{name}.leafcast")


def assert_close(found, expected, unit):
    """To a float's precision. An exact field has 16 bits more than the expert's unit."""
    found, expected = np.array(found), np.array(expected, float)
    slack = 2e-6 * np.abs(expected).max(-1, keepdims=True) + unit / 2**14
    np.testing.assert_array_less(np.abs(found - expected) / slack, 1)


def in_float32(table, model):
    """C takes numbers as floats, so the host must be asked for the same ones."""
    numeric = [name for name, is_number in model.covariate_kinds.items() if is_number]
    return table.astype(dict.fromkeys(numeric, "float32")).astype(dict.fromkeys(numeric, float))


def spelt_out(lat_e6, lon_e6, minute_of_week=None, covariates=(), site=None, day=None, street=None):
    """The arguments of Expert.predict as those of C: four numbers, two texts, and the values."""
    numbers = [NOT_GIVEN if each is None else each for each in (minute_of_week, day)]
    texts = [None if each is None else each.encode() for each in (street, site)]
    values = [
        (each.encode(), 0, False) if isinstance(each, str) else (None, each or 0, each is not None)
        for each in covariates
    ]
    return [lat_e6, lon_e6, *numbers], texts, values


class _Value(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("number", c_float), ("is_number", c_uint8))


class _Query(ctypes.Structure):
    _fields_ = (
        ("numbers", c_int32 * 4),
        ("street", c_char_p),
        ("site", c_char_p),
        ("covariates", POINTER(_Value)),
        ("covariate_count", c_size_t),
    )


class _Stored(ctypes.Structure):
    _fields_ = (("bytes", c_char_p), ("size", c_size_t), ("leaf", c_int32))


@cache
def loaded(exact=True):
    with tempfile.TemporaryDirectory() as folder:
        options = ["-std=c99", "-O1", "-shared", "-fPIC", f"-DLEAFCAST_EXACT={exact:d}"]
        finished([tool("gcc"), *options, SOURCE, "-lm", "-o", "leafcast.so"], folder)
        library = ctypes.CDLL(Path(folder) / "leafcast.so")
    library.leafcast_find.restype = POINTER(_Stored)
    return library


def finder(blobs):
    """A function from a position to its leaf, or -1."""
    stored = (_Stored * len(blobs))(*((blob, len(blob), leaf) for leaf, blob in enumerate(blobs)))

    def find(lat_e6, lon_e6):
        found = loaded().leafcast_find(stored, c_size_t(len(blobs)), lat_e6, lon_e6)
        return found.contents.leaf if found else -1

    return find


class CExpert:
    """Like edge.Expert."""

    def __init__(self, blob, exact=True):
        self._library, self._state = loaded(exact), (c_void_p * 16)()
        self.open(blob)

    def open(self, blob):
        self._blob = bytes(blob)
        check(self._library.leafcast_open(self._state, self._blob, c_size_t(len(blob))))

    def predict(self, *arguments, **named):
        numbers, texts, values = spelt_out(*arguments, **named)
        query = _Query(tuple(numbers), *texts, (_Value * len(values))(*values), len(values))
        answer = (c_float * 3)()
        check(self._library.leafcast_predict(self._state, ctypes.byref(query), answer))
        return tuple(answer)
