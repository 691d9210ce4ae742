from typing import Annotated

import pytest
from fastapi import Body, FastAPI
from fastapi.testclient import TestClient
from pydantic import BaseModel

import chatcodec as cc
from tests.integrations.samples import assert_whole, rich_history

JSON = {"content-type": "application/json"}


class Chat(BaseModel):
    history: cc.MessageList


app = FastAPI()


@app.post("/chat")
def chat(body: Chat) -> Chat:
    body.history.append(cc.AssistantMessage("Hello", id="reply"))
    return body


@app.post("/history")
def history(body: Annotated[cc.MessageList, Body()]) -> cc.MessageList:
    return body


@app.post("/message")
def message(body: Annotated[cc.UserMessage, Body()]) -> cc.Message:
    return body


@pytest.fixture(scope="module")
def client():
    return TestClient(app)


def test_a_history_inside_a_model(client):
    sent = rich_history()
    response = client.post("/chat", content=b'{"history":%b}' % cc.dumps(sent), headers=JSON)
    sent.append(cc.AssistantMessage("Hello", id="reply"))
    assert_whole(Chat.model_validate_json(response.content).history, sent)


@pytest.mark.parametrize("sent", [rich_history(), cc.MessageList(list(rich_history()))])
def test_a_history_as_the_whole_body(client, sent):
    response = client.post("/history", content=cc.dumps(sent), headers=JSON)
    assert_whole(cc.loads(response.content), sent)


def test_a_message_as_the_whole_body(client):
    sent = rich_history()[0].to_json()
    assert client.post("/message", content=sent, headers=JSON).content == sent


@pytest.mark.parametrize(
    ("item", "place"),
    [
        (rb'{"role":"user","content":["\ud83d",1]}', ["content", 1]),
        (b'{"role":"user","metadata":{"x":NaN}}', ["metadata", "x"]),
        (rb'{"role":"user","\ud83d":1}', [r"\ud83d"]),
    ],
)
def test_bad_input_gets_a_422_with_its_place(client, item, place):
    response = client.post("/chat", content=b'{"history":[%b]}' % item, headers=JSON)
    assert response.status_code == 422
    assert response.json()["detail"][0]["loc"] == ["body", "history", 0, *place]


def test_openapi_describes_a_message_once(client):
    schemas = client.get("/openapi.json").json()["components"]["schemas"]
    assert [name for name in schemas if "Message" in name] == ["Message", "UserMessage"]
    array, _ = schemas["Chat"]["properties"]["history"]["anyOf"]
    assert array["items"] == {"$ref": "#/components/schemas/Message"}
