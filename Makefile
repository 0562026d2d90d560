PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint envs/constraints.txt --editable
SOURCES := pyproject.toml envs/constraints.txt

.PHONY: run test lint benchmark reference

run: $(VENV)/installed
	$(BIN)/snakemake --cores all

test: $(VENV)/installed-dev
	$(BIN)/pytest

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	PATH="$(BIN):$$PATH" snakefmt --check Snakefile workflow/rules
	$(BIN)/snakemake --lint

# DATA holds the folders compass/ and west-torax/.
benchmark: $(VENV)/installed-dev .venv-peers/installed
	$(BIN)/python benchmarks/speed.py --data $(DATA) --peers .venv-peers/bin/python

reference: $(VENV)/installed
	$(BIN)/python -m shotflow.reference > docs/config.md

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: $(SOURCES) | $(BIN)/python
	$(INSTALL) .
	touch $@

$(VENV)/installed-dev: $(SOURCES) | $(BIN)/python
	$(INSTALL) ".[dev]"
	touch $@ $(VENV)/installed

# tsai needs torchvision, which does not load beside the pinned torch.
.venv-peers/installed: envs/peers.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet --requirement $<
	touch $@
