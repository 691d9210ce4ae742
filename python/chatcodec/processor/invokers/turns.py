"""Finds the current turn, and drops signed thinking that a provider refuses as stale."""

import re
from collections.abc import Sequence

from chatcodec.message import Message, Thinking

# Anthropic binds thinking to all that precedes it, and OpenAI to the organisation that asked
# (https://github.com/openai/codex/issues/8145). Only the server can tell what has gone stale.
_STALE = re.compile(
    r"Invalid `signature` in `thinking`|Invalid `data` in `redacted_thinking`"
    r"|bound to a different conversation"
    r"|invalid_encrypted_content|encrypted content .* could not be verified"
)


def start_of_turn(messages: Sequence[Message]) -> int:
    """Where the replies and results that follow the user's last message begin."""
    return next((at for at in range(len(messages), 0, -1) if messages[at - 1].is_user), 0)


def is_about_stale_thinking(error: Exception) -> bool:
    return _STALE.search(str(error)) is not None


def with_less_thinking(messages: Sequence[Message]) -> list[Message] | None:
    """The messages without the earlier turns' thinking, else without any. `None` if there is none.

    The open turn's is kept at first: it was signed after the earlier thinking had been left out.
    """
    for end in (start_of_turn(messages), len(messages)):
        if any(isinstance(part, Thinking) for message in messages[:end] for part in message.parts):
            return [*map(_without_thinking, messages[:end]), *messages[end:]]
    return None


def _without_thinking(message: Message) -> Message:
    return message.replace(parts=[p for p in message.parts if not isinstance(p, Thinking)])
