"""Responses events to one reply."""

from collections import defaultdict, deque
from typing import Any

from chatcodec.errors import Path
from chatcodec.formats.interface import Json
from chatcodec.formats.providers.openai_responses.reader import (
    BETWEEN_THOUGHTS,
    NAME,
    UNFINISHED,
    read_reply,
    reasoning_text,
)
from chatcodec.formats.shared.nodes import Node, get_as
from chatcodec.formats.shared.stored_dicts import objects_in
from chatcodec.formats.streaming import CustomInput, Delta, Stream, provider_error, text_deltas

# For each event that adds prose: the item's type and array, and the part's type and text key.
_PROSE = {
    "response.output_text.delta": ("message", "content", "output_text", "text"),
    "response.refusal.delta": ("message", "content", "refusal", "refusal"),
    "response.reasoning_text.delta": ("reasoning", "content", "reasoning_text", "text"),
    "response.reasoning_summary_text.delta": ("reasoning", "summary", "summary_text", "text"),
}
_ARGUMENTS = ("response.function_call_arguments.delta", "response.custom_tool_call_input.delta")
_ARGUMENTS_DONE = ("response.function_call_arguments.done", "response.custom_tool_call_input.done")
_CALL_TEXT = {"function_call": "arguments", "custom_tool_call": "input"}
_FINAL = ("response.completed", "response.incomplete", "response.done")


class _Item:
    def __init__(self, start: Json, call_position: int | None) -> None:
        self.start = start
        self.call_position = call_position
        self.done: Json | None = None
        # Pieces of text by (array, position in it, part type, text key).
        self.texts: defaultdict[tuple[str, int, str, str], list[str]] = defaultdict(list)
        self.annotations: defaultdict[int, list[Any]] = defaultdict(list)
        self.arguments: list[str] = []
        self.has_all_arguments = False
        self._custom = CustomInput() if start["type"] == "custom_tool_call" else None

    def call_delta(self, text: str) -> list[Delta]:
        if self.call_position is None:
            return []
        call_id, name = self.start.get("call_id"), self.start.get("name")
        return [Delta("tool_call", text, self.call_position, call_id, name)]

    def add_arguments(self, piece: str) -> list[Delta]:
        self.arguments.append(piece)
        return self.call_delta(piece if self._custom is None else self._custom.add(piece))

    def end_arguments(self, text: str) -> list[Delta]:
        """`text` is all the arguments, if the event has them."""
        streamed = "".join(self.arguments)
        rest = text[len(streamed) :] if text.startswith(streamed) else ""
        deltas = self.add_arguments(rest) if rest else []
        self.arguments, self.has_all_arguments = [text or streamed], True
        closing = "" if self._custom is None else self._custom.end()
        return deltas + self.call_delta(closing) if closing else deltas

    def finish(self, done: Json) -> list[Delta]:
        """Take the finished item, and return the deltas that no earlier event gave."""
        was_done, self.done = self.done is not None, done
        if self.call_position is not None:
            text = get_as(done, _CALL_TEXT[self.start["type"]], str)
            return [] if done.get("status") in UNFINISHED else self.end_arguments(text)
        if was_done or self.texts:
            return []
        if done.get("type") == "reasoning":
            return text_deltas("thinking", reasoning_text(done))
        parts = objects_in(done.get("content")) if done.get("type") == "message" else []
        return text_deltas(
            "text", "".join(get_as(p, "text", str) or get_as(p, "refusal", str) for p in parts)
        )

    def assemble(self, has_stray_input: bool) -> Json:
        item = dict(self.done or self.start)
        if self.call_position is not None:
            key = _CALL_TEXT[self.start["type"]]
            streamed = "".join(self.arguments)
            item[key] = (item.get(key) or streamed) if self.done else streamed or item.get(key)
            if self.done is None:
                item["status"] = "completed" if self.has_all_arguments else "incomplete"
            if has_stray_input and not item[key]:
                item["status"] = "incomplete"
            return item
        if self.done is not None:
            return item
        if item["type"] not in ("message", "reasoning"):
            return item | {"status": "in_progress"}
        arrays: defaultdict[str, list[Json]] = defaultdict(list)
        for (array, position, kind, key), pieces in sorted(self.texts.items()):
            cited = {"annotations": self.annotations[position]} if kind == "output_text" else {}
            arrays[array].append({"type": kind, key: "".join(pieces)} | cited)
        return item | arrays


class ResponseStream(Stream):
    changing_keys = ("sequence_number", "obfuscation")
    may_interleave = True

    def __init__(self) -> None:
        self._reply: Json = {}
        self._items: list[_Item] = []
        self._at: dict[int, _Item] = {}
        self._by_id: dict[str, _Item] = {}
        self._calls = 0
        self._has_stray_input = False
        self._has_ended = False

    def is_whole_reply(self, value: Json) -> bool:
        return value.get("object") == "response" and "type" not in value

    @property
    def has_ended(self) -> bool:
        return self._has_ended

    def path_of_piece(self, event: Json) -> Path | None:
        index = get_as(event, "output_index", int)
        item = self._by_id.get(get_as(event, "item_id", str)) or self._at.get(index)
        wanted = {name: row[0] for name, row in _PROSE.items()} | {_ARGUMENTS[0]: "function_call"}
        is_piece = item is not None and item.start["type"] == wanted.get(event["type"])
        return ("delta",) if is_piece and "response" not in event else None

    def feed(self, event: Node) -> list[Delta]:
        if event.has("error") and not event.has("type"):
            raise provider_error(NAME, event.value["error"])
        kind = event.required("type", str)
        if kind in ("error", "response.error"):
            raise provider_error(NAME, event.value.get("error") or event.value)
        if event.has("response"):
            self._reply = event.required("response", dict)
            self._has_ended |= kind in _FINAL
            if kind == "response.incomplete":
                self._reply = self._reply | {"status": "incomplete"}
            if kind == "response.failed":
                raise provider_error(NAME, self._reply.get("error"))
            return self._feed_output(Node(self._reply, ("response",))) if kind in _FINAL else []
        index = event.optional("output_index", int) or 0
        item = self._by_id.get(get_as(event.value, "item_id", str)) or self._at.get(index)
        if kind in _PROSE:
            return self._feed_prose(item, index, event, *_PROSE[kind])
        if kind == "response.output_item.added":
            return self._open(index, event.child("item", required=True)).call_delta("")
        if kind == "response.output_item.done":
            body = event.child("item", required=True)
            return self._finish(
                self._known(body.value) or self._fitting(index, body.value), index, body
            )
        if kind not in (*_ARGUMENTS, *_ARGUMENTS_DONE, "response.output_text.annotation.added"):
            return []
        is_of_a_call = kind in _ARGUMENTS or kind in _ARGUMENTS_DONE
        self._has_stray_input |= is_of_a_call and (item is None or item.call_position is None)
        if item is None:
            raise event.error("expected the index of an item that has started", "output_index")
        if kind in _ARGUMENTS:
            return item.add_arguments(event.required("delta", str))
        if kind in _ARGUMENTS_DONE:
            return item.end_arguments(
                event.optional("arguments", str) or event.optional("input", str) or ""
            )
        item.annotations[event.optional("content_index", int) or 0].append(event.take("annotation"))
        return []

    def _open(self, index: int, body: Node) -> _Item:
        is_call = body.required("type", str) in _CALL_TEXT
        item = self._at[index] = _Item(body.value, self._calls if is_call else None)
        self._calls += is_call
        self._items.append(item)
        if item_id := get_as(body.value, "id", str):
            self._by_id[item_id] = item
        return item

    def _known(self, body: Json) -> _Item | None:
        """The open item with this id and type. Some servers give several items one id."""
        item = self._by_id.get(get_as(body, "id", str))
        return item if item is not None and _are_alike(item.start, body) else None

    def _fitting(self, index: int, body: Json) -> _Item | None:
        item = self._at.get(index)
        return item if item is not None and _are_alike(item.start, body) else None

    def _finish(self, item: _Item | None, index: int, body: Node) -> list[Delta]:
        if item is not None:
            return item.finish(body.value)
        item = self._open(index, body)
        return item.call_delta("") + item.finish(body.value)

    def _feed_output(self, reply: Node) -> list[Delta]:
        """The final event repeats the items. Some servers leave some out, or renumber them."""
        unmatched: defaultdict[object, deque[_Item]] = defaultdict(deque)
        for item in self._items:
            unmatched[item.start["type"], get_as(item.start, "call_id", str)].append(item)
        deltas = []
        matched: dict[_Item, None] = {}
        for index, body in enumerate(reply.items("output", "an item")):
            alike = unmatched[get_as(body.value, "type", str), get_as(body.value, "call_id", str)]
            while alike and alike[0] in matched:
                alike.popleft()
            known = self._known(body.value)
            found = known if known and known not in matched else alike[0] if alike else None
            deltas += self._finish(found, index, body)
            matched[found or self._items[-1]] = None
        if len(matched) == len(self._items):
            self._items = list(matched)
        return deltas

    def _feed_prose(
        self,
        item: _Item | None,
        index: int,
        event: Node,
        item_type: str,
        array: str,
        kind: str,
        key: str,
    ) -> list[Delta]:
        if item is None or item.start["type"] != item_type:
            item = self._open(index, Node({"type": item_type}))
        place = (array, event.optional(f"{array}_index", int) or 0, kind, key)
        piece = event.required("delta", str)
        is_another_thought = (
            item_type == "reasoning" and bool(item.texts) and place not in item.texts
        )
        item.texts[place].append(piece)
        if item_type == "message":
            return text_deltas("text", piece)
        return text_deltas("thinking", BETWEEN_THOUGHTS + piece if is_another_thought else piece)

    def message(self) -> Json:
        output = [item.assemble(self._has_stray_input) for item in self._items]
        return read_reply(Node(self._reply | {"output": output}))


def _are_alike(start: Json, body: Json) -> bool:
    call_ids = {item["call_id"] for item in (start, body) if get_as(item, "call_id", str)}
    return start["type"] == body.get("type") and len(call_ids) < 2
