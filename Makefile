PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint benchmarks docs constraints

demo: .venv/installed
	@scripts/install-tools run
	$(BIN)/triage replay examples/running-any.md

test: .venv/installed-dev
	@scripts/install-tools test
	$(BIN)/pytest --numprocesses 3 --dist loadfile --durations 15

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Speed and memory, each beside its baseline. Use a quiet machine. JAX names a clone of jax-ml/jax.
benchmarks: .venv/installed-dev
	@scripts/install-tools test
	$(BIN)/python benchmarks/sandbox.py
	$(BIN)/python benchmarks/replay.py
	$(BIN)/python benchmarks/backlog.py
	$(BIN)/python benchmarks/reading.py
	$(BIN)/python benchmarks/service.py
	$(BIN)/python benchmarks/timing.py
	$(BIN)/python benchmarks/bisection.py $(if $(JAX),--jax $(JAX))

# Rewrites the pages and the schema that come from the source.
docs: .venv/installed
	$(BIN)/python scripts/generate_docs.py

# Moves every pin to its newest release.
constraints: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --upgrade --universal --python-version 3.11 --no-header --no-annotate \
		--group dev --extra draft --extra encoder pyproject.toml --output-file constraints.txt

$(BIN)/uv:
	@PYTHON=$(PYTHON) scripts/install-tools venv
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt uv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python .venv --compile-bytecode --constraint constraints.txt --editable .
	@touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/uv pip install --quiet --python .venv --compile-bytecode --constraint constraints.txt \
		--group dev --editable '.[draft,encoder]'
	@touch $@
