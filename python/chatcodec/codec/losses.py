"""Tells the caller what a write left out, in the way that `on_loss` asks for."""

from collections.abc import Iterable

from chatcodec.errors import LossError, LossWarning, OnLoss, warn_caller


def check_on_loss(on_loss: object) -> None:
    if on_loss not in ("warn", "raise", "ignore") and not callable(on_loss):
        raise ValueError('on_loss must be "warn", "raise", "ignore" or a callable')


def report_losses(losses: Iterable[LossError], on_loss: OnLoss) -> None:
    """A callable gets each loss, in order. Warnings come one for each reason."""
    by_reason: dict[str, list[LossError]] = {}
    for loss in losses:
        if callable(on_loss):
            on_loss(loss)
        elif on_loss == "raise":
            raise loss
        elif on_loss == "warn":
            by_reason.setdefault(loss.reason, []).append(loss)
    for first, *others in by_reason.values():
        warn_caller(LossWarning(f"{first} and {len(others)} more" if others else str(first)))
