"""Independent jobs through joblib, with the same results for any number of workers."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from threading import Lock
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_lock = Lock()
_users = 0
_limit: Any = None  # the first user's, which knows the original thread counts


@lru_cache(maxsize=1)
def _controller(n_modules: int) -> Any:
    """Finding the libraries takes milliseconds, so it is redone only after an import."""
    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep BLAS from competing with the workers, and its rounding from depending on them."""
    global _users, _limit
    with _lock:
        # Some builds keep a limit for each thread, so all users set it, and the last one undoes it.
        limit = _controller(len(sys.modules)).limit(limits=1, user_api="blas")
        _limit = _limit if _users else limit
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limit.restore_original_limits()


def run_jobs(
    job: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None, prefer: str
) -> Iterator[Result]:
    """Yield each item's result in order. ``prefer`` is "threads" or "processes"."""
    if n_jobs is None and "joblib" not in sys.modules:  # then no joblib context can be open
        n_jobs = 1
    if n_jobs == 1:
        yield from (_run(job, item) for item in items)
        return
    from joblib import Parallel, delayed

    parallel = Parallel(n_jobs, prefer=prefer, return_as="generator", batch_size=1)
    yield from parallel(delayed(_run)(job, item) for item in items)


def _run(job: Callable[[Item], Result], item: Item) -> Result:
    with one_blas_thread():
        return job(item)
