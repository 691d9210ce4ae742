"""Every text and medium in the source arrives, except what `LOST_AT` lists. That is reported."""

import base64
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import chatcodec as cc
from chatcodec.declarations import PROVIDERS, WRITTEN

# Each becomes a token of its own: a word, or a file that holds one.
WORD, PNG, PDF, WAV = "<word>", "<png>", "<pdf>", "<wav>"
# Thinking with no origin, thinking that only its source takes back, and a server tool's words.
THOUGHT, OWN_THOUGHT, OWN_WORD = "<thought>", "<own thought>", "<own word>"
DRAFT = "<draft>"  # An image that Gemini made while thinking.
HEADS = {PNG: b"\x89PNG\r\n\x1a\n", PDF: b"%PDF-", WAV: b"RIFF\0\0\0\0WAVE"}
HEADS[DRAFT] = HEADS[PNG]

TARGETS = WRITTEN[1:]
LOST_AT = {
    WORD: set(),
    PNG: {"ollmchat", "sharegpt"},
    PDF: {"atif", "ollama", "huggingface", "llmrb", "ollmchat", "sharegpt"},
    WAV: {"openai-responses", "anthropic", "ollama", "llmrb", "ollmchat", "sharegpt"},
    THOUGHT: {"openai-responses", "anthropic", "gemini", "bedrock", "sharegpt"},
    # These three do go back to their source.
    OWN_THOUGHT: {*PROVIDERS, "sharegpt"},
    OWN_WORD: set(TARGETS),
    DRAFT: set(TARGETS),
}


def text(kind="text"):
    return {"type": kind, "text": WORD}


CLAUDE_IMAGE = {
    "type": "image",
    "source": {"type": "base64", "media_type": "image/png", "data": PNG},
}
CLAUDE_MIXED = {
    "type": "document",
    "source": {"type": "content", "content": [text(), CLAUDE_IMAGE]},
}
CLAUDE_BLOCKS = [
    text(),
    CLAUDE_IMAGE,
    {
        "type": "document",
        "context": WORD,
        "source": {"type": "base64", "media_type": "application/pdf", "data": PDF},
    },
    CLAUDE_MIXED,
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
GEMINI_DRAFT = {"inlineData": {"mimeType": "image/png", "data": DRAFT}, "thought": True}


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
        [
            said(
                "assistant",
                [{"type": "thinking", "thinking": OWN_THOUGHT, "signature": "c2ln"}, text()],
            )
        ],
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
        [said("assistant", None, refusal=WORD, reasoning=OWN_THOUGHT)],
        [said("assistant", None, audio=SPOKEN)],
        [said("assistant", WORD, reasoning_content=THOUGHT)],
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
        [{"type": "mcp_call", "id": "m", "name": "f", "arguments": "{}", "output": OWN_WORD}],
        [
            {"type": "reasoning", "summary": [{"type": "summary_text", "text": OWN_THOUGHT}]},
            said("assistant", WORD),
        ],
    ],
    "gemini": [
        [
            {
                "role": "user",
                "parts": [{"text": WORD}, {"inlineData": {"mimeType": "audio/wav", "data": WAV}}],
            }
        ],
        [{"role": "model", "parts": [GEMINI_DRAFT, GEMINI_IMAGE]}],
        [{"role": "model", "parts": [{"executableCode": {"code": OWN_WORD}}]}],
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
        [said("assistant", WORD, thinking=THOUGHT, images=[PNG])],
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


def history_of(format, runs):
    """The runs as a stored history, and the kind of each token in it."""
    kinds = {}

    def token(match):
        word = b"token%d" % (100 + len(kinds))
        kinds[word] = kind = match[0]
        return (base64.b64encode(HEADS[kind] + word) if kind in HEADS else word).decode()

    data = re.sub("|".join(LOST_AT), token, json.dumps([item for run in runs for item in run]))
    history = cc.loads(cc.dumps(cc.loads(data, format=format)))
    assert tokens_in(cc.dumps(history)) == set(kinds)
    return history, kinds


def tokens_in(data):
    for run in re.findall(rb"[A-Za-z0-9+/]{10,}=*", data):
        data += base64.b64decode(
            run.rstrip(b"=")[: len(run.rstrip(b"=")) // 4 * 4] if len(run) % 4 else run
        )
    return set(re.findall(rb"token\d{3}", data))


def check_arrival(format, runs):
    history, kinds = history_of(format, runs)
    for target in TARGETS:
        lost = {token for token, kind in kinds.items() if target in LOST_AT[kind]}
        losses = []
        missing = set(kinds) - tokens_in(cc.dumps(history, format=target, on_loss=losses.append))
        if target == format:
            # A spoken reply goes back as its id, under which OpenAI keeps it.
            spoken = [m for m in history if any(type(part) is cc.Audio for part in m.files)]
            kept_there = tokens_in(cc.dumps(spoken)) if format == "openai-chat" else set()
            assert (missing, losses) == (kept_there, []), target
            continue
        assert missing == lost, target
        losing = {f"$[{i}]" for i, m in enumerate(history) if tokens_in(m.to_json()) & lost}
        assert losing <= {loss.path for loss in losses}, target


@pytest.mark.parametrize("format", RUNS)
def test_each_kind_of_content_arrives_where_it_can_and_is_reported_elsewhere(format):
    for run in RUNS[format]:
        check_arrival(format, [run])


@given(st.sampled_from(list(RUNS)), st.data())
def test_what_arrives_does_not_depend_on_the_messages_around_it(format, data):
    check_arrival(
        format, data.draw(st.lists(st.sampled_from(RUNS[format]), min_size=2, max_size=4))
    )
