"""Reads any provider's error as a `Failure`, and fits that to a client's format."""

import re
from collections.abc import Iterator
from typing import Any

from chatcodec.declarations import DECLARATIONS
from chatcodec.declarations.fields import Errors
from chatcodec.exchange.request_reader import as_bytes
from chatcodec.formats.replying import Failure
from chatcodec.formats.shared.nodes import json_in
from chatcodec.formats.streaming import StreamError

REDACTED = "[redacted]"
KEY_SHAPES = re.compile(
    r"\bsk-[\w*.-]{8,}|\bAIza[\w-]{20,}|(?<=Bearer )[\w.~+/=-]{8,}|(?<=[?&]key=)[^\s&'\"]+"
)
OVERFLOW = re.compile(
    r"context[ _](length|window|size|limit)|(prompt|input) (is )?too long|request_too_large"
    r"|input token count.{0,40}exceeds|too many (input )?tokens|maximum prompt length",
    re.IGNORECASE,
)
# Gemini refuses a wrong key with a 400, and the SDKs find a missing one before any request.
BAD_KEY = re.compile(
    r"api[ _]key[ _](not valid|invalid|expired)|(invalid|incorrect|no)[ _]api[ _]key"
    r"|could not resolve authentication|missing (credentials|key inputs)"
    r"|api_key.{0,40} must be set",
    re.IGNORECASE,
)

_LONGEST_MESSAGE = 4000
# An error inside a stream has no status of its own, only a name.
_STATUSES = {
    name.lower(): int(status)
    for declared in DECLARATIONS.values()
    for status, name in declared.errors.names.items()
}
# The size of the prompt and the model's limit, in either order.
_TOKEN_COUNTS = re.compile(r"\b\d{4,9}\b")


def failure_in_body(status: int | None, body: object, name: str | None = None) -> Failure:
    """`body` is an error's bytes, text or data. With no `status`, its names give one."""
    if isinstance(body, bytes | bytearray | memoryview | str):
        text = as_bytes(body).decode(errors="replace")
        body = json_in(text, text)
    members = dict(_members(body))
    words = members.get("message") or members.get("error") or members.get("detail") or body
    message = (str(words) if words else "").strip()[:_LONGEST_MESSAGE]
    names = [name, *(members.get(key) for key in ("code", "status", "type", "__type", "reason"))]
    if status is None or not 400 <= status < 600:
        status = next(filter(None, map(_status_of, names)), None)
    all_words = " ".join(str(item)[:_LONGEST_MESSAGE] for item in (message, *names) if item)
    is_overflow = status in (None, 400, 413, 422, 500) and bool(OVERFLOW.search(all_words))
    if status in (None, 400) and BAD_KEY.search(all_words):
        status = 401
    status = 400 if is_overflow else status or 500
    return Failure(status, KEY_SHAPES.sub(REDACTED, message) or f"status {status}", is_overflow)


def failure_of(error: BaseException | str) -> Failure:
    if isinstance(error, StreamError) and error.details is not None:
        return failure_in_body(None, error.details, error.name)
    status = getattr(error, "status_code", None)
    text = str(error) or type(error).__name__
    return failure_in_body(status if isinstance(status, int) else None, {"message": text})


def for_client(failure: Failure, declared: Errors) -> Failure:
    """The failure with the status and the words that the client's SDK knows."""
    status = declared.statuses.get(str(failure.status), failure.status)
    if status == 529 and "529" not in declared.names:
        status = 503
    message = failure.message
    if failure.is_overflow and declared.overflow.lower() not in message.lower():
        counts = sorted(set(map(int, _TOKEN_COUNTS.findall(message))))
        sizes = f": {counts[1]} tokens > {counts[0]} maximum" if len(counts) == 2 else ""
        message = f"{declared.overflow}{sizes} ({message})" if declared.overflow else message
    return Failure(status, message, failure.is_overflow)


def _members(body: Any) -> Iterator[tuple[str, Any]]:
    """The scalars in an error's nested objects. The inner ones come last, and so win."""
    for _ in range(4):
        body = body[0] if isinstance(body, list) and body else body
        if not isinstance(body, dict):
            return
        yield from ((k.lower(), v) for k, v in body.items() if v and isinstance(v, str | int))
        body = body.get("error") or body.get("response")


def _status_of(name: object) -> int | None:
    if isinstance(name, int) or (isinstance(name, str) and name.isdecimal() and len(name) == 3):
        return int(name) if 400 <= int(name) < 600 else None
    return _STATUSES.get(str(name).rpartition("#")[2].lower())
