"""Turns what an SDK or its transport raised into a `BaseInvokerError` that holds no key."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from chatcodec.errors import printable
from chatcodec.exchange.failures import BAD_KEY, KEY_SHAPES, OVERFLOW, REDACTED
from chatcodec.message import Message
from chatcodec.processor.errors import (
    APIConnectionError,
    APITimeoutError,
    BaseInvokerError,
    ContextOverflowError,
    InvokerRuntimeError,
    ModelNotFoundError,
    ProviderAuthError,
    ProviderConflictError,
    ProviderInternalError,
    ProviderInvalidArgsError,
    ProviderOverloadedError,
    ProviderRateLimitError,
)

_LONGEST_DETAIL = 1000
_SHORTEST_REAL_KEY = 8
_CREDENTIAL_HEADER = re.compile("auth|key|token|secret", re.IGNORECASE)

_BY_STATUS: dict[int, type[BaseInvokerError]] = {
    401: ProviderAuthError,
    402: ProviderRateLimitError,
    403: ProviderAuthError,
    404: ModelNotFoundError,
    408: APITimeoutError,
    409: ProviderConflictError,
    413: ContextOverflowError,
    429: ProviderRateLimitError,
    503: ProviderOverloadedError,
    504: APITimeoutError,
    529: ProviderOverloadedError,
}
# An error inside a stream has no status of its own, only a name.
_BY_WORDS: tuple[tuple[str, type[BaseInvokerError]], ...] = (
    ("overloaded|unavailable|server busy", ProviderOverloadedError),
    ("rate[ _]limit|quota|resource_exhausted|billing_error", ProviderRateLimitError),
    ("authentication|permission_|unauthenticated|unauthorized", ProviderAuthError),
    ("timeout|timed out|deadline_exceeded", APITimeoutError),
    ("not_found", ModelNotFoundError),
    ("invalid_", ProviderInvalidArgsError),
)
# By name, because the SDKs use httpx, httpx2 or aiohttp, each with classes of its own.
_TIMEOUT_CLASSES = {"TimeoutError", "TimeoutException", "APITimeoutError"}
_CONNECTION_CLASSES = {
    *("ConnectionError", "APIConnectionError", "RequestError", "TransportError", "SSLError"),
    *("ClientConnectionError", "ClientPayloadError", "ContinuationInterruptedError"),
}
_PROVIDER_CLASSES = {"APIError", "ResponseError", "ReportedError", "StreamError"}


class ReportedError(Exception):
    """An error in the body of a successful response, which the SDK passed on as data."""

    def __init__(self, body: object) -> None:
        super().__init__(str(body))
        self.body = body


def translate(error: Exception, place: str, secrets: Iterable[str]) -> BaseInvokerError:
    """Also takes the keys out of `error` and its causes, since a traceback prints them all."""
    status = _status_of(error)
    kind = _classify(error, status)
    keys = sorted(secrets, key=len, reverse=True)
    for link in _chain(error):
        _redact_in_place(link, keys)
    detail = printable(_redact(str(error), keys)[:_LONGEST_DETAIL])
    cause = type(error).__name__ if status is None else f"HTTP {status}"
    return kind(f"{place}: {cause}{': ' if detail else ''}{detail}", status_code=status)


def raise_if_no_answer(reply: Message, place: str) -> None:
    """A failure that came with status 200. The processor declines any calls."""
    if reply.ending == "failed" and not reply.tool_calls:
        text = f"{place}: the model failed (stop reason: {reply.stop_reason!r})"
        raise ProviderInternalError(text, partial=reply)
    match reply.extensions:
        case {"gemini": {"$reply": {"promptFeedback": feedback}}} if _is_blocked(feedback):
            text = f"{place}: the prompt was blocked (reason: {reply.stop_reason!r})"
            raise ProviderInvalidArgsError(text, partial=reply)


def _is_blocked(feedback: Mapping[str, Any]) -> bool:
    return bool(feedback.get("blockReason") or feedback.get("block_reason"))


def secrets_of(*owners: object) -> set[str]:
    """The credentials in an SDK's client objects and their headers."""
    found: list[object] = []
    for owner in owners:
        found += [getattr(owner, name, None) for name in ("api_key", "auth_token")]
        for name in ("headers", "_custom_headers"):
            if isinstance(headers := getattr(owner, name, None), Mapping):
                found += [v for k, v in headers.items() if _CREDENTIAL_HEADER.search(k)]
    return {value.split()[-1] for value in found if isinstance(value, str) and value.strip()}


def _classify(error: Exception, status: int | None) -> type[BaseInvokerError]:
    classes = {cls.__name__ for cls in type(error).__mro__}
    if classes & _TIMEOUT_CLASSES:
        return APITimeoutError
    if classes & _CONNECTION_CLASSES:
        return APIConnectionError
    text = f"{error} {getattr(error, 'body', '')}"
    if status in (None, 400) and BAD_KEY.search(text):
        return ProviderAuthError
    if status is None and not classes & _PROVIDER_CLASSES:
        return InvokerRuntimeError
    if status in _BY_STATUS:
        return _BY_STATUS[status]
    if OVERFLOW.search(text):
        return ContextOverflowError
    if status is not None:
        return ProviderInvalidArgsError if status < 500 else ProviderInternalError
    named = (kind for words, kind in _BY_WORDS if re.search(words, text, re.IGNORECASE))
    return next(named, ProviderInternalError)


def _status_of(error: Exception) -> int | None:
    body: Any = getattr(error, "body", None) or getattr(error, "details", None)
    inner = body if isinstance(body, Mapping) else {}
    candidates = [getattr(error, name, None) for name in ("status_code", "code")]
    candidates += [inner.get("status_code"), inner.get("code")]
    return next((c for c in candidates if isinstance(c, int) and 400 <= c < 600), None)


def _chain(error: BaseException) -> Iterator[BaseException]:
    seen: set[int] = set()
    link: BaseException | None = error
    while link is not None and id(link) not in seen:
        seen.add(id(link))
        yield link
        link = link.__cause__ or link.__context__


def _redact_in_place(error: BaseException, keys: list[str]) -> None:
    def cleaned(value: object) -> object:
        text = str(value)
        redacted = _redact(text, keys)
        return value if redacted == text else redacted

    error.args = tuple(map(cleaned, error.args))
    for name in ("message", "error"):
        if name in vars(error):
            setattr(error, name, cleaned(getattr(error, name)))


def _redact(text: str, keys: list[str]) -> str:
    for key in keys:
        if len(key) >= _SHORTEST_REAL_KEY:
            text = text.replace(key, REDACTED)
        else:
            # A placeholder such as "x" must not be cut out of other words.
            text = re.sub(rf"(?<![\w-]){re.escape(key)}(?![\w-])", REDACTED, text)
    return KEY_SHAPES.sub(REDACTED, text)
