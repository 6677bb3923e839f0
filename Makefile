ifeq ($(OS),Windows_NT)
PYTHON ?= python
BIN := .venv/Scripts
else
PYTHON ?= python3
BIN := .venv/bin
endif
PIP := $(BIN)/python -m pip
CPU_TORCH := torch==2.13.0+cpu

.PHONY: run install test lint

run: .venv/installed
	$(BIN)/explainer app

install: .venv/installed-dev

test: install
	$(BIN)/python -m tests.chromium
	$(BIN)/python -m pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# PyPI's torch for Linux brings gigabytes of CUDA. Without an NVIDIA driver, take the CPU build: from pip's own
# sources if they have it, else from PyTorch's index. If neither answers, the next step takes PyPI's.
.venv/installed: requirements.txt pyproject.toml
	@$(PYTHON) -c "import sys; sys.version_info >= (3, 11) or sys.exit('Python 3.11 or later is needed: make PYTHON=python3.11')"
	$(PYTHON) -m venv .venv
	@if [ "$$(uname -s)" = Linux ] && ! nvidia-smi >/dev/null 2>&1; then \
		echo "No NVIDIA GPU: installing the CPU build of torch"; \
		$(PIP) install --quiet --no-deps "$(CPU_TORCH)" 2>/dev/null \
		|| $(PIP) install --no-deps --retries 1 --index-url https://download.pytorch.org/whl/cpu "$(CPU_TORCH)" \
		|| echo "The CPU build is out of reach: falling back on the default build"; \
	fi
	$(PIP) install -e .
	@touch $@

.venv/installed-dev: .venv/installed
	$(PIP) install --quiet -e ".[dev]"
	@touch $@
