"""Conversations as Arrow rows that a chat template takes as they are, one for each.

Each message and tool is a value of Arrow's JSON type, which `datasets` decodes. A struct would
give every call all the arguments of all the others, as nulls, and a template would print those.
"""

from collections.abc import Iterator
from typing import Any

from chatcodec._backend import current_backend
from chatcodec.files.tables import pyarrow
from chatcodec.formats.interface import Json

TEMPLATE_FORMAT = "huggingface"
COLUMNS = ("messages", "tools")


def template_schema() -> Any:
    pa = pyarrow()
    return pa.schema([(name, pa.list_(pa.json_())) for name in COLUMNS])


class TemplateBatcher:
    """Gathers one shard's rows, which bounds their size."""

    def __init__(self) -> None:
        self._columns: dict[str, list[list[bytes] | None]] = {name: [] for name in COLUMNS}

    def add(self, row: Json) -> None:
        messages, tools = (
            [*map(current_backend.encode_json, row.get(name, ()))] for name in COLUMNS
        )
        self._columns["messages"].append(messages)
        # Some templates announce tools for an empty list of them.
        self._columns["tools"].append(tools or None)

    def flush(self) -> Iterator[Any]:
        if self._columns["messages"]:
            pa, schema = pyarrow(), template_schema()
            texts = (pa.array(column, pa.list_(pa.string())) for column in self._columns.values())
            arrays = [array.cast(kind) for array, kind in zip(texts, schema.types, strict=True)]
            self._columns = {name: [] for name in COLUMNS}
            yield pa.RecordBatch.from_arrays(arrays, schema=schema)
