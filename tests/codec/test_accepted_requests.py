"""`request` gives what the provider accepts, where a history or an argument would be refused."""

import json

import pytest
from hypothesis import given

import chatcodec as cc
from chatcodec.declarations import PROVIDERS
from chatcodec.testing import histories
from tests.codec.support import posted
from tests.docs.pages import blocks_of
from tests.formats.providers.building import PDF, PNG, b64, exchange, objects_in, values_of
from tests.formats.providers.rules import check_rules
from tests.formats.providers.sdk_types import check_body

each_provider = pytest.mark.parametrize("format", PROVIDERS)
for_claude = pytest.mark.parametrize("format", ["anthropic", "bedrock"])
ASK = cc.UserMessage("Go.")
TOOLS = [cc.ToolSpec("look")]
SEEN = cc.ToolResult("c1", "look", "Cloud.")


def kinds_in(message):
    return [next(iter(block)) for block in message["content"]]


@each_provider
def test_the_readmes_first_example_suits_every_provider(format, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    calls, request = [], cc.request

    def record(history, _, **options):
        calls.append((list(history), options))
        return request(history, _, **options)

    with monkeypatch.context() as patch:
        patch.setattr(cc, "request", record)
        exec(blocks_of("README.md", "python")[0], {})
    assert calls
    for history, options in calls:
        body, losses = posted(history, format, **{"model": "m"} | options)
        check_body(body, format)
        check_rules(body, format)
        assert losses == []
        if format.startswith("openai"):
            assert all("properties" in schema for schema in values_of("parameters", body))


@given(histories(paired=True, min_size=1) | histories(min_size=1, max_size=4))
def test_the_backends_agree_on_any_request(history):
    for format in PROVIDERS:
        posted(history, format, cache=True)
        posted(history, format, tools=TOOLS, cache_control={"type": "ephemeral", "ttl": "1h"})


@each_provider
@pytest.mark.parametrize("key", ["id", "timestamp", "created_at", "createdAt", "updated_at"])
def test_an_applications_ids_and_times_stay_in_files_and_are_not_sent(format, key):
    plain = cc.render([*exchange(SEEN), cc.AssistantMessage("Grey.")], format)
    [(name, items)] = plain.items()
    stamp = "2026-03-01T10:00:0{}Z".format
    stamped = {name: [item | {key: stamp(n)} for n, item in enumerate(items)]}
    history = cc.parse(stamped, format)
    saved = json.loads(cc.dumps(history, format=format))
    assert values_of(key, saved) == values_of(key, stamped)
    body, losses = posted(history, format, tools=TOOLS)
    assert (values_of(key, body), losses) == (values_of(key, plain), [])
    assert cc.parse(body[name], format).text == history.text


def test_the_ids_that_responses_gave_its_items_are_sent():
    said = [{"type": "output_text", "text": "Looking.", "annotations": []}]
    items = [
        {"type": "message", "id": "msg_1", "role": "assistant", "content": said},
        {"type": "function_call", "id": "fc_1", "call_id": "c", "name": "f", "arguments": "{}"},
    ]
    body, _ = posted(cc.parse(items, "openai-responses"), "openai-responses")
    assert values_of("id", body) == ["msg_1", "fc_1"]


@each_provider
def test_a_turn_that_loses_all_its_parts_leaves_a_placeholder(format):
    foreign = cc.Raw("elsewhere", {"a": 1})
    for history in (
        [ASK, cc.AssistantMessage("Yes."), cc.UserMessage([foreign])],
        [cc.AssistantMessage([foreign])],
    ):
        body, losses = posted(history, format)
        last = cc.parse(body, format).last
        assert (last.role, last.text, len(losses)) == ("user", "(content left out)", 1)


def test_anthropic_gets_a_limit_above_the_thinking_budget():
    thinking = {"type": "enabled", "budget_tokens": 8000}
    assert posted([ASK], "anthropic")[0]["max_tokens"] == 4096
    assert posted([ASK], "anthropic", thinking=thinking)[0]["max_tokens"] == 12_096
    assert posted([ASK], "anthropic", max_tokens=5)[0]["max_tokens"] == 5


@for_claude
@pytest.mark.parametrize("choice", ["auto", "required", "look"])
def test_thinking_gives_way_to_a_forced_call(format, choice):
    budget = {"type": "enabled", "budget_tokens": 2048}
    inner = {"thinking": budget}
    options = inner if format == "anthropic" else {"additionalModelRequestFields": inner}
    body, losses = posted([ASK], format, tools=TOOLS, tool_choice=choice, **options)
    turned_off = ([], ["thinking beside a forced tool: turned off"])
    assert (values_of("thinking", body), losses) == (
        ([budget], []) if choice == "auto" else turned_off
    )
    assert inner == {"thinking": budget}


def test_mistral_gets_no_stream_options():
    options = {"stream": True, "stream_options": {"include_usage": True}}
    assert "stream_options" in posted([ASK], "openai-chat", **options)[0]
    assert "stream_options" not in posted([ASK], "openai-chat", server="mistral", **options)[0]


@for_claude
def test_a_failed_result_holds_only_text(format):
    failed = cc.ToolResult("c1", content=["No.", cc.Image(PNG)], is_error=True)
    body, losses = posted(exchange(failed), format, tools=TOOLS)
    sent = cc.parse(body, format)
    result, moved = sent[2], sent.last
    assert [(it.text, it.is_error) for it in result.tool_results] == [("No.", True)]
    assert [type(part) for part in sent[2].tool_results[0].content] == [cc.Text]
    assert ([file.data for file in moved.files], losses) == ([PNG], [])


def test_bedrock_is_told_of_calls_in_words_when_there_are_no_tools():
    body, losses = posted(exchange(SEEN), "bedrock")
    words = ["Look.", 'Called look with {"at":"it"}', "Result of look:", "Cloud."]
    assert values_of("text", body) == words
    assert set(losses) == {"calls and results in a request without tools: sent as text"}
    check_rules(body, "bedrock")


def test_bedrock_gets_no_empty_key():
    call = cc.ToolCall("c1", "look", {"at": [{"": 1, "x": 2}], "": ""})
    history = exchange(cc.ToolResult("c1", value={"": 1}), calls=[call])
    body, losses = posted(history, "bedrock", tools=TOOLS)
    assert values_of("input", body) == [{"at": [{"x": 2}]}]
    assert values_of("toolResult", body)[0]["content"] == [{"text": '{"":1}'}]
    assert losses == ["an argument with an empty name"]


def test_a_document_shares_no_turn_with_bedrocks_results_unless_it_came_so():
    history = [*exchange(SEEN), cc.UserMessage(["Try this.", cc.Document(PDF)])]
    *earlier, results, bridge, last = posted(history, "bedrock", tools=TOOLS)[0]["messages"]
    assert list(map(kinds_in, (results, bridge, last))) == [
        ["toolResult"],
        ["text"],
        ["text", "document"],
    ]
    shared = [*earlier, {"role": "user", "content": results["content"] + last["content"]}]
    assert posted(cc.parse(shared, "bedrock"), "bedrock", tools=TOOLS)[0]["messages"] == shared


def test_no_cache_point_directly_follows_a_document_that_is_no_pdf():
    def kinds(document):
        return kinds_in(
            posted([cc.UserMessage(["Sum.", document])], "bedrock", cache=True)[0]["messages"][0]
        )

    table = cc.Document(b"a,b\n", mime_type="text/csv")
    assert kinds(table) == ["text", "document", "text", "cachePoint"]
    assert kinds(cc.Document(PDF)) == ["text", "document", "cachePoint"]


@for_claude
@pytest.mark.parametrize(("width", "marked"), [(9, [2]), (10, [0, 2])])
@pytest.mark.parametrize("earlier", [0, 12])
def test_a_wide_step_keeps_a_mark_where_the_last_request_ended(format, width, marked, earlier):
    step = exchange(*(cc.ToolResult(f"c{n}", "look", "Cloud.") for n in range(width)))
    history = [ASK, cc.AssistantMessage("Yes.")] * (earlier // 2) + list(step)
    messages = posted(history, format, tools=TOOLS, cache=True)[0]["messages"]
    assert [n - earlier for n, it in enumerate(messages) if "cache" in json.dumps(it)] == marked


def test_a_one_hour_mark_on_the_whole_request_follows_no_shorter_one():
    short = {"type": "ephemeral"}
    hour = short | {"ttl": "1h"}
    history = [cc.SystemMessage("Be brief."), ASK]
    body, losses = posted(history, "anthropic", tools=TOOLS, cache=True, cache_control=hour)
    assert (values_of("cache_control", body), losses) == ([hour] * 4, [])

    marked = cc.UserMessage(cc.Text("Go.", extensions={"anthropic": {"cache_control": short}}))
    body, losses = posted([marked], "anthropic", cache_control=hour)
    assert values_of("cache_control", body) == [short, short]
    assert losses == ["a one-hour cache mark after a shorter one: shortened"]


@pytest.mark.parametrize(
    ("mime_type", "rates"),
    [("audio/pcm;rate=24000", [24_000]), ("audio/pcm", []), ("audio/L16;rate=24000", [])],
)
def test_raw_audio_goes_to_responses_with_its_rate_or_is_reported(mime_type, rates):
    heard = cc.ToolResult("c1", content=["Heard:", cc.Audio(bytes(64), mime_type=mime_type)])
    body, losses = posted(exchange(heard), "openai-responses")
    sounds = [it["format"] for it in objects_in(body) if it.get("type") == "input_audio"]
    assert sounds == [{"type": "audio/pcm", "sample_rate": rate} for rate in rates]
    assert losses == ([] if rates else ["raw audio that is not PCM of a known rate"])


SIGNATURE = b64(b"a signature")
CALL = {"id": "c1", "type": "function", "function": {"name": "look", "arguments": "{}"}}
THOUGHT = {"type": "thinking", "thinking": "Hm.", "signature": SIGNATURE}
DETAIL = {"type": "reasoning.text", "text": "Hm.", "signature": SIGNATURE}


def through_a_gateway(model, **message):
    choice = {"finish_reason": "tool_calls", "message": {"role": "assistant"} | message}
    [reply] = cc.loads(cc.dumps(cc.parse({"model": model, "choices": [choice]})))
    return [ASK, reply, cc.ToolMessage(cc.ToolResult(reply.tool_calls[0].id, "look", "Cloud."))]


@pytest.mark.parametrize(
    "signed",
    [
        {"extra_content": {"google": {"thought_signature": SIGNATURE}}},
        {"provider_specific_fields": {"thought_signature": SIGNATURE}},
        {"id": f"c1__thought__{SIGNATURE}"},
    ],
)
def test_geminis_signature_in_a_chat_reply_reaches_gemini(signed):
    body, _ = posted(through_a_gateway("gemini-3", tool_calls=[CALL | signed]), "gemini")
    assert values_of("thoughtSignature", body) == [SIGNATURE]
    assert values_of("id", body) == ["c1", "c1"]


@pytest.mark.parametrize(
    ("model", "signed", "thoughts"),
    [
        ("claude-x", {"thinking_blocks": [THOUGHT]}, [THOUGHT]),
        (
            "claude-x",
            {"reasoning_details": [DETAIL | {"format": "anthropic-claude-v1"}]},
            [THOUGHT],
        ),
        ("gemini-3", {"thinking_blocks": [THOUGHT]}, []),
        ("gemini-3", {"reasoning_details": [DETAIL | {"format": "google-gemini-v1"}]}, []),
    ],
)
def test_only_claudes_thinking_in_a_chat_reply_reaches_anthropic(model, signed, thoughts):
    history = through_a_gateway(model, reasoning="Hm.", tool_calls=[CALL], **signed)
    body, losses = posted(history, "anthropic")
    assert body["messages"][1]["content"][:-1] == thoughts
    assert len(losses) == (not thoughts)
