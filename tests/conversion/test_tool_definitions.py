"""A data set's tool definitions keep their meaning, or are reported."""

import json

import pytest

import chatcodec as cc

HELLO = [{"role": "user", "content": "Hello"}]


def convert(tmp_path, record, format, to):
    (tmp_path / "in.jsonl").write_text(2 * (json.dumps(record) + "\n"))
    losses = []
    cc.convert(
        tmp_path / "in.jsonl", tmp_path / "out.jsonl", format=format, to=to, on_loss=losses.append
    )
    return json.loads((tmp_path / "out.jsonl").read_text().splitlines()[0]), losses


def gemini_tool(**properties):
    declaration = {"name": "find", "parameters": {"type": "OBJECT", "properties": properties}}
    contents = [{"role": "user", "parts": [{"text": "Hello"}]}]
    return {"contents": contents, "tools": [{"functionDeclarations": [declaration]}]}


def test_translating_a_gemini_schema_leaves_its_values_alone(tmp_path):
    """`default` is a value and not a schema (google-genai, types.py, `Schema.default`)."""
    record = gemini_tool(user={"type": "OBJECT", "default": {"type": "ADMIN"}})
    written, _ = convert(tmp_path, record, "gemini", "openai-chat")
    schema = written["tools"][0]["function"]["parameters"]["properties"]["user"]
    assert schema["default"] == {"type": "ADMIN"}


def test_a_nullable_gemini_parameter_still_takes_null(tmp_path):
    """JSON Schema has no `nullable`
    (https://json-schema.org/draft/2020-12/json-schema-validation).
    """
    jsonschema = pytest.importorskip("jsonschema")
    record = gemini_tool(city={"type": "STRING", "nullable": True})
    written, _ = convert(tmp_path, record, "gemini", "anthropic")
    assert jsonschema.Draft202012Validator(written["tools"][0]["input_schema"]).is_valid(
        {"city": None}
    )


def test_a_custom_tool_is_translated_or_reported(tmp_path):
    """Chat Completions has custom tools too (openai,
    types/chat/chat_completion_custom_tool_param.py).
    """
    record = {"input": HELLO, "tools": [{"type": "custom", "name": "write_note"}]}
    written, losses = convert(tmp_path, record, "openai-responses", "openai-chat")
    assert "write_note" in json.dumps(written) or losses


def test_a_strict_tool_stays_strict(tmp_path):
    """Both APIs have `strict` (openai, types/shared_params/function_definition.py)."""
    schema = {"type": "object", "properties": {}, "additionalProperties": False}
    tool = {"type": "function", "name": "find", "parameters": schema, "strict": True}
    written, _ = convert(
        tmp_path, {"input": HELLO, "tools": [tool]}, "openai-responses", "openai-chat"
    )
    assert written["tools"][0]["function"].get("strict") is True


CALL = {"id": "call_1", "type": "function", "function": {"name": "now", "arguments": "{}"}}
DEEPSEEK_TURN = [
    {"role": "user", "content": "What time is it?"},
    {"role": "assistant", "content": None, "reasoning_content": "", "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "call_1", "content": "09:00"},
]


def converted(tmp_path, record, to):
    source, target, losses = tmp_path / "in.jsonl", tmp_path / "out.jsonl", []
    source.write_text(2 * (json.dumps(record) + "\n"))
    cc.convert(source, target, to=to, on_loss=losses.append)
    return json.loads(target.read_text().splitlines()[0]), losses


def test_a_tool_definition_that_is_left_out_is_reported(tmp_path):
    """A `custom` tool is a definition too (openai,
    types/chat/chat_completion_custom_tool_param.py).
    """
    tools = [{"type": "function", "function": {"name": "now"}}]
    tools.append({"type": "custom", "custom": {"name": "run_sql"}})
    record = {"messages": [{"role": "user", "content": "Count."}], "tools": tools}
    written, losses = converted(tmp_path, record, "openai-responses")
    assert losses or "run_sql" in json.dumps(written)


def test_a_respelled_tool_name_is_respelled_in_its_definition(tmp_path):
    """One pattern holds for both names (botocore, bedrock-runtime service-2.json, `ToolName`)."""
    function = {"name": "math.add", "arguments": "{}"}
    messages = [
        DEEPSEEK_TURN[0],
        {"role": "assistant", "tool_calls": [CALL | {"function": function}]},
    ]
    tools = [{"type": "function", "function": {"name": "math.add"}}]
    record = {"messages": [*messages, DEEPSEEK_TURN[2]], "tools": tools}
    written, _ = converted(tmp_path, record, "bedrock")
    called = written["messages"][1]["content"][0]["toolUse"]["name"]
    assert written["toolConfig"]["tools"][0]["toolSpec"]["name"] == called


def test_a_gemini_schema_means_the_same_as_json_schema(tmp_path):
    sizes = {
        "type": "ARRAY",
        "min_items": "1",
        "items": {"type": "INTEGER", "format": "enum", "enum": ["1", "2"]},
    }
    record = gemini_tool(type=sizes, mode={"type": "STRING", "enum": ["ON"], "nullable": True})
    written, losses = convert(tmp_path, record, "gemini", "anthropic")
    assert written["tools"][0]["input_schema"]["properties"] == {
        "type": {"type": "array", "minItems": 1, "items": {"type": "integer", "enum": [1, 2]}},
        "mode": {"anyOf": [{"type": "string", "enum": ["ON"]}, {"type": "null"}]},
    }
    assert losses == []


@pytest.mark.parametrize(
    ("to", "lost"),
    [
        ("openai-chat", ["built-in"]),
        ("anthropic", ["settings", "built-in"]),
        ("bedrock", ["settings", "built-in"]),
        ("gemini", ["strictness", "settings", "built-in"]),
        ("ollama", ["strictness", "settings", "built-in"]),
        ("loom", ["definitions"]),
    ],
)
def test_what_a_definition_loses_is_reported(tmp_path, to, lost):
    grammar = {"type": "grammar", "syntax": "regex", "definition": "a+"}
    tools = [
        {"type": "function", "name": "find", "strict": True},
        {"type": "custom", "name": "note", "format": grammar},
        {"type": "web_search"},
    ]
    written, losses = convert(tmp_path, {"input": HELLO, "tools": tools}, "openai-responses", to)
    assert all(word in loss.reason for word, loss in zip(lost * 2, losses, strict=True))
    assert ("note" in json.dumps(written)) == (to != "loom")
