"""Reads the rows of `formats/wrappers.toml`: batch files' lines, and tracers' records of a call."""

import re
from collections.abc import Sequence
from typing import Any

from chatcodec._backend import current_backend
from chatcodec._json import value_at
from chatcodec.codec.answers import Read, add_reply, as_reply, decoded_if_json
from chatcodec.codec.read import Reading
from chatcodec.declarations import DECLARATIONS, DEFAULT_FORMAT, PROVIDERS, WRAPPERS, condition
from chatcodec.declarations.fields import Wrapper
from chatcodec.errors import DecodeError, FormatError, format_path
from chatcodec.formats.detection import list_key_of
from chatcodec.formats.interface import Json
from chatcodec.formats.logs.shared.ids import stable_ids
from chatcodec.formats.logs.shared.records import digest
from chatcodec.formats.logs.shared.usage import Counts
from chatcodec.formats.shared.building import build_messages
from chatcodec.formats.shared.nodes import Node, get_as, without_blanks
from chatcodec.formats.shared.tools import listed_tools
from chatcodec.history import MessageList
from chatcodec.vocabulary import STORED

_may_be_wrapped = condition("", "@wrapped_row").holds
# A tracer keeps these among an application's own notes.
_SETTINGS = (
    *("temperature", "top_p", "top_k", "max_tokens", "max_completion_tokens", "max_output_tokens"),
    *("stop", "frequency_penalty", "presence_penalty", "response_format", "tool_choice"),
    "reasoning_effort",
)
# For each of `Counts`, what the kinds of token that add up to it have in their names.
_KINDS = ("input", "output", "cached|cache_read", "cache_(creation|write)", "reasoning")


def wrapper_of(row: Json) -> str | None:
    if _may_be_wrapped(row):
        for name, wrapper in WRAPPERS.items():
            has_keys = any(row.keys() >= set(keys) for keys in wrapper.key_sets)
            if has_keys and condition("", wrapper.when).holds(row):
                return name
    return None


def read_wrapped(row: Json, format: str, read: Read) -> Reading | None:
    """The request, the reply or both. Raises for a wrapper that holds no conversation."""
    if (name := wrapper_of(row)) is None:
        return None
    wrapper = WRAPPERS[name]
    for found, when in wrapper.without_conversation.items():
        if condition("", when).holds(row):
            error = FormatError(f"expected a conversation, found {found}", "$")
            raise error._of_kind("no_conversation")
    if wrapper.body:
        return _read_body(row, wrapper.body.split("."), format, read)
    reading = _read_request(row, wrapper, format, read)
    messages = reading.messages
    asked = len(messages)
    if given := _first(row, wrapper.reply):
        # A span's output may be whatever the application made of the reply.
        reply = as_reply(given) or as_reply(_as_text(given))
        add_reply(messages, reply, wrapper.reply[0], format, read)
    if len(messages) > asked:
        _add_facts(messages, row, wrapper)
    system = _first(row, wrapper.system)
    if isinstance(system, str | list) and not (messages and messages[0].is_system):
        messages[:0] = read([{"role": "system", "content": system}], "auto").messages
    _add_settings(messages, decoded_if_json(_first(row, wrapper.settings)))
    messages.metadata[name] = without_blanks(row, (*wrapper.request, *wrapper.reply))
    return reading._replace(format=DEFAULT_FORMAT) if reading.format == STORED else reading


def _first(row: Json, paths: Sequence[str]) -> Any:
    return next(filter(None, (value_at(row, path.split(".")) for path in paths)), None)


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else current_backend.encode_json(value).decode()


def _read_body(row: Json, path: list[str], format: str, read: Read) -> Reading:
    try:
        reading = read(value_at(row, path), format)
    except DecodeError as error:
        raise error._under(format_path(path)) from None
    metadata = reading.messages.metadata
    metadata[reading.format] = without_blanks(row, path[:1]) | get_as(
        metadata, reading.format, dict
    )
    return reading._replace(is_reply=False)


def _read_request(row: Json, wrapper: Wrapper, format: str, read: Read) -> Reading:
    given = _first(row, wrapper.request) or []
    request = decoded_if_json(given)
    try:
        match request:
            case str():
                return read([{"role": "user", "content": request}], "auto")
            case {"prompt": str(prompt)} if not list_key_of(request):
                turns = ("system", get_as(request, "system", str)), ("user", prompt)
                return read([{"role": it, "content": text} for it, text in turns if text], "auto")
            case [list(only)]:  # LangChain calls a model with a batch of conversations.
                return read(only, format)
        return read(request, format)
    except DecodeError as error:
        raise error._under(format_path(wrapper.request[:1])) from None


def _add_facts(messages: MessageList, row: Json, wrapper: Wrapper) -> None:
    """Give the reply its time, and whatever it does not say itself of its model and usage."""
    at = max((at for at, message in enumerate(messages) if message.is_assistant), default=None)
    if at is None:
        return
    reply = messages[at]
    counted = _counts(row, wrapper).stored(_first(row, wrapper.cost))
    stored = reply.to_dict()
    if usage := stored.get("usage"):
        counted = {key: it for key, it in (counted or {}).items() if key not in Counts._fields}
        counted |= usage
    model = _first(row, wrapper.model)
    stored |= {"usage": counted, "model": reply.model or (model if type(model) is str else None)}
    if time := _first(row, wrapper.time):
        [stored["id"]] = stable_ids(current_backend.encode_json([time]), [digest(row).encode()])
    messages[at] = build_messages([stored])[0]


def _counts(row: Json, wrapper: Wrapper) -> Counts:
    by_kind = decoded_if_json(_first(row, wrapper.counts_by_kind))
    kinds = Node(by_kind if isinstance(by_kind, dict) else {}, tuple(wrapper.counts_by_kind[:1]))
    counts = {kind: kinds.count(kind) for kind, it in kinds.value.items() if type(it) is int}

    def total(pattern: str) -> int:
        return sum(count for kind, count in counts.items() if re.search(pattern, kind))

    added = Counts(*map(total, _KINDS))
    given = Node({count: _first(row, paths) for count, paths in wrapper.counts.items()})
    return added if any(added) else Counts(*map(given.count, Counts._fields))


def _add_settings(messages: MessageList, given: Any) -> None:
    """A tracer does not say whose API it called, so each writer reports the settings as lost."""
    if not isinstance(given, dict):
        return
    if settings := {key: given[key] for key in _SETTINGS if given.get(key) is not None}:
        messages.metadata[STORED] = settings | get_as(messages.metadata, STORED, dict)
    if tools := listed_tools(given.get("tools")):
        owners = (
            name
            for name in PROVIDERS
            if list(DECLARATIONS[name].request.tools) == ["tools"]
            and condition(name, DECLARATIONS[name].tools.definition).holds(tools[0])
        )
        messages.metadata.setdefault(next(owners, STORED), {}).setdefault("tools", tools)
