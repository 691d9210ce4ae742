"""Ollama's lines to one reply."""

from typing import Any

from chatcodec.errors import Path
from chatcodec.formats.interface import Json
from chatcodec.formats.providers.ollama.reader import NAME, read_call, read_reply
from chatcodec.formats.shared.nodes import Node, get_as, without_blanks
from chatcodec.formats.shared.stored_dicts import json_text
from chatcodec.formats.streaming import Delta, Stream, provider_error, text_deltas


class OllamaStream(Stream):
    changing_keys = ("created_at",)

    def __init__(self) -> None:
        self._reply: Json = {}
        self._rest: Json = {}
        self._text: list[str] = []
        self._thinking: list[str] = []
        self._calls: list[Any] = []
        self._images: list[Any] = []

    @property
    def has_ended(self) -> bool:
        return bool(self._reply.get("done"))

    def path_of_piece(self, event: Json) -> Path | None:
        given = without_blanks(get_as(event, "message", dict), ("role",))
        return ("message", *given) if given.keys() in ({"content"}, {"thinking"}) else None

    def feed(self, event: Node) -> list[Delta]:
        if event.has("error"):
            raise provider_error(NAME, event.value["error"])
        message = event.child("message", required=not event.has("done"))
        message.drop("role")
        self._thinking.append(message.optional("thinking", str) or "")
        self._text.append(message.optional("content", str) or "")
        self._images += message.optional("images", list) or ()
        deltas = text_deltas("thinking", self._thinking[-1]) + text_deltas("text", self._text[-1])
        for value in message.optional("tool_calls", list) or ():
            call = read_call(value, is_reply=True)
            arguments = call.get("raw_arguments") or call.get("arguments") or {}
            text = arguments if isinstance(arguments, str) else json_text(arguments)
            deltas.append(Delta("tool_call", text, len(self._calls), call["id"], call["name"]))
            self._calls.append(value)
        self._rest |= message.rest()
        self._reply |= event.rest()
        return deltas

    def message(self) -> Json:
        message = self._rest | {
            "content": "".join(self._text) or None,
            "thinking": "".join(self._thinking),
            "images": self._images,
            "tool_calls": self._calls,
        }
        return read_reply(Node(self._reply | {"message": message}))
