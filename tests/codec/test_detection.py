"""Which format a document is read as, where its list is, and what becomes of the other keys."""

import io
import json
import subprocess
import sys

import pytest

import chatcodec as cc
from chatcodec.declarations import FORMATS
from chatcodec.formats.shared.tools import Tool
from chatcodec.formats.table import format_named
from tests.codec.support import detect
from tests.formats.providers.building import exchange
from tests.formats.providers.normalize import PROVIDERS

PLAIN = [{"role": "user", "content": "Hi."}, {"role": "assistant", "content": "Hello."}]
CHAT_CALL = {
    "role": "assistant",
    "tool_calls": [{"id": "a", "function": {"name": "f", "arguments": "{}"}}],
}
TOOL_USE = {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "f"}]}


def loads(value, **options):
    return cc.loads(json.dumps(value), **options)


def test_the_table_has_every_format():
    assert tuple(format_named(name).name for name in FORMATS[1:]) == FORMATS[1:]


@pytest.mark.parametrize("format", PROVIDERS)
def test_what_dumps_writes_is_recognised(format):
    history = exchange(cc.ToolResult("a", content="seen"))
    data = cc.dumps(history, format=format)
    assert detect(json.loads(data)) == format
    assert cc.loads(data) == cc.loads(data, format=format)
    assert [message.text for message in cc.loads(data)] == ["Look.", "", "seen"]


@pytest.mark.parametrize("last", [CHAT_CALL, TOOL_USE])
def test_a_late_foreign_key_is_not_half_read(last):
    assert loads(PLAIN * 500 + [last]).last.tool_calls == (cc.ToolCall("a", "f"),)


@pytest.mark.parametrize(
    "value",
    [
        [CHAT_CALL, TOOL_USE],
        [*cc.render([cc.Message.with_tools([cc.ToolCall("b", "g")])], "chatcodec"), CHAT_CALL],
        [{"speaker": "me", "line": "secret"}],
        {"colour": "red"},
    ],
)
def test_a_mixture_or_a_stranger_gets_an_error_that_lists_no_formats(value):
    with pytest.raises(cc.FormatError, match="in no format that chatcodec knows") as caught:
        loads(value)
    assert "secret" not in str(caught.value)


def test_our_own_form_with_a_wrong_field_keeps_its_error():
    with pytest.raises(cc.DecodeError) as caught:
        cc.loads(b'[{"id":"a","role":"user","content":"x","name":5}]')
    assert type(caught.value) is cc.DecodeError
    assert (caught.value.path, caught.value.offset) == ("$[0].name", 46)


def test_keys_beside_plain_messages_go_back_to_openai_chat_only():
    request = {"model": "m", "metadata": {"run": 1}, "messages": PLAIN}
    history = cc.loads(cc.dumps(loads(request)))
    assert history.metadata == {"openai-chat": {"model": "m", "metadata": {"run": 1}}}
    assert json.loads(cc.dumps(history, format="openai-chat")) == request
    assert json.loads(cc.dumps(history, format="anthropic")) == {"messages": PLAIN}
    assert cc.render(history, "openai-chat") == {"messages": PLAIN}


def test_keys_beside_our_own_messages_are_kept():
    history = exchange(cc.ToolResult("a", value=1))
    again = loads({"title": "t", "messages": cc.render(history, "chatcodec"), "metadata": {"a": 1}})
    assert [message.to_json() for message in again] == [message.to_json() for message in history]
    assert again.metadata == {"a": 1, "chatcodec": {"title": "t"}}


@pytest.mark.parametrize("key", [None, "log"])
def test_the_one_list_in_an_applications_state_is_found(key):
    history = loads({"step": 3, "tags": [{"a": 1}], "log": [*PLAIN, TOOL_USE]}, key=key)
    assert len(history) == 3
    assert history.metadata == {"anthropic": {"step": 3, "tags": [{"a": 1}]}}


def test_an_empty_array_is_the_conversation_only_if_its_key_says_so():
    assert loads({"title": "t", "chat_history": []}) == []
    with pytest.raises(cc.FormatError):
        loads({"tags": []})


def test_an_error_body_is_reported_as_one():
    with pytest.raises(cc.DecodeError, match="Overloaded"):
        cc.parse({"type": "error", "error": {"message": "Overloaded"}})


def test_a_system_key_tells_anthropic_from_bedrock():
    assert detect({"system": [{"type": "text", "text": "s"}], "messages": []}) == "anthropic"
    assert detect({"system": [{"text": "s"}], "messages": []}) == "bedrock"


def test_a_bare_string_may_stand_beside_an_openai_image():
    image = {"type": "image_url", "image_url": {"url": "https://example.com/a.png"}}
    [message] = loads([{"role": "user", "content": ["See.", image]}])
    assert message == cc.UserMessage(["See.", cc.Image(url="https://example.com/a.png")])


@pytest.mark.parametrize("name", PROVIDERS)
def test_tool_definitions_are_read_as_they_are_written(name):
    functions = [Tool("f", "Does.", {"type": "object"})]
    format = format_named(name)
    assert format.read_tools(format.write_tools(functions)) == functions


def test_the_list_is_found_in_a_nested_state():
    state = {"step": 1, "state": {"chat": {"turns": PLAIN}}}
    assert loads(state) == cc.parse(state) == loads(PLAIN)
    assert list(cc.iter_messages(io.BytesIO(json.dumps(state).encode()))) == loads(PLAIN)


def test_two_lists_need_a_key():
    state = {"old": PLAIN, "new": [{"role": "user", "content": 1}]}
    with pytest.raises(cc.FormatError, match=r"\$.old and \$.new.*key="):
        loads(state)
    assert loads(state, key="old") == PLAIN
    for key, path in (("new", "$.new[0].content"), ("gone", "$.gone")):
        with pytest.raises(cc.DecodeError) as caught:
            loads(state, key=key)
        assert caught.value.path == path


@pytest.mark.parametrize(
    "value",
    [
        [{"role": "user", "text": "secret"}],
        {"title": "t", "messages": [{"role": "USER", "message": "secret"}]},
        [{"role": "user", "blocks": [{"block_type": "text", "text": "secret"}]}],
        [{"role": "assistant", "content": [{"type": "tool-call", "toolName": "f"}]}],
    ],
)
def test_another_librarys_messages_are_not_read_as_empty(value):
    with pytest.raises(cc.FormatError, match=r"in no format that chatcodec knows at \$.*\[0\]\.\w"):
        loads(value)


def test_chat_messages_may_stand_under_sharegpts_key():
    history = loads({"id": 7, "conversations": [*PLAIN, CHAT_CALL]})
    assert history == loads([*PLAIN, CHAT_CALL])
    assert history.metadata == {"openai-chat": {"id": 7}}


@pytest.mark.parametrize(
    "record",
    [
        *({"messages": PLAIN}, {"contents": []}, PLAIN, {"id": 1, "conversation": PLAIN}),
        *({"chosen": PLAIN, "rejected": PLAIN}, {"custom_id": "1", "body": {"messages": PLAIN}}),
    ],
)
def test_a_data_set_is_named(record):
    with pytest.raises(cc.FormatError, match="iter_conversations"):
        loads([record, record])


def test_parse_takes_messages_among_other_items():
    mine = cc.UserMessage("Hi.")
    history = cc.parse([mine, CHAT_CALL])
    assert history[0] is mine
    assert history[1].tool_calls == (cc.ToolCall("a", "f"),)


def test_no_format_is_imported_with_the_package_and_no_sdk_with_a_format():
    script = """
import sys, chatcodec as cc
assert "chatcodec.formats.providers.openai_chat" not in sys.modules
assert len(cc.parse({"model": "m", "messages": [{"role": "user", "content": "a"}]})) == 1
assert not {"openai", "anthropic", "google", "ollama", "botocore", "pydantic"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_an_anthropic_request_is_known_by_its_server_tool():
    """Back to the same format nothing is lost, with no format given (design, section 5)."""
    tools = [{"type": "web_search_20250305", "name": "web_search"}]
    request = {"model": "m", "max_tokens": 9, "messages": PLAIN, "tools": tools}
    assert json.loads(cc.dumps(cc.loads(json.dumps(request)), format="anthropic")) == request


def test_a_chat_request_with_a_cache_mark_is_not_taken_for_anthropic():
    """`prompt_cache_breakpoint` is OpenAI's (openai,
    types/chat/chat_completion_content_part_text_param.py).
    """
    marks = {
        "cache_control": {"type": "ephemeral"},
        "prompt_cache_breakpoint": {"mode": "explicit"},
    }
    content = [{"type": "text", "text": "A long text."} | marks]
    history = cc.parse({"model": "m", "messages": [{"role": "user", "content": content}]})
    assert "prompt_cache_breakpoint" in json.dumps(cc.render(history, "openai-chat"))
    assert "prompt_cache_breakpoint" not in json.dumps(cc.render(history, "anthropic"))


@pytest.mark.parametrize(
    ("format", "request_"),
    [
        ("anthropic", {"messages": PLAIN, "thinking": {"type": "enabled", "budget_tokens": 9}}),
        ("anthropic", {"messages": PLAIN, "tool_choice": {"type": "any"}}),
        ("anthropic", {"messages": PLAIN, "mcp_servers": []}),
        ("openai-chat", {"messages": PLAIN, "thinking": {"type": "enabled"}}),
        ("openai-chat", {"messages": PLAIN, "stop_sequences": ["."], "max_completion_tokens": 9}),
        ("ollama", {"messages": PLAIN, "model": "m", "format": "json"}),
        ("bedrock", {"messages": [], "toolConfig": {"tools": []}}),
        ("gemini", {"contents": "Hello", "generationConfig": {"temperature": 0}}),
        ("openai-responses", {"input": "Hello", "previous_response_id": "resp_1"}),
    ],
)
def test_a_request_is_known_by_the_keys_beside_its_messages(format, request_):
    assert list(loads(request_).metadata) == list(cc.parse(request_).metadata) == [format]
