# Each target does its own set-up. Pass options on as in: make demo ARGS=--headless
PYTHON ?= python3
PROCESSES ?= 2
BIN := .venv/bin
QT_PACKAGES := $(shell cat apps/rtdecode_viewer/debian-packages.txt)

# Without bytecode, each process that the tests start would parse all that it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint setup

demo: .venv/.installed
	@scripts/system-packages $(QT_PACKAGES)
	$(BIN)/rtdecode compile
	$(BIN)/rtdecode demo $(ARGS)

test: setup
	$(BIN)/pytest --numprocesses $(PROCESSES) --dist loadfile --no-loadscope-reorder $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

setup: .venv/.installed-dev
	@scripts/system-packages $(QT_PACKAGES) xvfb xauth iproute2
	$(BIN)/rtdecode compile

$(BIN)/pip:
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || scripts/system-packages python3-venv
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

# uv is several times quicker. It does not read pip's settings, so pip takes over if it fails.
.venv/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet 'uv>=0.14'
	$(BIN)/uv --quiet --system-certs pip install --python $(BIN)/python --editable '.[dev]' || \
		$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@ .venv/.installed
