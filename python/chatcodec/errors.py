"""The exceptions and warnings. Both backends raise these same classes."""

import re
import sys
import warnings
from collections.abc import Callable, Iterable
from typing import Any, Literal, Self, TypeAlias

Step: TypeAlias = str | int
Path: TypeAlias = tuple[Step, ...]
# Causes that other code branches on, so that it need not parse an error's text.
Kind: TypeAlias = Literal[
    "not_utf8",
    "not_finite",
    "not_json",
    "extra_input",
    "data_set",
    "ambiguous_key",
    "unread",
    "no_conversation",
    "damaged_container",
]

_LONGEST_SHOWN_PATH = 160
# Controls other than tab, line separators, changes of writing direction and lone surrogates.
_UNSAFE = "[\0-\x08\n-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"


class ChatCodecError(Exception):
    """Base of every error that chatcodec raises."""


class _LocatedError(ChatCodecError, ValueError):
    """An error with a reason and a location. The text never quotes a message."""

    _kind: Kind | None = None

    def __init__(
        self,
        reason: str,
        path: str | None = None,
        offset: int | None = None,
        line: int | None = None,
    ) -> None:
        super().__init__(reason)
        self.reason = reason
        self.path = path
        self.offset = offset
        self.line = line
        self._advice = ""

    def __str__(self) -> str:
        text = self.reason
        if self.path is not None:
            text += f" at {_shorten(self.path)}"
        position = [
            f"{unit} {number}"
            for unit, number in (("line", self.line), ("byte", self.offset))
            if number is not None
        ]
        if position:
            text += f" ({', '.join(position)})"
        return printable(f"{text}; {self._advice}" if self._advice else text)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.reason,), self.__dict__

    def _under(self, parent: str) -> Self:
        """Re-root the path, for a value that was read apart from its document."""
        self.path = parent + (self.path or "$")[1:]
        return self

    def _advise(self, advice: str) -> Self:
        """Say what to do about it, after the place."""
        self._advice = advice
        return self

    def _of_kind(self, kind: Kind | None) -> Self:
        self._kind = kind
        return self


class DecodeError(_LocatedError):
    """Input cannot be read. `.path`, `.offset` (in bytes) and `.line` give the place."""


class LimitError(DecodeError):
    """Input is deeper or larger than a limit allows."""


class FormatError(DecodeError):
    """Input is in no format that can be recognised, or not in the one asked for."""


class EncodeError(_LocatedError):
    """A value cannot be stored. `.path` gives the place."""


class LossError(EncodeError):
    """The target format has no place for something, and `on_loss="raise"` was given."""


class BuildLimitError(LimitError, EncodeError):
    """A limit met while building, so that a handler for either parent catches it."""


class BuildFormatError(FormatError, EncodeError):
    """A dict that was given as a message and is none. A handler for either parent catches it."""


class BuildTypeError(EncodeError, TypeError):
    """An argument of the wrong type, so that a handler for either parent catches it."""


class WindowError(ChatCodecError, ValueError):
    """What `fit` must keep whole is over its limit."""


OnLoss: TypeAlias = Literal["warn", "raise", "ignore"] | Callable[[LossError], object]
# A callback for recovery. It takes the damage, and words for what was done about it.
Report: TypeAlias = Callable[[DecodeError, str], None]
RECOVER = "pass recover=True to read every whole message"


class RecoveryWarning(UserWarning):
    """Something damaged was skipped or changed while reading."""


class LossWarning(UserWarning):
    """The target format has no place for something."""


def warn_caller(warning: Warning, *, remember: bool = True) -> None:
    """Warn at the first line outside this package.

    To show a warning only once, Python keeps its text for good. `remember=False` is for those of
    which input can cause any number.
    """
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == "chatcodec":
        frame, level = frame.f_back, level + 1
    if remember:
        warnings.warn(warning, stacklevel=level)
    else:
        place = frame.f_code.co_filename, frame.f_lineno, frame.f_globals.get("__name__", "")
        warnings.warn_explicit(warning, type(warning), *place)


def format_path(steps: Iterable[Step]) -> str:
    """A place in a document, such as `$[3].content[0].text`."""
    return "$" + "".join(map(_format_step, steps))


def _format_step(step: Step) -> str:
    if isinstance(step, int):
        return f"[{step}]"
    if step.isascii() and step.isidentifier():
        return f".{step}"
    import json  # Slow to import, and needed only for an odd key.

    quoted = json.dumps(step, ensure_ascii=False).encode("utf-8", "backslashreplace").decode()
    return f"[{quoted}]"


def printable(text: str) -> str:
    """The text on one line, with characters that a terminal would act on escaped."""
    return re.sub(_UNSAFE, lambda found: ascii(found[0])[1:-1], text)


def _shorten(path: str) -> str:
    if len(path) <= _LONGEST_SHOWN_PATH:
        return path
    half = _LONGEST_SHOWN_PATH // 2
    return f"{path[:half]}...{path[-half:]}"
