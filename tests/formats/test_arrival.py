"""Every text and every medium in the source arrives, or its message is reported."""

import base64
import json
import re
from itertools import count

from hypothesis import given
from hypothesis import strategies as st

import chatcodec as cc
from chatcodec.declarations import WRITTEN

# Each becomes a token of its own: a word, or a file that holds one.
WORD, PNG, PDF, WAV = "<word>", "<png>", "<pdf>", "<wav>"
HEADS = {WORD: b"", PNG: b"\x89PNG\r\n\x1a\n", PDF: b"%PDF-", WAV: b"RIFF\0\0\0\0WAVE"}


def text(kind="text"):
    return {"type": kind, "text": WORD}


CLAUDE_IMAGE = {
    "type": "image",
    "source": {"type": "base64", "media_type": "image/png", "data": PNG},
}
CLAUDE_BLOCKS = [
    text(),
    CLAUDE_IMAGE,
    {
        "type": "document",
        "context": WORD,
        "source": {"type": "base64", "media_type": "application/pdf", "data": PDF},
    },
    {"type": "document", "source": {"type": "content", "content": [text(), CLAUDE_IMAGE]}},
    {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": WORD}},
    {"type": "search_result", "source": WORD, "title": WORD, "content": [text()]},
]
BEDROCK_BLOCKS = [
    {"text": WORD},
    {"image": {"format": "png", "source": {"bytes": PNG}}},
    {"document": {"name": "a", "format": "pdf", "context": WORD, "source": {"bytes": PDF}}},
    {"searchResult": {"source": WORD, "title": WORD, "content": [{"text": WORD}]}},
]
CHAT_IMAGE = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PNG}"}}
CHAT_CALL = {"id": "c", "type": "function", "function": {"name": "f", "arguments": "{}"}}
SPOKEN = {"id": "a", "data": WAV, "transcript": WORD}
GEMINI_IMAGE = {"inlineData": {"mimeType": "image/png", "data": PNG}}


def said(role, content, **more):
    return {"role": role, "content": content, **more}


def langchain(kind, content, **more):
    return {"type": kind, "data": {"content": content, **more}}


# For each source, runs of messages that may follow each other in any order.
RUNS = {
    "anthropic": [
        *([said("user", [block])] for block in CLAUDE_BLOCKS),
        *(
            [
                said(
                    "assistant",
                    [{"type": "tool_use", "id": "c", "name": "f", "input": {"a": WORD}}],
                ),
                said("user", [{"type": "tool_result", "tool_use_id": "c", "content": [block]}]),
            ]
            for block in CLAUDE_BLOCKS
        ),
        [said("assistant", [{"type": "compaction", "content": WORD}])],
        [said("assistant", [{"type": "thinking", "thinking": WORD, "signature": "c2ln"}, text()])],
    ],
    "bedrock": [
        *([said("user", [block])] for block in BEDROCK_BLOCKS),
        *(
            [
                said("assistant", [{"toolUse": {"toolUseId": "c", "name": "f", "input": {}}}]),
                said("user", [{"toolResult": {"toolUseId": "c", "content": [block]}}]),
            ]
            for block in (*BEDROCK_BLOCKS, {"json": {"a": WORD}})
        ),
        [said("user", [{"guardContent": {"text": {"text": WORD}}}])],
    ],
    "openai-chat": [
        [said("system", WORD)],
        [said("user", [text(), CHAT_IMAGE])],
        [said("assistant", WORD, images=[CHAT_IMAGE])],
        [said("assistant", None, refusal=WORD, reasoning=WORD)],
        [said("assistant", None, audio=SPOKEN)],
        [
            said("assistant", None, tool_calls=[CHAT_CALL]),
            said("tool", [{"type": "link", "to": WORD}], tool_call_id="c"),
        ],
    ],
    "openai-responses": [
        [
            said(
                "user",
                [
                    text("input_text"),
                    {"type": "input_file", "file_data": f"data:application/pdf;base64,{PDF}"},
                ],
            )
        ],
        [{"type": "image_generation_call", "id": "ig", "status": "completed", "result": PNG}],
        [{"type": "mcp_call", "id": "m", "name": "f", "arguments": "{}", "output": WORD}],
        [{"type": "reasoning", "summary": [text("summary_text")]}, said("assistant", WORD)],
    ],
    "gemini": [
        [
            {
                "role": "user",
                "parts": [{"text": WORD}, {"inlineData": {"mimeType": "audio/wav", "data": WAV}}],
            }
        ],
        [{"role": "model", "parts": [GEMINI_IMAGE | {"thought": True}, GEMINI_IMAGE]}],
        [{"role": "model", "parts": [{"executableCode": {"code": WORD}}]}],
        [
            {"role": "model", "parts": [{"functionCall": {"name": "f", "args": {}}}]},
            {
                "role": "user",
                "parts": [
                    {
                        "functionResponse": {
                            "name": "f",
                            "response": {"a": WORD},
                            "parts": [GEMINI_IMAGE],
                        }
                    }
                ],
            },
        ],
    ],
    "ollama": [
        [said("user", WORD, images=[PNG])],
        [said("assistant", WORD, thinking=WORD, images=[PNG])],
    ],
    "langchain": [
        *([langchain("human", [block])] for block in CLAUDE_BLOCKS),
        [langchain("human", [{"type": "text-plain", "text": WORD, "context": WORD}])],
        [
            langchain(
                "ai",
                "",
                additional_kwargs={"refusal": WORD, "audio": SPOKEN, "images": [CHAT_IMAGE]},
            )
        ],
        [langchain("ai", [{"type": "refusal", "refusal": WORD}])],
    ],
}


@st.composite
def sources(draw):
    format = draw(st.sampled_from(list(RUNS)))
    runs = draw(st.lists(st.sampled_from(RUNS[format]), min_size=1, max_size=4))
    numbers = count(100)

    def token(match):
        word = f"token{next(numbers)}"
        return (
            word if match[0] == WORD else base64.b64encode(HEADS[match[0]] + word.encode()).decode()
        )

    data = re.sub("|".join(HEADS), token, json.dumps([item for run in runs for item in run]))
    history = cc.loads(cc.dumps(cc.loads(data, format=format)))
    assert tokens_in(cc.dumps(history)) == tokens_in(data.encode())
    return format, history


def tokens_in(data):
    for run in re.findall(rb"[A-Za-z0-9+/]{10,}=*", data):
        data += base64.b64decode(
            run.rstrip(b"=")[: len(run.rstrip(b"=")) // 4 * 4] if len(run) % 4 else run
        )
    return set(re.findall(rb"token\d{3}", data))


@given(sources())
def test_all_content_arrives_or_is_reported(source):
    format, history = source
    for target in WRITTEN[1:]:
        losses = []
        arrived = tokens_in(cc.dumps(history, format=target, on_loss=losses.append))
        reported = {loss.path for loss in losses}
        for index, message in enumerate(history):
            missing = tokens_in(message.to_json()) - arrived
            # A spoken reply goes back as its id, under which OpenAI keeps it.
            is_kept_there = (
                target == format == "openai-chat" and message.has_file and message.is_assistant
            )
            assert not missing or f"$[{index}]" in reported or is_kept_there, (target, index)
