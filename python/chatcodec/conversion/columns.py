"""Conversations as Arrow rows, one per message. `chatcodec.arrow` and Parquet files share this."""

from collections.abc import Iterator
from typing import Any

from chatcodec.files.tables import METADATA, Key, pyarrow
from chatcodec.formats.shared.turns import without_lone_surrogates
from chatcodec.message import Message, ToolCall
from chatcodec.message.usage import COUNTS
from chatcodec.message.values import freeze

_BATCH_BYTES = 2 * 1024**2
_BATCH_ROWS = 8192
_NO_USAGE = (None,) * (len(COUNTS) + 1)


def table_schema(named: bool = False) -> Any:
    pa = pyarrow()
    text = pa.string()
    call = pa.struct([("id", text), ("name", text), ("arguments", text), ("is_valid", pa.bool_())])
    return pa.schema(
        [
            ("conversation", text if named else pa.int64()),
            ("position", pa.int64()),
            ("id", text),
            ("role", text),
            ("created_at", pa.timestamp("ms", "UTC")),
            ("text", text),
            ("tool_calls", pa.list_(call)),
            ("model", text),
            *((name, pa.int64()) for name in COUNTS),
            ("cost", pa.decimal128(19, 9)),
            ("stored", pa.binary()),
            (METADATA, text),
        ]
    )


class Batcher:
    """Gathers rows into record batches of a bounded size."""

    def __init__(self, schema: Any) -> None:
        self._schema = schema
        self._rows: list[tuple[Any, ...]] = []
        self._size = 0

    def add(self, key: Key, messages: list[Message], start: int = 0) -> Iterator[Any]:
        """Take a conversation, or its messages from position `start`, and yield what is full."""
        metadata = getattr(messages, "metadata", None) if start == 0 else None
        serialized = freeze(metadata, "$.metadata").decode() if metadata else None
        self._size += len(serialized or "")
        if not messages and start == 0:
            # Without a row, an empty conversation and its metadata would vanish.
            self._rows.append((key, *[None] * (len(self._schema) - 2), serialized))
        for position, message in enumerate(messages, start):
            stored = message.to_json()
            self._rows.append((key, position, *_views(message), stored, serialized))
            serialized = None
            self._size += len(stored)
            if self._is_full():
                yield from self.flush()
        if self._is_full():
            yield from self.flush()

    def flush(self) -> Iterator[Any]:
        rows, self._rows, self._size = self._rows, [], 0
        if rows:
            columns = map(_array, zip(*rows, strict=True), self._schema.types)
            yield pyarrow().RecordBatch.from_arrays(list(columns), schema=self._schema)

    def _is_full(self) -> bool:
        return self._size >= _BATCH_BYTES or len(self._rows) >= _BATCH_ROWS


def _views(message: Message) -> tuple[Any, ...]:
    usage = message.usage
    return (
        message.id,
        message.role,
        message.created_at,
        message.text,
        [_call(call) for call in message.tool_calls],
        message.model,
        *(_NO_USAGE if usage is None else (*(getattr(usage, n) for n in COUNTS), usage.cost)),
    )


def _call(call: ToolCall) -> dict[str, Any]:
    text = call.raw_arguments if call._arguments is None else call._arguments.decode()
    return {"id": call.id, "name": call.name, "arguments": text, "is_valid": call.is_valid}


def _array(values: tuple[Any, ...], column_type: Any) -> Any:
    try:
        return pyarrow().array(values, column_type)
    except UnicodeEncodeError:
        # Arrow refuses lone surrogates. The `stored` column keeps them.
        return pyarrow().array(without_lone_surrogates(list(values)), column_type)
