"""Runs tasks on threads and gives their results in order. Rust works on them without the GIL."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Event
from typing import TypeVar

from chatcodec._backend import BACKEND

_Task = TypeVar("_Task")
_Result = TypeVar("_Result")

# A bound on the input of the tasks that have been started and not yet taken.
_MOST_PENDING_BYTES = 32 * 1024**2


def default_jobs() -> int:
    """One for each core that this process may use. The Python backend gains nothing from more."""
    if BACKEND != "rust":
        return 1
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_order(
    work: Callable[[_Task, Event], _Result],
    tasks: Iterable[_Task],
    size_of: Callable[[_Task], int],
    jobs: int,
) -> Generator[_Result, None, None]:
    """Each task's result, or the first error, as if they had been run one by one.

    The event tells `work` that its result is no longer wanted. No thread outlives the generator.
    """
    stop = Event()
    if jobs == 1:
        yield from (work(task, stop) for task in tasks)
        return
    pending: deque[tuple[Future[_Result], int]] = deque()

    def oldest(most_tasks: int, most_bytes: int) -> Generator[_Result, None, None]:
        while len(pending) > most_tasks or sum(size for _, size in pending) > most_bytes:
            yield pending.popleft()[0].result()

    pool, remaining = ThreadPoolExecutor(jobs, "chatcodec"), iter(tasks)
    try:
        while True:
            try:
                task = next(remaining)
            except Exception as error:
                # An earlier task's error comes first.
                yield from oldest(0, 0)
                if isinstance(error, StopIteration):
                    return
                raise
            if (size := size_of(task)) > _MOST_PENDING_BYTES:
                # Only this thread can be interrupted within one long step.
                yield from oldest(0, 0)
                yield work(task, stop)
            else:
                yield from oldest(2 * jobs, _MOST_PENDING_BYTES - size)
                pending.append((pool.submit(work, task, stop), size))
            del task
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
