# Each target makes its own virtual environment. PINS=.ci/tested.txt holds it to the tested versions.
PYTHON ?= python3
VENV ?= .venv
PINS ?=
BIN := $(VENV)/bin

.PHONY: demo test lint benchmarks

demo: $(VENV)/has-onnx
	$(BIN)/python experiments/engine_nox.py --quick
	$(BIN)/python experiments/yawed_wake.py --quick
	@echo
	@echo 'Open results/engine_nox.html and results/yawed_wake.html'

test: $(VENV)/has-test
	$(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal $(TESTS)

lint: $(VENV)/has-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: $(VENV)/has-peers
	$(BIN)/python -m benchmarks $(STUDIES)

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

# libKriging, the fastest peer, needs PYTHON=python3.12, so here jaxsurr's own floor is waived.
$(VENV)/has-peers: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --ignore-requires-python --editable '.[peers,onnx,vtk]'
	$(BIN)/pip install --quiet --no-deps sysidentpy  # it would hold NumPy back
	touch $@

$(VENV)/has-%: pyproject.toml $(PINS) | $(BIN)/pip
	$(BIN)/pip install --quiet $(PINS:%=--constraint %) --editable '.[$*]'
	touch $@
