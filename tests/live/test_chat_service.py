"""`examples/chat_service.py`, in front of the model server."""

import json
import runpy

import httpx
import pytest
from fastapi.testclient import TestClient

import chatcodec as cc
from tests.docs.pages import ROOT

PROVIDERS = ("openai-chat", "anthropic", "openai-responses")


@pytest.fixture
def sent():
    return []


@pytest.fixture
def service(url, sent, tmp_path):
    async def note(request):
        sent.append(cc.loads(request.content))

    models = httpx.AsyncClient(base_url=url, timeout=120, event_hooks={"request": [note]})
    create_app = runpy.run_path(str(ROOT / "examples" / "chat_service.py"))["create_app"]
    with TestClient(create_app(models, tmp_path / "chats.db")) as client:
        yield client


def ask(service, chat, provider, text=None):
    """The streamed text, and the id of the reply that was saved."""
    body = service.post(f"/chats/{chat}", json={"provider": provider, "text": text}).text
    *pieces, end = [json.loads(line.removeprefix("data: ")) for line in body.split("\n\n")[:-1]]
    assert "saved" in end, end
    return "".join(piece["text"] for piece in pieces), end["saved"]


def page(service, chat, **query):
    return cc.loads(service.get(f"/chats/{chat}", params=query).content)


def texts(messages):
    return [message.text.strip() for message in messages]


def test_each_turn_goes_to_another_provider(service, sent):
    replies = [ask(service, "a", name, f"What is {n} plus 1?") for n, name in enumerate(PROVIDERS)]
    history = page(service, "a")
    assert [(message.text, message.id) for message in history[1::2]] == replies
    assert all(text for text, _ in replies)
    assert texts(sent[-1]) == ["Answer briefly.", *texts(history[:-1])]
    assert page(service, "a", last=3, before=history[4].id) == history[1:4]
    assert [(chat["id"], chat["length"]) for chat in service.get("/chats").json()] == [("a", 6)]


def test_edit_and_regenerate_leave_the_original(service, sent):
    ask(service, "a", "openai-chat", "Name a colour.")
    ask(service, "a", "anthropic", "Name a fruit.")
    original = page(service, "a")

    assert service.post("/chats/a/forks/edited", params={"before": original[2].id}).json() == 2
    ask(service, "edited", "openai-responses", "Name a tree.")
    assert texts(sent[-1][1:]) == [*texts(original[:2]), "Name a tree."]

    service.post("/chats/a/forks/again", params={"before": original[3].id})
    _, saved = ask(service, "again", "openai-chat")
    assert [m.id for m in page(service, "again")] == [*(m.id for m in original[:3]), saved]
    assert cc.dumps(page(service, "a")) == cc.dumps(original)


def test_mistakes_are_refused(service):
    assert service.post("/chats/a", json={"provider": "anthropic"}).status_code == 422
    _, saved = ask(service, "a", "anthropic", "Hello")
    assert service.get("/chats/a", params={"before": "unknown"}).status_code == 400
    assert service.post("/chats/a/forks/a", params={"before": saved}).status_code == 409
