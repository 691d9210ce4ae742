"""Small documents in the formats that have no sample among other people's data."""

import json

from tests.formats.frameworks.support import PNG_BASE64

PNG_URL = f"data:image/png;base64,{PNG_BASE64}"
CITY = {"city": "Oslo"}
WEATHER = {
    "name": "weather",
    "description": "The weather now.",
    "parameters": {
        "type": "object",
        "properties": {"city": {"type": "string", "description": "Its name."}},
        "required": ["city"],
    },
}


def tool_part(**members):
    return {"type": "tool-weather", "toolCallId": "c1", "input": CITY} | members


ASKED = {"id": "u1", "role": "user", "parts": [{"type": "text", "text": "Weather?"}]}
UI_CHAT = {
    "id": "chat",
    "trigger": "submit-message",
    "modelId": "m",
    "messages": [
        ASKED
        | {
            "parts": [
                *ASKED["parts"],
                {"type": "file", "mediaType": "image/png", "filename": "dot.png", "url": PNG_URL},
            ]
        },
        {
            "id": "a1",
            "role": "assistant",
            "metadata": {"model": "m"},
            "parts": [
                {"type": "data-status", "id": "s", "data": {"is": "loading"}},
                {"type": "step-start"},
                {
                    "type": "reasoning",
                    "text": "Look it up.",
                    "state": "done",
                    "providerMetadata": {"anthropic": {"signature": "c2ln"}},
                },
                tool_part(state="output-available", output={"celsius": 4}),
                tool_part(
                    type="dynamic-tool",
                    toolName="tides",
                    toolCallId="c2",
                    state="output-error",
                    errorText="Down.",
                    callProviderMetadata={"openai": {"itemId": "fc_1"}},
                ),
                {"type": "step-start"},
                {"type": "source-url", "sourceId": "s1", "url": "https://example.com/oslo"},
                {"type": "text", "text": "Cold.", "state": "done"},
            ],
        },
    ],
}

_INVOCATION = {"state": "result", "step": 0, "toolCallId": "c1", "toolName": "weather"}
_INVOCATION |= {"args": CITY, "result": 4}
UI_VERSION_4 = [
    ASKED
    | {
        "createdAt": "2025-03-01T10:00:00.000Z",
        "content": "Weather?",
        "experimental_attachments": [
            {"name": "a.png", "contentType": "image/png", "url": "https://example.com/a.png"}
        ],
    },
    {
        "id": "a1",
        "role": "assistant",
        "content": "Cold.",
        "reasoning": "Hm.",
        "annotations": [{"cost": 1}],
        "toolInvocations": [_INVOCATION],
        "parts": [
            {"type": "step-start"},
            {
                "type": "reasoning",
                "reasoning": "Hm.",
                "details": [{"type": "text", "text": "Hm.", "signature": "c2ln"}],
            },
            {"type": "tool-invocation", "toolInvocation": _INVOCATION},
            {"type": "step-start"},
            {"type": "text", "text": "Cold."},
        ],
    },
]


def otel_text(text):
    return {"type": "text", "content": text}


OTEL_INPUT = [
    {
        "role": "user",
        "name": "ada",
        "parts": [
            otel_text("Weather?"),
            {"type": "blob", "modality": "image", "mime_type": "image/png", "content": PNG_BASE64},
        ],
    },
    {
        "role": "assistant",
        "parts": [
            {"type": "reasoning", "content": "Look it up."},
            {"type": "tool_call", "id": "c1", "name": "weather", "arguments": CITY},
        ],
    },
    {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c1", "response": "4"}]},
]
OTEL_OUTPUT = [{"role": "assistant", "parts": [otel_text("Cold.")], "finish_reason": "stop"}]
OTEL_ATTRIBUTES = {
    "gen_ai.request.model": "m",
    "gen_ai.response.model": "m-1",
    "gen_ai.usage.input_tokens": 21,
    "gen_ai.usage.output_tokens": 9,
    "gen_ai.system_instructions": [otel_text("Be brief.")],
    "gen_ai.input.messages": OTEL_INPUT,
    "gen_ai.output.messages": OTEL_OUTPUT,
    "gen_ai.tool.definitions": [{"type": "function"} | WEATHER],
}


def as_text(attributes):
    return {
        name: json.dumps(value, separators=(",", ":")) if isinstance(value, list) else value
        for name, value in attributes.items()
    }


OTEL_SPAN = {
    "name": "chat m",
    "kind": "SpanKind.CLIENT",
    "context": {"trace_id": "0x1", "span_id": "0x2"},
    "start_time": "2025-03-01T10:00:00.000000Z",
    "end_time": "2025-03-01T10:00:02.000000Z",
    "attributes": OTEL_ATTRIBUTES,
}

TEMPLATE_ROW = {
    "messages": [
        {"role": "developer", "content": "Be brief."},
        {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": "Weather here?"}]},
        {
            "role": "assistant",
            "content": "",
            "thinking": "It is Oslo.",
            "tool_calls": [
                {"type": "function", "function": {"name": "weather", "arguments": CITY}}
            ],
        },
        {"role": "ipython", "name": "weather", "content": {"celsius": 4}},
        {"role": "assistant", "content": "Cold.", "weight": 0},
    ],
    "images": [{"bytes": PNG_BASE64, "path": "dot.png"}],
    "tools": [{"type": "function", "function": WEATHER}],
}

FIXTURES = {
    "ui chat": ("vercel-ai", UI_CHAT),
    "ui version 4": ("vercel-ai", UI_VERSION_4),
    "otel messages": ("otel", OTEL_INPUT + OTEL_OUTPUT),
    "otel span": ("otel", OTEL_SPAN),
    "template row": ("huggingface", TEMPLATE_ROW),
}
