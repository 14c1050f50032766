# Each target sets up what it needs inside this folder, the first time.

PYTHON ?= python3
CONDA := $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))

# With a conda tool the tests run against a live R; without one, against R's recorded answers.
TEST_ENV := $(if $(CONDA),.r-env,.venv)
IN_TEST_ENV := PATH="$(CURDIR)/$(TEST_ENV)/bin:$$PATH" $(if $(CONDA),R_HOME="$(CURDIR)/.r-env/lib/R")

# The kernels are compiled first, so that the workers do not all do it.
SUITE := python -m rbridge_native && OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 python -m pytest -n auto

.PHONY: demo test test-slow test-bounds test-lowest lint fixtures

demo: .venv/installed
	.venv/bin/rbridge compare

test: $(TEST_ENV)/installed-for-tests
	export $(IN_TEST_ENV); $(SUITE) $(ARGS)

# The tests that take minutes each.
test-slow: $(TEST_ENV)/installed-for-tests
	export $(IN_TEST_ENV); $(SUITE) -m slow $(ARGS)

# Random problems, with every index into a kernel's vectors checked.
test-bounds: $(TEST_ENV)/installed-for-tests
	$(IN_TEST_ENV) NUMBA_BOUNDSCHECK=1 python tests/random_problems.py 0 1000

# The suite, without R, at the lowest versions that pyproject.toml allows.
test-lowest: .venv-lowest/installed
	export PATH="$(CURDIR)/.venv-lowest/bin:$$PATH"; $(SUITE) $(ARGS)

lint: $(TEST_ENV)/installed-for-tests
	$(IN_TEST_ENV) ruff check .
	$(IN_TEST_ENV) ruff format --check .
	$(IN_TEST_ENV) mypy

fixtures: $(TEST_ENV)/installed-for-tests
	$(IN_TEST_ENV) python -m pytest --record

.venv/created:
	$(PYTHON) -m venv .venv
	touch $@

# A build of rpy2 holds the path of its R, so pip must not reuse one from another environment.
CREATE_R_ENV = rm -rf .r-env && PIP_NO_CACHE_DIR=1 $(CONDA) env create --quiet --yes --prefix "$(CURDIR)/.r-env" --file

# Where conda-forge has no build of a package, its tests use R's recorded answers.
.r-env/created: environment.yml
	grep -v "optional:" environment.yml > .r-env-least.yml
	$(CREATE_R_ENV) environment.yml || { $(CREATE_R_ENV) .r-env-least.yml; }
	rm .r-env-least.yml
	touch $@

.venv-lowest/installed: pyproject.toml
	$(PYTHON) -m venv --clear .venv-lowest
	sed -n '/^dependencies/,/^]/s/^ *"\([^>]*\)>=\([0-9.]*\).*/\1==\2/p' pyproject.toml > .venv-lowest/pins.txt
	.venv-lowest/bin/python -m pip install --quiet --constraint .venv-lowest/pins.txt --editable ".[test]"
	touch $@

.venv/installed: .venv/created pyproject.toml
	.venv/bin/python -m pip install --quiet --editable .
	touch $@

$(TEST_ENV)/installed-for-tests: $(TEST_ENV)/created pyproject.toml
	$(IN_TEST_ENV) python -m pip install --quiet --editable ".[test,lint]"
	touch $@
