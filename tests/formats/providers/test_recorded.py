"""Recorded traffic, and the corpus of real conversations."""

import gzip
import json

import pytest

import chatcodec as cc
from tests.codec.support import detect
from tests.formats.providers.building import accumulate, reply_of, through_storage
from tests.formats.providers.expected import expected_of
from tests.formats.providers.normalize import HISTORY_KEYS, PROVIDERS, history_of
from tests.formats.providers.rules import check_gemini_signatures, check_rules
from tests.formats.providers.sdk_types import check_types

each_provider = pytest.mark.parametrize("format", PROVIDERS)


def _gist(history):
    """What stays the same however turns are merged."""
    words = "".join("".join(message.text.split()) for message in history)
    return words, [(call.name, call.arguments) for m in history for call in m.tool_calls]


def _spelled(history):
    return [message.to_json().replace(message.id.encode(), b"") for message in history]


def test_all_recordings_are_there(recorded):
    assert sum(len(recorded(format)) for format in PROVIDERS) == 382


@each_provider
def test_requests_come_back_the_same(recorded, format):
    for case in recorded(format):
        request = case["request"]
        history = through_storage(cc.parse(request, format))
        again = cc.render(history, format, on_loss="raise")
        assert history_of(again, format) == history_of(request, format), case["source"]
        assert again.keys() <= set(HISTORY_KEYS[format])

        written = json.loads(cc.dumps(history, format=format))
        beside = {key: value for key, value in request.items() if key not in HISTORY_KEYS[format]}
        assert written == beside | again


@each_provider
def test_requests_and_replies_read_the_same_with_no_format_given(recorded, format):
    # A few requests hold only plain text, which is valid OpenAI chat too and counts as that.
    plain = {"anthropic": 3, "ollama": 4}.get(format, 0)
    detected = [detect(case["request"]) for case in recorded(format)]
    assert [other for other in detected if other != format] == ["openai-chat"] * plain
    for case in recorded(format):
        request = case["request"]
        if detect(request) == format:
            assert cc.parse(request) == cc.parse(request, format)
        history = cc.parse(request, format)
        for other in (cc.loads(json.dumps(request)), cc.loads(cc.dumps(history, format=format))):
            assert _gist(other) == _gist(history)
        if "response" in case:
            assert detect(case["response"]) == format


@each_provider
def test_a_log_of_messages_and_whole_replies_is_recognised(recorded, format):
    for case in (case for case in recorded(format) if "response" in case):
        listed = case["request"][HISTORY_KEYS[format][-1]]
        logged = cc.loads(json.dumps([*listed, case["response"]]))
        assert logged == cc.parse(listed, format) + cc.parse(case["response"]), case["source"]


@each_provider
def test_nulls_from_a_table_with_one_schema_for_all_messages_change_nothing(recorded, format):
    def widened(objects):
        return [dict.fromkeys(set().union(*objects)) | members for members in objects]

    def kinds(history):
        return [(each.role, each.text, [type(part) for part in each.parts]) for each in history]

    key = "parts" if format == "gemini" else "content"
    for case in recorded(format):
        listed = case["request"][HISTORY_KEYS[format][-1]]
        wide = [
            item | {key: widened(item[key])} if isinstance(item.get(key), list) else item
            for item in widened(listed)
        ]
        assert kinds(cc.parse(wide)) == kinds(cc.parse(listed, format)), case["source"]


@each_provider
def test_replies_and_streams_have_the_right_text_calls_and_usage(recorded, format):
    for case in recorded(format):
        message = reply_of(case, format)
        text, calls, counts = expected_of(case, format)
        assert type(message) is cc.AssistantMessage
        assert "".join(part.text for part in message.parts if isinstance(part, cc.Text)) == text
        wanted = [cc.ToolCall(None, name, arguments) for name, arguments in calls]
        assert [(c.name, c.arguments) for c in message.tool_calls] == [
            (c.name, c.arguments) for c in wanted
        ]
        usage = message.usage or cc.Usage()
        assert (usage.input_tokens, usage.output_tokens) == counts, case["source"]
        assert usage.cache_read_tokens <= usage.input_tokens
        assert message.response is case.get("response")


@each_provider
def test_deltas_add_up_to_the_message(recorded, format):
    streams = [case["events"] for case in recorded(format) if "events" in case]
    for events in (events for events in streams if not events[-1].get("error")):
        message, deltas = accumulate(events, format)
        for kind, cls in (("text", cc.Text), ("thinking", cc.Thinking)):
            said = "".join(delta.text for delta in deltas if delta.kind == kind)
            whole = "".join(part.text for part in message.parts if isinstance(part, cls))
            assert said.replace("\n", "") == whole.replace("\n", "")
        for index, call in enumerate(message.tool_calls):
            pieces = [d for d in deltas if d.kind == "tool_call" and d.index == index]
            rebuilt = cc.ToolCall(pieces[-1].id, pieces[-1].name, "".join(d.text for d in pieces))
            assert (rebuilt.id, rebuilt.name) == (call.id, call.name)
            assert rebuilt.arguments == call.arguments


def test_a_responses_stream_says_the_same_without_its_closing_events(recorded):
    closing = ("response.output_item.done", "response.completed", "response.incomplete")
    for case in recorded("openai-responses"):
        if "events" in case:
            whole, _ = accumulate(case["events"], "openai-responses")
            events = [event for event in case["events"] if event["type"] not in closing]
            partial, _ = accumulate(events, "openai-responses")
            assert (partial.text, partial.reasoning_content) == (
                whole.text,
                whole.reasoning_content,
            )
            assert [c.arguments for c in partial.tool_calls] == [
                c.arguments for c in whole.tool_calls
            ]


@each_provider
def test_only_server_tools_and_their_like_stay_raw(recorded, format):
    modelled = {"text", "image", "document", "thinking", "redacted_thinking", "tool_use"}
    modelled |= {"tool_result", "message", "reasoning", "function_call", "function_call_output"}
    for case in recorded(format):
        for message in [*cc.parse(case["request"], format), reply_of(case, format)]:
            inner = [part for result in message.tool_results for part in result.content or ()]
            for raw in (part for part in (*message.parts, *inner) if isinstance(part, cc.Raw)):
                assert format in ("anthropic", "gemini", "openai-responses")
                assert raw.data.get("type") not in modelled
                assert raw.data.keys().isdisjoint(("text", "functionCall", "inlineData"))


@each_provider
def test_every_exchange_is_valid_at_every_other_provider(recorded, format):
    for case in recorded(format):
        history = cc.parse(case["request"], format)
        history.append(reply_of(case, format))
        history = history.repair()
        for target in (target for target in PROVIDERS if target != format):
            request = cc.render(history, target, on_loss="ignore")
            check_rules(request, target)
            check_types(request, target)
            if target == "gemini":
                check_gemini_signatures(request)


@pytest.mark.parametrize("name", ["chat", "agent", "multilingual"])
def test_the_corpus_round_trips_and_leaves_no_trace(shared, name):
    with gzip.open(shared / "corpus" / f"{name}.jsonl.gz") as lines:
        for line in lines:
            history = cc.loads(line, format="openai-chat")
            assert not any(
                b'"extensions":{"openai-chat"' in message.to_json() for message in history
            )
            # A null member changes nothing, but rules out the fast path for common messages.
            given = json.loads(line)["messages"]
            the_long_way = cc.parse([item | {"audio": None} for item in given], "openai-chat")
            assert _spelled(history) == _spelled(cc.parse(given)) == _spelled(the_long_way)
            again = cc.render(history, "openai-chat", on_loss="raise")
            assert history_of(again, "openai-chat") == history_of(json.loads(line), "openai-chat")
