# Each target sets up what it needs inside this folder, the first time.

PYTHON ?= python3
CONDA := $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))

# With a conda tool the tests run against a live R; without one, against R's recorded answers.
TEST_ENV := $(if $(CONDA),.r-env,.venv)
IN_TEST_ENV := PATH="$(CURDIR)/$(TEST_ENV)/bin:$$PATH" $(if $(CONDA),R_HOME="$(CURDIR)/.r-env/lib/R")

.PHONY: demo test lint fixtures

demo: .venv/installed
	.venv/bin/rbridge compare

# One small fit first, so that the workers find the kernels compiled.
test: $(TEST_ENV)/installed-for-tests
	$(IN_TEST_ENV) python -c "import rbridge; rbridge.fit_path([[0], [1]], [0, 1], 'lasso')"
	$(IN_TEST_ENV) OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 python -m pytest -n auto $(ARGS)

lint: $(TEST_ENV)/installed-for-tests
	$(IN_TEST_ENV) ruff check .
	$(IN_TEST_ENV) ruff format --check .
	$(IN_TEST_ENV) mypy

fixtures: $(TEST_ENV)/installed-for-tests
	$(IN_TEST_ENV) python -m pytest --record

.venv/created:
	$(PYTHON) -m venv .venv
	touch $@

.r-env/created: environment.yml
	rm -rf .r-env
	$(CONDA) env create --quiet --yes --prefix "$(CURDIR)/.r-env" --file environment.yml
	touch $@

.venv/installed: .venv/created pyproject.toml
	.venv/bin/python -m pip install --quiet --editable .
	touch $@

$(TEST_ENV)/installed-for-tests: $(TEST_ENV)/created pyproject.toml
	$(IN_TEST_ENV) python -m pip install --quiet --editable ".[test,lint]"
	touch $@
