"""A tool's schema and name are fitted to each provider, and its calls still reach it."""

import copy
import json
import re
import sys

import pytest

import chatcodec as cc
from chatcodec.declarations import PROVIDERS
from tests.codec.support import posted
from tests.formats.providers.building import objects_in, values_of
from tests.formats.providers.sdk_types import check_body

each_provider = pytest.mark.parametrize("format", PROVIDERS)
ASK = [cc.UserMessage("Go.")]
OPENAI, CLAUDE = ("openai-chat", "openai-responses"), ("anthropic", "bedrock")
STRING = {"type": "string"}
BOOK = {"type": "object", "properties": {"isbn": STRING, "title": STRING}}
SCHEMA_KEYS = ("parameters", "input_schema", "parametersJsonSchema", "json")


def schema_in(body):
    [schema] = [it for key in SCHEMA_KEYS for it in values_of(key, body)]
    return schema


def fitted(schema, format, strict=False):
    """The schema as it is sent, the losses, and the body."""
    before = copy.deepcopy(schema)
    body, losses = posted(ASK, format, tools=[cc.ToolSpec("find", "", schema, strict=strict)])
    assert schema == before
    return schema_in(body), losses, body


@each_provider
@pytest.mark.parametrize("keyword", ["oneOf", "anyOf"])
def test_a_union_at_the_top_moves_to_the_description(format, keyword):
    union = {keyword: [{"required": ["isbn"]}, {"required": ["title"]}]}
    schema, losses, _ = fitted(BOOK | union, format)
    if format == "gemini":
        assert (schema, losses) == (BOOK | union, [])
        return
    rule = json.dumps(union, separators=(",", ":"))
    assert schema == BOOK | {"description": f"The arguments must also match this schema: {rule}"}
    assert losses == ["a rule at the top of a tool's schema: moved to its description"]


@each_provider
def test_a_reference_at_the_top_is_followed(format):
    definitions = {"$defs": {"Book": BOOK}}
    assert fitted({"$ref": "#/$defs/Book"} | definitions, format)[:2] == (BOOK | definitions, [])


@pytest.mark.parametrize("format", [*OPENAI, *CLAUDE, "ollama"])
def test_parts_that_all_apply_are_merged_with_no_loss(format):
    parts = [{"properties": {name: STRING}, "required": [name]} for name in ("isbn", "title")]
    assert fitted({"allOf": parts}, format)[:2] == (BOOK | {"required": ["isbn", "title"]}, [])


@each_provider
@pytest.mark.parametrize(
    "schema",
    [{"$ref": "#"}, {"$ref": "#/a", "a": {"$ref": "#/a"}}, {"anyOf": 1, "properties": []}, {}],
)
def test_an_odd_schema_is_still_sent_as_an_object(format, schema):
    assert fitted(schema, format)[0]["type"] == "object"


@each_provider
def test_openai_gets_properties_and_items_at_every_depth(format):
    bare = {"type": "object", "properties": {"a": {"type": "array"}, "b": {"type": "object"}}}
    inner = {"a": {"type": "array", "items": {}}, "b": {"type": "object", "properties": {}}}
    filled = {"type": "object", "properties": inner}
    assert fitted(bare, format)[:2] == (filled if format in OPENAI else bare, [])
    assert ("properties" in fitted({"type": "object"}, format)[0]) == (format in OPENAI)


@pytest.mark.parametrize("format", [*OPENAI, *CLAUDE])
def test_a_strict_tools_objects_are_closed(format):
    inner = BOOK | {"required": ["isbn", "title"]}
    outer = {"type": "object", "properties": {"book": inner}, "required": ["book"]}
    schema, losses, body = fitted(outer, format, strict=True)
    assert values_of("additionalProperties", schema) == [False, False]
    assert (values_of("strict", body), losses) == ([True], [])


@pytest.mark.parametrize(
    ("formats", "schema"),
    [
        (OPENAI, BOOK),
        (CLAUDE, {"type": "object", "properties": {"n": {"type": "integer", "minimum": 1}}}),
        (OPENAI + CLAUDE, {"type": "object", "properties": {}, "additionalProperties": STRING}),
    ],
)
def test_a_schema_that_cannot_be_strict_keeps_its_meaning(formats, schema):
    for format in formats:
        sent, losses, body = fitted(schema, format, strict=True)
        assert (sent, values_of("strict", body)) == (schema, [False])
        assert losses == ["a strict tool with such a schema: sent as not strict"]


@each_provider
def test_a_definition_in_the_providers_own_form_is_fitted_alike_and_left_unchanged(format):
    schema = {"$ref": "#/$defs/Book", "$defs": {"Book": BOOK}}
    _, _, wanted = fitted(schema, format)
    [own] = copy.deepcopy(values_of("tools", wanted))
    schema_in(own).clear()
    [holder] = [it for it in objects_in(own) if not it.keys().isdisjoint(SCHEMA_KEYS)]
    holder |= {key: schema for key in SCHEMA_KEYS if key in holder}
    before = copy.deepcopy(own)
    assert posted(ASK, format, tools=own) == (wanted, [])
    assert own == before


@each_provider
def test_a_dumped_mcp_tool_is_an_mcp_tool(format):
    from mcp import types

    tool = types.Tool(name="find", title="Find", description="Finds.", inputSchema=BOOK)
    assert posted(ASK, format, tools=[tool.model_dump()]) == posted(ASK, format, tools=[tool])


@each_provider
def test_an_arguments_name_is_made_legal_and_restored(format):
    schema = {"type": "object", "properties": {"page[size]": STRING}, "required": ["page[size]"]}
    sent, losses, _ = fitted(schema, format)
    name = "page_size_" if format in CLAUDE else "page[size]"
    assert (list(sent["properties"]), sent["required"]) == ([name], [name])
    assert losses == ["such a name of an argument: respelled"] * (format in CLAUDE)

    call = cc.ToolCall("c1", "find", {name: "5"})
    restored = cc.restore_call(call, [cc.ToolSpec("find", "", schema)])
    assert restored == cc.ToolCall("c1", "find", {"page[size]": "5"})


NAMES = ["shelf.count", "shelf count", "shelf_count", "3d", "é", "x" * 300, "x" * 301, "a:b"]
LEGAL = {
    "anthropic": r"[\w-]{1,200}",
    "gemini": r"[a-zA-Z_][\w.:-]{0,127}",
    "ollama": r".+",
}


@each_provider
def test_a_call_under_a_changed_name_runs_its_own_tool(format):
    specs = [cc.ToolSpec(name) for name in NAMES]
    body, _ = posted(ASK, format, model="m", tools=specs)
    check_body(body, format)
    sent = values_of("name", body)
    assert all(re.fullmatch(LEGAL.get(format, r"[\w-]{1,64}"), it, re.ASCII) for it in sent)

    reply = cc.AssistantMessage(tool_calls=[cc.ToolCall(name, name) for name in sent])
    functions = {name: lambda name=name: name for name in NAMES}
    assert [run().value for run in reply.functions(functions)] == NAMES
    assert [cc.restore_call(call, specs).name for call in reply.tool_calls] == NAMES

    # The names stay as they are once the history has calls of them.
    results = cc.ToolMessage([run() for run in reply.functions(functions)])
    later, _ = posted([*ASK, reply, results], format, model="m", tools=specs)
    assert values_of("tools", later) == values_of("tools", body)


def test_a_name_that_no_tool_was_sent_under_runs_nothing():
    reply = cc.AssistantMessage(tool_calls=[cc.ToolCall("c1", "a_b")])
    [run] = reply.functions({"a.b": lambda: 1, "a b": lambda: 2})
    assert run().is_error


def test_geminis_tools_take_work_in_proportion_to_their_number():
    def lines(count):
        tools = [cc.ToolSpec(f"tool_{number}") for number in range(count)]
        return lines_run(lambda: cc.request(ASK, "gemini", tools=tools))

    lines(1)
    assert lines(400) < 15 * lines(40)


def lines_run(work):
    count, earlier = 0, sys.gettrace()

    def trace(*_):
        nonlocal count
        count += 1
        return trace

    sys.settrace(trace)
    try:
        work()
    finally:
        sys.settrace(earlier)
    return count
