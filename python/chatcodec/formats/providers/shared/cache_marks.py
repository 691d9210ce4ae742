"""Cache marks: they are translated between providers, and kept within what each accepts.

A mark is either a key of a block, or a block of its own after it, as the declaration's `cache`
says. A request may have four, the longer-lived first, and none on thinking or blank text.
"""

from typing import Any

from chatcodec._json import value_at
from chatcodec.declarations import DECLARATIONS
from chatcodec.declarations.fields import Cache
from chatcodec.formats.interface import Json
from chatcodec.formats.providers.shared.surroundings import Surroundings
from chatcodec.formats.shared.nodes import noted
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.stored_dicts import FORM
from chatcodec.formats.shared.turns import Piece, Turn

_MOST = 4
# The providers whose marks the others take too.
_TRANSLATED = {it.name: it.cache for it in DECLARATIONS.values() if it.cache and it.cache.type}


def lift_cache_marks(turns: list[Turn], format: str, cache: Cache) -> None:
    """Give each mark, as `format` spells it, to the last piece so far that can bear one."""
    bearer: Piece | None = None
    for turn in turns:
        for piece in turn.pieces:
            for item in (*piece.content, piece):
                mark = _taken(item, format, cache)
                if _can_bear(item, format):
                    bearer = item
                # A mark that is a block cannot stand inside a result.
                marked = piece if item.in_result and cache.is_block else bearer
                if mark is not None and marked is not None:
                    marked.cache_mark = mark
        turn.pieces = [piece for piece in turn.pieces if _point_in(piece) is None]


def limit_cache_marks(
    prompt: list[Piece], pieces: list[Piece], cache: Cache, around: Surroundings, output: Output
) -> None:
    """`pieces` begins with `prompt`. The last marks stay, since each covers all before it."""
    format = output.format
    added: list[Piece] = []
    for run in (prompt, pieces[len(prompt) :]) if around.adds_cache_marks else ():
        if end := next((piece for piece in reversed(run) if _can_bear(piece, format)), None):
            added.append(end)
    marked = [
        item
        for piece in pieces
        for item in (*piece.content, piece)
        if item.cache_mark or item in added
    ]
    room = max(_MOST - around.cache_marks, 0) if output.is_whole else len(marked)
    by_worth = [piece for piece in marked if piece not in added] + added
    excess = len(marked) - room if output.server.has_cache_marks else len(marked)
    for piece in by_worth[: max(excess, 0)]:
        piece.cache_mark = None
        if piece in added:
            added.remove(piece)
        if output.server.has_cache_marks and not around.adds_cache_marks:
            output.lose(f"more than {_MOST} cache marks", "$")
    precedes_long = False
    for piece in reversed(marked):
        if piece in added and not piece.cache_mark:
            is_long = precedes_long and not around.has_short_mark
            piece.cache_mark = {"type": cache.type} | ({"ttl": "1h"} if is_long else {})
        precedes_long |= (piece.cache_mark or {}).get("ttl") == "1h"
    # Lines are a log, whose marks are put in order when it is sent.
    follows_short = around.has_short_mark
    for piece in marked if output.is_whole else ():
        if (mark := piece.cache_mark) is None:
            continue
        if follows_short and mark.get("ttl") == "1h":
            del mark["ttl"]
            output.lose("a one-hour cache mark after a shorter one: shortened", piece.index)
        follows_short |= mark.get("ttl") != "1h"


def _point_in(piece: Piece) -> Json | None:
    """A mark that is a raw block, since its reader found no block before it."""
    cache = _TRANSLATED.get(piece.stored["provider"]) if piece.kind == "raw" else None
    if cache is None or not cache.is_block:
        return None
    return noted(noted(piece.stored, "data", dict), cache.key, dict) or None


def _can_bear(piece: Piece, format: str) -> bool:
    if piece.kind == "raw":
        is_block = isinstance(piece.stored.get("data"), dict) and _point_in(piece) is None
        return is_block and piece.stored["provider"] == format
    if piece.kind == "text":
        return bool(piece.text.strip() or piece.form.get("is_separator"))
    return piece.kind != "thinking"


def _taken(piece: Piece, format: str, cache: Cache) -> Json | None:
    """A piece's mark, which leaves the place where its reader kept it."""
    block = noted(piece.stored, "data", dict) if piece.kind == "raw" else piece.wire
    point, control = piece.form.pop("cache_point", None), block.pop("cache_control", None)
    own: Any = point or control
    if cache.is_block:
        is_foreign = piece.kind == "raw" and piece.stored["provider"] != format
        own = (_translated(own, cache) if is_foreign else own) or _point_in(piece)
    if own and isinstance(own, dict):
        return own
    for source, theirs in _TRANSLATED.items() if cache.type else ():
        path = (source, FORM, "cache_point") if theirs.is_block else (source, theirs.key)
        if source != format and (
            mark := _translated(value_at(piece.stored.get("extensions"), path), cache)
        ):
            return mark
    return _translated(_point_in(piece), cache) if cache.type else None


def _translated(mark: Any, cache: Cache) -> Json | None:
    if not mark or not isinstance(mark, dict):
        return None
    return {"type": cache.type} | ({"ttl": mark["ttl"]} if mark.get("ttl") else {})
