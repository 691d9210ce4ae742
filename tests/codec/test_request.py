"""`request`: a whole body, with tools, choices, limits and cache marks."""

import json
import pickle

import pytest

import chatcodec as cc
from chatcodec import reference
from chatcodec.processor import Tool
from tests.formats.providers.building import exchange
from tests.formats.providers.normalize import PROVIDERS
from tests.formats.providers.rules import check_rules
from tests.formats.providers.sdk_types import check_body

each_provider = pytest.mark.parametrize("format", PROVIDERS)
SCHEMA = {"type": "object", "properties": {"at": {"type": "string"}}, "required": ["at"]}
LOOK = cc.ToolSpec("look", "Looks.", SCHEMA)
HISTORY = cc.MessageList(
    [cc.SystemMessage("Be brief."), *exchange(cc.ToolResult("c1", "look", "Cloud."))]
)
FUNCTION = {"name": "look", "description": "Looks.", "parameters": SCHEMA}
SPELLINGS = [
    FUNCTION,
    {"type": "function", "function": FUNCTION},
    {"type": "function", "strict": False} | FUNCTION,
    {"name": "look", "description": "Looks.", "input_schema": SCHEMA},
    {"name": "look", "title": "Look", "description": "Looks.", "inputSchema": SCHEMA},
    {"toolSpec": {"name": "look", "description": "Looks.", "inputSchema": {"json": SCHEMA}}},
    {
        "functionDeclarations": [
            {"name": "look", "description": "Looks.", "parametersJsonSchema": SCHEMA}
        ]
    },
]


def body(format, history=HISTORY, **options):
    data = cc.request(history, format, **options)
    assert data == reference.request(history, format, **options)
    return json.loads(data)


def marks_in(request):
    text = json.dumps(request)
    return text.count('"cache_control"') + text.count('"cachePoint"')


@each_provider
@pytest.mark.parametrize("choice", [None, "auto", "none", "required", "look"])
def test_a_body_suits_the_sdks_own_type(format, choice):
    options = {
        "model": "m",
        "max_tokens": 99,
        "tools": [LOOK, cc.ToolSpec("now")],
        "tool_choice": choice,
        "cache": True,
    }
    if (format == "ollama" and choice not in (None, "auto")) or (format, choice) == (
        "bedrock",
        "none",
    ):
        with pytest.raises(cc.EncodeError, match="cannot express"):
            cc.request(HISTORY, format, **options)
        return
    request = body(format, **options)
    check_body(request, format)
    check_rules(request, format)
    assert cc.parse(request, format).text == HISTORY.text
    assert ("model" in request) == (format not in ("gemini", "bedrock"))
    assert json.dumps(request).count(": 99") == 1
    assert marks_in(request) == (3 if format in ("anthropic", "bedrock") else 0)
    assert json.dumps(request).count('"look"') - json.dumps(body(format, tools=[LOOK])).count(
        '"look"'
    ) == (choice == "look")


@each_provider
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_definition_may_have_any_form(format, spelling):
    assert body(format, tools=[spelling]) == body(format, tools=[LOOK])


def test_a_processors_tool_and_an_sdks_object_are_tools():
    from google.genai import types

    def look(at: str) -> str:
        """Looks."""

    declared = types.FunctionDeclaration(
        name="look", description="Looks.", parameters={"type": "OBJECT"}
    )
    for tool, schema in ((Tool(look), Tool(look).parameters), (declared, {"type": "object"})):
        assert body("anthropic", tools=[tool])["tools"] == [
            {"name": "look", "description": "Looks.", "input_schema": schema}
        ]
    assert pickle.loads(pickle.dumps(LOOK)) in {LOOK}


@pytest.mark.parametrize(
    ("owner", "tool"),
    [
        ("anthropic", {"type": "web_search_20250305", "name": "web_search"}),
        ("openai-responses", {"type": "web_search"}),
        ("gemini", {"googleSearch": {}}),
        ("bedrock", {"systemTool": {"name": "nova_grounding"}}),
    ],
)
@each_provider
def test_a_built_in_tool_goes_only_to_its_provider(format, owner, tool):
    losses = []
    sent = cc.request(HISTORY, format, tools=[LOOK, tool], on_loss=losses.append)
    assert (json.dumps(tool, separators=(",", ":")).encode() in sent) == (format == owner)
    assert [loss.path for loss in losses] == ([] if format == owner else ["$.tools[1]"])


@pytest.mark.parametrize("format", [name for name in PROVIDERS if name != "ollama"])
def test_a_name_is_renamed_alike_everywhere(format):
    history = exchange(cc.ToolResult("c1", value="4"), calls=[cc.ToolCall("c1", "add up")])
    sent = cc.request(
        history, format, tools=[cc.ToolSpec("add up")], tool_choice="add up", on_loss="ignore"
    )
    assert b"add up" not in sent
    assert sent.count(b'"add_up"') >= 3


def test_added_marks_outrank_old_ones_and_keep_the_order_of_lifetimes():
    long = {"anthropic": {"cache_control": {"type": "ephemeral", "ttl": "1h"}}}
    history = [
        HISTORY[0],
        *(cc.UserMessage(cc.Text(letter, extensions=long)) for letter in "ABC"),
        cc.UserMessage("D"),
    ]
    request = body("anthropic", history, tools=[LOOK], cache=True)
    blocks = [*request["tools"], *request["system"], *request["messages"][0]["content"]]
    lifetimes = [
        block["cache_control"].get("ttl", "5m") if "cache_control" in block else None
        for block in blocks
    ]
    assert lifetimes == ["1h", "1h", None, None, "1h", "5m"]
    assert marks_in(body("bedrock", history, tools=[LOOK], cache=True, server="llama")) == 0


def test_parameters_are_merged_and_the_lists_metadata_stays_home():
    history = cc.MessageList(HISTORY, {"gemini": {"secret": 1}})
    for key in ("generationConfig", "generation_config"):
        request = body("gemini", history, max_tokens=9, **{key: {"temperature": 0}})
        assert request.keys() == {"generationConfig", "contents", "systemInstruction"}
        assert request["generationConfig"] == {"maxOutputTokens": 9, "temperature": 0}
    assert body("openai-chat", max_tokens=9, server="mistral")["max_tokens"] == 9


@pytest.mark.parametrize(
    ("format", "options", "path"),
    [
        ("anthropic", {"system": "Be long."}, "$.system"),
        ("openai-responses", {"input": []}, "$.input"),
        ("gemini", {"system_instruction": "Be long."}, "$.system_instruction"),
        ("ollama", {"max_tokens": 9, "options": {"num_predict": 8}}, "$.options.num_predict"),
        ("anthropic", {"temperature": float("nan")}, "$.temperature"),
        ("anthropic", {"max_tokens": "9"}, "$.max_tokens"),
        ("anthropic", {"tool_choice": "required"}, "$.tool_choice"),
        ("anthropic", {"tools": [LOOK], "tool_choice": "other"}, "$.tool_choice"),
        ("anthropic", {"tools": [LOOK, FUNCTION]}, "$.tools[1]"),
        ("anthropic", {"tools": [print]}, "$.tools[0]"),
        ("anthropic", {"tools": ["look"]}, "$.tools[0]"),
        ("anthropic", {"tools": [{"type": "function", "function": {}}]}, "$.tools[0]"),
        ("anthropic", {"tools": FUNCTION}, "$.tools"),
    ],
)
def test_a_bad_argument_is_an_error_that_names_it(format, options, path):
    with pytest.raises(cc.EncodeError) as caught:
        cc.request(HISTORY, format, **options)
    assert caught.value.path == path


def test_only_a_provider_takes_requests():
    with pytest.raises(cc.FormatError, match="anthropic"):
        cc.request(HISTORY, "langchain")
