PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
GPU_SPEED_PARTS ?= loops tde

.PHONY: demo gpu-check install lint quick tables test

demo: $(INSTALLED)
	$(BIN)/mmcaam demo

test: lint
	$(BIN)/pytest -n 2 --dist worksteal

quick: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/pytest -n 2 --dist worksteal -m "not slow"

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

tables: $(INSTALLED)
	$(BIN)/python tools/benchmarks/tables.py $(FLAGS)

# The two limits keep it within eight minutes. The benchmark runs even if a test fails.
gpu-check: $(INSTALLED)
	@$(BIN)/python -c "import sys, torch; torch.cuda.is_available() or sys.exit('error: torch finds no GPU. Use make test.')"
	timeout --verbose 290 $(BIN)/pytest -m cuda; tests=$$?; \
	timeout --verbose 170 $(BIN)/python tools/benchmarks/speed.py --parts $(GPU_SPEED_PARTS) && exit $$tests

install: $(INSTALLED)

$(INSTALLED): pyproject.toml setup.py $(wildcard requirements/*.txt)
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --editable '.[tests]'
	touch $@
