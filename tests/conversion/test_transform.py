import io
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import chatcodec as cc
from tests.formats.logs.building import claude_session, jsonl

ROWS = [{"messages": [{"role": "user", "content": f"q{number}"}]} for number in range(6)]


def odd_ones_in_capitals(conversation):
    return conversation.map_text(str.upper) if conversation.source.row % 2 else None


@pytest.fixture
def rows(tmp_path):
    (path := tmp_path / "in.jsonl").write_bytes(jsonl(ROWS))
    return path


@pytest.mark.parametrize("to", ["chatcodec", "sharegpt"])
def test_it_changes_or_drops_each_conversation(rows, to):
    out = rows.with_name("out.jsonl")
    with ThreadPoolExecutor(2) as pool:
        for executor in (None, pool):
            options = {"executor": executor, "shard_bytes": 1, "transform": odd_ones_in_capitals}
            result = cc.convert(rows, out, to=to, **options)
            assert [it[0].text for it in cc.iter_conversations(out)] == ["Q1", "Q3", "Q5"]
            assert (result.conversations, result.dropped) == (3, 3)


def test_it_is_called_in_order_on_the_callers_thread(rows):
    calls = []

    def note(conversation):
        calls.append((conversation.source.row, threading.get_ident()))
        return [*conversation, cc.AssistantMessage("A")]

    assert cc.convert(rows, io.BytesIO(), transform=note, shard_bytes=1, jobs=2).messages == 12
    assert calls == [(row, threading.get_ident()) for row in range(6)]


def test_one_history_stays_one_and_a_growing_log_has_its_source(tmp_path):
    (path := tmp_path / "a.jsonl").write_bytes(jsonl(claude_session()).rstrip())
    cc.convert(path, out := tmp_path / "out.json", transform=lambda it: it[:1])
    assert cc.load(out) == cc.load(path)[:1]
    sources = []
    cc.convert([path, path], out, transform=lambda it: sources.append(it.source))
    assert sources == [cc.load(path).source] * 2


def test_a_failure_leaves_the_output_as_it_was(rows):
    (out := rows.with_name("out.jsonl")).write_text("before")
    with pytest.raises(TypeError, match="must return messages or None, not bool"):
        cc.convert(rows, out, transform=lambda it: True)
    assert out.read_text() == "before"
