"""Call ids that a provider accepts. The same history always gets the same ones."""

import re
from collections import Counter
from hashlib import sha256

from chatcodec.formats.providers.shared.rules import IdRules
from chatcodec.formats.servers import Server
from chatcodec.formats.shared.turns import Piece, Turn

# Nine letters and digits also suit the strictest servers that imitate OpenAI's.
_DIGEST_LENGTH = 9
_NINE = re.compile(r"[a-zA-Z0-9]{9}")


def assign_ids(turns: list[Turn], rules: IdRules, server: Server) -> None:
    """Set each call's and result's `id`. None depends on a later message, which keeps caches."""
    taken: set[str] = set()
    attempts: Counter[str] = Counter()
    previous_role = None
    for turn in turns:
        if rules.may_recur and turn.role == "assistant" != previous_role:
            taken.clear()
        previous_role = turn.role
        for piece in turn.pieces:
            if piece.kind == "tool_call" and (piece.id or rules.required):
                piece.id = _unused(piece, rules, taken, attempts)
            elif piece.kind == "tool_result" and (piece.id or rules.required):
                paired = piece.call.id if piece.call else None
                piece.id = paired or _legal(piece.id or digest(f"result {piece.index}"), rules)

    for piece in (
        (piece for turn in turns for piece in turn.pieces) if server.call_ids != "any" else ()
    ):
        if server.call_ids == "none":
            piece.id = None
        elif piece.id and not _NINE.fullmatch(piece.id):
            piece.id = digest(piece.id)


def _unused(call: Piece, rules: IdRules, taken: set[str], attempts: Counter[str]) -> str:
    given = call.id or ""
    chosen = _legal(given, rules)
    while not chosen or chosen in taken:
        attempts[given] += 1
        chosen = _with_digest(given, f"{given} {attempts[given]}", rules)
    taken.add(chosen)
    return chosen


def _legal(given: str, rules: IdRules) -> str:
    is_long = rules.longest is not None and len(given) > rules.longest
    if is_long or (rules.illegal is not None and rules.illegal.search(given)):
        return _with_digest(given, given, rules)
    return given


def _with_digest(given: str, seed: str, rules: IdRules) -> str:
    stem = given if rules.illegal is None else rules.illegal.sub("_", given)
    if rules.longest is not None:
        stem = stem[: rules.longest - _DIGEST_LENGTH - 1]
    return f"{stem}_{digest(seed)}" if stem else digest(seed)


def digest(seed: str) -> str:
    return sha256(seed.encode()).hexdigest()[:_DIGEST_LENGTH]
