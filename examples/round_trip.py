"""Build a history, save it, load it back, and hand it to two providers."""

import json
import tempfile
from pathlib import Path

import chatcodec as cc

call = cc.ToolCall("c1", "weather", {"city": "Oslo"})
history = cc.MessageList(
    [
        cc.SystemMessage("Be brief."),
        cc.UserMessage("Weather in Oslo?"),
        cc.AssistantMessage(tool_calls=[call], usage=cc.Usage(input_tokens=21, output_tokens=9)),
        cc.ToolMessage(cc.ToolResult("c1", "weather", {"celsius": 4})),
        cc.AssistantMessage("4 °C."),
    ]
)

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "chat.jsonl")
    cc.save(path, history)
    print(f"Saved with the {cc.BACKEND} backend:\n{path.read_text(encoding='utf-8')}")
    loaded = cc.load(path)

# `==` ignores ids, and the bytes do not.
assert loaded == history
assert cc.dumps(loaded) == cc.dumps(history)
print(f"Loaded back, with the same ids and bytes:\n{loaded.text}\n")

for provider in ("openai-chat", "anthropic"):
    print(f"For {provider}:\n{json.dumps(cc.render(loaded, provider), ensure_ascii=False)}\n")
