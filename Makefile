PYTHON ?= python3
BIN = .venv/bin

.PHONY: demo test lint setup

demo: setup
	$(BIN)/assembler assemble item_pools/school_maths/blueprint.toml

test: setup
	$(BIN)/python -m pytest -n 2 --dist loadgroup -q

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c constraints.txt -e '.[service,cluster,dev]'
	touch $@
