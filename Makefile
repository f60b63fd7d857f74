PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
REFERENCE ?= ../shared/reference/gen_unboxing.py
SELECTIONS ?= ../shared/workloads/production.yaml
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: run test lint golden bench compiler clean

run: $(VENV)/.installed
	$(BIN)/python -m codegen.gen_unboxing -s yaml --select yaml/example_selection.yaml -d build/ATen
	@ls build/ATen/*

test: compiler lint
	$(BIN)/python -m pytest -n 2 --dist loadfile

lint: $(VENV)/.installed-for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

golden: $(VENV)/.installed-for-tests
	REFRESH_GOLDEN=1 $(BIN)/python -m pytest tests/golden

bench: compiler $(VENV)/.installed-for-tests
	$(BIN)/python -m benchmarks --reference "$(REFERENCE)" --selections $(SELECTIONS) $(BENCH_FLAGS)

compiler:
	@command -v g++ >/dev/null || { echo "The tests need g++ (Debian: apt-get install g++)." >&2; exit 1; }

clean:
	rm -rf build/*

$(VENV)/.installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(PIP) -e .
	touch $@

# torch goes first and alone, so that no other package picks a different build of it.
$(VENV)/.installed-for-tests: $(VENV)/.installed
	$(PIP) torch==2.13.0
	$(PIP) -e '.[test]'
	touch $@
