"""The members of a rollout's lines that the reader uses."""

from typing import NamedTuple

from chatcodec._backend import current_backend
from chatcodec.formats.logs.shared.columns import Column

ITEM = b'"response_item"'
SESSION = b'"session_meta"'
# What Codex adds to an item for its own backend.
PRIVATE_KEY = "internal_chat_message_metadata_passthrough"


class Lines(NamedTuple):
    type: Column
    timestamp: Column
    stray_role: Column
    payload: Column
    kind: Column
    role: Column
    private: Column
    model: Column
    total: Column
    last: Column
    turn: Column


_OUTER = ("type", "timestamp", "role")
_INNER = (
    *("type", "role", PRIVATE_KEY, "model"),
    *("info.total_token_usage", "info.last_token_usage", "turn_id"),
)


def lines_of(data: bytes) -> Lines | None:
    paths = (*_OUTER, "payload", *(f"payload.{path}" for path in _INNER))
    if (columns := current_backend.split_columns(data, paths)) is None:
        return None
    lines = Lines(*columns)
    is_early = lines.type[:1] == lines.stray_role[:1] == [None] and not any(lines.payload)
    return _of_early_rollout(data) if is_early else lines


def _of_early_rollout(data: bytes) -> Lines:
    """The first versions wrote a header and then bare items, with no time of their own."""
    lines = Lines(*current_backend.split_columns(data, (*_OUTER, "", *_INNER)) or ())
    has_header = not lines.kind[0] and lines.timestamp[0]
    types: Column = [
        ITEM if kind or role else None for kind, role in zip(lines.kind, lines.role, strict=True)
    ]
    types[0] = SESSION if has_header else types[0]
    count = len(types)
    return lines._replace(type=types, timestamp=lines.timestamp[:1] * count, stray_role=[])
