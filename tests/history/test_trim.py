import pytest
from hypothesis import given
from hypothesis import strategies as st

import chatcodec as cc
from chatcodec.history.pairing import pair_up
from chatcodec.testing import histories
from tests.history.building import any_history, calls, history, reply, result, stored, user

SYSTEM = cc.SystemMessage("rules")
CHAT = history(SYSTEM, user("one"), calls("a", "b"), result("a"), result("b"), reply("two"))


def length(message):
    return len(message.text)


@pytest.mark.parametrize(("limit", "tail"), [(0, 0), (1, 0), (2, 1), (4, 1), (5, 4), (99, 5)])
def test_the_newest_that_fit(limit, tail):
    assert stored(CHAT.trim(max_messages=limit)) == stored([SYSTEM, *CHAT[len(CHAT) - tail :]])


@pytest.mark.parametrize(("limit", "size"), [(7, 1), (8, 2), (11, 2), (12, 5), (15, 6)])
def test_tokens_are_counted_by_the_given_function(limit, size):
    assert len(CHAT.trim(max_tokens=limit, count_tokens=length)) == size


def test_the_tighter_limit_wins():
    assert len(CHAT.trim(max_messages=2, max_tokens=99, count_tokens=length)) == 2
    assert len(CHAT.trim(max_messages=99, max_tokens=8, count_tokens=length)) == 2
    assert stored(CHAT.trim()) == stored(CHAT)


def test_each_message_is_counted_at_most_once():
    counted = []
    CHAT.trim(max_tokens=99, count_tokens=lambda message: counted.append(message.id) or 1)
    assert sorted(counted) == sorted(message.id for message in CHAT)


def test_the_estimate_follows_text_and_not_the_size_of_media():
    picture = cc.UserMessage(cc.Image(bytes(300_000)))
    assert history(user("x" * 8000), picture, user()).trim(max_tokens=2000) == [picture, user()]
    assert history(result("a", "x" * 8000)).trim(max_tokens=2000) == []


@pytest.mark.parametrize("role", ["system", "developer"])
def test_system_messages_keep_their_places(role):
    rules = cc.Message(role, "rules")
    messages = history(rules, user("1"), user("2"), rules, user("3"))
    assert messages.trim(max_messages=4) == [rules, user("2"), rules, user("3")]


def test_a_call_keeps_the_thinking_that_led_to_it():
    messages = history(reply(), cc.AssistantMessage(cc.Thinking("hm")), calls("a"), result("a"))
    assert messages.trim(max_messages=2) == []
    assert messages.trim(max_messages=3) == messages[1:]


def test_an_unanswered_call_does_not_hold_on_to_what_follows():
    assert history(calls("a"), user("1"), user("2")).trim(max_messages=1) == [user("2")]


@pytest.mark.parametrize("name", ["max_messages", "max_tokens"])
@pytest.mark.parametrize(
    ("value", "error"), [(-1, ValueError), (float("nan"), ValueError), ("3", TypeError)]
)
def test_a_bad_limit_is_named(name, value, error):
    with pytest.raises(error, match=name):
        CHAT.trim(**{name: value})


@given(any_history, st.integers(0, 12))
def test_a_tail_is_kept_and_no_pair_is_parted(messages, limit):
    trimmed = messages.trim(max_messages=limit)
    kept = {id(message) for message in trimmed}
    others = [id(m) in kept for m in messages if m.role not in ("system", "developer")]
    assert others == sorted(others)
    rules = cc.MessageList(m for m in messages if m.role in ("system", "developer"))
    assert len(trimmed) - sum(others) == len(rules.for_model())
    assert len(trimmed) <= limit or not any(others)
    assert trimmed.metadata == messages.metadata
    for pair in pair_up(messages).pairs:
        ends = [id(messages[link.index]) in kept for link in (pair.call, *pair.results)]
        assert all(ends) or not any(ends)


@given(histories(paired=True), st.integers(0, 8))
def test_no_longer_clean_tail_would_fit(messages, limit):
    messages = cc.MessageList(message for message in messages if not message.is_system)
    tails = [messages[start:] for start in range(len(messages) + 1)]
    longest = next(tail for tail in tails if len(tail) <= limit and not tail.check())
    assert stored(messages.trim(max_messages=limit)) == stored(longest)


def test_a_token_limit_may_be_a_share_of_a_window():
    chat = history(user("1"), user("2"), user("3"))
    assert chat.trim(max_tokens=0.8 * 31, count_tokens=lambda _: 10) == chat[1:]
