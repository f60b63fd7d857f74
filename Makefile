PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
REFERENCE ?= $(wildcard ../shared/reference/gen_unboxing.py)
SELECTIONS ?= $(or $(wildcard ../shared/workloads/production.yaml),yaml/example_selection.yaml)
TESTS ?= tests
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
PYTEST := $(BIN)/python -m pytest -n 2 --dist loadfile --no-loadscope-reorder

# Most packages are installed without byte code, so Python must be free to write what it needs.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run check test lint coverage golden bench pytorch-check compiler clean

run: $(VENV)/.installed
	$(BIN)/python -m codegen.gen_unboxing -s yaml --select yaml/example_selection.yaml -d build/ATen
	@ls build/ATen/*

check: lint
	$(PYTEST) tests/unit tests/golden

test: compiler lint $(VENV)/.installed-for-tests
	$(PYTEST) $(TESTS)

lint: $(VENV)/.installed-for-checks
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

coverage: compiler $(VENV)/.installed-for-tests
	$(PYTEST) --cov=codegen --cov-report=term-missing:skip-covered $(TESTS)

golden: $(VENV)/.installed-for-checks
	REFRESH_GOLDEN=1 $(BIN)/python -m pytest tests/golden

bench: compiler $(VENV)/.installed-for-tests
	$(PIP) -e '.[bench]'
	$(BIN)/python -m benchmarks $(if $(REFERENCE),--reference "$(REFERENCE)") \
	    --selections $(SELECTIONS) $(BENCH_FLAGS)

pytorch-check: $(VENV)/.installed-for-tests
	$(BIN)/python -m tests.pytorch_build

compiler:
	@command -v g++ >/dev/null || { echo "The tests need g++ (Debian: apt-get install g++)." >&2; exit 1; }

clean:
	rm -rf build/*

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml codegen/version.py | $(BIN)/python
	$(PIP) -e .
	touch $@

$(VENV)/.installed-for-checks: pyproject.toml codegen/version.py | $(BIN)/python
	$(PIP) --no-compile -e '.[check]'
	touch $(VENV)/.installed $@

# torch goes first and alone, so that no other package picks a different build of it.
# ExecuTorch's Cortex-M passes import tosa-tools and do not use it. Its own needs would pin numpy.
$(VENV)/.installed-for-tests: $(VENV)/.installed-for-checks
	$(PIP) torch==2.13.0
	$(PIP) --no-compile -e '.[check,test]'
	$(PIP) --no-deps tosa-tools==2026.5.0
	touch $@
