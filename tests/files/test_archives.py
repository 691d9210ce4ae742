import io
import json
import os
import threading
import zipfile

import pytest

import chatcodec as cc
from tests.formats.logs.building import chat


def zipped(members, method=zipfile.ZIP_DEFLATED):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", method) as file:
        for name, value in members.items():
            file.writestr(name, value if isinstance(value, str) else json.dumps(value, indent=1))
    return archive.getvalue()


def titles(file, **options):
    return [each.metadata["chatgpt"]["title"] for each in cc.iter_conversations(file, **options)]


@pytest.mark.parametrize(
    "members",
    [
        {"conversations.json": [chat("a"), chat("b"), chat("c")]},
        {"export/conversations.json": [chat("a"), chat("b"), chat("c")]},
        {
            "conversations-010.json": [chat("c")],
            "conversations-000.json": " [ ]\n",
            "conversations-002.json": [chat("a"), chat("b")],
        },
    ],
)
def test_an_export_is_read_in_place(members, tmp_path):
    others = {"chat.html": "<html>", "shared_conversations.json": [{}], "../user.json": {}}
    path = tmp_path / "export.zip"
    path.write_bytes(zipped(others | members))
    assert titles(path) == ["a", "b", "c"]
    assert os.listdir(tmp_path) == ["export.zip"]
    with pytest.raises(cc.FormatError, match="iter_conversations"):
        cc.load(path)
    assert cc.convert(path, tmp_path / "out.jsonl").conversations == 3


def test_an_export_may_come_through_a_pipe():
    reading, writing = os.pipe()

    def feed():
        with open(writing, "wb") as pipe:
            pipe.write(zipped({"conversations.json": [chat("a"), chat("b")]}))

    threading.Thread(target=feed).start()
    with open(reading, "rb") as pipe:
        assert titles(pipe) == ["a", "b"]


def test_members_larger_than_a_step_are_joined():
    many = [chat(f"{number}") for number in range(400)]
    padded = json.dumps(many).rjust(2 * 256 * 1024) + "\n"
    data = zipped({"conversations-0.json": padded, "conversations-1.json": many})
    assert titles(io.BytesIO(data)) == [f"{number}" for number in range(400)] * 2


@pytest.mark.parametrize(
    "names", [["conversations.json"], ["conversations-0.json", "conversations-1.json"]]
)
@pytest.mark.parametrize("read", [cc.load, titles])
def test_max_bytes_bounds_what_is_unpacked(names, read):
    data = zipped(dict.fromkeys(names, "[" + " " * 3_000_000 + "]"))
    assert len(data) < 100_000
    with pytest.raises(cc.LimitError):
        read(io.BytesIO(data), max_bytes=100_000)


WHOLE = zipped({"conversations.json": [chat()]}, zipfile.ZIP_STORED)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (WHOLE[:-30], "whole zip"),
        (WHOLE.replace(b"Oslo", b"Rome"), "whole zip"),
        (zipped({"notes.json": []}), "no conversations.json.*unpack"),
        (zipped({"conversations.json": []}, zipfile.ZIP_BZIP2), "stored or deflated"),
        (zipped({"conversations-0.json": [], "conversations-1.json": {}}), "conversations-1.json"),
        (
            zipped({"conversations-0.json": "[{}", "conversations-1.json": []}),
            "conversations-0.json",
        ),
    ],
    ids=["cut off", "changed", "another archive", "bzip2", "no array", "an open array"],
)
def test_a_bad_archive_is_an_error(data, cause):
    with pytest.raises(cc.DecodeError, match=cause):
        titles(io.BytesIO(data))
