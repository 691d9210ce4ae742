import pytest
from hypothesis import given

import chatcodec as cc
from tests.history.building import any_history, calls, history, reply, result, stored, user


def said(messages):
    return [(message.role, message.text) for message in messages.for_model()]


@pytest.mark.parametrize(
    "role",
    [
        "user-sent",
        "think-stream",
        "ui",
        "ui-warning",
        "ui-waiting",
        "ui-waiting-bg",
        "end-stream",
        "done",
        "summary",
        "project",
        "agent-stage",
        "agent-issues",
    ],
)
def test_display_roles_are_left_out(role):
    assert said(history(user(), cc.Message(role, "x"))) == [("user", "hi")]


@pytest.mark.parametrize("role", ["content-stream", "content-non-stream"])
def test_an_answer_saved_only_for_display_is_sent(role):
    shown = cc.Message(role, "Hello", metadata={"k": 1})
    sent = history(user(), shown, cc.Message("end-stream")).for_model()[-1]
    assert isinstance(sent, cc.AssistantMessage)
    assert (sent.id, sent.text, sent.metadata) == (shown.id, "Hello", {"k": 1})


@pytest.mark.parametrize(
    "chunks", [["Hello there"], ["Hello", " there\n"], ["Hel"], ["there"], [" "]]
)
def test_an_answer_saved_both_ways_is_sent_once(chunks):
    shown = [cc.Message("content-stream", chunk) for chunk in chunks]
    for saved in ([*shown, reply("Hello there")], [reply("Hello there"), *shown]):
        assert said(history(user(), *saved)) == [("user", "hi"), ("assistant", "Hello there")]


def test_an_answer_that_only_occurs_inside_a_reply_is_no_repeat():
    messages = history(cc.Message("content-stream", "No"), reply("Why? No idea."))
    assert said(messages) == [("assistant", "No"), ("assistant", "Why? No idea.")]


def test_the_same_answer_in_a_later_turn_is_no_repeat():
    messages = history(user(), reply("Yes"), user(), cc.Message("content-stream", "Yes"))
    assert said(messages) == [("user", "hi"), ("assistant", "Yes")] * 2


def test_text_displayed_before_a_call_joins_its_turn():
    messages = history(cc.Message("content-stream", "Looking."), calls("a"), result("a"))
    assert said(messages) == [("assistant", "Looking."), ("assistant", ""), ("tool", "ok")]
    assert messages.check() == []


def test_an_item_that_is_no_message_is_named():
    with pytest.raises(cc.EncodeError, match=r"found dict at \$\[1\].*parse"):
        history(user(), {"role": "user"}).for_model()


@given(any_history)
def test_sending_is_idempotent_and_keeps_every_other_message(messages):
    sent = messages.for_model()
    assert sent.metadata == messages.metadata
    assert not any(message.is_hidden for message in sent)
    assert stored(sent.for_model()) == stored(sent)
    originals = [m for m in sent if any(m is original for original in messages)]
    assert stored(originals) == stored(m for m in messages if not m.is_hidden)
