"""The Rust backend. `chatcodec._pure` offers the same names and documents them."""

from collections.abc import Callable, Sequence
from typing import Any, Self, TypeVar

from typing_extensions import disjoint_base

_List = TypeVar("_List", bound=list[Any])
_Loads = TypeVar("_Loads")
_Dumps = TypeVar("_Dumps")

__all__ = [
    "Record",
    "are_messages",
    "check",
    "comparison_form",
    "convert_rows",
    "count_tools",
    "decode",
    "decode_json",
    "decode_message",
    "decode_run",
    "encode",
    "encode_json",
    "encode_lines",
    "estimates",
    "fits_whole",
    "for_model",
    "lasting_ids",
    "lists_equal",
    "may_contain",
    "oldest_fitting",
    "outline",
    "read_provider",
    "read_rows",
    "register",
    "repair",
    "split_columns",
    "split_rows",
    "tail_from",
    "total_usage",
    "uuid7",
    "uuid7_at",
    "vector_level",
    "with_fast_paths",
    "write_request",
]

@disjoint_base
class Record:
    def __new__(cls, *args: Any, **kwargs: Any) -> Self: ...
    @property
    def id(self) -> str: ...
    @property
    def role(self) -> str: ...
    @property
    def text(self) -> str: ...
    @property
    def _attached(self) -> Any: ...
    def to_json(self) -> bytes: ...
    def to_dict(self) -> dict[str, Any]: ...
    def __getitem__(self, key: str, /) -> Any: ...
    def __eq__(self, value: object, /) -> bool: ...
    def __hash__(self) -> int: ...

def register(
    classes: dict[str | None, type[Any]],
    values: dict[str, type[Any]],
    construct: Callable[..., Any],
    equals_other: Callable[[Any, object], Any],
) -> None: ...
def uuid7() -> str: ...
def uuid7_at(unix_ms: int, /) -> str: ...
def encode_json(value: object, /) -> bytes: ...
def decode_json(data: bytes, /) -> Any: ...
def split_columns(data: bytes, paths: Sequence[str], /) -> list[list[Any]] | None: ...
def comparison_form(data: bytes, /) -> bytes: ...
def decode_message(data: bytes, attached: object = None, /) -> Any: ...
def decode(
    data: bytes, list_class: type[_List], claimed: bool = False, /
) -> tuple[_List, bytes | None]: ...
def encode(messages: list[Any], metadata: bytes | None = None, /) -> bytes: ...
def encode_lines(messages: list[Any], /) -> bytes: ...
def read_provider(
    data: bytes,
    list_class: type[_List],
    format: str,
    unless_stored: bool = False,
    items: int | None = None,
    ids: bytes = ...,
    /,
) -> tuple[_List, str, bool, bytes | None] | None: ...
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
) -> Any: ...
def split_rows(
    data: bytes, start: int, lines: bool, most_bytes: int, /
) -> tuple[bytes, int, int]: ...
def read_rows(
    data: bytes, spans: bytes, list_class: type[_List], format: str, /
) -> list[tuple[_List, str, bool, bytes | None] | None]: ...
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
) -> list[tuple[int, int, Any, Any]]: ...
def lasting_ids(timestamps: bytes, names: list[bytes], /) -> list[str] | None: ...
def may_contain(
    texts: list[bytes], words: bytes, characters: str, ignores_case: bool, /
) -> list[int]: ...
def lists_equal(left: list[Any], right: list[Any], /) -> bool | None: ...
def decode_run(data: bytes, start: int, lines: bool, claimed: bool, /) -> tuple[list[Any], int]: ...
def are_messages(items: list[Any], /) -> bool: ...
def check(messages: list[Any], /) -> list[tuple[int, str | None, Any]] | None: ...
def repair(messages: list[Any], /) -> list[Any] | None: ...
def for_model(messages: list[Any], /) -> list[Any] | None: ...
def fits_whole(messages: list[Any], max_tokens: float, /) -> bool | None: ...
def outline(messages: list[Any], /) -> list[int] | None: ...
def estimates(messages: list[Any], /) -> list[int | None] | None: ...
def oldest_fitting(
    messages: list[Any], messages_left: float, tokens_left: float, /
) -> int | None: ...
def tail_from(messages: list[Any], start: int, /) -> list[Any] | None: ...
def count_tools(
    messages: list[Any], /
) -> tuple[list[str], list[str | None], dict[str | None, str]] | None: ...
def total_usage(messages: list[Any], /) -> Any: ...
def with_fast_paths(
    loading: tuple[_Loads, str], dumping: tuple[_Dumps, str], list_class: type[list[Any]], /
) -> tuple[_Loads, _Dumps]: ...
def vector_level() -> str: ...
