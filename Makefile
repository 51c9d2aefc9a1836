# Each target makes the virtual environment and builds the kernels if it needs to.
PYTHON ?= python3
BIN := .venv/bin
SOURCES := setup.py pyproject.toml $(wildcard src_c/* fastmaxent/_kernels/*.pyx fastmaxent/_kernels/*.pxd)

.PHONY: demo test lint docs sanitized-build sanitize fuzz routines dist oldest benchmark race clean
.PRECIOUS: .venv/with-%

demo: .venv/built
	$(BIN)/python examples/demo.py

test: .venv/with-test
	$(BIN)/python -m pytest -q

lint: .venv/with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(BIN):$$PATH" cython-lint fastmaxent/_kernels/*.pyx fastmaxent/_kernels/*.pxd
	$(BIN)/mypy

docs: .venv/with-docs
	$(BIN)/mkdocs build

# A second copy of the package, under GCC's address and undefined-behaviour sanitizers. The address
# sanitizer must load first, and find the C++ library that SciPy and others throw exceptions with.
SANITIZED = LD_PRELOAD="$$(gcc -print-file-name=libasan.so) $$(gcc -print-file-name=libstdc++.so.6)" \
	ASAN_OPTIONS=detect_leaks=0 PYTHONMALLOC=malloc PYTHONSAFEPATH=1 PYTHONPATH="$(CURDIR)/build/asan"
sanitized-build: .venv/with-test
	$(BIN)/python -m pip install -q --upgrade setuptools Cython
	CC=gcc CFLAGS="-fsanitize=address,undefined -fno-sanitize-recover=all" FASTMAXENT_CFLAGS="-O1 -g1" \
		$(BIN)/python setup.py -q build --build-base build/asan-objects --build-lib build/asan

sanitize: sanitized-build
	$(SANITIZED) $(BIN)/python -m pytest -q --capture=sys

FUZZ_SECONDS ?= 60
fuzz: sanitized-build
	$(SANITIZED) $(BIN)/python tests/fuzz.py $(FUZZ_SECONDS)

# Checks src_c alone, under any compiler: make routines CC="aarch64-linux-gnu-gcc -static" RUN=qemu-aarch64
routines:
	mkdir -p build
	$(CC) -O3 -std=gnu11 -Wall -Werror -Isrc_c src_c/*.c tests/routines.c -lm -o build/routines
	$(RUN) build/routines

# The sdist, and a wheel built from it.
dist: .venv/with-release
	rm -rf dist
	$(BIN)/python -m build
	$(BIN)/abi3audit --strict dist/*.whl

# The tests, on that wheel and the oldest dependencies and extras that pyproject.toml allows.
# Every other package is of their time, as the latest ones refuse them or warn about them.
oldest: dist
	$(BIN)/uv venv -q -p $(BIN)/python --clear build/oldest
	$(BIN)/uv pip compile -q -p build/oldest --resolution lowest-direct --no-deps --all-extras \
		pyproject.toml | tee build/oldest/pins.txt
	$(BIN)/uv pip install -q -p build/oldest -c build/oldest/pins.txt --exclude-newer 2025-07-01 \
		--group test dist/*.whl
	PYTHONSAFEPATH=1 build/oldest/bin/python -m pytest -q

benchmark: .venv/with-benchmark
	$(BIN)/python -m pytest benchmarks

race: .venv/with-benchmark
	$(BIN)/python -m benchmarks.race

clean:
	rm -rf .venv build dist *.egg-info fastmaxent/_kernels/*.so

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/built: $(SOURCES) | $(BIN)/python
	$(BIN)/python -m pip install -q --upgrade pip
	$(BIN)/python -m pip install -q -e .
	touch $@

.venv/with-%: .venv/built
	$(BIN)/python -m pip install -q --group $*
	touch $@
