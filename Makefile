PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint conformer

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

demo: install
	recipes/demo/run.sh

test: install
	$(BIN)/python -m pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/shellcheck --external-sources .ci/run steps/*.sh local/*.sh recipes/*/run.sh

# torchaudio needs its own torch, which comes with CUDA: about 7 GB.
.venv-conformer/installed: pyproject.toml
	$(PYTHON) -m venv .venv-conformer
	.venv-conformer/bin/python -m pip install --quiet --editable ".[conformer]" pytest
	touch $@

conformer: .venv-conformer/installed
	.venv-conformer/bin/python -m pytest tests/conformer.py
