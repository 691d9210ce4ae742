"""Reads the `<think>` block that opens a reply's text as thinking, as open models write it."""

from typing import Literal

from chatcodec.formats.streaming import Delta, text_deltas
from chatcodec.history import MessageList
from chatcodec.message import Message, Part, Text, Thinking

_OPENING, _CLOSING = "<think>", "</think>"


class ThinkTags:
    """Splits streamed text into thinking and text. White space around the thinking is dropped."""

    def __init__(self) -> None:
        self._place: Literal["before", "opened", "inside", "closed", "after"] = "before"
        # Text held back because it may be the start of a tag, and the white space before it.
        self._held = ""
        self._spaces: list[str] = []

    def feed(self, piece: str) -> list[Delta]:
        text, self._held = self._held + piece, ""
        if self._place == "before":
            start = text.lstrip()
            if _OPENING.startswith(start) and start != _OPENING:
                self._hold(text, start)
                return []
            if not start.startswith(_OPENING):
                self._place = "after"
                return text_deltas("text", self._release() + text)
            text, self._place, self._spaces = start.removeprefix(_OPENING), "opened", []
        if self._place in ("opened", "closed") and (text := text.lstrip()):
            self._place = "inside" if self._place == "opened" else "after"
        return self._inside(text) if self._place == "inside" else text_deltas("text", text)

    def end(self) -> list[Delta]:
        """What was held back, once no more text will come."""
        held, self._held = self._held, ""
        if self._place == "before" and (held or self._spaces):
            self._place = "after"
            return text_deltas("text", self._release() + held)
        return text_deltas("thinking", held and self._release() + held)

    def _inside(self, text: str) -> list[Delta]:
        thought, closing, answer = text.partition(_CLOSING)
        tag = thought[thought.rfind("<") :] if not closing and "<" in thought else ""
        tag = tag if _CLOSING.startswith(tag) else ""
        sure = thought.removesuffix(tag).rstrip()
        deltas = text_deltas("thinking", sure and self._release() + sure)
        if not closing:
            self._hold(thought[len(sure) :], tag)
            return deltas
        self._place, self._spaces = "closed", []
        return deltas + self.feed(answer)

    def _hold(self, text: str, tag: str) -> None:
        self._spaces.append(text.removesuffix(tag))
        self._held = tag

    def _release(self) -> str:
        spaces, self._spaces = self._spaces, []
        return "".join(spaces)


def with_think_tags_read(messages: MessageList) -> MessageList:
    messages[:] = [_read(message) if message.is_assistant else message for message in messages]
    return messages


def _read(reply: Message) -> Message:
    if not reply.text.lstrip().startswith(_OPENING):
        return reply
    tags = ThinkTags()
    last = max((at for at, part in enumerate(reply.parts) if isinstance(part, Text)), default=0)
    parts: list[Part] = []
    for at, part in enumerate(reply.parts):
        if not isinstance(part, Text):
            parts.append(part)
            continue
        deltas = tags.feed(part.text) + (tags.end() if at == last else [])
        thought, text = (
            "".join(d.text for d in deltas if d.kind == kind) for kind in ("thinking", "text")
        )
        parts += [Thinking(thought)] if thought else []
        parts += [Text(text, extensions=part.extensions)] if text or part.extensions else []
    return reply.replace(parts=parts)
