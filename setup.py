"""Builds one extension for each .pyx file; the C kernels link into `fastgen._native.backend`."""

import os
import sys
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
BUILD = {"parallel": os.cpu_count()}

if sys.platform == "win32":
    if not os.environ.get("CC"):
        sys.exit(
            "fastgen cannot be built with MSVC, which lacks the vector extensions that its kernels "
            "use. Install a Windows wheel made by `make wheels` on Linux, or set CC to a Clang "
            "that targets x86_64-windows-gnu. MinGW's GCC misaligns AVX values, and will not do."
        )
    BUILD["compiler"] = "mingw32"  # setuptools' name for any compiler with GCC's options.
    MACROS.append(("MS_WIN64", ""))


def extension(path: Path) -> Extension:
    is_backend = path.name == "backend.pyx"
    headers = [KERNELS / "portability.h", *KERNELS.rglob("*.h" if is_backend else "*api.h")]
    return Extension(
        ".".join(path.relative_to(SOURCE).with_suffix("").parts),
        [str(file) for file in [path, *(sorted(KERNELS.glob("*.c")) if is_backend else [])]],
        depends=[str(file) for file in headers],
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
            "freethreading_compatible": True,
        },
    ),
    options={"build_ext": BUILD},
)
