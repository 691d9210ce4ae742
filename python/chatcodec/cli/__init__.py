"""The `chatcodec` command."""
