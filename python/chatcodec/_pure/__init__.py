"""The pure-Python backend: the readable counterpart of `chatcodec._native`.

Both backends give the same bytes, views, equality, error classes and error paths.
"""

from chatcodec._pure.columns import split_columns
from chatcodec._pure.document import decode, decode_message, encode, encode_lines
from chatcodec._pure.equality import comparison_form
from chatcodec._pure.ids import uuid7, uuid7_at
from chatcodec._pure.read import decode_json
from chatcodec._pure.record import Record, are_messages, indexes_containing, register
from chatcodec._pure.rust_only import (
    RepeatedEvents,
    check,
    convert_rows,
    count_tools,
    decode_run,
    estimates,
    fits_whole,
    for_model,
    lasting_ids,
    lists_equal,
    may_contain,
    oldest_fitting,
    outline,
    read_provider,
    read_request,
    read_rows,
    repair,
    split_rows,
    tail_from,
    total_usage,
    translate_tools,
    with_fast_paths,
    write_request,
)
from chatcodec._pure.write import encode_json

__all__ = [
    "Record",
    "RepeatedEvents",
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
    "indexes_containing",
    "lasting_ids",
    "lists_equal",
    "may_contain",
    "oldest_fitting",
    "outline",
    "read_provider",
    "read_request",
    "read_rows",
    "register",
    "repair",
    "split_columns",
    "split_rows",
    "tail_from",
    "total_usage",
    "translate_tools",
    "uuid7",
    "uuid7_at",
    "vector_level",
    "with_fast_paths",
    "write_request",
]


def vector_level() -> str:
    """The vector instructions in use."""
    return "none"
