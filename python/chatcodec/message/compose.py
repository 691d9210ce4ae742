"""Turns a constructor's or `replace`'s arguments into stored data, for a backend to check."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from chatcodec.errors import BuildTypeError, EncodeError
from chatcodec.message.extensions import name_of, to_json_data
from chatcodec.message.parts import Part, Thinking, ToolCall, parts_from_content, parts_of
from chatcodec.message.stale_copies import without_copies
from chatcodec.message.usage import checked_usage, usage_from_stored
from chatcodec.message.values import JsonView, checked_mapping, checked_text, make, wrong_type

# Keywords that are stored as they are given.
PLAIN_FIELDS = ("compaction", "instructions", "name", "model", "stop_reason", "annotations")
KEYWORDS = (
    *("id", "tool_calls", "reasoning_content", "usage", *PLAIN_FIELDS),
    *("metadata", "extensions", "available_tools", "response"),
)
_REFUSED_IN_EXTRA = ("role", "content", "tools")


class Attached(NamedTuple):
    """What a message carries for the running program alone."""

    available_tools: Any = None
    response: Any = None


def stored_parts(stored: Mapping[str, Any]) -> tuple[Part, ...]:
    """The parts of a stored message: `reasoning_content`, then `content`, then `tools`."""
    content = stored["content"]
    listed = [content] if isinstance(content, str) else list(content or ())
    if "reasoning_content" in stored:
        listed.insert(0, {"type": "thinking", "text": stored["reasoning_content"]})
    listed += [{"type": "tool_call"} | call for call in stored.get("tools", ())]
    return parts_from_content(listed)


def reasoning_of(parts: Iterable[Part]) -> str | None:
    thoughts = [part.text for part in parts if isinstance(part, Thinking)]
    return "\n".join(filter(None, thoughts)) if thoughts else None


def compose(
    role: object, content: object, extra: object, keywords: dict[str, Any]
) -> tuple[dict[str, Any], Attached | None]:
    """The stored data of a new message, and what is attached to it."""
    _refuse_unknown(keywords, KEYWORDS, "Message")
    fields = keywords if extra is None else _with_extra(keywords, extra)
    stored = {
        "role": checked_text(role, "$.role"),
        "content": [part._stored() for part in parts_of(content)],
        "reasoning_content": fields.get("reasoning_content"),
        "tools": [call._stored() for call in _calls(fields.get("tool_calls"))],
    }
    return _with_fields(stored, Attached(), fields)


def recompose(
    stored: dict[str, Any], attached: Attached | None, fields: dict[str, Any]
) -> tuple[dict[str, Any], Attached | None]:
    """Stored data with some fields replaced. Keys of later versions stay."""
    _refuse_unknown(fields, ("role", "content", "parts", *KEYWORDS), "replace")
    if "role" in fields:
        stored["role"] = checked_text(fields["role"], "$.role")
    if not fields.keys().isdisjoint(("parts", "content", "reasoning_content", "tool_calls")):
        old = stored_parts(stored)
        parts = _replaced_parts(old, fields)
        if stored.get("extensions") and (gone := _thoughts(old) - _thoughts(parts)):
            stored["extensions"] = without_copies(stored["extensions"], gone)
        stored |= {
            "content": [part._stored() for part in parts],
            "reasoning_content": None,
            "tools": None,
        }
    return _with_fields(stored, attached or Attached(), fields)


def _thoughts(parts: Iterable[Part]) -> set[str]:
    return {part.text for part in parts if isinstance(part, Thinking) and part.text}


def _refuse_unknown(fields: Mapping[str, Any], known: tuple[str, ...], function: str) -> None:
    for key in fields:
        if key not in known:
            raise TypeError(f"{function}() got an unexpected keyword argument {key!r}")


def _with_extra(keywords: dict[str, Any], extra: object) -> dict[str, Any]:
    """Keywords win over `extra`, whose other keys go into the metadata."""
    fields: dict[str, Any] = {}
    loose: dict[str, Any] = {}
    for key, value in checked_mapping(extra, "$.extra").items():
        if key in _REFUSED_IN_EXTRA:
            error = EncodeError(f"extra cannot hold {key!r}", f"$.extra.{key}")
            raise error._advise("use the role, content, tool_calls or available_tools argument")
        (fields if key in KEYWORDS else loose)[key] = value
    loose |= checked_mapping(fields.get("metadata"), "$.metadata")
    loose |= checked_mapping(keywords.get("metadata"), "$.metadata")
    given = {key: value for key, value in keywords.items() if value is not None}
    return fields | given | {"metadata": loose}


def _with_fields(
    stored: dict[str, Any], attached: Attached, fields: Mapping[str, Any]
) -> tuple[dict[str, Any], Attached | None]:
    for key, value in fields.items():
        if key in (*PLAIN_FIELDS, "metadata"):
            stored[key] = value
        elif key == "id":
            stored[key] = str(value) if type(value).__name__ == "UUID" else value
        elif key == "extensions":
            stored[key] = _extensions(value)
        elif key == "usage":
            value = value.source if isinstance(value, JsonView) else value
            usage = None if value is None else checked_usage(value)
            if stored.get(key) is None or usage != usage_from_stored(stored[key]):
                stored[key] = None if usage is None else usage._stored()
        elif key == "response":
            attached = attached._replace(response=value)
        elif key == "available_tools":
            attached = attached._replace(available_tools=_snapshot(value))
    return stored, attached if any(item is not None for item in attached) else None


def _snapshot(tools: Any) -> Any:
    if tools is None:
        return None
    if isinstance(tools, str) or not isinstance(tools, Iterable):
        raise wrong_type("a list or mapping of functions", tools, "$.available_tools")
    return dict(tools) if isinstance(tools, Mapping) else tuple(tools)


def _extensions(value: object) -> object:
    """A mapping of names to JSON or dataclasses, or a list of registered dataclasses."""
    if isinstance(value, list | tuple):
        value = {name_of(type(item)): item for item in value}
    try:
        return {
            name: to_json_data(item) if hasattr(type(item), "__dataclass_fields__") else item
            for name, item in checked_mapping(value, "$.extensions").items()
        }
    except RecursionError:
        raise EncodeError("expected JSON, found a cycle or deep nesting", "$.extensions") from None


def _calls(value: object) -> list[ToolCall]:
    if value is None:
        return []
    if isinstance(value, ToolCall):
        return [value]
    if isinstance(value, str | Mapping) or not isinstance(value, Iterable):
        raise wrong_type("a list of ToolCall", value, "$.tools")
    return [_call(item, f"$.tools[{index}]") for index, item in enumerate(value)]


def _call(value: object, path: str) -> ToolCall:
    if isinstance(value, JsonView):
        value = value.source
    if isinstance(value, ToolCall):
        return value
    if not isinstance(value, Mapping):
        raise wrong_type("a ToolCall", value, path)
    if "name" not in value or not value.keys() <= {*ToolCall._keys, "extensions"}:
        error = BuildTypeError("expected a ToolCall, or a mapping of its arguments", path)
        raise error._advise("read a provider's data with chatcodec.parse()")
    try:
        arguments: dict[str, Any] = {"id": None, **value}
        return make(ToolCall, **arguments)
    except EncodeError as error:
        raise error._under(path) from None


def _replaced_parts(parts: tuple[Part, ...], fields: Mapping[str, Any]) -> tuple[Part, ...]:
    if "parts" in fields:
        parts = parts_of(fields["parts"])
    if "reasoning_content" in fields and fields["reasoning_content"] != reasoning_of(parts):
        text = fields["reasoning_content"]
        thinking = (
            () if text is None else (make(Thinking, checked_text(text, "$.reasoning_content")),)
        )
        parts = _swap(parts, [isinstance(part, Thinking) for part in parts], thinking, 0)
    if "tool_calls" in fields:
        calls = tuple(_calls(fields["tool_calls"]))
        parts = _swap(parts, [isinstance(part, ToolCall) for part in parts], calls, len(parts))
    if "content" in fields:
        is_content = [not isinstance(part, Thinking | ToolCall) for part in parts]
        before_calls = next(
            (index for index, part in enumerate(parts) if isinstance(part, ToolCall)), len(parts)
        )
        parts = _swap(parts, is_content, parts_of(fields["content"]), before_calls)
    return parts


def _swap(
    parts: tuple[Part, ...], is_old: list[bool], new: tuple[Part, ...], otherwise: int
) -> tuple[Part, ...]:
    """Put `new` where the first old part stood. Equal parts keep their interleaving."""
    marked = list(zip(parts, is_old, strict=True))
    if tuple(part for part, old in marked if old) == new:
        return parts
    kept = [part for part, old in marked if not old]
    place = is_old.index(True) if any(is_old) else otherwise
    return (*kept[:place], *new, *kept[place:])
