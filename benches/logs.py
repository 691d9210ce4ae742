"""An agent's history, dressed line by line as Claude Code and Codex log it."""

import uuid
from datetime import UTC, datetime, timedelta
from itertools import count

import orjson

SECONDS_A_LINE = 4


def _times(session):
    start = datetime(2026, 3, 1, tzinfo=UTC) + timedelta(hours=6 * session)
    for line in count():
        moment = start + timedelta(seconds=SECONDS_A_LINE * line, milliseconds=line % 997)
        yield moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _id(*numbers):
    return str(uuid.uuid5(uuid.NAMESPACE_OID, repr(numbers)))


def claude_code(messages, session):
    times, parent = _times(session), None
    facts = {"isSidechain": False, "userType": "external", "cwd": "/home/dev/project"}
    facts |= {"sessionId": _id(session), "version": "2.1.0", "gitBranch": "main"}
    for number, message in enumerate(messages):
        for block, members in enumerate(_claude_lines(message, _id(session, number), number)):
            line = {"parentUuid": parent, **facts, **members}
            parent = line["uuid"] = _id(session, number, block)
            yield line | {"timestamp": next(times)}


def _claude_lines(message, name, number):
    text = message["content"] or ""
    if message["role"] == "tool":
        result = {"tool_use_id": message["tool_call_id"], "type": "tool_result", "content": text}
        shown = {"stdout": text, "stderr": "", "interrupted": False, "isImage": False}
        content = {"role": "user", "content": [result]}
        yield {"type": "user", "message": content, "toolUseResult": shown}
    elif message["role"] != "assistant":
        yield {"type": "user", "message": {"role": "user", "content": text}}
    else:
        blocks = [{"type": "text", "text": text}] if text else []
        for call in message.get("tool_calls", ()):
            function = call["function"]
            arguments = orjson.loads(function["arguments"])
            blocks.append(
                {"type": "tool_use", "id": call["id"], "name": function["name"], "input": arguments}
            )
        written = 200 + number
        usage = {"input_tokens": 3, "cache_creation_input_tokens": written}
        usage["cache_read_input_tokens"] = 12_000 + 300 * number
        usage["cache_creation"] = {
            "ephemeral_5m_input_tokens": 0,
            "ephemeral_1h_input_tokens": written,
        }
        reply = {"model": "claude-sonnet-4-5-20250929", "id": f"msg_{name}", "type": "message"}
        for made, block in enumerate(blocks, 1):
            logged = reply | {"role": "assistant", "content": [block], "stop_reason": None}
            logged["usage"] = usage | {"output_tokens": 40 * made, "service_tier": "standard"}
            yield {"message": logged, "requestId": f"req_{name}", "type": "assistant"}


def codex(messages, session):
    times = _times(session)
    for kind, payload in _codex_lines(messages, session):
        yield {"timestamp": next(times), "type": kind, "payload": payload}


def _codex_lines(messages, session):
    yield "session_meta", {"id": _id(session), "cwd": "/home/dev/project", "cli_version": "0.98.0"}
    total = {}
    for number, message in enumerate(messages):
        role, text = message["role"], message["content"] or ""
        if role == "tool":
            output = {"call_id": message["tool_call_id"], "output": text}
            yield "response_item", {"type": "function_call_output"} | output
        elif role != "assistant":
            content = [{"type": "input_text", "text": text}]
            yield "response_item", {"type": "message", "role": "user", "content": content}
            yield "event_msg", {"type": "user_message", "message": text, "images": []}
            yield "turn_context", {"cwd": "/home/dev/project", "model": "gpt-5", "effort": "high"}
        else:
            sealed = {
                "summary": [],
                "content": None,
                "encrypted_content": _id(session, number) * 28,
            }
            yield "response_item", {"type": "reasoning"} | sealed
            if text:
                content = [{"type": "output_text", "text": text}]
                yield "event_msg", {"type": "agent_message", "message": text}
                yield "response_item", {"type": "message", "role": role, "content": content}
            for call in message.get("tool_calls", ()):
                item = {"type": "function_call", **call["function"], "call_id": call["id"]}
                yield "response_item", item
            given = 12_000 + 300 * number
            last = {"input_tokens": given, "cached_input_tokens": given - 300, "output_tokens": 90}
            last |= {"reasoning_output_tokens": 40, "total_tokens": given + 90}
            total = {key: total.get(key, 0) + tokens for key, tokens in last.items()}
            info = {"total_token_usage": total, "last_token_usage": last}
            limit = {"used_percent": 3.0, "window_minutes": 300, "resets_at": 1772366400}
            limits = {"primary": limit, "secondary": limit}
            for _ in range(2):
                yield "event_msg", {"type": "token_count", "info": info, "rate_limits": limits}


def write_folder(folder, dress, messages, size):
    """Transcripts of these messages, each a session of its own, until they hold `size` bytes."""
    for session in count():
        data = b"".join(orjson.dumps(line) + b"\n" for line in dress(messages, session))
        (folder / f"{session:05}.jsonl").write_bytes(data)
        if (size := size - len(data)) <= 0:
            return
