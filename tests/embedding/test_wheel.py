"""Builds a wheel from the sdist, installs it, and builds the three simulators against it."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="builds from source, with cc")


def run(*command, cwd, site=None):
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    environment |= {"PYTHONPATH": str(site)} if site else {}
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A directory that holds the installed wheel, and comes first on the path."""
    work = tmp_path_factory.mktemp("wheel")
    ignored = shutil.ignore_patterns(".*", "build", "*.egg-info", "*.so")
    shutil.copytree(ROOT, work / "source", ignore=ignored)
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", work, "source", cwd=work)
    (wheel,) = work.glob("fastgen_bounds-*.whl")
    run(
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-index",
        "--target",
        "site",
        wheel,
        cwd=work,
    )
    return work / "site"


def test_the_wheel_ships_headers_and_stubs(site, tmp_path):
    include = run(
        sys.executable,
        "-c",
        "import fastgen; print(fastgen.get_include())",
        cwd=tmp_path,
        site=site,
    )
    assert Path(include.strip()) == site / "fastgen" / "include"
    package = site / "fastgen"
    assert all((package / name).exists() for name in ("capi.pxd", "include/fastgen.h", "py.typed"))
    stubs = {path.relative_to(package) for path in package.rglob("*.pyi")}
    assert stubs == {
        path.relative_to(ROOT / "src/fastgen") for path in (ROOT / "src").rglob("*.pyi")
    }


def test_the_wheel_runs_the_main_job(site, tmp_path):
    job = "analyze", "--d", "32", "--n", "1e6", "--k", "30"
    assert "Theorem 5.7" in run(
        sys.executable, site / "bin" / "fastgen", *job, cwd=tmp_path, site=site
    )


def test_the_simulators_agree_with_python(site, tmp_path):
    shutil.copytree(
        ROOT / "examples" / "embedding",
        tmp_path,
        dirs_exist_ok=True,
        ignore=shutil.ignore_patterns("build", "*.so"),
    )
    run(sys.executable, "setup.py", "build_ext", "--inplace", cwd=tmp_path, site=site)
    start, *chains = map(
        str.split, run(sys.executable, "metropolis.py", cwd=tmp_path, site=site).splitlines()
    )
    assert [chain[0] for chain in chains] == ["python", "numba", "cython", "c"]
    (risk,) = {chain[place] for chain in chains for place in (1, 3)}
    assert float(risk) > 4 * float(start[1])


@pytest.mark.parametrize(
    ("compiler", "language", "standard"), [("cc", "c", "c99"), ("c++", "c++", "c++11")]
)
def test_the_header_compiles_cleanly(site, tmp_path, compiler, language, standard):
    if not shutil.which(compiler):
        pytest.skip(f"no {compiler} here")
    flags = f"-std={standard}", "-Wall", "-Wextra", "-Werror", "-fsyntax-only"
    includes = "-I", site / "fastgen" / "include", "-isystem", sysconfig.get_path("include")
    assert not run(
        compiler,
        "-x",
        language,
        *flags,
        *includes,
        ROOT / "examples/embedding/metropolis_c.c",
        cwd=tmp_path,
    )


CHECK_BLOCKS = """
import window_c, window_cython
from fastgen import hypercube as hc

S = hc.Sample.draw(5, 300, rng=0)
truth = max(hc.risks(S[i : i + 40], 3).antipodal for i in range(261))
for module in window_c, window_cython:
    print(module.largest_risk(S.words[:, 0], 5, 3, 40) == truth)
    for bad in (S.words[:, 0], 5, 11, 40), (S.words[:, 0], 5, 3, 301), (S.words[:, 0], 2, 1, 40):
        try:
            module.largest_risk(*bad)
        except ValueError:
            print("refused")
"""


def test_the_manuals_recipe_builds_trackers_that_agree_with_python(site, tmp_path):
    page = (ROOT / "docs" / "embedding.md").read_text("utf-8")
    blocks = dict(re.findall(r"^```(\w+)\n(.*?)^```", page, re.M | re.S))
    files = {"cython": "window_cython.pyx", "c": "window_c.c", "py": "setup.py"}
    for language, name in files.items():
        (tmp_path / name).write_text(blocks[language], "utf-8")
    command = blocks["sh"].splitlines()[-1].split()
    run(sys.executable, *command[1:], cwd=tmp_path, site=site)
    printed = run(sys.executable, "-c", CHECK_BLOCKS, cwd=tmp_path, site=site)
    assert printed.split() == 2 * ["True", "refused", "refused", "refused"]
