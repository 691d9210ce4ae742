"""A conversation in a span's attributes: system instructions, then input, then output.

The span is kept in the list's metadata, with null in place of each of those attributes.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from chatcodec._backend import current_backend
from chatcodec._json import text_to_utf8
from chatcodec.declarations import condition
from chatcodec.errors import DecodeError, FormatError, LimitError, Path, format_path
from chatcodec.formats.detection import list_key_of
from chatcodec.formats.frameworks.otel.attributes import (
    is_typed,
    places_in,
    replaced,
    spans_in,
    typed,
    value_at,
)
from chatcodec.formats.frameworks.otel.reader import NAME, read_message, read_part
from chatcodec.formats.frameworks.shared.ids import make_id_stable
from chatcodec.formats.frameworks.shared.stored_dicts import stored_role
from chatcodec.formats.interface import Conversation, Json
from chatcodec.formats.shared.nodes import get_as, json_in, mismatch, nodes, without_blanks
from chatcodec.formats.shared.stored_dicts import HINTS, add_hints, json_text
from chatcodec.formats.shared.timestamps import id_at

SYSTEM = "gen_ai.system_instructions"
INPUT = "gen_ai.input.messages"
OUTPUT = "gen_ai.output.messages"
TOOLS = "gen_ai.tool.definitions"
# pydantic-ai's span of a whole run has this in the place of input and output.
_ALL = "pydantic_ai.all_messages"

_SPAN_IDS = ("traceId", "trace_id", "spanId", "span_id", "context")
# Attributes of older conventions. Ignoring them would silently drop messages.
_OLDER = re.compile(r"gen_ai\.(prompt|completion)(\.\d+\..+)?|llm\.input_messages\..+")
# Under `gen_ai.usage.`. Input includes what was cached, as it does here.
_COUNTS = {
    "input_tokens": ("input_tokens", "prompt_tokens"),
    "output_tokens": ("output_tokens", "completion_tokens"),
    "reasoning_tokens": ("reasoning.output_tokens", "details.reasoning_tokens"),
    "cache_read_tokens": (
        "cache_read.input_tokens",
        "cache_read_input_tokens",
        "details.cache_read_tokens",
    ),
    "cache_write_tokens": (
        *("cache_write.input_tokens", "cache_creation.input_tokens"),
        *("cache_creation_input_tokens", "details.cache_write_tokens"),
    ),
    "input_audio_tokens": ("audio.input_tokens", "details.input_audio_tokens"),
    "output_audio_tokens": ("audio.output_tokens", "details.output_audio_tokens"),
    "input_image_tokens": ("image.input_tokens",),
}
# Counts with a price of their own and no field, which a reply keeps as hints.
_UNITS = ("audio.cache_read.input_tokens", "image.cache_read.input_tokens", "image.output_tokens")
_TIERS = ("openai.response.service_tier", "gen_ai.openai.response.service_tier")


def is_span(value: Any) -> bool:
    has_no_list = isinstance(value, dict) and "role" not in value and not list_key_of(value)
    return has_no_list and condition(NAME, "@has_messages or @span").holds(value)


def with_messages(value: Json) -> list[tuple[Path, Json]]:
    """The spans, events and log records that have messages, and where they are."""
    found: list[tuple[Path, Json]] = []
    for path, span in spans_in(value):
        # A span's event may repeat its messages.
        is_within = bool(found) and path[: len(found[-1][0])] == found[-1][0]
        names = places_in(span).keys()
        if not is_within and ({SYSTEM, INPUT, OUTPUT, _ALL} & names or _older_attribute(names)):
            found.append((path, span))
    return found


def _older_attribute(names: Iterable[str]) -> str | None:
    return next(filter(_OLDER.fullmatch, names), None)


def one_for_each_span(export: Json) -> Iterator[Json]:
    """The export as it would be with only one of its spans that have messages."""
    return (_only(export, path) for path, _ in with_messages(export))


def _only(value: Any, path: Path) -> Any:
    return value | {path[0]: [_only(value[path[0]][path[1]], path[2:])]} if path else value


def read_span(value: Json) -> Conversation:
    found = with_messages(value)
    if len(found) > 1:
        error = FormatError(f"expected one conversation, found {len(found)} spans with one", "$")
        raise error._advise("read it with chatcodec.iter_conversations()")
    if not found:
        return Conversation([], value | {HINTS: {"span": {}}})
    [(path, span)] = found
    places = places_in(span)
    if places.keys().isdisjoint((INPUT, _ALL)) and (older := _older_attribute(places)):
        reason = f"expected {INPUT}, found messages in an older convention"
        raise FormatError(reason, format_path((*path, *places[older])))
    messages: list[Json] = []
    all_hints: Json = {}
    identity, taken = [span.get(key) for key in _SPAN_IDS], set[str]()
    for name in (SYSTEM, INPUT if INPUT in places else _ALL, OUTPUT):
        if name in places:
            here = (*path, *places[name])
            read, all_hints[name] = _read_attribute(name, value_at(span, places[name]), here)
            for index, message in enumerate(read, len(messages)):
                if not message.get("id"):
                    message["id"] = id_at(_time(span, name))
                    make_id_stable(message, f"{identity} {index}", taken)
            if name == OUTPUT:
                _add_details(read, span, places)
                if given := _add_stop_reasons(read, span, places):
                    all_hints[name]["reasons"] = given
            messages += read
            value = replaced(value, here, None)
    return Conversation(messages, value | {HINTS: {"span": all_hints}})


def _read_attribute(name: str, held: Any, path: Path) -> tuple[list[Json], Json]:
    """The messages, and hints for writing them back: `text` if a string, `plain` if not JSON."""
    hints: Json = {}
    if isinstance(held, str):
        held, hints = _parsed(held, name, path)
    if not isinstance(held, list | dict | None):
        raise mismatch("an array, or one as JSON text", held, path)
    if isinstance(held, dict):
        held, hints["alone"] = [held], True
    items = held or []
    if name == SYSTEM and items and all(isinstance(item, str) for item in items):
        items, hints["strings"] = [{"type": "text", "content": item} for item in items], True
    if name == SYSTEM and not all(isinstance(item, dict) and "role" in item for item in items):
        parts = [read_part(node, False) for node in nodes(items, path, "a part")]
        return [{"role": "system", "content": parts}], hints | {"count": 1, "parts": True}
    messages = [read_message(node) for node in nodes(items, path, "a message")]
    return messages, hints | {"count": len(messages)}


def _parsed(text: str, name: str, path: Path) -> tuple[Any, Json]:
    opening = "".join(text[:64].split())
    if opening.startswith(("[{", '["', '{"')) or opening in ("[]", "null"):
        try:
            return current_backend.decode_json(text_to_utf8(text)), {"text": True}
        except DecodeError as error:
            kind = LimitError if isinstance(error, LimitError) else FormatError
            failure = kind(f"{error.reason} in JSON text", format_path(path))
            raise failure._advise("a limit on an attribute's length may have cut it") from None
    role = {SYSTEM: "system", OUTPUT: "assistant"}.get(name, "user")
    message = {"role": role, "parts": [{"type": "text", "content": text}]}
    return [message] if text else [], {"text": True, "plain": True}


def _time(span: Json, name: str) -> object:
    end = "end" if name == OUTPUT else "start"
    nanoseconds = str(span.get(f"{end}TimeUnixNano") or span.get("timeUnixNano") or "")
    if nanoseconds.isdecimal() and len(nanoseconds) < 30:
        return int(nanoseconds) // 10**6
    time = span.get(f"{end}_time") or span.get(f"{end}_timestamp") or span.get("timestamp")
    return time // 10**6 if isinstance(time, int) and time > 10**17 else time


def _add_details(output: list[Json], span: Json, places: dict[str, Path]) -> None:
    """The model and the usage are the span's, so the first reply has all of the usage."""
    replies = [message for message in output if stored_role(message["role"]) == "assistant"]
    models = (value_at(span, places.get(f"gen_ai.{of}.model")) for of in ("response", "request"))
    model = next((model for model in models if model and isinstance(model, str)), None)
    for reply in replies:
        reply["model"] = model
    usage = {
        key: count
        for key, names in _COUNTS.items()
        for name in reversed(names)
        if (count := _count(value_at(span, places.get(f"gen_ai.usage.{name}")))) is not None
    }
    if replies and usage:
        for reply in replies:
            reply["usage"] = usage if reply is replies[0] else {}
        units = {
            name.replace(".", "_"): _count(value_at(span, places.get(f"gen_ai.usage.{name}")))
            for name in _UNITS
        }
        tier = next(filter(None, (value_at(span, places.get(name)) for name in _TIERS)), None)
        if billed := without_blanks(units | {"service_tier": tier != "default" and tier}):
            add_hints(replies[0], NAME, usage=billed)


def _add_stop_reasons(output: list[Json], span: Json, places: dict[str, Path]) -> list[Any]:
    """Give the span's reasons to replies with none. Returns what each of the output got."""
    reasons = value_at(span, places.get("gen_ai.response.finish_reasons"))
    if isinstance(reasons, str):
        reasons = json_in(reasons) or [reasons]
    replies = [at for at, it in enumerate(output) if stored_role(it["role"]) == "assistant"]
    given: list[Any] = [None] * len(output)
    # If there are fewer reasons than replies, the last ones ended the span.
    for at, reason in (
        zip(replies[::-1], reasons[::-1], strict=False) if type(reasons) is list else ()
    ):
        if reason and isinstance(reason, str) and not output[at].get("stop_reason"):
            output[at]["stop_reason"] = given[at] = reason
            add_hints(output[at], NAME, own_reason=True)
    return given if any(given) else []


def _count(value: object) -> int | None:
    """A token count, which may be a string in stores whose attributes are all text."""
    if isinstance(value, str) and re.fullmatch("[0-9]{1,18}", value):
        return int(value)
    return value if type(value) is int and 0 <= value < 2**60 else None


def tool_definitions(parameters: Json) -> Any:
    listed = (value_at(span, places_in(span).get(TOOLS)) for _, span in spans_in(parameters))
    return next(filter(None, listed), parameters.get("tools"))


def write_span(written: list[Json], parameters: Json) -> Json | None:
    """Put the messages back into their span. `None` if the parameters are not a span."""
    hints = get_as(parameters, HINTS, dict)
    if "span" not in hints and (hints or TOOLS not in parameters):
        return None
    all_hints = get_as(hints, "span", dict)
    value = {key: item for key, item in parameters.items() if key != HINTS}
    path, span = next(iter(with_messages(value)), ((), value))
    places = places_in(span)
    for name, messages in _divided(written, all_hints).items():
        place = places.get(name, (name,))
        serialized = _write_attribute(messages, get_as(all_hints, name, dict))
        value = replaced(
            value, (*path, *place), typed(serialized) if is_typed(place) else serialized
        )
    return value


def _divided(written: list[Json], all_hints: Json) -> dict[str, list[Json]]:
    """Divide messages among the attributes as before. If edited, the last reply is the output."""
    counts = {name: get_as(get_as(all_hints, name, dict), "count", int) for name in all_hints}
    start, end = counts.get(SYSTEM, 0), len(written) - counts.get(OUTPUT, 0)
    is_as_long = sum(counts.values()) == len(written)
    if not is_as_long:
        is_answered = OUTPUT in all_hints and written and written[-1]["role"] == "assistant"
        end = len(written) - bool(is_answered)
    is_system = all(item["role"] == "system" and "parts" in item for item in written[:start])
    if not is_system and (get_as(all_hints, SYSTEM, dict).get("parts") or not is_as_long):
        start = 0
    divided = {
        SYSTEM: written[:start],
        _ALL if _ALL in all_hints else INPUT: written[start:end],
        OUTPUT: written[max(start, end) :],
    }
    return {name: messages for name, messages in divided.items() if messages or name in all_hints}


def _write_attribute(messages: list[Json], hints: Json) -> Any:
    if len(reasons := get_as(hints, "reasons", list)) == len(messages):
        # The span has these reasons already.
        messages = [
            {key: it for key, it in message.items() if (key, it) != ("finish_reason", reason)}
            for message, reason in zip(messages, reasons, strict=True)
        ]
    items: list[Any] = messages
    parts = [part for message in messages for part in get_as(message, "parts", list)]
    texts = [part.get("content") for part in parts if part.keys() == {"type", "content"}]
    is_text = len(texts) == len(parts) and all(part["type"] == "text" for part in parts)
    if hints.get("plain") and is_text and len(texts) == len(messages) <= 1:
        return "".join(texts)
    if hints.get("parts"):
        items = texts if hints.get("strings") and is_text else parts
    serialized = items[0] if hints.get("alone") and len(items) == 1 else items
    return json_text(serialized) if hints.get("text") else serialized
