"""A command that ends with status 0 has left nothing out unnamed, and replaced no good output."""

import gzip
import json
import zipfile
from pathlib import Path

import pytest

import chatcodec as cc
from chatcodec.cli import findings
from chatcodec.files.sinks import replacing
from tests.formats.logs.building import jsonl

ROWS = jsonl([{"messages": [{"role": "user", "content": f"Is it {n}?"}]} for n in range(500)])
PREFERENCES = jsonl([{"prompt": "Q", "chosen": "A", "rejected": "B"}] * 2)


def write(name, data):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("b.jsonl.gz", gzip.compress(ROWS)[:-100]),
        ("b.jsonl.gz", gzip.compress(ROWS)[:30]),
        ("b.json", b'[{"role":"user","content":"Is i'),
        ("b.parquet", b"PAR1" + bytes(99)),
        ("b.zip", b"PK\x03\x04" + bytes(99)),
        ("b.jsonl", PREFERENCES),
    ],
    ids=["gzip", "early-gzip", "json", "parquet", "zip", "needs-a-key"],
)
def test_a_folders_history_that_cannot_be_read_is_an_error(run, name, data):
    write("data/a.jsonl", ROWS)
    write(f"data/{name}", data)
    status, _, err = run("convert", "data", "-o", "all.jsonl")
    assert (status, name in err, Path("all.jsonl").exists()) == (2, True, False)


def test_a_folders_log_that_is_not_read_is_a_loss(run):
    write("data/a.jsonl", ROWS)
    write("data/b.json", b'[{"ts":1,"type":"say","say":"text","text":"Hi."}]')
    status, _, err = run("convert", "data", "-o", "all.jsonl")
    assert (status, "Cline" in err, "b.json" in err) == (0, True, True)
    assert run("convert", "data", "-o", "all.jsonl", "--strict").status == 2


@pytest.mark.parametrize("folder", ["train.shards", "project.git"])
def test_a_users_folder_is_read_whatever_it_is_called(run, folder):
    write(f"data/{folder}/0.jsonl", ROWS)
    assert len(run("convert", "data", "-o", "-").out.splitlines()) == 500


def test_an_unfinished_write_is_named_and_not_read(run):
    write("data/a.jsonl", ROWS)
    with replacing("data/all.jsonl") as unfinished:
        unfinished.write(ROWS)
        unfinished.flush()
        _, out, err = run("convert", "data", "-o", "-")
    assert (len(out.splitlines()), ".all.jsonl." in err) == (500, True)


@pytest.mark.parametrize("output", ["out.json", "out.jsonl", "out.parquet"])
@pytest.mark.parametrize("data", [b"[10:00] Ann: Why?\n", PREFERENCES, b'[{"role":"us', b""])
def test_recovering_nothing_leaves_the_output_as_it_was(run, data, output):
    write("in.json", data)
    write(output, b"earlier")
    assert run("convert", "in.json", "-o", output, "--recover").status == 2
    assert Path(output).read_bytes() == b"earlier"


def test_abandoned_branches_are_announced(run):
    def line(uuid, parent, text):
        message = {"role": "user", "content": text}
        return {"type": "user", "uuid": uuid, "parentUuid": parent, "message": message}

    write(
        "s.jsonl", jsonl([line("a", None, "Hi."), line("b", "a", "Oops."), line("c", "a", "So?")])
    )
    assert "abandoned branches" in run("convert", "s.jsonl", "-o", "out.json").err
    assert "Oops." not in run("convert", "s.jsonl", "-o", "-", "--to", "openai-chat").out


@pytest.mark.parametrize("root", ["", "export/"])
def test_an_upload_in_an_export_is_not_read(run, root):
    with zipfile.ZipFile("export.zip", "w") as archive:
        for folder, text in ((root, "Mine."), (f"{root}user-abc/", "Uploaded.")):
            row = {"messages": [{"role": "user", "content": text}]}
            archive.writestr(f"{folder}conversations.json", json.dumps([row]))
    assert [history.text for history in cc.iter_conversations("export.zip")] == ["user: Mine."]


def test_check_refuses_an_oversized_message_without_reading_the_file_whole(run, monkeypatch):
    text = gzip.compress(b"a" * 2**20) * 300
    write("a.json.gz", gzip.compress(b'[{"role":"user","content":"') + text + gzip.compress(b'"}]'))
    monkeypatch.delattr(findings.Inspection, "_both_passes")
    status, _, err = run("check", "a.json.gz")
    assert (status, "larger than" in err) == (2, True)
