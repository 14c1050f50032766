"""Independent jobs, with the same results for any number of workers."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from threading import Lock, get_ident
from typing import Any

from threadpoolctl import ThreadpoolController

from .forks import may_fork, run_in_forks


@lru_cache(maxsize=1)
def _blas_libraries(n_modules: int) -> list[Any]:
    """Finding them takes milliseconds, so it is redone only after an import."""
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


class _BlasLimit:
    """Holds BLAS at one thread for as long as any thread of this process asks for that."""

    def __init__(self) -> None:
        self.lock = Lock()
        self._users: list[int] = []  # a thread appears once for each open request
        self._original: dict[Any, int] = {}  # each library's threads, before the first user

    def enter(self) -> None:
        with self.lock:
            libraries = _blas_libraries(len(sys.modules))
            if not self._users:
                self._original = {library: library.get_num_threads() for library in libraries}
            for library in libraries:  # some builds keep a limit for each thread
                library.set_num_threads(1)
            self._users.append(get_ident())

    def leave(self) -> None:
        with self.lock:
            self._users.remove(get_ident())
            if not self._users:
                self._restore()

    def after_fork(self) -> None:
        """Forget the parent's other threads, which a child does not have, and free the lock."""
        was_limited = bool(self._users)
        self._users = [user for user in self._users if user == get_ident()]
        if was_limited and not self._users:
            self._restore()
        self.lock.release()

    def _restore(self) -> None:
        for library, threads in self._original.items():
            library.set_num_threads(threads)


_blas = _BlasLimit()
if hasattr(os, "register_at_fork"):  # or a child could inherit a lock that no thread will release
    os.register_at_fork(
        before=_blas.lock.acquire,
        after_in_parent=_blas.lock.release,
        after_in_child=_blas.after_fork,
    )


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep BLAS from competing with the workers, and its rounding from depending on them."""
    _blas.enter()
    try:
        yield
    finally:
        _blas.leave()


def blas_threads() -> int:
    """Return how many threads BLAS may use here, which one large fit takes as its own limit."""
    libraries = _blas_libraries(len(sys.modules))
    return int(min((library.get_num_threads() for library in libraries), default=1))


def workers_for(backend: str) -> str:
    """Native kernels release the GIL, but one R runs one call at a time."""
    return "threads" if backend == "native" else "processes"


def workers_for_long_jobs(backend: str, otherwise: str | None = None) -> str:
    """Much of such a job is Python, which threads would take in turn. R cannot be forked."""
    return "forks" if backend == "native" and may_fork() else otherwise or workers_for(backend)


def run_jobs[Item, Result](
    job: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None, prefer: str
) -> Iterator[Result]:
    """Yield each item's result in order. ``prefer`` is "threads", "processes" or "forks"."""
    if n_jobs is None and "joblib" not in sys.modules:  # then no joblib context can be open
        n_jobs = 1
    if n_jobs == 1:
        yield from (_run(job, item) for item in items)
        return
    from joblib import Parallel, delayed, effective_n_jobs
    from joblib.parallel import get_active_backend

    if prefer == "forks":
        items = list(items)
        yield from run_in_forks(
            partial(_run, job), items, min(effective_n_jobs(n_jobs), len(items))
        )
        return
    backend, _ = get_active_backend(prefer=prefer)
    return_as = "generator" if backend.supports_return_generator else "list"
    parallel = Parallel(n_jobs, prefer=prefer, return_as=return_as, batch_size=1)
    yield from parallel(delayed(_run)(job, item) for item in items)


def _run[Item, Result](job: Callable[[Item], Result], item: Item) -> Result:
    with one_blas_thread():
        return job(item)
