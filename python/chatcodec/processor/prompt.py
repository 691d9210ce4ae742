"""Fills in templates, and puts them around a history."""

import logging
import re
from collections.abc import Iterable, Mapping
from typing import Any

from chatcodec.codec.parse import parse
from chatcodec.history import MessageList
from chatcodec.history.items import MessageLike
from chatcodec.message import SystemMessage, UserMessage
from chatcodec.message.parts import Content, parts_of

_log = logging.getLogger("chatcodec.processor")

# `{{{name}}}` is refused as ambiguous: it is Mustache for a bare value, or a value in braces.
_TOKEN = re.compile(
    r"(?P<ambiguous>\{\{\{[^{}]*\}\}\})|(?P<escaped>\{\{|\}\})|\{(?P<key>[^{}]*)\}|[{}]"
)
_ESCAPE_ADVICE = "write {{ and }} for literal braces"


class PromptBuilder:
    """A system and a user template with `{name}` placeholders. `{{` and `}}` are literal braces."""

    def __init__(
        self,
        system_template: str = "",
        user_template: str = "",
        key_defaults: Mapping[str, Any] | None = None,
    ) -> None:
        self.system_template = _checked(system_template, "system_template")
        self.user_template = _checked(user_template, "user_template")
        self.key_defaults = dict(key_defaults or {})
        if not system_template and not user_template:
            raise ValueError("expected a system_template or a user_template, found both empty")

    @property
    def prompt_key_set(self) -> set[str]:
        """The placeholders of both templates."""
        return {
            token["key"]
            for template in (self.system_template, self.user_template)
            for token in _TOKEN.finditer(template)
            if token["key"] is not None
        }

    def format(
        self,
        /,
        history: Iterable[MessageLike] | None = None,
        extra_contents: Content = None,
        **kwargs: Any,
    ) -> MessageList:
        """The system message, the history, then the user message, which ends in `extra_contents`.

        A system message in the history takes the place of the template's.
        """
        values = self._values(kwargs)
        messages = copy_history(history)
        if self.system_template:
            _add_system(messages, _fill(self.system_template, values, "system_template"))
        contents: list[Content] = list(parts_of(extra_contents, "$.extra_contents"))
        if self.user_template:
            contents.insert(0, _fill(self.user_template, values, "user_template"))
        if contents:
            messages.append(UserMessage(contents))
        return messages

    def _values(self, given: Mapping[str, Any]) -> dict[str, str]:
        keys = self.prompt_key_set
        values = {**self.key_defaults, **given}
        if missing := keys - values.keys():
            advice = "" if all(map(str.isidentifier, missing)) else f"; {_ESCAPE_ADVICE}"
            raise ValueError(f"missing keys for the prompt templates: {_listed(missing)}{advice}")
        if surplus := given.keys() - keys:
            _log.warning("ignoring keys that are in no prompt template: %s", _listed(surplus))
        return {key: str(values[key]) for key in keys}


def copy_history(history: Iterable[Any] | None) -> MessageList:
    """A list of our own. Anything but messages is read as `parse` reads it."""
    if isinstance(history, str | bytes):
        raise TypeError(f"expected messages as the history, found {type(history).__name__}")
    if isinstance(history, Mapping):
        return parse(history)
    return MessageList(() if history is None else history)


def _add_system(messages: MessageList, text: str) -> None:
    # A summary of earlier turns is no set of instructions, whatever its role.
    present = [message for message in messages if message.is_system and not message.is_compaction]
    if not present:
        messages.insert(0, SystemMessage(text))
    elif all(message.text != text for message in present):
        _log.warning("the history has its own system message, so system_template is not sent")


def _fill(template: str, values: Mapping[str, str], name: str) -> str:
    def replacement(token: re.Match[str]) -> str:
        if token["escaped"]:
            return token[0][0]
        if token["key"] is not None:
            return values[token["key"]]
        place = f"at character {token.start()} of {name}"
        if token["ambiguous"]:
            raise ValueError(f"ambiguous triple braces {place}; write {{{{ {{name}} }}}}")
        raise ValueError(f"stray {token[0]!r} {place}; {_ESCAPE_ADVICE}")

    return _TOKEN.sub(replacement, template)


def _checked(template: object, name: str) -> str:
    if not isinstance(template, str):
        raise TypeError(f"expected a string as {name}, found {type(template).__name__}")
    return template


def _listed(keys: Iterable[str]) -> str:
    return ", ".join(map(repr, sorted(keys)))
