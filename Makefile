# Each target first sets up what it needs in .venv.
PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
# Without compiled bytecode, importing torch and transformers takes three times as long.
INSTALL := $(BIN)/uv pip install --python $(BIN)/python --compile-bytecode
# The tests share the cores among processes.
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1

.PHONY: demo test lint setup

demo: demo/astronaut.jpg .venv/demo-installed
	$(BIN)/oahuman reconstruct $< -o demo --overwrite

test: setup
	$(ONE_THREAD) $(BIN)/pytest --numprocesses logical --maxprocesses 4 --dist worksteal $(PYTEST_ARGS)

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

setup: .venv/dev-installed

demo/astronaut.jpg:
	mkdir -p demo
	cp src/oahuman/cli/astronaut.jpg $@

.venv/demo-installed: pyproject.toml | $(BIN)/uv
	$(INSTALL) --editable .
	touch $@

.venv/dev-installed: pyproject.toml | $(BIN)/uv
	$(INSTALL) --editable '.[dev]'
	touch $@

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
