"""Chat Completions chunks to one reply."""

from binascii import a2b_base64
from collections import defaultdict
from typing import Any

from chatcodec.formats.interface import Json
from chatcodec.formats.providers.openai_chat.reader import NAME, THINKING_FIELDS, read_reply
from chatcodec.formats.shared.media import take_base64, to_base64
from chatcodec.formats.shared.nodes import Node, mismatch, nodes
from chatcodec.formats.shared.stored_dicts import text_part, texts_of
from chatcodec.formats.shared.turns import json_text, merged
from chatcodec.formats.streaming import (
    Delta,
    Stream,
    joined_arguments,
    prose,
    provider_error,
)

_HELPER_EVENTS = ("chunk", "content.", "refusal.", "tool_calls.", "logprobs.")
_PROSE_IN_DETAILS = ("text", "summary")


class _Call:
    def __init__(self, position: int) -> None:
        self.position = position
        self.id: str | None = None
        self.name = ""
        self.is_custom = False
        self.pieces: list[str] = []
        self.rest: Json = {}

    def feed_function(self, function: Node) -> Delta:
        name = function.take("name")
        if isinstance(name, str) and name != self.name:
            self.name += name
        piece = function.take("input" if self.is_custom else "arguments") or ""
        self.pieces.append(piece if isinstance(piece, str) else json_text(piece))
        return Delta("tool_call", self.pieces[-1], self.position, self.id, self.name or None)

    def function(self, is_whole: bool) -> Json:
        return {"name": self.name, "arguments": joined_arguments(self.pieces, is_whole)}

    def whole(self, is_whole: bool) -> Json:
        if not self.is_custom:
            return merged({"id": self.id, "function": self.function(is_whole)}, self.rest)
        text = "".join(self.pieces)
        # Only a string is valid input, and free text cannot show that it was cut off.
        custom = {"name": self.name, "input": text if is_whole else [text]}
        return merged({"id": self.id, "type": "custom", "custom": custom}, self.rest)


class ChatStream(Stream):
    def __init__(self) -> None:
        self._reply: Json = {}
        self._finish_reason: str | None = None
        self._fields: defaultdict[str, list[str]] = defaultdict(list)
        # Runs of ("text" or "thinking", pieces), and any other part as (None, [part]).
        self._content: list[tuple[str | None, list[Any]]] = []
        self._calls: list[_Call] = []
        self._call_at: dict[int | None, _Call] = {}
        self._legacy_call: _Call | None = None
        self._details: list[tuple[Json, defaultdict[str, list[str]]]] = []
        self._audio: Json = {}
        self._audio_data = bytearray()
        self._rest: Json = {}

    def feed(self, event: Node) -> list[Delta]:
        if str(event.value.get("type")).startswith(_HELPER_EVENTS):
            # The SDK's helper wraps each chunk, and adds events that repeat it.
            return self.feed(event.child("chunk")) if event.has("chunk") else []
        if event.value.keys().isdisjoint(("choices", "usage", "error", "object")):
            raise mismatch("an array", None, (*event.path, "choices"))
        usage = event.optional("usage", dict) or event.child("x_groq").optional("usage", dict)
        given = {
            "id": event.take("id"),
            "model": event.optional("model", str),
            "citations": event.take("citations"),
            "usage": usage,
        }
        self._reply |= {key: value for key, value in given.items() if value}
        deltas = []
        for choice in event.items("choices"):
            if not choice.optional("index", int):
                deltas += self._feed_delta(choice.child("delta"))
                self._finish_reason = choice.optional("finish_reason", str) or self._finish_reason
        if event.value.get("error"):
            raise provider_error(NAME, event.value["error"])
        return deltas

    def _feed_delta(self, delta: Node) -> list[Delta]:
        delta.drop("role", "channel")
        thoughts = [self._feed_field(delta, key) for key in THINKING_FIELDS]
        thoughts += [self._feed_detail(detail) for detail in delta.items("reasoning_details")]
        deltas = prose("thinking", next(filter(None, thoughts), None))
        deltas += self._feed_content(delta)
        deltas += prose("text", self._feed_field(delta, "refusal"))
        deltas += [self._feed_call(call) for call in delta.items("tool_calls")]
        if any((function := delta.child("function_call")).value.values()):
            self._legacy_call = self._legacy_call or _Call(0)
            deltas.append(self._legacy_call.feed_function(function))
        if delta.has("audio"):
            self._feed_audio(delta.child("audio"))
        for key, value in delta.rest().items():
            if isinstance(value, list) and isinstance(self._rest.get(key), list):
                self._rest[key] += value
            else:
                self._rest[key] = value
        return deltas

    def _feed_field(self, node: Node, key: str) -> str | None:
        if piece := node.optional(key, str):
            self._fields[key].append(piece)
        return piece

    def _feed_content(self, delta: Node) -> list[Delta]:
        content, path = delta.take("content"), (*delta.path, "content")
        if isinstance(content, str):
            self._add_prose("text", content)
            return prose("text", content)
        if not isinstance(content, list | None):
            raise mismatch("a string or an array", content, path)
        deltas = []
        for part in nodes(content or [], path):
            if part.value.get("type") == "text":
                self._add_prose("text", text := part.required("text", str))
                deltas += prose("text", text)
            elif part.value.get("type") == "thinking":
                self._add_prose("thinking", text := "".join(texts_of(part.take("thinking"))))
                deltas += prose("thinking", text)
            else:
                self._content.append((None, [part.value]))
        return deltas

    def _add_prose(self, kind: str, text: str) -> None:
        if text and self._content and self._content[-1][0] == kind:
            self._content[-1][1].append(text)
        elif text:
            self._content.append((kind, [text]))

    def _feed_detail(self, detail: Node) -> str:
        """A detail continues the one before, if it is prose of the same type and index."""
        last = self._details[-1][0] if self._details else None
        continues = last is not None and all(
            last.get(key) == detail.value.get(key) for key in ("type", "index")
        )
        if not continues or detail.has("data"):
            self._details.append(({}, defaultdict(list)))
        members, pieces = self._details[-1]
        text = ""
        for key in _PROSE_IN_DETAILS:
            if (piece := detail.optional(key, str)) is not None:
                pieces[key].append(text := piece)
        members |= detail.rest()
        return text

    def _feed_call(self, fragment: Node) -> Delta:
        index, call_id = fragment.optional("index", int), fragment.identifier("id")
        call = self._call_at.get(index)
        kind = fragment.take("type")
        body = fragment.child(
            "custom" if kind == "custom" or (call and call.is_custom) else "function"
        )
        # Some servers give every call the same index, or none, and some a new id to each piece.
        is_named = bool(body.value.get("name"))
        is_another = call is not None and call_id and call.id and call_id != call.id
        is_unmarked = index is None and call_id is None and call is not None and call.name
        if call is None or (is_named and (is_another or is_unmarked)):
            call = self._call_at[index] = _Call(len(self._calls))
            call.is_custom = kind == "custom"
            self._calls.append(call)
        call.id = call.id or call_id
        delta = call.feed_function(body)
        call.rest = merged(call.rest, fragment.rest())
        return delta

    def _feed_audio(self, audio: Node) -> None:
        if audio.has("data"):
            self._audio_data += a2b_base64(take_base64(audio, "data"))
        self._feed_field(audio, "transcript")
        self._audio |= {key: audio.take(key) for key in ("id", "expires_at") if audio.has(key)}

    def message(self) -> Json:
        has_ended = self._finish_reason is not None
        is_finished = has_ended and self._finish_reason not in ("length", "content_filter", "error")
        fields: Json = {key: "".join(pieces) for key, pieces in self._fields.items()}
        transcript = fields.pop("transcript", None)
        body = self._rest | fields
        body["content"] = [_whole_part(kind, pieces) for kind, pieces in self._content]
        body["tool_calls"] = [
            call.whole(is_finished or (has_ended and call is not self._calls[-1]))
            for call in self._calls
        ]
        body["reasoning_details"] = [
            members | {key: "".join(texts) for key, texts in pieces.items()}
            for members, pieces in self._details
        ]
        body["audio"] = self._audio | {
            "data": to_base64(bytes(self._audio_data)),
            "transcript": transcript,
        }
        if self._legacy_call is not None:
            body["function_call"] = self._legacy_call.function(is_finished)
        choice = {"message": body, "finish_reason": self._finish_reason}
        return read_reply(Node(self._reply | {"choices": [choice]}))


def _whole_part(kind: str | None, pieces: list[Any]) -> Any:
    if kind is None:
        return pieces[0]
    text = text_part("".join(pieces))
    return text if kind == "text" else {"type": "thinking", "thinking": [text]}
