"""Hashes of a conversation: one to find its repeats, and one of its question to split a set by."""

import json
import re
from hashlib import blake2b
from itertools import takewhile
from typing import Any

from chatcodec.codec.parameters import is_content
from chatcodec.conversion.steps.checks import defined_tools, weight
from chatcodec.declarations import FORMATS, LOGS
from chatcodec.history import MessageList
from chatcodec.message import Part, Text, ToolCall, ToolResult

# Agents put their context in tags before the question, and it is alike in many sessions.
_ENDS_IN_A_TAG = re.compile(r"</[\w -]{1,64}>\Z")


def fingerprint(conversation: MessageList) -> bytes:
    """Of what a model is trained on: not of ids, times, usage, signatures or a log's notes."""
    numbers: dict[str | None, int] = {}
    messages = [
        (it.role, it.name, weight(it), [_content(part, numbers) for part in it.parts])
        for it in conversation
    ]
    columns = {
        key: value
        for name, parameters in conversation.metadata.items()
        if name in FORMATS and name not in LOGS and isinstance(parameters, dict)
        for key, value in parameters.items()
        if key != "tools" and is_content(name, key)
    }
    return _hashed([messages, columns, defined_tools(conversation)])


def share_of_question(conversation: MessageList) -> float:
    """A number from 0 up to 1, which the opening question decides, whatever its case or spacing."""
    asked = [at for at, message in enumerate(conversation) if message.is_user][:1]
    opening = takewhile(lambda it: not it.is_assistant, conversation[asked[0] if asked else 0 :])
    parts = [part for message in opening if message.is_user for part in message.parts]
    texts = [" ".join(it.text.casefold().split()) for it in parts if isinstance(it, Text)]
    question = next(
        (text for text in texts if text and not _ENDS_IN_A_TAG.search(text[-80:])), None
    )
    hashed = _hashed(question or texts or [_content(part, {}) for part in parts])
    return int.from_bytes(hashed[:6]) / 2**48


def _content(part: Part, numbers: dict[str | None, int]) -> Any:
    members = {key: it for key, it in part._stored_object().items() if key != "extensions"}
    if isinstance(part, ToolCall | ToolResult):
        members["id"] = numbers.setdefault(part.id, len(numbers))
    if isinstance(part, ToolResult):
        members |= {"name": None, "content": [_content(it, numbers) for it in part.content or ()]}
    return members


def _hashed(value: Any) -> bytes:
    return blake2b(json.dumps(value, sort_keys=True).encode(), digest_size=16).digest()
