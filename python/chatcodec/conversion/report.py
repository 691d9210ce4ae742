"""Adds up what a conversion did, and tells the caller of losses and recoveries as they come."""

import warnings
from collections import Counter
from dataclasses import dataclass

from chatcodec.codec.data_sets import SKIPPED
from chatcodec.conversion.outputs import Tally
from chatcodec.errors import (
    DecodeError,
    LossError,
    LossWarning,
    OnLoss,
    printable,
)
from chatcodec.files.folders import warn_skipped
from chatcodec.files.inputs import errors_from
from chatcodec.framing.damage import warn

# Keys come from the input, where each conversation could have new ones.
_MOST_KEYS_LISTED = 100


@dataclass(frozen=True)
class Conversion:
    """What `convert` did."""

    conversations: int
    messages: int
    repaired: int  # Conversations that `repair` changed.
    losses: dict[str, int]  # How often each kind of content was left out.
    keys_left_out: dict[str, int]  # Top-level keys that belong to another format.
    shards_reused: int  # Shards that an earlier run had finished.
    with_branches: int = 0  # Conversations written with other branches in their metadata.
    dropped: int = 0  # Conversations for which `transform` returned `None`.


class FirstLosses(dict[str, LossError]):
    """An `on_loss` that keeps the first loss for each reason, and so need not be given the rest."""

    def __call__(self, loss: LossError) -> None:
        self.setdefault(loss.reason, loss)


class Report:
    def __init__(self, on_loss: OnLoss, recover: bool) -> None:
        self.shards_reused = 0
        self.needs_all_losses = callable(on_loss) and not isinstance(on_loss, FirstLosses)
        self._on_loss, self._recover = on_loss, recover
        self._total = Tally()
        self._losses: Counter[str] = Counter()
        self._first_losses: dict[str, str] = {}

    def add(self, name: str, tally: Tally) -> None:
        total = self._total
        total.conversations += tally.conversations
        total.messages += tally.messages
        total.repaired += tally.repaired
        total.with_branches += tally.with_branches
        total.dropped += tally.dropped
        for key, count in tally.keys_left_out.items():
            if key in total.keys_left_out or len(total.keys_left_out) < _MOST_KEYS_LISTED:
                total.keys_left_out[key] += count
        with errors_from(name):
            for error in tally.skipped:
                warn(error, SKIPPED)
            for loss in tally.losses:
                self._lose(name, loss)
        self._losses.update(tally.unlisted_losses)

    def skip(self, name: str, error: Exception) -> None:
        """A folder's file is left out."""
        if isinstance(error, DecodeError) and error._kind == "unread":
            with errors_from(name):
                self._lose(name, LossError(f"a file was left out: {error.reason}"))
            return
        warn_skipped(name, error)

    def refuse_if_nothing_recovered(self) -> None:
        """Raise before an earlier output is replaced with an empty one."""
        if self._recover and not (self._total.messages or self._total.dropped):
            raise DecodeError("expected a message to recover, found none")

    def warn_of_losses(self) -> None:
        """One warning for each kind, at the line that called `convert`."""
        for reason, first in self._first_losses.items():
            others = self._losses[reason] - 1
            more = f" and in {others} more places" if others else ""
            warnings.warn(f"{first}{more}", LossWarning, stacklevel=3)

    def result(self) -> Conversion:
        total = self._total
        return Conversion(
            total.conversations,
            total.messages,
            total.repaired,
            dict(self._losses),
            dict(total.keys_left_out),
            self.shards_reused,
            total.with_branches,
            total.dropped,
        )

    def _lose(self, name: str, loss: LossError) -> None:
        self._losses[loss.reason] += 1
        if callable(self._on_loss):
            vars(loss)["filename"] = name
            self._on_loss(loss)
        elif self._on_loss == "raise":
            raise loss
        elif self._on_loss == "warn" and loss.reason not in self._first_losses:
            self._first_losses[loss.reason] = printable(f"{name}: {loss}")
