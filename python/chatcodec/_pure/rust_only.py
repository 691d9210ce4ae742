"""The fast paths that only the Rust backend has.

Here each one declines, usually by returning `None`, and the caller runs its Python code instead.
"""

from typing import Any, TypeVar

_List = TypeVar("_List", bound=list[Any])
_Loads = TypeVar("_Loads")
_Dumps = TypeVar("_Dumps")


def read_provider(
    data: bytes,
    list_class: type[_List],
    format: str,
    unless_stored: bool = False,
    items: int | None = None,
    ids: bytes = b"",
    /,
) -> tuple[_List, str, bool, bytes | None] | None:
    """Read a request or a row: the messages, the format, whether it is a reply, and the metadata.

    With `unless_stored`, Rust declines a document that starts like the stored format. With `items`,
    it declines all but an array of that length. `ids` are concatenated UUIDs, which the first
    messages get instead of new ones.
    """
    return None


def write_request(
    messages: object,
    format: str,
    shape: str,
    parameters: dict[str, Any] | None,
    server: str | None,
    cache: bool,
    reports_losses: bool,
    files: bytes,
    /,
) -> Any:
    """A request or a row, or `None` to leave it to the format's Python module."""
    return None


def split_rows(data: bytes, start: int, lines: bool, most_bytes: int, /) -> tuple[bytes, int, int]:
    """Find whole lines or items from `start` on: a `Block`'s spans, its size and its new lines."""
    return b"", 0, 0


def read_rows(
    data: bytes, spans: bytes, list_class: type[_List], format: str, /
) -> list[tuple[_List, str, bool, bytes | None] | None]:
    """Read a block's rows, each as `read_provider` does. An empty list declines them all."""
    return []


def convert_rows(
    data: bytes,
    spans: bytes,
    format: str,
    to: str,
    ending: bytes | None,
    first_number: int,
    repair: bool,
    lists_all_losses: bool,
    content_keys: str,
    /,
) -> list[tuple[int, int, Any, Any]]:
    """Convert a block's rows. Returns each run of them that Rust took, and leaves out the others.

    A run is its first row, the row after its last, its output and its tally. The output is JSON
    with `ending` after each row, or without that an Arrow capsule, in which the block's first row
    is the conversation `first_number`. The tally has the counts of messages and of repaired rows,
    each listed loss's row, reason and path, and the counts of other losses and of keys left out.
    """
    return []


def read_request(data: bytes, list_class: type[_List], format: str, target: str, /) -> Any:
    """A request's messages, its other keys, and what `translate_tools` gives for `target`.

    The last is `None` unless Rust could write all the tools.
    """
    return None


def translate_tools(tools: list[Any], format: str, /) -> Any:
    """Write the plain functions among the tools in a provider's format.

    If all are, it gives their serialized list and their names. Otherwise it gives a list, with
    such a pair, as data, or `None` for each tool.
    """
    return None


class RepeatedEvents:
    """The base of `exchange.chunks.ChunkReader`, which says what it is for."""

    def _feed_chunk(self, chunk: Any) -> Any:
        """Take the next bytes of the HTTP body, cut anywhere. `b""` ends it."""
        return self._feed_rest(chunk, 0, None)  # type: ignore[attr-defined]

    def _learn(self, frame: bytes, path: Any, changing: Any, is_call: bool, answer: Any, /) -> bool:
        """Make a template of an event, whose text is at `path`."""
        return False


def lists_equal(left: list[Any], right: list[Any], /) -> bool | None:
    """Whether two lists of messages are equal, or `None` to compare them item by item."""
    return None


def decode_run(data: bytes, start: int, lines: bool, claimed: bool, /) -> tuple[list[Any], int]:
    """Read consecutive stored messages (items or lines) from `start`, and say where they end."""
    return [], start


def lasting_ids(timestamps: bytes, names: list[bytes], /) -> list[str] | None:
    """The fast path of `stable_ids` in `formats/logs/shared/ids.py`."""
    return None


def may_contain(
    texts: list[bytes], words: bytes, characters: str, ignores_case: bool, /
) -> list[int]:
    """Rust leaves out the JSON texts with none of the words (one a line) and no escape of one of
    the characters, which `cli/search.py` then need not decode."""
    return list(range(len(texts)))


def check(messages: list[Any], /) -> list[tuple[int, str | None, Any]] | None:
    """This and the next seven are fast paths of the same functions in `chatcodec.history`."""
    return None


def repair(messages: list[Any], /) -> list[Any] | None:
    return None


def for_model(messages: list[Any], /) -> list[Any] | None:
    return None


def oldest_fitting(messages: list[Any], messages_left: float, tokens_left: float, /) -> int | None:
    return None


def tail_from(messages: list[Any], start: int, /) -> list[Any] | None:
    return None


def outline(messages: list[Any], /) -> list[int] | None:
    return None


def estimates(messages: list[Any], /) -> list[int | None] | None:
    return None


def total_usage(messages: list[Any], /) -> Any:
    return None


def count_tools(
    messages: list[Any], /
) -> tuple[list[str], list[str | None], dict[str | None, str]] | None:
    """The tools called, those that failed, and those of the calls still open, by id."""
    return None


def fits_whole(messages: list[Any], max_tokens: float, /) -> bool | None:
    """True only if `fit` has nothing to change."""
    return None


def with_fast_paths(
    loading: tuple[_Loads, str], dumping: tuple[_Dumps, str], list_class: type[list[Any]], /
) -> tuple[_Loads, _Dumps]:
    """Wrap `loads` and `dumps` in fast paths. Each comes with the docstring for its wrapper."""
    return loading[0], dumping[0]
