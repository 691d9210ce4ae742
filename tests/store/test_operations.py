import asyncio
from datetime import UTC, datetime

import pytest

import chatcodec as cc
from chatcodec.store import ConflictError, StoreError, open_async_store, open_store


class Awaited:
    """An async store behind the blocking one's methods."""

    def __init__(self, runner, store):
        self.runner, self.store = runner, store

    def __getattr__(self, name):
        return lambda *args, **options: self.runner.run(getattr(self.store, name)(*args, **options))


@pytest.fixture(params=["blocking", "awaited"])
def store(request, location):
    with asyncio.Runner() as runner:
        if request.param == "blocking":
            opened = open_store(location)
        else:
            opened = Awaited(runner, runner.run(open_async_store(location)))
        yield opened
        opened.close()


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
    assert sql("SELECT version FROM chatcodec_schema") == [(3,)]


def test_pages_go_back_to_the_beginning(store):
    history = said(*"abcdefg", title="t")
    store.append("chat", history)
    pages = [store.load("chat", 3)]
    while pages[-1]:
        pages.append(store.load("chat", 3, before=pages[-1][0].id))
    expected = [history[4:], history[1:4], history[:1], history[:0]]
    assert list(map(cc.dumps, pages)) == list(map(cc.dumps, expected))
    assert cc.dumps(store.load("chat", before=history[5].id)) == cc.dumps(history[:5])


def test_before_is_a_message_of_that_conversation_and_the_first_with_its_id(store):
    [twice], [other] = said("a"), said("b")
    store.append("chat", [twice, twice])
    store.append("other", other)
    assert store.load("chat", before=twice.id) == []
    for name in ("chat", "nobody"):
        for call in (
            store.load,
            store.truncate,
            lambda name, **rest: store.fork(name, "x", **rest),
        ):
            with pytest.raises(StoreError, match=r"no message with the id|no conversation"):
                call(name, before=other.id)
    with pytest.raises(TypeError, match="as before, found NoneType"):
        store.truncate("chat", before=None)
    assert (store.conversations(), len(store.load("chat"))) == (["chat", "other"], 2)


def test_an_append_that_expects_another_length_is_a_conflict(store):
    first, second = said("a", "b"), said("c", title="t")
    with pytest.raises(ConflictError, match="to have 1 messages, found 0"):
        store.append("chat", first, expect_length=1)
    assert store.append("chat", [], expect_length=0) == 0
    assert store.conversations() == []
    assert store.append("chat", first, expect_length=0) == 2
    for batch, length in [(second, 0), (second, 3), ([], 1), (first + second, 0), (first[:1], 1)]:
        with pytest.raises(ConflictError):
            store.append("chat", batch, expect_length=length)
    assert cc.dumps(store.load("chat")) == cc.dumps(first)
    assert store.append("chat", first + second, expect_length=2) == 1


def test_a_retry_is_no_conflict_and_undoes_nothing(store):
    history = said("a", "b", title="old")
    store.append("chat", history[:1], expect_length=0)
    store.append("chat", history, expect_length=1)
    store.append("chat", said("later", title="new"))
    assert store.append("chat", history[:1], expect_length=0) == 0
    assert store.append("chat", history, expect_length=1) == 0
    assert store.load("chat").metadata == {"title": "new"}


def test_pop_and_truncate(store):
    history = said(*"abcde", title="t")
    store.append("chat", history)
    store.append("other", history)
    assert store.pop("chat").to_json() == history[4].to_json()
    assert store.truncate("chat", before=history[1].id) == 3
    assert cc.dumps(store.load("chat")) == cc.dumps(history[:1])
    edited = history[1].replace(content="edited")
    assert store.append("chat", edited, expect_length=1) == 1
    assert [store.pop("chat") for _ in range(3)] == [edited, history[0], None]
    assert store.load("chat").metadata == {"title": "t"}
    assert store.pop("nobody") is None
    assert store.conversations() == ["chat", "other"]
    assert cc.dumps(store.load("other")) == cc.dumps(history)


def test_a_fork_goes_its_own_way(store):
    history = said(*"abc", title="t")
    store.append("chat", history)
    assert store.fork("chat", "a copy") == 3
    assert store.fork("chat", "edit", before=history[2].id) == 2
    assert cc.dumps(store.load("edit")) == cc.dumps(history[:2])
    assert store.append("edit", history[:2] + said("x")) == 1
    assert store.truncate("a copy", before=history[1].id) == 2
    for taken in ("edit", "chat", "a copy"):
        with pytest.raises(ConflictError, match="exists already"):
            store.fork("chat", taken)
    with pytest.raises(StoreError, match='no conversation "nobody"'):
        store.fork("nobody", "new")
    assert store.conversations() == ["a copy", "chat", "edit"]
    assert cc.dumps(store.load("chat")) == cc.dumps(history)


def test_a_prefix_is_text_and_ids_come_in_pythons_order(store):
    ids = ["", "a", "A", "a%", "a_b", "ab", "a\0", "a\\", "a\\u00e9", "aé", "a~", 'a"', "a*", "b"]
    ids += ["a\ud83d", "a😀", "a\uffff", "\U0010ffff"]
    for each in ids:
        store.append(each, said("x"))
    for prefix in ids:
        wanted = [each for each in ids if each.startswith(prefix)]
        assert store.conversations(prefix=prefix) == sorted(wanted)
        assert [entry.id for entry in store.recent(prefix=prefix)] == wanted[::-1]
    found = store.conversations(limit=4)
    while page := store.conversations(after=found[-1], limit=4):
        found += page
    assert found == sorted(ids)
    assert store.conversations(prefix="a", after="a_", limit=2) == ["a_b", "ab"]
    assert store.conversations(limit=0) == store.conversations(prefix="a", after="b") == []
    with pytest.raises(ValueError, match="limit to be 0 or more"):
        store.recent(limit=-1)


def test_recent_follows_every_change_and_nothing_else(store):
    def order():
        return "".join(entry.id for entry in store.recent())

    start, history = datetime.now(UTC), said(*"xyz", title="t")
    for name in "abc":
        store.append(name, history)
    store.append("a", history)
    store.load("b")
    assert order() == "cba"
    store.pop("a")
    store.truncate("b", before=history[1].id)
    assert order() == "bac"
    store.replace("c", said())
    store.fork("a", "d")
    store.append("a", said(title="new"))
    assert order() == "adcb"
    first, second = store.recent(limit=2)
    assert (first.id, first.length, first.metadata) == ("a", 2, {"title": "new"})
    assert start <= second.updated_at <= first.updated_at <= datetime.now(UTC)
