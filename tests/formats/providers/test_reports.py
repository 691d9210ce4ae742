"""Inputs modelled on faults that people report of other loaders."""

import json
from datetime import UTC, datetime

import pytest

import chatcodec as cc
from tests.formats.providers.building import rendered, through_storage
from tests.formats.providers.normalize import PROVIDERS, history_of
from tests.formats.providers.rules import check_rules


@pytest.fixture
def report(shared):
    return lambda name: shared / "samples" / "reports" / name


def round_trip(path, format):
    """Load with no format given, and check that the file comes back."""
    history = through_storage(cc.load(path))
    given = json.loads(path.read_bytes())
    if isinstance(given, list):
        given = {"input" if format == "openai-responses" else "messages": given}
    assert history_of(cc.render(history, format), format) == history_of(given, format)
    return history


def blocks(request, kind):
    contents = [m["content"] for m in request["messages"] if isinstance(m["content"], list)]
    return [block for content in contents for block in content if block["type"] == kind]


def test_lone_surrogates_are_stored_and_replaced_for_providers(report):
    path = report("lone-surrogate.json")
    history = through_storage(cc.load(path))
    texts = [message["content"] or "" for message in json.loads(path.read_bytes())]
    assert len(history) == 5
    assert [message.text for message in history] == texts
    whole = "".join(texts)
    [emoji] = {character for character in whole if ord(character) > 0xFFFF}
    halves = sum("\ud800" <= character <= "\udfff" for character in whole)
    for format in PROVIDERS:
        sent = cc.dumps(history, format=format).decode()
        assert emoji in sent
        assert sent.count("\ufffd") >= halves > 0
        assert "\\ud" not in sent


def test_nuls_survive(report):
    history = round_trip(report("nul-in-tool-output.json"), "openai-chat")
    assert cc.dumps(history).replace(b"\\\\", b"").count(b"\\u0000") == 3
    assert "\\u0000" in history.last.text


def test_empty_arguments_are_a_valid_call(report):
    history = round_trip(report("empty-arguments.json"), "openai-chat")
    [call] = [call for message in history for call in message.tool_calls]
    assert (call.name, call.arguments, call.is_valid) == ("list_printers", {}, True)
    assert [use["input"] for use in blocks(cc.render(history, "anthropic"), "tool_use")] == [{}]


def test_double_encoded_arguments_stay_invalid_and_intact(report):
    history = round_trip(report("double-encoded-arguments.json"), "openai-chat")
    [call] = history[1].tool_calls
    assert not call.is_valid
    assert json.loads(json.loads(call.raw_arguments)) == {"pier": "north", "count": 2}
    request, [loss] = rendered(history, "anthropic")
    assert blocks(request, "tool_use")[0]["input"] == {"INVALID_JSON": call.raw_arguments}
    assert loss.path == "$[1]"


def test_a_signature_on_empty_text_stays_there(report):
    path = report("signature-on-empty-text.json")
    assert cc.render(round_trip(path, "gemini"), "gemini") == json.loads(path.read_bytes())


def test_an_orphaned_output_is_named_and_removed(report):
    history = round_trip(report("orphaned-tool-result.json"), "openai-responses")
    assert len(history) == 6
    assert [(p.kind, p.call_id) for p in history.check()] == [("orphaned_result", "call_gone")]
    assert history.repair() == history[1:]
    for size in range(7):
        items = cc.render(history.trim(max_messages=size), "openai-responses")["input"]
        assert sum(item.get("call_id") == "call_eta" for item in items) == (2 if size >= 3 else 0)


def test_reused_ids_go_back_as_they_are_and_elsewhere_are_unique(report):
    history = round_trip(report("reused-call-ids.json"), "openai-chat")
    request = cc.render(history, "anthropic")
    check_rules(request, "anthropic")
    answers = {block["tool_use_id"]: block["content"] for block in blocks(request, "tool_result")}
    miles, pounds = blocks(request, "tool_use")
    assert (answers[miles["id"]], answers[pounds["id"]]) == ("4.83 km", "3.63 kg")
    assert cc.render(cc.load(report("reused-call-ids.json")), "anthropic") == request


def test_messages_with_one_timestamp_keep_their_order(report):
    path = report("same-timestamp.jsonl")
    lines = [json.loads(line) for line in path.read_bytes().splitlines()]
    history = through_storage(cc.load(path))
    assert cc.render(history, "openai-chat")["messages"] == lines
    ids = [message.id for message in history]
    assert ids == sorted(set(ids))
    assert {message.created_at for message in history} == {datetime(2026, 3, 2, 9, 30, tzinfo=UTC)}


def test_a_torn_last_line_is_reported(report):
    with pytest.warns(cc.RecoveryWarning, match="line 4"):
        history = cc.load(report("torn-last-line.jsonl"))
    assert len(history) == 3
    assert {"\u2028", "\u2029", "\x85"} <= set(history[0].text)


def test_an_image_and_an_error_in_results_reach_openai(report):
    history = round_trip(report("image-and-error-in-tool-result.json"), "anthropic")
    request, [loss] = rendered(history, "openai-chat")
    check_rules(request, "openai-chat")
    assert "thinking" in loss.reason
    assert "Two captures" not in json.dumps(request)
    *_, left, right, moved, _ = request["messages"]
    assert (left["content"], right["content"]) == ("left panel", "ERROR: panel is locked")
    assert (moved["role"], moved["content"][0]["type"]) == ("user", "image_url")
