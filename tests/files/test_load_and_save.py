import errno
import gzip
import io
import json
import os
import stat
import sys
import threading

import pytest
import zstandard
from hypothesis import given

import chatcodec as cc
from chatcodec import reference
from chatcodec.testing import histories
from tests.files.support import Pipe, lines_of, numbered, openai_turns, sample, stored

NAMES = ["h.json", "h.jsonl", "h.json.gz", "h.JSONL.GZ", "h.json.zst", "h.ndjson.zst", "h"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


@pytest.mark.parametrize("name", NAMES)
def test_every_reader_gives_back_what_was_saved(tmp_path, name):
    path, history = tmp_path / name, sample()
    cc.save(path, history)
    assert stored(cc.load(path)) == stored(cc.iter_messages(str(path))) == stored(history)
    assert stored(cc.tail(path, 2)) == stored(history[-2:])
    assert [stored(each) for each in cc.iter_conversations(path)] == [stored(history)]
    assert os.listdir(tmp_path) == [name]


@given(histories())
def test_any_history_survives_a_file(tmp_path, history):
    path = tmp_path / "h.json.gz"
    cc.save(path, history)
    assert cc.dumps(cc.load(path)) == cc.dumps(history)
    assert stored(cc.iter_messages(path)) == stored(history)


def test_the_name_chooses_layout_and_compression(tmp_path):
    history = sample()
    for name in ("a.json", "a.jsonl.gz", "a.json.zst"):
        cc.save(tmp_path / name, history)
    assert (tmp_path / "a.json").read_bytes() == cc.dumps(history)
    assert gzip.decompress((tmp_path / "a.jsonl.gz").read_bytes()) == lines_of(history)
    with zstandard.open(tmp_path / "a.json.zst") as file:
        assert file.read() == cc.dumps(history)


@pytest.mark.parametrize("pack", [gzip.compress, zstandard.compress])
def test_compression_is_found_by_content_and_may_have_many_members(tmp_path, pack):
    path, history = tmp_path / "h.json", sample()
    path.write_bytes(pack(lines_of(history[:2])) + pack(lines_of(history[2:])))
    assert stored(cc.load(path)) == stored(history)


def test_a_missing_zstandard_names_the_extra_and_keeps_the_file(tmp_path, monkeypatch):
    path = tmp_path / "h.json.zst"
    cc.save(path, sample())
    before = path.read_bytes()
    monkeypatch.setitem(sys.modules, "zstandard", None)
    for use in (lambda: cc.load(path), lambda: cc.save(path, [])):
        with pytest.raises(ModuleNotFoundError, match=r"chatcodec\[zstd\]"):
            use()
    assert path.read_bytes() == before


def test_binary_files_are_used_from_where_they_stand_and_left_open():
    file = io.BytesIO(b"header")
    file.seek(6)
    cc.save(file, sample())
    file.seek(6)
    assert stored(cc.load(file)) == stored(sample())
    assert stored(cc.load(Pipe(gzip.compress(file.getvalue()[6:]), 1))) == stored(sample())


@pytest.mark.parametrize("opener", [open, gzip.open])
def test_an_open_gz_file_is_compressed_once(tmp_path, opener):
    path = tmp_path / "h.jsonl.gz"
    with opener(path, "wb") as file:
        cc.save(file, sample())
    assert gzip.decompress(path.read_bytes()) == lines_of(sample())
    with opener(path, "rb") as file:
        assert stored(cc.load(file)) == stored(sample())


def test_wrong_kinds_of_argument_are_named():
    with pytest.raises(TypeError, match="text file"):
        cc.load(io.StringIO("[]"))
    with pytest.raises(TypeError, match="found MessageList"):
        cc.save(sample(), [])
    for wrong in ([{"role": "user"}], 5):
        with pytest.raises(TypeError, match=r"chatcodec\.parse"):
            cc.loads(wrong)
    with pytest.raises(cc.FormatError, match="found 'openai'"):
        cc.loads(b"[", format="openai")


def test_lines_have_no_place_for_metadata_or_indentation(tmp_path):
    path = tmp_path / "h.jsonl"
    with pytest.raises(cc.LossError):
        cc.save(path, sample({"title": "t"}), on_loss="raise")
    with pytest.raises(ValueError, match="indented"):
        cc.save(path, sample(), indent=2)
    assert not path.exists()
    with pytest.warns(cc.LossWarning, match="metadata"):
        cc.save(path, sample({"title": "t"}))


@pytest.mark.parametrize("content", [b"", b"\n \r\n", b"\xef\xbb\xbf"])
def test_only_json_lines_may_be_empty(tmp_path, content):
    for name in ("h.jsonl", "h.json"):
        (tmp_path / name).write_bytes(content)
    for read in (cc.load, lambda path: list(cc.iter_messages(path)), lambda p: cc.tail(p, 3)):
        assert read(tmp_path / "h.jsonl") == []
        with pytest.raises(cc.DecodeError, match="empty input"):
            read(tmp_path / "h.json")
    with pytest.raises(cc.DecodeError, match="empty input"):
        cc.loads(content)


@pytest.mark.parametrize("name", ["h.json", "h.jsonl"])
def test_other_formats_are_saved_and_detected(tmp_path, name):
    history = cc.parse(list(openai_turns(2)))
    cc.save(tmp_path / name, history, format="openai-chat")
    assert b"tool_call_id" in (tmp_path / name).read_bytes()
    assert cc.load(tmp_path / name) == history


def test_key_picks_the_list_and_the_reference_backend_gets_its_own_messages():
    turns = list(openai_turns(1))
    data = json.dumps({"draft": turns[:1], "chat": turns})
    with pytest.raises(cc.FormatError, match="key="):
        cc.loads(data, recover=True)
    loaded = reference.loads(data, key="chat")
    assert type(loaded[0]) is reference.UserMessage
    assert [message.role for message in loaded] == ["user", "assistant", "tool"]
    assert loaded.metadata == cc.loads(data, key="chat").metadata != {}


@pytest.mark.parametrize("name", ["h.json", "h.json.gz", "h.json.zst"])
def test_max_bytes_counts_after_decompression(tmp_path, name):
    path, history = tmp_path / name, numbered(20)
    cc.save(path, history)
    size = len(cc.dumps(history))
    assert cc.load(path, max_bytes=size) == history
    with pytest.raises(cc.LimitError, match="max_bytes"):
        cc.load(path, max_bytes=size - 1, recover=True)
    with pytest.raises(cc.LimitError, match="max_bytes"):
        list(cc.iter_messages(path, max_bytes=size - 1))


@pytest.mark.parametrize("pack", [gzip.compress, zstandard.compress])
def test_max_bytes_stops_input_that_expands_without_end(pack):
    member = pack(b" " * 2**20)

    class Endless(io.RawIOBase):
        reads = 0

        def read(self, size=-1):
            self.reads += 1
            return member

    source = Endless()
    with pytest.raises(cc.LimitError):
        cc.load(source, max_bytes=5 * 2**20)
    assert source.reads == 6


@pytest.mark.parametrize("wrap", [bytes, bytearray, memoryview, bytes.decode])
def test_loads_counts_bytes_for_every_kind_of_input(wrap):
    data = cc.dumps(sample())
    assert stored(cc.loads(wrap(data), max_bytes=len(data))) == stored(sample())
    with pytest.raises(cc.LimitError):
        cc.loads(wrap(data), max_bytes=len(data) - 1)


@posix_only
def test_save_keeps_permissions_and_follows_a_symlink(tmp_path):
    target, link = tmp_path / "real.json", tmp_path / "link.json"
    link.symlink_to(target.name)
    cc.save(link, numbered(1))
    target.chmod(0o640)
    cc.save(link, sample())
    assert link.is_symlink()
    assert stat.S_IMODE(target.stat().st_mode) == 0o640
    assert target.read_bytes() == cc.dumps(sample())


@posix_only
def test_a_new_file_gets_the_usual_mode(tmp_path):
    (tmp_path / "usual").write_bytes(b"")
    cc.save(tmp_path / ("n" * 250), [])
    assert (tmp_path / ("n" * 250)).stat().st_mode == (tmp_path / "usual").stat().st_mode


@posix_only
def test_a_named_pipe_is_written_and_read_but_not_replaced(tmp_path):
    path = tmp_path / "pipe.jsonl"
    os.mkfifo(path)
    for write in (cc.save, cc.append):
        writer = threading.Thread(target=write, args=(path, sample()))
        writer.start()
        assert stored(cc.load(path)) == stored(sample())
        writer.join()
    assert path.is_fifo()


@pytest.mark.parametrize("step", ["fsync", "replace"])
def test_a_failed_save_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch, step):
    def fail(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "h.json"
    cc.save(path, sample())
    monkeypatch.setattr(sys, "platform", "linux" if sys.platform == "darwin" else sys.platform)
    monkeypatch.setattr(os, step, fail)
    with pytest.raises(OSError, match="No space"):
        cc.save(path, numbered(3))
    assert path.read_bytes() == cc.dumps(sample())
    assert os.listdir(tmp_path) == ["h.json"]


@pytest.mark.skipif(sys.platform != "linux", reason="others sync in other ways")
def test_save_syncs_the_data_before_the_rename_and_the_folder_after(tmp_path, monkeypatch):
    path, seen = tmp_path / "h.json", []

    def note(descriptor):
        status = os.fstat(descriptor)
        seen.append(("folder" if stat.S_ISDIR(status.st_mode) else status.st_size, path.exists()))

    monkeypatch.setattr(os, "fsync", note)
    cc.save(path, [])
    assert seen == [(2, False), ("folder", True)]


def test_a_missing_folder_is_reported_under_the_given_name(tmp_path):
    with pytest.raises(FileNotFoundError) as caught:
        cc.save(tmp_path / "none" / "h.json", [])
    assert caught.value.filename == str(tmp_path / "none" / "h.json")
