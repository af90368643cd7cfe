"""Compiled users depend on these. A new version may append to the snapshot, and change nothing."""

import ctypes
import re
from pathlib import Path

from c_api import ADDRESSES, FIELDS, HEADER, STATUS, call, capsule_pointer

import fastgen
from fastgen import capi


def cython_signature(capsule):
    kind = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)
    return kind(("PyCapsule_GetName", ctypes.pythonapi))(capsule)


def surface():
    lines = [
        f"version {call('api_version')}",
        *(f"{name} = {value}" for name, value in STATUS.items()),
    ]
    for result, name, parameters in FIELDS:
        lines.append(f"{result} {name}({parameters})")
        lines.append(
            f"    cython: {cython_signature(capi.__pyx_capi__[f'fastgen_{name}']).decode()}"
        )
    return lines


def test_the_surface_matches_its_snapshot():
    assert surface() == Path(__file__).with_name("signatures.txt").read_text("utf-8").splitlines()


def test_the_table_holds_the_cython_functions_in_the_headers_order():
    capsules = [capi.__pyx_capi__[f"fastgen_{name}"] for _, name, _ in FIELDS]
    assert len(capsules) == len(capi.__pyx_capi__)
    assert [capsule_pointer(each, cython_signature(each)) for each in capsules] == ADDRESSES


def test_cython_and_c_agree_on_constants():
    declared = Path(fastgen.__file__).with_name("_status.pxd").read_text("utf-8")
    assert {
        name: int(value) for name, value in re.findall(r"FASTGEN_(\w+) = (\d+)", declared)
    } == STATUS
    assert f"#define FASTGEN_API_VERSION {call('api_version')}\n" in HEADER


def test_every_function_is_tested():
    tests = Path(__file__).with_name("test_c_api.py").read_text("utf-8")
    assert [name for _, name, _ in FIELDS[1:] if f'"{name}"' not in tests] == []
