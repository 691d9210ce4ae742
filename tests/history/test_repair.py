from hypothesis import given

import chatcodec as cc
from chatcodec.history.pairing import pair_up
from tests.history.building import (
    any_history,
    calls,
    history,
    reply,
    result,
    stored,
    tangled,
    user,
)


def test_an_error_result_follows_the_real_ones():
    messages = history(calls("a", "b", name="book"), result("a"), user())
    repaired = messages.repair()
    [added] = repaired.pop(2).tool_results
    assert (added.id, added.name, added.is_error) == ("b", "book", True)
    assert added.text
    assert stored(repaired) == stored(messages)


def test_an_error_result_comes_before_the_next_prompt_as_typed():
    shown = [cc.Message(role, "x") for role in ("end-stream", "user-sent", "ui", "user")]
    roles = [message.role for message in history(calls("a"), *shown).repair()]
    assert roles == ["assistant", "end-stream", "tool", "user-sent", "ui", "user"]


def test_a_late_result_moves_up_whole():
    turn, prompt, late = calls("a"), user(), result("a").with_metadata(k=1)
    assert stored(history(turn, prompt, late).repair()) == stored([turn, late, prompt])


def test_a_message_that_answers_two_turns_is_split():
    late = cc.ToolMessage([cc.ToolResult("a", value=1), cc.ToolResult("b", value=2), "Go on."])
    repaired = history(calls("a"), user(), calls("b"), user(), late).repair()
    assert [message.text for message in repaired] == ["", "1", "hi", "", "2", "hi", "Go on."]
    assert (repaired[-1].role, repaired[-1].id) == ("user", late.id)
    assert len({message.id for message in repaired}) == len(repaired)


def test_text_beside_an_orphan_stays_and_makes_way_for_results():
    mixed = cc.ToolMessage([cc.ToolResult("gone"), "Go on."])
    repaired = history(calls("a"), mixed, result("a")).repair()
    assert repaired == [calls("a"), result("a"), user("Go on.")]


def test_turns_that_an_orphan_parted_keep_their_results():
    answers = cc.AssistantMessage([cc.ToolResult(None, "f", 1), cc.ToolResult("a", "f", 2)])
    repaired = history(calls("a"), result("gone"), calls("b"), answers).repair()
    assert repaired == [calls("a"), calls("b"), answers]
    assert repaired.check() == []


def test_usage_outlives_an_orphan_in_a_reply():
    messages = history(cc.AssistantMessage(cc.ToolResult("gone"), usage=cc.Usage(1, 2)))
    assert messages.repair() == [cc.AssistantMessage(usage=cc.Usage(1, 2))]


def test_new_ids_avoid_those_in_use():
    messages = history(*[m for i in ("a", "a", "a_2") for m in (calls(i), result(i))])
    assert messages.repair() == [m for i in ("a", "a_3", "a_2") for m in (calls(i), result(i))]


def test_renaming_changes_nothing_but_the_id():
    call = {"id": "a", "name": "f", "raw_arguments": "{", "extensions": {"x": 1}, "later": 2}
    turn = cc.Message.from_dict({"id": "m", "role": "assistant", "tools": [call]})
    renamed = history(calls("a"), result("a"), turn, result("a")).repair()[2]
    assert renamed.to_json() == turn.to_json().replace(b'"a"', b'"a_2"')


def test_a_sound_history_gives_a_new_list_of_the_same_messages():
    messages = history(user(), calls("a"), result("a"), reply())
    repaired = messages.repair()
    assert repaired is not messages
    assert list(map(id, repaired)) == list(map(id, messages))


def test_a_long_broken_history_is_repaired():
    repaired = history(*[calls("a"), user()] * 1000).repair()
    assert len({call.id for message in repaired for call in message.tool_calls}) == 1000
    assert repaired.check() == []


@given(any_history)
def test_repair_is_complete_and_idempotent(messages):
    before = stored(messages)
    repaired = messages.repair()
    assert stored(messages) == before
    assert repaired.metadata == messages.metadata
    for checked in (repaired, repaired.for_model()):
        assert {problem.kind for problem in checked.check()} <= {"invalid_arguments"}
    assert stored(repaired.repair()) == stored(repaired)
    assert messages.repair() == repaired


@given(tangled)
def test_each_call_keeps_its_result_and_no_text_is_lost(messages):
    def serial(result):
        return result.data["serial"] if isinstance(result, cc.Raw) else result.value

    def answers(messages):
        pairs = pair_up(messages).pairs
        return [
            (pair.call.part.arguments, [n for link in pair.results if (n := serial(link.part))])
            for pair in pairs
            if isinstance(pair.call.part, cc.ToolCall)
        ]

    def texts(messages):
        return sum(isinstance(part, cc.Text) for message in messages for part in message.parts)

    repaired = messages.repair()
    assert answers(repaired) == answers(messages)
    assert texts(repaired) == texts(messages)
