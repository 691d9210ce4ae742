import pytest

from tests.processor.loopback import LoopbackServer


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def server():
    with LoopbackServer() as server:
        yield server
