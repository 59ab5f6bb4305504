PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin

.PHONY: demo install test test-lowest lint drill soak bench lock

demo: install
	$(BIN)/cdlcca demo --port $(PORT)

install: .venv/installed

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# The quick tests, on the lowest versions that pyproject.toml allows. Old libraries warn about each other.
QUICK ?= tests/released tests/files tests/store tests/python/test_inputs.py tests/service/test_connections.py \
	"tests/trainer/test_cluster.py::test_fewer_users_than_workers_are_enough[sqlite]" \
	--ignore tests/files/test_commands.py --ignore tests/store/test_database.py
test-lowest: .venv-lowest/installed
	NUMBA_CACHE_DIR=$(CURDIR)/.venv-lowest/kernels \
		.venv-lowest/bin/pytest --numprocesses 2 --dist loadfile --override-ini filterwarnings=ignore $(QUICK)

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

.venv/installed: pyproject.toml requirements-dev.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: name one with PYTHON=" or 0)'
	@echo "Installing into .venv, which takes a minute or two."
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements-dev.txt --editable ".[evaluate]"
	@touch $@

.venv/installed-%: requirements-%.txt .venv/installed
	$(BIN)/pip install --quiet --requirement $<
	@touch $@

.venv-lowest/installed: pyproject.toml requirements-lowest.txt
	$(PYTHON) -m venv --clear .venv-lowest
	.venv-lowest/bin/pip install --quiet --no-deps --requirement requirements-lowest.txt --editable .
	@touch $@

# Needs uv. Pins hold names and versions only, so they work with any package index.
PIN := uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --no-header --no-annotate
lock:
	$(PIN) --extra dask --extra s3 -o requirements.txt
	$(PIN) --all-extras --group dev --constraint requirements.txt -o requirements-dev.txt
	$(PIN) --all-extras --group dev --group bench --constraint requirements-dev.txt -o requirements-bench.txt
	$(PIN) --all-extras --group quick-tests --resolution lowest-direct -o requirements-lowest.txt
