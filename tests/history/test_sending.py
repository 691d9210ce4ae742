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


@given(any_history)
def test_sending_is_idempotent_and_keeps_every_other_message(messages):
    sent = messages.for_model()
    assert sent.metadata == messages.metadata
    assert not any(message.is_hidden for message in sent)
    assert stored(sent.for_model()) == stored(sent)
    originals = [m for m in sent if any(m is original for original in messages)]
    others = stored(m for m in messages if not m.is_hidden and not m.is_instructions)
    assert stored(m for m in originals if not m.is_instructions) == others


def instructed(*prompts):
    """Turns that each bring the agent's instructions, as when they are stored one by one."""
    history = cc.MessageList()
    for turn, prompt in enumerate(prompts):
        history.append(cc.SystemMessage(prompt, instructions=True, metadata={"turn": turn}))
        history += [cc.UserMessage("Well?"), cc.AssistantMessage("Yes.")]
    return history


@pytest.mark.parametrize(
    "format", ["openai-chat", "openai-responses", "anthropic", "gemini", "bedrock", "ollama"]
)
def test_repeated_instructions_are_sent_once(format):
    assert cc.dumps(instructed(*["Be brief."] * 3), format=format).count(b"Be brief.") == 1


def test_instructions_that_change_back_are_no_repeat():
    history = instructed("a", "a", "b", "a", "a")
    for kept in (history.for_model(), history.trim(max_messages=5)):
        assert [m.metadata["turn"] for m in kept if m.is_system] == [0, 2, 3]
    assert len(history.trim(max_messages=5)) == 5


def test_a_plain_system_message_may_repeat():
    assert len(cc.MessageList([cc.SystemMessage("a")] * 2).for_model()) == 2


def test_a_framework_keeps_each_turns_instructions():
    stored = cc.dumps(instructed("a", "a"), format="llmrb", on_loss="ignore")
    assert sum(message.is_instructions for message in cc.loads(stored)) == 2
