"""Takes the list of messages out of a format's envelope, where that loses none of the history."""

from typing import Any

from chatcodec._backend import current_backend
from chatcodec.declarations import DECLARATIONS
from chatcodec.errors import EncodeError


def bare_list(written: Any, format: str) -> list[Any]:
    """The list in what `render` gives."""
    if isinstance(written, list):
        return written
    declared = DECLARATIONS.get(format)
    if declared and (key := declared.request.system_key) in written:
        reason = f"{format} keeps the system prompt under {key!r}, outside its list of messages"
        raise EncodeError(reason)._advise("use chatcodec.render(), or write the envelope")
    if declared and declared.rows.reads_other_columns and len(written) > 1:
        reason = f"{format} keeps some of this history in other columns than its list of messages"
        raise EncodeError(reason)._advise("use chatcodec.render(), or write the envelope")
    listed: list[Any] = written[declared.items.key if declared else "messages"]
    return listed


def bare_json(document: bytes, format: str) -> bytes:
    """The same for a document that was written with no parameters."""
    if document.startswith(b"["):
        return document
    declared = DECLARATIONS.get(format)
    if declared and declared.kind == "provider" and not declared.request.system_key:
        # The list is the only member.
        return document[document.index(b"[") : -1]
    return current_backend.encode_json(bare_list(current_backend.decode_json(document), format))
