"""Strategies for documents near the stored format: valid, wrong in one field, or damaged."""

import base64
import json

from hypothesis import strategies as st

AWKWARD = ['"', "\\", "\n", "\0", "\x1f", "\x7f", "/", "é", "\xff", "я", "語", "\uffff", "😀"]
SURROGATES = ["\ud83d", "\ude00"]

texts = st.lists(
    st.sampled_from([*AWKWARD, *SURROGATES, "a", " ", "u0041", "word " * 12])
    | st.characters(codec="utf-8"),
    max_size=12,
).map("".join)
numbers = st.one_of(
    st.integers(-3, 3),
    st.integers(-(2**70), 2**70),
    st.floats(allow_nan=False, allow_infinity=False),
    st.sampled_from([1.0, -0.0, 1e16, 1e-5, 1e22, 10**22, 2**53 + 1, 2.0**53]),
)
keys = st.sampled_from(["a", "b", "a b", "type", "id"]) | texts
free_json = st.recursive(
    st.none() | st.booleans() | numbers | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=6,
)
free_objects = st.dictionaries(keys, free_json, max_size=3)


def _objects(required, **optional):
    optional = {key: value | st.none() for key, value in optional.items()}
    return st.fixed_dictionaries(required, optional=optional)


def _part(kind, required, **optional):
    return _objects({"type": st.just(kind), **required}, **optional, extensions=free_objects)


_ids = texts | st.integers(-9, 9)
_call_keys = {"id": _ids, "arguments": free_objects | free_objects.map(json.dumps) | texts}
_media = st.sampled_from(["image", "audio", "video", "document"]).flatmap(
    lambda kind: st.one_of(
        _part(kind, {"data": st.binary(max_size=70).map(lambda b: base64.b64encode(b).decode())}),
        *(_part(kind, {key: texts}, mime_type=texts, filename=texts) for key in ("url", "path")),
        _part(kind, {"file_id": texts}),
    )
)
_inner_parts = st.one_of(
    texts,
    _part("text", {"text": texts}),
    _media,
    _part("raw", {"provider": texts}, data=free_json),
    _part("hologram", {}, depth=free_json),
)
parts = st.one_of(
    _inner_parts,
    _part("thinking", {"text": texts}),
    _part("tool_call", {"name": texts}, **_call_keys, later=free_json),
    _part(
        "tool_result",
        {},
        id=_ids,
        name=texts,
        value=free_json,
        content=texts | st.lists(_inner_parts, max_size=3),
        is_error=st.booleans(),
    ),
)
_calls = _objects({"name": texts}, **_call_keys, extensions=free_objects)
_counts = st.integers(0, 3) | st.just(2**63 - 1)
_usage = _objects({}, input_tokens=_counts, total_tokens=_counts, cost_nano_usd=_counts)
_roles = st.sampled_from(["user", "assistant", "tool", "system", "AI", "Human", "ui", "İ"])
_fields = {
    "reasoning_content": texts,
    "compaction": st.booleans(),
    "instructions": st.booleans(),
    "tools": st.lists(_calls, max_size=3),
    "usage": _usage,
    "name": texts,
    "model": texts,
    "stop_reason": texts,
    "annotations": st.lists(free_json, max_size=2),
    "metadata": free_objects,
    "extensions": free_objects,
    "later": free_json,
}


@st.composite
def message_dicts(draw):
    """Mostly valid messages, always with an id, so that both backends give the same bytes."""
    message = {
        "id": draw(st.just("019b0000-0000-7000-8000-000000000000") | _ids.filter(bool)),
        "role": draw(_roles),
        "content": draw(st.none() | texts | st.lists(parts, max_size=3)),
    }
    chosen = draw(st.sets(st.sampled_from(list(_fields)), max_size=3))
    message |= {key: draw(values) for key, values in _fields.items() if key in chosen}
    if "usage" in message and draw(st.integers(0, 5)):
        message["role"] = "assistant"
    return message


@st.composite
def with_one_wrong_field(draw):
    message = draw(message_dicts())
    owner = message
    while True:
        members = owner.values() if isinstance(owner, dict) else owner
        children = [child for child in members if child and isinstance(child, dict | list)]
        if not children or draw(st.booleans()):
            break
        owner = draw(st.sampled_from(children))
    places = (
        [*(key for key in owner if key != "id"), "tool_calls", "source", "raw_arguments", "url"]
        if isinstance(owner, dict)
        else range(len(owner))
    )
    owner[draw(st.sampled_from(places))] = draw(free_json)
    return message


@st.composite
def serialized(draw, messages):
    """A list of messages as an array, an envelope or lines, in one of several spellings."""
    listed = draw(st.lists(messages, min_size=1, max_size=3))
    options = {
        "ensure_ascii": draw(st.booleans()),
        "sort_keys": draw(st.booleans()),
        **draw(st.sampled_from([{"separators": (",", ":")}, {}, {"indent": 1}])),
    }
    match draw(st.sampled_from(["array", "envelope", "lines"])):
        case "array":
            text = json.dumps(listed, **options)
        case "envelope":
            text = json.dumps({"metadata": draw(free_objects), "messages": listed}, **options)
        case _:
            text = "\r\n".join(json.dumps(message, **options) for message in listed)
    return text.encode("utf-8", "backslashreplace")


SPLINTERS = [
    *(bytes([byte]) for byte in b'"\\,:[]{}0-.eE \n\0\x80\xc3\xed\xff/'),
    *(b"null", b"NaN", b"\\u", b"\\ud83d", b"\\uDE00", b"\\u000A", b"1e400", b'"a":1,', b"-0"),
]


@st.composite
def damaged(draw, documents):
    data = draw(documents)
    start = draw(st.integers(0, len(data)))
    end = start + draw(st.sampled_from([0, 0, 1, 1, 2, 7, len(data)]))
    return data[:start] + draw(st.sampled_from([b"", *SPLINTERS])) + data[end:]
