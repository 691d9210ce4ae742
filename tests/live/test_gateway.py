"""`examples/gateway.py`, with each provider's SDK in front and the model server behind."""

import pytest

from chatcodec.store import open_store
from tests.exchange.clients import CLIENTS
from tests.exchange.serving import serving


@pytest.mark.parametrize("provider", ["openai-chat", "openai-responses", "anthropic"])
def test_each_sdk_gets_an_answer_whole_and_streamed(url, provider, monkeypatch, tmp_path):
    monkeypatch.setenv("UPSTREAM_URL", url)
    monkeypatch.setenv("UPSTREAM_MODEL", "smollm2")
    server = "llama.cpp" if provider == "openai-responses" else None
    with serving(
        "gateway", provider=provider, server=server, database=tmp_path / "log.db"
    ) as gateway:
        answers = []
        for client in CLIENTS.values():
            sdk = client(gateway)
            first = sdk.ask([sdk.user("What is 1 plus 1? Answer with one word.")], True)
            second = sdk.ask([*first.history, sdk.user("Say yes.")], False)
            assert 0 < first.tokens[0] < second.tokens[0]
            answers += [first.text, second.text]
    # The server has stopped, so its logs are written.
    with open_store(tmp_path / "log.db") as store:
        logged = [store.load(entry.id).last.text for entry in store.recent(limit=100)]
    assert all(answers)
    assert sorted(logged) == sorted(answers)
