"""Workers that are copies of this process, and so begin with its imports, kernels and data.

A copy has none of the other threads, whose locks it might wait on for ever. So only the command
line makes them, since it knows all that runs in its process, and only on Linux.
"""

import gc
import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from contextvars import Context, ContextVar
from threading import Thread
from typing import Any

_allowed = ContextVar("forks", default=False)
_job: ContextVar[Callable[[Any], Any]] = ContextVar("job")


def allow_forks() -> None:
    """Declare that nothing but rbridge runs in this process."""
    _allowed.set(sys.platform == "linux")


def may_fork() -> bool:
    return _allowed.get()


def run_in_forks[Item, Result](
    job: Callable[[Item], Result], items: Iterable[Item], workers: int
) -> Iterator[Result]:
    """Yield each item's result in order. The job is inherited, and need not be picklable."""
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    with ProcessPoolExecutor(workers, get_context("fork"), _begin, (job,)) as pool:
        try:
            yield from pool.map(_run, items)
        except BaseException:
            pool.kill_workers()
            raise


def _begin(job: Callable[[Any], Any]) -> None:
    gc.freeze()  # or looking for garbage would copy every page that it shares with the parent
    _job.set(job)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    from multiprocessing import parent_process

    parent = parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _run(item: Any) -> Any:
    return Context().run(_job.get(), item)  # without the parent's bar, or its leave to fork
