"""Streams as the providers put them on the wire, written without chatcodec."""

import json
import struct
import zlib

PROVIDERS = ("openai-chat", "openai-responses", "anthropic", "gemini", "ollama", "bedrock")


def frame(event, format, **style):
    if format == "bedrock":
        [(name, payload)] = event.items()
        kind = "exception" if name.endswith("Exception") else "event"
        pairs = {f":{kind}-type": name, ":content-type": "application/json", ":message-type": kind}
        headers = b"".join(
            bytes([len(key)]) + key.encode() + b"\7" + struct.pack(">H", len(text)) + text.encode()
            for key, text in pairs.items()
        )
        body = headers + _json(payload, style)
        sizes = struct.pack(">II", len(body) + 16, len(headers))
        data = sizes + struct.pack(">I", zlib.crc32(sizes)) + body
        return data + struct.pack(">I", zlib.crc32(data))
    if format == "ollama":
        return _json(event, style) + b"\n"
    is_named = format in ("anthropic", "openai-responses")
    name = b"event: %b\n" % event["type"].encode() if is_named else b""
    end = b"\r\n\r\n" if format == "gemini" else b"\n\n"
    return name + b"data: " + _json(event, style) + end


def frames(events, format, **style):
    done = [b"data: [DONE]\n\n"] if format == "openai-chat" else []
    return [frame(event, format, **style) for event in events] + done


def _json(value, style):
    return json.dumps(value, **style).encode(errors="backslashreplace")


def text_events(format, pieces, kind="text"):
    """A whole stream of one text, thought or call, with the counters that real ones have."""
    if format == "openai-chat":

        def chunk(delta, reason=None, at=0):
            choice = {"index": 0, "delta": delta, "finish_reason": reason}
            head = {"id": "c", "object": "chat.completion.chunk", "created": 7 + at, "model": "m"}
            return head | {"choices": [choice], "obfuscation": "x" * (at % 3)}

        def delta(piece):
            if kind == "tool_call":
                return {"tool_calls": [{"index": 0, "function": {"arguments": piece}}]}
            return {"content" if kind == "text" else "reasoning_content": piece}

        call = {"index": 0, "id": "a", "type": "function", "function": {"name": "look"}}
        first = {"role": "assistant"} | ({"tool_calls": [call]} if kind == "tool_call" else {})
        middle = [chunk(delta(piece), at=at) for at, piece in enumerate(pieces)]
        return [chunk(first), *middle, chunk({}, "stop")]
    if format == "openai-responses":
        name, item = {
            "text": ("output_text", {"type": "message", "role": "assistant", "content": []}),
            "thinking": ("reasoning_summary_text", {"type": "reasoning", "summary": []}),
            "tool_call": (
                "function_call_arguments",
                {"type": "function_call", "call_id": "a", "name": "look"},
            ),
        }[kind]
        place = {"output_index": 0, "summary_index" if kind == "thinking" else "content_index": 0}
        response = {"id": "r", "object": "response", "model": "m", "output": []}
        part = {"type": "output_text", "text": "", "annotations": []}
        whole = {
            "text": {"content": [part | {"text": "".join(pieces)}]},
            "thinking": {"summary": [{"type": "summary_text", "text": "".join(pieces)}]},
            "tool_call": {"arguments": "".join(pieces)},
        }[kind]
        final = {"status": "completed", "output": [item | {"id": "i"} | whole]}
        events = [
            {"type": "response.created", "response": response},
            {"type": "response.output_item.added", "output_index": 0, "item": item | {"id": "i"}},
            *(
                [{"type": "response.content_part.added", **place, "part": part}]
                if kind == "text"
                else []
            ),
            *({"type": f"response.{name}.delta", **place, "delta": piece} for piece in pieces),
            {"type": "response.completed", "response": response | final},
        ]
        return [event | {"sequence_number": at} for at, event in enumerate(events)]
    if format == "anthropic":
        name, key, block = {
            "text": ("text_delta", "text", {"type": "text", "text": ""}),
            "thinking": ("thinking_delta", "thinking", {"type": "thinking", "thinking": ""}),
            "tool_call": (
                "input_json_delta",
                "partial_json",
                {"type": "tool_use", "id": "a", "name": "look", "input": {}},
            ),
        }[kind]
        message = {"id": "r", "type": "message", "role": "assistant", "model": "m", "content": []}
        return [
            {
                "type": "message_start",
                "message": message | {"usage": {"input_tokens": 3, "output_tokens": 0}},
            },
            {"type": "content_block_start", "index": 0, "content_block": block},
            *(
                {"type": "content_block_delta", "index": 0, "delta": {"type": name, key: it}}
                for it in pieces
            ),
            {"type": "content_block_stop", "index": 0},
            {
                "type": "message_delta",
                "delta": {"stop_reason": "end_turn"},
                "usage": {"output_tokens": 2},
            },
            {"type": "message_stop"},
        ]
    if format == "bedrock":

        def delta(piece):
            inner = {
                "thinking": {"reasoningContent": {"text": piece}},
                "tool_call": {"toolUse": {"input": piece}},
            }
            return {"contentBlockIndex": 0, "delta": inner.get(kind, {"text": piece})}

        start = {"contentBlockIndex": 0, "start": {"toolUse": {"toolUseId": "a", "name": "look"}}}
        return [
            {"messageStart": {"role": "assistant"}},
            *([{"contentBlockStart": start}] if kind == "tool_call" else []),
            *(
                {"contentBlockDelta": delta(it) | {"p": "abcd"[: at % 5]}}
                for at, it in enumerate(pieces)
            ),
            {"contentBlockStop": {"contentBlockIndex": 0}},
            {"messageStop": {"stopReason": "end_turn"}},
            {"metadata": {"usage": {"inputTokens": 3, "outputTokens": 2, "totalTokens": 5}}},
        ]
    # The other two send their calls whole.
    if format == "gemini":

        def chunk(piece, at, **more):
            part = {"text": piece} | ({"thought": True} if kind == "thinking" else {})
            candidate = {"content": {"role": "model", "parts": [part]}, **more}
            usage = {"promptTokenCount": 3, "candidatesTokenCount": at}
            return {"candidates": [candidate], "usageMetadata": usage, "modelVersion": "m"}

        last = chunk("", len(pieces), finishReason="STOP")
        return [*(chunk(piece, at) for at, piece in enumerate(pieces)), last]

    def line(piece, at, **more):
        message = {"role": "assistant", "content": ""} | {
            "thinking" if kind == "thinking" else "content": piece
        }
        return {
            "model": "m",
            "created_at": f"2026-01-02T03:04:05.{at:06}Z",
            "message": message,
            "done": False,
        } | more

    last = line("", len(pieces), done=True, done_reason="stop", eval_count=2)
    return [*(line(piece, at) for at, piece in enumerate(pieces)), last]
