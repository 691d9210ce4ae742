"""The executor behind `--dask`."""

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager

from chatcodec._extras import require
from chatcodec.cli.errors import show_warning


@contextmanager
def open_cluster(address: str | None) -> Iterator[Executor | None]:
    if address is None:
        yield None
        return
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
