ifeq ($(OS),Windows_NT)
PYTHON ?= python
BIN := .venv/Scripts
else
PYTHON ?= python3
BIN := .venv/bin
endif
peer = $(subst .venv,.venv/$(1),$(BIN))/python
PACKAGES_interpreto := interpreto==0.5.2
PACKAGES_giskard := giskard==2.19.2 importlib_metadata transformers
PIP := $(BIN)/python -m pip
CPU_TORCH := torch==2.13.0+cpu
# CI installs with CONSTRAINTS=constraints.txt.
PINNED := $(if $(CONSTRAINTS),--constraint $(CONSTRAINTS))
QUICK_TESTS := tests/store $(addprefix tests/explainer/,core texts concepts runs causal release/test_stored.py)

.PHONY: run install test test-slow test-all lint quick constraints benchmark

run: .venv/installed
	$(BIN)/explainer app

install: .venv/installed-dev

# Every test is in exactly one of `test` and `test-slow`, and CI runs both.
test: CHOSEN := -m "not slow"
test-slow: CHOSEN := -m slow
test test-slow test-all: install
	$(BIN)/python -m tests.chromium
	$(BIN)/python -m pytest -n 2 --dist loadfile $(CHOSEN)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-logo
	$(BIN)/mypy

quick: lint
	$(BIN)/python -m pytest -q -n 2 --dist loadfile $(QUICK_TESTS)

constraints: install
	{ head -n 1 constraints.txt; $(PIP) freeze --exclude-editable | sed 's/+cpu$$//'; } > constraints.new
	mv constraints.new constraints.txt

# make benchmark DATA=short.csv [LONG=long.csv] [MANY=classes.csv] [OPTIONS="--only peers"]
benchmark: install .venv/interpreto/installed .venv/giskard/installed
	@test -n "$(DATA)" || { echo "Give a file of labelled texts: make benchmark DATA=FILE"; exit 2; }
	$(PIP) install --quiet -e ".[benchmark]"
	$(BIN)/python -m tests.chromium
	$(BIN)/python -m benchmarks "$(DATA)" $(if $(LONG),--long "$(LONG)") $(if $(MANY),--many "$(MANY)") \
		--interpreto $(call peer,interpreto) --giskard $(call peer,giskard) $(OPTIONS)

# Each peer has an environment of its own, with the same torch.
.venv/%/installed: .venv/installed
	$(PYTHON) -m venv .venv/$*
	$(call cpu_torch,$(call peer,$*) -m pip)
	$(call peer,$*) -m pip install --quiet $(PACKAGES_$*) "$$($(PIP) freeze | grep -i '^torch==' | cut -d+ -f1)"
	@touch $@

# PyPI's torch for Linux brings gigabytes of CUDA. Without an NVIDIA driver, take the CPU build: from pip's own
# sources if they have it, else from PyTorch's index. If neither answers, the next step takes PyPI's.
define cpu_torch
	@if [ "$$(uname -s)" = Linux ] && ! nvidia-smi >/dev/null 2>&1; then \
		echo "No NVIDIA GPU: installing the CPU build of torch"; \
		$(1) install --quiet --no-deps "$(CPU_TORCH)" 2>/dev/null \
		|| $(1) install --no-deps --retries 1 --index-url https://download.pytorch.org/whl/cpu "$(CPU_TORCH)" \
		|| echo "The CPU build is out of reach: falling back on the default build"; \
	fi
endef

.venv/installed: requirements.txt pyproject.toml setup.py
	@$(PYTHON) -c "import sys; sys.version_info >= (3, 11) or sys.exit('Python 3.11 or later is needed: make PYTHON=python3.11')"
	$(PYTHON) -m venv .venv
	$(call cpu_torch,$(PIP))
	$(PIP) install $(PINNED) -e .
	@touch $@

.venv/installed-dev: .venv/installed
	$(PIP) install --quiet $(PINNED) -e ".[dev]"
	@touch $@
