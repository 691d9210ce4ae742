"""`fit` is never over its limit, and summaries take the place of what it leaves out."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import chatcodec as cc
from chatcodec.declarations import PROVIDERS
from chatcodec.store import open_store

SYSTEM = cc.SystemMessage("Be brief.")
TOOL = cc.ToolSpec("read", "Reads a file. " * 20, {"type": "object", "properties": {"path": {}}})
HUGE = "START " + "line of a log\n" * 20_000 + " END"


def step(name, *results):
    calls = [cc.ToolCall(f"{name}{at}", "read") for at in range(len(results))]
    answers = [cc.Message.tool_reply(c.id, "read", r) for c, r in zip(calls, results, strict=True)]
    return [cc.Message.with_tools(calls), *answers]


def asked(*later):
    return cc.MessageList([SYSTEM, cc.UserMessage("Read it."), *later])


@pytest.mark.parametrize(
    "result",
    [
        HUGE,
        {"first": "START", "lines": ["line"] * 20_000, "last": "END"},
        ["START", *["line"] * 5000, "END"],
        cc.Document(HUGE.encode(), mime_type="text/plain"),
        cc.Raw("anthropic", {"type": "search_result", "content": [{"type": "text", "text": HUGE}]}),
    ],
    ids=["text", "value", "many parts", "document", "raw"],
)
def test_a_huge_result_keeps_its_start_and_end(result):
    history = asked(*step("a", result))
    window = history.fit(1000, tools=[TOOL])
    assert 500 < cc.count_tokens([*window, TOOL]) <= 1000
    assert [m.id for m in window] == [m.id for m in history]
    sent = window.to_dicts(on_loss="raise")[-1]["content"]
    assert sent.index("START") < sent.index("characters left out") < sent.index("END")


def test_small_results_stay_whole_beside_a_huge_one():
    history = asked(*step("a", "small", HUGE, HUGE))
    window = history.fit(1000)
    assert window[3] is history[3]
    assert window[4].text == window[5].text != HUGE


def test_media_goes_from_a_result_only_if_it_must():
    history = asked(*step("a", [HUGE, cc.Image(url="https://example.com/a.png")]))
    assert type(history.fit(3000).last.tool_results[0].content[1]) is cc.Image
    assert history.fit(500).last.tool_results[0].content[1] == cc.Text("[media left out]")


def test_a_shortened_result_stays_the_same_on_later_turns():
    history = asked(*step("a", HUGE))
    first = cc.dumps(history.fit(2000))[:-1]
    for later in (step("b", "ok"), [cc.AssistantMessage("Done.")], [cc.UserMessage("Thanks.")]):
        history += later
        assert cc.dumps(history.fit(2000)).startswith(first)


@pytest.mark.parametrize(
    ("history", "tools", "cause"),
    [
        ([cc.SystemMessage(HUGE), cc.UserMessage("Hi")], [], "the system prompt"),
        ([cc.UserMessage(cc.Document(HUGE.encode()))], [], "the question"),
        ([cc.UserMessage("Hi")], [cc.ToolSpec("a", HUGE)], "the tools"),
        ([cc.UserMessage("Hi"), cc.AssistantMessage(HUGE)], [], "the newest step"),
    ],
)
def test_what_must_stay_whole_and_is_over_the_limit_raises(history, tools, cause):
    with pytest.raises(cc.WindowError, match=rf"limit is 1,000: .*\d,\d\d\d for {cause}"):
        cc.MessageList(history).fit(1000, tools=tools)
    assert issubclass(cc.WindowError, cc.ChatCodecError)
    assert issubclass(cc.WindowError, ValueError)


def test_a_counter_of_messages_counts_the_tools_too():
    history = asked(cc.AssistantMessage("a"), cc.UserMessage("b"))
    assert len(history.fit(4, count_tokens=lambda m: 1)) == 4
    assert history.fit(4, tools=[TOOL], count_tokens=lambda m: 1) == [SYSTEM, history[-1]]


SIZES = st.integers(0, 3000)
TURNS = st.lists(st.none() | SIZES | st.lists(SIZES, min_size=1, max_size=3), max_size=12)


@given(TURNS, st.integers(400, 1500), st.floats(0, 1), st.booleans())
def test_no_window_is_over_its_limit(turns, limit, low, by_words):
    encode = str.split if by_words else None
    counter = (lambda message: cc.count_tokens(message, encode)) if by_words else None
    history = asked()
    for at, turn in enumerate(turns):
        if isinstance(turn, list):
            history += step(f"s{at}_", *("word " * size for size in turn))
        else:
            history.append(cc.UserMessage("Go on.") if turn is None else cc.AssistantMessage("Ok."))
        options = {"tools": [TOOL], "low": low, "count_tokens": counter}
        window, left_out = history.fit(limit, **options), history.overflow(limit, **options)
        assert cc.count_tokens([*window, TOOL], encode) <= limit
        assert (window.check(), window.last.id) == ([], history.last.id)
        assert sorted(m.id for m in window + left_out) == sorted(m.id for m in history)


def chat(turns):
    pairs = ((cc.UserMessage(f"q{n}"), cc.AssistantMessage(f"a{n}")) for n in range(turns))
    return cc.MessageList([SYSTEM, *(message for pair in pairs for message in pair)])


def test_a_summary_is_sent_in_the_place_of_what_it_covers(tmp_path):
    history = chat(3)
    history.append(cc.Message.summary("so far", through=history[2]))
    history.append(cc.UserMessage("q3"))
    with open_store(tmp_path / "a.db") as store:
        store.append("a", history)
        copies = [history, store.load("a"), cc.loads(cc.dumps(history))]
        newest = store.load("a", last=4)
    texts = ["Be brief.", "so far", "q1", "a1", "q2", "a2", "q3"]
    assert [[m.text for m in each.fit(1000)] for each in copies] == [texts] * 3
    assert [m.text for m in newest.fit(1000)] == ["so far", "q2", "a2", "q3"]
    for provider in PROVIDERS:
        body = cc.request(history.fit(1000), provider, on_loss="raise")
        assert [p.text for m in cc.loads(body, format=provider) for p in m.parts] == texts
        assert "through" not in json.dumps(json.loads(body))


def test_a_summary_never_stands_between_a_call_and_its_result():
    history = asked(*step("a", "1"), *step("b", "2", "3"))
    history.append(cc.Message.summary("so far", through=history[5]))
    assert history.fit(1000) == [*history[:2], history.last, *history[4:7]]


@pytest.mark.parametrize("steps", [0, 2, 40])
def test_each_message_reaches_one_summary_or_is_still_sent(steps):
    history, summarized = cc.MessageList([SYSTEM]), []

    def request():
        if old := history.overflow(300):
            earlier = [m for m in history if m.is_compaction]
            assert [m for m in old if m.is_compaction] == earlier[-1:]
            summarized.extend(m.id for m in old if not m.is_compaction)
            history.append(cc.Message.summary(f"summary {len(earlier)}", through=old.last))
            assert history.overflow(300) == []
        return history.fit(300)

    for turn in range(30 if steps < 10 else 4):
        history.append(question := cc.UserMessage(f"q{turn}"))
        for at in range(steps):
            assert question in request()
            history += step(f"s{turn}_{at}_", "ok")
        window = request()
        history.append(cc.AssistantMessage("Done."))
    sent = [m.id for m in window if not m.is_compaction]
    assert summarized
    assert sorted(summarized + sent) == sorted(m.id for m in history[:-1] if not m.is_compaction)


def test_a_summary_needs_words_and_a_message():
    with pytest.raises(cc.EncodeError, match="through"):
        cc.Message.summary("so far", through=None)
    with pytest.raises(cc.EncodeError, match="blank"):
        cc.Message.summary(" ", through=SYSTEM)
