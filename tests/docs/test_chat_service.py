"""What `examples/chat_service.py` saves when a turn does not go well."""

import json
import runpy

import httpx
import pytest
from fastapi.testclient import TestClient

import chatcodec as cc
from chatcodec.store import open_store
from tests.docs.pages import ROOT


def answer(database, finish_reason, meanwhile=lambda: None):
    """The service's last event, once it has answered the stored question."""

    def respond(request):
        meanwhile()
        chunk = {"choices": [{"delta": {"content": "It is"}, "finish_reason": finish_reason}]}
        return httpx.Response(200, text=f"data: {json.dumps(chunk)}\n\n")

    models = httpx.AsyncClient(base_url="http://model.test", transport=httpx.MockTransport(respond))
    create_app = runpy.run_path(str(ROOT / "examples" / "chat_service.py"))["create_app"]
    with TestClient(create_app(models, database)) as client:
        body = client.post("/chats/kim", json={"provider": "openai-chat"}).text
    return json.loads(body.split("data: ")[-1])


@pytest.fixture
def store(tmp_path):
    with open_store(tmp_path / "chats.db") as opened:
        opened.append("kim", cc.UserMessage("Weather?"))
        yield opened


def test_a_reply_whose_stream_is_cut_is_not_saved(store, tmp_path):
    assert "the stream ended" in answer(tmp_path / "chats.db", None)["error"]
    assert len(store.load("kim")) == 1


@pytest.mark.parametrize(("reason", "is_unfinished"), [("stop", False), ("length", True)])
def test_the_client_learns_whether_a_saved_reply_finished(store, tmp_path, reason, is_unfinished):
    last = answer(tmp_path / "chats.db", reason)
    assert last == {"saved": store.load("kim").last.id, "is_unfinished": is_unfinished}


def test_an_answer_to_a_question_that_was_edited_meanwhile_is_not_saved(store, tmp_path):
    edited = [cc.UserMessage("Time?")]
    last = answer(tmp_path / "chats.db", "stop", lambda: store.replace("kim", edited))
    assert "expect_last" in last["error"]
    assert store.load("kim") == edited
