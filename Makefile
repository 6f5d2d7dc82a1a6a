PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test slow check clean

demo: .venv/.installed
	$(BIN)/leafcast demo

test: .venv/.installed-dev
	$(BIN)/pytest -n auto --maxprocesses 4

slow: .venv/.installed-dev
	$(BIN)/pytest -n auto --maxprocesses 4 -m slow

check: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

clean:
	rm -rf .venv demo

$(BIN)/python:
	$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Leafcast needs Python 3.11 or later; name one with PYTHON=")'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/.installed
