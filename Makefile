# Each target does all of its own set-up. See docs/installing.md.
PYTHON ?= python3
VENV := $(CURDIR)/.venv
PACKAGES := build-essential cmake ninja-build pkg-config python3-venv \
            libjansson-dev libmpfr-dev libzstd-dev liblz4-dev zlib1g-dev libdeflate-dev libelf-dev libdw-dev \
            libcmocka-dev uthash-dev libzip-dev libfast-float-dev
# Ubuntu has chromium only as a snap, so there the browser's tests are skipped unless one is installed.
BROWSER := $(if $(shell grep -sx ID=debian /etc/os-release),chromium)
FORTRAN = gfortran gcc-$(shell gcc -dumpversion)-offload-nvptx
INPUTS := pyproject.toml CMakeLists.txt tools/bundle_libraries.py \
          $(shell find src libsamebits python -name __pycache__ -prune -o -print)
# The tests' .cu files stand for users' programs, whose lines the tests count.
C_FILES = $(shell find src libsamebits tests tools bench -name '*.[ch]') \
          $(shell find src libsamebits tools bench -name '*.cu' -o -name '*.cuh' -o -name '*.cpp')

export VIRTUAL_ENV := $(VENV)
PIP_MODULE := -m pip --quiet --disable-pip-version-check
PIP := .venv/bin/python $(PIP_MODULE)
REQUIREMENTS = -r requirements.txt \
               $(if $(shell nvcc --version 2>&1 | grep 'release 13\.0,'),,'cuda-toolkit[nvcc]==13.0.*')
WITH_TESTS := -GNinja -DSAMEBITS_COMMAND=ON -DSAMEBITS_TESTS=ON
ACTIVE = PATH="$$VIRTUAL_ENV/bin:$$(echo "$$VIRTUAL_ENV"/lib/python3*/site-packages/nvidia/cu13/bin):$$PATH"
PYTEST := pytest --numprocesses=auto --maxprocesses=8 --dist=worksteal --durations=10

.PHONY: all demo wheel test test-frameworks sanitize lint bench clean packages
.NOTPARALLEL:

all: .venv/.installed

demo: all
	.venv/bin/samebits why examples/variance.py

wheel: .venv/.wheel

test: all $(if $(shell command -v dpkg-query),wheel)
	@tools/install-packages $(BROWSER) $(FORTRAN) git groff-base openmpi-bin libopenmpi-dev
	cmake -B build/tests $(WITH_TESTS) && cmake --build build/tests
	ctest --test-dir build/tests -j $$(nproc) --output-on-failure
	$(ACTIVE) $(PYTEST)

# The tests that need PyTorch, numba-cuda-mlir or CUDA 12, which are large and so have environments of their own.
# Only the modules that the tests import are compiled to bytecode, on first use.
test-frameworks: all build/frameworks/.ready build/cuda-12/.ready build/nvcc-12/.ready
	build/frameworks/bin/python $(PIP_MODULE) install --no-deps --force-reinstall build/plain/*.whl
	export VIRTUAL_ENV="$(CURDIR)/build/frameworks" && \
	    $(ACTIVE) SAMEBITS=build/frameworks/bin/samebits PYTHONDONTWRITEBYTECODE= $(PYTEST) -m frameworks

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
	$(ACTIVE) python bench/slips.py
	$(ACTIVE) python bench/slips.py --costs
	$(ACTIVE) python bench/diff.py
	$(ACTIVE) python bench/cpu_totals.py
	$(CC) -O2 -D_GNU_SOURCE -Ilibsamebits/include bench/math_host.c .venv/lib/libsamebits.a -lm -o build/math_host && build/math_host

clean:
	rm -rf build dist .venv

packages:
	@tools/install-packages $(PACKAGES)

.venv/.ready: requirements.txt | packages
	$(PYTHON) -m venv .venv
	$(PIP) install $(REQUIREMENTS)
	@touch $@

# PyTorch comes first, since it pins a release of cuda-toolkit that an older pip cannot backtrack to.
build/frameworks/.ready: requirements.txt tests/frameworks/requirements.txt | packages
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python $(PIP_MODULE) install --no-compile -r tests/frameworks/requirements.txt
	$(@D)/bin/python $(PIP_MODULE) install --no-compile $(REQUIREMENTS)
	@touch $@

build/cuda-12/.ready: tests/frameworks/requirements-cuda-12.txt | packages
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python $(PIP_MODULE) install --no-compile -r $<
	@touch $@

# The wheels of CUDA 12 have ptxas but no nvcc.
build/nvcc-12/.ready: | build/frameworks/.ready
	build/frameworks/bin/python tools/install_conda.py $(@D) 'cuda-nvcc-impl=12.9' 'cuda-cudart-static=12.9'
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
