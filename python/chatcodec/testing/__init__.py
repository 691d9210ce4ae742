"""Helpers for your own tests: a fake model on loopback, and Hypothesis strategies."""

from importlib import import_module
from typing import TYPE_CHECKING

from chatcodec.testing.fake_model import FakeModel

if TYPE_CHECKING:
    from chatcodec.testing.strategies import histories, messages
else:

    def __getattr__(name: str) -> object:
        """The strategies load on first use, since only they need Hypothesis."""
        if name not in __all__:
            raise AttributeError(f"module 'chatcodec.testing' has no attribute {name!r}")
        return getattr(import_module("chatcodec.testing.strategies"), name)


__all__ = ["FakeModel", "histories", "messages"]
