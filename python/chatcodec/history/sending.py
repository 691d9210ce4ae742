"""Which messages of a history go to a model."""

from collections.abc import Iterable, Iterator, Sequence

from chatcodec.message import Message
from chatcodec.message.roles import CONTENT_ROLES, HIDDEN_ROLES
from chatcodec.message.values import wrong_type


def for_model(messages: Iterable[Message]) -> list[Message]:
    """The messages without display roles. An answer saved only for display becomes a reply."""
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

    for index, message in enumerate(messages):
        try:
            role = message.role
        except AttributeError:
            error = wrong_type("a Message", message, f"$[{index}]")
            raise error._advise("read a provider's data with chatcodec.parse()") from None
        is_hidden = role in HIDDEN_ROLES
        sent.append(None if is_hidden else message)
        if role == "assistant":
            replies.append(message)
        elif role in CONTENT_ROLES:
            displayed.append(index)
        elif not is_hidden or role == "user-sent":
            end_reply()
    end_reply()
    return sent


def _unrepeated(
    messages: Sequence[Message], displayed: list[int], replies: list[Message]
) -> Iterator[int]:
    """The displayed answers that the replies of the same turn do not hold too."""
    texts = [_without_spaces(reply.text) for reply in replies]
    whole, said, position = set(texts), "".join(texts), 0
    for index in displayed:
        text = _without_spaces(messages[index].text)
        # Streaming may cut an answer into several messages, or show only its start or its end.
        continues = said.startswith(text, position)
        if continues:
            position += len(text)
        repeats = continues or text in whole or said.endswith(text)
        if not repeats or _has_more_than_text(messages[index]):
            yield index


def _without_spaces(text: str) -> str:
    return "".join(text.split())


def _has_more_than_text(message: Message) -> bool:
    return message.is_tool_call or message.has_image_url or message.has_file
