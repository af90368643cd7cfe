"""Builds one extension for each .pyx file; the C kernels link into `fastgen._native.backend`."""

import os
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup

SOURCE = Path("src")
KERNELS = SOURCE / "fastgen" / "_native" / "kernels"
# No fused multiply-add, so that floats are the same on every instruction set.
FLAGS = ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-strict-aliasing"]
# Cython's own output sets these off.
FLAGS += ["-Wno-sign-compare", "-Wno-unused-function"]
MACROS = [
    ("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION"),
    # Kernels pass constants to inline functions, and count on their being folded away.
    ("CYTHON_INLINE", "inline __attribute__((always_inline))"),
]


def extension(path: Path) -> Extension:
    is_backend = path.name == "backend.pyx"
    return Extension(
        ".".join(path.relative_to(SOURCE).with_suffix("").parts),
        [str(file) for file in [path, *(sorted(KERNELS.glob("*.c")) if is_backend else [])]],
        depends=[str(file) for file in KERNELS.rglob("*.h" if is_backend else "*api.h")],
        include_dirs=[str(KERNELS), str(SOURCE / "fastgen" / "include"), numpy.get_include()],
        define_macros=MACROS,
        extra_compile_args=FLAGS,
    )


setup(
    ext_modules=cythonize(
        [extension(path) for path in sorted(SOURCE.rglob("*.pyx"))],
        build_dir="build/cython",
        include_path=[str(SOURCE)],
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
        },
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
