import json

import pytest

import chatcodec as cc
from tests.conversion.data import chat, conversation, write_lines
from tests.formats.logs.test_other_agents import saved


def places(run, *arguments, **options):
    status, out, err = run("check", "--json", *arguments, **options)
    assert (status, err) == (1, "")
    return [(found["line"], found["path"], found["kind"]) for found in json.loads(out)]


def test_a_sound_file(run):
    cc.save("chat.json", conversation(0))
    assert run("check", "chat.json") == (0, "chat.json: ok (1 conversation, 3 messages)\n", "")
    assert run("check", "chat.json", "--json") == (0, "[]\n", "")


def test_damage_and_pairing_in_a_log(run, tmp_path):
    question, call, _ = (message.to_json().decode() for message in conversation(0))
    nan = '{"id":"n","role":"user","content":"secret","metadata":{"x":NaN}}'
    log = write_lines(tmp_path / "log.jsonl", question, "", nan, '{"role":"user","cont', call)
    log.write_text(log.read_text() + question[:30])
    found = places(run, "log.jsonl")
    assert found[0] == (3, "$[1].metadata.x", "damage")
    assert [(line, kind) for line, _, kind in found[1:]] == [
        (4, "damage"),
        (5, "unanswered_call"),
        (6, "damage"),
    ]
    assert places(run, "-", stdin=log.read_bytes()) == found
    out = run("check", "log.jsonl").out
    assert 'log.jsonl:5: $[2]: unanswered_call: the call "c0" has no result\n' in out
    assert "secret" not in out


@pytest.mark.parametrize("call_id", ["lost", None])
def test_the_place_is_in_the_file_not_among_the_loaded_messages(run, tmp_path, call_id):
    call = {"functionCall": {"name": "f", "args": {}} | ({"id": call_id} if call_id else {})}
    turns = [("user", {"text": "a"}), ("model", call), ("user", {"text": "b"})]
    items = ",\n".join(json.dumps({"role": role, "parts": [part]}) for role, part in turns)
    text = f'{{"systemInstruction": {{"parts": [{{"text": "s"}}]}}, "contents": [\n{items}]}}'
    (tmp_path / "chat.json").write_text(text)
    assert places(run, "chat.json") == [(3, "$.contents[1]", "unanswered_call")]


def test_every_bad_line_of_a_data_set(run, tmp_path):
    orphan = cc.dumps(conversation(0)[2:]).decode()
    write_lines(
        tmp_path / "set.jsonl", '{"messages":[{"role":', chat("a"), orphan, chat(7), chat("b")
    )
    found = places(run, "set.jsonl")
    assert [(line, path[:4], kind) for line, path, kind in found] == [
        (1, "$[0]", "damage"),
        (3, "$[2]", "orphaned_result"),
        (4, "$[3]", "damage"),
    ]


def test_an_array_is_checked_past_its_damage(run, tmp_path):
    orphan = cc.dumps(conversation(0)[2:]).decode()
    (tmp_path / "set.json").write_text(f"[{orphan},\n{json.dumps(chat('a'))}\n{orphan},\n[{{")
    assert [(line, kind) for line, _, kind in places(run, "set.json")] == [
        (1, "orphaned_result"),
        (3, "damage"),
        (3, "orphaned_result"),
        (4, "damage"),
    ]


def test_messages_appended_to_an_array_are_damage_not_a_data_set(run, tmp_path):
    write_lines(tmp_path / "chat.json", chat("a")["messages"], chat("b")["messages"][0])
    assert [(line, kind) for line, _, kind in places(run, "chat.json")] == [(2, "damage")]


def test_parquet_has_paths_but_no_lines(run):
    cc.save("chat.json", conversation(0)[:2])
    cc.convert(["chat.json", "chat.json"], "set.parquet")
    assert places(run, "set.parquet") == [(None, f"$[{n}][1]", "unanswered_call") for n in (0, 1)]


def test_an_unreadable_file_does_not_stop_the_others(run):
    cc.save("chat.json", conversation(0))
    status, out, err = run("check", "missing.json", "chat.json")
    assert (status, err) == (2, "chatcodec: missing.json: No such file or directory\n")
    assert out.startswith("chat.json: ok")


@pytest.mark.parametrize(
    ("name", "kinds"),
    [
        ("dangling-tool-call.json", ["unanswered_call"]),
        ("orphaned-tool-result.json", ["orphaned_result"]),
        ("reused-call-ids.json", ["repeated_id"]),
        ("nan-in-tool-result.json", ["damage", "damage"]),
        ("torn-last-line.jsonl", ["damage"]),
    ],
)
def test_reported_faults(run, shared, name, kinds):
    found = places(run, shared / "samples" / "reports" / name)
    assert [kind for _, _, kind in found] == kinds
    assert all(line and path.startswith("$[") for line, path, _ in found)


def test_every_sample_opens_with_no_format_given(run, shared):
    folders = ("llmrb", "loom", "ollmchat", "spring-ai", "datasets", "reports")
    files = [path for name in folders for path in (shared / "samples" / name).glob("*.json*")]
    assert len(files) > 30
    for command in ("show", "stats"):
        assert [path.name for path in files if run(command, path, "--recover").status] == []


def test_a_logs_message_that_no_id_tells_is_named_by_its_index(run, tmp_path):
    (tmp_path / "a.jsonl").write_bytes(saved("cursor"))
    assert places(run, "a.jsonl") == [(None, "$", "unanswered_call")]
    assert "has no result (message 1)" in run("check", "a.jsonl").out
