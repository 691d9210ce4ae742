from datetime import timedelta

import pytest

import chatcodec as cc
from chatcodec.formats.logs.codex import items
from tests.formats.logs.building import (
    CODEX_SAID,
    START,
    at,
    codex_lines,
    context,
    count,
    counts,
    event,
    item,
    jsonl,
    rollout,
    said,
    says,
    session,
)


def read(*lines, **options):
    return cc.loads(jsonl(rollout(*lines)), **options)


def spent(history):
    return [(m.usage.input_tokens, m.usage.output_tokens) for m in history if m.usage]


def test_items_are_read_once_and_counts_go_to_their_replies():
    history = read(*codex_lines())
    assert said(history) == CODEX_SAID
    assert history.check() == []
    call = history[3]
    assert (call.reasoning_content, call.model) == ("List them.", "gpt-5")
    assert call.tool_calls[0].arguments == {"command": ["ls"]}
    assert call.usage == cc.Usage(
        input_tokens=100, cache_read_tokens=50, output_tokens=10, reasoning_tokens=5
    )
    assert call.created_at == START + timedelta(seconds=6)
    assert history.usage.total_tokens == 330
    assert history.metadata["codex"]["base_instructions"] == {"text": "You are Codex."}


PICTURE = "data:image/png;base64,iVBORw0KGgo="


def completed(kind, **members):
    return event("item_completed", item={"type": kind, "id": "i"} | members)


OLDER_EVENTS = [
    event("user_message", message="What is this?", images=[PICTURE]),
    event("agent_reasoning", text="Look."),
    event("agent_message", message="A dot."),
]
NEWER_EVENTS = [
    completed(
        "UserMessage",
        content=[
            {"type": "text", "text": "What is this?"},
            {"type": "image", "image_url": PICTURE},
        ],
    ),
    completed("Reasoning", summary_text=["Look."]),
    completed("AgentMessage", content=[{"type": "Text", "text": "A dot."}]),
]
BOTH_EVENTS = [each for pair in zip(OLDER_EVENTS, NEWER_EVENTS, strict=True) for each in pair]


@pytest.mark.parametrize("events", [OLDER_EVENTS, NEWER_EVENTS, BOTH_EVENTS])
def test_a_file_with_no_items_is_read_from_its_events(events):
    lines = session(), context(), *events, count((100, 10)), *events, count((300, 30))
    history = read(*lines)
    assert said(history) == [("user", "What is this?"), ("assistant", "A dot.")] * 2
    assert [type(part) for part in history[0].parts] == [cc.Text, cc.Image]
    assert (history[1].parts, history[1].model) == ((cc.Text("A dot."),), "gpt-5")
    assert spent(history) == [(100, 10), (200, 20)]
    assert cc.dumps(history) == cc.dumps(read(*lines))


def test_events_give_only_what_no_item_has():
    history = read(
        *(says("user", "Go."), event("user_message", message="Go.")),
        event("agent_reasoning", text="Look."),
        item("reasoning", summary=[{"type": "summary_text", "text": "Look."}]),
        item("function_call", name="shell", arguments="{}", call_id="c1"),
        item("function_call_output", call_id="c1", output="ok"),
        *(completed("CommandExecution", command=["ls"]), event("agent_message", message="Done.")),
    )
    assert said(history) == [
        *(("user", "Go."), ("assistant", ""), ("tool", "ok"), ("assistant", "Done.")),
    ]
    assert history[1].reasoning_content == "Look."


def test_an_event_may_be_said_twice_or_say_nothing():
    again = event("user_message", message="Go.")
    assert said(read(again, event("agent_message"), again)) == [("user", "Go.")] * 2


def test_a_count_may_come_before_its_reply():
    history = read(
        *(says("user", "Go."), context()),
        count((100, 10), (100, 10)),
        item("function_call", name="shell", arguments="{}", call_id="c1"),
        item("function_call_output", call_id="c1", output="ok"),
        *(context("gpt-5-mini"), count((300, 30), (200, 20)), says("assistant", "Done.")),
    )
    assert [message.model for message in history] == [None, "gpt-5", None, "gpt-5-mini"]
    assert spent(history) == [(100, 10), (200, 20)]


@pytest.mark.parametrize(
    ("first", "second", "wanted"),
    [
        (count((100, 10)), count((300, 30)), [(100, 10), (200, 20)]),
        (count((100, 10)), count((40, 4)), [(100, 10), (40, 4)]),
        (count((9100, 910), (100, 10)), count((9100, 910), (100, 10)), [(100, 10)]),
        (count((100, 10), (100, 10)), count((200, 20), (100, 10)), [(100, 10), (100, 10)]),
    ],
    ids=["totals alone", "a total that starts again", "an inherited total", "two alike"],
)
def test_running_totals(first, second, wanted):
    history = read(says("assistant", "1"), first, says("user", "?"), says("assistant", "2"), second)
    assert spent(history) == wanted


def test_a_count_with_no_items_is_not_lost():
    history = read(says("user", "Go."), count((100, 10), (100, 10)), says("user", "Again."))
    assert spent(history) == [(100, 10)]
    assert cc.render(history, "openai-chat")["messages"][-1]["content"] == "Again."


def test_a_request_with_a_record_and_a_total_counts_once():
    record = "token_usage_record", {"response_id": "r1", "usage": counts(100, 10)}
    assert spent(read(says("assistant", "1"), record, record)) == [(100, 10)]
    assert spent(read(says("assistant", "1"), record, count((100, 10), (100, 10)))) == [(100, 10)]
    assert spent(read(says("assistant", "1"), count((100, 10)), record)) == [(100, 10)]


def test_codexs_own_items_and_keys_do_not_go_to_a_provider():
    private = {"internal_chat_message_metadata_passthrough": {"turn_id": "t"}}
    history = read(
        item("message", role="user", content=[{"type": "input_text", "text": "Go."}], **private),
        item("ghost_snapshot", ghost_commit={"id": "abc"}),
        item("local_shell_call", call_id="c1", action={"type": "exec", "command": ["ls"]}),
        item("custom_tool_call", call_id="c2", name="apply_patch", input="*** Begin", **private),
        item("function_call_output", call_id="c1", output="a.py"),
        item("custom_tool_call_output", call_id="c2", output="Done"),
    )
    assert [call.name for call in history[1].tool_calls] == ["local_shell", "apply_patch"]
    assert history.check() == []
    sent = cc.dumps(history, format="openai-responses", on_loss="raise")
    assert b"ghost" not in sent
    assert b"passthrough" not in sent


def test_answers_that_the_providers_reader_would_join_keep_their_own_ids():
    history = read(
        item("tool_search_call", call_id="s1", execution="client", arguments={}),
        item("function_call", name="shell", arguments="{}", call_id="c1"),
        item("tool_search_output", call_id="s1", execution="client", tools=[]),
        item("function_call_output", call_id="c1", output="ok"),
    )
    assert [message.created_at.second for message in history] == [50, 52, 53]


def test_a_summary_follows_what_it_stands_for():
    kept = [says("user", "Old.")[1], says("user", "Summary: so far.")[1]]
    compacted = "compacted", {"message": "so far.", "replacement_history": kept}
    history = read(says("user", "Old."), says("assistant", "Yes."), compacted, says("user", "New."))
    assert [message.text for message in history] == ["Old.", "Yes.", "so far.", "New."]
    assert [message.text for message in history.fit(1000)] == ["so far.", "New."]
    assert [message.text for message in read(compacted)] == ["Old.", "so far."]


def test_a_sealed_summary_hides_nothing_from_other_providers():
    sealed = {"type": "compaction", "encrypted_content": "c2VhbGVk"}
    compacted = "compacted", {"message": "", "replacement_history": [sealed]}
    history = read(says("user", "Old."), says("assistant", "Yes."), compacted, says("user", "New."))
    assert history[2].parts == (cc.Raw("openai-responses", sealed),)
    assert history.fit(1000)[0].text == "Old."


def test_turns_that_were_rolled_back_are_a_branch():
    history = read(
        *(says("user", "1?"), says("assistant", "1.")),
        *(says("user", "2?"), says("assistant", "2."), count((100, 10), (100, 10))),
        says("user", "<turn_aborted>Stopped.</turn_aborted>"),
        event("thread_rolled_back", num_turns=1),
        says("user", "3?"),
    )
    assert [message.text for message in history] == ["1?", "1.", "3?"]
    undone = cc.parse(history.metadata["codex"]["branches"])
    assert [message.text for message in undone[:2]] == ["2?", "2."]
    assert undone[0].extensions["codex"] == {"follows": history[1].id}
    assert undone.usage.total_tokens == 110


def test_a_broken_event_is_named_if_it_is_needed():
    broken = event("user_message", message=7)
    assert said(read(says("user", "7"), broken)) == [("user", "7")]
    with pytest.raises(cc.FormatError) as caught:
        read(session(), broken)
    assert (caught.value.path, caught.value.line) == ("$[1].payload", 2)


def test_the_first_versions_wrote_bare_items():
    lines = [
        {"id": "t1", "timestamp": at(0), "instructions": None},
        {"record_type": "state"},
        *(says("user", "Hi.")[1], says("assistant", "Hello.")[1], says("user", "Hi.")[1]),
    ]
    history = cc.loads(jsonl(lines))
    assert said(history) == [("user", "Hi."), ("assistant", "Hello."), ("user", "Hi.")]
    assert history.metadata == {"codex": {"id": "t1", "timestamp": at(0)}}
    assert len({message.id for message in history}) == 3


@pytest.mark.parametrize(
    "broken", [("response_item", None), item("message", role="user", content=7)]
)
def test_a_broken_item_is_named_or_else_recovered(broken):
    lines = [session(), says("user", "Hi."), broken, says("assistant", "Hello.")]
    with pytest.raises(cc.FormatError) as caught:
        read(*lines)
    assert (caught.value.path, caught.value.line) == ("$[2].payload", 3)
    with pytest.warns(cc.RecoveryWarning, match="line 3"):
        assert len(read(*lines, recover=True)) == 2


def test_a_compactions_request_is_counted():
    """It has a record, but the running total leaves it out (openai/codex#47003)."""

    def record(name, *size):
        return "token_usage_record", {"response_id": name, "usage": counts(*size)}

    history = read(
        *(says("assistant", "1"), record("r1", 900, 10), count((900, 10), (900, 10))),
        *(record("r2", 910, 70), ("compacted", {"message": "So far."}), count((900, 10), (0, 0))),
        *(says("assistant", "2"), record("r3", 80, 5), count((980, 15), (80, 5))),
    )
    assert spent(history) == [(900, 10), (910, 70), (80, 5)]


def test_the_threads_settings_give_the_tier_of_later_replies():
    def answer(n, tier):
        applied = event("thread_settings_applied", thread_settings={"service_tier": tier})
        return applied, says("assistant", "Yes."), count((n, n), (1, 1))

    history = read(*answer(1, "default"), *answer(2, "priority"), *answer(3, None))
    priority = {"openai-responses": {"$reply": {"usage": {"service_tier": "priority"}}}}
    assert [message.extensions for message in history] == [{}, priority, {}]


def test_a_message_from_another_agent_is_not_the_models_own():
    sealed = {"type": "encrypted_content", "encrypted_content": "c2VhbGVk"}
    route = {"author": "/root", "recipient": "/root/worker"}
    content = [{"type": "input_text", "text": "Count."}, sealed]
    history = read(item("agent_message", content=content, **route), says("assistant", "12."))
    assert said(history) == [("user", "Count."), ("assistant", "12.")]
    assert history[0].parts == (cc.Text("Count."), cc.Raw("codex", sealed))
    assert history[0].extensions == {"codex": route}


def test_a_rollback_looks_at_each_prompt_once(monkeypatch):
    seen, opens = [], items.opens_a_turn
    monkeypatch.setattr(items, "opens_a_turn", lambda it: seen.append(1) or opens(it))
    lines = [says("user", "<turn_aborted>"), event("thread_rolled_back", num_turns=1)] * 100
    assert len(read(*lines)) == len(seen) == 100


def test_a_concatenated_session_inherits_nothing_from_the_one_before():
    history = read(
        *(session("t1"), context(), says("user", "1?"), says("assistant", "1."), count((100, 10))),
        *(session("t2"), says("user", "2?"), event("thread_rolled_back", num_turns=5)),
        *(says("user", "3?"), says("assistant", "3."), count((100, 10))),
    )
    assert [message.text for message in history] == ["1?", "1.", "3?", "3."]
    assert (spent(history), history.last.model) == ([(100, 10)] * 2, None)


def test_a_concatenated_session_with_no_items_is_read_from_its_events():
    whole = session("t1"), says("user", "1?"), says("assistant", "1.")
    history = read(*whole, session("t2"), *OLDER_EVENTS)
    assert [message.text for message in history] == ["1?", "1.", "What is this?", "A dot."]
