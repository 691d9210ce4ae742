"""What earlier releases stored still opens, with the same ids and bytes.

Commit ae88586 wrote `v1/`, and commit 7918a84 wrote `v2/`. Never write these files again.
"""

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

GOLDEN = Path(__file__).parent
V1, V2 = GOLDEN / "v1", GOLDEN / "v2"
ENVELOPE = (V1 / "envelope.json").read_bytes()

each_release = pytest.mark.parametrize("release", [V1, V2], ids=["v1", "v2"])


def stored_parts(parts):
    """Parts that are equal can still differ in their bytes, as 1 and 1.0 do."""
    return [cc.AssistantMessage(part, id="-").to_json() for part in parts]


@each_release
@pytest.mark.parametrize(
    "name", ["array.json", "envelope.json", "lines.jsonl", "lines.jsonl.gz", "lines.jsonl.zst"]
)
def test_the_files_open(release, name):
    loaded = cc.load(release / name)
    assert stored(loaded) == stored(cc.iter_messages(release / name)) == stored(MESSAGES)
    assert loaded.metadata == (METADATA if name == "envelope.json" else {})
    assert [part for message in loaded[1:4] for part in message.parts if part in PARTS] == [
        *PARTS[:7],
        *PARTS[8:],
    ]
    assert loaded.usage == USAGE


@pytest.mark.parametrize("backend", [cc, reference])
def test_the_same_bytes_are_still_written(backend):
    for name, metadata in (("array.json", None), ("envelope.json", METADATA)):
        data = (V1 / name).read_bytes()
        assert backend.dumps(cc.MessageList(MESSAGES, metadata)) == data
        assert backend.dumps(backend.loads(data)) == data


def test_the_same_lines_are_still_written(tmp_path):
    cc.save(tmp_path / "h.jsonl.gz", MESSAGES)
    written = gzip.decompress((tmp_path / "h.jsonl.gz").read_bytes())
    assert written == (V1 / "lines.jsonl").read_bytes()


@pytest.mark.parametrize("backend", [cc, reference])
def test_what_a_later_version_adds_is_kept(backend):
    data = (V1 / "unknown-keys.jsonl").read_bytes()
    loaded = backend.loads(data)
    assert [message.text for message in loaded] == ["Look.", "Done."]
    assert lines_of(loaded) == data
    assert lines_of(message.replace(name="x").replace(name=None) for message in loaded) == data


@pytest.mark.parametrize(
    "name",
    [
        "v1/objects.protocol2.pickle",
        "v1/objects.protocol5.pickle",
        "v2/objects.protocol2.pickle",
        "v2/objects.protocol5.pickle",
        "v2/objects.protocol2.python-backend.pickle",
        "v2/objects.protocol5.python-backend.pickle",
    ],
)
def test_the_pickles_open(name):
    found = pickle.loads((GOLDEN / name).read_bytes())
    assert stored_parts(found["parts"]) == stored_parts(PARTS)
    assert (found["parts"], found["usage"]) == (PARTS, USAGE)
    assert list(map(type, found["messages"])) == list(map(type, MESSAGES))
    assert stored(found["messages"]) == stored(found["list"]) == stored(MESSAGES)
    assert (type(found["list"]), found["list"].metadata) == (cc.MessageList, METADATA)
    later = cc.load(V1 / "unknown-keys.jsonl")
    assert stored(found["later messages"]) == stored(later)
    assert stored_parts(found["later parts"]) == stored_parts(later[0].parts)


class Skipped:
    """Takes the place of a pickled value whose class is free to move."""

    def __new__(cls, *arguments):
        return super().__new__(cls)

    def __setstate__(self, state):
        pass


class SkippingUnpickler(pickle.Unpickler):
    # These are results of a call and not stored data, so no module is kept for them.
    SKIPPED = ("Conversion", "Cost", "Delta", "Problem", "StreamError")

    def find_class(self, module, name):
        return Skipped if name in self.SKIPPED else super().find_class(module, name)


def test_the_pickles_of_other_values_open():
    with open(V1 / "values.pickle", "rb") as file:
        found = {k: v for k, v in SkippingUnpickler(file).load().items() if type(v) is not Skipped}
    expected = public_values()
    assert {k: type(v) for k, v in found.items() if k not in ("metadata", "extra")} == {
        k: type(v) for k, v in expected.items() if k not in ("metadata", "extra")
    }
    for name in ("ToolResponse", "Event", "metadata"):
        assert found[name] == expected[name]
    assert found["extra"]["model"] == "model-1"
    for name in ("DecodeError", "LimitError", "FormatError", "EncodeError", "LossError"):
        assert str(found[name]) == "a reason at $[1] (line 2, byte 20)"
    error, output = found["ProviderRateLimitError"], found["LMOutput"]
    assert stored([error.partial, output.message]) == stored([MESSAGES[2]] * 2)
    assert (error.status_code, output.usage, output.duration) == (429, USAGE, 0.5)
    assert found["PromptBuilder"].format(question="Q").text == "system: Be brief.\nuser: Q"


@each_release
def test_the_checkpoint_opens(release, tmp_path):
    path = shutil.copy(release / "checkpoints.sqlite", tmp_path)
    with closing(sqlite3.connect(path, check_same_thread=False)) as connection:
        state = graph_on(connection).get_state(THREAD).values
    assert cc.dumps(state["messages"]) == ENVELOPE
    message, usage, *parts = state["others"]
    assert (message.to_json(), usage) == (MESSAGES[2].to_json(), USAGE)
    assert stored_parts(parts) == stored_parts(PARTS)


@each_release
def test_the_store_opens_and_goes_on(release, tmp_path):
    with open_store(shutil.copy(release / "store.sqlite", tmp_path)) as store:
        assert store.conversations() == ["fjord/é", "short"]
        assert cc.dumps(store.load("fjord/é")) == ENVELOPE
        assert store.append("short", MESSAGES) == len(MESSAGES) - 1
        assert stored(store.load("short")) == stored(MESSAGES)


@each_release
def test_the_parquet_file_opens(release, tmp_path):
    cc.convert(release / "conversations.parquet", tmp_path / "out.jsonl")
    for path in (release / "conversations.parquet", tmp_path / "out.jsonl"):
        first, second = cc.iter_conversations(path)
        assert cc.dumps(first) == ENVELOPE
        assert stored(second) == stored(MESSAGES[:2])
