"""Dicts and SDK objects go in wherever messages do, and dicts come out."""

import copy
import json
import pickle
from collections.abc import Iterable, Mapping

import pytest
from hypothesis import given

import chatcodec as cc
from chatcodec import reference, testing
from chatcodec.store import open_store

CALL = {"id": "c1", "type": "function", "function": {"name": "f", "arguments": '{"a":1}'}}
CHAT = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "Hi", "name": "ann"},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c1", "content": "4"},
    {"role": "assistant", "content": "Four.", "mood": "calm"},
]
CALLS = {
    "openai-chat": CHAT[2],
    "openai-responses": {
        "type": "function_call",
        "call_id": "c1",
        "name": "f",
        "arguments": '{"a":1}',
    },
    "anthropic": {
        "role": "assistant",
        "content": [{"type": "tool_use", "id": "c1", "name": "f", "input": {"a": 1}}],
    },
    "gemini": {
        "role": "model",
        "parts": [{"functionCall": {"id": "c1", "name": "f", "args": {"a": 1}}}],
    },
    "bedrock": {
        "role": "assistant",
        "content": [{"toolUse": {"toolUseId": "c1", "name": "f", "input": {"a": 1}}}],
    },
    "chatcodec": cc.Message.with_tools([cc.ToolCall("c1", "f", {"a": 1})]).to_dict(),
}
RESULTS = {
    "openai-chat": CHAT[3],
    "openai-responses": {"type": "function_call_output", "call_id": "c1", "output": "4"},
    "anthropic": {
        "role": "user",
        "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "4"}],
    },
}
WAYS_IN = {
    "append": lambda history, item: history.append(item),
    "extend": lambda history, item: history.extend([item]),
    "generator": lambda history, item: history.extend(each for each in [item]),
    "insert": lambda history, item: history.insert(1, item),
    "iadd": lambda history, item: history.__iadd__([item]),
    "slice": lambda history, item: history.__setitem__(slice(1, None), [item]),
    "item": lambda history, item: history.__setitem__(-1, item),
    "init": lambda history, item: history.__init__([history[0], item]),
}


@pytest.mark.parametrize("format", CALLS)
@pytest.mark.parametrize("way", WAYS_IN)
def test_each_way_in_reads_any_spelling(way, format):
    history = cc.MessageList([cc.UserMessage("Hi")])
    WAYS_IN[way](history, CALLS[format])
    assert type(history[-1]) is cc.AssistantMessage
    assert [(c.id, c.name, c.arguments) for c in history[-1].tool_calls] == [("c1", "f", {"a": 1})]


@pytest.mark.parametrize(
    "item",
    [
        None,
        7,
        "Hi",
        b"Hi",
        [CHAT[1]],
        {},
        {"text": "Hi"},
        {"messages": CHAT},
        {"role": 7},
        object(),
    ],
)
@pytest.mark.parametrize("way", WAYS_IN)
def test_what_is_no_message_is_refused_and_the_list_stays(way, item):
    first = cc.UserMessage("Hi")
    history = cc.MessageList([first])
    with pytest.raises(cc.EncodeError) as caught:
        WAYS_IN[way](history, item)
    assert caught.value.path.startswith("$")
    assert [id(message) for message in history] == [id(first)]


def test_a_bad_item_is_named_by_its_place_and_none_before_it_goes_in():
    history = cc.MessageList()
    with pytest.raises(cc.FormatError) as caught:
        history.extend([cc.UserMessage("a"), CHAT[0], {"role": "user", "content": 7}])
    assert (caught.value.path, history) == ("$[2].content", [])


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("result", RESULTS)
def test_one_list_may_mix_spellings(call, result):
    history = cc.MessageList([CHAT[1], CALLS[call], RESULTS[result]])
    assert [message.role for message in history] == ["user", "assistant", "tool"]
    assert (history[1].tool_calls[0].arguments, history[2].text) == ({"a": 1}, "4")
    assert history.check() == []


def test_neighbouring_items_of_one_reply_are_read_together():
    reasoning = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "x"}
    items = [reasoning, CALLS["openai-responses"]]
    assert cc.MessageList(items) == cc.parse(items)


def test_a_reply_goes_in_with_its_usage():
    reply = {"choices": [{"message": CHAT[4]}], "usage": {"prompt_tokens": 3}}
    history = cc.MessageList()
    history.append(reply)
    assert (history.last.usage.input_tokens, history.last.response) == (3, reply)


def test_functions_take_dicts(tmp_path):
    parsed = cc.parse(CHAT)
    assert cc.loads(cc.dumps(CHAT)) == parsed
    assert reference.loads(reference.dumps(CHAT)) == parsed
    assert cc.render(CHAT[2:], "anthropic") == cc.render(parsed[2:], "anthropic")
    assert cc.request(CHAT, "openai-chat") == cc.request(parsed, "openai-chat")
    cc.save(tmp_path / "a.jsonl", CHAT[:3])
    cc.append(tmp_path / "a.jsonl", CHAT[3])
    cc.append(tmp_path / "a.jsonl", CHAT[4:])
    assert cc.load(tmp_path / "a.jsonl") == parsed
    with open_store(tmp_path / "a.db") as store:
        store.append("a", CHAT)
        assert store.load("a") == parsed


def test_a_message_equals_the_dict_that_it_came_from():
    assert cc.MessageList(CHAT) == CHAT
    assert CHAT[3] in cc.MessageList(CHAT)
    assert cc.MessageList(CHAT)[3] != CHAT[3] | {"content": "5"}


@pytest.mark.parametrize("backend", [cc, reference])
def test_keys_are_those_that_a_message_came_with(backend):
    history = backend.loads(backend.dumps(CHAT))
    keys = {key for source in CHAT for key in source} | {"id", "other"}
    for message, source in zip(history, CHAT, strict=True):
        assert {key: message[key] for key in keys if key in message} == source
        assert {key: message.get(key, 0) for key in keys} == dict.fromkeys(keys, 0) | source
    with pytest.raises(KeyError, match="tool_calls"):
        history[0]["tool_calls"]
    with pytest.raises(KeyError):
        history[0][0]


def test_keys_give_ids_and_names_as_they_are_stored():
    call = cc.ToolCall("c" * 60, "my.tool")
    [written] = cc.Message.with_tools([call])["tool_calls"]
    assert (written["id"], written["function"]["name"]) == (call.id, call.name)
    assert cc.Message("ui-warning", "Slow")["role"] == "ui-warning"
    assert cc.parse({"role": "function", "name": "f", "content": "4"}).last["role"] == "function"
    assert cc.parse({"role": "assistant", "refusal": "No."}).last["content"] is None


def test_several_results_have_their_text_and_no_one_id():
    message = cc.ToolMessage([cc.ToolResult("a", value=1), cc.ToolResult("b", content="two")])
    assert (message["content"], "tool_call_id" in message) == ("1\ntwo", False)


@given(testing.messages())
def test_the_backends_give_the_same_keys(message):
    other = reference.Message.from_json(message.to_json())
    whole = other._as_dict()
    for key in ("role", "content", "tool_calls", *whole):
        assert message.get(key, ...) == whole.get(key, ...)


def test_a_message_is_no_mapping_and_cannot_be_changed():
    message = cc.UserMessage("Hi")
    assert not isinstance(message, Mapping | Iterable)
    with pytest.raises(TypeError, match="not iterable"):
        list(message)
    with pytest.raises(TypeError, match="replace"):
        message["content"] = "Bye"
    with pytest.raises(TypeError, match="replace"):
        del message["content"]


def test_the_file_comes_back_as_it_was(tmp_path):
    path = tmp_path / "chat.json"
    path.write_text(before := json.dumps(CHAT, indent=2))
    history = cc.load(path)
    assert history.to_dicts() == CHAT
    cc.save(path, history, format="openai-chat", envelope=False, indent=2)
    assert path.read_text() == before


@pytest.mark.parametrize("format", ["openai-responses", "anthropic", "gemini", "bedrock"])
def test_a_bare_list_never_drops_the_system_prompt(format):
    history = cc.MessageList([CHAT[0], cc.UserMessage("Hi")])
    with pytest.raises(cc.EncodeError, match="render"):
        history.to_dicts(format)
    with pytest.raises(cc.EncodeError, match="render"):
        cc.dumps(history, format=format, envelope=False)
    [listed] = cc.render(history[1:], format).values()
    assert history[1:].to_dicts(format) == listed
    assert json.loads(cc.dumps(history[1:], format=format, envelope=False)) == listed


@pytest.mark.parametrize("format", ["chatcodec", "ollama", "langchain", "sharegpt"])
def test_a_bare_list_reads_back(format):
    history = cc.MessageList([CHAT[0], cc.UserMessage("Hi")])
    data = cc.dumps(history, format=format, envelope=False)
    assert json.loads(data) == history.to_dicts(format)
    assert cc.loads(data, format=format).text == history.text


@pytest.mark.parametrize("format", ["chatcodec", "openai-chat"])
def test_parameters_that_a_bare_list_has_no_place_for_are_a_loss(format):
    history = cc.parse({"model": "m", "messages": CHAT})
    with pytest.raises(cc.LossError, match="metadata"):
        cc.dumps(history, format=format, envelope=False, on_loss="raise")


def test_copies_hold_the_same_messages():
    history = cc.MessageList(CHAT)
    for other in (copy.deepcopy(history), pickle.loads(pickle.dumps(history)), history + []):  # noqa: RUF005
        assert cc.dumps(other) == cc.dumps(history)
