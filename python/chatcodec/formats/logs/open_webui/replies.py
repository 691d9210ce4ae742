"""A reply's parts: from its items of the Responses API, or from the HTML of older versions."""

import re
from html import unescape
from typing import Any

from chatcodec.formats.frameworks.shared.stored_dicts import named_call
from chatcodec.formats.interface import Json
from chatcodec.formats.logs.shared.parts import as_text, result_part
from chatcodec.formats.logs.shared.usage import Counts
from chatcodec.formats.shared.nodes import Node, get_as, json_in
from chatcodec.formats.shared.stored_dicts import objects_in, raw_part, texts_of, thinking_part

NAME = "open-webui"

_OPENING = re.compile(r'<details type="(reasoning|tool_calls)"((?:\s++[\w-]++="[^"]*+")*+)\s*+>')
_CLOSING = "</details>"
_ATTRIBUTE = re.compile(r'([\w-]++)="([^"]*+)"')
_QUOTE_MARK = re.compile(r"^> ?", re.MULTILINE)


def read_output(message: Node) -> list[Json]:
    if not isinstance(message.value.get("output"), list):
        return []
    return [part for item in message.items("output") for part in _read_item(item)]


def _read_item(item: Node) -> list[Json]:
    kind = item.optional("type", str)
    if kind == "message":
        return as_text("".join(texts_of(item.take("content"))) or None)
    if kind == "reasoning":
        texts = texts_of(item.take("content")) or texts_of(item.take("summary"))
        return [thinking_part("\n".join(texts))]
    if kind == "function_call":
        call_id = item.identifier("call_id") or item.identifier("id")
        return [named_call(call_id, item.required("name", str), item.take("arguments"))]
    if kind == "function_call_output":
        output = item.take("output")
        said = "\n".join(texts) if (texts := texts_of(output)) else output or None
        return [result_part(item.identifier("call_id"), None, as_text(said), False)]
    return [raw_part(NAME, item.value)]


def read_content(text: str) -> list[Json]:
    parts: list[Json] = []
    results: list[Json] = []
    at = 0
    while (tag := _OPENING.search(text, at)) and (end := text.find(_CLOSING, tag.end())) >= 0:
        words = as_text(text[at : tag.start()].strip() or None)
        # Calls with nothing between them were made together.
        if words or tag[1] == "reasoning":
            parts, results = parts + results + words, []
        inside = text[tag.end() : end]
        body = unescape(inside.partition("</summary>")[2] if "</summary>" in inside else inside)
        attributes = {name: unescape(value) for name, value in _ATTRIBUTE.findall(tag[2])}
        if tag[1] == "reasoning":
            parts.append(thinking_part(_QUOTE_MARK.sub("", body.strip())))
        elif name := attributes.get("name"):
            arguments = _decoded(attributes.get("arguments") or "{}")
            parts.append(named_call(call_id := attributes.get("id") or None, name, arguments))
            if attributes.get("done") != "false":
                said = _decoded(attributes.get("result", body.strip()))
                results.append(result_part(call_id, name, as_text(said), False))
        else:
            parts += as_text(text[tag.start() : end + len(_CLOSING)])
        at = end + len(_CLOSING)
    return parts + results + as_text((text[at:].strip() if at else text) or None)


def _decoded(text: str) -> Any:
    return json_in(text, text)


def read_usage(message: Node) -> Json | None:
    """The counts are in their provider's spelling. Older versions have them under `info`."""
    key = "usage" if message.value.get("usage") else "info"
    usage = Node(get_as(message.value, key, dict), (*message.path, key))

    def count(*keys: str) -> int:
        return next(filter(None, map(usage.count, keys)), 0)

    def detail(key: str) -> int:
        details = objects_in([it for name, it in usage.value.items() if name.endswith("_details")])
        return max((Node(it, usage.path).count(key) for it in details), default=0)

    given = count("prompt_tokens", "input_tokens", "prompt_eval_count")
    made = count("completion_tokens", "output_tokens", "eval_count")
    read, written = count("cache_read_input_tokens"), count("cache_creation_input_tokens")
    if not usage.has("prompt_tokens"):
        given += read + written
    read = read or detail("cached_tokens")
    return Counts(given, made, read, written, detail("reasoning_tokens")).stored(usage.take("cost"))
