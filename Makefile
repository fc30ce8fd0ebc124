# Each target does its own set-up. Pass options on as in: make demo ARGS=--headless
PYTHON ?= python3
PROCESSES ?= 2
BIN := .venv/bin
QT_PACKAGES := $(shell cat apps/rtdecode_viewer/debian-packages.txt)

.PHONY: demo test lint setup

demo: .venv/.installed
	@scripts/system-packages $(QT_PACKAGES)
	$(BIN)/rtdecode demo $(ARGS)

test: setup
	$(BIN)/pytest --numprocesses $(PROCESSES) --dist loadgroup $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

setup: .venv/.installed-dev
	@scripts/system-packages $(QT_PACKAGES) xvfb xauth iproute2

$(BIN)/pip:
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || scripts/system-packages python3-venv
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@ .venv/.installed
