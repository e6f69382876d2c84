"""Two places to run a batch's jobs. Each yields a job's index and outcome as it finishes."""

from __future__ import annotations

import multiprocessing
import os
import queue
import signal
import threading
from collections import Counter, deque
from collections.abc import Collection, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from ..errors import RegistrationError
from ..files.paths import explained
from ..parallel import available_cores
from .batch_job import Job, Outcome, run_job
from .console import notify

Finishing = Generator[tuple[int, Outcome], None, None]
_MOST_PROCESSES = 8  # by default: each may need a gigabyte
_ATTEMPTS = 2
_PATIENCE = 2  # seconds without a result before the cluster is asked for its workers
_DIED = Outcome(
    "error", message="Its worker died repeatedly, most likely for want of memory: run fewer at a time."
)


def run_locally(jobs: Sequence[Job], processes: int | None, threads: int | None) -> Finishing:
    """Each worker is a pool of its own, so that a death costs only the job that it was running."""
    cores = threads or available_cores()
    processes = min(len(jobs), processes or min(cores, _MOST_PROCESSES))
    context = multiprocessing.get_context("spawn")
    lifeline, held_end = context.Pipe(duplex=False)
    waiting, deaths = deque(range(len(jobs))), Counter[int]()
    idle: list[ProcessPoolExecutor] = []
    running: dict[Future[Outcome], tuple[int, ProcessPoolExecutor]] = {}
    with lifeline, held_end:
        while waiting or running:
            while waiting and len(running) < processes:
                pool = idle.pop() if idle else ProcessPoolExecutor(1, context, _end_with, (lifeline,))
                with suppress(BrokenProcessPool):  # it died while idle
                    future = pool.submit(run_job, jobs[waiting[0]], max(1, cores // processes))
                    running[future] = waiting.popleft(), pool
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                index, pool = running.pop(future)
                if not isinstance(future.exception(), BrokenProcessPool):
                    idle.append(pool)
                    yield index, future.result()
                    continue
                deaths[index] += 1
                if deaths[index] < _ATTEMPTS:
                    waiting.append(index)
                else:
                    yield index, _DIED
        for pool in idle:
            pool.shutdown()


def run_on_cluster(jobs: Sequence[Job], address: str, threads: int | None) -> Finishing:
    """Dask itself moves the jobs of a worker that dies."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise RegistrationError(
            "--scheduler needs Dask: install it with `pip install 'dask[distributed]'`."
        ) from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError):
        raise RegistrationError(f"No Dask scheduler answers at '{address}': check the address.") from None
    with client:
        indices = {client.submit(run_job, job, threads or 1, pure=False): k for k, job in enumerate(jobs)}
        for future in _completed(client, indices):
            try:
                outcome = future.result()
            except KilledWorker:
                outcome = _DIED
            except Exception as error:
                outcome = Outcome(
                    "error", message=f"The cluster could not run it ({error!r}): check its workers."
                )
            yield indices[future], outcome


def _completed(client: Any, futures: Collection[Any]) -> Iterator[Any]:
    """The futures as they finish. Workers may wait in a queue for hours, so a lack of them is only said."""
    finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
    for future in futures:
        future.add_done_callback(finished.put)
    left, staffed = len(futures), True
    while left:
        try:
            future = finished.get(timeout=_PATIENCE)
        except queue.Empty:
            with explained("The Dask scheduler no longer answers", "start it, and run the batch again"):
                was_staffed, staffed = staffed, bool(client.nthreads())
            if was_staffed and not staffed:
                notify("The cluster has no workers: start some, or press Ctrl+C. Waiting for them.")
        else:
            left -= 1
            yield future


def _end_with(lifeline: Connection) -> None:
    """End this worker once the main process lets go of the pipe, as it does however it ends."""

    def watch() -> None:
        multiprocessing.connection.wait([lifeline])
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
