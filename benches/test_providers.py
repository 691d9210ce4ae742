"""Reading OpenAI chat messages, and accumulating streams."""

import json

import httpx2
import openai
import pytest
from langchain_core.messages import convert_to_messages

import chatcodec as cc
from benches.histories import STYLES, History

MESSAGES = 2_000
WORD = "word "

# For each provider: the events that open a reply, and one that adds a word.
STREAMS = {
    "openai-chat": ([], {"choices": [{"index": 0, "delta": {"content": WORD}}]}),
    "openai-responses": (
        [],
        {"type": "response.output_text.delta", "output_index": 0, "delta": WORD},
    ),
    "anthropic": (
        [
            {
                "type": "content_block_start",
                "index": 0,
                "content_block": {"type": "text", "text": ""},
            }
        ],
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": WORD}},
    ),
    "gemini": ([], {"candidates": [{"content": {"role": "model", "parts": [{"text": WORD}]}}]}),
    "ollama": ([], {"message": {"role": "assistant", "content": WORD}, "done": False}),
    "bedrock": ([], {"contentBlockDelta": {"contentBlockIndex": 0, "delta": {"text": WORD}}}),
}


@pytest.mark.parametrize("style", STYLES)
def test_parse_against_langchain(race, figure, request, style):
    given = json.loads(History(request.config.getoption("--corpus"), style, MESSAGES).openai)
    assert len(cc.parse(given)) == len(convert_to_messages(given)) == MESSAGES
    seconds = race(lambda: cc.parse(given), {"langchain": lambda: convert_to_messages(given)})
    ratio = seconds["langchain"] / seconds["chatcodec"]
    figure(f"`parse` over `convert_to_messages`, {style}", ratio, "x", at_least=2)


@pytest.mark.parametrize("format", STREAMS)
def test_accumulating_is_linear(race, figure, format):
    opening, chunk = STREAMS[format]

    def accumulate(count):
        accumulator = cc.Accumulator(format)
        for event in [*opening, *[chunk] * count]:
            accumulator.feed(event)
        return accumulator.message()

    assert accumulate(2_000).text == WORD * 2_000
    # Ten short streams take as long as one long one, so that noise hits both alike.
    short = {"short": lambda: [accumulate(2_000) for _ in range(10)]}
    seconds = race(lambda: accumulate(20_000), short, rounds=3)
    ratio = 10 * seconds["chatcodec"] / seconds["short"]
    figure(f"20,000 chunks over 2,000, {format}", ratio, "x", at_most=12)


def test_feed_bytes_against_the_openai_sdk(race, figure):
    head = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": "m"}
    event = b"data: %b\n\n" % json.dumps(head | STREAMS["openai-chat"][1]).encode()
    last = head | {"choices": [{"index": 0, "delta": {"content": ""}, "finish_reason": "stop"}]}
    body = event * 2_000 + b"data: %b\n\ndata: [DONE]\n\n" % json.dumps(last).encode()
    chunks = [body[at : at + 1400] for at in range(0, len(body), 1400)]
    transport = httpx2.MockTransport(lambda request: httpx2.Response(200, content=iter(chunks)))
    client = openai.OpenAI(
        api_key="k", base_url="http://mock.test", http_client=httpx2.Client(transport=transport)
    )

    def with_the_sdk():
        stream = client.chat.completions.create(model="m", messages=[], stream=True)
        return "".join(chunk.choices[0].delta.content for chunk in stream)

    def with_chatcodec():
        accumulator = cc.Accumulator("openai-chat")
        for chunk in (*chunks, b""):
            accumulator.feed_bytes(chunk)
        return accumulator.message().text

    assert with_chatcodec() == with_the_sdk() == WORD * 2_000
    seconds = race(with_chatcodec, {"openai": with_the_sdk})
    figure(
        "The OpenAI SDK's stream over `feed_bytes`",
        seconds["openai"] / seconds["chatcodec"],
        "x",
        at_least=3,
    )
