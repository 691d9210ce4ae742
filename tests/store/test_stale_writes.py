"""A writer whose history is out of date changes nothing."""

import pytest

import chatcodec as cc
from chatcodec.store import ConflictError

EDITS = {
    "truncate": lambda store, seen: store.truncate("kim", before=seen.last.id),
    "pop": lambda store, seen: store.pop("kim"),
    "replace": lambda store, seen: store.replace("kim", seen[:-1]),
}


@pytest.fixture
def seen(store):
    store.append("kim", [cc.UserMessage("Hi."), cc.AssistantMessage("Hello.")])
    store.append("kim", cc.UserMessage("My PIN is 1234."))
    return store.load("kim")


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("is_reworded", [False, True])
@pytest.mark.parametrize("expect_length", [None, 3])
def test_a_stale_history_does_not_bring_back_what_was_removed(
    store, seen, sql, edit, is_reworded, expect_length
):
    EDITS[edit](store, seen)
    if is_reworded:
        store.append("kim", cc.UserMessage("I forgot my PIN."))
    edited = store.load("kim")
    with pytest.raises(ConflictError):
        store.append("kim", [*seen, cc.AssistantMessage("Noted.")], expect_length=expect_length)
    assert store.load("kim") == edited
    assert not any(
        b"1234." in bytes(data) for (data,) in sql("SELECT data FROM chatcodec_messages")
    )


def test_a_stale_turn_does_not_follow_the_question_that_took_its_place(store, seen):
    store.truncate("kim", before=seen[0].id)
    store.append("kim", cc.UserMessage("Hey."))
    with pytest.raises(ConflictError, match=r"\$\[0\] was removed"):
        store.append("kim", seen)


def test_a_removal_can_be_undone_and_an_edit_can_keep_its_id(store, seen):
    assert store.append("kim", store.pop("kim")) == 1
    assert store.append("kim", seen) == 0
    store.pop("kim")
    assert store.append("kim", [*seen[:2], seen.last.replace(content="No PIN.")]) == 1
    store.replace("kim", seen)
    assert store.load("kim") == seen


def test_a_removal_leaves_no_row_and_none_of_its_text(store, seen, sql):
    store.pop("kim")
    assert sql("SELECT count(*) FROM chatcodec_messages") == [(len(seen) - 1,)]
    assert sql("SELECT length(removed) FROM chatcodec_conversations") == [(16,)]


def test_expect_last_notices_an_edit_that_keeps_the_length(store, seen):
    store.pop("kim")
    store.append("kim", cc.UserMessage("I forgot my PIN."))
    for chat in ("kim", "nobody"):
        with pytest.raises(ConflictError, match="expect_last"):
            store.append(chat, cc.AssistantMessage("Noted."), expect_last=seen.last.id)
    assert (len(store.load("kim")), store.conversations()) == (3, ["kim"])


@pytest.mark.parametrize("is_whole", [False, True])
def test_a_retry_is_no_conflict_but_a_second_answer_is(store, seen, is_whole):
    earlier, last = list(seen) if is_whole else [], seen.last.id
    batch = [*earlier, cc.AssistantMessage("Noted.")]
    assert store.append("kim", batch, expect_last=last) == 1
    store.append("kim", cc.UserMessage("Thanks."))
    assert store.append("kim", batch, expect_last=last) == 0
    with pytest.raises(ConflictError):
        store.append("kim", [*earlier, cc.AssistantMessage("Noted.")], expect_last=last)
