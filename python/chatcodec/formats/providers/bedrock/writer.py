"""A plan to Converse's `system` and `messages`."""

import re
from binascii import a2b_base64
from collections import Counter
from collections.abc import Iterator
from typing import Any

from chatcodec._backend import current_backend
from chatcodec.errors import DecodeError
from chatcodec.formats.interface import Json
from chatcodec.formats.providers.bedrock.file_formats import format_of
from chatcodec.formats.providers.shared.layouts import without_blank_text
from chatcodec.formats.providers.shared.plan import Plan
from chatcodec.formats.shared.tool_payloads import (
    NO_OUTPUT,
    UNNAMED,
    result_pieces,
)
from chatcodec.formats.shared.turns import Piece, Turn, merged

_BESIDE_A_DOCUMENT = "(see the attached document)"
_NOT_IN_DOCUMENT_NAME = re.compile(r"[^a-zA-Z0-9_()\[\]-]+")
_LONGEST_DOCUMENT_NAME = 190


def write_request(plan: Plan) -> Json:
    writer = _Writer()
    request: Json = {"system": list(writer.blocks(plan.prompt))} if plan.prompt else {}
    return request | {"messages": [writer.message(turn) for turn in plan.turns]}


class _Writer:
    def __init__(self) -> None:
        self._document_names: set[str] = set()
        self._attempts: Counter[str] = Counter()

    def message(self, turn: Turn) -> Json:
        blocks = list(self.blocks(turn.pieces))
        if turn.of_kind("document") and not turn.of_kind("text"):
            blocks.append({"text": _BESIDE_A_DOCUMENT})
        return turn.onto({"role": turn.role, "content": blocks})

    def blocks(self, pieces: list[Piece]) -> Iterator[Any]:
        for piece in pieces:
            yield self._block(piece)
            if piece.cache_mark:
                yield {"cachePoint": piece.cache_mark}

    def _block(self, piece: Piece) -> Any:
        if piece.kind == "raw":
            return piece.stored["data"]
        if piece.kind == "text":
            return _text_block(piece)
        if piece.kind == "thinking" and "redactedContent" in piece.wire:
            return {"reasoningContent": piece.wire}
        if piece.kind == "thinking":
            return {"reasoningContent": {"reasoningText": piece.onto({"text": piece.text})}}
        if piece.kind == "tool_call":
            call = {"toolUseId": piece.id, "name": piece.name or UNNAMED}
            return piece.onto({"toolUse": call | {"input": piece.stored["arguments"]}})
        if piece.kind == "tool_result":
            return piece.onto({"toolResult": self._result(piece)})
        return piece.onto({piece.kind: self._media(piece)})

    def _result(self, result: Piece) -> Json:
        value, value_at = result.stored.get("value"), result.form.get("value_at")
        value_at = value_at if type(value_at) is int and 0 <= value_at < 2**63 else None
        is_json = isinstance(value, dict) or (value is not None and value_at is not None)
        pieces = without_blank_text(result.content if is_json else result_pieces(result))
        content = list(self.blocks(pieces))
        if is_json:
            content.insert(len(content) if value_at is None else value_at, {"json": value})
        body = {"toolUseId": result.id, "content": content or [{"text": NO_OUTPUT}]}
        return body | {"status": "error"} if result.stored.get("is_error") else body

    def _media(self, media: Piece) -> Json:
        body: Json = {} if media.form.get("no_format") else {"format": format_of(media)}
        if media.kind == "document":
            body["name"] = self._document_name(media)
        return body | {"source": _source(media)}

    def _document_name(self, document: Piece) -> str:
        """A name that is legal, and unique in the request whatever its case."""
        filename = document.stored.get("filename") or ""
        stem = filename.rpartition(".")[0] or filename
        if not document.form.get("underscores"):
            # The documentation has none, so only a name that Bedrock was given keeps them.
            stem = stem.replace("_", " ")
        stem = _NOT_IN_DOCUMENT_NAME.sub(" ", stem)[:_LONGEST_DOCUMENT_NAME].strip()
        name = stem = stem or "document"
        while name.lower() in self._document_names:
            self._attempts[stem.lower()] += 1
            name = f"{stem} ({self._attempts[stem.lower()] + 1})"
        self._document_names.add(name.lower())
        return name


def _text_block(piece: Piece) -> Json:
    if piece.form.get("cited"):
        return {"citationsContent": merged(piece.wire, {"content": [{"text": piece.text}]})}
    if piece.form.get("guarded"):
        return piece.onto({"guardContent": {"text": {"text": piece.text}}})
    if piece.form.get("json"):
        try:
            return {"json": current_backend.decode_json(piece.text.encode())}
        except DecodeError:
            pass  # The text was changed since it was read, and now is only text.
    return piece.onto({"text": piece.text})


def _source(media: Piece) -> Json:
    stored = media.stored
    if "url" in stored:
        return {"s3Location": {"uri": stored["url"]}}
    if "blocks" in media.form:
        return {"content": media.form["blocks"]}
    if media.form.get("as_text"):
        return {"text": a2b_base64(stored["data"]).decode(errors="replace")}
    return {"bytes": stored["data"]}
