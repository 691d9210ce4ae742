"""Short ways to write tool traffic, and a strategy for the tangled kind."""

from hypothesis import strategies as st

import chatcodec as cc
from chatcodec.testing import histories


def calls(*ids, name="f"):
    return cc.Message.with_tools([cc.ToolCall(call_id, name) for call_id in ids])


def result(call_id, text="ok", name=None):
    return cc.Message.tool_reply(call_id, name, text)


def user(text="hi"):
    return cc.UserMessage(text)


def reply(text="done"):
    return cc.AssistantMessage(text)


def history(*messages):
    return cc.MessageList(messages)


def stored(messages):
    return [message.to_json() for message in messages]


_IDS = st.sampled_from(["a", "b", "a_2", None, ""])
_NAMES = st.sampled_from(["f", "g"])
RUNNING = {"anthropic": {"status": "running"}}
_BUILT_IN = {
    "built-in call": [
        ("anthropic", lambda id: {"type": "server_tool_use", "id": id}),
        ("openai-responses", lambda id: {"type": "shell_call", "call_id": id}),
        ("openai-responses", lambda id: {"type": "tool_search_call", "execution": "server"}),
        ("openai-responses", lambda id: {"type": "mcp_approval_request", "id": id}),
        ("openai-responses", lambda id: {"type": "mcp_call", "id": id, "status": "calling"}),
        ("bedrock", lambda id: {"toolUse": {"toolUseId": id}}),
        ("gemini", lambda id: {"executableCode": {"id": id}}),
    ],
    "built-in result": [
        ("anthropic", lambda id: {"type": "mcp_tool_result", "tool_use_id": id}),
        ("openai-responses", lambda id: {"type": "shell_call_output", "call_id": id}),
        ("openai-responses", lambda id: {"type": "local_shell_call_output", "id": id}),
        ("openai-responses", lambda id: {"type": "tool_search_output"}),
        ("bedrock", lambda id: {"toolResult": {"toolUseId": id}}),
        ("gemini", lambda id: {"code_execution_result": {"id": id}}),
        ("gemini", lambda id: {"videoMetadata": {"id": id}}),
    ],
}


@st.composite
def _tangled(draw):
    """Few ids and names, so that they collide. Each call and result has a serial number."""
    serials = iter(range(1, 1000))

    def part(kind):
        if kind == "call":
            return cc.ToolCall(draw(_IDS), draw(_NAMES), {"serial": next(serials)})
        if kind == "result":
            return cc.ToolResult(draw(_IDS), draw(st.none() | _NAMES), next(serials))
        if kind == "running":
            return cc.ToolResult(draw(_IDS), None, next(serials), extensions=RUNNING)
        if kind in _BUILT_IN:
            provider, block = draw(st.sampled_from(_BUILT_IN[kind]))
            return cc.Raw(provider, block(draw(_IDS)) | {"serial": next(serials)})
        return cc.Thinking("hm") if kind == "thinking" else "text"

    shapes = st.sampled_from(
        [
            *[("assistant", ["call"])] * 3,
            *[("tool", ["result"])] * 4,
            ("assistant", ["call", "result", "text", "thinking"]),
            ("assistant", ["built-in call", "built-in call", "built-in result", "call"]),
            ("tool", ["result", "text"]),
            ("tool", ["running", "built-in result"]),
            ("user", ["text", "call", "built-in call", "built-in result"]),
            ("content-stream", ["text", "call"]),
            *[(role, ["text"]) for role in ("system", "ui", "user-sent", "content-stream")],
        ]
    )
    messages = cc.MessageList()
    for role, kinds in draw(st.lists(shapes, max_size=12)):
        chosen = draw(st.lists(st.sampled_from(kinds), min_size=1, max_size=3))
        instructions = role == "system" and draw(st.booleans())
        messages.append(cc.Message(role, list(map(part, chosen)), instructions=instructions))
    return messages


tangled = _tangled()
any_history = st.one_of(tangled, tangled, histories())
