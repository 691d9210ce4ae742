import gzip
import json
from os.path import commonprefix

import pytest
from hypothesis import given
from hypothesis import strategies as st

import chatcodec as cc
from chatcodec.declarations import PROVIDERS
from tests.formats.providers.rules import check_rules
from tests.history.building import any_history, calls, history, reply, result, user


def scripted(script):
    """A message for each letter: system, user, reply, call, result; summaries in capitals."""
    messages = cc.MessageList(metadata={"title": "t"})
    for index, letter in enumerate(script):
        match letter:
            case "c":
                message = calls(f"c{index}")
            case "r":
                message = result(f"c{script.rindex('c', 0, index)}")
            case _:
                role = {"s": "system", "u": "user", "a": "assistant", "w": "ui-waiting"}
                message = cc.Message(role[letter.lower()], "text", compaction=letter.isupper())
        messages.append(message)
    return messages


def fitted(script, limit, **options):
    """The script with a dot for each message that is left out, where each counts one token."""
    messages = scripted(script)
    kept = [m.id for m in messages.fit(limit, count_tokens=lambda _: 1, **options)]
    assert kept == [m.id for m in messages if m.id in kept]
    return "".join(x if m.id in kept else "." for x, m in zip(script, messages, strict=True))


@pytest.mark.parametrize(
    ("script", "limit", "expected"),
    [
        ("", 5, ""),
        ("suauauauau", 10, "suauauauau"),
        ("suauauauaua", 10, "s......uaua"),
        ("suauauauauauaua", 10, "s......uauauaua"),
        ("suauauauauauauau", 10, "s......uauauauau"),
        ("suauauauauauauaua", 10, "s............uaua"),
        # It has all that is sent while that fits, and after a cut opens on a user's message.
        ("scrauaw", 99, "scraua."),
        ("saua", 4, "saua"),
        ("sauau", 4, "s...u"),
        ("aaau", 1, "...u"),
        ("crcrcrcr", 5, "....crcr"),
        # A turn above `low` is whole while it fits, and then loses its oldest steps.
        ("suaucrcrcrcr", 10, "s..ucrcrcrcr"),
        ("suaucrcrcrcrcr", 10, "s..u......crcr"),
        ("suaucrcrcrcrcrau", 10, "s..u......crcrau"),
        ("suaucrcrcrcrcrauaua", 10, "s..............uaua"),
        # What must be kept.
        ("suaucrcr", 4, "s..u..cr"),
        ("suasu", 3, "s..su"),
        ("ucura", 2, "..u.a"),
        # Summaries.
        ("suaSuaSua", 99, "s.....Sua"),
        ("suaU", 99, "s..U"),
        ("suaucrUcr", 99, "s..u..Ucr"),
        ("suaucrUcrau", 99, "s.....Ucrau"),
        ("suauAu", 99, "s...Au"),
        ("ucSru", 99, ".cSru"),
        ("ucSrauau", 4, ".cSr...u"),
        ("suaUuauaua", 7, "s..U....ua"),
    ],
)
def test_what_is_kept(script, limit, expected):
    assert fitted(script, limit) == expected


def test_low_says_how_far_to_cut():
    assert fitted("uauauauau", 8, low=1) == "..uauauau"
    assert fitted("uauauauau", 8, low=0) == "........u"


def test_it_gives_a_new_list_with_the_metadata():
    messages = scripted("sua")
    assert cc.dumps(messages.fit(10**7)) == cc.dumps(messages)
    assert messages.fit(10**7) is not messages
    assert messages.fit(16).metadata == {"title": "t"}


def test_media_count_also_inside_a_result():
    shown = cc.ToolMessage(cc.ToolResult("c", content=cc.Image(url="u")))
    messages = history(user(), calls("c"), shown, user("again"))
    assert messages.fit(1100) == messages
    assert messages.fit(900)[2].text == "[media left out]"


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"max_tokens": -1}, ValueError),
        ({"max_tokens": "9"}, TypeError),
        ({"low": 1.5}, ValueError),
        ({"low": float("nan")}, ValueError),
    ],
)
def test_bad_limits(options, error):
    with pytest.raises(error, match=next(iter(options))):
        scripted("ua").fit(**{"max_tokens": 5} | options)


@given(any_history, st.integers(0, 120))
def test_any_repaired_history_stays_paired_and_keeps_its_question(messages, limit):
    messages = messages.repair()
    try:
        kept = messages.fit(limit)
    except cc.WindowError:
        assert cc.count_tokens(messages.for_model()) > limit
        return
    assert cc.count_tokens(kept) <= limit
    assert {problem.kind for problem in kept.check()} <= {"invalid_arguments"}
    sent = messages.for_model()
    if not any(m.is_compaction for m in sent):
        must = [m for m in sent if m.role == "system"] + [m for m in sent if m.role == "user"][-1:]
        assert {m.id for m in must} <= {m.id for m in kept}


@given(st.lists(st.sampled_from(["u", "a", "cr", "cr"]), max_size=40), st.integers(5, 20))
def test_it_fits_and_moves_only_when_it_must(steps, limit):
    messages, before = scripted("su" + "".join(steps)), []
    for end in range(2, len(messages) + 1):
        kept = [m.id for m in messages[:end].fit(limit, count_tokens=lambda _: 1)]
        assert len(kept) <= limit
        assert next(m for m in messages if m.id == kept[1]).is_user
        if before and len(before) < limit:
            assert kept == [*before, messages[end - 1].id]
        before = kept


def test_nine_tenths_of_an_agents_bytes_repeat_the_request_before(shared):
    messages = cc.MessageList([cc.SystemMessage("Be brief.")])
    with gzip.open(shared / "corpus" / "agent.jsonl.gz") as lines:
        while len(messages) < 600:
            messages += [m for m in cc.parse(json.loads(next(lines))) if not m.is_system]
    messages, bodies = messages[:600].repair(), [b""]
    for end in (index for index, message in enumerate(messages) if message.is_assistant):
        kept = messages[:end].fit(16_000)
        assert cc.count_tokens(kept) <= 16_000
        bodies.append(cc.dumps(kept))
    assert cc.count_tokens(messages) > 2 * 16_000
    repeated = sum(len(commonprefix(bodies[n : n + 2])) for n in range(len(bodies) - 1))  # noqa: RUF071
    assert repeated >= 0.9 * sum(map(len, bodies))


def test_results_are_cleared_in_steps():
    messages = scripted("u" + "cr" * 12)
    for count, cleared in [(2, 0), (6, 0), (7, 5), (11, 5), (12, 10)]:
        given = messages[: 1 + 2 * count]
        after = given.clear_results(2, step=5)
        texts = [message.text for message in after if message.is_tool]
        assert texts == ["[cleared]"] * cleared + ["ok"] * (count - cleared)
        assert [m.id for m in after] == [m.id for m in given]
        assert (after.check(), after.metadata) == ([], {"title": "t"})
        assert cc.dumps(after.clear_results(2, step=5)) == cc.dumps(after)
    with pytest.raises(ValueError, match="step one or more"):
        messages.clear_results(step=0)


def test_a_cleared_result_keeps_only_what_pairs_and_marks_it():
    old = cc.ToolResult(
        "a", "f", [1], content=cc.Image(url="u"), is_error=True, extensions={"k": 1}
    )
    new = cc.ToolResult("b", "f", 2)
    messages = history(calls("a", "b"), cc.ToolMessage([old, new]), reply())
    assert messages.clear_results(1, step=1, notice="gone")[1].parts == (
        cc.ToolResult("a", "f", content="gone", is_error=True, extensions={"k": 1}),
        new,
    )


def test_count_tokens_counts_all_that_is_sent():
    seen = []

    def encode(text):
        seen.append(text)
        return text.split()

    made = [cc.ToolCall("c", "f", {"q": "é x"}), cc.ToolCall("d", "g", "{cut")]
    asking = cc.AssistantMessage([cc.Thinking("a b"), "c \ud83d", cc.Raw("p", [1]), *made])
    answer = cc.ToolMessage(cc.ToolResult("c", "f", {"n": 1}, content=["d", cc.Image(url="u")]))
    assert [cc.count_tokens(message, encode) for message in (asking, answer)] == [14, 1006]
    assert seen == ["a b", "c \ufffd", "[1]", "f", '{"q":"é x"}', "g", "{cut", '{"n":1}', "d"]
    estimate = cc.count_tokens(asking)
    assert [len(history(asking).trim(max_tokens=n)) for n in (estimate - 1, estimate)] == [0, 1]
    with pytest.raises(TypeError, match="expected a message"):
        cc.count_tokens("text")


def test_a_greeting_stays_and_is_sent_to_every_provider():
    messages = history(cc.SystemMessage("Be brief."), reply("Welcome."), user())
    assert messages.fit(1000) == messages
    for format in PROVIDERS:
        request = cc.render(messages.fit(1000), format, on_loss="ignore")
        check_rules(request, format)
        assert "Welcome." in json.dumps(request)


def test_a_result_that_opens_a_page_goes_since_its_call_is_missing():
    messages = history(result("c"), reply(), user())
    assert messages.fit(1000) == messages[1:]


@pytest.mark.parametrize("after", [[], [cc.UserMessage("Go on.")]])
def test_results_that_the_model_has_not_read_are_never_cleared(after):
    new = [f"n{number}" for number in range(8)]
    messages = history(*scripted("u" + "cr" * 15), calls(*new), *map(result, new), *after)
    assert messages.clear_results() == messages
    texts = [m.text for m in messages.clear_results(0, step=1) if m.is_tool]
    assert texts == ["[cleared]"] * 15 + ["ok"] * 8


REPORT = "The order was sent on time. " * 1000


@pytest.mark.parametrize("mime_type", ["text/plain", "application/json", "application/sql", None])
@pytest.mark.parametrize("text", [REPORT, REPORT + "é", REPORT + "ab", "", "a", "é", "語" * 200])
def test_a_text_document_counts_as_its_text_does(text, mime_type):
    document = cc.Document(text.encode(), mime_type=mime_type)
    for encode in (None, str.split):
        expected = cc.count_tokens(cc.UserMessage(text), encode)
        assert cc.count_tokens(cc.UserMessage(document), encode) == expected
        returned = cc.ToolMessage(cc.ToolResult("c", content=document))
        assert cc.count_tokens(returned, encode) == expected


def test_old_text_documents_over_the_limit_are_left_out():
    turn = [cc.UserMessage(cc.Document(REPORT.encode(), mime_type="text/plain")), reply()]
    messages = history(*turn, user())
    assert messages.fit(5000) == messages[2:]
    assert messages.trim(max_tokens=5000) == messages[1:]
