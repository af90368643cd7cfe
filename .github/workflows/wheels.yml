# Builds and tests wheels with cibuildwheel, whose settings are in pyproject.toml.
# actionlint checks this file, but it has not been run.
name: Wheels

on:
  workflow_dispatch:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  wheels:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      # Zig is the Clang that compiles the Windows wheels.
      - if: runner.os == 'Windows'
        shell: bash
        run: |
          python -m pip install ziglang
          python -c "import ziglang; print(ziglang.__path__[0])" >> "$GITHUB_PATH"
      - run: python -m pip install "cibuildwheel>=3.1"
      - run: python -m cibuildwheel --output-dir dist
      - uses: actions/upload-artifact@v4
        with:
          name: wheels-${{ matrix.os }}
          path: dist/*.whl
