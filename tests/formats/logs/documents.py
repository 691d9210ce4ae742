"""One short session, as each of nine programs logs it: a question, a call, a result, an answer."""

import json

from tests.formats.logs.building import START, at

ASKED, THOUGHT, RETURNED, ANSWERED = "What is here?", "List it.", "a.py", "One file."
ARGUMENTS = {"path": "."}


def ms(second):
    return round((START.timestamp() + second) * 1000)


def text(words):
    return {"type": "text", "text": words}


THINKING = {"type": "thinking", "thinking": THOUGHT}
USE = {"type": "tool_use", "id": "c1", "name": "ls", "input": ARGUMENTS}
RESULT = {"type": "tool_result", "tool_use_id": "c1", "content": RETURNED}
TURNS = [
    ("user", [text(ASKED)]),
    ("assistant", [THINKING, USE]),
    ("user", [RESULT]),
    ("assistant", [text(ANSWERED)]),
]


def gemini(number, kind, content, **members):
    return {"id": f"g{number}", "timestamp": at(number), "type": kind, "content": content} | members


def gemini_cli():
    response = {"functionResponse": {"id": "c1", "name": "ls", "response": {"output": RETURNED}}}
    call = {"id": "c1", "name": "ls", "args": ARGUMENTS, "status": "success", "result": [response]}
    tokens = {"input": 100, "output": 7, "cached": 40, "thoughts": 3, "tool": 0, "total": 110}
    calling = gemini(2, "gemini", "", model="m", thoughts=[{"description": THOUGHT}], tokens=tokens)
    return [
        {"sessionId": "s", "projectHash": "0b7d", "startTime": at(0)},
        gemini(1, "user", [{"text": ASKED}]),
        calling,
        calling | {"toolCalls": [call]},
        {"$set": {"summary": "Listing"}},
        gemini(3, "gemini", ANSWERED, model="m", tokens={"input": 200, "output": 20}),
    ]


def opencode(session="ses_1"):
    def message(number, role, parts, **members):
        info = {"id": f"msg_{session}{number}", "role": role, "time": {"created": ms(number)}}
        return {"info": info | members, "parts": parts}

    state = {"status": "completed", "input": ARGUMENTS, "output": RETURNED}
    tokens = {"input": 60, "output": 7, "reasoning": 3, "cache": {"read": 40, "write": 0}}
    calling = [
        {"type": "step-start"},
        {"type": "reasoning", "text": THOUGHT},
        {"type": "tool", "callID": "c1", "tool": "ls", "state": state},
        {"type": "step-finish", "tokens": tokens},
    ]
    last = {"input": 200, "output": 20}
    return {
        "info": {"id": session, "title": "Listing", "directory": "/work"},
        "messages": [
            message(1, "user", [text(ASKED)]),
            message(2, "assistant", calling, modelID="m", tokens=tokens),
            message(3, "assistant", [text(ANSWERED)], modelID="m", tokens=last),
        ],
    }


def copilot(number, kind, **data):
    return {
        "type": kind,
        "data": data,
        "id": f"e{number}",
        "timestamp": at(number),
        "parentId": None,
    }


def copilot_cli():
    call = {"toolCallId": "c1", "name": "ls", "arguments": ARGUMENTS}
    usage = {"inputTokens": 300, "outputTokens": 30, "cacheReadTokens": 40}
    calling = {"content": "", "reasoningText": THOUGHT, "toolRequests": [call], "outputTokens": 10}
    return [
        copilot(0, "session.start", sessionId="s", context={"cwd": "/work"}),
        copilot(1, "user.message", content=ASKED),
        copilot(2, "assistant.message", model="m", **calling),
        copilot(3, "tool.execution_complete", toolCallId="c1", result={"content": RETURNED}),
        copilot(4, "assistant.message", model="m", content=ANSWERED, outputTokens=20),
        copilot(5, "session.shutdown", modelMetrics={"m": {"usage": usage}}),
    ]


def cursor():
    call = {"type": "tool_use", "name": "ls", "input": ARGUMENTS}
    turns = [
        ("user", [text(f"<user_query>\n{ASKED}\n</user_query>")]),
        ("assistant", [text("[REDACTED]"), call]),
        ("assistant", [text(ANSWERED)]),
    ]
    lines = [{"role": role, "message": {"content": content}} for role, content in turns]
    return [*lines, {"type": "turn_ended", "status": "success"}]


def droid():
    lines = [
        {"type": "message", "id": f"d{number}", "timestamp": at(number)}
        | {"message": {"role": role, "content": content}}
        for number, (role, content) in enumerate(TURNS, 1)
    ]
    return [{"type": "session_start", "id": "s", "title": "Listing", "cwd": "/work"}, *lines]


def cline():
    messages = [
        {"id": f"m{number}", "ts": ms(number), "role": role, "content": content}
        for number, (role, content) in enumerate(TURNS, 1)
    ]
    for message, given, made, read in ((messages[1], 100, 10, 40), (messages[3], 200, 20, 0)):
        message["modelInfo"] = {"id": "m", "provider": "p"}
        message["metrics"] = {"inputTokens": given, "outputTokens": made, "cacheReadTokens": read}
    return {"version": 1, "sessionId": "s", "agent": "lead", "messages": messages}


def atif():
    calling = {
        "reasoning_content": THOUGHT,
        "tool_calls": [{"tool_call_id": "c1", "function_name": "ls", "arguments": ARGUMENTS}],
        "observation": {"results": [{"source_call_id": "c1", "content": RETURNED}]},
        "metrics": {"prompt_tokens": 100, "completion_tokens": 10, "cached_tokens": 40},
    }
    last = {"metrics": {"prompt_tokens": 200, "completion_tokens": 20}}
    steps = [("user", ASKED, {}), ("agent", "", calling), ("agent", ANSWERED, last)]
    return {
        "schema_version": "ATIF-v1.6",
        "session_id": "s",
        "agent": {"name": "a", "version": "1", "model_name": "m"},
        "steps": [
            {"step_id": number, "timestamp": at(number), "source": source, "message": said} | more
            for number, (source, said, more) in enumerate(steps, 1)
        ],
    }


def claude_ai():
    blocks = [THINKING, USE, RESULT | {"name": "ls", "content": [text(RETURNED)]}, text(ANSWERED)]
    turns = [("human", [text(ASKED)]), ("assistant", blocks)]
    messages = [
        {"uuid": f"u{number}", "sender": sender, "created_at": at(number), "content": content}
        for number, (sender, content) in enumerate(turns, 1)
    ]
    return {"uuid": "s", "name": "Listing", "chat_messages": messages}


def open_webui():
    output = [
        {"type": "reasoning", "content": [{"type": "output_text", "text": THOUGHT}]},
        {
            "type": "function_call",
            "call_id": "c1",
            "name": "ls",
            "arguments": json.dumps(ARGUMENTS),
        },
        {"type": "function_call_output", "call_id": "c1", "output": RETURNED},
        {"type": "message", "content": [{"type": "output_text", "text": ANSWERED}]},
    ]
    usage = {"prompt_tokens": 300, "completion_tokens": 30}
    usage["prompt_tokens_details"] = {"cached_tokens": 40}
    messages = {
        "a": {"id": "a", "parentId": None, "role": "user", "content": ASKED},
        "b": {"id": "b", "parentId": "a", "role": "assistant", "output": output, "usage": usage},
    }
    for number, message in enumerate(messages.values(), 1):
        message["timestamp"] = ms(number) // 1000
    chat = {"title": "Listing", "history": {"currentId": "b", "messages": messages}}
    return {"id": "s", "user_id": "u", "chat": chat}


DOCUMENTS = {
    make.__name__.replace("_", "-"): make()
    for make in (
        gemini_cli,
        opencode,
        copilot_cli,
        cursor,
        droid,
        cline,
        atif,
        claude_ai,
        open_webui,
    )
}
