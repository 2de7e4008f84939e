PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test check e2e test-agents bench picture lock

demo: .venv-demo/ready
	.venv-demo/bin/python examples/demo.py

test: .venv/ready
	$(BIN)/pytest -q -n auto

check: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

e2e: .venv/ready
	tests/e2e/install.sh
	$(BIN)/pytest -q -n auto -m 'slow and not e2e'
	$(BIN)/pytest -q -m e2e

test-agents: .venv/ready
	tests/agents/install.sh
	$(BIN)/pytest -q -m agents

bench: .venv/ready .venv-baseline/ready
	$(BIN)/python -m benchmarks $(AREAS)

picture: .venv/ready
	$(BIN)/python examples/picture.py > docs/run.svg

lock:
	uv pip compile -q --universal --python-version 3.11 --generate-hashes --no-header -o requirements.lock pyproject.toml
	uv pip compile -q --universal --python-version 3.11 --no-header --all-extras -c requirements.lock --no-annotate -o requirements-dev.lock pyproject.toml

.venv/ready: requirements-dev.lock pyproject.toml
	$(call install,$<)

.venv-demo/ready: requirements.lock pyproject.toml
	$(call install,$<)

.venv-baseline/ready:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install -q --disable-pip-version-check kelix==0.1.0
	touch $@

# A lock is complete. Left to resolve it, an old pip takes `pyjwt[crypto]` for an unpinned package.
define install
$(PYTHON) -m venv $(@D)
$(@D)/bin/pip install -q --disable-pip-version-check --no-deps -r $(1)
$(@D)/bin/pip install -q --disable-pip-version-check --no-deps -e .
$(@D)/bin/pip check --disable-pip-version-check
touch $@
endef
