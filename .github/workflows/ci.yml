name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  OMP_NUM_THREADS: 1
  OPENBLAS_NUM_THREADS: 1

jobs:
  test:
    name: ${{ matrix.name }}
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          - name: all five R packages
            file: environment.yml
            required: glmnet,grpreg,SGL,pcLasso,cluster
          - name: R 4.5 and glmnet 5
            packages: -c conda-forge python=3.12 pip r-base=4.5 rpy2 r-glmnet r-cluster
            required: glmnet,cluster
          - name: no R
            packages: -c conda-forge python=3.11 pip
    defaults:
      run:
        shell: bash -el {0}
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: rbridge
          environment-file: ${{ matrix.file }}
          create-args: ${{ matrix.packages }}
          cache-environment: true
      - name: Add SGL and pcLasso from CRAN
        if: matrix.file
        run: Rscript -e 'chooseCRANmirror(ind = 1); install.packages(c("SGL", "pcLasso"))'
      - run: python -m pip install --editable ".[test,lint]"
      - name: Lint
        if: matrix.file
        run: ruff check . && ruff format --check . && mypy
      - run: rbridge doctor
      - name: Compile the kernels before the workers start
        run: python -c "import rbridge; rbridge.fit_path([[0], [1]], [0, 1], 'lasso')"
      - run: python -m pytest -n auto
        env:
          RBRIDGE_REQUIRE_R: ${{ matrix.required }}
