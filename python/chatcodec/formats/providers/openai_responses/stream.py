"""Responses events to one reply."""

from collections import defaultdict
from typing import Any

from chatcodec.formats.interface import Json
from chatcodec.formats.providers.openai_responses.reader import NAME, read_reply
from chatcodec.formats.shared.nodes import Node
from chatcodec.formats.streaming import Delta, Stream, prose, provider_error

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

    def call_delta(self, text: str) -> list[Delta]:
        if self.call_position is None:
            return []
        call_id, name = self.start.get("call_id"), self.start.get("name")
        return [Delta("tool_call", text, self.call_position, call_id, name)]

    def whole(self) -> Json:
        if self.done is not None:
            return self.done
        item = dict(self.start)
        if self.call_position is not None:
            key = _CALL_TEXT[item["type"]]
            item[key] = "".join(self.arguments) or item.get(key)
            item["status"] = "completed" if self.has_all_arguments else "incomplete"
        arrays: defaultdict[str, list[Json]] = defaultdict(list)
        for (array, position, kind, key), pieces in sorted(self.texts.items()):
            cited = {"annotations": self.annotations[position]} if kind == "output_text" else {}
            arrays[array].append({"type": kind, key: "".join(pieces)} | cited)
        return item | arrays


class ResponseStream(Stream):
    def __init__(self) -> None:
        self._reply: Json = {}
        self._final_output: list[Any] | None = None
        self._items: dict[int, _Item] = {}
        self._calls = 0

    def feed(self, event: Node) -> list[Delta]:
        if event.has("error") and not event.has("type"):
            raise provider_error(NAME, event.value["error"])
        kind = event.required("type", str)
        if kind in ("error", "response.error"):
            raise provider_error(NAME, event.value.get("error") or event.value)
        if event.has("response"):
            self._reply = event.required("response", dict)
            if kind == "response.failed":
                raise provider_error(NAME, self._reply.get("error"))
            if kind in _FINAL:
                self._final_output = Node(self._reply, ("response",)).optional("output", list)
            return []
        index = event.optional("output_index", int) or 0
        if kind in _PROSE:
            return self._feed_prose(index, event, *_PROSE[kind])
        if kind in ("response.output_item.added", "response.output_item.done"):
            return self._feed_item(index, event.child("item", required=True), kind.endswith("done"))
        if kind == "response.output_text.annotation.added":
            position = event.optional("content_index", int) or 0
            self._started(index, event).annotations[position].append(event.take("annotation"))
        elif kind in _ARGUMENTS:
            item = self._started(index, event)
            item.arguments.append(piece := event.required("delta", str))
            return item.call_delta(piece)
        elif kind in _ARGUMENTS_DONE:
            item = self._started(index, event)
            text = event.optional("arguments", str) or event.optional("input", str) or ""
            deltas = item.call_delta(text) if text and not any(item.arguments) else []
            item.arguments, item.has_all_arguments = [text] if text else item.arguments, True
            return deltas
        return []

    def _started(self, index: int, event: Node) -> _Item:
        if index not in self._items:
            raise event.error("expected the index of an item that has started", "output_index")
        return self._items[index]

    def _feed_item(self, index: int, body: Node, is_done: bool) -> list[Delta]:
        text_key = _CALL_TEXT.get(body.required("type", str))
        deltas = []
        if index not in self._items or not is_done:
            self._items[index] = _Item(body.value, self._calls if text_key else None)
            self._calls += bool(text_key)
            deltas += self._items[index].call_delta("")
        item = self._items[index]
        if is_done:
            item.done = body.value
            text = body.value.get(text_key or "")
            if text and isinstance(text, str) and not any(item.arguments):
                deltas += item.call_delta(text)
        return deltas

    def _feed_prose(
        self, index: int, event: Node, item_type: str, array: str, kind: str, key: str
    ) -> list[Delta]:
        if index not in self._items:
            self._items[index] = _Item({"type": item_type}, None)
        position = event.optional(f"{array}_index", int) or 0
        piece = event.required("delta", str)
        self._items[index].texts[array, position, kind, key].append(piece)
        return prose("text" if item_type == "message" else "thinking", piece)

    def message(self) -> Json:
        output = self._final_output or [item.whole() for _, item in sorted(self._items.items())]
        return read_reply(Node(self._reply | {"output": output}))
