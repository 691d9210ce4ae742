"""The state of one write: its options, and the losses so far."""

from typing import Any

from chatcodec.declarations import server_named
from chatcodec.errors import LossError
from chatcodec.message.media_files import StrPath, read_inside


class Output:
    def __init__(
        self,
        format: str,
        file_root: StrPath | None = None,
        server: str | None = None,
        is_whole: bool = True,
    ) -> None:
        self.server = server_named(server, format)
        self.format = format
        self.file_root = file_root
        # False for JSON Lines, which may continue a file, and so need no valid start or end.
        self.is_whole = is_whole
        # True for the body of a request, which goes to the provider and not to a file.
        self.is_sent = False
        # The top-level keys to write with the messages, such as `tools`.
        self.parameters: dict[str, Any] = {}
        # Whether to mark the ends of the tools, the system prompt and the history for the cache.
        self.adds_cache_marks = False
        # In the order in which they were met.
        self.losses: list[LossError] = []

    def lose(self, what: str, place: int | str) -> None:
        """Note that the format has no place for `what`, at a message's index or a path."""
        self.report(f"{self.format} has no place for {what}", place)

    def report(self, reason: str, place: int | str) -> None:
        """Note a loss in the caller's own words, which must not quote the message."""
        self.losses.append(LossError(reason, f"$[{place}]" if isinstance(place, int) else place))

    def read_file(self, path: str, place: int | str) -> bytes | None:
        """The file that a part refers to, or `None` and a loss if it may not be read."""
        try:
            return read_inside(path, self.file_root)
        except OSError as error:
            self.report(f"a file was left out: {error.strerror or error}", place)
            return None
