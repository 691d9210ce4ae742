"""Media with a new source is never sent as the copy that a format kept of the old one."""

import json

import chatcodec as cc

BLOCKS = {"type": "content", "content": [{"type": "text", "text": "The card is 4111."}]}


def test_a_replaced_document_is_not_sent_as_its_old_blocks():
    [message] = cc.parse([{"role": "user", "content": [{"type": "document", "source": BLOCKS}]}])
    changed = cc.UserMessage(message.files[0].replace(data=b"[redacted]"))
    [block] = cc.render([changed], "anthropic")["messages"][0]["content"]
    assert block["source"] == {"type": "text", "media_type": "text/plain", "data": "[redacted]"}
    renamed = cc.UserMessage(message.files[0].replace(filename="card"))
    assert json.dumps(BLOCKS) in json.dumps(cc.render([renamed], "anthropic"))


def test_replaced_audio_loses_its_transcript_and_id():
    spoken = {"id": "audio_1", "data": "UklGRg==", "transcript": "The card is 4111."}
    [reply] = cc.parse([{"role": "assistant", "content": None, "audio": spoken}], "openai-chat")
    assert "4111" in repr(reply.files[0].extensions)
    assert reply.files[0].replace(data=b"RIFF.").extensions == {}
