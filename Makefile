PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin

.PHONY: demo install test lint drill soak bench lock

demo: install
	$(BIN)/cdlcca demo --port $(PORT)

install: .venv/installed

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

drill: .venv/installed-dev
	$(BIN)/pytest -s tests/drills/faults.py

soak: .venv/installed-dev
	$(BIN)/pytest -s tests/drills/soak.py

# For example: make bench ARGS="train serve --size 0.1"
bench: .venv/installed-bench
	$(BIN)/python -m benchmarks $(ARGS)

.venv/installed: pyproject.toml requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: name one with PYTHON=" or 0)'
	@echo "Installing into .venv, which takes a minute or two."
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.txt --editable .
	@touch $@

.venv/installed-%: requirements-%.txt .venv/installed
	$(BIN)/pip install --quiet --requirement $<
	@touch $@

# Needs uv. Pins hold names and versions only, so they work with any package index.
PIN := uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate
lock:
	$(PIN) -o requirements.txt
	$(PIN) --group dev --constraint requirements.txt -o requirements-dev.txt
	$(PIN) --group dev --group bench --constraint requirements-dev.txt -o requirements-bench.txt
