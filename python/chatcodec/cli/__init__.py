"""The `chatcodec` command."""

from chatcodec.cli.program import main

__all__ = ["main"]
