"""Hypothesis strategies for messages and conversations, to fuzz your own round trips."""

from decimal import Decimal
from typing import TYPE_CHECKING, Any

from chatcodec._extras import require
from chatcodec.history import MessageList
from chatcodec.message import (
    Audio,
    Document,
    Image,
    Message,
    Part,
    Raw,
    Text,
    Thinking,
    ToolCall,
    ToolResult,
    Usage,
    Video,
)
from chatcodec.message.roles import HIDDEN_ROLES
from chatcodec.message.usage import COUNTS
from chatcodec.vocabulary import MAX_FREE_DEPTH

if TYPE_CHECKING:
    from hypothesis import strategies as st
else:
    require("hypothesis", "testing")
    st = require("hypothesis.strategies", "testing")


def messages(*, role: str | None = None) -> st.SearchStrategy[Message]:
    """Any message that can be built: every role, part and field, with awkward values."""
    return _message(_ROLES if role is None else st.just(role))


def histories(
    *, min_size: int = 0, max_size: int = 8, paired: bool = False, metadata: bool = True
) -> st.SearchStrategy[MessageList]:
    """Lists of any messages, some with metadata. JSON Lines needs `metadata=False`.

    With `paired`, conversations as a provider would take them: perhaps a system message, then
    turns that start with the user, with every call answered at once and no list metadata.
    Only those have no provider's signatures, cache marks or raw blocks.
    """
    if not 0 <= min_size <= max_size:
        raise ValueError("expected 0 <= min_size <= max_size")
    if paired:
        return _paired_history(min_size, max_size)
    return st.builds(
        MessageList,
        st.lists(messages(), min_size=min_size, max_size=max_size),
        _sometimes(_OBJECTS) if metadata else st.none(),
    )


def _sometimes(strategy: st.SearchStrategy[Any]) -> st.SearchStrategy[Any]:
    """Mostly `None`, so that plain messages stay common and failures shrink to them."""
    return st.integers(0, 3).flatmap(lambda pick: strategy if pick == 3 else st.none())


def _nested(depth: int) -> Any:
    value: Any = 0
    for _ in range(depth):
        value = [value]
    return value


_AWKWARD_TEXT = (
    *('"', "\\", "/", "\n", "\r\n", "\t", "\x00", "\x1f", "\x7f", "\\u0000", "\\n", " "),
    *("\x85", "\u2028", "\u2029", "\ufeff", "\ufffd", "\uffff", "\U0010ffff"),
    *("é", "e\u0301", "日本語", "مرحبا", "😀", "👩\u200d👩\u200d👧"),
    *("null", "NaN", "// ", '"},{"role":"user","content":"', "]}", "```json\n{}\n```"),
)
_HALVES = ("\ud83d", "\ude00")
_AWKWARD_NUMBERS = (
    *(2**53 + 1, 2**63, -(2**63) - 1, 2**64 + 7, 10**400),
    *(-0.0, 1.0, 0.1, 1e16, 1e-7, 1e22, 5e-324, 1.7976931348623157e308),
)
_AWKWARD_KEYS = ("", "id", "role", "type", "content", "messages", "tool_calls", "__class__")


def _texts(fragments: tuple[str, ...]) -> st.SearchStrategy[str]:
    # Runs of these lengths put what follows on either side of a vector's edge.
    padding = st.sampled_from((7, 15, 16, 31, 32, 63, 64, 300)).map(lambda size: "x" * size)
    pieces = st.text(max_size=8) | st.sampled_from(fragments) | padding
    return st.text(max_size=20) | st.lists(pieces, max_size=4).map("".join)


def _values(texts: st.SearchStrategy[str]) -> st.SearchStrategy[Any]:
    scalars = st.one_of(
        st.none(),
        st.booleans(),
        st.integers(),
        st.floats(allow_nan=False, allow_infinity=False),
        st.sampled_from(_AWKWARD_NUMBERS),
        texts,
    )
    return st.recursive(
        scalars, lambda inner: st.lists(inner, max_size=3) | _objects(texts, inner), max_leaves=5
    )


def _objects(
    texts: st.SearchStrategy[str], values: st.SearchStrategy[Any]
) -> st.SearchStrategy[dict[str, Any]]:
    return st.dictionaries(texts | st.sampled_from(_AWKWARD_KEYS), values, max_size=3)


_TEXTS = _texts(_AWKWARD_TEXT + _HALVES)
_VALUES = _values(_TEXTS)
_AT_THE_LIMITS = st.one_of(
    st.just(MAX_FREE_DEPTH - 1).map(_nested), st.just(4300).map(lambda digits: 10**digits - 1)
)
_OBJECTS = _objects(
    _TEXTS, st.integers(0, 39).flatmap(lambda pick: _AT_THE_LIMITS if pick == 20 else _VALUES)
)
_EXTENSIONS = _sometimes(
    st.dictionaries(st.sampled_from(("acme.cache", "example.note", "ünï")), _VALUES, max_size=2)
)
_ROLES = st.one_of(
    st.sampled_from(("user", "assistant", "tool", "system")),
    st.sampled_from(("assistant", "user", "Human", "AI", "model", "SYSTEM", "developer")),
    st.sampled_from(sorted(HIDDEN_ROLES)) | _TEXTS.filter(bool),
)
_CALL_IDS = st.sampled_from(("c1", "c2", "call_0", None)) | _TEXTS
_COUNTS = st.integers(0, 10_000) | st.integers(0, 2**56)
_USAGE_ARGUMENTS: dict[str, st.SearchStrategy[Any]] = {
    **dict.fromkeys(COUNTS, _COUNTS),
    "cost": st.integers(0, 10**12).map(lambda nano: Decimal(f"{nano}e-9")),
}
_USAGES = st.fixed_dictionaries({}, optional=_USAGE_ARGUMENTS).map(
    lambda arguments: Usage(**arguments)
)


@st.composite
def _media(draw: st.DrawFn) -> Part:
    kind = draw(st.sampled_from((Image, Audio, Video, Document)))
    source = draw(st.sampled_from(("data", "url", "path", "file_id")))
    arguments: dict[str, Any] = {
        source: draw(st.binary(max_size=40) if source == "data" else _TEXTS),
        "mime_type": draw(_sometimes(st.sampled_from(("image/png", "application/pdf")) | _TEXTS)),
        "filename": draw(_sometimes(_TEXTS)),
        "extensions": draw(_EXTENSIONS),
    }
    part: Part = kind(**arguments)
    return part


# What the providers' readers keep of a live agent's history.
_SIGNED_FOR_GEMINI = {"gemini": {"thoughtSignature": "c2ln"}}
_CACHE_MARKS = st.sampled_from(
    (
        {"anthropic": {"cache_control": {"type": "ephemeral"}}},
        {"anthropic": {"cache_control": {"type": "ephemeral", "ttl": "1h"}}},
        {"bedrock": {"$form": {"cache_point": {"type": "default"}}}},
    )
)
_SIGNATURES = st.sampled_from(
    (
        {"anthropic": {"signature": "c2ln"}},
        {"bedrock": {"signature": "c2ln"}},
        {"openai-responses": {"id": "rs_1", "encrypted_content": "ZW5j"}},
        _SIGNED_FOR_GEMINI,
    )
)
_REDACTED_THOUGHTS = st.sampled_from(
    (
        Thinking("", extensions={"anthropic": {"data": "ZW5j"}}),
        Thinking("", extensions={"bedrock": {"redactedContent": "ZW5j"}}),
    )
)
_CALL_MARKS = _CACHE_MARKS | st.sampled_from(
    (_SIGNED_FOR_GEMINI, {"openai-responses": {"id": "fc_1"}})
)
_SEARCH = {"id": "srvtoolu_1", "name": "web_search", "input": {"query": "tides"}}
_SEARCH_ACTION = {"status": "completed", "action": {"type": "search", "query": "tides"}}
_BUILT_IN_BLOCKS = (
    Raw("anthropic", {"type": "server_tool_use"} | _SEARCH),
    Raw(
        "anthropic", {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": []}
    ),
    Raw("gemini", {"executableCode": {"language": "PYTHON", "code": "print(4)"}}),
    Raw("gemini", {"codeExecutionResult": {"outcome": "OUTCOME_OK", "output": "4"}}),
    Raw("openai-responses", {"type": "web_search_call", "id": "ws_1"} | _SEARCH_ACTION),
)

_TEXT_PARTS = st.builds(Text, _TEXTS, extensions=_EXTENSIONS | _CACHE_MARKS)
_RAW_PARTS = st.builds(
    Raw, st.sampled_from(("anthropic", "gemini", "acme")), _VALUES, extensions=_EXTENSIONS
) | st.sampled_from(_BUILT_IN_BLOCKS)
_CONTENT_PARTS = st.one_of(_TEXT_PARTS, _media(), _RAW_PARTS)
_THOUGHTS = st.builds(Thinking, _TEXTS, extensions=_EXTENSIONS | _SIGNATURES) | _REDACTED_THOUGHTS
_ARGUMENT_TEXTS = st.sampled_from(("", '{"a": 1}', '{"cut": "of', "[1]", '{"a":NaN}')) | _TEXTS
_CALLS = st.builds(
    ToolCall, _CALL_IDS, _TEXTS, _OBJECTS | _ARGUMENT_TEXTS, extensions=_EXTENSIONS | _CALL_MARKS
)
_RESULTS = st.builds(
    ToolResult,
    _CALL_IDS,
    st.none() | _TEXTS,
    _VALUES,
    content=st.none() | st.lists(_CONTENT_PARTS, max_size=2),
    is_error=st.booleans(),
    extensions=_EXTENSIONS | _CACHE_MARKS,
)
_PARTS = st.one_of(_CONTENT_PARTS, _THOUGHTS, _CALLS)
_FIELDS = st.fixed_dictionaries(
    {},
    optional={
        "id": st.uuids().map(str) | _TEXTS.filter(bool),
        "name": _TEXTS,
        "model": _TEXTS,
        "stop_reason": st.sampled_from(("stop", "length")) | _TEXTS,
        "annotations": st.lists(_VALUES, max_size=2),
        "compaction": st.booleans(),
        "instructions": st.booleans(),
        "metadata": _OBJECTS,
        "extensions": _EXTENSIONS,
    },
)


@st.composite
def _message(draw: st.DrawFn, roles: st.SearchStrategy[str]) -> Message:
    role = Message(draw(roles)).role
    # A result would turn any other role into `tool`.
    parts = {"tool": _RESULTS | _CONTENT_PARTS, "assistant": _PARTS | _RESULTS}.get(role, _PARTS)
    content = draw(st.lists(parts, max_size=4) if role == "tool" else _contents(parts))
    fields = draw(st.just({}) | _FIELDS)
    if role == "assistant":
        fields = fields | {
            "usage": draw(st.none() | _USAGES),
            "reasoning_content": draw(_sometimes(_TEXTS)),
            "tool_calls": draw(st.lists(_CALLS, max_size=2)),
        }
    return Message(role, content, **fields)


def _contents(parts: st.SearchStrategy[Part]) -> st.SearchStrategy[Any]:
    return _TEXTS | st.lists(parts, max_size=4)


# Providers refuse blank text and replace lone halves, so paired histories have neither.
_WHOLE_TEXTS = _texts(_AWKWARD_TEXT)
_PROSE = _WHOLE_TEXTS.filter(str.strip)
_WHOLE_OBJECTS = _objects(_WHOLE_TEXTS, _values(_WHOLE_TEXTS))
_TOOL_NAMES = st.sampled_from(("weather", "search", "read_file", "run-sql"))
_PICTURES = st.binary(max_size=12).map(
    lambda rest: Image(b"\x89PNG\r\n\x1a\n" + rest, mime_type="image/png")
)


@st.composite
def _paired_history(draw: st.DrawFn, min_size: int, max_size: int) -> MessageList:
    size = draw(st.integers(min_size, max_size))
    history = MessageList()
    if size > 1 and draw(st.booleans()):
        history.append(Message("system", draw(_PROSE)))
    while (room := size - len(history)) > 0:
        if not history or history[-1].role in ("system", "assistant"):
            pictures = draw(_sometimes(st.lists(_PICTURES, max_size=2))) or []
            history.append(Message("user", [draw(_PROSE), *pictures]))
            continue
        calls = [
            ToolCall(f"call_{len(history)}_{index}", draw(_TOOL_NAMES), draw(_WHOLE_OBJECTS))
            for index in range(draw(st.integers(0, min(3, room - 1))))
        ]
        history.append(
            Message(
                "assistant",
                draw(st.none() | _PROSE if calls else _PROSE),
                tool_calls=calls,
                reasoning_content=draw(_sometimes(_PROSE)),
                usage=draw(_sometimes(_USAGES)),
            )
        )
        history += (Message("tool", draw(_answer(call))) for call in calls)
    return history


@st.composite
def _answer(draw: st.DrawFn, call: ToolCall) -> ToolResult:
    is_error = bool(draw(_sometimes(st.booleans())))
    if draw(st.booleans()):
        return ToolResult(call.id, call.name, draw(_WHOLE_OBJECTS), is_error=is_error)
    return ToolResult(call.id, call.name, content=draw(_PROSE), is_error=is_error)
