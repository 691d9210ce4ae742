"""Reads a row that has its reply beside its messages, as gateways and tracers log a call."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from chatcodec.codec.read import Reading
from chatcodec.codec.rows import is_packed, is_paired, preference_pair, unpacked, which_answer
from chatcodec.declarations import condition
from chatcodec.errors import DecodeError, format_path
from chatcodec.formats.interface import Json
from chatcodec.history import MessageList

# Rust declines the rows that meet this condition, so that they reach this module.
_is_answered = condition("", "@answered_row").holds
_ANSWER_KEYS = ("response", "output", "outputs", "completion", "answer", "choices")
_is_reply = condition(
    "",
    "choices:array or candidates:array or output:array or output.message or message.role"
    " or role=assistant|model or from=gpt",
).holds
_is_choices = condition("", "message.role and not role").holds
_is_block = condition("", "type=text|thinking|redacted_thinking|tool_use and not role").holds
_is_item = condition("", "role or from and value or type=reasoning|*_call").holds

# Reads a value in the named format.
Read = Callable[[Any, str], Reading]


def read_answered(row: Json, format: str, key: str | None, read: Read) -> Reading | None:
    """The messages and then the reply, or `None` if the row has no reply beside its messages."""
    if (key is not None and key not in _ANSWER_KEYS) or not _is_answered(row):
        return None
    if is_paired(row) and (preference_pair(row) or not _is_reply(row.get("response"))):
        return None  # `read_pair` reads a prompt with an answer that is text or messages.
    if isinstance(row.get("input"), str):
        row = row | {"input": decoded_if_json(row["input"])}
    if key is None and (pair := preference_pair(row)):
        reading = _read_without(row, pair, format, read)
        if not _ends_on_a_reply(reading.messages):
            raise which_answer(pair)
        return _with_columns(reading, row, pair)
    for name in _ANSWER_KEYS if key is None else (key,):
        if (reply := as_reply(row.get(name))) is None:
            continue
        reading = _read_without(row, (name,), format, read)
        messages = reading.messages
        # After a finished dialogue, a text is a reference answer or an application's own state.
        if key is None and isinstance(row[name], str) and _ends_on_a_reply(messages):
            return _with_columns(reading, row, (name,))
        add_reply(messages, reply, name, format, read)
        return reading
    return None


def add_reply(messages: MessageList, reply: Any, name: str, format: str, read: Read) -> None:
    """Append the reply, which is from the column `name`."""
    try:
        answer = _read_reply(reply, format, read)
    except DecodeError as error:
        raise error._under(format_path((name,))) from None
    if len(answer) >= len(messages) and _texts(answer[: len(messages)]) == _texts(messages):
        messages += answer[len(messages) :]  # An agent's output repeats its input.
    elif _texts(messages[-len(answer) :]) != _texts(answer):
        messages += answer


def _read_reply(reply: Any, format: str, read: Read) -> MessageList:
    """A gateway may answer in another provider's format than it was asked in."""
    if format != "auto":
        with suppress(DecodeError):
            return read(reply, format).messages
    return read(reply, "auto").messages


def as_reply(column: Any) -> Any:
    """The column as something that a reader takes, or `None` if it holds no reply."""
    if isinstance(column, str):
        # A tracer may keep the reply as JSON text, but a model may also have answered in JSON.
        if (decoded := decoded_if_json(column)) is not column and (reply := as_reply(decoded)):
            return reply
        return [{"role": "assistant", "content": column}] if column else None
    if isinstance(column, dict) and not _is_reply(column):
        return _reply_inside(column)
    if isinstance(column, dict):
        return [column] if "role" in column and "type" not in column else column
    if not isinstance(column, list):
        return None
    if column and _is_choices(column[0]):
        return {"choices": column}
    if column and _is_block(column[0]):
        return [{"role": "assistant", "content": column}]
    return column if column and _is_item(column[0]) else None


def _reply_inside(result: Json) -> Any:
    """The reply in an HTTP response, or in what a framework returns for a call of a model."""
    match result:
        case {"body": body} if _is_reply(body):
            return body
        case {"messages": messages} if len(result) == 1:
            return as_reply(messages)
        case {"content": {"parts": list()}}:  # Google's ADK
            candidate = {key: result[key] for key in ("content", "finishReason") if key in result}
            usage = result.get("usageMetadata")
            return {"candidates": [candidate]} | ({"usageMetadata": usage} if usage else {})
        case {"generations": [[dict(first), *_]]}:  # LangChain
            return [first["message"]] if first.get("message") else as_reply(first.get("text"))
        case {"response": {"messages": list(messages)}}:  # This and the next two: Vercel's AI SDK
            return as_reply(messages)
        case {"content": list(parts), "finishReason": _}:
            return [{"role": "assistant", "content": parts}]
        case {"text": str(text), "finishReason": _} if not result.get("toolCalls"):
            return as_reply(text)
    return None


def decoded_if_json(text: Any) -> Any:
    """The value that the text has as JSON, or else the text."""
    if isinstance(text, str) and is_packed(text):
        with suppress(DecodeError):
            return unpacked(text, "")
    return text


def _read_without(row: Json, names: tuple[str, ...], format: str, read: Read) -> Reading:
    return read({name: column for name, column in row.items() if name not in names}, format)


def _with_columns(reading: Reading, row: Json, names: tuple[str, ...]) -> Reading:
    parameters = reading.messages.metadata.setdefault(reading.format, {})
    parameters.update((name, row[name]) for name in names)
    return reading


def _ends_on_a_reply(messages: MessageList) -> bool:
    return bool(messages) and messages[-1].is_assistant


def _texts(messages: MessageList) -> list[tuple[str, str, list[str]]]:
    """What tells copies of a message in two columns, whatever their formats."""
    return [(it.role, it.text, [str(call.id) for call in it.tool_calls]) for it in messages]
