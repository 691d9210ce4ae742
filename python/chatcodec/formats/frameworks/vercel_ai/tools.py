"""A tool part, which is a call and its result in one, to stored parts and back."""

from typing import Any

from chatcodec.formats.frameworks.shared.stored_dicts import named_call
from chatcodec.formats.frameworks.shared.turns import shown_text
from chatcodec.formats.frameworks.vercel_ai.parts import NAME, signed, with_metadata
from chatcodec.formats.frameworks.vercel_ai.version_4 import INVOCATION
from chatcodec.formats.interface import Json
from chatcodec.formats.shared.nodes import Node, get_as, json_in
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.stored_dicts import keep_extra
from chatcodec.formats.shared.tool_payloads import UNNAMED, object_arguments
from chatcodec.formats.shared.turns import TurnPart

_DYNAMIC = "dynamic-tool"
_CALL_METADATA = "callProviderMetadata"
_ANSWERED = ("output-available", "output-error", "output-denied")
# What the AI SDK tells the model where the user gave no reason.
_DENIED = "Tool execution denied."

# A stored call, and its result if it has one.
Exchange = tuple[Json, Json | None]


def is_tool(kind: str) -> bool:
    return kind == _DYNAMIC or kind.startswith("tool-")


def read_tool(node: Node, kind: str, item_ids: set[str]) -> Exchange | None:
    """`None` unless this is a finished call that the application must answer."""
    if kind == INVOCATION and (node.has("toolInvocation") or node.has("toolName")):
        return _read_invocation(node)
    value = node.value
    state, approval = node.take("state"), get_as(value, "approval", dict)
    is_allowed = approval.get("approved") is True or (state == "input-available" and not approval)
    is_open = state in ("input-available", "approval-responded") and is_allowed
    if not (is_open or state in _ANSWERED) or value.get("providerExecuted"):
        return None
    if value.get("preliminary") or kind == "tool-":
        return None
    name = node.required("toolName", str) if kind == _DYNAMIC else kind.removeprefix("tool-")
    is_raw = value.get("input") is None and node.has("rawInput")
    call_id = node.identifier("toolCallId")
    call, hints = _read_call(call_id, name, node.take("rawInput" if is_raw else "input"))
    result = None
    if state == "output-available":
        result = _result(call, node.take("output"))
    elif state == "output-error":
        result = _result(call, node.optional("errorText", str) or "") | {"is_error": True}
    elif state == "output-denied":
        result = _result(call, _denial(approval)) | {"is_error": True}
    hints |= {"dynamic": kind == _DYNAMIC, "raw_input": is_raw, "denied": state == "output-denied"}
    hints["approved"] = state == "approval-responded"
    return signed(keep_extra(call, NAME, node.rest(), **hints), item_ids, _CALL_METADATA), result


def _read_invocation(part: Node) -> Exchange | None:
    is_flat = not part.has("toolInvocation")
    node = part if is_flat else part.child("toolInvocation")
    state = node.take("state")
    if state not in (None, "call", "result") or not get_as(node.value, "toolName", str):
        return None
    call_id = node.identifier("toolCallId")
    call, hints = _read_call(call_id, node.required("toolName", str), node.take("args"))
    is_answered = state == "result" or (state is None and "result" in node.value)
    result = _result(call, node.take("result")) if is_answered else None
    hints |= {"invocation": "flat" if is_flat else "nested", "stateless": state is None}
    return keep_extra(call, NAME, part.rest(), **hints), result


def _read_call(call_id: str | None, name: str, given: Any) -> tuple[Json, Json]:
    is_object = isinstance(given, dict | None)
    variant = None if is_object else "text" if isinstance(given, str) else "json"
    return named_call(call_id, name, given), {"input": variant, "no_input": given is None}


def _result(call: Json, output: Any) -> Json:
    labels = {"type": "tool_result", "id": call["id"], "name": call["name"]}
    return labels | {"content" if isinstance(output, str) else "value": output}


def _denial(approval: Json) -> str:
    return get_as(approval, "reason", str) or _DENIED


def write_tool(call: TurnPart, result: TurnPart | None, output: Output) -> Json:
    hints, name = call.hints, call.name or UNNAMED
    given = _input(call, output)
    if hints.get("invocation"):
        return _write_invocation(call, given, result)
    # Version 4 has a part of this type, so a tool of that name is written as a dynamic one.
    is_dynamic = hints.get("dynamic") or (f"tool-{name}" == INVOCATION and not call.is_native)
    part: Json = {"type": _DYNAMIC, "toolName": name} if is_dynamic else {"type": f"tool-{name}"}
    part |= {"toolCallId": call.id or ""} | _outcome(call, result)
    if given is not None:
        part["rawInput" if hints.get("raw_input") else "input"] = given
    return with_metadata(call, part, _CALL_METADATA)


def _input(call: TurnPart, output: Output) -> Any:
    stored, variant = call.stored, call.hints.get("input")
    if variant and "raw_arguments" in stored:
        text = stored["raw_arguments"]
        return text if variant == "text" else json_in(text, text)
    arguments = object_arguments(call, output)
    return None if call.hints.get("no_input") and not arguments else arguments


def _outcome(call: TurnPart, result: TurnPart | None) -> Json:
    if result is None:
        is_decided = call.hints.get("approved") or call.hints.get("denied")
        return {"state": "approval-responded" if is_decided else "input-available"}
    if not result.stored.get("is_error"):
        return {"state": "output-available", "output": _output(result)}
    text = shown_text(result)
    if call.hints.get("denied") and text == _denial(get_as(call.extra, "approval", dict)):
        return {"state": "output-denied"}
    return {"state": "output-error", "errorText": text}


def _output(result: TurnPart) -> Any:
    is_text = result.content or result.stored.get("is_error")
    return shown_text(result, show_error=True) if is_text else result.stored.get("value")


def _write_invocation(call: TurnPart, given: Any, result: TurnPart | None) -> Json:
    body: Json = {} if call.hints.get("stateless") else {"state": "result" if result else "call"}
    body |= {"toolCallId": call.id} if call.id else {}
    body |= {"toolName": call.name or UNNAMED} | ({} if given is None else {"args": given})
    body |= {"result": _output(result)} if result else {}
    is_flat = call.hints["invocation"] == "flat"
    return call.with_extra({"type": INVOCATION} | (body if is_flat else {"toolInvocation": body}))
