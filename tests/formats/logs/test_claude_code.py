from datetime import timedelta

import pytest

import chatcodec as cc
from chatcodec.formats.logs.claude_code import tree
from tests.formats.logs.building import (
    CLAUDE_SAID,
    SONNET,
    START,
    claude_session,
    jsonl,
    line,
    reply,
    result,
    said,
    tool_use,
    user,
)

QUEUED = {"type": "queued_command", "prompt": "And c."}


def read(*lines, **options):
    return cc.loads(jsonl(lines), **options)


def branches(history):
    return cc.parse(history.metadata["claude-code"].get("branches", []))


def texts(history):
    return [message.text for message in history]


def test_the_list_is_the_newest_branch_with_every_result():
    history = read(*claude_session())
    assert said(history) == CLAUDE_SAID
    assert history.check() == []
    assert history[2].tool_results[0].is_error
    assert said(branches(history)) == [("user", "Delete it."), ("assistant", "Gone.")]
    assert branches(history)[0].extensions == {"claude-code": {"follows": history[4].id}}
    facts = history.metadata["claude-code"]
    assert (facts["title"], facts["sessionId"], facts["cwd"]) == ("Two files", "s1", "/work")


def test_a_reply_is_one_message_with_its_final_usage():
    message = read(*claude_session())[1]
    assert message.reasoning_content == "Both files."
    assert message.parts[0].extensions == {"anthropic": {"signature": "c2ln"}}
    assert [call.id for call in message.tool_calls] == ["a", "b"]
    assert message.usage == cc.Usage(input_tokens=110, cache_read_tokens=100, output_tokens=40)
    assert (message.model, message.stop_reason) == (SONNET, "tool_use")
    assert message.created_at == START + timedelta(seconds=2)


def test_ids_do_not_change_as_the_log_grows():
    lines = claude_session()
    assert [m.id for m in read(*lines[:5])] == [m.id for m in read(*lines)[:2]]


def test_a_result_may_be_logged_between_the_blocks_of_its_reply():
    history = read(
        user("u1", None, "Go."),
        reply("a2", "u1", tool_use("a"), "msg_1"),
        result("r3", "a2", "a", "alpha"),
        user("u4", "r3", "The skill's text.", isMeta=True),
        reply("a5", "u4", tool_use("b"), "msg_1"),
        result("r6", "a5", "b", "beta"),
    )
    assert texts(history) == ["Go.", "", "alpha", "beta", "The skill's text."]
    assert history.check() == []
    assert history[-1].extensions == {"claude-code": {"isMeta": True}}


def test_what_hangs_from_a_parallel_result_stays_with_it():
    history = read(
        user("u1", None, "Go."),
        reply("a2", "u1", tool_use("a"), "msg_1"),
        reply("a3", "a2", tool_use("b"), "msg_1"),
        result("r4", "a2", "a", "alpha"),
        user("u5", "r4", "The skill's text.", isMeta=True),
        result("r6", "a3", "b", "beta"),
        reply("a7", "r6", "Done."),
    )
    assert texts(history) == ["Go.", "", "alpha", "beta", "The skill's text.", "Done."]
    assert not branches(history)


def test_a_call_that_was_answered_twice_keeps_the_result_on_its_branch():
    history = read(
        user("u1", None, "Go."),
        reply("a2", "u1", tool_use("a")),
        result("r3", "a2", "a", "interrupted"),
        result("r4", "a2", "a", "alpha"),
    )
    assert texts(history) == ["Go.", "", "alpha"]
    assert texts(branches(history)) == ["interrupted"]


@pytest.mark.parametrize("logical_parent", ["a2", "in another file", "a5", None])
def test_what_came_before_a_compaction_stays(logical_parent):
    history = read(
        user("u1", None, "Long ago."),
        reply("a2", "u1", "Yes."),
        line("system", "s3", None, subtype="compact_boundary", logicalParentUuid=logical_parent),
        user("u4", "s3", "So far: yes.", isCompactSummary=True),
        reply("a5", "u4", "Going on."),
    )
    assert texts(history) == ["Long ago.", "Yes.", "So far: yes.", "Going on."]
    assert texts(history.fit(1000)) == ["So far: yes.", "Going on."]


def test_a_line_of_any_type_follows_its_logical_parent():
    history = read(
        user("u1", None, "Long ago."),
        reply("a2", "u1", "Yes."),
        reply("a3", "u1", "Dropped."),
        line("a later boundary", "s4", None, logicalParentUuid="a2"),
        user("u5", "s4", "So far: yes.", isCompactSummary=True),
    )
    assert texts(history) == ["Long ago.", "Yes.", "So far: yes."]
    assert texts(branches(history)) == ["Dropped."]


def test_a_line_that_is_logged_again_counts_once():
    first = [user("u1", None, "Hi."), reply("a2", "u1", "Hello.")]
    again = [*first, reply("a3", "u1", "Hello.", "msg_a2"), user("u4", "a3", "Bye.")]
    history = read(*first, *again)
    assert texts(history) == ["Hi.", "Hello.", "Bye."]
    assert history.usage.output_tokens == 5
    assert not branches(history)


def test_replies_that_share_an_id_across_prompts_stay_apart():
    history = read(
        *(user("u1", None, "1?"), reply("a2", "u1", "1.", "same")),
        *(user("u3", "a2", "2?"), reply("a4", "u3", "2.", "same")),
    )
    assert texts(history) == ["1?", "1.", "2?", "2."]
    assert history.usage.output_tokens == 10


def test_a_prompt_among_a_replys_blocks_does_not_make_it_two():
    history = read(
        reply("a1", None, tool_use("a"), "msg_1", requestId="req_1"),
        user("u2", "a1", "[Request interrupted by user]"),
        reply("a3", "u2", "Stopping.", "msg_1", requestId="req_1"),
    )
    assert texts(history) == ["Stopping.", "[Request interrupted by user]"]
    assert history.usage.input_tokens == 110


def test_a_summary_needs_no_parent():
    history = read(user("u1", None, "Hi."), user("u2", "lost", "So far.", isCompactSummary=True))
    assert texts(history) == ["Hi.", "So far."]


def test_a_prompt_that_was_typed_during_a_turn_is_a_message():
    history = read(
        user("u1", None, "Go."),
        line("attachment", "q2", "u1", attachment=QUEUED),
        line("attachment", "q3", "q2", attachment={"type": "hook_success", "content": "ok"}),
        reply("a4", "q3", "Done."),
    )
    assert said(history) == [("user", "Go."), ("user", "And c."), ("assistant", "Done.")]


def test_a_subagent_is_a_conversation_in_its_own_file_and_a_branch_in_another():
    side = [
        user("u3", None, "Look.", isSidechain=True),
        reply("a4", "u3", "Seen.", isSidechain=True),
    ]
    assert texts(read(*side)) == ["Look.", "Seen."]
    history = read(user("u1", None, "Go."), reply("a2", "u1", "Asking."), *side)
    assert texts(history) == ["Go.", "Asking."]
    assert texts(branches(history)) == ["Look.", "Seen."]


def test_a_file_may_go_on_from_another():
    assert texts(read(user("u1", "elsewhere", "More."), reply("a2", "u1", "Yes."))) == [
        "More.",
        "Yes.",
    ]


def test_lines_with_no_links_follow_each_other():
    lines = [user("u1", None, "1"), reply("a2", None, "2"), user("u3", None, "3")]
    assert texts(read(*lines)) == ["1", "2", "3"]
    bare = [{"type": each["type"], "message": each["message"]} for each in [*lines, lines[0]]]
    history = read(*bare)
    assert texts(history) == ["1", "2", "3", "1"]
    assert len({message.id for message in history}) == 4
    assert history[0].created_at is None


def test_a_parent_may_be_logged_after_its_child():
    assert texts(read(reply("a2", "u1", "Hello."), user("u1", None, "Hi."))) == ["Hi.", "Hello."]


def test_the_programs_own_replies_cost_nothing():
    history = read(user("u1", None, "Hi."), reply("a2", "u1", "API Error", model="<synthetic>"))
    assert history[1].usage is None


def test_the_title_is_the_users_before_any_other():
    titles = [
        {"type": "custom-title", "customTitle": "Mine", "sessionId": "s1"},
        {"type": "ai-title", "aiTitle": "Made", "sessionId": "s1"},
    ]
    assert read(*claude_session(), *titles).metadata["claude-code"]["title"] == "Mine"
    other = read(
        {"type": "summary", "summary": "Another's", "leafUuid": "x"}, user("u1", None, "Hi")
    )
    assert "title" not in other.metadata["claude-code"]
    assert other.metadata["claude-code"]["summaries"][0]["summary"] == "Another's"


@pytest.mark.parametrize(
    ("broken", "cause", "path", "kept"),
    [
        (
            line("assistant", "u3", "a2", attachment=QUEUED),
            "nothing",
            "$[2].message.content",
            "124",
        ),
        (user("u3", "a4", "3"), "a cycle", "$[2].parentUuid", "1234"),
        (user("u3", "u3", "3"), "a cycle", "$[2].parentUuid", "1234"),
        (user("u3", "a2", 7), "a string or an array", "$[2].message", "124"),
        (user("u3", "a2", None), "found nothing", "$[2].message.content", "124"),
    ],
)
def test_a_broken_line_is_named_or_else_recovered(broken, cause, path, kept):
    lines = [user("u1", None, "1"), reply("a2", "u1", "2"), broken, reply("a4", "u3", "4")]
    with pytest.raises(cc.FormatError, match=f"{cause}.*recover=True") as caught:
        read(*lines)
    assert (caught.value.path, caught.value.line) == (path, 3)
    with pytest.warns(cc.RecoveryWarning, match=f"{cause}.*line 3"):
        assert texts(read(*lines, recover=True)) == list(kept)


def test_bookkeeping_needs_no_parent():
    lines = [user("u1", None, "Hi."), line("progress", "p2", "lost"), reply("a3", "u1", "Hello.")]
    assert texts(read(*lines)) == ["Hi.", "Hello."]


def test_a_long_chain_needs_no_recursion():
    lines = [user(f"u{n}", f"u{n - 1}" if n else None, "x") for n in range(3000)]
    assert len(read(*reversed(lines))) == 3000


def test_a_parent_that_was_never_logged_is_ordinary():
    """anthropics/claude-code#58554"""
    lines = [user("u1", None, "1"), reply("a2", "u1", "2"), user("u3", "lost", "3")]
    history = read(*lines, reply("a4", "u3", "4"))
    assert (texts(history), history.usage.output_tokens) == (list("1234"), 10)


def test_a_second_compaction_keeps_the_turns_since_the_first():
    """It logs the oldest lines again, and follows them (anthropics/claude-code#92089)."""

    def compaction(second, tail):
        boundary = {"subtype": "compact_boundary", "logicalParentUuid": tail}
        summary = user(f"u{second + 1}", f"s{second}", "S", isCompactSummary=True)
        return [line("system", f"s{second}", None, **boundary), summary]

    oldest = [user("u1", None, "1"), reply("a2", "u1", "2"), user("u3", "a2", "3")]
    history = read(
        *(*oldest, reply("a4", "u3", "4"), *compaction(10, "a4")),
        *(user("u15", "u11", "5"), reply("a16", "u15", "6")),
        *(*oldest, line("system", "h17", "u3"), *compaction(20, "h17"), user("u27", "u21", "7")),
    )
    assert texts(history) == list("1234S56S7")
    assert not branches(history)


@pytest.mark.parametrize("requests", [("req_1", "req_2"), ("req_1", None), (None, "req_2")])
def test_replies_of_different_requests_stay_apart_under_one_message_id(requests):
    history = read(
        *(user("u1", None, "1?"), reply("a2", "u1", tool_use("a"), "0", requestId=requests[0])),
        *(result("r3", "a2", "a", "alpha"), reply("a4", "r3", "1.", "0", requestId=requests[1])),
    )
    assert texts(history) == ["1?", "", "alpha", "1."]
    assert history.usage.output_tokens == 10


def test_subagents_concatenated_files_are_all_read():
    def subagent(n):
        own = {"isSidechain": True, "agentId": f"agent{n}"}
        return [user(f"u{n}", None, f"{n}?", **own), reply(f"a{n}", f"u{n}", f"{n}.", **own)]

    assert texts(read(*subagent(2), *subagent(1))) == ["2?", "2.", "1?", "1."]


def test_recovery_from_a_cycle_takes_a_fixed_number_of_passes(monkeypatch):
    """Each line names the next as its parent, so that mending one cycle makes another."""
    passes, search = [], tree.closing_a_cycle
    monkeypatch.setattr(tree, "closing_a_cycle", lambda it: passes.append(1) or search(it))
    lines = [user(f"u{n}", f"u{n + 1 if n < 199 else 198}", str(n)) for n in range(200)]
    with pytest.warns(cc.RecoveryWarning, match="a cycle"):
        assert texts(read(*lines, recover=True)) == list(map(str, range(200)))
    assert len(passes) == 2
