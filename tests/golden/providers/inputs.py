"""What each provider's reader is given, by the case's name."""

PNG = "iVBORw0KGgr7/w=="
PDF = "JVBERi0xLjQg+/8="
WAV = "UklGRgAAAABXQVZF"
MP4 = "AAAAGGZ0eXBtcDQy"
WORDS = "d29yZHM="
URL = "https://example.com/a"
MARK = {"cache_control": {"type": "ephemeral"}}
POINT = {"cachePoint": {"type": "default"}}


def typed(type, /, **members):
    return {"type": type} | members


def text(words, **members):
    return typed("text", text=words, **members)


def turn(role, content=None, **members):
    return {"role": role, "content": content} | members


def user(content, **members):
    return turn("user", content, **members)


def assistant(content=None, **members):
    return turn("assistant", content, **members)


def call(id, /, name="f", arguments='{"a": 1}', **members):
    return {
        "id": id,
        "type": "function",
        "function": {"name": name, "arguments": arguments},
    } | members


def answer(id, /, content="ok", **members):
    return turn("tool", content, tool_call_id=id, **members)


OPENAI_CHAT = {
    "plain": {
        "model": "m",
        "messages": [turn("system", "Be brief."), user('é 😀 "\\\n'), assistant("Hi.")],
    },
    "roles": [
        turn("developer", "D"),
        turn("Human", "U", name="ada", id="m1"),
        turn("critic", "C"),
        turn("system", [text("S", **MARK)]),
        assistant("", x=1),
    ],
    "calls": [
        user("Q"),
        assistant("Wait.", reasoning_content="Hm.", tool_calls=[call("a"), call("b", "g.h", "")]),
        answer("b", name="g.h"),
        answer("a", [text("1"), text("2")]),
    ],
    "unpaired": [
        answer("z"),
        user("Q"),
        assistant(tool_calls=[call(None), call("a"), call("a")]),
        user("And?"),
        answer("a", {"v": 1}),
        answer(None, None),
    ],
    "malformed calls": [
        user("Q"),
        assistant(
            tool_calls=[
                call("a", "f", '{"a'),
                call("b", None),
                "f()",
                {"id": "c"},
                call("d", "f", {"a": 1}),
            ],
            function_call=3,
        ),
    ],
    "legacy call": [
        user("Q"),
        assistant(function_call={"name": "f", "arguments": "{}"}),
        turn("function", "ok", name="f"),
    ],
    "custom call": [
        user("Q"),
        assistant(
            tool_calls=[
                typed("custom", id="a", custom={"name": "f", "input": "ls"}, function={"name": ""}),
                call("b", extra_content={"google": {"thought_signature": "c2ln"}}),
            ]
        ),
        answer("a"),
        answer("b"),
    ],
    "images": [
        user(
            [
                "See",
                {"text": "this"},
                typed("image_url", image_url={"url": URL, "detail": "low"}),
                typed("image_url", image_url=f"data:image/png;base64,{PNG}"),
                typed("video_url", video_url={"url": URL + ".mp4"}),
                typed("new", v=1),
            ]
        )
    ],
    "files": [
        user(
            [
                typed("file", file={"file_id": "file-1"}),
                typed(
                    "file",
                    file={"file_data": f"data:application/pdf;base64,{PDF}", "filename": "a_b.pdf"},
                ),
                typed("file", file={"file_data": PDF}),
                typed("file", file={"file_data": f"data:text/plain;base64,{WORDS}"}),
            ]
        )
    ],
    "audio": [
        user(
            [
                typed("input_audio", input_audio={"data": WAV, "format": f})
                for f in ("wav", "mp3", "flac")
            ]
        ),
        assistant(audio={"id": "au_1"}),
        user("Q"),
        assistant(audio={}),
    ],
    "thinking": [
        user("Q"),
        assistant("A", reasoning="R", reasoning_content="R"),
        assistant("B", reasoning_details=[typed("reasoning.text", text="T", signature="c2ln")]),
        user("Q"),
        assistant([typed("thinking", thinking=[text("T")]), text("C")], reasoning_content=""),
    ],
    "refusals": [
        user("Q"),
        assistant(refusal="No."),
        user("Q"),
        assistant([typed("refusal", refusal="No.")]),
    ],
    "media in a result": [
        user("Q"),
        assistant(tool_calls=[call("a")]),
        answer("a", [typed("image_url", image_url={"url": f"data:image/png;base64,{PNG}"})]),
    ],
    "reply": {
        "id": "r1",
        "created": 1700000000,
        "model": "m",
        "citations": [URL],
        "choices": [
            {
                "message": assistant(
                    "A",
                    tool_calls=[call("a", index=0)],
                    annotations=[typed("url_citation")],
                    audio={"id": "au_1", "data": WAV, "transcript": "A"},
                ),
                "finish_reason": "tool_calls",
            },
            {"message": assistant("B")},
        ],
        "usage": {
            "prompt_tokens": 9,
            "completion_tokens": 2,
            "total_tokens": 14,
            "cost": 0.001,
            "prompt_tokens_details": {"cached_tokens": 4},
            "completion_tokens_details": {"reasoning_tokens": 3},
        },
    },
    "logged reply": [
        user("Q"),
        {"choices": [{"message": {"content": "A"}, "finish_reason": "length"}]},
    ],
    "piece of a stream": {"choices": [{"delta": {"content": "A"}}]},
    "error": {"error": {"message": "busy", "type": "server_error"}},
}


def function_call(id, /, **members):
    return typed("function_call", call_id=id, name="f", arguments='{"a": 1}') | members


def function_output(id, output="ok"):
    return typed("function_call_output", call_id=id, output=output)


def output_message(*parts, **members):
    return typed("message", role="assistant", content=list(parts), **members)


REASONING = typed(
    "reasoning", id="rs_1", summary=[typed("summary_text", text="Hm.")], encrypted_content="ZW5j"
)
OUTPUT_TEXT = typed("output_text", text="A", annotations=[])
OPENAI_RESPONSES = {
    "plain": {"model": "m", "instructions": "Be brief.", "input": "Q"},
    "no input": {"model": "m", "previous_response_id": "r0"},
    "one item": typed("message", role="user", content="Q", status="completed"),
    "items": {
        "input": [
            turn("developer", "D"),
            user("Q"),
            REASONING,
            output_message(OUTPUT_TEXT, id="msg_1", status="completed", phase="commentary"),
            function_call("a", id="fc_1"),
            function_output("a"),
            assistant("B"),
            assistant(""),
            user([]),
        ]
    },
    "reasoning": [
        user("Q"),
        typed("reasoning", id="rs_2", summary=[], content=[typed("reasoning_text", text="T")]),
        output_message(id="msg_1"),
        typed(
            "reasoning",
            summary=[typed("summary_text", text=t) for t in "AB"],
            content=[typed("new")],
        ),
        assistant("A"),
        user("Q"),
        REASONING,
    ],
    "answer in parts": [
        user("Q"),
        output_message(
            OUTPUT_TEXT | {"annotations": [typed("url_citation", url=URL)]},
            typed("refusal", refusal="No."),
            typed("new"),
        ),
    ],
    "custom and cut calls": [
        user("Q"),
        typed("custom_tool_call", call_id="a", name="f", input="ls", id="ctc_1"),
        typed(
            "custom_tool_call", call_id="b", name="f", input="l", id="ctc_2", status="incomplete"
        ),
        function_call("c", arguments="", status="incomplete"),
        typed("custom_tool_call_output", call_id="a", output="ok"),
        function_output("c", {"v": 1}),
    ],
    "built-in tools": [
        user("Q"),
        typed("web_search_call", id="ws_1", status="completed"),
        typed("shell_call", call_id="s", action={"commands": ["ls"]}),
        function_call("a"),
        typed("shell_call_output", call_id="s", output=[{"stdout": "a.txt"}]),
        function_output("a"),
        {"id": "msg_0"},
        typed("new", role="developer"),
    ],
    "late result": [
        function_output("z"),
        user("Q"),
        function_call("a"),
        user("And?"),
        function_output(
            "a",
            [
                typed("input_text", text="See"),
                typed("input_image", image_url=f"data:image/png;base64,{PNG}"),
            ],
        ),
    ],
    "images": [
        turn("system", [typed("input_image", image_url=URL, detail="auto")]),
        user(
            [
                typed("input_image", file_id="file-1", detail="high"),
                typed("input_image", image_url=URL + ".png"),
            ]
        ),
    ],
    "files": [
        user(
            [
                typed("input_file", file_url=URL + ".pdf"),
                typed("input_file", file_id="file-1"),
                typed("input_file", file_data=PDF),
                typed("input_file", file_data=f"data:image/png;base64,{PNG}", filename="a.png"),
            ]
        )
    ],
    "audio": [
        user(
            [
                typed("input_audio", audio_url=URL + ".wav"),
                typed("input_audio", file_id="file-1"),
                typed("input_audio", input_audio={"data": WAV, "format": "wav"}),
            ]
        )
    ],
    "reply": {
        "object": "response",
        "id": "r1",
        "created_at": 1700000000,
        "model": "m",
        "status": "incomplete",
        "incomplete_details": {"reason": "max_output_tokens"},
        "output": [
            REASONING,
            typed("image_generation_call", id="ig_1", result=PNG),
            output_message(OUTPUT_TEXT, id="msg_1"),
        ],
        "usage": {
            "input_tokens": 9,
            "output_tokens": 5,
            "input_tokens_details": {"cached_tokens": 4},
            "output_tokens_details": {"reasoning_tokens": 3},
        },
    },
    "logged reply": [
        user("Q"),
        {"object": "response", "status": "completed", "output": [function_call("a")]},
        function_output("a"),
    ],
    "error": {"error": {"message": "busy", "code": "server_error"}},
}


def use(id, /, input=None, **members):
    return typed("tool_use", id=id, name="f", input={"a": 1} if input is None else input) | members


def result(id, content="ok", **members):
    return typed("tool_result", tool_use_id=id, content=content, **members)


def sourced(kind, type, **source):
    return typed(kind, source=typed(type, **source))


IMAGE_BLOCK = sourced("image", "base64", media_type="image/png", data=PNG)
ANTHROPIC = {
    "plain": {
        "model": "m",
        "max_tokens": 9,
        "system": "Be brief.",
        "messages": [user("Q"), assistant("A ")],
    },
    "system messages": [
        turn("system", "S"),
        user("Q", type="message", x=1),
        turn("system", "Later."),
        user(" "),
        assistant([]),
    ],
    "thinking": [
        user("Q"),
        assistant(
            [
                typed("thinking", thinking="Hm.", signature="c2ln"),
                use("a"),
                typed("redacted_thinking", data="ZW5j"),
                text("A"),
                use("b", **MARK),
            ]
        ),
        user(
            [
                result("b", is_error=True),
                result("a", [text("See"), IMAGE_BLOCK, typed("tool_reference", tool_name="g")]),
                text("Go on."),
            ]
        ),
        assistant([typed("thinking", thinking="So.", signature="c2ln")]),
        assistant([typed("thinking", thinking="", signature="c2ln"), text("B")]),
    ],
    "cache marks": {
        "system": [text("S", **MARK)],
        "messages": [
            user([text(t, **MARK) for t in "ABC"]),
            assistant([use("a")]),
            user([result("a", [text("ok", **MARK)])]),
        ],
    },
    "unpaired": [
        assistant([use("a b", "{"), use(None), use("a", [1])]),
        user([result("z", None, is_error=True), result("a", "")]),
    ],
    "images": [
        user(
            [
                IMAGE_BLOCK | MARK,
                sourced("image", "url", url=URL),
                sourced("image", "file", file_id="file_1"),
                sourced("image", "new"),
            ]
        )
    ],
    "documents": [
        user(
            [
                sourced("document", "base64", media_type="application/pdf", data=PDF)
                | {"title": "a.pdf", "context": "C", "citations": {"enabled": True}},
                sourced("document", "text", data="words"),
                sourced("document", "content", content=[text("A"), text("B")]),
                sourced("document", "url", url=URL),
                typed("search_result", source=URL, title="T", content=[text("Found.")]),
            ]
        )
    ],
    "reply": typed(
        "message",
        id="msg_1",
        role="assistant",
        model="m",
        stop_reason="pause_turn",
        container={"id": "c1"},
        content=[
            typed("server_tool_use", id="s", name="web_search", input={"query": "q"}),
            typed(
                "web_search_tool_result",
                tool_use_id="s",
                content=[typed("web_search_result", url=URL, title="T")],
            ),
            text("A", citations=[typed("web_search_result_location", url=URL)]),
            text("B"),
        ],
        usage={
            "input_tokens": 9,
            "output_tokens": 5,
            "cache_read_input_tokens": 4,
            "cache_creation_input_tokens": 2,
        },
    ),
    "logged reply": [
        user("Q"),
        typed("message", role="assistant", content=[], stop_reason="refusal"),
    ],
    "error": typed("error", error=typed("overloaded_error", message="busy")),
}


def content(role, *parts):
    return {"role": role, "parts": list(parts)}


def gemini_call(**members):
    return {"functionCall": {"name": "f", "args": {"a": 1}} | members}


def response(value, **members):
    return {"functionResponse": {"name": "f", "response": value} | members}


INLINE = {"inlineData": {"mimeType": "image/png", "data": PNG}}
SIGNED = {"thoughtSignature": "c2ln"}
GEMINI = {
    "plain": {"systemInstruction": "Be brief.", "contents": "Q", "generationConfig": {"seed": 1}},
    "snake case": {
        "system_instruction": content("user", {"text": "S"}, INLINE),
        "contents": [
            {"parts": {"inline_data": {"mime_type": "image/png", "data": "iVBORw0KGgr7_w"}}},
            content("model", {"function_call": {"name": "f"}, "thought_signature": "c2ln"}),
            content("function", {"function_response": {"name": "f"}}),
        ],
    },
    "model first": [content("model", "Hello."), content("user", "Q") | {"x": 1}],
    "thinking": [
        content("user", "Q"),
        content(
            "model",
            {"text": "Hm.", "thought": True},
            {"text": "A"} | SIGNED,
            {"text": ""} | SIGNED,
            SIGNED,
            {"thought": True},
        ),
    ],
    "calls without ids": [
        content("user", "Q"),
        content("model", gemini_call() | SIGNED, *[gemini_call()] * 4),
        content(
            "user",
            response({"output": "ok"}),
            response({"error": "no"}),
            {"text": "Between."},
            response({"output": [1]}),
            response({"error": {"code": 1}}),
            response({"$ref": "a"}, parts=[INLINE, {"new": 1}]),
            {"text": "Go on."},
        ),
    ],
    "calls with ids": [
        content("model", gemini_call(id="a"), gemini_call(id="b", args="{"), {"functionCall": 3}),
        content(
            "user", response({"v": 1}, id="b"), response({"v": 2}, id="a"), response({}, id="z")
        ),
    ],
    "media": [
        content(
            "user",
            INLINE,
            {"inlineData": {"data": PDF}},
            {"inlineData": {"mimeType": "audio/wav", "data": WAV}},
            {"fileData": {"fileUri": "https://youtu.be/a"}, "videoMetadata": {"fps": 1}},
            {"fileData": {"mimeType": "application/pdf", "fileUri": "gs://b/a.pdf"}},
            {"fileData": {"mimeType": "image/png", "fileUri": URL}},
        ),
        content("model", INLINE | SIGNED),
    ],
    "code": [
        content("user", "Q"),
        content(
            "model",
            {"executableCode": {"language": "PYTHON", "code": "1"}},
            {"codeExecutionResult": {"outcome": "OUTCOME_OK", "output": "1"}},
        ),
    ],
    "reply": {
        "responseId": "r1",
        "modelVersion": "m",
        "createTime": "2023-11-14T22:13:20.5Z",
        "candidates": [
            {
                "content": content("model", {"text": "A"}),
                "finishReason": "STOP",
                "groundingMetadata": {"webSearchQueries": ["q"]},
            },
            {"content": content("model", {"text": "B"})},
        ],
        "usageMetadata": {
            "promptTokenCount": 9,
            "candidatesTokenCount": 2,
            "thoughtsTokenCount": 3,
            "cachedContentTokenCount": 4,
            "promptTokensDetails": [{"modality": "AUDIO", "tokenCount": 1}],
        },
    },
    "blocked": {"promptFeedback": {"blockReason": "SAFETY"}},
    "logged reply": [
        content("user", "Q"),
        {"candidates": [{"finishReason": "SAFETY", "safetyRatings": [{"blocked": True}]}]},
    ],
    "error": {"error": {"code": 503, "message": "busy", "status": "UNAVAILABLE"}},
}

OLLAMA_CALL = {"function": {"name": "f", "arguments": {"a": 1}}}
OLLAMA = {
    "plain": {
        "model": "m",
        "options": {"seed": 1},
        "messages": [
            turn("system", "Be brief."),
            user("Q", images=[PNG]),
            assistant("A", thinking="Hm.", images=[PNG], x=1),
            user(""),
        ],
    },
    "calls without ids": [
        user("Q"),
        assistant("", tool_calls=[OLLAMA_CALL] * 3),
        turn("tool", "1", tool_name="f"),
        turn("tool", "2", name="f"),
        turn("tool", "", images=[PNG]),
    ],
    "calls with ids": [
        user("Q"),
        assistant("", tool_calls=[{"id": id} | OLLAMA_CALL for id in "ab"]),
        answer("b"),
        answer("a", tool_name="f"),
        answer("z"),
    ],
    "malformed calls": [user("Q"), assistant(tool_calls=["f()", {"id": "a"}, call("b", "f", "{")])],
    "reply": {
        "model": "m",
        "created_at": "2023-11-14T22:13:20.123456789Z",
        "message": assistant(
            "", tool_calls=[{"id": "a", "function": {"index": 0, "name": "f", "arguments": {}}}]
        ),
        "done": True,
        "done_reason": "stop",
        "prompt_eval_count": 9,
        "eval_count": 2,
    },
    "error": {"error": "busy"},
}


def tool_use(id, /, **members):
    return {"toolUse": {"toolUseId": id, "name": "f", "input": {"a": 1}} | members}


def tool_result(id, *blocks, **members):
    return {"toolResult": {"toolUseId": id, "content": list(blocks)} | members}


def document(name, format, **source):
    return {"document": {"name": name, "format": format, "source": source}}


PICTURE = {"image": {"format": "png", "source": {"bytes": PNG}}}
BEDROCK = {
    "plain": {
        "system": [{"text": "Be brief."}, POINT],
        "messages": [
            user(
                [
                    {"text": "Q"},
                    {"text": " "},
                    {"guardContent": {"text": {"text": "G", "qualifiers": ["query"]}}},
                    POINT,
                    POINT,
                ]
            ),
            turn("system", [{"text": "Later."}]),
        ],
        "inferenceConfig": {"maxTokens": 9},
    },
    "assistant first": [assistant([{"text": "Hello."}]), user([{"text": "Q"}], x=1)],
    "thinking": [
        user([{"text": "Q"}]),
        assistant(
            [
                {"reasoningContent": {"reasoningText": {"text": "Hm.", "signature": "c2ln"}}},
                {"reasoningContent": {"redactedContent": "ZW5j"}},
                {"reasoningContent": {"new": 1}},
                {"text": "A"},
            ]
        ),
    ],
    "calls": [
        user([{"text": "Q"}]),
        assistant([tool_use("a", type="tool_use"), tool_use("b"), tool_use("c")]),
        user(
            [
                tool_result("a", {"json": {"v": 1}}, status="success"),
                {"text": "Between."},
                tool_result("b", {"json": [1]}, {"text": "ok"}, {"json": {"v": 2}}, PICTURE),
                tool_result("c", status="error"),
                POINT,
            ]
        ),
    ],
    "unpaired": [
        user([tool_result("z", {"text": "ok"})]),
        assistant([{"toolUse": 3}, tool_use("a", name="g.h", input="{")]),
    ],
    "media": [
        user(
            [
                PICTURE,
                {
                    "video": {
                        "format": "three_gp",
                        "source": {"s3Location": {"uri": "s3://b/a", "bucketOwner": "1"}},
                    }
                },
                {"audio": {"format": "wav", "source": {"bytes": WAV}}},
                {"image": {"format": "new", "source": {"bytes": PNG}}},
                {"image": {"source": {"new": 1}}},
                {"new": 1},
            ]
        )
    ],
    "documents": [
        user(
            [
                document("a_b", "pdf", bytes=PDF),
                document("a_b", "txt", text="words"),
                document("c", None, content=[{"text": "A"}, {"text": "B"}]),
            ]
        )
    ],
    "reply": {
        "output": {
            "message": assistant(
                [
                    tool_use("s", type="server_tool_use"),
                    tool_result("s", {"text": "Found."}),
                    {
                        "citationsContent": {
                            "content": [{"text": "A"}],
                            "citations": [{"title": "T"}],
                        }
                    },
                ]
            )
        },
        "stopReason": "end_turn",
        "trace": {"guardrail": {}},
        "usage": {
            "inputTokens": 9,
            "outputTokens": 2,
            "cacheReadInputTokens": 4,
            "cacheWriteInputTokens": 1,
            "totalTokens": 16,
        },
    },
}

INPUTS = {
    "openai-chat": OPENAI_CHAT,
    "openai-responses": OPENAI_RESPONSES,
    "anthropic": ANTHROPIC,
    "gemini": GEMINI,
    "ollama": OLLAMA,
    "bedrock": BEDROCK,
}
