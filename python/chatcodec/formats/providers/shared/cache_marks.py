"""Cache marks: they cross between Anthropic and Bedrock, and stay within what each accepts.

Anthropic has a mark in a block, and Bedrock as a block after it. Gateways take Anthropic's
spelling in OpenAI chat. Both allow four, longer-lived first, and none on thinking or blank text.
"""

from typing import Any

from chatcodec.formats.interface import Json
from chatcodec.formats.providers.shared.surroundings import Surroundings
from chatcodec.formats.shared.nodes import noted
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.stored_dicts import FORM
from chatcodec.formats.shared.turns import Piece, Turn

_MOST = 4
_TYPES = {"anthropic": "ephemeral", "bedrock": "default"}


def lift_cache_marks(turns: list[Turn], format: str) -> None:
    """Give each mark, as `format` spells it, to the last piece so far that can bear one."""
    bearer: Piece | None = None
    for turn in turns:
        for piece in turn.pieces:
            for item in (*piece.content, piece):
                mark = _taken(item, format)
                if _can_bear(item, format):
                    bearer = item
                # Bedrock has no marks inside a result.
                marked = piece if item.in_result and format == "bedrock" else bearer
                if mark is not None and marked is not None:
                    marked.cache_mark = mark
        turn.pieces = [piece for piece in turn.pieces if _point_in(piece) is None]


def limit_cache_marks(
    prompt: list[Piece], pieces: list[Piece], around: Surroundings, output: Output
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
            piece.cache_mark = {"type": _TYPES[format]} | ({"ttl": "1h"} if is_long else {})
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
    """A cache point that Bedrock's reader found no block before."""
    if piece.kind != "raw" or piece.stored["provider"] != "bedrock":
        return None
    return noted(noted(piece.stored, "data", dict), "cachePoint", dict) or None


def _can_bear(piece: Piece, format: str) -> bool:
    if piece.kind == "raw":
        is_block = isinstance(piece.stored.get("data"), dict) and _point_in(piece) is None
        return is_block and piece.stored["provider"] == format
    if piece.kind == "text":
        return bool(piece.text.strip() or piece.form.get("is_separator"))
    return piece.kind != "thinking"


def _taken(piece: Piece, format: str) -> Json | None:
    """A piece's mark, which leaves the place where its reader kept it."""
    extensions = noted(piece.stored, "extensions", dict)
    block = noted(piece.stored, "data", dict) if piece.kind == "raw" else piece.wire
    point, control = piece.form.pop("cache_point", None), block.pop("cache_control", None)
    own: Any = point or control
    if format == "anthropic":
        other = noted(noted(noted(extensions, "bedrock", dict), FORM, dict), "cache_point", dict)
        other = other or _point_in(piece) or {}
    elif format == "bedrock":
        own = own if piece.kind != "raw" or piece.stored["provider"] == format else _as(format, own)
        own = own or _point_in(piece)
        other = noted(noted(extensions, "anthropic", dict), "cache_control", dict)
    else:
        other = {}
    return own if own and isinstance(own, dict) else _as(format, other)


def _as(format: str, mark: Any) -> Json | None:
    if not mark or not isinstance(mark, dict):
        return None
    return {"type": _TYPES[format]} | ({"ttl": mark["ttl"]} if mark.get("ttl") else {})
