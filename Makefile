# Each target makes the virtual environment and builds the kernels if it needs to.
PYTHON ?= python3
BIN := .venv/bin
SOURCES := setup.py pyproject.toml $(wildcard src_c/* fastmaxent/_kernels/*.pyx fastmaxent/_kernels/*.pxd)

.PHONY: demo test lint fuzz benchmark race clean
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

# Builds a second copy of the package with AddressSanitizer, and needs GCC.
FUZZ_SECONDS ?= 60
fuzz: .venv/with-test
	$(BIN)/python -m pip install -q setuptools Cython
	CC=gcc CFLAGS="-fsanitize=address,undefined -fno-sanitize-recover=all" \
		$(BIN)/python setup.py -q build --build-base build/asan-objects --build-lib build/asan
	LD_PRELOAD=$$(gcc -print-file-name=libasan.so) ASAN_OPTIONS=detect_leaks=0 \
		PYTHONMALLOC=malloc PYTHONPATH=build/asan $(BIN)/python tests/fuzz.py $(FUZZ_SECONDS)

benchmark: .venv/with-benchmark
	$(BIN)/python -m pytest benchmarks

race: .venv/with-benchmark
	$(BIN)/python -m benchmarks.race

clean:
	rm -rf .venv build *.egg-info fastmaxent/_kernels/*.so

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/built: $(SOURCES) | $(BIN)/python
	$(BIN)/python -m pip install -q --upgrade pip
	$(BIN)/python -m pip install -q -e .
	touch $@

.venv/with-%: .venv/built
	$(BIN)/python -m pip install -q --group $*
	touch $@
