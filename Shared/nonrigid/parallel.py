"""Blocks of NumPy work on a thread pool. Results keep block order, so no sum depends on the thread count."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from threading import Event
from typing import Any

from .errors import Cancelled, RegistrationError


@dataclass(frozen=True)
class _Team:
    pool: ThreadPoolExecutor | None = None
    helpers: int = 0
    cancel: Callable[[], bool] | None = None


_team: ContextVar[_Team | None] = ContextVar("team", default=None)


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def workers(threads: int | None = None, cancel: Callable[[], bool] | None = None) -> Iterator[None]:
    """Within this block, `parallel_map` uses `threads` threads and raises `Cancelled` once `cancel()` holds.

    An argument left as None is inherited from an enclosing block; the default is every core.
    """
    if threads is not None and (threads != int(threads) or threads < 1):
        raise RegistrationError(f"threads is {threads}: give a whole number from 1 up, or leave it out.")
    outer = _team.get()
    cancel = cancel or (outer.cancel if outer else None)
    helpers = int(threads) - 1 if threads else outer.helpers if outer else available_cores() - 1
    with ThreadPoolExecutor(max(helpers, 1), "nonrigid") as pool:
        token = _team.set(_Team(pool, helpers, cancel))
        try:
            yield
        finally:
            _team.reset(token)


def parallel_map[Item, Output](
    function: Callable[[Item], Output], items: Iterable[Item], alone: bool = False
) -> list[Output]:
    """`[function(item) for item in items]`, shared with the helper threads unless `alone`."""
    team = _team.get()
    if team is None:
        with workers():
            return parallel_map(function, items)
    pending = list(enumerate(items))[::-1]
    results: list[Any] = [None] * len(pending)

    def drain() -> None:
        token = _team.set(_Team(cancel=team.cancel))  # nested maps run in place
        try:
            while not (team.cancel and team.cancel()):
                try:
                    index, item = pending.pop()
                except IndexError:
                    return
                results[index] = function(item)
            raise Cancelled("The work was cancelled.")
        finally:
            pending.clear()
            _team.reset(token)

    count = min(0 if alone else team.helpers, len(pending) - 1)
    if count < 1 and len(pending) == 1 and not (team.cancel and team.cancel()):
        return [function(pending[0][1])]  # a lone item may use the whole team itself
    helpers = [team.pool.submit(copy_context().run, drain) for _ in range(count) if team.pool]
    drain()
    for helper in helpers:
        helper.result()
    return results


def side_by_side(first: Callable[[], None], second: Callable[[], None]) -> None:
    """Two long jobs with half of the threads each, which wait for each other less than the blocks of one job
    do. `first` runs on the caller's thread. An error in either ends both."""
    team, failed = _team.get() or _Team(), Event()

    def run(job: Callable[[], None], threads: int) -> None:
        try:
            with workers(threads, lambda: failed.is_set() or bool(team.cancel and team.cancel())):
                job()
        except BaseException as error:
            if not (isinstance(error, Cancelled) and failed.is_set()):
                failed.set()
                raise

    if not (team.pool and team.helpers):
        first()
        return second()
    helper = team.pool.submit(copy_context().run, run, second, (team.helpers + 1) // 2)
    try:
        run(first, team.helpers // 2 + 1)
        helper.result()
    finally:
        failed.set()  # as after Ctrl-C during the wait


def spans(length: int, most: int) -> list[slice]:
    """Cut `range(length)` into near-equal slices of at most `most` items."""
    count = max(1, -(-length // max(1, most)))
    return [slice(length * i // count, length * (i + 1) // count) for i in range(count)]
