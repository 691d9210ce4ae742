import io
import struct
import wave
import zlib
from contextlib import suppress
from statistics import median

import pytest
from hypothesis import given

import chatcodec as cc
from chatcodec import testing
from chatcodec.declarations import PROVIDERS
from chatcodec.history.tokens import count_message

TOOL = cc.ToolSpec("read", "Reads a file.", {"type": "object", "properties": {"path": {}}})


def png(width, height):
    return b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", width, height) + bytes(50)


def wav(seconds):
    with wave.open(file := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(16_000 * seconds - 44))
    return file.getvalue()


JPEG = b"\xff\xd8\xff\xe0\0\x64" + bytes(98) + b"\xff\xc0\0\x11\x08" + struct.pack(">HH", 750, 600)
WEBP = (
    b"RIFF\0\0\0\0WEBPVP8X" + bytes(8) + (749).to_bytes(3, "little") + (499).to_bytes(3, "little")
)
PAGES = b"<</Type /Pages>>" + b"<</Type /Page>>" * 2 + b"<</Type/Page/Parent 1 0 R>>"
PACKED = b"<</Type/ObjStm/N 3>>stream\n" + zlib.compress(PAGES * 4) + b"endstream"
MP4 = b"\0\0\0\x18ftypmp42" + b"mvhd" + bytes(12) + struct.pack(">II", 600, 6000)


@pytest.mark.parametrize(
    ("part", "tokens"),
    [
        (cc.Image(png(750, 400)), 400),
        (cc.Image(png(16, 16)), 258),
        (cc.Image(png(9000, 9000)), 1600),
        (cc.Image(JPEG), 600),
        (cc.Image(JPEG[:70]), 1000),
        (cc.Image(WEBP), 500),
        (cc.Image(b"GIF89a" + struct.pack("<HH", 750, 300)), 300),
        (cc.Image(url="https://example.com/a.png"), 1000),
        (cc.Document(b"%PDF-1.4" + PAGES), 6000),
        (cc.Document(b"%PDF-1.7" + PACKED), 24_000),
        (cc.Document(b"word " * 4000), 5000),
        (cc.Document(url="data:text/plain," + "word%20" * 4000), 5000),
        (cc.Document(b"PK\3\4" + bytes(159_996)), 10_000),
        (cc.Audio(wav(10)), 320),
        (cc.Video(MP4), 3000),
        (cc.Video(MP4[:30]), 1000),
    ],
    ids=lambda value: type(value).__name__,
)
def test_media_counts_by_what_its_bytes_tell(part, tokens):
    for message in (cc.UserMessage(part), cc.ToolMessage(cc.ToolResult("a", content=part))):
        assert cc.count_tokens(message) == 4 + tokens
        assert cc.MessageList([message]).trim(max_tokens=3 + tokens) == []


def test_an_image_in_a_raw_block_counts_as_an_image():
    [digits] = [
        cc.UserMessage(cc.Image(png(750, 400) + bytes(90_000))).to_dict()["content"][0]["data"]
    ]
    block = cc.Raw("openai-responses", {"type": "image_generation_call", "result": digits})
    assert 400 < cc.count_tokens(cc.AssistantMessage(block)) < 450


@pytest.mark.parametrize(
    ("text", "tokens"), [("just some words ", 4), ("[10,20]", 6), ("日本語の", 5), ("слов", 3)]
)
def test_digits_punctuation_and_other_scripts_weigh_more(text, tokens):
    assert cc.count_tokens(cc.UserMessage(text)) == 4 + tokens


@pytest.mark.parametrize("provider", ["openai-chat", "openai-responses", "anthropic", "gemini"])
def test_a_tool_counts_in_any_spelling(provider):
    [tool] = cc.loads(
        cc.request([cc.UserMessage("Hi")], provider, tools=[TOOL])
    ).metadata.popitem()[1]["tools"]
    assert 0.75 < cc.count_tokens(tool) / cc.count_tokens(TOOL) < 1.2


def test_a_list_counts_as_its_messages_and_tools():
    call = {"type": "function_call", "call_id": "a", "name": "read", "arguments": "{}"}
    items = [cc.UserMessage("Hi"), {"role": "user", "content": "Hi"}, call, TOOL]
    assert [cc.count_tokens(item, str.split) for item in items] == [5, 5, 6, 7]
    assert cc.count_tokens(items) == sum(map(cc.count_tokens, items))
    with pytest.raises(cc.EncodeError, match=r"\$\[1\]"):
        cc.count_tokens([TOOL, "Hi"])


@given(testing.messages())
def test_the_backends_estimate_alike(message):
    assert cc.count_tokens(message) == count_message(message)


def test_the_estimate_is_near_what_providers_billed(recorded):
    ratios = {True: [], False: []}
    for provider in PROVIDERS:
        for case in recorded(provider):
            request = case["request"] or {}
            tools = (request.get("toolConfig") or request).get("tools") or []
            tools = [tools] if isinstance(tools, dict) else tools
            with suppress(cc.DecodeError, KeyError):
                usage = cc.parse(case["response"], provider).last.usage
                if usage and usage.input_tokens:
                    estimate = cc.count_tokens([*cc.parse(request, provider), *tools])
                    ratios[bool(tools)].append(estimate / usage.input_tokens)
    assert min(map(len, ratios.values())) > 100
    assert all(0.9 < median(each) < 1.1 for each in ratios.values())
