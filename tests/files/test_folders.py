"""Folders in `iter_conversations`, and `MessageList.source`."""

import io
import pickle

import pytest

import chatcodec as cc
from tests.formats.logs.building import claude_session, jsonl
from tests.formats.logs.documents import DOCUMENTS
from tests.formats.logs.test_other_agents import saved


def test_a_folder_of_mixed_logs(tmp_path):
    for format in DOCUMENTS:
        (tmp_path / format).mkdir()
        (tmp_path / format / "log").write_bytes(saved(format))
    (tmp_path / "notes.txt").write_text("Not a log.")
    (tmp_path / "no messages.jsonl").write_bytes(jsonl(claude_session()[:2]))
    with pytest.warns(cc.RecoveryWarning, match="skipped .*notes.txt") as caught:
        sources = {it.source.format: it.source for it in cc.iter_conversations(tmp_path)}
    assert (list(sources), len(caught)) == (sorted(DOCUMENTS), 1)
    assert sources["droid"] == cc.Origin(
        str(tmp_path / "droid/log"), None, "droid", "Listing", "/work"
    )
    titled = {name for name, source in sources.items() if source.title == "Listing"}
    assert titled == {"claude-ai", "droid", "gemini-cli", "open-webui", "opencode"}
    assert {name for name, it in sources.items() if it.project} == {
        "copilot-cli",
        "droid",
        "opencode",
    }


def test_a_damaged_history_in_a_folder_is_an_error_that_names_it(tmp_path):
    (path := tmp_path / "a.jsonl").write_bytes(
        b'{"messages":[{"role":"user","content":"Q"}]}\n{"mes\n' * 2
    )
    with pytest.raises(cc.DecodeError) as caught:
        list(cc.iter_conversations(tmp_path))
    assert caught.value.filename == str(path)
    with pytest.warns(cc.RecoveryWarning):
        assert len(list(cc.iter_conversations(tmp_path, recover=True))) == 2


@pytest.mark.parametrize("name", ["rows.jsonl", "rows.json", "rows.jsonl.gz"])
def test_rows_are_numbered(tmp_path, name):
    rows = jsonl([{"conversations": [{"from": "human", "value": "Q"}]}] * 3)
    cc.convert(io.BytesIO(rows), path := tmp_path / name, to="sharegpt")
    sources = [it.source for it in cc.iter_conversations(path)]
    assert sources == [cc.Origin(str(path), row, "sharegpt") for row in range(3)]


def test_source_follows_copies_and_is_not_stored(tmp_path):
    (path := tmp_path / "a.jsonl").write_bytes(data := jsonl(claude_session()))
    history = cc.load(path)
    assert (history.source.format, history.source.project) == ("claude-code", "/work")
    assert history[1:].source == history.repair().source == history.copy().source == history.source
    assert cc.dumps(history) == cc.dumps(cc.loads(data))
    for other in (cc.MessageList(), cc.load(io.BytesIO(data)), pickle.loads(pickle.dumps(history))):
        assert other.source is None
