"""Histories that other programs wrote."""

import pytest

import chatcodec as cc
from tests.history.building import stored


@pytest.fixture
def sample(shared):
    return lambda name: cc.loads((shared / "samples" / name).read_bytes())


def test_an_output_whose_call_was_cut_off(sample):
    messages = sample("reports/orphaned-tool-result.json")
    assert messages.check() == [(0, "call_gone", "orphaned_result")]
    assert stored(messages.repair()) == stored(messages[1:])
    for limit in range(len(messages) + 1):
        kept = cc.dumps(messages.trim(max_messages=limit))
        assert kept.count(b'"call_eta"') == (2 if limit >= 3 else 0)


def test_a_parallel_call_that_was_never_answered(sample):
    messages = sample("reports/dangling-tool-call.json")
    assert messages.check() == [(1, "call_proj", "unanswered_call")]
    repaired = messages.repair()
    assert stored(repaired.repair()) == stored(repaired)
    [added] = repaired.pop(-2).tool_results
    assert (added.id, added.is_error) == ("call_proj", True)
    assert stored(repaired) == stored(messages)


def test_a_server_that_numbers_calls_afresh(sample):
    messages = sample("reports/reused-call-ids.json")
    assert messages.check() == [(3, "call_0", "repeated_id")]
    repaired = messages.repair()
    units = {call.id: call.arguments["unit"] for m in repaired for call in m.tool_calls}
    answers = {units[result.id]: result.text for m in repaired for result in m.tool_results}
    assert answers == {"mi": "4.83 km", "lb": "3.63 kg"}


def test_a_cut_off_call_is_reported_and_kept(sample):
    messages = sample("reports/tool-calls-after-reload.json")
    assert [(p.call_id, p.kind) for p in messages.check()] == [("call_b2", "invalid_arguments")]
    assert stored(messages.repair()) == stored(messages)


def test_an_ollmchat_session_keeps_its_streamed_answer(sample):
    messages = sample("ollmchat/session-tools.json")
    sent = messages.for_model()
    assert [m.role for m in sent] == ["user", "assistant", "tool", "tool", "tool", "assistant"]
    assert sent.last.extract_last_code() == "x = 1;"
    assert messages.check() == []
