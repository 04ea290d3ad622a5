# Each target makes the virtual environment that it needs.
PYTHON ?= python3
FAULTS ?= 1000
SEED ?= 1

.PHONY: demo test test-all faults lint benchmark clean

demo: .venv-demo/ready
	.venv-demo/bin/python topologies/trends/demo.py

test: .venv/ready
	.venv/bin/pytest -q -n 2 -m 'not slow' $(PYTEST_FLAGS)

test-all: test
	.venv/bin/pytest -q -n 2 -m slow $(PYTEST_FLAGS)

faults: .venv/ready
	.venv/bin/python -m tests.faults --faults $(FAULTS) --seed $(SEED)

lint: .venv/ready
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

benchmark: .venv/ready
	.venv/bin/python -m benchmarks.throughput
	.venv/bin/python -m benchmarks.window_cost
	.venv/bin/python -m benchmarks.stores

clean:
	rm -rf .venv .venv-demo

.venv-demo/ready: pyproject.toml
	$(PYTHON) -m venv .venv-demo
	.venv-demo/bin/pip install -q -e .
	touch $@

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/pip install -q -e '.[test,lint]'
	touch $@
