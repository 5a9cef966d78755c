# Each target does its own set-up, in .venv and build/. docs/contributing.md describes them.

PYTHON ?= python3
VENV ?= .venv
VERSIONS ?= 3.11 3.12 3.13 3.14 3.15
NEWEST ?= $(lastword $(VERSIONS))
BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH)

# Folders are listed too, so that deleting a file also rebuilds the wheel.
WHEEL_SOURCES := setup.py pyproject.toml MANIFEST.in $(shell find cgrn src_c \
	\( -name __pycache__ -o -name '*.so' -o -name _runtime -o -path src_c/tests \) -prune -o -print)
C_FILES := $(shell find src_c tests examples benchmarks -name '*.[ch]')
CYTHON_FILES := $(shell find cgrn tests examples benchmarks -name '*.pyx' -o -name '*.pxd')
C_TESTS := $(MAKE) --no-print-directory -f src_c/tests/Makefile

.PHONY: test test-python test-c test-c-all build-c fuzz sdist wheels
.PHONY: test-wheels test-oldest test-newest test-git demo tables bench api lint format clean

test: test-c test-python

# From tests/, where neither pytest nor its subprocesses can import the checkout's cgrn/.
test-python: $(VENV)/has-cgrn $(VENV)/has-group-test
	cd tests && $(BIN)/pytest $(ARGS)

test-c:
	+@$(C_TESTS) test

test-c-all:
	+@$(C_TESTS) test-all

build-c:
	+@$(C_TESTS) programs

fuzz:
	+@$(C_TESTS) fuzz VARIANT=fuzz

sdist: $(VENV)/has-group-wheels
	rm -rf dist/*.tar.gz *.egg-info
	$(BIN)/uv build --quiet --sdist

wheels: sdist $(VERSIONS:%=build/has-wheel-%)

test-wheels: wheels
	status=0; for version in $(VERSIONS); do \
	    tools/test_wheel.sh dist/*-cp$$(echo $$version | tr -d .)-*.whl $$version highest $(ARGS) \
	    || status=1; done; exit $$status

# Old libraries call what their own newer dependencies have deprecated.
test-oldest: $(VENV)/has-cgrn $(VENV)/has-group-wheels
	tools/test_wheel.sh build/wheel/*.whl $(BIN)/python lowest-direct \
	    -W ignore::DeprecationWarning $(ARGS)

# Numba would hold NumPy back, so the tests that need it are left out.
test-newest: $(VENV)/has-group-wheels
	rm -rf build/newest build/lib.* build/bdist.* *.egg-info
	$(BIN)/uv build --quiet --python $(NEWEST) --wheel --out-dir build/newest
	tools/test_wheel.sh build/newest/*.whl $(NEWEST) newest \
	    --ignore embedding --ignore estimators/test_optimizer.py $(ARGS)

# pip builds the last commit, so this also finds a file that was never added.
test-git:
	$(PYTHON) -m venv --clear build/from-git
	build/from-git/bin/pip install --quiet pytest hypothesis \
	    'cgrn[cli,grid,plot] @ git+file://localhost$(CURDIR)'
	cd tests && ../build/from-git/bin/pytest test_manual.py -k three_tasks

demo: $(VENV)/has-cgrn
	$(BIN)/python examples/demo.py

tables: $(VENV)/has-cgrn
	$(BIN)/python examples/memo_tables.py

# The links put the benchmarks on the path without the checkout's cgrn/.
bench: $(VENV)/has-cgrn $(VENV)/has-group-bench
	@mkdir -p build/bench && ln -sf $(abspath $(wildcard *benchmarks)) build/bench
	PYTHONSAFEPATH=1 PYTHONPATH=$(abspath build/bench) $(BIN)/python -m benchmarks $(ARGS)

api: $(VENV)/has-cgrn $(VENV)/has-group-lint
	$(BIN)/python tools/api_reference.py > build/api.md
	mv build/api.md docs/api.md

lint: $(VENV)/has-cgrn $(VENV)/has-group-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	tools/check_imports.sh
	$(BIN)/python tools/api_reference.py | diff docs/api.md - || { echo 'Run: make api'; false; }
	$(BIN)/cython-lint $(CYTHON_FILES)
	@$(BIN)/clang-format --dry-run --Werror $(C_FILES)

format: $(VENV)/has-group-lint
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format
	@$(BIN)/clang-format -i $(C_FILES)

clean:
	rm -rf $(VENV) build dist *.egg-info .*_cache .hypothesis tests/.hypothesis
	find . -name __pycache__ -prune -exec rm -rf {} +

$(VENV)/has-pip:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet 'pip>=25.1'
	@touch $@

$(VENV)/has-group-%: pyproject.toml $(VENV)/has-pip
	$(BIN)/python -m pip install --quiet --group $*
	@touch $@

# setuptools would put the leftovers of an earlier build into the wheel.
$(VENV)/has-cgrn: $(WHEEL_SOURCES) $(VENV)/has-pip
	rm -rf build/wheel build/lib.* build/bdist.* *.egg-info
	$(BIN)/python -m pip wheel --quiet --no-deps --wheel-dir build/wheel .
	$(BIN)/python -m pip install --quiet --no-deps --force-reinstall build/wheel/*.whl
	$(BIN)/python -m pip install --quiet "$$(echo build/wheel/*.whl)[plot]"
	@touch $@

# From the sdist, to show that it is complete. Only Linux has auditwheel.
build/has-wheel-%: $(WHEEL_SOURCES) | sdist
	rm -rf build/unrepaired dist/*-cp$(subst .,,$*)-*.whl
	$(BIN)/uv build --quiet --python $* --wheel --out-dir build/unrepaired dist/*.tar.gz
	$(BIN)/auditwheel repair --wheel-dir dist build/unrepaired/*.whl
	@touch $@

# Two pips must not write to one environment at once. The C tests still build in parallel.
.NOTPARALLEL:
