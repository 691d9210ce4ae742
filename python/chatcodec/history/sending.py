"""Decides which messages of a history go to a model. Rust counterpart: `history/sending.rs`."""

from collections.abc import Iterable, Iterator, Sequence

from chatcodec.message import Message, Text
from chatcodec.message.roles import CONTENT_ROLES, HIDDEN_ROLES

# `developer` is a newer name for the system role.
SYSTEM_ROLES = ("system", "developer")


def for_model(messages: Iterable[Message]) -> list[Message]:
    """No display roles or repeated instructions. An answer saved for display becomes a reply."""
    return [message for message in as_sent(list(messages)) if message is not None]


def as_sent(messages: Sequence[Message]) -> list[Message | None]:
    """Each message as a model gets it, or `None` if it is left out, so that indexes still match."""
    sent: list[Message | None] = []
    replies: list[Message] = []
    displayed: list[int] = []

    def end_reply() -> None:
        if displayed:
            for index in _unrepeated(messages, displayed, replies):
                sent[index] = messages[index].replace(role="assistant")
            displayed.clear()
        replies.clear()

    repeats = repeated_instructions(messages)
    for index, message in enumerate(messages):
        role = message.role
        is_hidden = role in HIDDEN_ROLES
        sent.append(None if is_hidden or index in repeats else message)
        if index in repeats:
            continue
        if role == "assistant":
            replies.append(message)
        elif role in CONTENT_ROLES:
            displayed.append(index)
        elif not is_hidden or role == "user-sent":
            end_reply()
    end_reply()
    return sent


def repeated_instructions(messages: Sequence[Message]) -> set[int]:
    """Where an `is_instructions` message has the role and the texts of the last one before it."""
    repeats = set()
    standing: tuple[str, ...] | None = None
    for index, message in enumerate(messages):
        if not message.is_instructions or message.role in HIDDEN_ROLES:
            continue
        parts = message.parts
        texts = [part.text for part in parts if isinstance(part, Text)]
        current = (message.role, *texts) if len(texts) == len(parts) else None
        if current is not None and current == standing:
            repeats.add(index)
        standing = current
    return repeats


def _unrepeated(
    messages: Sequence[Message], displayed: list[int], replies: list[Message]
) -> Iterator[int]:
    """The displayed answers that the replies of the same turn do not hold too."""
    texts = [_without_spaces(reply.text) for reply in replies]
    whole, current, position = set(texts), "".join(texts), 0
    for index in displayed:
        text = _without_spaces(messages[index].text)
        # Streaming may cut an answer into several messages, or show only its start or its end.
        continues = current.startswith(text, position)
        if continues:
            position += len(text)
        repeats = continues or text in whole or current.endswith(text)
        if not repeats or _has_more_than_text(messages[index]):
            yield index


def _without_spaces(text: str) -> str:
    return "".join(text.split())


def _has_more_than_text(message: Message) -> bool:
    return message.is_tool_call or message.has_image_url or message.has_file
