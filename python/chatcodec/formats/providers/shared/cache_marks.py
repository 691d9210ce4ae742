"""Translates prompt cache marks between providers, and keeps them within the providers' limits.

A mark ends a prefix of the request that the provider should cache. It is either a key of a block
(`cache_control`) or a block of its own after it, as `Cache.is_block` says. A request may have four
marks, those with `"ttl": "1h"` first, and none on thinking or blank text.

`lift_cache_marks` runs at the start of planning, and `limit_cache_marks` at the end.
Rust counterpart: `formats/plan/cache_marks.rs`.
"""

from typing import Any

from chatcodec._json import value_at
from chatcodec.declarations import DECLARATIONS
from chatcodec.declarations.fields import Cache
from chatcodec.formats.interface import Json
from chatcodec.formats.providers.shared.parameters import RequestParameters, ends_in_long_mark
from chatcodec.formats.shared.nodes import get_as
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.stored_dicts import HINTS
from chatcodec.formats.shared.turns import Turn, TurnPart

_MAX_MARKS = 4
# From a mark, a provider looks at this many blocks for a prefix that it has cached.
_LOOKBACK = 20
# The providers whose marks are translated for the others, and how each writes them.
_TRANSLATED = {it.name: it.cache for it in DECLARATIONS.values() if it.cache and it.cache.type}


def lift_cache_marks(turns: list[Turn], format: str, cache: Cache) -> None:
    """Move marks from where readers stored them to `TurnPart.cache_mark`, in `format`'s form.

    A mark on a part that cannot carry one moves back to the nearest part that can.
    """
    carrier: TurnPart | None = None
    for turn in turns:
        for part in turn.parts:
            for item in (*part.content, part):
                mark = _take_mark(item, format, cache)
                if _can_carry_mark(item, format):
                    carrier = item
                # A mark that is a block cannot be inside a result, so it goes on the result.
                marked = part if item.in_result and cache.is_block else carrier
                if mark is not None and marked is not None:
                    marked.cache_mark = mark
        turn.parts = [part for part in turn.parts if _cache_point_in(part) is None]


def limit_cache_marks(
    prompt: list[TurnPart],
    turns: list[Turn],
    cache: Cache,
    parameters: RequestParameters,
    output: Output,
) -> None:
    """Add the marks that the caller asked for, drop those over the limit, and order the TTLs.

    New marks go at the ends of the system prompt and of the turns, and where the last request
    ended if that is too far back. The earliest old marks are dropped first, since a mark covers
    all before it.
    """
    format = output.format
    added: list[TurnPart] = []
    spoken = [part for turn in turns for part in turn.parts]
    parts = prompt + spoken
    for run in (_before_wide_step(turns), prompt, spoken) if parameters.adds_cache_marks else ():
        if end := next((part for part in reversed(run) if _can_carry_mark(part, format)), None):
            added.append(end)
    marked = [
        item for part in parts for item in (*part.content, part) if item.cache_mark or item in added
    ]
    room = max(_MAX_MARKS - parameters.cache_marks, 0) if output.is_whole else len(marked)
    drop_order = [part for part in marked if part not in added] + added
    excess = len(marked) - room if output.server.has_cache_marks else len(marked)
    for part in drop_order[: max(excess, 0)]:
        part.cache_mark = None
        if part in added:
            added.remove(part)
        # Dropping is no loss on a server without marks, or when we manage them for the caller.
        if output.server.has_cache_marks and not parameters.adds_cache_marks:
            output.lose(f"more than {_MAX_MARKS} cache marks", "$")
    # A new mark before a one-hour mark lasts an hour too, so that the later one stays valid.
    precedes_long = ends_in_long_mark(output)
    for part in reversed(marked):
        if part in added and not part.cache_mark:
            is_long = precedes_long and not parameters.has_short_mark
            part.cache_mark = {"type": cache.type} | ({"ttl": "1h"} if is_long else {})
        precedes_long |= (part.cache_mark or {}).get("ttl") == "1h"
    # One-hour marks must come first. JSON Lines are no request yet, so they are left as they are.
    follows_short = parameters.has_short_mark
    for part in marked if output.is_whole else ():
        if (mark := part.cache_mark) is None:
            continue
        if follows_short and mark.get("ttl") == "1h":
            del mark["ttl"]
            output.lose("a one-hour cache mark after a shorter one: shortened", part.index)
        follows_short |= mark.get("ttl") != "1h"
    if follows_short and ends_in_long_mark(output):
        del output.parameters["cache_control"]["ttl"]
        output.lose("a one-hour cache mark after a shorter one: shortened", "$.cache_control")


def _before_wide_step(turns: list[Turn]) -> list[TurnPart]:
    """The parts before the last reply, if a mark at the end could not find their cache entry."""
    start = max((at for at, turn in enumerate(turns) if turn.role == "assistant"), default=0)
    is_wide = sum(len(turn.parts) for turn in turns[start:]) >= _LOOKBACK
    return [part for turn in turns[:start] for part in turn.parts] if is_wide else []


def _cache_point_in(part: TurnPart) -> Json | None:
    """The mark in a raw part that is only a mark, since its reader found no block to put it on."""
    cache = _TRANSLATED.get(part.stored["provider"]) if part.kind == "raw" else None
    if cache is None or not cache.is_block:
        return None
    return get_as(get_as(part.stored, "data", dict), cache.key, dict) or None


def _can_carry_mark(part: TurnPart, format: str) -> bool:
    """Whether the part is written as a block that takes a mark."""
    if part.kind == "raw":
        is_block = isinstance(part.stored.get("data"), dict) and _cache_point_in(part) is None
        return is_block and part.stored["provider"] == format
    if part.kind == "text":
        return bool(part.text.strip() or part.hints.get("is_separator"))
    return part.kind != "thinking"


def _take_mark(part: TurnPart, format: str, cache: Cache) -> Json | None:
    """Remove the part's own mark and return it, or else translate another provider's."""
    block = get_as(part.stored, "data", dict) if part.kind == "raw" else part.extra
    # Readers keep a mark that was a block in the hints, and one that was a key where it was.
    point, control = part.hints.pop("cache_point", None), block.pop("cache_control", None)
    own: Any = point or control
    if cache.is_block:
        is_foreign = part.kind == "raw" and part.stored["provider"] != format
        own = (_translated(own, cache) if is_foreign else own) or _cache_point_in(part)
    if own and isinstance(own, dict):
        return own
    for source, theirs in _TRANSLATED.items() if cache.type else ():
        path = (source, HINTS, "cache_point") if theirs.is_block else (source, theirs.key)
        if source != format and (
            mark := _translated(value_at(part.stored.get("extensions"), path), cache)
        ):
            return mark
    return _translated(_cache_point_in(part), cache) if cache.type else None


def _translated(mark: Any, cache: Cache) -> Json | None:
    """Any provider's mark in the target's form. Only its `ttl` carries over."""
    if not mark or not isinstance(mark, dict):
        return None
    return {"type": cache.type} | ({"ttl": mark["ttl"]} if mark.get("ttl") else {})
