"""What a stop reason says of a reply, in the words that any format declares.

A reason that no declaration lists counts as a finished reply.
"""

from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from chatcodec._json import value_at

if TYPE_CHECKING:
    from chatcodec.declarations.fields import StopReasons

Ending: TypeAlias = Literal["done", "tool_calls", "length", "refused", "paused", "failed"]
# The key of each ending's words in a declaration.
_KEYS: dict[Ending, str] = {
    "tool_calls": "calls",
    "length": "cut_off",
    "refused": "refused",
    "failed": "failed",
    "paused": "paused",
}


def ending_of(stop_reason: str | None) -> Ending | None:
    """What the word alone says. Frameworks change its case and its dashes."""
    return _endings().get(stop_reason.lower().replace("-", "_"), "done") if stop_reason else None


def reason_of(stop_reason: str | None, extensions: Mapping[str, Any]) -> str | None:
    """The stop reason, unless a format says elsewhere that the reply was cut short or refused."""
    for name, extension in extensions.items():
        if (declared := _declared().get(name)) is None:
            continue
        if declared.refused_path and value_at(extension, declared.refused_path):
            return stop_reason if ending_of(stop_reason) == "refused" else declared.refused[0]
        if declared.status_path and not is_unfinished(stop_reason):
            cause = declared.cut_off_path and value_at(extension, declared.cut_off_path)
            if isinstance(cause, str):
                return cause if is_unfinished(cause) else "incomplete"
            status = value_at(extension, declared.status_path)
            if isinstance(status, str) and is_unfinished(status):
                return status
    return stop_reason


def is_unfinished(stop_reason: str | None) -> bool:
    return ending_of(stop_reason) in ("length", "refused", "failed")


@cache
def _declared() -> "dict[str, StopReasons]":
    # Imported late, since `import chatcodec` reads no declaration.
    from chatcodec.declarations import DECLARATIONS

    return {name: declared.stop_reasons for name, declared in DECLARATIONS.items()}


@cache
def _endings() -> dict[str, Ending]:
    return {
        word: ending
        for declared in _declared().values()
        for ending, key in _KEYS.items()
        for word in getattr(declared, key)
    }
