"""Conversations as an Arrow table with one row per message. Needs the `arrow` extra."""

from collections.abc import Iterable, Mapping
from typing import Any

from chatcodec.codec.stored import as_messages
from chatcodec.conversion import columns
from chatcodec.errors import EncodeError
from chatcodec.files import tables
from chatcodec.history import MessageList
from chatcodec.message import Message
from chatcodec.message.values import wrong_type

__all__ = ["from_table", "to_table"]


def to_table(
    conversations: Iterable[Iterable[Message]] | Mapping[str, Iterable[Message]] | MessageList,
) -> Any:
    """A `pyarrow.Table`. Its `conversation` column counts from 0, or holds a mapping's keys."""
    schema = columns.table_schema(named=isinstance(conversations, Mapping))
    batcher = columns.Batcher(schema)
    batches: list[Any] = []
    for index, (key, conversation) in enumerate(_keyed(conversations)):
        try:
            if isinstance(conversation, Message):
                raise wrong_type("a list of messages", conversation, "$")
            if not isinstance(conversation, MessageList) or not _holds_messages(conversation):
                metadata = getattr(conversation, "metadata", None)
                conversation = MessageList(as_messages(conversation), metadata)
            batches += batcher.add(key, conversation)
        except EncodeError as error:
            raise error._under(f"$[{index}]") from None
    return tables.pyarrow().Table.from_batches([*batches, *batcher.flush()], schema)


def from_table(table: Any) -> Any:
    """The conversations: a list of `MessageList`s, or a dict of them if they have names.

    Takes any Arrow table or stream, such as a Polars frame or a DuckDB result. Rows may be
    filtered or reordered. Messages come from `stored`, so edits to other columns have no effect.
    """
    pa = tables.pyarrow()
    if not hasattr(table, "__arrow_c_stream__"):
        raise TypeError(f"expected an Arrow table or stream, found {type(table).__name__}")
    table = table if isinstance(table, pa.Table) else pa.table(table)
    table = table.select(tables.stored_columns(table.schema))
    grouped: dict[tables.Key, list[tables.StoredRow]] = {}
    for row in tables.stored_rows(table.to_batches()):
        grouped.setdefault(row.conversation, []).append(row)
    if pa.types.is_integer(table.schema.field("conversation").type):
        return [tables.conversation_of(grouped[number]) for number in sorted(grouped)]
    return {name: tables.conversation_of(rows) for name, rows in grouped.items()}


def _keyed(conversations: Any) -> Iterable[tuple[tables.Key, Any]]:
    if isinstance(conversations, Mapping):
        return [(_checked_name(name), each) for name, each in conversations.items()]
    return enumerate([conversations] if _is_one_history(conversations) else conversations)


def _is_one_history(value: object) -> bool:
    return isinstance(value, MessageList) or (
        isinstance(value, list | tuple) and bool(value) and isinstance(value[0], Message)
    )


def _holds_messages(conversation: list[Any]) -> bool:
    return all(isinstance(item, Message) for item in conversation)


def _checked_name(name: object) -> str:
    if not isinstance(name, str):
        raise wrong_type("a string as a conversation's name", name, "$")
    try:
        name.encode()
    except UnicodeEncodeError:
        raise EncodeError("expected a conversation's name without lone surrogates", "$") from None
    return name
