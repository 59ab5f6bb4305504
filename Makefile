PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin

.PHONY: demo test drill soak lint install lock

demo: install
	$(BIN)/cdlcca demo --port $(PORT)

test: install
	$(BIN)/pytest

drill: install
	$(BIN)/pytest -s tests/drills/faults.py

soak: install
	$(BIN)/pytest -s tests/drills/soak.py

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

.venv/installed: pyproject.toml requirements.txt requirements-dev.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: name one with PYTHON=")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements-dev.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@

# Needs uv. Pins hold names and versions only, so they work with any package index.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml --all-extras \
		-o requirements.txt
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml --all-extras \
		--group dev --constraint requirements.txt -o requirements-dev.txt
