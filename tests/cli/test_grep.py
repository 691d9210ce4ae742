import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import chatcodec as cc
from chatcodec.cli.search import Search
from chatcodec.files import inputs
from tests.cli.test_folders import write
from tests.formats.logs.building import claude_session, codex_lines, jsonl, rollout, user
from tests.formats.logs.documents import DOCUMENTS
from tests.formats.logs.test_other_agents import saved

CALL = cc.ToolCall("c1", "Bash", {"command": "cd /tmp\ngit push", "timeout": 30})
HISTORY = [
    cc.UserMessage('Push "café".\r\nThen rest.\x1b[2J'),
    cc.AssistantMessage([cc.Thinking("A push, then."), CALL]),
    cc.Message("tool", [cc.ToolResult("c1", content=json.dumps({"out": "ok\npush: é done"}))]),
]


@pytest.fixture
def grep(run):
    cc.save("a.json", HISTORY)
    return lambda *arguments: run("grep", *arguments, "a.json").out.splitlines()


def test_it_searches_decoded_lines_of_texts_calls_and_results(grep):
    assert grep("-i", "push") == [
        'a.json:0:0:user: Push "café".',
        "a.json:0:1:assistant: A push, then.",
        "a.json:0:1:assistant: git push",
        "a.json:0:2:tool: push: é done",
    ]
    assert len(grep("^git push$")) == len(grep(r'"\.$')) == len(grep("-F", "/tmp")) == 1
    assert grep("rest") == [r"a.json:0:0:user: Then rest.\x1b[2J"]
    assert grep("role|content") == grep(r"tmp\sgit") == grep("-F", "g.t") == []


def test_its_filters_and_outputs(grep):
    assert [it[9:11] for it in grep("push", "--tool", "bash")] == ["1:", "2:"]
    assert len(grep("-i", "push", "--role", "USER", "--role", "tool")) == 2
    assert grep("-l", "push") == ["a.json"]
    place = {"file": "a.json", "conversation": 0, "index": 2, "role": "tool", "tool": "Bash"}
    assert json.loads("".join(grep("done", "--json"))) == [place | {"line": "push: é done"}]
    assert grep("nothing", "--json") == ["[]"]


def test_its_exit_status_is_greps(run, grep):
    assert [run("grep", pattern, "a.json").status for pattern in ("push", "pull", "(")] == [0, 1, 2]
    status, out, err = run("grep", "git", "missing.json", "a.json")
    assert (status, "git push" in out, "missing.json" in err) == (2, True, True)


def test_folders_and_data_sets(run):
    rows = b"question,answer\nA,B\nC,One file.\n"
    write(Path("logs"), {name: saved(name) for name in DOCUMENTS} | {"x.csv": rows, "y.txt": b"y"})
    status, out, err = run("grep", "One file", "logs", "--json")
    found = {Path(it["file"]).name: it["conversation"] for it in json.loads(out)}
    assert (status, found) == (0, dict.fromkeys(DOCUMENTS, 0) | {"x.csv": 1})
    assert re.findall(r"skipped (\S+):", err) == [str(Path("logs/y.txt"))]


@pytest.mark.parametrize("head_bytes", [64, 2**20])
def test_a_transcripts_escapes_hide_nothing(run, monkeypatch, head_bytes):
    monkeypatch.setattr(inputs, "_HEAD_BYTES", head_bytes)
    data = jsonl([user("u1", None, "tide <İz> 日本 😀 a/b")])
    Path("a.jsonl").write_bytes(data.replace(b"tide", b"t\\u0069de").replace(b"a/b", b"a\\/b"))
    for pattern in ("tide", "(?i)<iz>", "日本", "😀", "a/b", "none|TIDE|de <"):
        assert run("grep", pattern, "a.jsonl").status == 0, pattern
    assert run("grep", "/work", "a.jsonl").status == 1


PIECES = [
    "a",
    "B",
    "ab",
    "é",
    "K",
    "s",
    " ",
    '"',
    "/",
    ".",
    "(a|b)",
    "(?i:b)",
    "(?:ab)+",
    "a?",
    "|",
]


@given(
    st.lists(st.sampled_from(PIECES), min_size=1, max_size=4).map("".join),
    st.lists(st.text('abAB éÉkK\u212a\u017fs"/', max_size=6), min_size=20),
    st.booleans(),
    st.booleans(),
)
def test_no_text_with_a_match_is_passed_over(pattern, texts, ignores_case, is_ascii):
    search = Search(pattern, False, ignores_case)
    kept = search.candidates([json.dumps(it, ensure_ascii=is_ascii).encode() for it in texts])
    assert {at for at, text in enumerate(texts) if search.pattern.search(text)} <= set(kept)


@pytest.mark.parametrize("lines", [claude_session(), rollout(*codex_lines())])
@pytest.mark.parametrize("pattern", [".", "a", "here|Kept"])
def test_a_transcript_matches_as_its_whole_history_does(run, lines, pattern):
    Path("a.jsonl").write_bytes(jsonl(lines))
    cc.save("a.json", cc.load("a.jsonl"))
    found, wanted = (run("grep", pattern, name, "--json") for name in ("a.jsonl", "a.json"))
    assert (found.status, found.out.replace("a.jsonl", "a.json")) == (0, wanted.out)


def test_an_invalid_message_that_may_match_is_named(run):
    Path("a.jsonl").write_bytes(jsonl([user("u1", None, [{"type": "text", "text": ["tide"]}])]))
    status, _, err = run("grep", "tide", "a.jsonl")
    assert (status, "$[0].message" in err) == (2, True)


@given(
    st.lists(st.sampled_from([*PIECES, "abs", "^", "$", "(?!a)"]), min_size=1, max_size=4),
    st.lists(st.sampled_from(["abs", "ABS", "ab\u017f", "a", "é", "\n", " "]), min_size=1),
    st.booleans(),
)
def test_the_lines_are_those_that_match_one_by_one(pieces, words, ignores_case):
    search, text = Search("".join(pieces), False, ignores_case), "".join(words)
    found = [line for _, lines in search.matches(cc.UserMessage(text)) for line in lines]
    assert found == list(filter(search.pattern.search, text.splitlines()))
