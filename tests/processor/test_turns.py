"""Replies that did not finish, turns that go on, and thinking that has gone stale."""

import json

import pytest

import chatcodec as cc
from chatcodec import processor as p
from tests.formats.providers.normalize import PROVIDERS
from tests.formats.providers.rules import check_rules
from tests.processor.loopback import json_reply
from tests.processor.providers import ANTHROPIC, CHAT, GEMINI, OLLAMA, RESPONSES
from tests.processor.scripted import Recorder, Scripted, calling, get_weather, processor_on, roles

pytestmark = pytest.mark.anyio

SEARCH = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {}}
FOUND = {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": []}
WEATHER = {"type": "tool_use", "id": "c1", "name": "get_weather", "input": {"city": "Oslo"}}
STALE = "messages.1.content.0: Invalid `signature` in `thinking` block."


def stopped(provider, reply, reason):
    body = json.loads(reply.body)
    if provider is CHAT:
        body["choices"][0]["finish_reason"] = reason
    elif provider is RESPONSES:
        body |= {"status": "incomplete", "incomplete_details": {"reason": reason}}
    elif provider is GEMINI:
        body["candidates"][0]["finishReason"] = reason
    else:
        body["stop_reason" if provider is ANTHROPIC else "done_reason"] = reason
    return json_reply(body)


def claude(*content, **members):
    return json_reply(json.loads(ANTHROPIC.text("").body) | {"content": content} | members)


def thinking(signature):
    return {"type": "thinking", "thinking": "Hm.", "signature": signature}


def text(words):
    return {"type": "text", "text": words}


@pytest.mark.parametrize(
    ("provider", "reason"),
    [
        *[(ANTHROPIC, r) for r in ("max_tokens", "refusal", "schema_enforcement_failed")],
        *[(CHAT, r) for r in ("length", "content_filter")],
        *[(RESPONSES, r) for r in ("max_output_tokens", "content_filter", None)],
        *[(GEMINI, r) for r in ("MAX_TOKENS", "SAFETY", "MALFORMED_FUNCTION_CALL")],
        (OLLAMA, "length"),
    ],
    ids=str,
)
@pytest.mark.parametrize("automatic", [True, False])
async def test_calls_of_an_unfinished_reply_are_not_run(provider, reason, automatic, server):
    written = []

    def write_file(path: str, text: str = ""):
        written.append(path)

    server.replies.append(stopped(provider, provider.call("write_file", {"path": "a"}), reason))
    processor = processor_on(provider.invoker(server.url, tools=[write_file]))
    with pytest.warns(p.PendingToolCallsWarning, match=f"{reason or 'incomplete'}.*write_file"):
        output = await processor.process(question="Q", auto_execute_tools=automatic)
    assert (written, output.tool_calls, output.message.is_unfinished) == ([], (), True)
    assert roles(output.messages) == ["user", "assistant", "tool"]
    assert output.messages.last.tool_results[0].is_error
    for format in PROVIDERS:
        check_rules(cc.render([*output.messages, cc.UserMessage("Go on.")], format), format)


async def test_such_calls_are_not_emitted_and_their_names_stay_text():
    events, reply = Recorder(), calling(("\x1b[2J", {}), stop_reason="length")
    with pytest.warns(p.PendingToolCallsWarning) as caught:
        await processor_on(Scripted(reply)).process(question="Q", event_emitter=events)
    assert events.events == []
    assert str(caught[0].message).endswith(r"\x1b[2J")
    assert caught[0].filename == __file__


async def test_a_paused_turn_goes_back_as_it_is(server):
    paused = [text("I will search."), SEARCH]
    server.replies += [claude(*paused, stop_reason="pause_turn"), claude(FOUND, text('{"c": 4}'))]
    invoker = ANTHROPIC.invoker(server.url, response_schema={"type": "object"})
    output = await processor_on(invoker).process(question="Q")
    assert server.requests[1]["messages"][-1] == {"role": "assistant", "content": paused}
    assert (output.structured_output, output.usage.output_tokens) == ({"c": 4}, 4)
    assert roles(output.messages) == ["user", "assistant", "assistant"]


async def test_a_turn_that_keeps_pausing_meets_the_limit():
    invoker = Scripted(cc.AssistantMessage("Wait.", stop_reason="pause_turn"))
    with pytest.warns(p.PendingToolCallsWarning, match="paused"):
        await processor_on(invoker).process(question="Q", max_lm_calls=3)
    assert len(invoker.calls) == 3


async def test_a_paused_replys_calls_are_run_when_its_turn_ends():
    paused = calling(("get_weather", {"city": "Oslo"}), stop_reason="pause_turn")
    invoker = Scripted(paused, "One moment.", "Cold.", tools=[get_weather])
    output = await processor_on(invoker).process(question="Q")
    assert roles(output.messages) == ["user", "assistant", "assistant", "tool", "assistant"]
    assert output.messages.check() == []


@pytest.mark.parametrize(
    ("given", "year", "sent"),
    [
        (None, 2999, "box_1"),
        (None, 2020, None),
        ("mine", 2999, "mine"),
        ({"skills": []}, 2999, {"id": "box_1", "skills": []}),
    ],
)
@pytest.mark.parametrize("streamed", [False, True])
async def test_a_turn_goes_on_in_its_container(server, given, year, sent, streamed):
    container = {"id": "box_1", "expires_at": f"{year}-01-01T00:00:00Z"}
    start, *_, stop = ANTHROPIC.events()
    events = [
        {"type": "content_block_start", "index": 0, "content_block": WEATHER},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"container": container}, "usage": {"output_tokens": 2}},
    ]
    if streamed:
        server.replies += [ANTHROPIC.stream([start, *events, stop])]
        server.replies += [ANTHROPIC.stream(ANTHROPIC.events())] * 2
    else:
        server.replies += [claude(WEATHER, container=container), *[ANTHROPIC.text("Cold.")] * 2]
    options = {"hyperparameters": given and {"container": given}}
    options["event_emitter"] = Recorder() if streamed else None
    processor = processor_on(ANTHROPIC.invoker(server.url, tools=[get_weather]))
    output = await processor.process(question="Q", **options)
    await processor.process(question="Q", history=output.messages, **options)
    assert [request.get("container") for request in server.requests] == [given, sent, given]


def signed_history():
    earlier = cc.parse(json.loads(claude(thinking("old"), text("A")).body))
    current = cc.parse(json.loads(claude(thinking("new"), WEATHER).body))
    result = cc.ToolMessage(cc.ToolResult("c1", value=4))
    return [cc.UserMessage("Q"), *earlier, cc.UserMessage("Q"), *current, result]


def signatures(request):
    blocks = [b for m in request["messages"] if type(m["content"]) is list for b in m["content"]]
    return [block["signature"] for block in blocks if "signature" in block]


@pytest.mark.parametrize("refusals", [1, 2])
@pytest.mark.parametrize("streamed", [False, True])
async def test_stale_thinking_is_left_out_the_oldest_first(server, refusals, streamed, caplog):
    answer = ANTHROPIC.stream(ANTHROPIC.events()) if streamed else ANTHROPIC.text("Hi there")
    server.replies += [*[ANTHROPIC.error(400, STALE)] * refusals, answer]
    losses = []
    invoker = ANTHROPIC.invoker(server.url, on_loss=losses.append)
    output = await invoker.invoke(signed_history(), None, Recorder() if streamed else None)
    assert output.text == "Hi there"
    assert list(map(signatures, server.requests)) == [["old", "new"], ["new"], []][: refusals + 1]
    assert len(losses) == caplog.text.count("stale") == refusals


@pytest.mark.parametrize(
    ("said", "on_loss", "requests"), [(STALE, "warn", 3), (STALE, "raise", 1), ("no", "warn", 1)]
)
async def test_a_refusal_that_this_cannot_mend_is_raised(server, said, on_loss, requests):
    server.replies += [ANTHROPIC.error(400, said)] * 3
    with pytest.raises(p.ProviderInvalidArgsError):
        await ANTHROPIC.invoker(server.url, on_loss=on_loss).invoke(signed_history())
    assert len(server.requests) == requests


async def test_reasoning_that_openai_cannot_verify_is_left_out(server):
    reasoning = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "x"}
    turns = [{"role": role, "content": "T"} for role in ("user", "assistant", "user")]
    history = cc.parse({"input": [turns[0], reasoning, *turns[1:]]}, "openai-responses")
    refusal = RESPONSES.error(400, "The encrypted content x could not be verified.")
    server.replies += [refusal, RESPONSES.text("Done.")]
    assert (await RESPONSES.invoker(server.url).invoke(history)).text == "Done."
    assert server.requests[1]["input"] == turns


async def test_a_model_with_a_lower_unstreamed_limit_is_streamed(server):
    server.replies.append(ANTHROPIC.stream(ANTHROPIC.events()))
    options = {"model": "claude-opus-4-1@20250805", "max_tokens": 16_000}
    output = await ANTHROPIC.invoker(server.url).invoke([cc.UserMessage("Q")], options)
    assert output.text == "Hi there"


ERROR_CHOICE = {"finish_reason": "error", "error": {"code": 429, "message": "Upstream"}}
BLOCKED = {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}
MALFORMED = {"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]}


@pytest.mark.parametrize(
    ("provider", "reply", "kind"),
    [
        (
            CHAT,
            json_reply({"choices": [ERROR_CHOICE | {"message": {"content": "A"}}]}),
            p.ProviderRateLimitError,
        ),
        (
            CHAT,
            CHAT.stream([{"choices": [ERROR_CHOICE | {"delta": {}}]}]),
            p.ProviderRateLimitError,
        ),
        (CHAT, stopped(CHAT, CHAT.text("The answer is"), "error"), p.ProviderInternalError),
        (GEMINI, json_reply(BLOCKED), p.ProviderInvalidArgsError),
        (GEMINI, GEMINI.stream([BLOCKED]), p.ProviderInvalidArgsError),
        (GEMINI, json_reply(MALFORMED), p.ProviderInternalError),
        (GEMINI, GEMINI.stream([MALFORMED]), p.ProviderInternalError),
    ],
)
async def test_a_failure_with_status_200_is_an_error(server, provider, reply, kind):
    server.replies.append(reply)
    emitter = Recorder() if reply.content_type == "text/event-stream" else None
    with pytest.raises(kind):
        await provider.invoker(server.url).invoke([cc.UserMessage("Q")], None, emitter)


@pytest.mark.parametrize("reason", ["length", "content_filter"])
async def test_an_answer_that_stopped_early_is_returned(server, reason):
    server.replies.append(stopped(CHAT, CHAT.text("The answer is"), reason))
    output = await CHAT.invoker(server.url).invoke([cc.UserMessage("Q")])
    assert (output.text, output.message.is_unfinished) == ("The answer is", True)
