"""Streams and replies as real servers and gateways send them."""

import pytest

import chatcodec as cc
from tests.formats.providers.building import sent


def chunk(finish_reason=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}


def piece(arguments, name=None, **members):
    function = {"arguments": arguments} | ({"name": name} if name else {})
    return chunk(tool_calls=[members | {"function": function}])


END = chunk("tool_calls")


def collect(format, events):
    accumulator = cc.Accumulator(format)
    for event in events:
        accumulator.feed(event)
    return accumulator.message()


def calls_in(events):
    return [(call.name, call.arguments) for call in collect("openai-chat", events).tool_calls]


def test_a_piece_without_an_index_continues_the_open_call():
    """A piece with no index, id or name is the open call's:
    https://github.com/aaif-goose/goose/issues/11511
    """
    events = [piece("", "delete", index=0, id="c1"), piece('{"path":'), piece('"a.txt"}'), END]
    assert calls_in(events) == [("delete", {"path": "a.txt"})]


def test_a_nameless_piece_under_a_new_index_continues_the_unfinished_call():
    """Some servers count the index up within one call: https://github.com/dirac-run/dirac/pull/215"""
    events = [piece('{"path":', "read", index=0, id="c1"), piece('"a.txt"}', index=1), END]
    assert calls_in(events) == [("read", {"path": "a.txt"})]


def test_parallel_calls_with_index_zero_and_no_ids_stay_apart():
    """A name after whole arguments starts a new call:
    https://github.com/NousResearch/hermes-agent/issues/62940
    """
    events = [
        piece('{"city":"Oslo"}', "weather", index=0, id=""),
        piece('{"zone":"UTC"}', "clock", index=0, id=""),
        END,
    ]
    assert calls_in(events) == [("weather", {"city": "Oslo"}), ("clock", {"zone": "UTC"})]


def test_arguments_that_are_sent_again_whole_count_once():
    """A last piece may repeat all the arguments, respelled:
    https://github.com/elizaOS/eliza/pull/16973
    """
    events = [
        piece("", "shell", index=0, id="c1"),
        piece('{"command": ', index=0),
        piece('"ls"}', index=0),
        piece('{"command":"ls"}', "shell", index=0, id="c1"),
        END,
    ]
    assert calls_in(events) == [("shell", {"command": "ls"})]


def test_cumulative_arguments_are_not_concatenated():
    """Each piece may hold all the arguments so far: https://github.com/vercel/ai/pull/15888"""
    events = [
        piece('{"query"', "search", index=0, id="c1"),
        piece('{"query":"fj', index=0),
        piece('{"query":"fjord"}', index=0),
        END,
    ]
    assert calls_in(events) == [("search", {"query": "fjord"})]


def test_each_signed_reasoning_detail_keeps_its_own_text_and_signature():
    """A signature ends its block, even if the next has the same index:
    https://github.com/felinics/twilight/pull/45 (recast as reasoning_details)
    """
    pieces = [
        {"text": "First."},
        {"signature": "c2lnMQ=="},
        {"text": "Second."},
        {"signature": "c2lnMg=="},
    ]
    common = {"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0}
    events = [chunk(reasoning_details=[common | item]) for item in pieces]
    reply = collect("openai-chat", [*events, chunk("stop", content="Done.")])
    [sent] = cc.render([reply], "openai-chat")["messages"]
    assert [(item["text"], item["signature"]) for item in sent["reasoning_details"]] == [
        ("First.", "c2lnMQ=="),
        ("Second.", "c2lnMg=="),
    ]


def test_a_late_signature_joins_the_reasoning_detail_of_its_index():
    """Pieces are grouped by index, not by being adjacent:
    https://github.com/agno-agi/agno/pull/8861
    """
    pieces = [
        {"type": "reasoning.text", "index": 0, "text": "First."},
        {"type": "reasoning.encrypted", "index": 1, "data": "QUJD"},
        {"type": "reasoning.text", "index": 0, "signature": "c2ln"},
    ]
    events = [chunk(reasoning_details=[item]) for item in pieces]
    reply = collect("openai-chat", [*events, chunk("stop", content="Done.")])
    [sent] = cc.render([reply], "openai-chat")["messages"]
    assert sent["reasoning_details"] == [pieces[0] | pieces[2], pieces[1]]


def test_reasoning_parts_in_streamed_content_are_one_thought():
    """Databricks streams thinking as `reasoning` content parts:
    https://github.com/databricks/databricks-ai-bridge/issues/133
    """
    summaries = [("A greeting. ", ""), ("Greet back.", ""), ("", "c2ln")]
    parts = [
        {
            "type": "reasoning",
            "summary": [{"type": "summary_text", "text": text, "signature": signature}],
        }
        for text, signature in summaries
    ]
    reply = collect(
        "openai-chat", [*(chunk(content=[part]) for part in parts), chunk("stop", content="Hi.")]
    )
    [sent] = cc.render([reply], "openai-chat")["messages"]
    assert [part["type"] for part in sent["content"]] == ["reasoning", "text"]


def test_a_call_that_the_final_responses_event_omits_is_kept():
    """A finished item stays, though `response.completed` lacks it:
    https://github.com/maximhq/bifrost/pull/2120
    """
    text = {"type": "output_text", "text": "Checking.", "annotations": []}
    answer = {
        "type": "message",
        "id": "msg_1",
        "role": "assistant",
        "status": "completed",
        "content": [text],
    }
    call = {
        "type": "function_call",
        "id": "fc_1",
        "call_id": "c1",
        "name": "weather",
        "arguments": '{"city":"Oslo"}',
    }
    events = [
        {"type": "response.output_item.done", "output_index": 0, "item": answer},
        {"type": "response.output_item.added", "output_index": 1, "item": call | {"arguments": ""}},
        {
            "type": "response.function_call_arguments.delta",
            "output_index": 1,
            "delta": call["arguments"],
        },
        {"type": "response.output_item.done", "output_index": 1, "item": call},
        {
            "type": "response.completed",
            "response": {"id": "resp_1", "status": "completed", "output": [answer]},
        },
    ]
    reply = collect("openai-responses", events)
    assert reply.text == "Checking."
    assert [(call.id, call.arguments) for call in reply.tool_calls] == [("c1", {"city": "Oslo"})]


def test_a_replys_message_with_calls_and_no_role_is_the_assistants():
    """Some servers leave the role out of `choices[0].message`:
    https://github.com/langchain-ai/langchain/pull/27398
    """
    call = {"id": "c1", "type": "function", "function": {"name": "clock", "arguments": "{}"}}
    [reply] = cc.parse({"role": None, "content": None, "tool_calls": [call]}, "openai-chat")
    assert reply.is_assistant
    assert reply.tool_calls[0].name == "clock"


def test_an_ollama_reply_with_an_empty_role_is_the_assistants():
    """A reply is the assistant's, whatever a proxy puts in its role:
    https://github.com/paperless-ngx/paperless-ngx/issues/13787
    """
    [reply] = cc.parse(
        {"model": "m", "message": {"role": "", "content": "Hi."}, "done": True}, "ollama"
    )
    assert (reply.role, reply.text) == ("assistant", "Hi.")


def accumulate(format, events):
    accumulator = cc.Accumulator(format)
    deltas = [delta for event in events for delta in accumulator.feed(event)]
    return accumulator.message(), deltas


def test_a_whole_reply_fed_as_an_event_is_read():
    """A server can answer a stream whole (lingua, payloads/snapshots/*/vertex-anthropic)."""
    reply = {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "text", "text": "Four degrees."}],
        "stop_reason": "end_turn",
    }
    message, _ = accumulate("anthropic", [reply])
    assert message.text == "Four degrees."


def test_thinking_deltas_add_up_to_the_thinking():
    """A delta is the new text (docs/providers.md); lingua's complexReasoningRequest has such
    summaries.
    """
    item = {"type": "reasoning", "id": "rs_1", "summary": []}
    events = [{"type": "response.output_item.added", "output_index": 0, "item": item}]
    for index, text in enumerate(["**Count** the digits.", "**Check** the sum."]):
        where = {"item_id": "rs_1", "output_index": 0, "summary_index": index}
        events.append({"type": "response.reasoning_summary_text.delta", "delta": text} | where)
    message, deltas = accumulate("openai-responses", events)
    assert message.reasoning_content == "**Count** the digits.\n\n**Check** the sum."
    assert "".join(delta.text for delta in deltas) == message.reasoning_content


def test_a_custom_calls_deltas_add_up_to_its_arguments():
    """A call's delta is the next piece of its arguments' JSON (docs/providers.md)."""
    item = {"type": "custom_tool_call", "call_id": "c1", "name": "note", "input": ""}
    whole = item | {"input": 'Say "hi"', "status": "completed"}
    events = [
        {"type": "response.output_item.added", "output_index": 0, "item": item},
        {"type": "response.custom_tool_call_input.delta", "output_index": 0, "delta": 'Say "hi"'},
        {"type": "response.output_item.done", "output_index": 0, "item": whole},
    ]
    message, deltas = accumulate("openai-responses", events)
    text = "".join(delta.text for delta in deltas if delta.kind == "tool_call")
    assert (
        cc.ToolCall("c1", "note", raw_arguments=text).arguments == message.tool_calls[0].arguments
    )


def test_an_event_may_have_several_data_lines():
    """They are joined by newlines
    (https://html.spec.whatwg.org/multipage/server-sent-events.html).
    """
    body = b'data: {"choices":\ndata: [{"delta": {"content": "Four."}}]}\n\n'
    assert accumulate("openai-chat", [body])[0].text == "Four."


def streamed(format, events):
    accumulator = cc.Accumulator(format)
    for event in events:
        accumulator.feed(event)
    return accumulator.message()


def text(words):
    return {"type": "text", "text": words}


def test_a_responses_item_that_never_finished_is_not_sent_back():
    """`action` is required (openai, types/responses/response_function_web_search_param.py)."""
    item = {"type": "web_search_call", "id": "ws_1", "status": "in_progress"}
    added = {"type": "response.output_item.added", "output_index": 0, "item": item}
    history = [cc.UserMessage("News?"), streamed("openai-responses", [added]), cc.UserMessage("?")]
    assert "ws_1" not in sent(cc.MessageList(history).repair(), "openai-responses")


def test_an_error_in_a_streamed_choice_is_raised():
    """A gateway may put the failure in the choice
    (https://openrouter.ai/docs/api/reference/overview).
    """
    error = {"code": 502, "message": "Provider disconnected"}
    accumulator = cc.Accumulator("openai-chat")
    accumulator.feed({"choices": [{"index": 0, "delta": {"content": "The answer is"}}]})
    failed = {"index": 0, "delta": {"content": ""}, "finish_reason": "error", "error": error}
    with pytest.raises(cc.StreamError):
        accumulator.feed({"choices": [failed]})
    assert accumulator.message().text == "The answer is"


START = {
    "type": "message_start",
    "message": {"type": "message", "role": "assistant", "content": []},
}


def test_a_block_that_closes_as_incomplete_is_not_sent_back():
    """It is no part of `content` (anthropic, types/beta/beta_raw_content_block_stop_event.py)."""
    events = [START]
    for index, words in enumerate(["It is cold.", "Tomorrow it wi"]):
        delta = {"type": "text_delta", "text": words}
        events += [
            {"type": "content_block_start", "index": index, "content_block": text("")},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index, "incomplete": index == 1},
        ]
    events.append({"type": "message_delta", "delta": {"stop_reason": "max_tokens"}})
    request = sent([cc.UserMessage("Weather?"), streamed("anthropic", events)], "anthropic")
    assert "It is cold." in request
    assert "Tomorrow" not in request


@pytest.mark.parametrize(
    "pieces",
    [
        [("r1", "Check the "), ("r1", "date."), ("r2", "Then "), (None, "the place.")],
        [("r1", "Check the "), ("r2", "Then the place."), ("r1", "date.")],
        [(None, "Check the "), ("r1", "date."), ("r2", "Then the place.")],
    ],
)
def test_reasoning_details_with_one_index_are_told_apart_by_id(pieces):
    accumulator = cc.Accumulator("openai-chat")
    for id, text in pieces:
        detail = {"type": "reasoning.text", "index": 0, "id": id, "text": text}
        accumulator.feed({"choices": [{"delta": {"reasoning_details": [detail]}}]})
    accumulator.feed({"choices": [{"delta": {"content": "Monday."}, "finish_reason": "stop"}]})
    [sent] = cc.render([accumulator.message()], "openai-chat")["messages"]
    blocks = [(detail["id"], detail["text"]) for detail in sent["reasoning_details"]]
    assert blocks == [("r1", "Check the date."), ("r2", "Then the place.")]
