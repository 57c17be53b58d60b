"""Cut a study into blocks, and run them here, on local processes or on a Dask cluster."""

import functools
import itertools
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ..workers import count_workers
from .block import Job, Rows, run_block

_BLOCK_SECONDS = 0.25  # long beside the cost of sending a block, short beside a user's patience
_START_SECONDS = 3.0  # of work left, below which starting processes does not pay

type Task = Callable[[], tuple[Rows, float]]


class Schedule:
    """Hands out blocks, sized by the pace of those that have finished. Results do not depend on the sizes."""

    def __init__(self, work: Iterable[tuple[Job, list[int]]]) -> None:
        self._queue = deque((job, deque(replicates)) for job, replicates in work if replicates)
        self._pace: dict[int, float] = {}  # seconds a replicate, by scenario
        self._latest = 0.0
        self.left = sum(len(replicates) for _, replicates in self._queue)

    def __iter__(self) -> Iterator[Task]:
        while self._queue:
            job, replicates = self._queue[0]
            size = int(_BLOCK_SECONDS / self._pace.get(job.number, _BLOCK_SECONDS))
            block = [replicates.popleft() for _ in range(min(max(size, 1), len(replicates)))]
            if not replicates:
                self._queue.popleft()
            self.left -= len(block)
            yield functools.partial(run_block, job, block)

    def note(self, rows: Rows, seconds: float) -> Rows:
        self._pace[int(rows.scenario[0])] = self._latest = max(seconds / len(rows.scenario), 1e-5)
        return rows

    @property
    def seconds_left(self) -> float:
        return self.left * self._latest


def run_locally(schedule: Schedule, n_jobs: int, keep: Callable[[Rows], None]) -> None:
    """A negative `n_jobs` starts in this process, and turns to others only if the study proves long."""
    n_workers, started = count_workers(n_jobs), time.monotonic()
    if n_workers == 1 or n_jobs < 0:
        for count, task in enumerate(schedule):
            keep(schedule.note(*task()))
            # The first block also loads compiled code, so it says little about the rest.
            elapsed = time.monotonic() - started
            proven = (count > 0 and elapsed > _BLOCK_SECONDS) or elapsed > _START_SECONDS
            if n_workers > 1 and proven and schedule.seconds_left > _START_SECONDS:
                break
    if schedule.left:
        _run_on_processes(schedule, min(n_workers, schedule.left), keep)


def _run_on_processes(schedule: Schedule, n_workers: int, keep: Callable[[Rows], None]) -> None:
    from joblib import Parallel, delayed, parallel_config

    with parallel_config("loky", inner_max_num_threads=1):
        parallel = Parallel(n_workers, return_as="generator_unordered", batch_size=1, max_nbytes=None)
        results = parallel(delayed(task)() for task in schedule)
        try:
            for result in results:
                keep(schedule.note(*result))
        except BaseException as error:
            results.throw(error)  # so that joblib stops its workers


def run_on_cluster(schedule: Schedule, client: Any, keep: Callable[[Rows], None]) -> None:
    """Dask itself reruns the blocks of a worker that dies."""
    from distributed import as_completed

    tasks = iter(schedule)
    running: set[Any] = set()
    finished = as_completed(loop=client.loop)
    try:
        while schedule.left or running:
            # Workers may come and go.
            room = 2 * max(sum(client.nthreads().values()), 1) - len(running)
            for task in itertools.islice(tasks, max(room, 0)):
                running.add(future := client.submit(task, pure=False))
                finished.add(future)
            for future in finished.next_batch():
                keep(schedule.note(*future.result()))
                running.remove(future)
    finally:
        if running and client.status == "running":
            client.cancel(list(running))
