"""A data set's tool definitions keep their meaning, or are reported."""

import json

import pytest

import chatcodec as cc
from tests.formats.providers.building import values_of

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


TAKES_TEXT = {"type": "object", "properties": {"input": {"type": "string"}}, "required": ["input"]}
# A custom tool takes free text. Outside OpenAI's APIs it becomes a function of one string.
CUSTOM_TOOL = {
    "openai-chat": {"type": "custom", "custom": {"name": "note"}},
    "openai-responses": {"type": "custom", "name": "note"},
    "anthropic": {"name": "note", "input_schema": TAKES_TEXT},
    "gemini": {"functionDeclarations": [{"name": "note", "parametersJsonSchema": TAKES_TEXT}]},
    "ollama": {"type": "function", "function": {"name": "note", "parameters": TAKES_TEXT}},
    "bedrock": {"toolSpec": {"name": "note", "inputSchema": {"json": TAKES_TEXT}}},
}


@pytest.mark.parametrize("to", CUSTOM_TOOL)
@pytest.mark.parametrize(
    ("format", "key"), [("openai-chat", "messages"), ("openai-responses", "input")]
)
def test_a_custom_tool_is_translated(tmp_path, format, key, to):
    """Chat Completions has custom tools too (openai,
    types/chat/chat_completion_custom_tool_param.py).
    """
    written, losses = convert(tmp_path, {key: HELLO, "tools": [CUSTOM_TOOL[format]]}, format, to)
    assert (written.get("toolConfig", written)["tools"], losses) == ([CUSTOM_TOOL[to]], [])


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


def test_a_custom_tool_keeps_its_place_beside_a_function(tmp_path):
    tools = [{"type": "function", "function": {"name": "now"}}, CUSTOM_TOOL["openai-chat"]]
    record = {"messages": HELLO, "tools": tools}
    written, losses = convert(tmp_path, record, "auto", "openai-responses")
    function = {"type": "function", "name": "now", "parameters": None, "strict": False}
    assert (written["tools"], losses) == ([function, CUSTOM_TOOL["openai-responses"]], [])


def test_a_renamed_tool_name_is_renamed_in_its_definition(tmp_path):
    """One pattern holds for both names (botocore, bedrock-runtime service-2.json, `ToolName`)."""
    function = {"name": "math.add", "arguments": "{}"}
    messages = [
        DEEPSEEK_TURN[0],
        {"role": "assistant", "tool_calls": [CALL | {"function": function}]},
    ]
    tools = [{"type": "function", "function": {"name": "math.add"}}]
    record = {"messages": [*messages, DEEPSEEK_TURN[2]], "tools": tools}
    written, _ = convert(tmp_path, record, "auto", "bedrock")
    called = written["messages"][1]["content"][0]["toolUse"]["name"]
    assert written["toolConfig"]["tools"][0]["toolSpec"]["name"] == called == "math_add"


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


STRICT, GRAMMAR = "a tool's strictness", "some of a tool's settings"
BUILT_IN = "another provider's built-in tool"


@pytest.mark.parametrize(
    ("to", "names", "lost"),
    [
        ("openai-chat", ["find", "note"], [BUILT_IN]),
        ("anthropic", ["find", "note"], [GRAMMAR, BUILT_IN]),
        ("bedrock", ["find", "note"], [GRAMMAR, BUILT_IN]),
        ("gemini", ["find", "note"], [STRICT, GRAMMAR, BUILT_IN]),
        ("ollama", ["find", "note"], [STRICT, GRAMMAR, BUILT_IN]),
        ("loom", [], ["the tools' definitions"]),
    ],
)
def test_what_a_definition_loses_is_reported(tmp_path, to, names, lost):
    grammar = {"type": "grammar", "syntax": "regex", "definition": "a+"}
    tools = [
        {"type": "function", "name": "find", "strict": True},
        {"type": "custom", "name": "note", "format": grammar},
        {"type": "web_search"},
    ]
    written, losses = convert(tmp_path, {"input": HELLO, "tools": tools}, "openai-responses", to)
    assert [loss.reason for loss in losses] == 2 * [f"{to} has no place for {it}" for it in lost]
    assert values_of("name", written) == names
