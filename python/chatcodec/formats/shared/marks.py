"""One pass over a document that notes the keys and types in it, for the formats to score."""

from typing import Any

# Where the formats keep their messages. The first of these that an object has is its list.
LIST_KEYS = ("messages", "contents", "conversations", "input")

_CHAT_KEYS = (
    *("max_completion_tokens", "response_format", "stream_options", "reasoning_effort", "n"),
    *("frequency_penalty", "presence_penalty", "logit_bias", "parallel_tool_calls", "functions"),
    *("modalities", "prediction", "web_search_options", "prompt_cache_key", "safety_identifier"),
)
_STORED_PART_TYPES = frozenset(("tool_call", "raw", "audio", "video"))


class Marks:
    """What a document holds. Every message is looked at, since a telling key may come late."""

    def __init__(self, value: Any) -> None:
        self.value = value
        is_object = isinstance(value, dict)
        # The key that holds the messages, or None for a bare list, one message or a reply.
        self.list_key = list_key_of(value) if is_object else None
        # The keys of the document itself, if it is an object.
        self.keys: frozenset[str] = frozenset(value if is_object else ())
        listed = value if self.list_key is None else value[self.list_key]
        # The objects in the list. An object with no list counts as one message.
        items = listed if isinstance(listed, list) else [listed]
        self.messages: list[dict[str, Any]] = [item for item in items if type(item) is dict]
        self.message_keys: set[str] = set().union(*self.messages)
        # The values of the messages' `type` keys.
        self.message_types = _strings(self.messages, "type") if self.has("type") else set()

        contents = [message.get("content") for message in self.messages]
        entries = [entry for content in contents if type(content) is list for entry in content]
        # The objects in the messages' `content` arrays, their keys and their `type` values.
        self.parts: list[dict[str, Any]] = [entry for entry in entries if type(entry) is dict]
        self.part_keys: set[str] = set().union(*self.parts)
        self.part_types = _strings(self.parts, "type")
        self._has_bare_text = any(type(entry) is str for entry in entries)

    def has(self, *keys: str) -> bool:
        """Whether any message has any of these keys."""
        return not self.message_keys.isdisjoint(keys)

    def has_part(self, *types: str) -> bool:
        return not self.part_types.isdisjoint(types)

    def has_part_key(self, *keys: str) -> bool:
        return not self.part_keys.isdisjoint(keys)

    @property
    def roles(self) -> set[str]:
        return _strings(self.messages, "role")

    @property
    def functions(self) -> list[dict[str, Any]]:
        """The `function` objects in the messages' `tool_calls`."""
        return [
            call["function"]
            for message in (self.messages if self.has("tool_calls") else ())
            if type(calls := message.get("tool_calls")) is list
            for call in calls
            if type(call) is dict and type(call.get("function")) is dict
        ]

    def has_beside(self, *keys: str) -> bool:
        """Whether the document is a request with any of these keys."""
        return "role" not in self.keys and not self.keys.isdisjoint(keys)

    def beside(self, key: str) -> Any:
        return self.value[key] if self.has_beside(key) else None

    @property
    def has_chat_marks(self) -> bool:
        """Whether something is OpenAI chat's alone, which outweighs what gateways borrow."""
        return self.has_beside(*_CHAT_KEYS) or self.has_part_key("prompt_cache_breakpoint")

    @property
    def has_stored_marks(self) -> bool:
        """Whether something is spelled as in the stored format, and in no provider's."""
        if self.has_part(*_STORED_PART_TYPES) or (
            self._has_bare_text and not self.has_part("image_url")
        ):
            return True
        if self.has("extensions") and self.has("id"):
            return True
        if self.has("tools") and any(
            message.get("tools") and message.get("role") == "assistant" and "type" not in message
            for message in self.messages
        ):
            return True
        return any(
            part.get("type") in ("tool_result", "image", "document")
            and part.keys().isdisjoint(("tool_use_id", "source"))
            for part in self.parts
        )


def list_key_of(value: dict[str, Any]) -> str | None:
    if "role" in value:
        return None
    return next((key for key in LIST_KEYS if isinstance(value.get(key), list)), None)


def _strings(objects: list[dict[str, Any]], key: str) -> set[str]:
    return {value for item in objects if type(value := item.get(key)) is str}
