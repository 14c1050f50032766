"""Runs every benchmark on one thread, and writes docs/performance.md."""

import argparse
import re
import shelve
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from . import clustering, draw, growth, interfaces, outcomes, paths, penalty_options
from .data import Data
from .page import DRAWN, cells, write_page
from .peers import ROOT, PythonPeers

Job = tuple[str, str, Callable[[], Iterable[Any]]]  # section, name, and the work
REPORTED_SEED = 31  # the engine was tuned on seeds 1 to 30


def jobs(data: Data, others: PythonPeers | None) -> Iterator[Job]:
    """List all the work."""
    for drawn in draw.draw(REPORTED_SEED, draw.QUICK):
        name = f"drawn {drawn.case.work} {drawn.case.data}"
        yield DRAWN, name, partial(draw.measure, drawn, others)
    for section, cases in paths.CASES.items():
        for case in cases:
            yield (
                section,
                f"{section}: {case.work} {case.data}",
                partial(paths.measure, case, data, others),
            )
    yield "More outcomes", "outcomes", partial(outcomes.rows, data)
    yield "Limits, ridge terms and relaxing", "penalty options", partial(penalty_options.rows, data)
    for name in "colon", "leukemia":
        X = data.matrix(name)
        yield "Clustering", f"gap {name}", partial(clustering.gap_rows, name, X)
        yield "Interfaces", f"cv {name}", partial(interfaces.cross_validation, name, data)
    yield "Clustering", "tree", partial(clustering.tree_rows, "leukemia", X)
    yield "Interfaces", "new process", partial(interfaces.new_process, others)
    yield "Interfaces", "threads", partial(interfaces.threads, data)
    yield "Interfaces", "workers", partial(interfaces.workers, data)
    yield "Interfaces", "study", partial(interfaces.paper_study, "colon", data)
    yield "Waits and memory", "reading", interfaces.reading
    yield "Waits and memory", "h-likelihood", partial(growth.h_likelihood, data)
    yield "Waits and memory", "memory", partial(growth.memory, data)
    yield "Growth", "scaling", partial(growth.scaling, data)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with the data sets and GMT files")
    parser.add_argument("--peers", help="a Python that has adelie and skglm")
    parser.add_argument("--only", help="print the rows of the jobs whose names match")
    parser.add_argument("--skip", help="print the rows of all other jobs")
    parser.add_argument("--update", action="store_true", help="put those rows into the page")
    parser.add_argument("--resume", action="store_true", help="keep the rows of the last run")
    options = parser.parse_args()
    data, others = Data(options.data), PythonPeers(options.peers) if options.peers else None
    with paths.prepare_process(), shelve.open(ROOT / "build" / "benchmarks") as done:
        results = []
        for section, name, work in jobs(data, others):
            if options.only and not re.search(options.only, name):
                continue
            if options.skip and re.search(options.skip, name):
                continue
            if not (options.resume and name in done):
                done[name] = list(work())
                done.sync()
            for result in done[name]:
                print(*cells(result), sep=" | ", flush=True)
                results.append((section, result))
    if options.update or not (options.only or options.skip):
        write_page(results, others.versions() if others else "", options.update)


if __name__ == "__main__":
    main()
