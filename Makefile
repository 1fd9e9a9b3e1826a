# Every target sets up what it needs: a virtual environment in .venv, and a Vulkan driver.
PYTHON ?= python3
BIN := .venv/bin
STORAGE ?= auto
EXAMPLES ?= 100
WORKERS ?= auto

.PHONY: demo test lint conformance numpy-tests scipy-tests portability bench driver

demo: .venv/has-base driver
	$(BIN)/python examples/quickstart.py

test: .venv/has-test driver
	@tools/system-packages.sh validation
	@# The tests start many interpreters, and the environment may forbid those to keep their bytecode.
	@$(BIN)/python -m compileall -q spirv vkarray
	$(BIN)/python -m pytest -q -n auto --dist worksteal

lint: .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

conformance: .venv/has-conformance driver
	$(BIN)/python -m compat.conformance "$(SUITE)" --storage $(STORAGE) --examples $(EXAMPLES)

numpy-tests: .venv/has-conformance driver
	$(BIN)/python -m compat.numpy_suite $(MODULES) -- -n $(WORKERS)

scipy-tests: .venv/has-test driver
	$(BIN)/python -m compat.scipy_suite $(MODULES) -- -n $(WORKERS)

portability: .venv/has-base
	$(BIN)/python -m tools.portability --only '$(ONLY)' --skip '$(SKIP)'

bench: .venv/has-bench driver
	$(BIN)/python -m benchmarks

driver: .venv/has-base
	@$(BIN)/vkarray info >/dev/null 2>&1 || tools/system-packages.sh driver

.venv/has-base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q -e .
	@touch $@

.venv/has-%: .venv/has-base
	$(BIN)/python -m pip install -q -e ".[$*]"
	@touch $@
