"""A streamed reply of one piece an event, with the fields that its provider sends in each."""

from tests.exchange.wire import frame, text_events


def events_of(format, pieces):
    return _EVENTS[format](pieces) if format in _EVENTS else text_events(format, pieces)


def chunks_of(format, events):
    """One event to a chunk, and the empty chunk that ends the body."""
    compact = {"separators": (",", ":"), "ensure_ascii": False}
    done = [b"data: [DONE]\n\n"] * (format == "openai-chat")
    return [*(frame(event, format, **compact) for event in events), *done, b""]


def _chat(pieces):
    head = {"id": "chatcmpl-" + "a" * 29, "object": "chat.completion.chunk"}
    head |= {"created": 1_790_000_000, "model": "m", "service_tier": "default"}
    head |= {"system_fingerprint": "fp_0123456789"}

    def chunk(delta, reason=None):
        choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": reason}
        return head | {"choices": [choice], "usage": None}

    middle = [chunk({"content": piece}) for piece in pieces]
    return [chunk({"role": "assistant", "content": ""}), *middle, chunk({}, "stop")]


def _responses(pieces):
    item = {"id": "msg_" + "a" * 50, "type": "message", "role": "assistant"}
    part = {"type": "output_text", "text": "", "annotations": []}
    at = {"item_id": item["id"], "output_index": 0, "content_index": 0}
    opened = item | {"status": "in_progress", "content": []}
    done = item | {"status": "completed", "content": [part | {"text": "".join(pieces)}]}
    reply = {"id": "resp_1", "object": "response", "model": "m"}
    events = [
        ("created", {"response": reply | {"status": "in_progress", "output": []}}),
        ("output_item.added", {"output_index": 0, "item": opened}),
        ("content_part.added", at | {"part": part}),
        *(("output_text.delta", at | {"delta": piece, "logprobs": []}) for piece in pieces),
        ("output_item.done", {"output_index": 0, "item": done}),
        ("completed", {"response": reply | {"status": "completed", "output": [done]}}),
    ]
    return [
        {"type": f"response.{name}", **fields, "sequence_number": number}
        for number, (name, fields) in enumerate(events)
    ]


def _gemini(pieces):
    def chunk(count, piece, **more):
        candidate = {"content": {"parts": [{"text": piece}], "role": "model"}, "index": 0, **more}
        usage = {"promptTokenCount": 9, "candidatesTokenCount": count, "totalTokenCount": 9 + count}
        head = {"candidates": [candidate], "modelVersion": "m"}
        return head | {"usageMetadata": usage, "responseId": "a" * 23}

    last = chunk(len(pieces), pieces[-1], finishReason="STOP")
    return [*(chunk(*numbered) for numbered in enumerate(pieces[:-1], 1)), last]


# The tests have these in a shorter form than the providers send.
_EVENTS = {"openai-chat": _chat, "openai-responses": _responses, "gemini": _gemini}
