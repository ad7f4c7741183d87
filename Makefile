# Every target sets up what it needs, inside this folder.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-lowest test-wine lint docs bench pins

demo: .venv/.product
	$(BIN)/trajectory demo

test: .venv/.development .tools/.installed
	$(BIN)/pytest -n auto --maxprocesses 8 $(ARGS)

# With the oldest version of each dependency that pyproject.toml allows.
test-lowest: .venv/.development .tools/.installed
	$(BIN)/uv venv --quiet --clear --seed --python $(BIN)/python .lowest
	$(BIN)/uv pip compile pyproject.toml --quiet --python .lowest --extra sync \
		--resolution lowest-direct --only-binary :all: -o .lowest/versions.txt
	$(BIN)/uv pip install --quiet --python .lowest -c .lowest/versions.txt -e '.[dev,sync]'
	.lowest/bin/pytest -n auto --maxprocesses 8 $(ARGS)

# The core of the tests on Windows' Python. The script says what it needs.
test-wine: .venv/.development
	.ci/wine/run $(ARGS)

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
	@# A constraint installs nothing, so only a package with several versions needs its markers.
	pins=$$(awk -F== 'NR == FNR { n[$$1]++; next } n[$$1] == 1 { sub(/ ;.*/, "") } 1' \
		constraints.txt constraints.txt) && echo "$$pins" > constraints.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))' || \
		{ echo "Python 3.11 to 3.14 is needed. Name one: make PYTHON=python3.12"; exit 1; }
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
