"""Where `request` puts each neutral parameter, and what it reports."""

import json

import pytest
from pydantic import BaseModel

import chatcodec as cc
from tests.exchange.wire import PROVIDERS

CHAT, RESPONSES, ANTHROPIC, GEMINI, OLLAMA, BEDROCK = PROVIDERS
G, X = "generationConfig", "additionalModelRequestFields"
TOOLS = [cc.ToolSpec("look", parameters={"type": "object", "properties": {}})]
SCHEMA = {
    "type": "object",
    "properties": {"a": {"type": "string"}},
    "required": ["a"],
    "additionalProperties": False,
}


def written(format, **parameters):
    """The body's values by their dotted paths, and the paths of the losses."""
    losses = []
    body = json.loads(
        cc.request([cc.UserMessage("Hi")], format, on_loss=losses.append, **parameters)
    )

    def flat(value, path):
        yield path, value
        for key, item in value.items() if isinstance(value, dict) else ():
            yield from flat(item, f"{path}.{key}".lstrip("."))

    return dict(flat(body, "")), [loss.path for loss in losses]


@pytest.mark.parametrize(
    ("name", "value", "paths"),
    [
        (
            "temperature",
            0.5,
            ["temperature"] * 3
            + [f"{G}.temperature", "options.temperature", "inferenceConfig.temperature"],
        ),
        ("top_p", 0.5, ["top_p"] * 3 + [f"{G}.topP", "options.top_p", "inferenceConfig.topP"]),
        ("top_k", 5, ["top_k", None, "top_k", f"{G}.topK", "options.top_k", f"{X}.top_k"]),
        ("seed", 5, ["seed", None, None, f"{G}.seed", "options.seed", None]),
        (
            "stop",
            ["END"],
            [
                "stop",
                None,
                "stop_sequences",
                f"{G}.stopSequences",
                "options.stop",
                "inferenceConfig.stopSequences",
            ],
        ),
        (
            "schema",
            SCHEMA,
            [
                "response_format.json_schema.schema",
                "text.format.schema",
                "output_config.format.schema",
                f"{G}.responseJsonSchema",
                "format",
            ],
        ),
    ],
)
def test_a_parameter_has_its_place_or_is_reported(name, value, paths):
    for format, path in zip(PROVIDERS, paths, strict=False):
        found, losses = written(format, **{name: value})
        assert losses == ([] if path else [f"$.{name}"]), format
        assert found[path] == value if path else value not in found.values(), format


@pytest.mark.parametrize(
    ("format", "given", "expected", "losses"),
    [
        (ANTHROPIC, {"temperature": 1.5}, {"temperature": 1}, ["$.temperature"]),
        (CHAT, {"stop": list("abcde")}, {"stop": list("abcd")}, ["$.stop"]),
        (CHAT, {"stop": "END"}, {"stop": ["END"]}, []),
        (CHAT, {"top_k": 3, "server": "openai"}, {"top_k": None}, ["$.top_k"]),
        (CHAT, {"seed": 3, "server": "mistral"}, {"seed": None, "random_seed": 3}, []),
        (CHAT, {"parallel_calls": False, "tools": TOOLS}, {"parallel_tool_calls": False}, []),
        (
            ANTHROPIC,
            {"parallel_calls": False, "tools": TOOLS},
            {"tool_choice": {"type": "auto", "disable_parallel_tool_use": True}},
            [],
        ),
        (GEMINI, {"parallel_calls": False, "tools": TOOLS}, {}, ["$.parallel_calls"]),
        (CHAT, {"stream": True}, {"stream": True, "stream_options.include_usage": True}, []),
        (GEMINI, {"stream": True}, {"stream": None}, []),
        (
            OLLAMA,
            {"stream": False, "extra_body": {"format": "json"}},
            {"stream": False, "format": "json"},
            [],
        ),
        (
            BEDROCK,
            {"schema": SCHEMA},
            {
                "outputConfig.textFormat.structure.jsonSchema.schema": json.dumps(
                    SCHEMA, separators=(",", ":")
                )
            },
            [],
        ),
        (CHAT, {"reasoning": "high"}, {"reasoning_effort": "high"}, []),
        (CHAT, {"reasoning": 2048}, {"reasoning_effort": "low"}, []),
        (RESPONSES, {"reasoning": {"summary": "auto"}}, {"reasoning": {"summary": "auto"}}, []),
        (
            ANTHROPIC,
            {"reasoning": "high"},
            {"thinking.type": "adaptive", "output_config.effort": "high"},
            [],
        ),
        (ANTHROPIC, {"reasoning": "none"}, {"thinking": {"type": "disabled"}}, []),
        (
            ANTHROPIC,
            {"reasoning": 9000, "max_tokens": 4000},
            {"thinking.budget_tokens": 3999},
            ["$.reasoning"],
        ),
        (
            ANTHROPIC,
            {"reasoning": 2000, "max_tokens": 4000, "temperature": 0.2, "top_k": 3},
            {"temperature": None, "top_k": None},
            ["$.temperature", "$.top_k"],
        ),
        (
            ANTHROPIC,
            {"model": "claude-opus-4-7", "reasoning": 2048, "top_p": 0.99},
            {"thinking.type": "adaptive", "top_p": None},
            ["$.reasoning", "$.top_p"],
        ),
        (GEMINI, {"reasoning": "low"}, {f"{G}.thinkingConfig.thinkingLevel": "LOW"}, []),
        (
            GEMINI,
            {"reasoning": "low", "model": "gemini-2.5-flash"},
            {f"{G}.thinkingConfig.thinkingBudget": 2048},
            ["$.reasoning"],
        ),
        (OLLAMA, {"reasoning": "none"}, {"think": False}, []),
        (
            CHAT,
            {"model": "gpt-5", "reasoning": "high", "temperature": 0.2},
            {"temperature": None},
            ["$.temperature"],
        ),
        (
            CHAT,
            {"model": "local", "reasoning": "high", "temperature": 0.2},
            {"temperature": 0.2},
            [],
        ),
    ],
)
def test_a_value_is_fitted_to_the_provider_and_the_model(format, given, expected, losses):
    found, reported = written(format, **given)
    assert ({path: found.get(path) for path in expected}, reported) == (expected, losses)


def test_a_class_gives_its_schema():
    class City(BaseModel):
        name: str

    found, _ = written(RESPONSES, schema=City)
    assert (found["text.format.name"], found["text.format.schema.required"]) == ("City", ["name"])


@pytest.mark.parametrize(
    "given",
    [
        {"temperature": "1"},
        {"top_p": float("nan")},
        {"reasoning": "hard"},
        {"stream": 1},
        {"schema": "object"},
    ],
)
def test_a_wrong_value_is_refused_by_name(given):
    with pytest.raises(cc.EncodeError) as caught:
        written(CHAT, **given)
    assert caught.value.path == f"$.{next(iter(given))}"
