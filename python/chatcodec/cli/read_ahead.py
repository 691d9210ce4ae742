"""Works on a command's files in other processes, since a log's reader holds the GIL.

A process gives up a file that it cannot read whole, or that has an error or a warning. The command
then reads that file itself, so it prints the same as it would alone.
"""

import os
import signal
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import contextmanager, suppress
from itertools import islice, repeat
from threading import Thread
from typing import TypeVar

from chatcodec.cli.errors import EXPECTED_ERRORS
from chatcodec.cli.folders import infrequent_gc
from chatcodec.conversion.threads import default_jobs
from chatcodec.files.folders import Listed, refuse_other_files, size_on_disk
from chatcodec.files.inputs import Input, ReadOptions, open_input

_Result = TypeVar("_Result")

# With less, starting the processes takes longer than they save.
_LEAST_BYTES = 16 * 1024**2
_BATCH_BYTES = 2 * 1024**2
# These two bound the memory in use.
_LARGEST_FILE = 64 * 1024**2
_MOST_JOBS = 8


@contextmanager
def read_ahead(
    work: Callable[[Input], _Result], files: Sequence[Listed], options: ReadOptions
) -> Iterator[Iterator[_Result | None]]:
    """For each file in order, what `work` made of it, or `None` if it is left to the caller."""
    sizes = [size_on_disk(it.file) or 0 for it in files]
    sizes = [size if size <= _LARGEST_FILE else 0 for size in sizes]
    batches = list(_batches(files, sizes))
    jobs = min(default_jobs(), _MOST_JOBS, len(batches))
    if jobs < 2 or sum(sizes) < _LEAST_BYTES or (pool := _started(jobs)) is None:
        yield repeat(None, len(files))
        return

    def results() -> Iterator[_Result | None]:
        left = len(files)
        futures = (pool.submit(_work_on, work, batch, options) for batch in batches)
        # If the system kills a process for its memory, the caller reads the rest.
        with suppress(BrokenExecutor):
            pending: deque[Future[list[_Result | None]]] = deque(islice(futures, 2 * jobs))
            while pending:
                done = pending.popleft().result()
                pending.extend(islice(futures, 1))
                left -= len(done)
                yield from done
        yield from repeat(None, left)

    try:
        yield results()
    finally:
        pool.shutdown(cancel_futures=True)


def _batches(files: Sequence[Listed], sizes: list[int]) -> Iterator[list[Listed | None]]:
    batch: list[Listed | None] = []
    total = 0
    for file, size in zip(files, sizes, strict=True):
        batch.append(file if size else None)
        if (total := total + size) >= _BATCH_BYTES:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


def _started(jobs: int) -> Executor | None:
    """`None` on a system that has no semaphores, or allows no more processes."""
    # Imported late, since most runs start no process.
    from concurrent.futures import ProcessPoolExecutor

    try:
        pool = ProcessPoolExecutor(jobs, initializer=_set_up)
        # A first task forks them now, before a progress bar has its thread.
        pool.submit(int)
    except (OSError, NotImplementedError):
        return None
    return pool


def _set_up() -> None:
    from multiprocessing import parent_process

    def end_with_parent() -> None:
        parent = parent_process()
        assert parent is not None
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    Thread(target=end_with_parent, daemon=True).start()


def _work_on(
    work: Callable[[Input], _Result], batch: list[Listed | None], options: ReadOptions
) -> list[_Result | None]:
    with infrequent_gc():
        return [None if file is None else _result_of(work, file, options) for file in batch]


def _result_of(
    work: Callable[[Input], _Result], listed: Listed, options: ReadOptions
) -> _Result | None:
    with (
        suppress(*EXPECTED_ERRORS),
        warnings.catch_warnings(record=True, action="always") as warned,
        open_input(listed.file, options) as source,
    ):
        refuse_other_files(source)
        is_whole = source.layout == "transcript" and source.is_plain_file
        if is_whole or not (source.is_data_set or source.is_large):
            result = work(source)
            return None if warned else result
    return None
