"""Small inputs for the conversion and command-line tests."""

import json

import chatcodec as cc

ANTHROPIC_ONLY = cc.Raw("anthropic", {"type": "container_upload", "file_id": "f1"})


def conversation(number):
    call = cc.ToolCall(f"c{number}", "weather", {"day": number})
    return cc.MessageList(
        [
            cc.UserMessage(f"Weather on day {number}? 天気"),
            cc.AssistantMessage(None, tool_calls=[call]),
            cc.ToolMessage(cc.ToolResult(f"c{number}", content="cold")),
        ]
    )


def write_data_set(path, count, format="chatcodec"):
    conversations = [conversation(number) for number in range(count)]
    path.write_bytes(b"".join(cc.dumps(each, format=format) + b"\n" for each in conversations))
    return conversations


def write_lines(path, *values):
    lines = (value if isinstance(value, str) else json.dumps(value) for value in values)
    path.write_text("".join(f"{line}\n" for line in lines))
    return path


def chat(text):
    return {"messages": [{"role": "user", "content": text}]}


def dumped(conversations):
    return [cc.dumps(each) for each in conversations]


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())
