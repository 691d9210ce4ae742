"""What the files of `v1/` and `v2/` hold. Every later version opens them, so they never change."""

from decimal import Decimal

import chatcodec as cc

METADATA = {"title": "Fjord ⛴", "tags": ["a", 1, None]}
USAGE = cc.Usage(
    21,
    9,
    reasoning_tokens=4,
    input_audio_tokens=1,
    output_audio_tokens=2,
    input_image_tokens=3,
    cache_read_tokens=5,
    cache_write_tokens=6,
    total_tokens=31,
    cost=Decimal("0.000123456"),
)
PARTS = [
    cc.Text("plain"),
    cc.Text("marked", extensions={"anthropic": {"cache_control": {"type": "ephemeral"}}}),
    cc.Image(b"\x89PNG\xff\x00", mime_type="image/png", filename="a.png"),
    cc.Audio(url="https://example.com/a.wav"),
    cc.Video(file_id="file-1"),
    cc.Document(path="notes/a.pdf"),
    cc.Raw("acme", {"block": [1]}),
    cc.Thinking("signed", extensions={"anthropic": {"signature": "c2ln"}}),
    cc.ToolCall("c1", "weather", {"city": "Oslo"}),
    cc.ToolCall(None, "cut", raw_arguments='{"a": '),
    cc.ToolResult("c1", "weather", {"celsius": 4}),
    cc.ToolResult(None, content=["no", cc.Image(url="https://example.com/b")], is_error=True),
]
VALUES = {
    "integers": [0, -1, 2**53 + 1, 2**64 + 7],
    "floats": [1.0, -0.0, 0.1, 1e16, 1e-7, 5e-324],
    "text": 'é 日本 😀 \ud83d \x00 \x1f \x7f \u2028 " \\ / \n',
    "empty": [{}, [], "", None, False],
}


def _id(number):
    return f"019b0000-0000-7000-8000-{number:012}"


MESSAGES = [
    cc.SystemMessage("Be brief.", id=_id(1), instructions=True),
    cc.UserMessage(PARTS[:7], id=_id(2), name="ada", metadata=VALUES),
    cc.AssistantMessage(
        "Checking.",
        id=_id(3),
        reasoning_content="Look it up.",
        tool_calls=PARTS[8:10],
        usage=USAGE,
        model="model-1",
        stop_reason="tool_calls",
        annotations=[{"url": "https://example.com"}],
        extensions={"acme.pin": {"rank": 1}},
    ),
    cc.ToolMessage(PARTS[10:], id=_id(4)),
    cc.AssistantMessage([PARTS[7], PARTS[8], "after"], id=_id(5), compaction=True),
    cc.Message("ui-waiting", id="not a uuid"),
]
