"""A format with no reader is refused by name, and never half-read as another."""

import io
import json
import warnings

import pytest

import chatcodec as cc
from chatcodec import reference

TEXT = [{"type": "text", "text": "Hi."}]
ASK = {"role": "user", "content": "Hi."}
SPOKEN = [{"type": "output_audio", "transcript": "Hi."}]
CALL = {"type": "function_call", "id": "c1", "name": "tide", "arguments": {}}
GEMINI_CLI = {"sessionId": "s", "projectHash": "0b7d"}
TYPED = {"id": "m", "timestamp": "2026-01-03T00:00:01Z", "type": "user", "content": "Hi."}
# Each is the lines of a file.
UNREAD = [
    ("ATIF", [{"schema_version": "ATIF-v1.6", "steps": [{"source": "user", "message": "Hi."}]}]),
    ("Braintrust", [{"root_span_id": "r", "span_attributes": {}, "input": [ASK], "output": "A"}]),
    ("claude.ai", [[{"uuid": "c", "chat_messages": [{"uuid": "m", "sender": "human"}]}]]),
    ("Cline", [{"version": 1, "agent": "lead", "sessionId": "s", "messages": [ASK]}]),
    ("Copilot", [{"type": "session.start", "data": {}, "id": "a", "parentId": None}] * 2),
    ("Cursor", [{"role": "user", "message": {"content": TEXT}}] * 2),
    ("Cursor", [{"id": "u", "role": "user", "message": {"content": TEXT}}] * 2),
    ("Droid", [{"type": "message", "role": "user", "id": "u", "text": "Hi.", "session_id": "s"}]),
    ("Gemini CLI", [GEMINI_CLI | {"messages": [TYPED]}]),
    ("Gemini CLI", [GEMINI_CLI, TYPED, TYPED | {"type": "gemini"}]),
    ("Interactions", [{"model": "m", "input": [{"type": "user_input", "content": TEXT}, CALL]}]),
    ("Interactions", [{"id": "v", "model": "m", "status": "completed", "steps": [CALL]}]),
    ("Open WebUI", [{"history": {"currentId": "a", "messages": {"a": ASK}}, "messages": [ASK]}]),
    ("OpenCode", [{"id": "msg_1", "sessionID": "ses_1", "role": "user", "time": {"created": 1}}]),
    ("Realtime", [[{"type": "message", "role": "assistant", "content": SPOKEN}, CALL]]),
]


def readers(data, recover):
    return [
        lambda: cc.loads(data, recover=recover),
        lambda: reference.loads(data, recover=recover),
        lambda: list(cc.iter_messages(io.BytesIO(data), recover=recover)),
        lambda: list(cc.iter_conversations(io.BytesIO(data), recover=recover)),
        lambda: cc.convert(io.BytesIO(data), io.BytesIO(), recover=recover),
    ]


@pytest.mark.parametrize("recover", [False, True])
@pytest.mark.parametrize(("title", "lines"), UNREAD)
def test_every_reader_refuses_it_by_name(title, lines, recover):
    data = "".join(json.dumps(line) + "\n" for line in lines).encode()
    for read in readers(data, recover):
        with pytest.raises(cc.FormatError, match=f"this looks like .*{title}.* not read") as caught:
            read()
        assert "recover" not in str(caught.value)


def test_other_programs_files_are_refused_by_name(shared):
    titles = {
        **{"atif": "ATIF", "claude-ai": "claude.ai", "cline": "Cline", "copilot-cli": "Copilot"},
        **{"cursor": "Cursor", "droid": "Droid", "gemini-cli": "Gemini CLI"},
        **{"open-webui": "Open WebUI", "opencode": "OpenCode", "trace": "Braintrust"},
    }
    for folder, title in titles.items():
        for path in (shared / "samples" / "logs" / folder).rglob("*.json*"):
            for read in readers(path.read_bytes(), False):
                with pytest.raises(cc.FormatError, match=f"this looks like .*{title}"):
                    read()


def test_it_is_no_choice_of_format():
    with pytest.raises(cc.FormatError, match="expected the name of a format"):
        cc.loads("[]", format="gemini-cli")


@pytest.mark.parametrize("backend", [cc, reference])
def test_what_an_earlier_release_stored_of_one_still_opens(backend):
    stored = b'[{"id":"u","role":"user","content":null,"message":{"content":[]}}]'
    assert backend.dumps(backend.loads(stored)) == stored


@pytest.mark.parametrize("text", [b"question,answer\nWhy?,Because.\n", b"[10:00] Ann: Why?\n"])
def test_recover_is_not_advised_for_plain_text(text):
    for read in readers(text, False):
        with pytest.raises(cc.DecodeError) as caught:
            read()
        assert "recover" not in str(caught.value)


@pytest.mark.parametrize("value", [[ASK], {"messages": [ASK]}])
def test_a_closing_markdown_fence_is_named(value):
    text = json.dumps(value) + "\n```\n"
    for backend in (cc, reference):
        with pytest.raises(cc.DecodeError, match="found a Markdown code fence"):
            backend.loads(text)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert cc.loads(text, recover=True).text == "user: Hi."
    assert ["Markdown code fence" in str(it.message) for it in caught] == [True]
