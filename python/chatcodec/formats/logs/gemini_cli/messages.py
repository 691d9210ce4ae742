"""One of Gemini CLI's messages to a stored message, and one for each result of its calls."""

from chatcodec.formats.frameworks.shared.stored_dicts import named_call, with_signature
from chatcodec.formats.interface import Json
from chatcodec.formats.logs.shared.columns import unknown_type
from chatcodec.formats.logs.shared.parts import in_turns, label_calls, providers_parts, result_part
from chatcodec.formats.logs.shared.usage import Counts
from chatcodec.formats.shared.nodes import Node, get_as, mismatch
from chatcodec.formats.shared.stored_dicts import keep_extra, thinking_part

NAME = "gemini-cli"

_PROVIDER = "gemini"
_NOTICES = ("info", "warning", "error")


def read_message(node: Node, answered: set[str]) -> list[Json]:
    """`answered` has the ids of the results so far, which a user's message may repeat."""
    kind = node.required("type", str)
    if kind not in ("user", "gemini"):
        said = (node.value.get(key) for key in ("tokens", "toolCalls", "thoughts", "model"))
        if kind not in _NOTICES and (any(said) or get_as(node.value, "content", list)):
            raise unknown_type(node.path)
        return []
    node.drop("id", "timestamp")
    if kind == "gemini":
        return _read_reply(node, answered)
    if "content" not in node.value:
        raise mismatch("a string or an array", None, (*node.path, "content"))
    parts = _parts(node, "content")
    results = [part for part in parts if part["type"] == "tool_result"]
    if not results:
        return [keep_extra({"role": "user", "content": parts}, NAME, node.rest())]
    new = [result for result in results if result["id"] not in answered]
    # Media beside a result that was read already came with that result.
    words = [it for it in parts if it["type"] == "text" or (new and it["type"] != "tool_result")]
    return [*in_turns(new), *([{"role": "user", "content": words}] if words else [])]


def _parts(node: Node, key: str) -> list[Json]:
    given = node.take(key)
    return providers_parts(_PROVIDER, "parts", given, (*node.path, key)) if given else []


def _read_reply(node: Node, answered: set[str]) -> list[Json]:
    content = _parts(node, "content")
    thoughts = list(map(_read_thought, node.items("thoughts")))
    repeats = [part for part in content if part["type"] == "tool_call"]
    parts = [part for part in content if part["type"] != "tool_call"]
    if not any(part["type"] == "thinking" for part in parts):
        parts = thoughts + parts
    logged = list(node.items("toolCalls"))
    calls = [_read_call(call, repeats) for call in logged]
    parts = label_calls([*parts, *calls, *repeats], get_as(node.value, "id", str))
    pairs = zip(logged, calls, strict=True)
    results = [_read_result(given, call) for given, call in pairs if given.value.get("result")]
    answered.update(result["id"] for result in results)
    reply = {
        "role": "assistant",
        "content": parts,
        "model": node.optional("model", str),
        "usage": _read_usage(node.child("tokens")),
    }
    return [keep_extra(reply, NAME, node.rest()), *in_turns(results)]


def _read_thought(thought: Node) -> Json:
    subject, description = thought.optional("subject", str), thought.optional("description", str)
    return thinking_part("\n\n".join(filter(None, (subject and f"**{subject}**", description))))


def _read_call(node: Node, repeats: list[Json]) -> Json:
    """Takes the call's copy out of `repeats`, for its signature."""
    call = named_call(node.identifier("id"), node.required("name", str), node.take("args"))
    for at, copy in enumerate(repeats):
        if copy["id"] == call["id"] or (not copy["id"] and copy["name"] == call["name"]):
            extension = repeats.pop(at).get("extensions", {}).get(_PROVIDER, {})
            return with_signature(call, _PROVIDER, extension.get("thoughtSignature"))
    return call


def _read_result(node: Node, call: Json) -> Json:
    result = result_part(call["id"], call["name"], [], False)
    for part in _parts(node, "result"):
        if part["type"] == "tool_result":
            result["content"] += part["content"]
            result |= {key: part[key] for key in ("value", "is_error") if key in part}
        else:
            result["content"].append(part)
    result["is_error"] |= node.value.get("status") in ("error", "cancelled")
    return result


def _read_usage(tokens: Node) -> Json | None:
    tokens.drop("total")
    thoughts = tokens.count("thoughts")
    given, made = tokens.count("input") + tokens.count("tool"), tokens.count("output") + thoughts
    return Counts(given, made, tokens.count("cached"), 0, thoughts).stored()
