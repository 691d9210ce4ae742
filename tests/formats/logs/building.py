"""Small transcripts and exports, spelled as their programs spell them."""

import json
from datetime import UTC, datetime, timedelta

START = datetime(2026, 3, 1, 23, 59, 50, tzinfo=UTC)
SONNET = "claude-sonnet-4-5-20250929"


def at(second):
    moment = START + timedelta(seconds=second)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def jsonl(lines):
    return b"".join(json.dumps(line, separators=(",", ":")).encode() + b"\n" for line in lines)


def said(messages):
    return [(message.role, message.text) for message in messages]


def line(kind, uuid, parent, **members):
    """The number in a uuid is the line's second."""
    second = int("".join(filter(str.isdigit, uuid)))
    common = {"parentUuid": parent, "isSidechain": False, "cwd": "/work", "sessionId": "s1"}
    return common | {"type": kind, "uuid": uuid, "timestamp": at(second)} | members


def user(uuid, parent, content, **members):
    return line("user", uuid, parent, message={"role": "user", "content": content}, **members)


def result(uuid, parent, call, text, is_error=False):
    block = {"tool_use_id": call, "type": "tool_result", "content": text, "is_error": is_error}
    return user(uuid, parent, [block], toolUseResult={"stdout": text})


def reply(uuid, parent, block, id=None, made=5, stop=None, model=SONNET, **members):
    usage = {"input_tokens": 10, "cache_read_input_tokens": 100, "output_tokens": made}
    message = {"id": id or f"msg_{uuid}", "type": "message", "role": "assistant", "model": model}
    block = {"type": "text", "text": block} if isinstance(block, str) else block
    message |= {"content": [block], "stop_reason": stop, "usage": usage}
    return line("assistant", uuid, parent, message=message, **members)


def tool_use(id, name="Read"):
    return {"type": "tool_use", "id": id, "name": name, "input": {"path": id}}


def claude_session():
    """Parallel calls whose results hang from different parents, then a prompt that was edited."""
    thought = {"type": "thinking", "thinking": "Both files.", "signature": "c2ln"}
    return [
        {"type": "summary", "summary": "Two files", "leafUuid": "a21"},
        {"type": "file-history-snapshot", "messageId": "u1", "snapshot": {}},
        user("u1", None, "Read a and b."),
        reply("a2", "u1", thought, "msg_1", made=1),
        reply("a3", "a2", tool_use("a"), "msg_1", made=1),
        line("progress", "p4", "a3", data={"type": "hook_progress"}),
        reply("a5", "a3", tool_use("b"), "msg_1", made=40, stop="tool_use"),
        result("r6", "a5", "b", "no such file", is_error=True),
        result("r7", "a3", "a", "alpha"),
        reply("a8", "r7", "Only a exists.", stop="end_turn"),
        line("system", "s9", "a8", subtype="turn_duration", durationMs=7),
        user("u10", "s9", "Delete it."),
        reply("a11", "u10", "Gone.", made=7),
        user("u20", "s9", "Keep it."),
        reply("a21", "u20", "Kept."),
        {"type": "last-prompt", "lastPrompt": "Keep it.", "sessionId": "s1"},
    ]


CLAUDE_SAID = [
    *(("user", "Read a and b."), ("assistant", ""), ("tool", "no such file"), ("tool", "alpha")),
    *(("assistant", "Only a exists."), ("user", "Keep it."), ("assistant", "Kept.")),
]


def rollout(*lines, start=0):
    return [
        {"timestamp": at(second), "type": kind, "payload": payload}
        for second, (kind, payload) in enumerate(lines, start)
    ]


def session(id="t1", **members):
    return "session_meta", {"id": id, "cwd": "/work"} | members


def context(model="gpt-5"):
    return "turn_context", {"model": model}


def says(role, text):
    kind = "output_text" if role == "assistant" else "input_text"
    return item("message", role=role, content=[{"type": kind, "text": text}])


def item(kind, **members):
    return "response_item", {"type": kind} | members


def event(kind, **members):
    return "event_msg", {"type": kind} | members


def counts(given, made):
    members = {"input_tokens": given, "cached_input_tokens": given // 2, "output_tokens": made}
    return members | {"reasoning_output_tokens": made // 2, "total_tokens": given + made}


def count(total, last=None):
    info = {"total_token_usage": counts(*total), "last_token_usage": last and counts(*last)}
    return event("token_count", info=info)


def codex_lines():
    summary = [{"type": "summary_text", "text": "List them."}]
    return [
        session(base_instructions={"text": "You are Codex."}),
        says("user", "<environment_context>/work</environment_context>"),
        says("user", "What is here?"),
        event("user_message", message="What is here?"),
        context(),
        event("token_count", info=None),
        item("reasoning", summary=summary, content=None, encrypted_content="c2VhbGVk"),
        item("function_call", name="shell", arguments='{"command":["ls"]}', call_id="c1"),
        count((100, 10), (100, 10)),
        item("function_call_output", call_id="c1", output="a.py"),
        count((100, 10), (100, 10)),
        event("agent_message", message="One file."),
        says("assistant", "One file."),
        count((300, 30), (200, 20)),
    ]


CODEX_SAID = [
    ("system", "You are Codex."),
    *(("user", "<environment_context>/work</environment_context>"), ("user", "What is here?")),
    *(("assistant", ""), ("tool", "a.py"), ("assistant", "One file.")),
]


def node(key, parent, role=None, content=None, name=None, **members):
    if isinstance(content, str):
        content = {"content_type": "text", "parts": [content]}
    second = int("".join(filter(str.isdigit, key)))
    message = (
        role
        and {
            "id": key,
            "author": {"role": role, "name": name, "metadata": {}},
            "create_time": START.timestamp() + second + 0.25,
            "content": content,
            "status": "finished_successfully",
            "weight": 1.0,
            "recipient": "all",
        }
        | members
    )
    return {"id": key, "message": message, "parent": parent, "children": []}


def export(nodes, current, title="Trip"):
    mapping = {each["id"]: each for each in nodes}
    return {"title": title, "mapping": mapping, "moderation_results": [], "current_node": current}


def chat(title="Trip"):
    """The reply was made twice, and the user went back to the first."""
    facts = {"model_slug": "gpt-4o", "finish_details": {"type": "stop"}}
    nodes = [
        node("n0", None),
        node("n1", "n0", "system", ""),
        node("n2", "n1", "user", f"{title}?"),
        node("n3", "n2", "assistant", "Oslo.", metadata=facts),
        node("n4", "n2", "assistant", "Bergen.", metadata=facts),
    ]
    return export(nodes, "n3", title)


def write_folder(folder):
    folder.mkdir()
    (folder / "claude.jsonl").write_bytes(jsonl(claude_session()))
    (folder / "codex.jsonl").write_bytes(jsonl(rollout(*codex_lines())))
    (folder / "conversations.json").write_text(json.dumps([chat()]))


PI_HEADER = {"type": "session", "version": 3, "id": "s1", "timestamp": at(0), "cwd": "/work"}


def entry(kind, id, parent, **members):
    """The number in an id is the entry's second."""
    return {"type": kind, "id": id, "parentId": parent, "timestamp": at(int(id[1:]))} | members


def pi_said(id, parent, role, content, **members):
    return entry("message", id, parent, message={"role": role, "content": content} | members)


def pi_reply(id, parent, *blocks, api="anthropic-messages", stop="stop", **usage):
    content = [{"type": "text", "text": it} if isinstance(it, str) else it for it in blocks]
    counts = {"input": 10, "output": 5, "cacheRead": 100, "cacheWrite": 0, "totalTokens": 115}
    members = {"api": api, "model": SONNET, "usage": counts | usage, "stopReason": stop}
    return pi_said(id, parent, "assistant", content, **members)


def pi_session():
    call = {"type": "toolCall", "id": "c1", "name": "bash", "arguments": {"command": "ls"}}
    listed = [{"type": "text", "text": "a.txt"}]
    return [
        PI_HEADER,
        entry("model_change", "e1", None, provider="anthropic", modelId=SONNET),
        pi_said("e2", "e1", "user", "What is here?"),
        pi_reply("e3", "e2", "I will look.", call, stop="toolUse"),
        pi_said("e4", "e3", "toolResult", listed, toolCallId="c1", toolName="bash", isError=False),
        entry("session_info", "e5", "e4", name="Listing"),
        pi_reply("e6", "e5", "One file."),
    ]


PI_SAID = [
    ("user", "What is here?"),
    ("assistant", "I will look."),
    ("tool", "a.txt"),
    ("assistant", "One file."),
]
