"""Threads that share the loops of one fit.

A loop takes some microseconds, which is less than waking a thread does, so helpers watch for work
in compiled code. Each part of a loop goes to the first thread that claims it, and so the fit never
waits for a helper that is asleep or late. All waiting gives way, in case the cores are too few.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from os import getpid
from threading import Event
from typing import Any

import numba
from numba.extending import overload

from .atomics import exchange, fetch_add, give_way, peek
from .compilation import entry, kernel
from .jobs import bind, call
from .structs import Struct
from .vectors import IntVector

_MOST_THREADS = 8  # more would only wait on memory
_LEAST_PART = 4000  # nanoseconds of a loop; handing out a part takes a few hundred
_PARTS_PER_THREAD = 2  # so that a quicker thread can take over from a slower one
_WATCH = 500  # looks for work, about 0.2 ms in all, after which a helper gives up its core
_NAP = 2e-4  # seconds for which it does so


class Team(Struct):
    """Outside `at_work` it has no helpers, and the caller's thread does all the work."""

    helpers: int
    unclaimed: IntVector  # by part: 1 until a thread takes it
    finished: IntVector  # one number: how many parts are done
    # The present loop:
    code: int
    arguments: int
    count: int  # of its items
    parts: int
    failed: bool


@contextmanager
def at_work(team: Team, threads: int) -> Iterator[None]:
    """Give a team up to so many threads, counting the caller's."""
    threads = min(threads, _MOST_THREADS)
    if threads == 1 or numba.config.DISABLE_JIT:
        yield
        return
    if not len(team.unclaimed):
        team.allocate(_PARTS_PER_THREAD * threads, "unclaimed finished")
    dismissed, team.helpers = Event(), threads - 1
    try:
        for number in range(1, threads):
            _pool(threads, getpid()).submit(_help, team, number, dismissed)
        yield
    finally:
        team.helpers = 0
        dismissed.set()


def share[*Arguments](
    team: Team,
    cost: float,
    count: int,
    job: Callable[[int, int, *Arguments], None],
    arguments: tuple[*Arguments],
) -> None:
    """Call the kernel ``job(first, end, *arguments)`` on ranges that make up ``range(count)``.

    No item may read what another writes. ``cost`` is the nanoseconds that all of them take.
    """
    job(0, count, *arguments)


@overload(share, inline="always")  # type: ignore[untyped-decorator]
def _compiled_share(team: Any, cost: Any, count: Any, job: Any, arguments: Any) -> Any:
    def implementation(team: Any, cost: Any, count: Any, job: Any, arguments: Any) -> Any:
        code, where = bind(job, arguments)
        _share(team, cost, count, code, where)

    return implementation


@kernel
def _share(team: Team, cost: float, count: int, code: int, arguments: int) -> None:
    parts = min(len(team.unclaimed), count, int(cost / _LEAST_PART)) if team.helpers else 1
    if parts <= 1:
        team.failed = call(code, arguments, 0, count)
    else:
        team.code, team.arguments, team.count, team.parts = code, arguments, count, parts
        team.failed, team.finished[0] = False, 0
        for part in range(parts):
            exchange(team.unclaimed, part, 1)
        _take_parts(team, 0)
        while peek(team.finished, 0) < parts:
            give_way()
    if team.failed:  # only a check of bounds raises
        raise IndexError("index is out of bounds")


@kernel
def _take_parts(team: Team, number: int) -> bool:
    """Do all the parts that are left, and return whether there were any.

    Each thread starts at a place of its own, whose data it is likely to have in cache.
    """
    found, size = False, len(team.unclaimed)
    start = number * team.parts // (team.helpers + 1)
    for k in range(size):
        part = (start + k) % size
        if peek(team.unclaimed, part) and exchange(team.unclaimed, part, 0):
            first, end = team.count * part // team.parts, team.count * (part + 1) // team.parts
            if call(team.code, team.arguments, first, end):
                team.failed = True
            fetch_add(team.finished, 0, 1)
            found = True
    return found


@entry
def watch(team: Team, number: int) -> None:
    """Take parts of loops, until there has been none for a while."""
    idle = 0
    while idle < _WATCH:
        idle = 0 if _take_parts(team, number) else idle + 1
        give_way()


def _help(team: Team, number: int, dismissed: Event) -> None:
    while not dismissed.is_set():
        watch(team, number)
        dismissed.wait(_NAP)


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Threads do not survive a fork, so each process has its own."""
    return ThreadPoolExecutor(threads - 1)
