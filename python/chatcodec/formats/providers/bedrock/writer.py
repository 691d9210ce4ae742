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
    result_parts,
)
from chatcodec.formats.shared.turns import Turn, TurnPart, merged

_DOCUMENT_CAPTION = "(see the attached document)"
_NOT_IN_DOCUMENT_NAME = re.compile(r"[^a-zA-Z0-9_()\[\]-]+")
_LONGEST_DOCUMENT_NAME = 190


def write_request(plan: Plan) -> Json:
    writer = Writer()
    request: Json = {"system": list(writer.blocks(plan.prompt))} if plan.prompt else {}
    return request | {"messages": [writer.message(turn) for turn in plan.turns]}


class Writer:
    def __init__(self) -> None:
        self._document_names: set[str] = set()
        self._attempts: Counter[str] = Counter()

    def message(self, turn: Turn) -> Json:
        blocks = list(self.blocks(turn.parts))
        has_text = turn.of_kind("text") or any(map(_needs_caption, turn.parts))
        if turn.of_kind("document") and not has_text:
            blocks.append({"text": _DOCUMENT_CAPTION})
        return turn.with_extra({"role": turn.role, "content": blocks})

    def blocks(self, parts: list[TurnPart]) -> Iterator[Any]:
        for part in parts:
            yield self._block(part)
            if _needs_caption(part):
                yield {"text": _DOCUMENT_CAPTION}
            if part.cache_mark:
                yield {"cachePoint": part.cache_mark}

    def _block(self, part: TurnPart) -> Any:
        if part.kind == "raw":
            return part.stored["data"]
        if part.kind == "text":
            return _text_block(part)
        if part.kind == "thinking" and "redactedContent" in part.extra:
            return {"reasoningContent": part.extra}
        if part.kind == "thinking":
            return {"reasoningContent": {"reasoningText": part.with_extra({"text": part.text})}}
        if part.kind == "tool_call":
            call = {"toolUseId": part.id, "name": part.name or UNNAMED}
            return part.with_extra({"toolUse": call | {"input": part.stored["arguments"]}})
        if part.kind == "tool_result":
            return part.with_extra({"toolResult": self._result(part)})
        return part.with_extra({part.kind: self._media(part)})

    def _result(self, result: TurnPart) -> Json:
        value, value_at = result.stored.get("value"), result.hints.get("value_at")
        value_at = value_at if type(value_at) is int and 0 <= value_at < 2**63 else None
        is_json = isinstance(value, dict) or (value is not None and value_at is not None)
        parts = without_blank_text(result.content if is_json else result_parts(result))
        content = list(self.blocks(parts))
        if is_json:
            content.insert(len(content) if value_at is None else value_at, {"json": value})
        body = {"toolUseId": result.id, "content": content or [{"text": NO_OUTPUT}]}
        return body | {"status": "error"} if result.stored.get("is_error") else body

    def _media(self, media: TurnPart) -> Json:
        body: Json = {} if media.hints.get("no_format") else {"format": format_of(media)}
        if media.kind == "document":
            body["name"] = self._document_name(media)
        return body | {"source": _source(media)}

    def _document_name(self, document: TurnPart) -> str:
        """A name that is legal, and unique in the request whatever its case."""
        filename = document.stored.get("filename") or ""
        stem = filename.rpartition(".")[0] or filename
        if not document.hints.get("underscores"):
            # The documentation allows no underscores, so only a name read from Bedrock keeps them.
            stem = stem.replace("_", " ")
        stem = _NOT_IN_DOCUMENT_NAME.sub(" ", stem)[:_LONGEST_DOCUMENT_NAME].strip()
        name = stem = stem or "document"
        while name.lower() in self._document_names:
            self._attempts[stem.lower()] += 1
            name = f"{stem} ({self._attempts[stem.lower()] + 1})"
        self._document_names.add(name.lower())
        return name


def _needs_caption(part: TurnPart) -> bool:
    """Bedrock refuses a cache point directly after a document that is no PDF."""
    return bool(part.cache_mark) and part.kind == "document" and format_of(part) != "pdf"


def _text_block(part: TurnPart) -> Json:
    if part.hints.get("cited"):
        return {"citationsContent": merged(part.extra, {"content": [{"text": part.text}]})}
    if part.hints.get("guarded"):
        return part.with_extra({"guardContent": {"text": {"text": part.text}}})
    if part.hints.get("json"):
        try:
            return {"json": current_backend.decode_json(part.text.encode())}
        except DecodeError:
            pass  # The text was changed since it was read, and now is only text.
    return part.with_extra({"text": part.text})


def _source(media: TurnPart) -> Json:
    stored = media.stored
    if "url" in stored:
        return {"s3Location": {"uri": stored["url"]}}
    if "blocks" in media.hints:
        return {"content": media.hints["blocks"]}
    if media.hints.get("as_text"):
        return {"text": a2b_base64(stored["data"]).decode(errors="replace")}
    return {"bytes": stored["data"]}
