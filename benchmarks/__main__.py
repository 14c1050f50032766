"""Runs every benchmark on one thread, and writes docs/performance.md."""

from __future__ import annotations

import argparse
import os
import re
import shelve
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

import rbridge as rb

from . import clustering, growth, interfaces, paths
from .data import Data
from .page import cells, write_page
from .peers import ROOT, PythonPeers

Job = tuple[str, str, Callable[[], Iterable[Any]]]  # section, name, and the work


def jobs(data: Data, others: PythonPeers | None) -> Iterator[Job]:
    """List all the work."""
    for section, cases in paths.CASES.items():
        for case in cases:
            yield section, f"{case.work} {case.data}", partial(paths.measure, case, data, others)
    for name, due in ("colon", 100), ("leukemia", 300):
        X = data.matrix(name)
        yield "Clustering", f"gap {name}", partial(clustering.gap_rows, name, X, due)
        yield "Interfaces", f"cv {name}", partial(interfaces.cross_validation, name, data)
    yield "Clustering", "tree", partial(clustering.tree_rows, "leukemia", X)
    yield "Interfaces", "new process", partial(interfaces.new_process, others)
    yield "Interfaces", "workers", partial(interfaces.workers, data)
    yield "Interfaces", "study", partial(interfaces.paper_study, "colon", data)
    yield "Ceilings", "reading", interfaces.reading
    yield "Ceilings", "h-likelihood", partial(growth.h_likelihood, data)
    yield "Ceilings", "memory", partial(growth.memory, data)
    yield "Growth", "scaling", partial(growth.scaling, data)


def _compile_kernels(data: Data) -> None:
    X, y = data.load("blocks 40x10", "gaussian")
    for bilevel in (False, True):
        rb.fit_path(X, y, rb.penalties.HLikelihood(bilevel=bilevel))
    rb.HierarchicalGroups(2).fit(X)
    rb.gap_statistic(X, k_max=3, n_refs=2)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with the data sets and GMT files")
    parser.add_argument("--peers", help="a Python that has adelie, skglm and celer")
    parser.add_argument("--only", help="run the jobs whose names match, and write no page")
    parser.add_argument("--resume", action="store_true", help="keep the rows of the last run")
    options = parser.parse_args()
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", NUMBA_NUM_THREADS="1")
    warnings.simplefilter("ignore", UserWarning)  # residuals are in the tables
    data, others = Data(options.data), PythonPeers(options.peers) if options.peers else None
    _compile_kernels(data)
    (ROOT / "build").mkdir(exist_ok=True)
    with threadpool_limits(1), shelve.open(ROOT / "build" / "benchmarks") as done:
        results = []
        for section, name, work in jobs(data, others):
            if options.only and not re.search(options.only, name):
                continue
            if not (options.resume and name in done):
                done[name] = list(work())
            for result in done[name]:
                print(*cells(result), sep=" | ", flush=True)
                results.append((section, result))
    if not options.only:
        write_page(results, others.versions() if others else "")


if __name__ == "__main__":
    main()
