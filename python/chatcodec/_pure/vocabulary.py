"""The keys, roles and part types of the stored format, and those that mark another format."""

ROLES = {
    "system": "system",
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "model": "assistant",
    "ai": "assistant",
    "tool": "tool",
}

MESSAGE_KEYS = (
    *("id", "role", "content", "reasoning_content", "compaction", "instructions", "tools"),
    *("usage", "name", "model", "stop_reason", "annotations", "metadata", "extensions"),
)

USAGE_KEYS = (
    *("input_tokens", "output_tokens", "reasoning_tokens", "input_audio_tokens"),
    *("output_audio_tokens", "input_image_tokens", "cache_read_tokens", "cache_write_tokens"),
    *("total_tokens", "cost_nano_usd"),
)

MEDIA_SOURCES = ("data", "url", "path", "file_id")
MEDIA_KEYS = (*MEDIA_SOURCES, "mime_type", "filename")

PART_KEYS = {
    "text": ("text",),
    "thinking": ("text",),
    "image": MEDIA_KEYS,
    "audio": MEDIA_KEYS,
    "video": MEDIA_KEYS,
    "document": MEDIA_KEYS,
    "tool_call": ("id", "name", "arguments", "raw_arguments"),
    "tool_result": ("id", "name", "value", "content", "is_error"),
    "raw": ("provider", "data"),
}

# These three lists are part of the format: no later version may write any of them.
FOREIGN_MESSAGE_KEYS = frozenset(
    (
        *("tool_calls", "tool_call_id", "function_call", "refusal", "call_id", "choices"),
        *("images", "thinking", "tool_name", "parts", "type", "kind", "lc"),
        *("messages", "conversations", "contents", "original_tool_calls", "metrics", "done"),
        *("messageType", "toolCalls", "tool-calls", "tool-call-id"),
    )
)
FOREIGN_PART_KEYS = frozenset(
    (
        *("source", "cache_control", "citations", "tool_use_id", "thinking", "signature"),
        *("function", "kind", "__llm_kind__"),
    )
)
FOREIGN_PART_TYPES = frozenset(
    (
        *("image_url", "input_audio", "file", "refusal", "function"),
        *("input_text", "output_text", "input_image", "input_file"),
        *("function_call", "function_call_output"),
        *("tool_use", "redacted_thinking", "server_tool_use", "web_search_tool_result"),
    )
)
