"""Gemini's partial responses to one reply."""

import re
from typing import Any

from chatcodec.errors import Path
from chatcodec.formats.interface import Json
from chatcodec.formats.providers.gemini.reader import (
    NAME,
    CamelNode,
    camel_keys,
    is_reply,
    read_reply,
)
from chatcodec.formats.shared.nodes import Node, get_as, mismatch, without_blanks
from chatcodec.formats.shared.stored_dicts import json_text
from chatcodec.formats.streaming import Delta, Stream, provider_error, text_deltas, with_counts
from chatcodec.vocabulary import MAX_FREE_DEPTH

_STEP = re.compile(r"""\.([^.\[]+)|\[(\d{1,9})\]|\[["'](.*?)["']\]""")
_PLAIN_KEYS = frozenset(("text", "thought"))


class _Prose:
    """Adjacent unsigned texts. A signature belongs to one part, which is never merged."""

    def __init__(self, is_thought: bool) -> None:
        self.is_thought = is_thought
        self.pieces: list[str] = []

    def assemble(self) -> Json:
        return {"text": "".join(self.pieces), "thought": self.is_thought}


class _Call:
    """A call, whose arguments Vertex AI can send value by value."""

    def __init__(self, position: int) -> None:
        self.position = position
        self.part: Json = {}
        self.body: Json = {}
        self.is_open = True
        self._values: dict[tuple[str | int, ...], list[Any]] = {}

    def feed(self, part: Node) -> list[Delta]:
        body = part.child("functionCall")
        self.is_open = bool(body.optional("willContinue", bool))
        for piece in body.items("partialArgs"):
            found = _STEP.findall(piece.required("jsonPath", str))
            if len(found) > MAX_FREE_DEPTH:
                raise piece.error(f"expected a path of at most {MAX_FREE_DEPTH} steps", "jsonPath")
            steps = tuple(int(index) if index else name or quoted for name, index, quoted in found)
            values = [piece.take(key) for key in ("stringValue", "numberValue", "boolValue")]
            value = next((value for value in values if value is not None), None)
            self._values.setdefault(steps, []).append(value)
        self.body |= body.rest()
        self.part |= part.rest()
        if self.is_open:
            return []
        call_id, name = self.body.get("id"), self.body.get("name")
        return [Delta("tool_call", json_text(self._arguments()), self.position, call_id, name)]

    def _arguments(self) -> Any:
        arguments: Any = None
        for steps, values in self._values.items():
            is_text = isinstance(values[0], str)
            value = "".join(v for v in values if isinstance(v, str)) if is_text else values[-1]
            arguments = _with_value(arguments, steps, value)
        return self.body.get("args", {}) if arguments is None else arguments

    @property
    def has_arguments(self) -> bool:
        return bool(self._values or self.body.get("args"))

    def assemble(self) -> Json:
        # Without its closing brace, the text of an unfinished call stays invalid.
        arguments = json_text(self._arguments())[:-1] if self.is_open else self._arguments()
        return self.part | {"functionCall": self.body | {"args": arguments}}


def _with_value(container: Any, steps: tuple[str | int, ...], value: Any) -> Any:
    if not steps:
        return value
    step = steps[0]
    if isinstance(step, str):
        container = container if isinstance(container, dict) else {}
        container[step] = _with_value(container.get(step), steps[1:], value)
        return container
    container = container if isinstance(container, list) else []
    if step >= len(container):
        step = len(container)
        container.append(None)
    container[step] = _with_value(container[step], steps[1:], value)
    return container


class ContentStream(Stream):
    changing_keys = ("usageMetadata", "createTime")

    def __init__(self) -> None:
        self._reply: Json = {}
        self._candidate: Json = {}
        self._parts: list[_Prose | _Call | Json] = []
        self._calls = 0
        self._last_call: _Call | None = None
        self._citations: dict[str, list[Any]] = {}

    @property
    def has_ended(self) -> bool:
        if self._candidate.get("finishReason") not in (None, "FINISH_REASON_UNSPECIFIED"):
            return True
        # A prompt that is blocked gets no candidate.
        return bool(camel_keys(get_as(self._reply, "promptFeedback", dict)).get("blockReason"))

    def path_of_piece(self, event: Json) -> Path | None:
        match event:
            case {"candidates": [{"content": {"parts": [dict(part)]}} as candidate]}:
                has_more = candidate.keys() - {"content", "index", "safetyRatings"}
                if not has_more and part.keys() <= _PLAIN_KEYS:
                    return ("candidates", 0, "content", "parts", 0, "text")
        return None

    def feed(self, event: Node) -> list[Delta]:
        if event.has("error"):
            raise provider_error(NAME, event.value["error"])
        event = CamelNode(event.value)
        if event.value and not is_reply(event.value) and not event.has("responseId"):
            raise mismatch("an array", None, ("candidates",))
        deltas = []
        for candidate in event.items("candidates"):
            if candidate.optional("index", int):
                continue
            for part in candidate.child("content").items("parts", "a part"):
                deltas += self._feed_part(part)
            for key, cited in (candidate.optional("citationMetadata", dict) or {}).items():
                self._citations.setdefault(key, []).extend(cited if type(cited) is list else ())
            self._candidate |= candidate.rest()
        usage = camel_keys(event.optional("usageMetadata", dict) or {})
        self._reply |= event.rest()
        self._reply["usageMetadata"] = with_counts(self._reply.get("usageMetadata", {}), usage)
        return deltas

    def _feed_part(self, part: Node) -> list[Delta]:
        last = self._parts[-1] if self._parts else None
        if isinstance(part.value.get("functionCall"), dict):
            call = self._last_call
            is_named = bool(part.value["functionCall"].get("name"))
            if (
                call is None
                or not call.is_open
                or (is_named and call.body.get("name") and call.has_arguments)
            ):
                self._parts.append(call := _Call(self._calls))
                self._calls, self._last_call = self._calls + 1, call
            return call.feed(part)
        text, is_thought = part.optional("text", str), part.value.get("thought") is True
        if not without_blanks(part.value).keys() <= _PLAIN_KEYS:
            self._parts.append(part.value)
        elif text:
            if not isinstance(last, _Prose) or last.is_thought != is_thought:
                self._parts.append(last := _Prose(is_thought))
            last.pieces.append(text)
        return text_deltas("thinking" if is_thought else "text", text)

    def message(self) -> Json:
        calls = [part for part in self._parts if isinstance(part, _Call)]
        # Arguments with no name may belong to any call that has none, so those stay unfinished.
        if any(call.has_arguments and not call.body.get("name") for call in calls):
            for call in calls:
                call.is_open |= not call.has_arguments
        parts = [part if isinstance(part, dict) else part.assemble() for part in self._parts]
        whole = {"content": {"parts": parts}, "citationMetadata": self._citations}
        return read_reply(CamelNode(self._reply | {"candidates": [self._candidate | whole]}))
