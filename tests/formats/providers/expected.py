"""The text, calls and token counts in a recorded reply, read without the formats' help."""

import json
from collections import defaultdict


def expected_of(case, format):
    """Text; each call's name and argument text or object; input and output tokens."""
    return _READERS[format](case.get("events") or [case["response"]], "events" in case)


def _last(values):
    return next((value for value in reversed(list(values)) if value), {})


def _chat(events, is_stream):
    bodies = [c["delta" if is_stream else "message"] for e in events for c in e["choices"][:1]]
    text, calls = "", defaultdict(lambda: ["", ""])
    for body in bodies:
        content = body.get("content") or ""
        parts = [{"text": content}] if isinstance(content, str) else content
        text += "".join(part.get("text", "") for part in parts) + (body.get("refusal") or "")
        for position, call in enumerate(body.get("tool_calls") or ()):
            entry = calls[call["index"] if is_stream else position]
            entry[0] += call["function"].get("name", "")
            entry[1] += call["function"]["arguments"]
    usage = _last(e.get("usage") or e.get("x_groq", {}).get("usage") for e in events)
    # xAI leaves reasoning out of `completion_tokens`, but not out of the total.
    given, made = usage.get("prompt_tokens", 0), usage.get("completion_tokens", 0)
    has_reasoning = (usage.get("completion_tokens_details") or {}).get("reasoning_tokens")
    counts = given, usage["total_tokens"] - given if has_reasoning else made
    return text, list(calls.values()), counts


def _responses(events, is_stream):
    reply = events[-1]["response"] if is_stream else events[0]
    items = reply["output"]
    parts = [part for item in items if item["type"] == "message" for part in item["content"]]
    calls = [(item["name"], item["arguments"]) for item in items if item["type"] == "function_call"]
    usage = reply.get("usage") or {}
    text = "".join(part.get("text", part.get("refusal")) for part in parts)
    return text, calls, (usage.get("input_tokens", 0), usage.get("output_tokens", 0))


def _anthropic(events, is_stream):
    if is_stream:
        usage = events[0]["message"]["usage"] | _last(e.get("usage") for e in events)
        blocks = {e["index"]: dict(e["content_block"]) for e in events if "content_block" in e}
        for event in events:
            if event["type"] == "content_block_delta":
                for key in ("text", "partial_json"):
                    block = blocks[event["index"]]
                    block[key] = block.get(key, "") + event["delta"].get(key, "")
        blocks = list(blocks.values())
    else:
        usage, blocks = events[0]["usage"], events[0]["content"]
    text = "".join(block["text"] for block in blocks if block["type"] == "text")
    calls = [
        (b["name"], b.get("partial_json", b["input"])) for b in blocks if b["type"] == "tool_use"
    ]
    steps = [usage, *(step for step in usage.get("iterations") or () if step["type"] != "message")]
    given = sum(n or 0 for step in steps for key, n in step.items() if key.endswith("input_tokens"))
    return text, calls, (given, sum(step["output_tokens"] for step in steps))


def _gemini(events, is_stream):
    contents = [c.get("content", {}) for event in events for c in event.get("candidates", [])[:1]]
    parts = [part for content in contents for part in content.get("parts", ())]
    text = "".join(part.get("text", "") for part in parts if not part.get("thought"))
    calls = [(c["name"], c["args"]) for part in parts if (c := part.get("functionCall"))]
    usage = defaultdict(int, events[-1]["usageMetadata"])
    given = usage["promptTokenCount"] + usage["toolUsePromptTokenCount"]
    return text, calls, (given, usage["candidatesTokenCount"] + usage["thoughtsTokenCount"])


def _ollama(events, is_stream):
    messages = [event["message"] for event in events]
    functions = [call["function"] for m in messages for call in m.get("tool_calls", ())]
    counts = events[-1].get("prompt_eval_count", 0), events[-1].get("eval_count", 0)
    calls = [(function["name"], function["arguments"]) for function in functions]
    return "".join(message["content"] for message in messages), calls, counts


def _bedrock(events, is_stream):
    if is_stream:
        blocks = [e["contentBlockDelta"]["delta"] for e in events if "contentBlockDelta" in e]
        starts = [e["contentBlockStart"]["start"] for e in events if "contentBlockStart" in e]
        arguments = "".join(block["toolUse"]["input"] for block in blocks if "toolUse" in block)
        calls = [(start["toolUse"]["name"], json.loads(arguments)) for start in starts]
        usage = events[-1]["metadata"]["usage"]
    else:
        blocks, usage = events[0]["output"]["message"]["content"], events[0]["usage"]
        calls = [(use["name"], use["input"]) for block in blocks if (use := block.get("toolUse"))]
    counts = usage["totalTokens"] - usage["outputTokens"], usage["outputTokens"]
    return "".join(block.get("text", "") for block in blocks), calls, counts


_READERS = {
    "openai-chat": _chat,
    "openai-responses": _responses,
    "anthropic": _anthropic,
    "gemini": _gemini,
    "ollama": _ollama,
    "bedrock": _bedrock,
}
