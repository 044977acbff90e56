# Each target does all of its own set-up. See docs/building.md.
PYTHON ?= python3
VENV := $(CURDIR)/.venv
PACKAGES := build-essential cmake ninja-build pkg-config python3-venv \
            libjansson-dev libmpfr-dev libzstd-dev liblz4-dev zlib1g-dev libdeflate-dev libelf-dev libdw-dev \
            libcmocka-dev uthash-dev libzip-dev libfast-float-dev
# Ubuntu has chromium only as a snap, so there the browser's tests are skipped unless one is installed.
BROWSER := $(if $(shell grep -sx ID=debian /etc/os-release),chromium)
FORTRAN = gfortran gcc-$(shell gcc -dumpversion)-offload-nvptx
INPUTS := pyproject.toml CMakeLists.txt tools/bundle_libraries.py \
          $(shell find src include fortran python -name __pycache__ -prune -o -print)
# The tests' .cu files stand for users' programs, whose lines the tests count.
C_FILES = $(shell find src include fortran tests tools bench -name '*.[ch]') \
          $(shell find src include tools bench -name '*.cu' -o -name '*.cuh' -o -name '*.cpp')

export VIRTUAL_ENV := $(VENV)
PIP := .venv/bin/python -m pip --quiet --disable-pip-version-check
WITH_TESTS := -GNinja -DSAMEBITS_COMMAND=ON -DSAMEBITS_TESTS=ON
ACTIVE = PATH="$(VENV)/bin:$$(echo "$(VENV)"/lib/python3*/site-packages/nvidia/cu13/bin):$$PATH"

.PHONY: all demo wheel test sanitize lint bench clean packages
.NOTPARALLEL:

all: .venv/.installed

demo: all
	.venv/bin/samebits why examples/variance.py

wheel: .venv/.wheel

test: all $(if $(shell command -v dpkg-query),wheel)
	@tools/install-packages $(BROWSER) $(FORTRAN) git groff-base openmpi-bin libopenmpi-dev
	cmake -B build/tests $(WITH_TESTS) && cmake --build build/tests
	ctest --test-dir build/tests -j $$(nproc) --output-on-failure
	$(ACTIVE) pytest --numprocesses=auto --maxprocesses=8

sanitize: .venv/.ready
	cmake -B build/sanitize $(WITH_TESTS) -DSAMEBITS_SANITIZE=ON && cmake --build build/sanitize
	ctest --test-dir build/sanitize -j $$(nproc) --output-on-failure

lint: .venv/.ready
	@tools/install-packages clang-format clang-tidy
	@clang-format --dry-run --Werror $(C_FILES)
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	cmake -B build/tests $(WITH_TESTS) && cmake --build build/tests
	run-clang-tidy -quiet -p build/tests -j $$(nproc) '/(src|tests)/.*\.c$$' > build/tidy.log 2>&1 || \
	    { grep -A3 -E 'error:|not found' build/tidy.log; false; }

bench: all
	@tools/install-packages numdiff libqd-dev
	$(PIP) install xsum
	$(ACTIVE) python bench/run.py
	$(ACTIVE) python bench/diff.py
	$(ACTIVE) python bench/cpu_totals.py
	$(CC) -O2 -D_GNU_SOURCE -Iinclude bench/math_host.c .venv/lib/libsamebits.a -lm -o build/math_host && build/math_host

clean:
	rm -rf build dist .venv

packages:
	@tools/install-packages $(PACKAGES)

.venv/.ready: requirements.txt | packages
	$(PYTHON) -m venv .venv
	$(PIP) install -r requirements.txt \
	    $(if $(shell nvcc --version 2>&1 | grep 'release 13\.0,'),,'cuda-toolkit[nvcc]==13.0.*')
	@touch $@

.venv/.installed: .venv/.ready $(INPUTS)
	@echo "Building samebits; the first time takes a minute or two."
	@rm -rf build/plain
	@$(ACTIVE) $(PIP) wheel --no-build-isolation --no-deps --config-settings=build-dir=build/package -w build/plain .
	@$(PIP) install --no-deps --force-reinstall build/plain/*.whl
	@touch $@

.venv/.wheel: .venv/.installed tools/release_wheel.py
	@rm -f dist/samebits-*.whl
	.venv/bin/python tools/release_wheel.py build/plain/*.whl dist
	@touch $@
