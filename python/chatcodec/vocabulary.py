"""The stored format's name, limits, keys, roles and part types."""

from typing import Literal, TypeAlias

# How a history is written: as a document, as the body of a request that is about to be sent, one
# message to a line, or plain Python data.
Shape: TypeAlias = Literal["bytes", "request", "lines", "data"]

STORED = "chatcodec"
# Where `metadata[format]` has the messages that are off a log's current branch.
BRANCHES = "branches"

# Where a summary's `extensions["chatcodec"]` has the id of the last message that it covers.
THROUGH = "through"

PARQUET_MAGIC = b"PAR1"

MAX_FREE_DEPTH = 256
# Free JSON sits a few levels down in a message, and a few more in another format's document.
MAX_DEPTH = MAX_FREE_DEPTH + 16
MAX_DIGITS = 4300
MAX_MESSAGE_BYTES = 256 * 1024 * 1024
DEFAULT_MAX_BYTES = 2 * 1024**3
MAX_COUNT = 2**63 - 1

TOO_DEEP = f"JSON nests deeper than {MAX_FREE_DEPTH} levels"
TOO_MANY_DIGITS = f"an integer has more than {MAX_DIGITS} digits"
TOO_LARGE = "a message is larger than 256 MiB"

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

MEDIA_PART_TYPES = ("image", "audio", "video", "document")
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

# Keys that reveal another format. No later version of the stored format may use any of them.
FOREIGN_MESSAGE_KEYS = frozenset(
    (
        *("tool_calls", "tool_call_id", "function_call", "refusal", "call_id", "choices"),
        *("images", "thinking", "tool_name", "parts", "type", "kind", "lc"),
        *("messages", "conversations", "contents", "original_tool_calls", "metrics", "done"),
        *("messageType", "toolCalls", "tool-calls", "tool-call-id"),
    )
)
# These reveal the AI SDK's version 4, unless our format is named: our version 1 could store them.
AI_SDK_KEYS = frozenset(("toolInvocations", "experimental_attachments"))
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
