import os

import pytest

from chatcodec.store import open_async_store, open_store
from tests.store.conftest import location, postgres  # noqa: F401

# Before the frameworks are imported.
os.environ |= {"OPENAI_AGENTS_DISABLE_TRACING": "1", "LANGSMITH_TRACING": "false"}


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(params=["blocking", "async"])
async def either_store(request, location):  # noqa: F811
    if request.param == "blocking":
        with open_store(location) as store:
            yield store
    else:
        async with await open_async_store(location) as store:
            yield store


@pytest.fixture
def store():
    with open_store(":memory:") as opened:
        yield opened
