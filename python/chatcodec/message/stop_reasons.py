"""What a stop reason says of a reply, in the words that any format declares.

A reason that no declaration lists counts as a finished reply.
"""

from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, get_args

from chatcodec._json import value_at

if TYPE_CHECKING:
    from chatcodec.declarations.fields import StopReasons

Ending: TypeAlias = Literal["cut off", "refused", "failed", "paused"]


def ending_of(stop_reason: str | None) -> Ending | None:
    """How a reply ended, or `None` if it finished. Frameworks change the case and the dashes."""
    return _endings().get(stop_reason.lower().replace("-", "_")) if stop_reason else None


def reason_of(stop_reason: str | None, extensions: Mapping[str, Any]) -> str | None:
    """The stop reason, unless a framework says elsewhere that the reply was cut short."""
    for name in () if is_unfinished(stop_reason) else extensions:
        if (declared := _declared().get(name)) and declared.status_path:
            cause = declared.cut_off_path and value_at(extensions[name], declared.cut_off_path)
            if isinstance(cause, str):
                return cause if is_unfinished(cause) else "incomplete"
            status = value_at(extensions[name], declared.status_path)
            if isinstance(status, str) and is_unfinished(status):
                return status
    return stop_reason


def is_unfinished(stop_reason: str | None) -> bool:
    return ending_of(stop_reason) not in (None, "paused")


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
        for ending in get_args(Ending)
        for word in getattr(declared, ending.replace(" ", "_"))
    }
