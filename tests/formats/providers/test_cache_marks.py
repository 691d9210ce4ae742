"""Cache marks cross between Anthropic and Bedrock, within the limits of each."""

import json
from itertools import pairwise

import chatcodec as cc
from tests.formats.providers.building import objects_in, render, values_of


def test_bedrock_gets_at_most_four_cache_points():
    """Points pile up over a tool loop, and the fifth is refused:
    https://github.com/twentyhq/twenty/pull/26227
    """
    messages = [
        {"role": role, "content": [{"text": f"Step {step}."}, {"cachePoint": {"type": "default"}}]}
        for step, role in enumerate(["user", "assistant", "user", "assistant", "user"])
    ]
    request = render(cc.parse({"messages": messages}, "bedrock"), "bedrock")
    assert [len(values_of("cachePoint", m)) for m in request["messages"]] == [0, 1, 1, 1, 1]


def test_no_cache_point_follows_reasoning_for_bedrock():
    """Bedrock refuses a point right after a reasoning block:
    https://github.com/anomalyco/opencode/issues/36517
    """
    reasoning = {
        "reasoningContent": {"reasoningText": {"text": "Let me see.", "signature": "c2ln"}}
    }
    messages = [
        {"role": "user", "content": [{"text": "Prove it."}]},
        {"role": "assistant", "content": [reasoning, {"cachePoint": {"type": "default"}}]},
        {"role": "user", "content": [{"text": "Go on."}]},
    ]
    for message in render(cc.parse({"messages": messages}, "bedrock"), "bedrock")["messages"]:
        kinds = [next(iter(block)) for block in message["content"]]
        assert ("reasoningContent", "cachePoint") not in list(pairwise(kinds))


def test_no_one_hour_cache_mark_follows_a_five_minute_one():
    """Anthropic wants the longer lifetimes first:
    https://github.com/headroomlabs-ai/headroom/issues/2939
    """
    blocks = [
        {"type": "text", "text": "Notes.", "cache_control": {"type": "ephemeral"}},
        {"type": "text", "text": "Question.", "cache_control": {"type": "ephemeral", "ttl": "1h"}},
    ]
    request = render(cc.parse([{"role": "user", "content": blocks}], "anthropic"), "anthropic")
    lifetimes = [mark.get("ttl", "5m") for mark in values_of("cache_control", request)]
    assert lifetimes == ["5m", "5m"]


def test_no_cache_mark_is_on_empty_text_for_openai_chat():
    """Claude refuses a mark on empty text: https://github.com/askalf/dario/issues/1066 (recast for
    a gateway)
    """
    parts = [
        {"type": "text", "text": "Go on."},
        {"type": "text", "text": "", "cache_control": {"type": "ephemeral"}},
    ]
    request = render(cc.parse([{"role": "user", "content": parts}], "openai-chat"), "openai-chat")
    assert [
        part for part in objects_in(request) if "cache_control" in part and part.get("text") == ""
    ] == []


def test_anthropics_cache_marks_become_bedrocks_cache_points():
    """Without them every turn is billed in full:
    https://github.com/envoyproxy/ai-gateway/issues/2528
    """
    mark = {"cache_control": {"type": "ephemeral"}}
    request = {
        "system": [{"type": "text", "text": "Rules."} | mark],
        "messages": [{"role": "user", "content": [{"type": "text", "text": "Question."} | mark]}],
    }
    converted = render(cc.parse(request, "anthropic"), "bedrock")
    for blocks in (converted["system"], converted["messages"][0]["content"]):
        assert [list(block) for block in blocks] == [["text"], ["cachePoint"]]


def test_bedrocks_cache_points_become_anthropics_cache_marks():
    """A point marks the block before it, even a lone text:
    https://github.com/maximhq/bifrost/pull/979
    """
    content = [{"text": "Question."}, {"cachePoint": {"type": "default"}}]
    history = cc.parse({"messages": [{"role": "user", "content": content}]}, "bedrock")
    blocks = render(history, "anthropic")["messages"][0]["content"]
    assert isinstance(blocks, list)
    assert blocks[0]["cache_control"]["type"] == "ephemeral"


def marked(text, **more):
    return {"type": "text", "text": text, "cache_control": {"type": "ephemeral", **more}}


def test_a_mark_inside_a_result_follows_the_result_for_bedrock_and_keeps_its_lifetime():
    call = {"type": "tool_use", "id": "c1", "name": "look", "input": {}}
    result = {"type": "tool_result", "tool_use_id": "c1", "content": [marked("Seen.", ttl="1h")]}
    messages = [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]
    stored = cc.dumps(cc.parse(messages, "anthropic"))
    assert render(cc.loads(stored), "bedrock")["messages"][-1]["content"] == [
        {"toolResult": {"toolUseId": "c1", "content": [{"text": "Seen."}]}},
        {"cachePoint": {"type": "default", "ttl": "1h"}},
    ]


def test_a_mark_on_blank_text_moves_to_the_text_before():
    history = cc.parse(
        [{"role": "user", "content": [{"type": "text", "text": "A"}, marked(" ")]}], "anthropic"
    )
    assert render(history, "anthropic")["messages"][0]["content"] == [marked("A")]


def test_the_tools_marks_count_towards_the_limit_and_the_order():
    tool = {"name": "look", "input_schema": {}, "cache_control": {"type": "ephemeral"}}
    content = [marked(letter, ttl="1h") for letter in "ABCD"]
    history = cc.parse({"tools": [tool], "messages": [{"role": "user", "content": content}]})
    written = json.loads(cc.dumps(history, format="anthropic", on_loss="ignore"))
    assert values_of("cache_control", written) == [{"type": "ephemeral"}] * 4
    assert "cache_control" not in written["messages"][0]["content"][0]
