"""Each provider's own SDK, used as its manual says. Nothing here reads a reply with chatcodec."""

import json
from typing import Any, NamedTuple

import anthropic
import boto3
import ollama
import openai
from botocore.config import Config
from google import genai
from openai.lib.streaming.chat import ChatCompletionStreamState

MODEL = "a-model"
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}


class Seen(NamedTuple):
    """What a program finds in the SDK's final object."""

    text: str
    calls: list[tuple[str, Any]]
    stop: str
    # The whole input, the cached part of it included, and the whole output.
    tokens: tuple[int, int]
    # The history for the next turn: the reply as it came, and a result for each call.
    history: list[Any]


def _arguments(text):
    try:
        return json.loads(text or "{}")
    except ValueError:
        return text


class Chat:
    def __init__(self, url):
        self.sdk = openai.OpenAI(base_url=f"{url}/v1", api_key="client-key", max_retries=0)

    def user(self, text):
        return {"role": "user", "content": text}

    def ask(self, history, stream, tools=()):
        defined = [
            {"type": "function", "function": {"name": n, "parameters": SCHEMA}} for n in tools
        ]
        request = {"model": MODEL, "messages": history} | ({"tools": defined} if tools else {})
        if stream:
            # The SDK's own accumulator. Its `stream` helper would refuse tools that are not strict.
            state = ChatCompletionStreamState()
            request |= {"stream": True, "stream_options": {"include_usage": True}}
            for chunk in self.sdk.chat.completions.create(**request):
                state.handle_chunk(chunk)
            final = state.current_completion_snapshot
        else:
            final = self.sdk.chat.completions.create(**request)
            openai.types.chat.ChatCompletion.model_validate(final.model_dump(warnings=False))
        [choice] = final.choices
        said, calls = choice.message, choice.message.tool_calls or []
        results = [{"role": "tool", "tool_call_id": call.id, "content": "ok"} for call in calls]
        return Seen(
            (said.content or "") + (said.refusal or ""),
            [
                (call.function.name, _arguments(call.function.arguments))
                if call.type == "function"
                else (call.custom.name, {"input": call.custom.input})
                for call in calls
            ],
            choice.finish_reason,
            (final.usage.prompt_tokens, final.usage.completion_tokens) if final.usage else (0, 0),
            [*history, said.model_dump(exclude_none=True, warnings=False), *results],
        )


class Responses(Chat):
    def ask(self, history, stream, tools=()):
        defined = [
            {"type": "function", "name": name, "parameters": SCHEMA, "strict": False}
            for name in tools
        ]
        request = {"model": MODEL, "input": history, "tools": defined}
        if stream:
            with self.sdk.responses.stream(**request) as events:
                *_, last = events
            final = last.response
        else:
            final = self.sdk.responses.create(**request)
        calls = [it for it in final.output if it.type in ("function_call", "custom_tool_call")]
        results = [
            {"type": f"{it.type}_output", "call_id": it.call_id, "output": "ok"} for it in calls
        ]
        said = [part for item in final.output if item.type == "message" for part in item.content]
        return Seen(
            "".join(part.refusal if part.type == "refusal" else part.text for part in said),
            [
                (
                    it.name,
                    _arguments(it.arguments) if it.type == "function_call" else {"input": it.input},
                )
                for it in calls
            ],
            getattr(final.incomplete_details, "reason", None) or final.status,
            (final.usage.input_tokens, final.usage.output_tokens) if final.usage else (0, 0),
            [
                *history,
                *(it.model_dump(exclude_none=True, warnings=False) for it in final.output),
                *results,
            ],
        )


class Anthropic(Chat):
    def __init__(self, url):
        self.sdk = anthropic.Anthropic(base_url=url, api_key="client-key", max_retries=0)

    def ask(self, history, stream, tools=()):
        defined = [{"name": name, "input_schema": SCHEMA} for name in tools]
        request = {"model": MODEL, "max_tokens": 4000, "messages": history, "tools": defined}
        if stream:
            with self.sdk.messages.stream(**request) as events:
                final = events.get_final_message()
        else:
            final = self.sdk.messages.create(**request)
        calls, usage = [it for it in final.content if it.type == "tool_use"], final.usage
        results = [{"type": "tool_result", "tool_use_id": it.id, "content": "ok"} for it in calls]
        cached = (usage.cache_read_input_tokens or 0) + (usage.cache_creation_input_tokens or 0)
        return Seen(
            "".join(block.text for block in final.content if block.type == "text"),
            [(call.name, call.input) for call in calls],
            final.stop_reason,
            (usage.input_tokens + cached, usage.output_tokens),
            [
                *history,
                {"role": "assistant", "content": final.content},
                *([{"role": "user", "content": results}] if calls else []),
            ],
        )


class Gemini:
    def __init__(self, url):
        options = {"base_url": url, "retry_options": {"attempts": 1}}
        self.sdk = genai.Client(vertexai=False, api_key="client-key", http_options=options)

    def user(self, text):
        return {"role": "user", "parts": [{"text": text}]}

    def ask(self, history, stream, tools=()):
        defined = [{"name": name, "parameters_json_schema": SCHEMA} for name in tools]
        config = {"tools": [{"function_declarations": defined}] if tools else None}
        config["automatic_function_calling"] = {"disable": True}
        request = {"model": MODEL, "contents": history, "config": config}
        if stream:
            chunks = list(self.sdk.models.generate_content_stream(**request))
        else:
            chunks = [self.sdk.models.generate_content(**request)]
        # As the SDK's chat does, it keeps one turn for each chunk.
        candidates = [candidate for chunk in chunks for candidate in chunk.candidates or ()]
        turns = [it.content for it in candidates if it.content and it.content.parts]
        parts = [part for turn in turns for part in turn.parts]
        calls = [part.function_call for part in parts if part.function_call]
        results = [
            {"function_response": {"id": it.id, "name": it.name, "response": {}}} for it in calls
        ]
        usage = chunks[-1].usage_metadata or genai.types.GenerateContentResponseUsageMetadata()
        return Seen(
            "".join(part.text or "" for part in parts if not part.thought),
            [(call.name, call.args or {}) for call in calls],
            (
                candidates[-1].finish_reason
                if candidates
                else chunks[-1].prompt_feedback.block_reason
            ).value,
            (
                (usage.prompt_token_count or 0) + (usage.tool_use_prompt_token_count or 0),
                (usage.candidates_token_count or 0) + (usage.thoughts_token_count or 0),
            ),
            [*history, *turns, *([{"role": "user", "parts": results}] if calls else [])],
        )


class Ollama(Chat):
    def __init__(self, url):
        self.sdk = ollama.Client(host=url)

    def ask(self, history, stream, tools=()):
        defined = [
            {"type": "function", "function": {"name": n, "parameters": SCHEMA}} for n in tools
        ]
        answer = self.sdk.chat(MODEL, history, tools=defined, stream=stream)
        chunks = list(answer) if stream else [answer]
        pieces, last = [chunk.message for chunk in chunks], chunks[-1]
        calls = [call for piece in pieces for call in piece.tool_calls or ()]
        said = {"role": "assistant", "tool_calls": calls}
        said |= {
            key: "".join(it.get(key) or "" for it in pieces) for key in ("content", "thinking")
        }
        results = [{"role": "tool", "tool_name": it.function.name, "content": "ok"} for it in calls]
        assert last.done
        return Seen(
            said["content"],
            [(call.function.name, call.function.arguments) for call in calls],
            last.done_reason,
            (last.prompt_eval_count or 0, last.eval_count or 0),
            [*history, said, *results],
        )


class Bedrock:
    def __init__(self, url):
        # With keys and a region given, boto3 looks nowhere else for them.
        session = boto3.Session("client-key", "client-key", region_name="us-east-1")
        config = Config(proxies={}, defaults_mode="legacy", retries={"total_max_attempts": 1})
        self.sdk = session.client("bedrock-runtime", endpoint_url=url, config=config)

    def user(self, text):
        return {"role": "user", "content": [{"text": text}]}

    def ask(self, history, stream, tools=()):
        defined = [{"toolSpec": {"name": name, "inputSchema": {"json": SCHEMA}}} for name in tools]
        request = {"modelId": MODEL, "messages": history}
        request |= {"toolConfig": {"tools": defined}} if tools else {}
        if stream:
            final = _collected(self.sdk.converse_stream(**request)["stream"])
        else:
            final = self.sdk.converse(**request)
        said, usage = final["output"]["message"], final["usage"]
        calls = [block["toolUse"] for block in said["content"] if "toolUse" in block]
        calls = [call for call in calls if call.get("type") != "server_tool_use"]
        results = [
            {"toolResult": {"toolUseId": it["toolUseId"], "content": [{"text": "ok"}]}}
            for it in calls
        ]
        cached = usage.get("cacheReadInputTokens", 0) + usage.get("cacheWriteInputTokens", 0)
        cited = [it.get("citationsContent", {}).get("content", [it]) for it in said["content"]]
        return Seen(
            "".join(block.get("text", "") for blocks in cited for block in blocks),
            [(call["name"], call["input"]) for call in calls],
            final["stopReason"],
            (usage["inputTokens"] + cached, usage["outputTokens"]),
            [*history, said, *([{"role": "user", "content": results}] if calls else [])],
        )


def _collected(events):
    """boto3 has no accumulator, so this is the loop that its users write."""
    final, blocks = {}, {}
    for event in events:
        [(name, payload)] = event.items()
        if name in ("messageStop", "metadata"):
            final |= payload
        elif name == "contentBlockStart" and "toolUse" in payload["start"]:
            blocks[payload["contentBlockIndex"]] = {
                "toolUse": payload["start"]["toolUse"] | {"input": ""}
            }
        elif name == "contentBlockDelta":
            block, delta = blocks.setdefault(payload["contentBlockIndex"], {}), payload["delta"]
            if "text" in delta:
                block["text"] = block.get("text", "") + delta["text"]
            elif "toolUse" in delta:
                block["toolUse"]["input"] += delta["toolUse"]["input"]
            elif "redactedContent" in delta.get("reasoningContent", {}):
                block |= delta
            elif "reasoningContent" in delta:
                thought = block.setdefault("reasoningContent", {"reasoningText": {"text": ""}})
                for key, piece in delta["reasoningContent"].items():
                    thought["reasoningText"][key] = thought["reasoningText"].get(key, "") + piece
    for call in (block["toolUse"] for block in blocks.values() if "toolUse" in block):
        call["input"] = _arguments(call["input"])
    content = [block for block in blocks.values() if block]
    return final | {"output": {"message": {"role": "assistant", "content": content}}}


CLIENTS = {
    "openai-chat": Chat,
    "openai-responses": Responses,
    "anthropic": Anthropic,
    "gemini": Gemini,
    "ollama": Ollama,
    "bedrock": Bedrock,
}
# The stop reason that each SDK shows for each ending.
STOPS = {
    "openai-chat": {
        "done": "stop",
        "tool_calls": "tool_calls",
        "length": "length",
        "refused": "content_filter",
    },
    "openai-responses": {
        "done": "completed",
        "length": "max_output_tokens",
        "refused": "content_filter",
        "failed": "failed",
    },
    "anthropic": {
        "done": "end_turn",
        "tool_calls": "tool_use",
        "length": "max_tokens",
        "refused": "refusal",
        "paused": "pause_turn",
    },
    "gemini": {
        "done": "STOP",
        "length": "MAX_TOKENS",
        "refused": "SAFETY",
        "failed": "MALFORMED_FUNCTION_CALL",
    },
    "ollama": {"done": "stop", "length": "length", "refused": "content_filter"},
    "bedrock": {
        "done": "end_turn",
        "tool_calls": "tool_use",
        "length": "max_tokens",
        "refused": "content_filtered",
        "failed": "malformed_model_output",
    },
}
for _stops in STOPS.values():
    _stops.setdefault("tool_calls", _stops["done"])
    _stops.setdefault("paused", _stops["length"])
