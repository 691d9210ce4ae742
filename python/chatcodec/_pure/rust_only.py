"""Where the Rust twin may answer in place of code above it. This twin always declines."""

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
    """A provider's messages, its name, whether they are a reply, and their metadata as JSON.

    `None` leaves the document to `detection`. That is also the answer `unless_stored` if it opens
    as a stored one might, and if it is not an array of as many `items` as were asked for.
    `ids` are UUIDs side by side, which the first messages get in place of new ones.
    """
    return None


def write_request(
    messages: object,
    format: str,
    shape: str,
    parameters: dict[str, Any] | None,
    server: str | None,
    cache: bool,
    notes_losses: bool,
    files: bytes,
    /,
) -> Any:
    """A provider's request, or `None` to leave it to the provider's Python module."""
    return None


def lists_equal(left: list[Any], right: list[Any], /) -> bool | None:
    """Whether two lists of messages are equal, or `None` to compare them item by item."""
    return None


def decode_run(data: bytes, start: int, lines: bool, claimed: bool, /) -> tuple[list[Any], int]:
    """Some of the stored messages that are the items or lines from `start` on, and their end."""
    return [], start


def lasting_ids(timestamps: bytes, names: list[bytes], /) -> list[str] | None:
    """What `formats/logs/shared/ids.py` makes of these, or `None` to leave it to that."""
    return None


def check(messages: list[Any], /) -> list[tuple[int, str | None, Any]] | None:
    """This and the next seven give what `chatcodec.history` does, or `None` to leave it to that."""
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


def estimates(messages: list[Any], /) -> list[int] | None:
    return None


def total_usage(messages: list[Any], /) -> Any:
    return None


def fits_whole(messages: list[Any], max_tokens: float, /) -> bool | None:
    """True only if `fit` has nothing to change."""
    return None


def with_short_cuts(
    loading: tuple[_Loads, str], dumping: tuple[_Dumps, str], list_class: type[list[Any]], /
) -> tuple[_Loads, _Dumps]:
    """Functions that do what these two do. Each comes with the docstring for its stand-in."""
    return loading[0], dumping[0]
