"""Running a step's jobs on an Executor, each with a log, behind a progress bar."""

import multiprocessing
import os
import signal
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits
from tqdm import tqdm

from hwr.errors import HwrError
from hwr.jobs.step import Step

Item = TypeVar("Item")
Result = TypeVar("Result")

SHARD_SAMPLES = 512


def shards(items: Sequence[Item], size: int = SHARD_SAMPLES) -> list[Sequence[Item]]:
    """Runs of a fixed size. The number of workers plays no part, so it cannot change a sum's rounding."""
    return [items[start : start + size] for start in range(0, len(items), size)]


def progress(items: Iterable[Item], label: str, total: int | None = None) -> Iterable[Item]:
    """A progress bar on a terminal; nothing elsewhere."""
    return tqdm(items, desc=f"  {label}", total=total, leave=False, disable=None, delay=0.3)


@dataclass(frozen=True)
class Pool:
    executor: Executor | None  # None: jobs run in this process
    workers: int

    def map(
        self, step: Step, function: Callable[..., Result], items: Sequence[Any], *shared: Any, label: str | None = None
    ) -> Iterable[Result]:
        """`function(item, *shared)` for each item, in order. Job n logs to log/STEP.n.log."""
        label = label or step.name
        jobs = [(step.logs / f"{step.name}.{n}.log", label, function, item, *shared) for n, item in enumerate(items, 1)]
        return progress(self._results(jobs), label, len(jobs))

    def _results(self, jobs: list[tuple[Any, ...]]) -> Iterator[Any]:
        if self.executor is None:
            with threadpool_limits(1, "blas"):
                yield from (_job(*job) for job in jobs)
            return
        running: deque[Future[Any]] = deque()  # kept short, so that finished results do not pile up in memory
        try:
            for job in jobs:
                running.append(self.executor.submit(_job, *job))
                if len(running) > 3 * self.workers:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        except BrokenExecutor:
            raise HwrError(f"a worker was killed, perhaps for lack of memory. See {jobs[0][0].parent}.") from None
        finally:
            for future in running:
                future.cancel()


@contextmanager
def local_pool(workers: int | None = None) -> Iterator[Pool]:
    """Processes on this machine, one a core by default. They start with the first job."""
    if workers is None:
        workers = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if workers == 1:
        yield Pool(None, 1)
        return
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start_worker) as executor:
        yield Pool(executor, workers)


def _start_worker() -> None:
    import numpy  # noqa: F401  (its BLAS must be loaded before it can be limited)

    threadpool_limits(1, "blas")
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the driver answers Ctrl-C
    threading.Thread(target=_die_with_parent, daemon=True).start()


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _job(log: Path, label: str, function: Callable[..., Result], *arguments: Any) -> Result:
    began, cpu = time.monotonic(), time.process_time()
    with log.open("a", encoding="utf-8", buffering=1) as file:
        file.write(f"# {label}: {function.__name__}, started {datetime.now().astimezone():%F %T %z}\n")
        try:
            result = function(*arguments)
        except Exception as error:
            file.write(f"{traceback.format_exc()}# failed, exit code 1\n")
            cause = error if isinstance(error, HwrError | OSError) else f"{type(error).__name__}: {error}"
            raise HwrError(f"{cause}\nThe job {log.stem} failed. Its log is {log}.") from None
        file.write(
            f"# finished in {time.monotonic() - began:.2f} s ({time.process_time() - cpu:.2f} s CPU), exit code 0\n"
        )
    return result
