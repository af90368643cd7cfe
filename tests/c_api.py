"""Calls the capsule's table through ctypes, with the signatures that fastgen.h declares."""

import ctypes
import re
from pathlib import Path

import numpy as np

import fastgen
from fastgen import capi

HEADER = re.sub(
    r"/\*.*?\*/", "", Path(fastgen.get_include(), "fastgen.h").read_text("utf-8"), flags=re.S
)
STATUS = {name: int(value) for name, value in re.findall(r"FASTGEN_(\w+) = (\d+)", HEADER)}
# (result, name, parameters) in the table's order.
FIELDS = [
    (result, name, " ".join(parameters.split()))
    for result, name, parameters in re.findall(r"(\w+) \(\*(\w+)\)\((.*?)\);", HEADER, re.S)
]


def capsule_pointer(capsule, name):
    kind = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    return kind(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, name)


ADDRESSES = list(
    (ctypes.c_void_p * len(FIELDS)).from_address(capsule_pointer(capi.table, b"fastgen.capi.table"))
)


def call(name, *arguments):
    """Arrays go by address. Every parameter is a word."""
    address = ADDRESSES[[field[1] for field in FIELDS].index(name)]
    words = [a.ctypes.data if isinstance(a, np.ndarray) else int(a) for a in arguments]
    return ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_uint64] * len(words))(address)(*words)


def result(name, *arguments, dtype, count):
    out = np.empty(count, dtype)
    assert call(name, *arguments, out) == STATUS["OK"]
    return out.tolist()
