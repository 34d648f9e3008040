PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: quickstart test lint

quickstart: .venv/.installed
	$(BIN)/mendgym train quickstart $(ARGS)

test: .venv/.installed-dev .venv/openenv/.installed
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "mendgym needs Python 3.11 or newer: set PYTHON=")'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[dev]'
	touch $@ .venv/.installed

# A peer that the tests play against. Its hundred dependencies stay apart from ours.
.venv/openenv/.installed: | .venv/.installed-dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/openenv
	$(BIN)/uv pip install --quiet --python .venv/openenv openenv==0.10.0
	touch $@
