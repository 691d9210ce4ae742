"""Reporting what a format has no place for."""

import os
import sys
import warnings
from collections.abc import Callable
from typing import Literal, TypeAlias

from chatcodec.errors import LossError, LossWarning
from chatcodec.message.media_files import StrPath, read_inside

OnLoss: TypeAlias = Literal["warn", "raise", "ignore"] | Callable[[LossError], object]

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


def check_on_loss(on_loss: object) -> None:
    if on_loss not in ("warn", "raise", "ignore") and not callable(on_loss):
        raise ValueError('on_loss must be "warn", "raise", "ignore" or a callable')


class Output:
    """The options of one write. As a context manager, it gives one warning per kind of loss."""

    def __init__(self, format: str, on_loss: OnLoss, file_root: StrPath | None = None) -> None:
        check_on_loss(on_loss)
        self.format = format
        self.file_root = file_root
        # False for lines, which may continue a file, and so get no opening turn.
        self.is_whole = True
        self._on_loss = on_loss
        self._unreported: dict[str, list[LossError]] = {}

    def lose(self, what: str, place: int | str) -> None:
        """Report that the format has no place for `what`, at a message's index or a path."""
        self.report(f"{self.format} has no place for {what}", place)

    def report(self, reason: str, place: int | str) -> None:
        """Report a loss in the caller's own words, which must not quote the message."""
        loss = LossError(reason, f"$[{place}]" if isinstance(place, int) else place)
        if callable(self._on_loss):
            self._on_loss(loss)
        elif self._on_loss == "raise":
            raise loss
        elif self._on_loss == "warn":
            self._unreported.setdefault(reason, []).append(loss)

    def read_file(self, path: str, place: int | str) -> bytes | None:
        """The file that a part refers to, or `None` and a reported loss if it may not be read."""
        try:
            return read_inside(path, self.file_root)
        except OSError as error:
            reason = f"a file was left out: {error.strerror or error}"
        self.report(reason, place)
        return None

    def __enter__(self) -> "Output":
        return self

    def __exit__(self, error_class: object, *details: object) -> None:
        if error_class is not None:
            return
        for first, *others in self._unreported.values():
            more = f" and {len(others)} more" if others else ""
            warnings.warn(f"{first}{more}", LossWarning, stacklevel=_callers_level())


def _callers_level() -> int:
    """The `stacklevel` of the first frame outside this package."""
    level, frame = 1, sys._getframe(1)
    while frame.f_back is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        level, frame = level + 1, frame.f_back
    return level
