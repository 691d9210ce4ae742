"""The calls and results of providers' built-in tools, which stay `Raw` parts.

The shapes are those of the SDKs' types: `anthropic.types.beta`, `openai.types.responses`,
`google.genai.types.Part`, and Bedrock's `ToolUseBlock`. Twin: `history/built_in.rs`.
"""

from typing import Any, NamedTuple

from chatcodec.message import Raw

_UNDER_WAY = ("in_progress", "searching", "generating", "interpreting", "calling")
# For each key: whether it holds a call, and what a call and its result have in common.
_GEMINI = {
    "toolCall": (True, "tool"),
    "tool_call": (True, "tool"),
    "toolResponse": (False, "tool"),
    "tool_response": (False, "tool"),
    "executableCode": (True, "code"),
    "executable_code": (True, "code"),
    "codeExecutionResult": (False, "code"),
    "code_execution_result": (False, "code"),
}


class BuiltIn(NamedTuple):
    """A call or a result. `id_path` leads to its id in the data. With none, `family` pairs it."""

    is_call: bool
    family: str
    id_path: tuple[str, ...]
    is_run_by_server: bool = False

    def id_in(self, data: Any) -> str | None:
        for key in self.id_path:
            data = data.get(key) if isinstance(data, dict) else None
        return data if isinstance(data, str) else None


def built_in_of(raw: Raw) -> BuiltIn | None:
    """What the block is to pairing, if anything."""
    data = raw.data
    if not isinstance(data, dict):
        return None
    kind = data.get("type")
    match raw.provider:
        case "anthropic" if kind in ("server_tool_use", "mcp_tool_use"):
            return BuiltIn(True, "tool", ("id",), is_run_by_server=True)
        case "anthropic" if isinstance(kind, str) and kind.endswith("_tool_result"):
            return BuiltIn(False, "tool", ("tool_use_id",))
        case "openai-responses" if isinstance(kind, str):
            return _of_item(kind, data)
        case "bedrock" if isinstance(data.get("toolUse"), dict):
            return BuiltIn(True, "tool", ("toolUse", "toolUseId"), is_run_by_server=True)
        case "bedrock" if isinstance(data.get("toolResult"), dict):
            return BuiltIn(False, "tool", ("toolResult", "toolUseId"))
        case "gemini":
            for key, value in data.items():
                if key in _GEMINI and isinstance(value, dict):
                    return BuiltIn(*_GEMINI[key], (key, "id"), is_run_by_server=True)
    return None


def _of_item(kind: str, item: dict[str, Any]) -> BuiltIn | None:
    if kind == "mcp_approval_request":
        return BuiltIn(True, "mcp_approval", ("id",))
    if kind == "mcp_approval_response":
        return BuiltIn(False, "mcp_approval", ("approval_request_id",))
    family = kind.removesuffix("_output").removesuffix("_call")
    is_call = kind.endswith("_call") or kind == "program"
    # A search that the server runs has no `call_id`.
    if isinstance(item.get("call_id"), str) or family == "tool_search":
        by_server = kind == "program" or item.get("execution") == "server"
        is_either = is_call or kind.endswith("_output")
        return BuiltIn(is_call, family, ("call_id",), by_server) if is_either else None
    if kind == "local_shell_call_output":
        return BuiltIn(False, family, ("id",))
    # The other calls hold their own results, so one that was cut off never gets any.
    is_cut_off = is_call and item.get("status") in _UNDER_WAY
    return BuiltIn(True, family, ("id",)) if is_cut_off else None
