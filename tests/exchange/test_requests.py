"""`Request`: what it reads, what it keeps, and what it refuses."""

import json
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

import chatcodec as cc
from chatcodec._backend import current_backend
from chatcodec.testing import histories
from tests.backends.support import needs_rust
from tests.exchange.wire import PROVIDERS

QUESTION = [cc.UserMessage("Hi")]
SCHEMA = {
    "type": "object",
    "properties": {"a": {"type": "string"}},
    "required": ["a"],
    "additionalProperties": False,
}
PARAMETERS = st.fixed_dictionaries(
    {},
    optional={
        "model": st.sampled_from(["m", "claude-opus-4-7", "gpt-5", "gemini-2.5-pro"]),
        "max_tokens": st.integers(1, 40_000),
        "temperature": st.floats(0, 2),
        "top_p": st.floats(0, 1),
        "top_k": st.integers(0, 50),
        "seed": st.integers(-5, 5),
        "stop": st.lists(st.sampled_from(["END", "\n", ""]), max_size=6),
        "parallel_calls": st.booleans(),
        "reasoning": st.sampled_from(["none", "minimal", "high", "max", 0, 500, 9000]),
        "schema": st.just(SCHEMA),
        "stream": st.booleans(),
        "tools": st.just([cc.ToolSpec("look", "Looks.", SCHEMA)]),
        "extra_body": st.just({"unheard_of": {"a": [1, None]}}),
    },
)
SCHEMAS = st.recursive(
    st.sampled_from(
        [
            {"type": "string"},
            {"type": "array"},
            {"type": ["object", "null"]},
            {},
            True,
            {"$ref": "#/$defs/a"},
        ]
    ),
    lambda inner: (
        st.fixed_dictionaries(
            {"type": st.sampled_from(["object", "object", "object", "array"])},
            optional={
                "properties": st.dictionaries(
                    st.sampled_from(["a", "type", "b c", "", "é"]), inner, max_size=2
                ),
                "additionalProperties": inner | st.just(False),
                "items": inner,
            },
        )
        | st.builds(
            lambda key, it: {"type": "object", "properties": {}, key: [it]},
            st.sampled_from(["anyOf", "enum", "examples"]),
            inner,
        )
    ),
    max_leaves=4,
)
FUNCTIONS = st.fixed_dictionaries(
    {
        "name": st.sampled_from(["a", "b", "c", "d.e", "é", "", "\ud83d"]),
        "parameters": SCHEMAS | st.just(SCHEMA),
    },
    optional={
        "description": st.sampled_from(["Does.", "Does.", "", None, 7]),
        "strict": st.sampled_from([False, False, None, True]),
        "cache_control": st.just({"type": "ephemeral"}),
    },
)


def spelled(function, format):
    schema, rest = function["parameters"], {k: v for k, v in function.items() if k != "parameters"}
    return {
        "openai-responses": {"type": "function"} | function,
        "anthropic": {"input_schema": schema} | rest,
        "gemini": {"functionDeclarations": [rest | {"parametersJsonSchema": schema}]},
        "bedrock": {"toolSpec": rest | {"inputSchema": {"json": schema}}},
        "bare": function,
    }.get(format, {"function": function, "type": "function"})


def with_losses(write, *arguments, **options):
    losses = []
    try:
        return write(*arguments, on_loss=losses.append, **options), list(map(str, losses))
    except cc.ChatCodecError as error:
        return type(error), str(error)


def bridged(client, provider, body, on_loss):
    return cc.Bridge(client, provider, on_loss=on_loss).request(body)


@needs_rust
@pytest.mark.one_backend
@pytest.mark.parametrize("target", PROVIDERS)
@given(functions=st.lists(FUNCTIONS, min_size=1, max_size=3), source=st.sampled_from(PROVIDERS))
def test_rust_translates_tools_as_python_does(target, functions, source):
    tools = [spelled(function, source) for function in functions]
    body = cc.render(QUESTION, source) | (
        {"toolConfig": {"tools": tools}} if source == "bedrock" else {"tools": tools}
    )
    mixed = [*tools[1:], spelled(functions[0], "bare")]

    def outcomes():
        return [
            with_losses(cc.request, QUESTION, target, tools=tools),
            with_losses(cc.request, QUESTION, target, tools=mixed, cache=True),
            with_losses(bridged, source, target, body),
            with_losses(
                lambda on_loss: cc.Request.loads(body, source).dumps(target, on_loss=on_loss)
            ),
        ]

    in_rust = outcomes()
    with pytest.MonkeyPatch.context() as patch:
        for name in ("translate_tools", "read_request"):
            patch.setattr(current_backend, name, lambda *arguments: None)
        assert in_rust == outcomes()


@needs_rust
@pytest.mark.parametrize(("source", "target"), list(product(PROVIDERS, PROVIDERS)))
def test_rust_takes_plain_functions(source, target):
    tool = spelled({"name": "look", "description": "Looks.", "parameters": SCHEMA}, source)
    assert current_backend.translate_tools([tool], target)[1] == ("look",)


@pytest.mark.parametrize("format", PROVIDERS)
@given(history=histories(min_size=1, max_size=4, paired=True), parameters=PARAMETERS)
def test_a_request_loses_nothing_in_its_own_format(format, history, parameters):
    body = cc.request(history, format, on_loss="ignore", **parameters)
    request = cc.Request.loads(body, format)
    assert json.loads(request.dumps(on_loss="raise")) == json.loads(body)
    assert request.extra_body.get("unheard_of") == parameters.get("extra_body", {}).get(
        "unheard_of"
    )


@pytest.mark.parametrize("format", PROVIDERS)
def test_recorded_requests_keep_their_parameters_and_go_to_every_provider(recorded, format):
    for case in recorded(format):
        body, request = case["request"], cc.Request.loads(case["request"], format)
        history = cc.render(list(request.messages), format, on_loss="ignore")
        again = json.loads(request.dumps(on_loss="ignore"))
        history_keys = (
            *history,
            "system",
            "system_instruction",
            "systemInstruction",
            "instructions",
        )
        kept = {key: value for key, value in body.items() if key not in history_keys}
        assert {key: again.get(key) for key in kept} == kept, case["source"]
        for target in PROVIDERS:
            written = with_losses(request.dumps, target)
            assert isinstance(written[0], bytes) or "state that only" in written[1], case["source"]
            assert written[0] == with_losses(bridged, format, target, body)[0] or target == format


@pytest.mark.parametrize(("source", "target"), list(product(PROVIDERS, PROVIDERS)))
def test_parameters_arrive_under_the_other_providers_names(source, target):
    asked = {"temperature": 0.5, "top_p": 0.9, "max_tokens": 300, "schema": SCHEMA}
    body = cc.request(QUESTION, source, tools=[cc.ToolSpec("look", "Looks.", SCHEMA)], **asked)
    there = cc.Request.loads(cc.Request.loads(body, source).dumps(target), target)
    assert {name: getattr(there, name) for name in asked} == asked
    assert (there.tools, there.messages) == ((cc.ToolSpec("look", "Looks.", SCHEMA),), QUESTION)


def test_a_request_is_immutable_and_replace_gives_a_copy():
    request = cc.Request.loads(cc.request(QUESTION, "openai-chat", model="m", seed=1, user="kim"))
    with pytest.raises(AttributeError, match="immutable"):
        request.model = "other"
    request.extra_body.clear()
    changed = request.replace(model="other", seed=None)
    assert (request.model, request.seed, request.extra_body) == ("m", 1, {"user": "kim"})
    assert json.loads(changed.dumps()).keys() == {"model", "user", "messages"}
    assert (changed.model, changed.seed, changed.top_k) == ("other", None, None)


def test_another_provider_gets_a_limit_and_no_bookkeeping_and_losses_are_reported():
    body = cc.request(QUESTION, "openai-chat", user="kim", n=1, logit_bias={"1": 2})
    written, losses = with_losses(cc.Request.loads(body).dumps, "anthropic")
    assert json.loads(written).keys() == {"max_tokens", "messages"}
    assert [loss.rpartition(" at ")[2] for loss in losses] == ["$.logit_bias"]


@pytest.mark.parametrize(
    ("format", "key"), [("openai-responses", "previous_response_id"), ("gemini", "cachedContent")]
)
def test_a_providers_own_state_is_refused_elsewhere(format, key):
    request = cc.Request.loads(cc.request(QUESTION, format, **{key: "kept"}), format)
    assert json.loads(request.dumps())[key] == "kept"
    with pytest.raises(cc.EncodeError, match=key):
        request.dumps("anthropic", on_loss="ignore")


@pytest.mark.parametrize(
    ("keys", "path"),
    [
        ({"temperature": "hot"}, "$.temperature"),
        ({"max_tokens": -1}, "$.max_tokens"),
        ({"model": 7}, "$.model"),
        ({"stop": [1]}, "$.stop[0]"),
        ({"tools": "all"}, "$.tools"),
        ({"tools": [{"type": "function", "function": {}}]}, "$.tools[0]"),
        ({"messages": [{"role": "user", "content": 7}]}, "$.messages[0].content"),
    ],
)
def test_bad_input_is_refused_with_its_path(keys, path):
    with pytest.raises(cc.DecodeError) as caught:
        cc.Bridge("openai-chat", "gemini").request(cc.render(QUESTION, "openai-chat") | keys)
    assert caught.value.path == path


@pytest.mark.parametrize("client", PROVIDERS)
@given(provider=st.sampled_from(PROVIDERS), parameters=PARAMETERS, data=st.data())
def test_a_damaged_request_raises_only_our_errors(client, provider, parameters, data):
    choice = {"tool_choice": "auto"} if "tools" in parameters else {}
    body = owner = json.loads(
        cc.request(QUESTION, client, on_loss="ignore", **parameters, **choice)
    )
    while True:
        key = data.draw(
            st.sampled_from(list(owner if isinstance(owner, dict) else range(len(owner))))
        )
        if not (
            isinstance(owner[key], dict | list) and owner[key] and data.draw(st.integers(0, 3))
        ):
            break
        owner = owner[key]
    owner[key] = data.draw(
        st.sampled_from([None, True, -1, 10**400, 1.5, "", "x", [], [[]], {}, {"a": {}}])
    )
    written, _ = with_losses(bridged, client, provider, body)
    assert isinstance(written, bytes) or issubclass(written, cc.DecodeError | cc.EncodeError)


def test_no_file_is_read_and_a_models_name_stays_text_in_the_url(tmp_path):
    (secret := tmp_path / "secret.png").write_bytes(b"secret")
    for part in (
        {"type": "image", "path": str(secret)},
        {"type": "image_url", "image_url": {"url": f"file://{secret}"}},
    ):
        written, _ = with_losses(
            bridged,
            "openai-chat",
            "ollama",
            {"messages": [{"role": "user", "content": ["a", part]}]},
        )
        assert "c2VjcmV0" not in str(written)
    bridge = cc.Bridge("openai-chat", "gemini")
    bridge.request(cc.request(QUESTION, "openai-chat", model="../x?key=1#"))
    assert bridge.path == "/v1beta/models/..%2Fx%3Fkey%3D1%23:generateContent"
