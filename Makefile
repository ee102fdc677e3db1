PYTHON ?= python3
# The Python that runs Auditor and its tests. The other only has to install uv.
RUNTIME ?= .tools/bin/python
UV := .tools/bin/uv
# More than two cores' worth, as the tests with real workers mostly wait.
PARALLEL := -n 4 --dist loadgroup --no-loadscope-reorder
ON_POSTGRES := .venv/bin/python -m tests.support.postgres .venv/bin/pytest
LOCKS_AND_FAULTS := tests/suites/test_side_by_side.py \
	tests/auditor tests/background tests/outbound/test_key_rotation.py \
	tests/automation/test_schedules.py tests/automation/test_deliveries.py \
	$(addprefix tests/runs/test_,engine.py interruptions.py reruns.py overrides.py large_replies.py) \
	tests/dashboard/test_operating.py tests/retention \
	tests/llm/test_waiting_line.py tests/llm/test_slots.py
# Compiling the libraries at once makes every start quick, also where Python may not write bytecode.
PRECOMPILE ?= --compile-bytecode
# Tests start hundreds of processes, and each would compile what it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test collect-tests test-postgres test-both test-matrix test-wheel test-image lint lint-image wheel judge-models docs pictures

run: .venv/installed
	@exec .venv/bin/auditor serve $(ARGS)

test: .venv/installed
	.venv/bin/pytest $(PARALLEL) $(ARGS)

# A test marked postgres_is_enough then runs once.
test-both: export TESTED_ON_POSTGRES = $(LOCKS_AND_FAULTS)
test-both: test test-postgres

# This compiles the tests and what they import, which each parallel process would otherwise do for itself.
collect-tests: .venv/installed
	.venv/bin/pytest --collect-only -qqq

# The tests of locks, migrations and faults, where the two databases differ most.
test-postgres: .venv/installed
	$(ON_POSTGRES) $(LOCKS_AND_FAULTS) $(ARGS)

# Then every test that uses the database (see tests/conftest.py), less the thousands of refused requests.
test-matrix: test
	$(ON_POSTGRES) $(PARALLEL) -k 'not (every_route and (finds_no or gets_nowhere))' $(ARGS)

# The lock only pins versions here, so a dependency that the wheel does not declare fails the test.
test-wheel: .venv/installed
	rm -rf dist/check
	$(UV) build --quiet --python $(RUNTIME) --wheel --out-dir dist/check
	$(UV) export --quiet --frozen --no-hashes --python $(RUNTIME) --no-emit-project --output-file dist/check/versions.txt
	$(UV) venv --quiet --python $(RUNTIME) dist/check/venv
	$(UV) pip install --quiet --python dist/check/venv --constraints dist/check/versions.txt dist/check/*.whl
	$(UV) pip install --quiet --python dist/check/venv --constraints dist/check/versions.txt --target dist/check/pytest pytest-django
	INSTALLED_PYTEST=$(CURDIR)/dist/check/pytest INSTALLED_AUDITOR=$(CURDIR)/dist/check/venv/bin/auditor .venv/bin/pytest tests/auditor/check_installed.py

# The tests that mount something. Run test-wheel first, whose libraries they share. They need root,
# and RUNTIME must be the system's Python.
test-image: .venv/installed
	unshare --mount-proc --net --pid --kill-child \
		.venv/bin/pytest tests/auditor/check_image.py tests/auditor/check_full_disk.py $(ARGS)

lint-image: $(UV)
	npx --yes dockerfile-utils@0.16.3 lint Dockerfile
	$(UV) tool run --quiet --python $(RUNTIME) check-jsonschema@0.39.0 --builtin-schema compose-spec compose.yaml

lint: .venv/installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	AUDITOR_DATA_DIR=.mypy_cache/data .venv/bin/mypy
	.venv/bin/lint-imports

# The tests would fetch them at first need, and wait meanwhile.
judge-models: .venv/installed
	AUDITOR_DATA_DIR=dist/judge-data .venv/bin/auditor download_judge --all

docs: export AUDITOR_DATA_DIR = dist/docs-data
docs: .venv/installed
	.venv/bin/python -m docs.make_reference
	.venv/bin/auditor init --schema > docs/suite.schema.json

pictures: .venv/installed
	.venv/bin/python -m docs.make_pictures

wheel: $(UV)
	$(UV) build --python $(RUNTIME) --wheel

# --inexact keeps an optional extra that you installed yourself.
.venv/installed: uv.lock pyproject.toml | $(UV)
	$(UV) sync --frozen --inexact $(PRECOMPILE) --python $(RUNTIME)
	.venv/bin/python -m compileall -q apps auditor
	@touch $@

# .python-version is for Heroku. In this folder, pyenv would insist on that version.
$(UV):
	cd / && $(if $(findstring /,$(PYTHON)),$(abspath $(PYTHON)),$(PYTHON)) -m venv '$(CURDIR)/.tools'
	.tools/bin/pip install --quiet 'uv>=0.13,<0.14'
