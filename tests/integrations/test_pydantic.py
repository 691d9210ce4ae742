import json
import subprocess
import sys
from typing import Annotated

import jsonschema
import pytest
from hypothesis import given
from pydantic import BaseModel, BeforeValidator, Field, TypeAdapter, ValidationError

import chatcodec as cc
from chatcodec import reference
from chatcodec.testing import histories
from tests.integrations.samples import assert_whole, rich_history

# What another test's library left open can be collected during any of these.
pytestmark = pytest.mark.filterwarnings("error", "ignore::ResourceWarning")

LIST = TypeAdapter(cc.MessageList)


class Chat(BaseModel):
    history: cc.MessageList = Field(default_factory=cc.MessageList)
    pinned: cc.Message | None = None
    prompt: cc.UserMessage | None = None
    drafts: list[cc.Message] = []


def test_importing_chatcodec_does_not_import_pydantic():
    code = "import chatcodec, sys; print([m for m in sys.modules if m.startswith('pydantic')])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize(
    "round_trip",
    [
        lambda chat, strict: Chat.model_validate(chat.model_dump(), strict=strict),
        lambda chat, strict: Chat.model_validate(chat.model_dump(mode="json"), strict=strict),
        lambda chat, strict: Chat.model_validate_json(chat.model_dump_json(), strict=strict),
        lambda chat, strict: Chat.model_validate(chat.model_dump(exclude_none=True)),
        lambda chat, strict: chat.model_copy(deep=True),
    ],
)
def test_fields_come_back_whole(round_trip, strict):
    sent = rich_history()
    got = round_trip(Chat(history=sent, pinned=sent[1], prompt=sent[0], drafts=sent), strict)
    assert_whole(got.history, sent)
    assert cc.dumps([got.prompt, got.pinned, *got.drafts]) == cc.dumps([*sent[:2], *sent])


@given(histories())
def test_any_history_survives_python_mode(sent):
    assert_whole(LIST.validate_python(LIST.dump_python(sent)), sent)


@pytest.mark.parametrize("messages", [rich_history(), cc.MessageList(list(rich_history()))])
def test_dumps_are_the_stored_format(messages):
    assert LIST.dump_json(messages) == cc.dumps(messages)
    assert json.dumps(LIST.dump_python(messages)) == json.dumps(json.loads(cc.dumps(messages)))


def test_messages_dicts_and_the_other_backend_mix():
    hello = cc.UserMessage("hi")
    items = (hello, {"role": "human", "content": "hi"}, reference.UserMessage("hi"))
    history = Chat(history=items).history
    assert history == [hello] * 3
    assert history[0] is hello
    assert {type(message) for message in history} == {cc.UserMessage}


def test_the_field_has_its_own_list():
    sent = rich_history()
    chat = Chat(history=sent)
    chat.history.clear()
    chat.history.metadata.clear()
    assert len(sent) == 4
    assert sent.metadata


@pytest.mark.parametrize(
    ("data", "place"),
    [
        ({"history": "secret"}, ("history",)),
        ({"history": [{"role": "user"}, "secret"]}, ("history", 1)),
        ({"history": [{"content": "secret"}]}, ("history", 0, "role")),
        ({"history": [{"role": "user", "content": ["secret", 1]}]}, ("history", 0, "content", 1)),
        ({"history": [{"role": "tool", "tool_call_id": "secret"}]}, ("history", 0, "tool_call_id")),
        ({"history": {"messages": [], "title": "secret"}}, ("history",)),
        ({"history": {"messages": "secret"}}, ("history", "messages")),
        ({"history": {"messages": [], "metadata": {"k": b"secret"}}}, ("history", "metadata", "k")),
        ({"pinned": {"role": "user", "metadata": {"a.b": {1}}}}, ("pinned", "metadata", "a.b")),
        ({"prompt": cc.SystemMessage("secret")}, ("prompt", "role")),
    ],
)
def test_bad_input_is_a_validation_error_at_its_place(data, place):
    with pytest.raises(ValidationError) as caught:
        Chat.model_validate(data)
    assert [error["loc"] for error in caught.value.errors()] == [place]
    assert "secret" not in str(caught.value) + caught.value.json()


def test_nan_is_refused_in_json_mode():
    with pytest.raises(ValidationError, match="NaN"):
        LIST.validate_json('[{"role": "user", "metadata": {"x": NaN}}]')


def test_a_lone_surrogate_is_refused_rather_than_changed_in_json_mode():
    with pytest.raises(ValueError, match="surrogate"):
        LIST.dump_json(rich_history(awkward=True))


@pytest.mark.parametrize("value", ["text", 3, cc.UserMessage("x"), cc.SystemMessage("x")])
def test_unions_choose_the_right_member(value):
    adapter = TypeAdapter(cc.MessageList | cc.UserMessage | cc.SystemMessage | str | int)
    assert adapter.validate_json(adapter.dump_json(value)) == value


def test_constraints_apply():
    adapter = TypeAdapter(Annotated[cc.MessageList, Field(min_length=1)])
    sent = rich_history()
    assert_whole(adapter.validate_json(adapter.dump_json(sent)), sent)
    with pytest.raises(ValidationError, match="at least 1"):
        adapter.validate_python([])


def test_other_formats_come_in_through_parse():
    adapter = TypeAdapter(Annotated[cc.MessageList, BeforeValidator(lambda data: cc.parse(data))])
    [message] = adapter.validate_python([{"role": "tool", "tool_call_id": "a", "content": "ok"}])
    assert message.tool_results[0].id == "a"


@pytest.mark.parametrize("mode", ["validation", "serialization"])
def test_the_schema_is_compact_and_true(mode):
    schema = Chat.model_json_schema(mode=mode)
    assert set(schema["$defs"]) == {"Message", "UserMessage"}
    assert len(json.dumps(schema)) < 3000
    validator = jsonschema.Draft202012Validator(schema)
    for history in (rich_history(), list(rich_history())):
        validator.validate(Chat(history=history, prompt=history[0]).model_dump())
    assert not validator.is_valid({"history": [{"content": "no role"}]})
    assert not validator.is_valid({"prompt": {"role": "system"}})


@pytest.mark.parametrize("mode", ["python", "json"])
def test_include_and_exclude_reach_into_messages(mode):
    message = cc.UserMessage("a", id="1", metadata={"secret": 1, "open": 2})
    chat = Chat(history=[cc.SystemMessage("s"), message], pinned=message)
    exclude = {"history": {0: True, 1: {"metadata"}}, "pinned": {"metadata": {"secret"}}}
    dump = chat.model_dump(mode=mode, exclude=exclude)
    assert dump["history"] == [{"id": "1", "role": "user", "content": "a"}]
    assert dump["pinned"]["metadata"] == {"open": 2}
    roles = chat.model_dump_json(include={"history": {"__all__": {"role"}}})
    assert roles == '{"history":[{"role":"system"},{"role":"user"}]}'
