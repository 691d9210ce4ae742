"""Anthropic's events to one reply."""

from collections import defaultdict
from typing import Any

from chatcodec.errors import Path
from chatcodec.formats.interface import Json
from chatcodec.formats.providers.anthropic.reader import NAME, read_reply
from chatcodec.formats.shared.nodes import Node, get_as
from chatcodec.formats.shared.stored_dicts import HINTS, json_text
from chatcodec.formats.streaming import (
    Block,
    Delta,
    Stream,
    assemble_blocks,
    joined_arguments,
    provider_error,
    text_deltas,
    with_counts,
)
from chatcodec.message.values import parse_arguments

_PIECES = {"text_delta": "text", "thinking_delta": "thinking", "input_json_delta": "partial_json"}
_CUT_SHORT = ("max_tokens", "model_context_window_exceeded", "refusal")


class _Block(Block):
    def __init__(self, start: Json, call_position: int | None) -> None:
        self.start = start
        self.call_position = call_position
        self.texts: defaultdict[str, list[str]] = defaultdict(list)
        self.arguments: list[str] = []
        self.citations: list[Any] = []
        self.is_incomplete = False

    def call_delta(self, text: str) -> list[Delta]:
        if self.call_position is None:
            return []
        call_id, name = self.start.get("id"), self.start.get("name")
        return [Delta("tool_call", text, self.call_position, call_id, name)]

    @property
    def takes_input(self) -> bool:
        return "input" in self.start or self.call_position is not None

    def given_input(self) -> list[Delta]:
        """The arguments of a call that came whole in its opening event."""
        given = self.start.get("input")
        return self.call_delta(json_text(given)) if given and not any(self.arguments) else []

    def assemble(self, is_whole: bool) -> Json | None:
        block = dict(self.start)
        for key, pieces in self.texts.items():
            block[key] = (block[key] if isinstance(block.get(key), str) else "") + "".join(pieces)
        if self.citations:
            earlier = block.get("citations")
            block["citations"] = (earlier if isinstance(earlier, list) else []) + self.citations
        if self.is_incomplete:
            # The server leaves it out of the reply. Text already shown is stored, but never sent.
            is_prose = block["type"] in ("text", "thinking")
            return block | {HINTS: {"incomplete": True}} if is_prose else None
        if self.takes_input and (any(self.arguments) or not block.get("input")):
            text = joined_arguments(self.arguments, is_whole)
            block["input"] = text if self.call_position is not None else parse_arguments(text)
            if block["input"] is None:
                return None  # A server tool's call that is cut off could never be sent back.
        return block


class MessagesStream(Stream):
    def __init__(self) -> None:
        self._reply: Json = {}
        self._usage: Json = {}
        self._blocks: list[_Block] = []
        # By index. A fallback model's block reuses the index of the one that it cut short.
        self._block_at: dict[int, _Block] = {}
        self._calls = 0
        self._has_stray_input = False
        self._has_stopped = False

    def is_whole_reply(self, value: Json) -> bool:
        return value.get("type") == "message"

    @property
    def has_ended(self) -> bool:
        return self._has_stopped

    def path_of_piece(self, event: Json) -> Path | None:
        delta = get_as(event, "delta", dict)
        key = _PIECES.get(get_as(delta, "type", str))
        is_piece = event["type"] == "content_block_delta" and delta.keys() == {"type", key}
        return ("delta", key) if is_piece and key else None

    def feed(self, event: Node) -> list[Delta]:
        if event.value.get("type") == "error" or event.value.get("error"):
            raise provider_error(NAME, event.take("error") or event.value)
        kind = event.required("type", str)
        if kind == "message_start":
            message = event.child("message", required=True)
            self._add_usage(message)
            deltas = [
                delta
                for index, block in enumerate(message.items("content"))
                for delta in self._open(index, block, is_closed=True)
            ]
            self._reply, self._has_stopped = message.rest(), False
            return deltas
        if kind == "message_delta":
            self._add_usage(event)
            self._reply |= event.child("delta").rest()
            self._reply["context_management"] = event.take("context_management")
        elif kind == "content_block_start":
            index = event.required("index", int)
            return self._open(index, event.child("content_block", required=True))
        elif kind == "content_block_delta":
            delta = event.child("delta", required=True)
            block = self._block_at.get(get_as(event.value, "index", int))
            takes_input = block is not None and block.takes_input
            self._has_stray_input |= bool(delta.value.get("partial_json")) and not takes_input
            return self._grow(self._block_of(event), delta)
        elif kind == "content_block_stop":
            block = self._block_of(event)
            block.is_closed, block.is_incomplete = True, event.value.get("incomplete") is True
            return block.given_input()
        elif kind == "message_stop":
            self._has_stopped = True
        return []

    def _add_usage(self, owner: Node) -> None:
        usage = owner.optional("usage", dict) or {}
        self._usage = with_counts(self._usage, usage)

    def _block_of(self, event: Node) -> _Block:
        block = self._block_at.get(event.required("index", int))
        if block is None:
            raise event.error("expected the index of a block that has started", "index")
        return block

    def _open(self, index: int, start: Node, is_closed: bool = False) -> list[Delta]:
        is_call = start.required("type", str) == "tool_use"
        block = self._block_at[index] = _Block(start.value, self._calls if is_call else None)
        self._blocks.append(block)
        block.is_closed = is_closed
        self._calls += is_call
        if start.value["type"] == "fallback" and (
            model := start.child("to").optional("model", str)
        ):
            self._reply["model"] = model
        thinking, text = start.optional("thinking", str), start.optional("text", str)
        given = block.given_input() if is_closed else []
        return (
            block.call_delta("")
            + given
            + text_deltas("thinking", thinking)
            + text_deltas("text", text)
        )

    def _grow(self, block: _Block, delta: Node) -> list[Delta]:
        kind = delta.required("type", str)
        if kind == "input_json_delta":
            block.arguments.append(piece := delta.required("partial_json", str))
            return block.call_delta(piece) if piece else []
        if kind == "citations_delta":
            block.citations.append(delta.take("citation"))
            return []
        # Every other kind, known or not, adds to the block's members of the same names.
        for key, value in delta.rest().items():
            if isinstance(value, str):
                block.texts[key].append(value)
        if kind == "text_delta":
            return text_deltas("text", delta.required("text", str))
        return text_deltas("thinking", delta.optional("thinking", str))

    def message(self) -> Json:
        is_cut = self._reply.get("stop_reason") in _CUT_SHORT
        content = assemble_blocks(self._blocks, is_cut, self._has_stray_input)
        return read_reply(Node(self._reply | {"content": content, "usage": self._usage}))
