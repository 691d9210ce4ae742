"""Tells a fork's own replies from those that it repeats of its parent, in any order of files.

A fork logs its parent's lines again under the time of the fork, and may leave out their items. So
its replies are held back until every file has been read, and the oldest copy of each counts.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from chatcodec._json import first_text
from chatcodec.history.billing import BILLING
from chatcodec.message import Message, ToolCall

# How many characters of a log message's id do not depend on its time.
ID_ENDING = 21


class _Held(NamedTuple):
    """A reply with only its calls' names, and its request's key if the parent made it."""

    reply: Message
    parents_key: int
    group: tuple[str, ...]


class Forks:
    def __init__(self) -> None:
        self._session: str | None = None
        self._parent: str | None = None
        # Hashes of each request's session, prompt and counts.
        self._requests: set[int] = set()
        self._held: dict[int, _Held] = {}

    @property
    def has_session(self) -> bool:
        """Whether the open log is one that may be a fork, or have one."""
        return self._session is not None

    def open(self, metadata: Mapping[str, Any]) -> None:
        """Begin the log that has this metadata."""
        self._session = self._parent = None
        for name, about in metadata.items():
            if (declared := BILLING.get(name)) and declared.session_id:
                self._session = first_text(about, (declared.session_id,))
                self._parent = first_text(about, declared.parent_ids)

    def without_held(
        self, messages: list[Message], new: list[Message], group: tuple[str, ...]
    ) -> list[Message]:
        """Of the `new` ones among a log's `messages`, those that can be counted now."""
        if self._session is None:
            return new
        session, requests, prompt = self._session, self._requests, None
        is_fork = self._parent not in (None, session)
        is_new = set(map(id, new)) if is_fork or self._held else None
        counted_now = []
        for message in messages:
            if (usage := message.usage) is not None:
                counts = usage.input_tokens, usage.cache_read_tokens, usage.output_tokens
                requests.add(hash((session, prompt, counts)))
                requests.add(hash((session, None, counts)))
            elif message.role == "user":
                prompt = message.text
            if is_new is None:
                continue
            if usage is None:
                counted_now += [message] if id(message) in is_new else []
                continue
            key = hash((message.id[-ID_ENDING:], usage.input_tokens))
            held = self._held.get(key)
            if not is_fork:
                if self._held.pop(key, None) or id(message) in is_new:
                    counted_now.append(message)
            elif id(message) in is_new or (held and message.id < held.reply.id):
                calls = [ToolCall(call.id, call.name) for call in message.tool_calls]
                bare = message.replace(parts=calls, annotations=None)
                self._held[key] = _Held(bare, hash((self._parent, prompt, counts)), group)
        return new if is_new is None else counted_now

    def own_replies(self) -> dict[tuple[str, ...], list[Message]]:
        """Give up the held replies that no parent has, by the group that each came with."""
        held, self._held = self._held.values(), {}
        own: dict[tuple[str, ...], list[Message]] = {}
        for reply, key, group in held:
            if key not in self._requests:
                own.setdefault(group, []).append(reply)
        return own
