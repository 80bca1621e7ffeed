PYTHON ?= python3
# Which build of PyTorch, as uv names them: cpu, cu130 and so on.
TORCH ?=
BIN := .venv/bin
INSTALL = $(BIN)/uv pip install --compile-bytecode --python $(BIN)/python --constraint constraints.txt $(if $(TORCH),--torch-backend $(TORCH))

.PHONY: demo quick test extended-test lint chaos deploy-test docs pins

demo: .venv/local
	$(BIN)/tonedown demo

# What is ignored here imports transformers, which alone takes longer than most of the tests.
quick: .venv/installed
	$(BIN)/pytest -m 'not slow and not extended and not chaos and not deploy' \
		--ignore tests/papers --ignore tests/lab/test_training.py --ignore tests/serving/test_engines.py

test: .venv/installed
	$(BIN)/pytest

extended-test: .venv/installed
	$(BIN)/pytest -m 'extended and not deploy'

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

chaos: .venv/installed
	$(BIN)/pytest -m chaos -s

deploy-test: .venv/installed
	$(BIN)/pytest -m deploy

docs: .venv/installed
	$(BIN)/python scripts/generate_docs.py

# PyTorch's own needs depend on its build, so they are left to it.
pins: .venv/installed
	$(BIN)/uv pip compile --quiet --no-header --no-annotate --universal --python-version 3.11 --extra dev pyproject.toml \
		| grep -Ev '^(nvidia-(cu|n)|cuda-|triton==)' > constraints.txt

.venv/created:
	@$(PYTHON) -c 'import sys; sys.version_info[:2] in [(3, 11), (3, 12)] or sys.exit("The local stack needs Python 3.11 or 3.12: set PYTHON")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt uv
	@touch $@

# Nothing that only training or the tests need. PyTorch's CPU build is a tenth of the size, but has a host of its own.
.venv/local: pyproject.toml | .venv/created
ifeq ($(TORCH)$(shell command -v nvidia-smi),)
	$(INSTALL) --torch-backend cpu --editable '.[local]' \
		|| { echo "PyTorch's CPU build did not install: taking the default one"; $(INSTALL) --editable '.[local]'; }
else
	$(INSTALL) --editable '.[local]'
endif
	$(BIN)/python -m compileall -q worker
	@touch $@

.venv/installed: pyproject.toml | .venv/created
	$(INSTALL) --editable '.[dev]'
	$(BIN)/python -m compileall -q worker
	@touch .venv/local $@
