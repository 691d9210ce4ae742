"""A plan to Responses' `instructions` and `input`."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from chatcodec.formats.interface import Json
from chatcodec.formats.providers.openai_responses.raw_audio import sample_rate
from chatcodec.formats.providers.shared.plan import Plan
from chatcodec.formats.shared.media import essence_of, suffix_of, url_of
from chatcodec.formats.shared.tool_payloads import (
    UNNAMED,
    custom_input,
    result_parts,
    text_arguments,
)
from chatcodec.formats.shared.turns import Turn, TurnPart, merged


def write_request(plan: Plan) -> Json:
    turns = plan.turns
    request: Json = {}
    if turns and _is_instructions(turns[0]) and len(turns) > 1:
        request["instructions"], turns = turns[0].parts[0].text, turns[1:]
    items: list[Any] = []
    opening = ({"type": "message"} if plan.types_answers else {}) | {"role": "assistant"}
    for is_assistant, run in groupby(turns, lambda turn: turn.role == "assistant"):
        if is_assistant:
            items += _write_assistant(list(run), opening)
        else:
            items += [item for turn in run for item in _write_other(turn)]
    return request | {"input": items}


def _is_instructions(turn: Turn) -> bool:
    is_one_text = len(turn.parts) == 1 and turn.parts[0].is_plain_text and turn.parts[0].text
    return bool(turn.role == "system" and is_one_text and not turn.extra)


def _is_item(part: TurnPart) -> bool:
    """Whether a part is written as an item of its own, and not inside a message item."""
    if part.kind == "raw":
        return not part.hints.get("part")
    return part.kind in ("thinking", "tool_call", "tool_result")


def _write_other(turn: Turn) -> Iterator[Any]:
    if not turn.parts:
        yield turn.with_extra({"role": turn.role, "content": ""})
    for are_items, group in groupby(turn.parts, _is_item):
        parts = list(group)
        if are_items:
            yield from (write_item(part) for part in parts)
        else:
            typed = {"type": "message"} if turn.extra else {}
            # An item with an id or a status has only the typed form, whose content is a list.
            is_typed = not turn.extra.keys().isdisjoint(("id", "status"))
            content = list(map(_write_part, parts)) if is_typed else _write_content(parts)
            yield turn.with_extra(typed | {"role": turn.role, "content": content})


def _write_assistant(turns: list[Turn], opening: Json) -> Iterator[Any]:
    """`opening` is what comes before the content of an answer that is a plain string."""
    groups = [group for turn in turns for group in item_groups(turn.parts)]
    sent = [group[0].extra.get("id") for group in groups if group[0].kind == "thinking"]
    for group in groups:
        first = group[0]
        item = write_item(first) if _is_item(first) else _write_answer(group, opening)
        needed = first.hints.get("reasoning")
        if needed is not None and needed not in sent and isinstance(item, dict):
            item = _without_id(item, group, opening)
        yield item


def item_groups(parts: list[TurnPart]) -> list[list[TurnPart]]:
    """The parts of each item. Adjacent plain texts are one answer."""
    groups: list[list[TurnPart]] = []
    for part in parts:
        if part.kind == "text" and not part.text and not part.is_native:
            continue
        last = groups[-1][-1] if groups else None
        joins = last is not None and not _is_item(last) and not _is_item(part)
        if joins and last and (part.hints.get("continues") or not (part.hints or last.hints)):
            groups[-1].append(part)
        else:
            groups.append([part])
    return groups


def _without_id(item: Json, group: list[TurnPart], opening: Json) -> Json:
    item = {key: value for key, value in item.items() if key != "id"}
    if item.get("type") == "message":
        # Without an id it is an input message, whose assistant text is a plain string.
        text = "".join(part.text for part in group if part.kind == "text")
        phase = {"phase": item["phase"]} if "phase" in item else {}
        return opening | {"content": text} | phase
    return item


def _write_answer(parts: list[TurnPart], opening: Json) -> Json:
    first = parts[0]
    members = first.hints.get("item")
    members = members if isinstance(members, dict) else {}
    is_simple = all(
        part.kind == "text" and not (part.extra or part.hints.keys() & {"refusal", "continues"})
        for part in parts
    )
    if is_simple and not members.keys() & {"id", "status"}:
        text = "".join(part.text for part in parts)
        return merged(opening | {"content": text}, members)
    is_empty = first.hints.get("empty") and not first.stored.get("text")
    content = [] if is_empty else [write_answer_part(part) for part in parts]
    return merged({"type": "message", "role": "assistant", "content": content}, members)


def write_answer_part(part: TurnPart) -> Any:
    if part.kind == "raw":
        return part.stored["data"]
    if part.hints.get("refusal"):
        return part.with_extra({"type": "refusal", "refusal": part.text})
    return {"type": "output_text", "text": part.text, "annotations": []} | part.extra


def write_item(part: TurnPart) -> Any:
    if part.kind == "raw":
        return part.stored["data"]
    if part.kind == "thinking":
        return _write_reasoning(part)
    if part.kind == "tool_result":
        is_custom = custom_input(part.call) is not None if part.call else part.hints.get("custom")
        kind = "custom_tool_call_output" if is_custom else "function_call_output"
        content = _write_content(result_parts(part, show_error=True))
        return part.with_extra({"type": kind, "call_id": part.id, "output": content})
    call = {"call_id": part.id, "name": part.name or UNNAMED}
    if (text := custom_input(part)) is not None:
        return part.with_extra({"type": "custom_tool_call"} | call | {"input": text})
    if part.hints.get("custom"):
        part.extra.pop("id", None)  # Its prefix is that of another type of item.
    return part.with_extra({"type": "function_call"} | call | {"arguments": text_arguments(part)})


def _write_reasoning(thinking: TurnPart) -> Json:
    item: Json = {"type": "reasoning", "summary": []}
    if thinking.hints.get("in_content"):
        item["content"] = [{"type": "reasoning_text", "text": thinking.text}]
    elif thinking.text and "content" not in thinking.extra:
        item["summary"] = [{"type": "summary_text", "text": thinking.text}]
    # Only a reply may have a status here.
    return item | {key: value for key, value in thinking.extra.items() if key != "status"}


def _write_content(parts: list[TurnPart]) -> str | list[Any]:
    if len(parts) == 1 and parts[0].is_plain_text:
        return parts[0].text
    return [_write_part(part) for part in parts] or ""


def _write_part(part: TurnPart) -> Any:
    stored, hints = part.stored, part.hints
    if part.kind == "raw":
        return stored["data"]
    if part.kind == "text":
        return part.with_extra({"type": "input_text", "text": part.text})
    if part.kind == "audio" and "format" in hints and "data" in stored:
        audio = {"data": stored["data"], "format": hints["format"]}
        return part.with_extra({"type": "input_audio", "input_audio": audio})
    if part.kind not in ("image", "audio") or hints.get("file"):
        return part.with_extra(_write_file(part))
    block: Json = {"type": f"input_{part.kind}"}
    if "file_id" in stored:
        block["file_id"] = stored["file_id"]
    else:
        block[f"{part.kind}_url"] = url_of(stored)
    if part.kind == "audio" and not part.is_native and (rate := sample_rate(stored)):
        block["format"] = {"type": "audio/pcm", "sample_rate": rate}
    if part.kind == "image" and not hints.get("no_detail") and "detail" not in part.extra:
        block["detail"] = "auto"
    return part.with_extra(block)


def _write_file(media: TurnPart) -> Json:
    stored = media.stored
    part: Json = {"type": "input_file"}
    if "file_id" in stored:
        part["file_id"] = stored["file_id"]
    elif "url" in stored:
        part["file_url"] = stored["url"]
    else:
        part["file_data"] = stored["data"] if media.hints.get("bare") else url_of(stored)
    if stored.get("filename"):
        part["filename"] = stored["filename"]
    elif "data" in stored and not media.hints.get("unnamed"):
        part["filename"] = f"document{suffix_of(essence_of(stored))}"
    return part
