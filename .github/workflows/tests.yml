name: tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest]
        python: ["3.11", "3.13"]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: bash .ci/run

  sanitizers:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: make sanitize fuzz

  oldest:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: make oldest
      - run: .ci/check-wheel dist/*.whl

  routines:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: sudo apt-get update && sudo apt-get install -y gcc-aarch64-linux-gnu qemu-user tcc
      - run: make routines CC=clang
      - run: make routines CC=tcc # plain C, as MSVC sees it
      - run: make routines RUN="qemu-x86_64 -cpu Nehalem" # no AVX
      - run: make routines CC="aarch64-linux-gnu-gcc -static" RUN=qemu-aarch64

  # The Windows wheel is built by clang-cl, so this is the one check of MSVC.
  msvc:
    runs-on: windows-latest
    env:
      PYTHONSAFEPATH: "1" # import the installed package, not the checkout
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: python -m pip install --upgrade pip
      - run: python -m pip install . --group test
      - run: python -m pytest -q
