import gzip
import pickle
from pathlib import Path

import pytest

import chatcodec as cc
from chatcodec import reference
from tests.files.support import lines_of, stored
from tests.golden.history import MESSAGES, METADATA, PARTS, USAGE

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
