"""Leaves the ids and times that an application put on its messages out of a request.

Providers refuse keys that they do not know. Rust counterpart: `formats/plan/bookkeeping.rs`.
"""

from chatcodec.declarations.fields import Keys
from chatcodec.formats.interface import Json
from chatcodec.formats.shared.nodes import get_as
from chatcodec.formats.shared.turns import Turn

_TIMES = ("timestamp", "created_at", "createdAt", "updated_at", "updatedAt")


def drop_bookkeeping(turns: list[Turn], item_ids: Keys) -> None:
    """`item_ids` has the starts of the provider's own ids, which stay."""
    prefixes = tuple(item_ids)

    def sent(members: Json) -> Json:
        is_providers = get_as(members, "id", str).startswith(prefixes)
        dropped = _TIMES if is_providers else (*_TIMES, "id")
        return {key: value for key, value in members.items() if key not in dropped}

    for turn in turns:
        turn.extra = sent(turn.extra)
        for part in turn.parts:
            # These hold the keys of a message or an item of their own.
            if part.kind in ("tool_call", "tool_result"):
                part.extra = sent(part.extra)
            elif prefixes and (item := get_as(part.hints, "item", dict)):
                part.hints = part.hints | {"item": sent(item)}
