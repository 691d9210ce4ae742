"""The executors behind `--jobs` and `--dask`."""

import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from chatcodec._extras import require
from chatcodec.cli.errors import show_warning


def open_executor(jobs: int | None, dask: str | None) -> AbstractContextManager[Executor | None]:
    if dask is not None:
        return _dask_cluster(dask)
    return nullcontext() if jobs is None else _process_pool(jobs)


@contextmanager
def _process_pool(jobs: int) -> Iterator[Executor]:
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    # A fork would copy the progress bar's thread in mid-step, and pyarrow's.
    pool = ProcessPoolExecutor(jobs, get_context("spawn"), _become_worker)
    try:
        # Ctrl-C reaches the workers too. Started now, they ignore it from their first moment.
        with handling(signal.SIGINT, signal.SIG_IGN):
            for _ in range(jobs):
                pool.submit(int)
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def handling(number: signal.Signals, handler: Any) -> Iterator[None]:
    """Set a signal's handler for a while, if this thread may."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, previous)


def _become_worker() -> None:
    from multiprocessing import parent_process

    def end_with_the_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # If the command is killed, nothing else would ever tell its workers to stop.
    threading.Thread(target=end_with_the_parent, daemon=True).start()


@contextmanager
def _dask_cluster(address: str) -> Iterator[Executor]:
    distributed = require("distributed", "dask")
    if not address:
        # Given no address, Dask would start a cluster of its own.
        raise ValueError("expected a Dask scheduler's address, such as tcp://scheduler:8786")
    try:
        client = distributed.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ConnectionError(f"{address}: cannot reach a Dask scheduler: {error}") from None
    with client:
        if not client.nthreads():
            show_warning(f"{address} has no workers yet; waiting for one")
        try:
            yield client.get_executor(pure=False)
        except (distributed.KilledWorker, distributed.CancelledError) as error:
            reason = f"the cluster gave up a shard ({type(error).__name__})"
            raise ConnectionError(f"{address}: {reason}; run the command again") from None
