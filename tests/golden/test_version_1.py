import gzip
import pickle
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import chatcodec as cc
from chatcodec import reference
from chatcodec.store import open_store
from tests.files.support import lines_of, stored
from tests.golden.history import MESSAGES, METADATA, PARTS, USAGE
from tests.golden.values import THREAD, graph_on, public_values

V1 = Path(__file__).parent / "v1"


@pytest.mark.parametrize(
    "name", ["array.json", "envelope.json", "lines.jsonl", "lines.jsonl.gz", "lines.jsonl.zst"]
)
def test_the_files_open(name):
    loaded = cc.load(V1 / name)
    assert stored(loaded) == stored(cc.iter_messages(V1 / name)) == stored(MESSAGES)
    assert loaded.metadata == (METADATA if name == "envelope.json" else {})
    assert [part for message in loaded[1:4] for part in message.parts if part in PARTS] == [
        *PARTS[:7],
        *PARTS[8:],
    ]
    assert loaded.usage == USAGE


@pytest.mark.parametrize("twin", [cc, reference])
def test_the_same_bytes_are_still_written(twin):
    for name, metadata in (("array.json", None), ("envelope.json", METADATA)):
        data = (V1 / name).read_bytes()
        assert twin.dumps(cc.MessageList(MESSAGES, metadata)) == data
        assert twin.dumps(twin.loads(data)) == data


def test_the_same_lines_are_still_written(tmp_path):
    cc.save(tmp_path / "h.jsonl.gz", MESSAGES)
    written = gzip.decompress((tmp_path / "h.jsonl.gz").read_bytes())
    assert written == (V1 / "lines.jsonl").read_bytes()


@pytest.mark.parametrize("twin", [cc, reference])
def test_what_a_later_version_adds_is_kept(twin):
    data = (V1 / "unknown-keys.jsonl").read_bytes()
    loaded = twin.loads(data)
    assert [message.text for message in loaded] == ["Look.", "Done."]
    assert lines_of(loaded) == data
    assert lines_of(message.replace(name="x").replace(name=None) for message in loaded) == data


@pytest.mark.parametrize("protocol", [2, 5])
def test_the_pickles_open(protocol):
    found = pickle.loads((V1 / f"objects.protocol{protocol}.pickle").read_bytes())
    assert (found["parts"], found["usage"]) == (PARTS, USAGE)
    assert list(map(type, found["messages"])) == list(map(type, MESSAGES))
    assert stored(found["messages"]) == stored(found["list"]) == stored(MESSAGES)
    assert (type(found["list"]), found["list"].metadata) == (cc.MessageList, METADATA)
    later = cc.load(V1 / "unknown-keys.jsonl")
    assert stored(found["later messages"]) == stored(later)
    assert found["later parts"] == later[0].parts


def test_the_pickles_of_other_values_open():
    found = pickle.loads((V1 / "values.pickle").read_bytes())
    expected = public_values()
    assert {k: type(v) for k, v in found.items() if k not in ("metadata", "extra")} == {
        k: type(v) for k, v in expected.items() if k not in ("metadata", "extra")
    }
    for name in ("Delta", "Cost", "Problem", "Conversion", "ToolResponse", "Event", "metadata"):
        assert found[name] == expected[name]
    assert found["extra"]["model"] == "model-1"
    for name in ("DecodeError", "LimitError", "FormatError", "EncodeError", "LossError"):
        assert str(found[name]) == "a reason at $[1] (line 2, byte 20)"
    assert found["StreamError"].details == "busy"
    error, output = found["ProviderRateLimitError"], found["LMOutput"]
    assert stored([error.partial, output.message]) == stored([MESSAGES[2]] * 2)
    assert (error.status_code, output.usage, output.duration) == (429, USAGE, 0.5)
    assert found["PromptBuilder"].format(question="Q").text == "system: Be brief.\nuser: Q"


def test_the_checkpoint_opens(tmp_path):
    path = shutil.copy(V1 / "checkpoints.sqlite", tmp_path)
    with closing(sqlite3.connect(path, check_same_thread=False)) as connection:
        state = graph_on(connection).get_state(THREAD).values
    assert cc.dumps(state["messages"]) == (V1 / "envelope.json").read_bytes()
    assert state["others"] == [MESSAGES[2], USAGE, *PARTS]


def test_the_store_opens_and_goes_on(tmp_path):
    with open_store(shutil.copy(V1 / "store.sqlite", tmp_path)) as store:
        assert store.conversations() == ["fjord/é", "short"]
        assert cc.dumps(store.load("fjord/é")) == (V1 / "envelope.json").read_bytes()
        assert store.append("short", MESSAGES) == len(MESSAGES) - 1
        assert stored(store.load("short")) == stored(MESSAGES)


def test_the_parquet_file_opens(tmp_path):
    cc.convert(V1 / "conversations.parquet", tmp_path / "out.jsonl")
    first, second = cc.iter_conversations(tmp_path / "out.jsonl")
    assert cc.dumps(first) == (V1 / "envelope.json").read_bytes()
    assert stored(second) == stored(MESSAGES[:2])
