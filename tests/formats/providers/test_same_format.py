"""What the recordings lack: rarer blocks, and fields that no version of an SDK knows yet."""

import json

import pytest

import chatcodec as cc
from chatcodec.codec.render import dump_lines
from tests.formats.providers.building import MP4, PDF, PNG, WAV, b64, through_storage
from tests.formats.providers.normalize import PROVIDERS, history_of

NEW = {"novel": {"depth": [1, None]}}
PNG_URL = f"data:image/png;base64,{b64(PNG)}"
CALL = {"name": "look", "arguments": '{"at": "it"}'}


def user(*content, key="content"):
    return {"role": "user", key: list(content)}


REQUESTS = {
    "openai-chat": {
        "messages": [
            {"role": "developer", "content": "Be brief.", "name": "ops"} | NEW,
            user(
                {"type": "text", "text": "See."} | NEW,
                {"type": "image_url", "image_url": {"url": PNG_URL, "detail": "low"} | NEW},
                {"type": "image_url", "image_url": "https://example.com/a.png"},
                {"type": "video_url", "video_url": {"url": "https://example.com/a.mp4"}},
                {"type": "input_audio", "input_audio": {"data": b64(WAV), "format": "flac"}},
                {"type": "file", "file": {"file_data": b64(PDF)}},
                {"type": "file", "file": {"file_data": "data:text/csv;base64,YSxi"}},
                {"type": "hologram"} | NEW,
            ),
            {"role": "assistant", "content": None, "refusal": "No.", "audio": {"id": "audio_1"}},
            user({"type": "text", "text": "Please."}),
            {
                "role": "assistant",
                "content": [
                    {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]},
                    {"type": "refusal", "refusal": "Not that."},
                ],
                "reasoning": "Think.",
                "reasoning_content": "Think.",
                "reasoning_details": [{"type": "reasoning.encrypted", "data": "x"}],
                "tool_calls": [
                    {"id": "a", "type": "function", "function": CALL | NEW} | NEW,
                    {"id": "b", "type": "custom", "custom": {"name": "sh", "input": "ls -l"}},
                ],
            },
            {"role": "tool", "tool_call_id": "b", "content": [{"type": "text", "text": "x"} | NEW]},
            {"role": "tool", "tool_call_id": "a", "content": ""} | NEW,
            {"role": "assistant", "content": None, "function_call": CALL},
            {"role": "function", "name": "look", "content": "seen"},
        ]
    },
    "openai-responses": {
        "instructions": "Be brief.",
        "input": [
            {"role": "system", "content": "And kind."},
            user(
                {"type": "input_text", "text": "See."} | NEW,
                {"type": "input_image", "image_url": PNG_URL},
                {"type": "input_image", "file_id": "file-1", "detail": "high"},
                {"type": "input_file", "file_data": b64(PDF)},
                {"type": "input_audio", "input_audio": {"data": b64(WAV), "format": "wav"}},
                {"type": "hologram"} | NEW,
            )
            | {"id": "msg_0"},
            {
                "type": "reasoning",
                "id": "rs_1",
                "summary": [{"type": "summary_text", "text": text} for text in ("One.", "Two.")],
            }
            | NEW,
            {
                "type": "message",
                "id": "msg_1",
                "role": "assistant",
                "status": "completed",
                "content": [
                    {"type": "output_text", "text": "A", "annotations": [{"type": "file_path"}]},
                    {"type": "refusal", "refusal": "Not B."},
                    {"type": "hologram"},
                ],
            },
            {"role": "assistant", "content": "Also.", "phase": "commentary"},
            {"type": "function_call", "id": "fc_1", "call_id": "a"} | CALL | NEW,
            {"type": "custom_tool_call", "call_id": "b", "name": "sh", "input": "ls -l"},
            {"type": "computer_call", "call_id": "c", "action": {"type": "wait"}},
            {"type": "computer_call_output", "call_id": "c", "output": {"type": "screenshot"}},
            {"type": "custom_tool_call_output", "call_id": "b", "output": "x"},
            {
                "type": "function_call_output",
                "call_id": "a",
                "output": [
                    {"type": "input_audio", "audio_url": f"data:audio/wav;base64,{b64(WAV)}"}
                ],
            }
            | NEW,
            {"type": "item_reference", "id": "msg_9"},
            {"type": "teleport"} | NEW,
        ],
    },
    "anthropic": {
        "system": [{"type": "text", "text": "Be brief."} | NEW],
        "messages": [
            user(
                {"type": "image", "source": {"type": "url", "url": "https://example.com/a"} | NEW},
                {"type": "image", "source": {"type": "telepathy"}},
                {
                    "type": "document",
                    "source": {"type": "content", "content": [{"type": "text", "text": "One."}]},
                    "title": "Notes",
                    "context": "Old.",
                },
                {"type": "search_result", "source": "s", "title": "t", "content": []},
            )
            | NEW,
            {
                "role": "assistant",
                "content": [
                    {"type": "thinking", "thinking": "Hm.", "signature": "c2ln"} | NEW,
                    {"type": "tool_use", "id": "a", "name": "look", "input": {"at": None}} | NEW,
                    {"type": "redacted_thinking", "data": "eA=="},
                    {"type": "text", "text": "And."},
                    {"type": "tool_use", "id": "b", "name": "look", "input": {}},
                ],
            },
            user(
                {"type": "tool_result", "tool_use_id": "b", "content": "No.", "is_error": True},
                {"type": "tool_result", "tool_use_id": "a"} | NEW,
                {"type": "text", "text": "Well?"},
            ),
            {"role": "system", "content": "Hurry."},
            {"role": "assistant", "content": ""},
        ],
    },
    "gemini": {
        "system_instruction": {"parts": [{"text": "Be brief."}]},
        "contents": [
            {"role": "model", "parts": [{"text": "Hello."}]},
            user(
                {"text": "See."} | NEW,
                {"inline_data": {"mime_type": "video/mp4", "data": b64(MP4)} | NEW},
                {"inlineData": {"mimeType": "image/png", "data": b64(PNG).replace("/", "_")}},
                {"fileData": {"fileUri": "https://youtu.be/x"}, "videoMetadata": {"fps": 2}},
                NEW,
                key="parts",
            )
            | NEW,
            {
                "role": "model",
                "parts": [
                    {"text": "Hm.", "thought": True},
                    {"thoughtSignature": "c2ln"},
                    {"inlineData": {"mimeType": "image/png", "data": b64(PNG)}},
                    *(
                        {"functionCall": {"name": name, "args": {"at_it": 1}} | NEW}
                        for name in "abcde"
                    ),
                ],
            },
            user(
                {"functionResponse": {"name": "b", "response": {"error": "No."}}},
                {"functionResponse": {"name": "a", "response": {"error": {"code": 4}}} | NEW},
                {"text": "Between."},
                {"functionResponse": {"name": "c", "response": {"output": [0]}}},
                {"functionResponse": {"name": "d", "response": {"output": {"a": None}}}},
                {"functionResponse": {"name": "e", "response": {"shot": {"$ref": "a.png"}}}},
                key="parts",
            ),
        ],
    },
    "ollama": {
        "messages": [
            {"role": "user", "content": "See.", "images": [b64(PNG), b64(PDF)]} | NEW,
            {
                "role": "assistant",
                "content": "",
                "thinking": "Hm.",
                "tool_calls": [
                    {"id": "a", "function": {"index": 0, "name": "look", "arguments": {}}} | NEW,
                    {"id": "b", "function": {"index": 1, "name": "look", "arguments": {"a": 1}}},
                ],
            },
            {"role": "tool", "tool_call_id": "b", "content": "", "images": [b64(PNG)]} | NEW,
            {"role": "tool", "tool_call_id": "a", "tool_name": "look", "content": "seen"},
        ]
    },
    "bedrock": {
        "system": [{"guardContent": {"text": {"text": "Be brief.", "qualifiers": ["query"]}}}],
        "messages": [
            user(
                {"text": "See."},
                {"cachePoint": {"type": "default", "ttl": "1h"}},
                {"image": {"format": "png", "source": {"bytes": b64(PNG)}} | NEW},
                {"video": {"format": "mpg", "source": {"s3Location": {"uri": "s3://b/k"} | NEW}}},
                {"audio": {"format": "wav", "source": {"bytes": b64(WAV)}}},
                {
                    "document": {
                        "name": "One",
                        "source": {"text": "é"},
                        "citations": {"enabled": True},
                    }
                },
                {
                    "document": {
                        "name": "Two",
                        "format": "txt",
                        "source": {"content": [{"text": "x"}]},
                    }
                },
                NEW,
            )
            | NEW,
            {
                "role": "assistant",
                "content": [
                    {"reasoningContent": {"redactedContent": "eA=="}},
                    {
                        "citationsContent": {
                            "content": [{"text": "So."}],
                            "citations": [{"title": "One"}],
                        }
                    },
                    {
                        "toolUse": {
                            "toolUseId": "s",
                            "name": "web",
                            "input": {},
                            "type": "server_tool_use",
                        }
                    },
                    {"toolResult": {"toolUseId": "s", "content": [{"text": "found"}]}},
                    {"toolUse": {"toolUseId": "a", "name": "look", "input": {"at": 1}} | NEW},
                ],
            },
            user(
                {
                    "toolResult": {
                        "toolUseId": "a",
                        "content": [{"json": [1]}, {"text": "and"}, {"json": {"b": 2}}, NEW],
                        "status": "error",
                    }
                    | NEW
                }
            ),
        ],
    },
}

each_provider = pytest.mark.parametrize("format", PROVIDERS)


@each_provider
def test_rare_and_unknown_blocks_and_fields_come_back(format):
    request = REQUESTS[format]
    untouched = json.dumps(request)
    history = through_storage(cc.parse(request))
    again = cc.render(history, format, on_loss="raise")
    assert history_of(again, format) == history_of(request, format)
    assert json.dumps(request) == untouched
    assert history.check() == []


@each_provider
def test_they_come_back_from_one_message_per_line(format):
    history = cc.parse(REQUESTS[format], format)
    again = cc.render(cc.loads(dump_lines(history, format)), format)
    assert history_of(again, format) == history_of(REQUESTS[format], format)


@each_provider
def test_they_never_reach_another_provider(format):
    history = cc.parse(REQUESTS[format], format)
    for target in (target for target in PROVIDERS if target != format):
        sent = cc.dumps(history, format=target, on_loss="ignore")
        assert b"novel" not in sent
        assert b"$form" not in sent


@each_provider
def test_a_line_that_may_continue_a_file_gets_no_opening_turn(format):
    reply = cc.AssistantMessage("Yes. ")
    assert cc.loads(dump_lines([reply], format), format=format) == [reply]


def test_known_blocks_are_modelled():
    _, _, asked, reply, answers = cc.parse(REQUESTS["gemini"])
    assert [type(part) for part in asked.parts] == [cc.Text, cc.Video, cc.Image, cc.Video, cc.Raw]
    assert asked.parts[2] == cc.Image(PNG, mime_type="image/png")
    assert reply.reasoning_content == "Hm."
    assert [result.is_error for result in answers.tool_results] == [True, True, False, False, False]

    system, asked, reply, answers = cc.parse(REQUESTS["bedrock"])
    assert system.text == "Be brief."
    assert [part.data for part in asked.files[-2:]] == ["é".encode(), b"x"]
    assert (reply.text, reply.annotations) == ("So.", [{"title": "One"}])
    assert [call.name for call in reply.tool_calls] == ["look"]
    assert answers.tool_results[0].value == [1]


def test_the_common_case_of_openai_chat_equals_messages_built_by_hand():
    given = [
        user(
            {"type": "text", "text": "See."}, {"type": "image_url", "image_url": {"url": PNG_URL}}
        ),
        {
            "role": "assistant",
            "content": None,
            "reasoning_content": "Hm.",
            "tool_calls": [
                {"id": "a", "type": "function", "function": {"name": "f", "arguments": '{"a":1}'}}
            ],
        },
        {"role": "tool", "tool_call_id": "a", "content": "seen"},
    ]
    built = [
        cc.UserMessage(["See.", cc.Image(PNG, mime_type="image/png")]),
        cc.AssistantMessage(reasoning_content="Hm.", tool_calls=[cc.ToolCall("a", "f", {"a": 1})]),
        cc.ToolMessage(cc.ToolResult("a", content="seen")),
    ]
    assert cc.parse(given) == built
    assert json.dumps(cc.render(built, "openai-chat")) == json.dumps({"messages": given})


def test_what_only_a_reply_has_is_stored_and_never_sent():
    cited = [{"type": "url_citation", "url_citation": {"url": "https://example.com"}}]
    usage = {"prompt_tokens": 9, "completion_tokens": 4, "cost": 0.000012}
    choice = {"message": {"content": "Yes.", "annotations": cited}, "finish_reason": "stop"}
    reply = {"id": "r1", "created": 1790000000, "model": "m", "choices": [choice], "usage": usage}
    [message] = through_storage(cc.parse(reply))
    assert (message.model, message.stop_reason, message.annotations) == ("m", "stop", cited)
    assert message.usage == cc.Usage(9, 4, cost="0.000012")
    assert message.created_at.timestamp() == 1790000000
    assert cc.render([message], "openai-chat") == {
        "messages": [{"role": "assistant", "content": "Yes."}]
    }


def test_responses_ids_go_when_their_reasoning_does():
    text = {"type": "output_text", "text": "On it.", "annotations": []}
    output = [
        {"type": "reasoning", "id": "rs_1", "summary": []},
        {"type": "message", "id": "msg_1", "role": "assistant", "content": [text]},
        {"type": "function_call", "id": "fc_1", "call_id": "a", "name": "f", "arguments": "{}"},
    ]
    [message] = cc.parse({"object": "response", "output": output})
    assert cc.render([message], "openai-responses")["input"] == output
    assert cc.render([message.replace(reasoning_content=None)], "openai-responses")["input"] == [
        {"role": "assistant", "content": "On it."},
        {"type": "function_call", "call_id": "a", "name": "f", "arguments": "{}"},
    ]
