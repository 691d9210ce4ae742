"""The Rust backend and the pure-Python one give the same bytes, views, equality and errors."""

import enum
import json
import re
import types
from collections import OrderedDict
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

import chatcodec as cc
from chatcodec import _pure, reference
from chatcodec._backend import backend
from tests.backends import documents as docs

pytestmark = pytest.mark.skipif(cc.BACKEND != "rust", reason="compares the two backends")

NEW_ID = re.compile(rb'^\{"id":"[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[89ab][0-9a-f-]{16}"')


def outcome(work, *arguments):
    try:
        return work(*arguments)
    except cc.ChatCodecError as error:
        return type(error), error.path, error.offset, error.line, str(error)


def views(message, data=b""):
    stored = message.to_json()
    if message.id.encode("utf-8", "replace") not in data:
        stored = NEW_ID.sub(b"", stored)
    # `repr` tells 1 from 1.0 and True, which `==` does not.
    body = repr(message.to_dict() | {"id": None})
    seen = (message.role, message.text, message.tool_calls, message.parts, message.usage)
    return stored, type(message).__name__, body, seen, hash(message)


def decoded(backend, data, claimed):
    messages, metadata = backend.decode(data, list, claimed)
    return [views(message, data) for message in messages], repr(metadata)


def assert_same_reading(data, claimed=False):
    assert outcome(decoded, backend, data, claimed) == outcome(decoded, _pure, data, claimed)


def stored_spelling(data):
    try:
        return backend.encode(backend.decode(data, list, True)[0])
    except cc.DecodeError:
        return data


valid = docs.serialized(docs.message_dicts())


@given(valid)
def test_documents_read_alike(data):
    assert_same_reading(data)


@given(valid.map(stored_spelling))
def test_the_canonical_form_reads_alike_and_is_a_fixed_point(data):
    assert_same_reading(data)
    assert stored_spelling(data) == data


@given(docs.serialized(docs.with_one_wrong_field()))
def test_a_wrong_field_is_judged_alike(data):
    assert_same_reading(data)


@given(docs.damaged(valid) | docs.damaged(valid.map(stored_spelling)), st.booleans())
def test_damage_is_judged_alike(data, claimed):
    assert_same_reading(data, claimed)


def as_json_dumps_spells_it(message):
    opening = dict.fromkeys(["id", "role", "content"])
    return json.dumps([opening | message | {"id": "019b0000-0000-7000-8000-000000000001"}]).encode()


spaced = docs.message_dicts().map(as_json_dumps_spells_it)


@given(spaced | docs.damaged(spaced))
def test_the_spacing_of_json_dumps_reads_alike(data):
    assert_same_reading(data)


@given(docs.serialized(docs.message_dicts().map(lambda m: {k: m[k] for k in m if k != "id"})))
def test_messages_without_ids_read_alike(data):
    assert_same_reading(data)
    assert_same_reading(data, claimed=True)


@given(docs.damaged(docs.free_json.map(lambda value: json.dumps(value).encode())))
def test_free_json_reads_alike(data):
    assert repr(outcome(backend.decode_json, data)) == repr(outcome(_pure.decode_json, data))


class Colour(enum.StrEnum):
    RED = "red"


class Level(enum.IntEnum):
    HIGH = 3


odd_values = st.sampled_from(
    [
        *(b"x", {1}, date.min, float("nan"), float("-inf"), {1: 2}, -(10**400)),
        *(Colour.RED, Level.HIGH, {Colour.RED: 1}, (1, 2), OrderedDict(b=1, a=2)),
        *(types.MappingProxyType({"k": []}), {"😀": 1, "\ud83d\ude00": 2}),
    ]
)


@given(
    st.recursive(
        docs.free_json | odd_values,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(docs.keys, inner, max_size=3),
        max_leaves=4,
    )
)
def test_python_values_are_written_alike(value):
    assert outcome(backend.encode_json, value) == outcome(_pure.encode_json, value)


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), max_size=200))
def test_floats_are_serialized_and_compared_alike(floats):
    data = backend.encode_json(floats)
    assert data == json.dumps(floats, separators=(",", ":")).encode()
    assert backend.comparison_form(data) == _pure.comparison_form(data)


@given(st.sampled_from(["user", "AI", "system", "Tool", "critic"]), docs.texts)
def test_text_messages_are_built_alike(role, text):
    assert views(cc.Message(role, text)) == views(reference.Message(role, text))
    assert views(cc.UserMessage(content=text)) == views(reference.UserMessage(content=text))


def respelled(value, draw):
    """The same value, or nearly: keys reordered, and numbers and booleans swapped about."""
    if isinstance(value, dict):
        return {key: respelled(value[key], draw) for key in draw(st.permutations(list(value)))}
    if isinstance(value, list):
        return [respelled(item, draw) for item in value]
    if isinstance(value, int | float):
        return draw(st.sampled_from([value, float(value), int(value), bool(value)]))
    return value


@given(docs.free_objects, st.data())
def test_equality_agrees(metadata, data):
    other = respelled(metadata, data.draw)
    verdicts = set()
    for module in (cc, reference):
        left, right = (module.UserMessage("hi", metadata=value) for value in (metadata, other))
        verdicts |= {left == right, not left != right, hash(left) == hash(right)}  # noqa: SIM202
    assert len(verdicts) == 1


def test_the_backends_offer_the_same_names():
    assert sorted(backend.__all__) == sorted(_pure.__all__)


@given(valid.map(stored_spelling), st.data())
def test_lists_compare_as_their_items_do(data, choices):
    loaded = outcome(cc.loads, data)
    if not isinstance(loaded, list):
        return
    left = cc.loads(cc.dumps(loaded * 3))
    others = st.sampled_from(left).flatmap(
        lambda m: st.sampled_from([m, m.replace(id="other"), m.replace(name="x"), m.to_dict(), 7])
    )
    right = cc.loads(cc.dumps(left))
    list.__setitem__(right, choices.draw(st.integers(0, len(left) - 1)), choices.draw(others))
    reloaded = outcome(lambda: cc.loads(cc.dumps(right)))
    for other in (right, reloaded, list(right), right[1:], tuple(right)):
        expected = list(left) == (list(other) if isinstance(other, list) else other)
        assert (left == other, other == left, left != other) == (expected, expected, not expected)
