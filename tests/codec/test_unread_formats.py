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
# Each is the lines of a file.
UNREAD = [
    ("Cline", [[{"ts": 1, "type": "say", "say": "text", "text": "Hi."}]]),
    ("Droid", [{"providerLock": "openai", "tokenUsage": {}}]),
    (
        "droid exec",
        [{"type": "message", "role": "user", "id": "u", "text": "Hi.", "session_id": "s"}],
    ),
    ("Interactions", [{"model": "m", "input": [{"type": "user_input", "content": TEXT}, CALL]}]),
    ("Interactions", [{"id": "v", "model": "m", "status": "completed", "steps": [CALL]}]),
    ("OpenCode", [{"id": "msg_1", "sessionID": "ses_1", "role": "user", "time": {"created": 1}}]),
    ("OpenCode", [{"sessionID": "ses_1", "messageID": "msg_1", "type": "reasoning", "text": "Hm"}]),
    ("Qwen", [{"parentUuid": None, "sessionId": "s", "type": "user", "message": {"parts": TEXT}}]),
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


def test_it_is_no_choice_of_format():
    with pytest.raises(cc.FormatError, match="expected the name of a format"):
        cc.loads("[]", format="droid-exec")


@pytest.mark.parametrize("backend", [cc, reference])
def test_what_an_earlier_release_stored_of_one_still_opens(backend):
    stored = b'[{"id":"u","role":"user","content":null,"message":{"content":[]}}]'
    assert backend.dumps(backend.loads(stored)) == stored


@pytest.mark.parametrize("text", [b"city,rain\nBergen,2250\n", b"[10:00] Ann: Why?\n"])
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
