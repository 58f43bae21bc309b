PYTHON ?= python3
BIN = .venv/bin
PORT ?= 8000

.PHONY: run test install check eslint drill bench pins

run: .venv/installed
	$(BIN)/python manage.py serve --demo --port $(PORT)

test: install
	$(BIN)/pytest -q --numprocesses auto --maxprocesses 4 $(ARGS)

install: .venv/installed-dev

check: export SUPPORT_AGENT_HOME = .data
check: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python manage.py makemigrations --check --dry-run --demo

# Needs Node.js 26. No other target does.
eslint: node_modules/.package-lock.json
	npm run --silent lint

# These two start a PostgreSQL and a Redis of their own, so both must be installed.
drill: install
	$(BIN)/python -m benchmarks.drill $(ARGS)

bench: .venv-bench/installed
	.venv-bench/bin/python -m benchmarks.speed $(ARGS)

# Needs uv.
PIN = uv pip compile pyproject.toml --universal --python-version 3.15 --no-header --no-annotate --quiet
pins:
	$(PIN) -o requirements.txt
	$(PIN) --extra dev -c requirements.txt -o requirements-dev.txt
	$(PIN) --extra bench -c requirements.txt -o benchmarks/requirements.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15) and "Python 3.15 or later is needed.")'
	$(PYTHON) -m venv .venv

.venv/installed: requirements.txt | $(BIN)/python
	@echo "Installing. This takes about a minute, once."
	$(BIN)/python -m pip install --quiet --no-deps -r $<
	@touch $@

.venv/installed-dev: requirements-dev.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-deps -r $<
	@touch .venv/installed $@

.venv-bench/installed: benchmarks/requirements.txt
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/python -m pip install --quiet --no-deps -r $<
	@touch $@

node_modules/.package-lock.json: package-lock.json
	npm ci --no-audit --no-fund
