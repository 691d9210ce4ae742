"""Makes call ids legal for a provider. A history always gets the same ones."""

import re
from collections import Counter

from chatcodec.declarations.fields import CallIds, Names, Server
from chatcodec.declarations.names import digest, legal_name, with_digest
from chatcodec.formats.shared.tool_payloads import fingerprint
from chatcodec.formats.shared.turns import Turn

_NINE = re.compile(r"[a-zA-Z0-9]{9}")


def assign_ids(turns: list[Turn], rules: CallIds, server: Server) -> None:
    """Set each call's and result's `id`. None depends on later messages, so caches stay valid."""
    taken: set[str] = set()
    ever_taken: set[str] = set()
    attempts: Counter[str] = Counter()
    previous_role = None
    for turn in turns:
        if rules.may_recur and turn.role == "assistant" != previous_role:
            taken.clear()
        previous_role = turn.role
        for part in turn.parts:
            if part.kind == "tool_call" and (part.id or rules.is_required):
                seed = part.id or fingerprint(part, turn)
                # An id that is made up never recurs, also if an earlier write made the same one.
                avoided = taken if part.id else ever_taken
                part.id = _unused(part.id or "", seed, rules, avoided, attempts)
                taken.add(part.id)
                ever_taken.add(part.id)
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


def _unused(given: str, seed: str, rules: CallIds, taken: set[str], attempts: Counter[str]) -> str:
    chosen = legal_id(given, rules.limits)
    while not chosen or chosen in taken:
        attempts[seed] += 1
        chosen = with_digest(given, f"{seed} {attempts[seed]}", rules.limits)
    return chosen


def legal_id(given: str, limits: Names) -> str:
    return given if legal_name(given, limits) == given else with_digest(given, given, limits)
