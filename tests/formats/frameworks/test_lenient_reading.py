"""Role names in any case, numeric ids and an application's own stamps, in every format."""

from datetime import UTC, datetime

import pytest

import chatcodec as cc
from tests.codec.support import detect
from tests.formats.frameworks.support import FORMATS, PROVIDERS, comes_back, read, written

HISTORY = [
    cc.SystemMessage("Be brief."),
    cc.UserMessage("Weather?"),
    cc.AssistantMessage(tool_calls=[cc.ToolCall("7", "weather", {"city": "Oslo"})]),
    cc.ToolMessage(cc.ToolResult("7", "weather", content="Cold")),
    cc.AssistantMessage("Cold."),
]
ALL = [format for format in (*PROVIDERS, *FORMATS) if format not in ("langchain", "pydantic-ai")]


def respelled(value, change, key=None):
    if isinstance(value, dict):
        return {name: respelled(item, change, name) for name, item in value.items()}
    if isinstance(value, list):
        return [respelled(item, change, key) for item in value]
    return change(key, value)


@pytest.mark.parametrize("format", ALL)
@pytest.mark.parametrize("recase", [str.upper, str.title, str.lower])
def test_role_names_read_the_same_in_any_case(format, recase):
    def change(key, value):
        is_type = key == "type" and value in ("system", "human", "ai", "tool")
        return recase(value) if is_type or key in ("role", "from", "messageType") else value

    data = written(HISTORY, format)
    assert read(respelled(data, change)) == read(data)


@pytest.mark.parametrize("format", ALL)
def test_a_numeric_call_id_reads_as_its_digits(format):
    data = written(HISTORY, format)
    assert read(respelled(data, lambda _, value: 7 if value == "7" else value)) == read(data)


@pytest.mark.parametrize("format", [name for name in PROVIDERS if name != "openai-responses"])
def test_an_applications_id_or_time_becomes_the_messages_id(format):
    data = written(HISTORY[1:], format)
    first, second, *_, last = data.get("messages") or data["contents"]
    first["id"], second["timestamp"], last["created_at"] = 12, 1735689600, "2025-01-01T00:00Z"
    history = comes_back(data, format)
    assert history[0].id == "12"
    assert history[1].created_at == history[-1].created_at == datetime(2025, 1, 1, tzinfo=UTC)


def test_a_chat_templates_result_has_its_name():
    call = {"function": {"name": "weather", "arguments": {"city": "Oslo"}}}
    messages = [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "name": "weather", "content": "Cold"},
    ]
    assert comes_back({"messages": messages}, "ollama").last.tool_results[0].name == "weather"


def test_gemini_takes_a_string_for_its_parts():
    assert read([{"role": "user", "parts": "Hi"}]) == [cc.UserMessage("Hi")]


def test_spring_documents_with_types_in_lower_case():
    response = {"id": "7", "name": "weather", "responseData": "Cold"}
    data = [{"type": "user", "content": "Hi"}, {"type": "tool", "toolResponses": [response]}]
    assert (detect(data), read(data).last.text) == ("spring-ai", "Cold")


def test_an_llmrb_schema_may_have_a_point_but_is_no_string():
    data = written(HISTORY, "llmrb")
    assert read(data | {"schema_version": 2.0}) == read(data)
    with pytest.raises(cc.FormatError, match="expected schema 1 or 2, found a string"):
        read(data | {"schema_version": "2"})
