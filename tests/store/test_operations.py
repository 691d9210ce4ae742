import pytest

import chatcodec as cc
from chatcodec.store import StoreError, open_store


def said(*texts, **metadata):
    return cc.MessageList([cc.UserMessage(text) for text in texts], metadata)


def test_messages_come_back_with_their_ids_and_bytes(location):
    call = cc.ToolCall("c1", "count", {"n": 2**80, "deep": [{"x": -(10**400)}]})
    history = cc.MessageList(
        [
            cc.UserMessage(["a\0b \ud83d \\u0000 \u2028 😀", cc.Image(b"\xff\0")], id="z\0\ud800"),
            cc.AssistantMessage(None, tool_calls=[call], usage=cc.Usage(3, 4, cost="0.5"), id="a"),
            cc.ToolMessage(cc.ToolResult("c1", "count", {"\0": 1.5}), id="m" * 20_000),
            cc.Message("ui-waiting"),
        ],
        {"title": "\0\udc00", "big": 10**30},
    )
    with open_store(location) as store:
        assert store.append("chat", history) == 4
    with open_store(location) as store:
        assert cc.dumps(store.load("chat")) == cc.dumps(history)
        assert store.append("chat", history) == 0


@pytest.mark.parametrize("name", ["nul-in-tool-output", "lone-surrogate", "big-integers"])
def test_reported_histories_survive(store, shared, name):
    history = cc.load(shared / "samples" / "reports" / f"{name}.json")
    store.append(name, history)
    assert cc.dumps(store.load(name)) == cc.dumps(history)


def test_order_is_that_of_appending_not_of_ids(store):
    history = said(*"abcdef")[::-1]
    store.append("chat", history[:2])
    store.append("chat", history[2])
    store.append("chat", iter(history[3:]))
    assert cc.dumps(store.load("chat")) == cc.dumps(history)


def test_last(store):
    history = said(*"abcde", title="t")
    store.append("chat", history)
    for last, start in [(0, 5), (2, 3), (5, 0), (10**30, 0)]:
        assert cc.dumps(store.load("chat", last=last)) == cc.dumps(history[start:])
    with pytest.raises(ValueError, match="0 or more"):
        store.load("chat", last=-1)


def test_an_unknown_conversation_is_empty_and_is_not_created(store):
    assert type(store.load("nobody")) is cc.MessageList
    assert store.load("nobody") == []
    assert store.append("nobody", []) == 0
    assert store.delete("nobody") is False
    assert store.conversations() == []


def test_a_repeated_append_adds_nothing_even_after_another_writer(store):
    batch = said(*map(str, range(1200)))
    store.append("chat", batch)
    store.append("chat", said("between"))
    assert store.append("chat", batch) == 0
    assert store.append("chat", batch + said("new")) == 1
    assert [message.text for message in store.load("chat", last=3)] == ["1199", "between", "new"]


def test_equal_messages_and_one_message_twice_are_all_kept(store):
    store.append("chat", said("yes"))
    assert store.append("chat", said("yes")) == 1
    twice = [cc.UserMessage("again")] * 2
    assert store.append("chat", twice) == 2
    assert store.append("chat", twice) == 0
    assert store.append("fork", twice) == 2


def test_a_changed_message_is_refused_with_its_whole_batch(store):
    history = said("secret")
    store.append("chat", history)
    with pytest.raises(StoreError, match=r"\$\[1\].*replace\(\)") as caught:
        store.append("chat", [cc.UserMessage("new"), history[0].replace(content="secrets")])
    assert "secret" not in str(caught.value)
    assert cc.dumps(store.load("chat")) == cc.dumps(history)


@pytest.mark.parametrize("method", ["append", "replace"])
def test_bad_input_changes_nothing(store, method):
    history = said("kept")
    store.append("chat", history)
    with pytest.raises(cc.EncodeError, match=r"\$\[1\]"):
        getattr(store, method)("chat", [cc.UserMessage("fine"), 7])
    with pytest.raises(cc.EncodeError, match=r"\$\.metadata"):
        getattr(store, method)("chat", said("fine", tags={1}))
    assert cc.dumps(store.load("chat")) == cc.dumps(history)


def test_append_merges_metadata_and_replace_sets_it(store):
    store.append("chat", said("a", title="old", owner="kim"))
    store.append("chat", said("b"))
    store.append("chat", said(title="new"))
    assert store.load("chat").metadata == {"title": "new", "owner": "kim"}
    store.replace("chat", [cc.UserMessage("a plain list")])
    assert store.load("chat").metadata == {"title": "new", "owner": "kim"}
    store.replace("chat", said("c", only=1))
    assert store.load("chat").metadata == {"only": 1}
    store.replace("chat", said())
    assert cc.dumps(store.load("chat")) == b"[]"


def test_replace_and_delete_touch_one_conversation(store):
    other, shorter = said("x", "y"), said("z")
    store.append("other", other)
    store.append("chat", said(*"abc", title="t"))
    store.replace("chat", shorter + other)
    assert [message.id for message in store.load("chat")] == [m.id for m in shorter + other]
    assert store.delete("chat") is True
    assert store.conversations() == ["other"]
    assert store.append("chat", shorter) == 1
    assert cc.dumps(store.load("chat")) == cc.dumps(shorter)
    assert cc.dumps(store.load("other")) == cc.dumps(other)


def test_any_string_is_a_conversation_id(store):
    ids = ["", "a", "A", "a ", "a\0", "a\\u0000", "\ud800", "日本", "%s ? %", "1", "01", '"']
    ids.append("'; DROP TABLE chatcodec_messages; --")
    for index, conversation_id in enumerate(ids):
        store.append(conversation_id, said(str(index)))
    assert store.conversations() == sorted(ids)
    assert [store.load(each).text for each in ids] == [f"user: {n}" for n in range(len(ids))]
    with pytest.raises(TypeError, match="found int"):
        store.load(1)
    with pytest.raises(ValueError, match="at most 2000"):
        store.append("x" * 2001, said("a"))


def test_one_row_holds_one_message(store, sql):
    history = said("a", "b")
    store.append("chat", history)
    rows = sql("SELECT position, data FROM chatcodec_messages ORDER BY position")
    assert rows == [(0, history[0].to_json()), (1, history[1].to_json())]
    assert sql("SELECT version FROM chatcodec_schema") == [(1,)]
