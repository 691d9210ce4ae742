import pytest
from hypothesis import given

import chatcodec as cc
from chatcodec.history.pairing import pair_up
from chatcodec.testing import histories
from tests.history.building import calls, history, reply, result, user

SERVER_SIDE = cc.AssistantMessage([cc.ToolCall("s", "f"), cc.ToolResult("s", "f", 1), "Found."])
CUT_OFF = cc.Message.with_tools([cc.ToolCall("a", "f", '{"x": ')])


def answers(*messages):
    return [pair.results[0].part.text if pair.results else None for pair in pair_up(messages).pairs]


def test_results_find_their_calls_by_id():
    assert answers(calls("a", "b"), result("b", "2"), result("a", "1")) == ["1", "2"]


def test_a_reused_id_means_the_nearest_earlier_call():
    assert answers(calls("a"), user(), calls("a"), result("a", "1"), result("a")) == [None, "1"]


def test_one_id_twice_in_a_turn_pairs_in_order():
    assert answers(calls("a", "a"), result("a", "1"), result("a", "2")) == ["1", "2"]


@pytest.mark.parametrize(
    ("call_ids", "result_ids"),
    [
        ((None, None), (None, None)),
        (("", ""), ("", "")),
        (("a", "b"), (None, None)),
        ((None, None), ("x", "y")),
        (("a", None), (None, "x")),
    ],
)
def test_without_an_id_position_decides(call_ids, result_ids):
    assert answers(calls(*call_ids), *map(result, result_ids, "12")) == ["1", "2"]


def test_an_id_is_stronger_than_position():
    assert answers(calls("a", "b"), result(None, "2"), result("a", "1")) == ["1", "2"]


def test_a_second_result_for_one_call_answers_no_other():
    assert answers(calls("a", None), result("a"), result("a")) == ["ok", None]


def test_a_name_is_stronger_than_position():
    turn = calls(None, name="f"), calls(None, name="g")
    assert answers(*turn, result(None, "2", "g"), result(None, "1", "f")) == ["1", "2"]


def test_position_never_reaches_past_the_latest_calls():
    assert answers(calls(None), user(), calls(None), result(None), result(None)) == [None, "ok"]


def test_pairs_line_up_with_the_messages():
    pairing = pair_up([user(), calls("a"), result("x"), result("a"), SERVER_SIDE])
    first, second = pairing.pairs
    paired = {index: [link.pair for link in links] for index, links in pairing.links.items()}
    assert paired == {1: [first], 2: [None], 3: [first], 4: [second, second]}
    assert (first.is_server_side, second.is_server_side) == (False, True)


@pytest.mark.parametrize(
    "messages",
    [
        [],
        [calls("a"), calls("b"), reply(), result("b"), result("a")],
        [calls("a"), cc.Message("ui", "Running"), result("a")],
        [SERVER_SIDE, user()],
        [calls("s", "a"), result("a"), cc.AssistantMessage(cc.ToolResult("s", "f", 1))],
        [calls(None), result(None), calls(None), result(None)],
    ],
)
def test_sound_histories_have_no_problems(messages):
    assert history(*messages).check() == []


@pytest.mark.parametrize(
    ("messages", "problems"),
    [
        ([user(), calls("a", "b"), result("a")], [(1, "b", "unanswered_call")]),
        ([result("a"), user()], [(0, "a", "orphaned_result")]),
        ([calls("a"), result("a"), result("a")], [(2, "a", "orphaned_result")]),
        ([calls("a"), user(), result("a")], [(2, "a", "misplaced_result")]),
        ([calls("a"), cc.SystemMessage("x"), result("a")], [(2, "a", "misplaced_result")]),
        ([calls("a", "b"), result("a"), reply(), result("b")], [(3, "b", "misplaced_result")]),
        ([calls("a"), result("a"), calls("a"), result("a")], [(2, "a", "repeated_id")]),
        ([CUT_OFF, result("a")], [(0, "a", "invalid_arguments")]),
        ([result("a"), calls("a")], [(0, "a", "orphaned_result"), (1, "a", "unanswered_call")]),
    ],
)
def test_problems_name_their_message_and_call(messages, problems):
    assert [(p.index, p.call_id, p.kind) for p in history(*messages).check()] == problems


@given(histories(paired=True))
def test_paired_histories_are_clean(messages):
    assert messages.check() == []
