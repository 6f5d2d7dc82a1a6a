PYTHON ?= python3
BIN := .venv/bin
UV := $(BIN)/uv --quiet
PYTEST := pytest -n auto --maxprocesses 4
# Narrows `lowest` and `newest`, as in `make lowest TESTS=tests/edge`.
TESTS ?=

# A new environment for the target, on this Python from conda-forge.
environment = python=$$($(BIN)/python -c 'from coordinator.fleet.programs import installed; \
	print(installed("python$(1)", "python=$(1)"))') && $(UV) venv --clear --python "$$python" .venv/$@

.PHONY: demo test slow plain lowest newest check reference clean

demo: .venv/.installed
	$(BIN)/leafcast demo

test: .venv/.installed-dev
	$(BIN)/$(PYTEST)

slow: .venv/.installed-dev
	$(BIN)/$(PYTEST) -m slow

# A built wheel, with no extras.
plain: .venv/.installed-dev
	$(BIN)/pytest -m slow tests/test_plain_install.py

# The oldest Python, with each dependency at its floor. The tests' own tools stay new.
lowest: .venv/.installed-dev
	$(call environment,3.11)
	$(UV) pip compile pyproject.toml --python .venv/$@ --extra all --no-deps \
		--resolution lowest-direct --output-file .venv/$@/floors.txt
	$(UV) pip install --python .venv/$@ --constraints .venv/$@/floors.txt --editable '.[all,test]'
	.venv/$@/bin/$(PYTEST) $(TESTS)

# The newest of everything. `solar` is left out, as it needs h5py, which has no wheel for 3.15.
newest: .venv/.installed-dev
	$(call environment,3.15)
	$(UV) pip install --python .venv/$@ --editable '.[dask,serve,test]'
	.venv/$@/bin/$(PYTEST) --ignore tests/sim/test_power.py $(TESTS)

check: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --platform win32 -p coordinator -p leafcast -p sim
	$(BIN)/lint-imports

reference: .venv/.installed
	$(BIN)/python docs/reference/generate.py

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
