"""Makes call ids and tool names legal for a provider. A history always gets the same ones."""

import re
from collections import Counter
from collections.abc import Iterable
from hashlib import sha256

from chatcodec.declarations.fields import CallIds, Names, Server
from chatcodec.formats.shared.turns import Turn, TurnPart

# Nine letters and digits suit even the strictest servers.
_DIGEST_LENGTH = 9
_NINE = re.compile(r"[a-zA-Z0-9]{9}")


def assign_ids(turns: list[Turn], rules: CallIds, server: Server) -> None:
    """Set each call's and result's `id`. None depends on later messages, so caches stay valid."""
    taken: set[str] = set()
    attempts: Counter[str] = Counter()
    previous_role = None
    for turn in turns:
        if rules.may_recur and turn.role == "assistant" != previous_role:
            taken.clear()
        previous_role = turn.role
        for part in turn.parts:
            if part.kind == "tool_call" and (part.id or rules.is_required):
                part.id = _unused(part, rules, taken, attempts)
            elif part.kind == "tool_result" and (part.id or rules.is_required):
                paired = part.call.id if part.call else None
                part.id = paired or legal_id(
                    part.id or digest(f"result {part.index}"), rules.limits
                )

    for part in (part for turn in turns for part in turn.parts) if server.call_ids != "any" else ():
        if server.call_ids == "none":
            part.id = None
        elif part.id and not _NINE.fullmatch(part.id):
            part.id = digest(part.id)


def _unused(call: TurnPart, rules: CallIds, taken: set[str], attempts: Counter[str]) -> str:
    given = call.id or ""
    chosen = legal_id(given, rules.limits)
    while not chosen or chosen in taken:
        attempts[given] += 1
        chosen = _with_digest(given, f"{given} {attempts[given]}", rules.limits)
    taken.add(chosen)
    return chosen


def legal_id(given: str, limits: Names) -> str:
    return given if legal_name(given, limits) == given else _with_digest(given, given, limits)


def legal_name(name: str, limits: Names) -> str:
    """The name cut to length, with `_` for each character that it may not have."""
    if limits.punctuation is not None:
        name = re.sub(f"[^a-zA-Z0-9{re.escape(limits.punctuation)}]", "_", name)
    return name[: limits.longest]


def renamings(names: Iterable[str], limits: Names) -> dict[str, str]:
    """A legal name for each tool whose name is not. Two tools never get the same one."""
    legal = {name: legal_name(name, limits) for name in names}
    taken = {name for name, new in legal.items() if name == new}
    renamed = {}
    for name, new in legal.items():
        if name != new:
            renamed[name] = _with_digest(name, name, limits) if new in taken else new
            taken.add(renamed[name])
    return renamed


def _with_digest(given: str, seed: str, limits: Names) -> str:
    stem = legal_name(given, limits)[: limits.longest and limits.longest - _DIGEST_LENGTH - 1]
    return f"{stem}_{digest(seed)}" if stem else digest(seed)


def digest(seed: str) -> str:
    return sha256(seed.encode()).hexdigest()[:_DIGEST_LENGTH]
