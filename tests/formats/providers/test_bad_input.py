"""Malformed calls, wrong shapes, and paths that lead outside."""

import copy
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import chatcodec as cc
from tests.formats.providers.building import PNG, b64, rendered, through_storage
from tests.formats.providers.normalize import HISTORY_KEYS, PROVIDERS
from tests.formats.providers.rules import check_rules

each_provider = pytest.mark.parametrize("format", PROVIDERS)


def with_call(format, name, arguments):
    """A history whose second message makes one call."""
    function = {"name": name, "arguments": arguments}
    if format in ("openai-chat", "ollama"):
        reply = {"role": "assistant", "tool_calls": [{"id": "c", "function": function}]}
    elif format == "openai-responses":
        reply = {"type": "function_call", "call_id": "c"} | function
    elif format == "anthropic":
        block = {"type": "tool_use", "id": "c", "name": name, "input": arguments}
        reply = {"role": "assistant", "content": [block]}
    elif format == "gemini":
        reply = {"role": "model", "parts": [{"functionCall": {"name": name, "args": arguments}}]}
    else:
        use = {"toolUseId": "c", "name": name, "input": arguments}
        reply = {"role": "assistant", "content": [{"toolUse": use}]}
    return cc.parse([reply], format)


@each_provider
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        *[("f", text) for text in ('{"a": ', "[1]", "null", '{"a": NaN}', '{"a":1}{"a":2}')],
        *[("f", value) for value in ([1], [], 0, True, False)],
        *[(name, {"a": 1}) for name in (None, "", 7)],
    ],
)
def test_a_malformed_call_loads_and_stays_invalid_everywhere(format, name, arguments):
    history = through_storage(with_call(format, name, arguments))
    [call] = history[0].tool_calls
    assert not call.is_valid
    assert not isinstance(arguments, str) or call.raw_arguments == arguments
    for target in PROVIDERS:
        request, _ = rendered(history.repair(), target)
        check_rules(request, target)
        [again] = [call for message in cc.parse(request, target) for call in message.tool_calls]
        assert (again.arguments, again.raw_arguments) == (None, call.raw_arguments)


@pytest.mark.parametrize("format", ["openai-chat", "ollama"])
@pytest.mark.parametrize("calls", [[None], ["f()"], [{}], [{"id": [1], "function": 3}], "f()"])
def test_a_call_of_no_shape_at_all_loads_as_invalid(format, calls):
    [message] = cc.parse([{"role": "assistant", "tool_calls": calls}], format)
    assert [call.is_valid for call in message.tool_calls] == [False]


@pytest.mark.parametrize(
    ("format", "value", "path"),
    [
        ("openai-chat", {"messages": {}}, "$.messages"),
        ("openai-chat", [{"content": "secret"}], "$[0].role"),
        ("openai-chat", [{"role": "user", "content": 5}], "$[0].content"),
        (
            "openai-chat",
            {"messages": [{"role": "user", "content": [{"type": "image_url", "image_url": {}}]}]},
            "$.messages[0].content[0].image_url.url",
        ),
        ("openai-chat", {"choices": []}, "$.choices"),
        (
            "openai-chat",
            {"choices": [{"message": {}}], "usage": {"total_tokens": -1}},
            "$.usage.total_tokens",
        ),
        ("openai-responses", {"input": ["secret"]}, "$.input[0]"),
        ("openai-responses", {"object": "response", "output": [{"type": 1}]}, "$.output[0].type"),
        ("anthropic", [{"role": "user", "parts": [{"text": "secret"}]}], "$[0].parts"),
        ("anthropic", {"system": 1, "messages": []}, "$.system"),
        ("anthropic", [{"role": "user", "content": [{"type": "image"}]}], "$[0].content[0].source"),
        (
            "gemini",
            {"contents": [{"role": "user", "parts": [{"text": 1}]}]},
            "$.contents[0].parts[0].text",
        ),
        (
            "gemini",
            [{"parts": [{"inlineData": {"data": "secret!"}}]}],
            "$[0].parts[0].inlineData.data",
        ),
        ("gemini", [{"role": "user", "content": "secret"}], "$[0].parts"),
        ("ollama", [{"role": "user", "content": "", "images": ["secret.png"]}], "$[0].images[0]"),
        ("bedrock", {"messages": [{"role": "user", "content": "secret"}]}, "$.messages[0].content"),
    ],
)
def test_a_wrong_shape_is_a_format_error_with_its_path(format, value, path):
    for read in (
        lambda: cc.parse(value, format),
        lambda: cc.loads(json.dumps(value), format=format),
    ):
        with pytest.raises(cc.FormatError) as caught:
            read()
        assert caught.value.path == path
        assert "secret" not in str(caught.value)


WRONG = [None, True, 0, -1, 1.5, "", "x", [], [None], ["x"], [[]], {}, {"type": "x"}, [{}]]


def _slots(value):
    members = value.items() if isinstance(value, dict) else enumerate(value)
    for key, item in members:
        yield value, key
        if isinstance(item, dict | list) and key not in ("tools", "logprobs", "results"):
            yield from _slots(item)


def damaged(value, rng):
    value = copy.deepcopy(value)
    owner, key = rng.choice(list(_slots(value)))
    if rng.random() < 0.2:
        del owner[key]
    else:
        owner[key] = copy.deepcopy(rng.choice(WRONG))
    return value


def _outcome(case, format, rng):
    """Messages or the error, for one random fault in a request, a reply or a stream."""
    try:
        if rng.random() < 0.5:
            request = {k: v for k, v in case["request"].items() if k in HISTORY_KEYS[format]}
            return cc.parse(damaged(request, rng), rng.choice([format, format, "auto"]))
        if "response" in case:
            return cc.parse(damaged(case["response"], rng), rng.choice([format, format, "auto"]))
        accumulator = cc.Accumulator(format)
        for event in damaged(case["events"][:30] + case["events"][30:][-5:], rng):
            accumulator.feed(event)
        return [accumulator.message()]
    except cc.DecodeError as error:
        return error


@each_provider
@given(rng=st.randoms(use_true_random=True))
def test_damaged_recordings_load_or_raise_an_error_with_a_path(recorded, format, rng):
    for case in rng.sample(recorded(format), 4):
        outcome = _outcome(case, format, rng)
        if isinstance(outcome, cc.DecodeError):
            assert outcome.path.startswith("$")
        else:
            for target in (format, rng.choice(PROVIDERS)):
                assert cc.dumps(outcome, format=target, on_loss="ignore").startswith(b"{")


@each_provider
def test_extensions_of_any_shape_never_stop_a_write(format):
    keys = ("item", "fields", "type", "format", "blocks", "value_at", "reasoning", "cache_point")
    for wrong in WRONG:
        for own in (wrong, {"$form": wrong}, {"$form": dict.fromkeys(keys, wrong), "id": wrong}):
            given = {"extensions": {format: own}}
            said = [cc.Text("a", **given), cc.Image(PNG, **given)]
            reply = [cc.Thinking("t", **given), *said, cc.ToolCall("c", "f", **given)]
            result = cc.ToolResult("c", value=1, content=said, **given)
            history = [
                cc.UserMessage(said, **given),
                cc.AssistantMessage(reply),
                cc.ToolMessage(result),
            ]
            assert b'"a"' in cc.dumps(history, format=format, on_loss="ignore")


@each_provider
class TestPathParts:
    @pytest.fixture
    def root(self, tmp_path):
        root = tmp_path / "root"
        root.mkdir()
        (root / "inside.png").write_bytes(PNG)
        (tmp_path / "outside.png").write_bytes(PNG)
        (root / "link.png").symlink_to(tmp_path / "outside.png")
        (root / "up").symlink_to(tmp_path)
        return root

    def test_one_inside_the_root_is_read(self, format, root):
        history = [cc.UserMessage(["See.", cc.Image(path="inside.png")])]
        request = cc.render(history, format, file_root=root)
        assert request == cc.render([cc.UserMessage(["See.", cc.Image(PNG)])], format)

    @pytest.mark.parametrize(
        "path",
        ["../outside.png", "link.png", "up/outside.png", "{}/outside.png", "gone.png", "a\0"],
    )
    def test_any_other_is_a_reported_loss(self, format, root, path):
        image = cc.Image(path=path.format(root.parent))
        history = [
            cc.UserMessage(["See.", image]),
            cc.Message.with_tools([cc.ToolCall("c", "f")]),
            cc.ToolMessage(cc.ToolResult("c", content=image)),
        ]
        request, losses = rendered(history, format, file_root=root)
        assert b64(PNG) not in json.dumps(request)
        assert [loss.path for loss in losses] == ["$[0]", "$[2]"]

    def test_none_is_read_without_a_root(self, format, root):
        with pytest.raises(cc.LossError, match="file_root"):
            cc.render([cc.UserMessage(cc.Image(path=root / "inside.png"))], format, on_loss="raise")


@pytest.mark.parametrize(
    ("value", "advice"),
    [
        ('[{"role": "user"}]', "loads"),
        ({"choices": [{"delta": {"content": "a"}}]}, "Accumulator"),
        ([{"role": "user", "content": object()}], r"found object at \$\[0\].content"),
        ([{"role": "tool", "tool_call_id": "c", "content": b"x"}], "Document"),
        (None, "an array or an object"),
    ],
)
def test_parse_says_what_is_wrong_with_what_it_cannot_take(value, advice):
    with pytest.raises(cc.FormatError, match=advice):
        cc.parse(value)


def test_a_cycle_is_refused_at_once():
    loop = []
    loop += [loop, loop]
    with pytest.raises(cc.FormatError, match="cycle"):
        cc.parse(loop)


def test_an_unknown_format_or_policy_is_refused():
    for call in (lambda: cc.render([], "openai"), lambda: cc.parse([], "openai")):
        with pytest.raises(cc.FormatError, match="openai-chat"):
            call()
    with pytest.raises(cc.FormatError, match="streams"):
        cc.Accumulator("sharegpt")
    for format in ("chatcodec", "anthropic"):
        with pytest.raises(ValueError, match="on_loss"):
            cc.dumps([], format=format, on_loss="silent")
