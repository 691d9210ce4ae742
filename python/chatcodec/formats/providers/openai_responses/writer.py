"""A plan to Responses' `instructions` and `input`."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from chatcodec.formats.interface import Json
from chatcodec.formats.providers.shared.plan import Plan
from chatcodec.formats.shared.media import essence_of, suffix_of, url_of
from chatcodec.formats.shared.tool_payloads import (
    UNNAMED,
    custom_input,
    result_pieces,
    text_arguments,
)
from chatcodec.formats.shared.turns import Piece, Turn, merged


def write_request(plan: Plan) -> Json:
    turns = plan.turns
    request: Json = {}
    if turns and _is_instructions(turns[0]) and len(turns) > 1:
        request["instructions"], turns = turns[0].pieces[0].text, turns[1:]
    items: list[Any] = []
    opening = ({"type": "message"} if plan.types_answers else {}) | {"role": "assistant"}
    for is_assistant, run in groupby(turns, lambda turn: turn.role == "assistant"):
        if is_assistant:
            items += _write_assistant(list(run), opening)
        else:
            items += [item for turn in run for item in _write_other(turn)]
    return request | {"input": items}


def _is_instructions(turn: Turn) -> bool:
    is_one_text = len(turn.pieces) == 1 and turn.pieces[0].is_plain_text and turn.pieces[0].text
    return bool(turn.role == "system" and is_one_text and not turn.wire)


def _is_item(piece: Piece) -> bool:
    """Whether a piece is an item of its own, and not a part of a message item."""
    if piece.kind == "raw":
        return not piece.form.get("part")
    return piece.kind in ("thinking", "tool_call", "tool_result")


def _write_other(turn: Turn) -> Iterator[Any]:
    if not turn.pieces:
        yield turn.onto({"role": turn.role, "content": ""})
    for are_items, group in groupby(turn.pieces, _is_item):
        pieces = list(group)
        if are_items:
            yield from (_write_item(piece) for piece in pieces)
        else:
            typed = {"type": "message"} if turn.wire else {}
            # An item with an id or a status has only the typed form, whose content is a list.
            is_typed = not turn.wire.keys().isdisjoint(("id", "status"))
            content = list(map(_write_part, pieces)) if is_typed else _write_content(pieces)
            yield turn.onto(typed | {"role": turn.role, "content": content})


def _write_assistant(turns: list[Turn], opening: Json) -> Iterator[Any]:
    """`opening` is what comes before the content of an answer that is a plain string."""
    groups = [group for turn in turns for group in _item_groups(turn.pieces)]
    sent = [group[0].wire.get("id") for group in groups if group[0].kind == "thinking"]
    for group in groups:
        first = group[0]
        item = _write_item(first) if _is_item(first) else _write_answer(group, opening)
        needed = first.form.get("reasoning")
        if needed is not None and needed not in sent and isinstance(item, dict):
            item = _without_id(item, group, opening)
        yield item


def _item_groups(pieces: list[Piece]) -> list[list[Piece]]:
    """The pieces of each item. Adjacent plain texts are one answer."""
    groups: list[list[Piece]] = []
    for piece in pieces:
        if piece.kind == "text" and not piece.text and not piece.is_own:
            continue
        last = groups[-1][-1] if groups else None
        joins = last is not None and not _is_item(last) and not _is_item(piece)
        if joins and last and (piece.form.get("continues") or not (piece.form or last.form)):
            groups[-1].append(piece)
        else:
            groups.append([piece])
    return groups


def _without_id(item: Json, group: list[Piece], opening: Json) -> Json:
    item = {key: value for key, value in item.items() if key != "id"}
    if item.get("type") == "message":
        # Without an id it is an input message, whose assistant text is a plain string.
        text = "".join(piece.text for piece in group if piece.kind == "text")
        phase = {"phase": item["phase"]} if "phase" in item else {}
        return opening | {"content": text} | phase
    return item


def _write_answer(pieces: list[Piece], opening: Json) -> Json:
    first = pieces[0]
    members = first.form.get("item")
    members = members if isinstance(members, dict) else {}
    is_simple = all(
        piece.kind == "text" and not (piece.wire or piece.form.keys() & {"refusal", "continues"})
        for piece in pieces
    )
    if is_simple and not members.keys() & {"id", "status"}:
        text = "".join(piece.text for piece in pieces)
        return merged(opening | {"content": text}, members)
    is_empty = first.form.get("empty") and not first.stored.get("text")
    content = [] if is_empty else [_write_answer_part(piece) for piece in pieces]
    return merged({"type": "message", "role": "assistant", "content": content}, members)


def _write_answer_part(piece: Piece) -> Any:
    if piece.kind == "raw":
        return piece.stored["data"]
    if piece.form.get("refusal"):
        return piece.onto({"type": "refusal", "refusal": piece.text})
    return {"type": "output_text", "text": piece.text, "annotations": []} | piece.wire


def _write_item(piece: Piece) -> Any:
    if piece.kind == "raw":
        return piece.stored["data"]
    if piece.kind == "thinking":
        return _write_reasoning(piece)
    if piece.kind == "tool_result":
        is_custom = custom_input(piece.call) is not None if piece.call else piece.form.get("custom")
        kind = "custom_tool_call_output" if is_custom else "function_call_output"
        content = _write_content(result_pieces(piece, show_error=True))
        return piece.onto({"type": kind, "call_id": piece.id, "output": content})
    call = {"call_id": piece.id, "name": piece.name or UNNAMED}
    if (text := custom_input(piece)) is not None:
        return piece.onto({"type": "custom_tool_call"} | call | {"input": text})
    if piece.form.get("custom"):
        piece.wire.pop("id", None)  # Its prefix is that of another type of item.
    return piece.onto({"type": "function_call"} | call | {"arguments": text_arguments(piece)})


def _write_reasoning(thinking: Piece) -> Json:
    item: Json = {"type": "reasoning", "summary": []}
    if thinking.form.get("in_content"):
        item["content"] = [{"type": "reasoning_text", "text": thinking.text}]
    elif thinking.text and "content" not in thinking.wire:
        item["summary"] = [{"type": "summary_text", "text": thinking.text}]
    # Only a reply may have a status here.
    return item | {key: value for key, value in thinking.wire.items() if key != "status"}


def _write_content(pieces: list[Piece]) -> str | list[Any]:
    if len(pieces) == 1 and pieces[0].is_plain_text:
        return pieces[0].text
    return [_write_part(piece) for piece in pieces] or ""


def _write_part(piece: Piece) -> Any:
    stored, form = piece.stored, piece.form
    if piece.kind == "raw":
        return stored["data"]
    if piece.kind == "text":
        return piece.onto({"type": "input_text", "text": piece.text})
    if piece.kind == "audio" and "format" in form and "data" in stored:
        audio = {"data": stored["data"], "format": form["format"]}
        return piece.onto({"type": "input_audio", "input_audio": audio})
    if piece.kind not in ("image", "audio") or form.get("file"):
        return piece.onto(_write_file(piece))
    part = {"type": f"input_{piece.kind}"}
    if "file_id" in stored:
        part["file_id"] = stored["file_id"]
    else:
        part[f"{piece.kind}_url"] = url_of(stored)
    if piece.kind == "image" and not form.get("no_detail") and "detail" not in piece.wire:
        part["detail"] = "auto"
    return piece.onto(part)


def _write_file(media: Piece) -> Json:
    stored = media.stored
    part: Json = {"type": "input_file"}
    if "file_id" in stored:
        part["file_id"] = stored["file_id"]
    elif "url" in stored:
        part["file_url"] = stored["url"]
    else:
        part["file_data"] = stored["data"] if media.form.get("bare") else url_of(stored)
    if stored.get("filename"):
        part["filename"] = stored["filename"]
    elif "data" in stored and not media.form.get("unnamed"):
        part["filename"] = f"document{suffix_of(essence_of(stored))}"
    return part
