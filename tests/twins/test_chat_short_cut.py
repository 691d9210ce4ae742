"""Rust's short cut for OpenAI chat gives exactly what the format's Python module gives."""

import base64
import gzip
import io
import json
from contextlib import contextmanager
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

import chatcodec as cc
from chatcodec import _pure
from chatcodec._twin import current_twin
from chatcodec.cli.sample import STYLES, sample_history
from chatcodec.codec import loads as reading
from chatcodec.testing import histories
from tests.twins import documents as docs

pytestmark = pytest.mark.skipif(cc.BACKEND != "rust", reason="only Rust has the short cut")

CHAT = "openai-chat"


@contextmanager
def long_way_only():
    with mock.patch.multiple(
        current_twin, decode_chat=_pure.decode_chat, write_request=_pure.write_request
    ):
        yield


def outcome(work):
    try:
        return work()
    except (cc.ChatCodecError, cc.RecoveryWarning) as error:
        return type(error), str(error)


def assert_same_both_ways(work):
    quick = outcome(work)
    with long_way_only():
        assert quick == outcome(work)


def seen(messages):
    """Everything but the ids, which are new each time."""
    return messages.metadata, [
        (type(m), m.to_json().replace(m.id.encode(), b"", 1), m.text, m.tool_calls, hash(m))
        for m in messages
    ]


def assert_same_reading(data):
    for format in ("auto", CHAT):
        assert_same_both_ways(lambda: seen(reading.loads(data, format=format)))  # noqa: B023
    # The built-in function holds its own reference to the short cut.
    with long_way_only():
        expected = outcome(lambda: seen(reading.loads(data)))
    assert outcome(lambda: seen(cc.loads(data))) == expected


def assert_same_writing(history):
    def write():
        losses, lines = [], io.BytesIO()
        lines.name = "history.jsonl"
        cc.save(lines, history, format=CHAT, on_loss=losses.append)
        document = cc.dumps(history, format=CHAT, on_loss=losses.append)
        rendered = cc.render(history, CHAT, on_loss=losses.append)
        return document, lines.getvalue(), repr(rendered), list(map(str, losses))

    assert_same_both_ways(write)


def mostly(usual, *unusual):
    return st.integers(0, 11).flatmap(lambda n: usual if n else st.one_of(unusual))


def objects(required, **optional):
    return st.fixed_dictionaries(required, optional=optional)


words = mostly(st.sampled_from(["a", "b", "call_1"]), docs.texts, st.none(), st.just("x" * 41))
base64_data = st.binary(max_size=50).map(lambda data: base64.b64encode(data).decode())
urls = mostly(
    st.just("https://example.com/a.png") | base64_data.map("data:image/png;base64,{}".format),
    docs.texts,
    docs.texts.map("http://{}".format),
    docs.texts.map("data:{};base64,QQ==".format),
    st.sampled_from(["QQ", "-_8=", "QR==", "QQ==\n"]).map("data:image/png;base64,{}".format),
    st.sampled_from(["gs://b/a", "https://generativelanguage.googleapis.com/v1/files/a"]),
)
parts = mostly(
    objects({"type": st.just("text"), "text": docs.texts})
    | objects({"type": st.just("image_url"), "image_url": objects({"url": urls})}),
    objects({"type": st.just("image_url"), "image_url": objects({"url": urls}, detail=words)}),
    docs.free_json,
)
contents = mostly(docs.texts | st.lists(parts, max_size=3), st.none(), docs.free_json)
arguments = mostly(docs.free_objects.map(json.dumps), docs.texts, docs.free_json.map(json.dumps))
calls = objects(
    {
        "id": words,
        "type": mostly(st.just("function"), words),
        "function": objects({"name": words, "arguments": mostly(arguments, docs.free_json)}),
    }
)
roles = mostly(st.sampled_from(["user", "assistant", "system", "developer"]), st.just("User"))
nothing = mostly(st.none(), st.just([]), st.just(""))
messages = st.one_of(
    objects({"role": roles, "content": contents}, name=words),
    objects(
        {"role": mostly(st.just("assistant"), roles)},
        content=contents,
        reasoning_content=docs.texts | st.none(),
        tool_calls=mostly(st.lists(calls, max_size=3), st.none()),
        refusal=nothing,
        annotations=nothing,
    ),
    objects(
        {"role": st.just("tool"), "tool_call_id": words, "content": mostly(docs.texts, contents)},
        name=words,
    ),
)


@given(docs.spelled(messages))
def test_documents_read_alike(data):
    assert_same_reading(data)


@given(docs.damaged(docs.spelled(messages)))
def test_damage_is_judged_alike(data):
    assert_same_reading(data)


@given(st.lists(messages, max_size=3), st.sampled_from(["auto", CHAT]))
def test_python_data_reads_alike(listed, format):
    for value in (listed, {"messages": listed}, {"model": "m", "messages": listed}, *listed):
        assert_same_both_ways(lambda: seen(cc.parse(value, format)))  # noqa: B023


@given(st.lists(messages, min_size=1, max_size=3))
def test_iterators_read_alike(listed):
    lines = "".join(json.dumps(message) + "\n" for message in listed).encode()
    data_set = (json.dumps({"messages": listed}) + "\n").encode() * 2
    assert_same_both_ways(lambda: seen(cc.MessageList(cc.iter_messages(io.BytesIO(lines)))))
    assert_same_both_ways(lambda: [*map(seen, cc.iter_conversations(io.BytesIO(data_set)))])


@given(st.lists(messages, max_size=5), st.booleans())
def test_what_was_read_is_written_alike(listed, repaired):
    history = outcome(lambda: cc.parse(listed, CHAT))
    if isinstance(history, list):
        assert_same_writing(history.repair() if repaired else history)


@given(histories())
def test_any_history_is_written_alike(history):
    assert_same_writing(history)


@given(docs.spelled(docs.message_dicts()))
def test_any_stored_message_is_written_alike(data):
    history = outcome(lambda: cc.loads(data, format="chatcodec"))
    if isinstance(history, list):
        assert_same_writing(history)
        assert_same_writing(history.repair())


def assert_takes_the_short_cut(listed):
    data = json.dumps(listed).encode()
    history = current_twin.decode_chat(data, cc.MessageList)
    assert len(history) == len(listed)
    assert_same_reading(data)
    assert_same_writing(history)


@pytest.mark.parametrize("style", STYLES)
def test_ordinary_histories_take_the_short_cut(style):
    assert_takes_the_short_cut(sample_history(200, style=style))


@pytest.mark.parametrize("style", STYLES)
def test_real_conversations_take_the_short_cut(shared, style):
    with gzip.open(shared / "corpus" / f"{style}.jsonl.gz") as lines:
        for line in list(lines)[:40]:
            assert_takes_the_short_cut(json.loads(line)["messages"])
