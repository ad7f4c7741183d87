# Every target sets up what it needs, inside this folder.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs bench pins

demo: .venv/.product
	$(BIN)/trajectory demo

test: .venv/.development .tools/.installed
	$(BIN)/pytest -n auto --maxprocesses 8 $(ARGS)

lint: .venv/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: .venv/.product
	$(BIN)/python plugin/generate.py
	$(BIN)/python docs/reference.py > docs/commands.md

# From a wheel, alone in its environment: an editable install slows every start of Python.
bench: .venv/.development .tools/.installed
	rm -rf build
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .bench
	$(BIN)/uv pip install --quiet --python .bench --compile-bytecode -c constraints.txt \
		--refresh-package trajectory .
	.bench/bin/python benchmarks/run.py $(ARGS)

# Keeps the versions that still fit. `make pins ARGS=--upgrade` takes the newest.
pins: $(BIN)/python
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-annotate --custom-compile-command "make pins" --quiet -o constraints.txt $(ARGS)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "Python 3.11 or later is needed. Name one: make PYTHON=python3.12"; exit 1; }
	$(PYTHON) -m venv .venv

.venv/.product: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e .
	@touch $@

.venv/.development: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e '.[dev,sync]'
	@touch $@ .venv/.product

.tools/.installed: tests/package.json
	@if command -v npm >/dev/null; then \
		mkdir -p .tools && cp $< .tools/ && cd .tools && \
		npm install --no-audit --no-fund --no-package-lock && touch .installed; \
	else \
		echo "Node.js is not installed, so the tests that drive real clients will be skipped."; \
	fi
