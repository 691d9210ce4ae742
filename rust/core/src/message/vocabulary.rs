//! The keys and part types of the stored format, and those that mark another format.

use crate::json::simd::kernels;

pub const MESSAGE_KEYS: &[&str] = &[
    "id",
    "role",
    "content",
    "reasoning_content",
    "compaction",
    "instructions",
    "tools",
    "usage",
    "name",
    "model",
    "stop_reason",
    "annotations",
    "metadata",
    "extensions",
];

pub const USAGE_KEYS: &[&str] = &[
    "input_tokens",
    "output_tokens",
    "reasoning_tokens",
    "input_audio_tokens",
    "output_audio_tokens",
    "input_image_tokens",
    "cache_read_tokens",
    "cache_write_tokens",
    "total_tokens",
    "cost_nano_usd",
];

/// The first four are the sources.
pub const MEDIA_KEYS: &[&str] = &["data", "url", "path", "file_id", "mime_type", "filename"];

/// Roles that are saved and shown, but never sent to a model. Python counterpart:
/// `message/roles.py`.
pub const HIDDEN_ROLES: &[&str] = &[
    "content-stream",
    "content-non-stream",
    "think-stream",
    "ui-waiting",
    "ui-waiting-bg",
    "user-sent",
    "ui",
    "ui-warning",
    "summary",
    "end-stream",
    "done",
    "project",
    "agent-stage",
    "agent-issues",
];
/// Those of them that hold a reply's text.
pub const CONTENT_ROLES: &[&str] = &["content-stream", "content-non-stream"];

// These three lists are part of the format: no later version may write any of them.
pub const FOREIGN_MESSAGE_KEYS: &[&str] = &[
    "tool_calls",
    "tool_call_id",
    "function_call",
    "refusal",
    "call_id",
    "choices",
    "images",
    "thinking",
    "tool_name",
    "parts",
    "type",
    "kind",
    "lc",
    "messages",
    "conversations",
    "contents",
    "original_tool_calls",
    "metrics",
    "done",
    "messageType",
    "toolCalls",
    "tool-calls",
    "tool-call-id",
];
/// These mark the AI SDK's version 4, unless the caller names our format.
pub const AI_SDK_KEYS: &[&str] = &["toolInvocations", "experimental_attachments"];
pub const FOREIGN_PART_KEYS: &[&str] = &[
    "source",
    "cache_control",
    "citations",
    "tool_use_id",
    "thinking",
    "signature",
    "function",
    "kind",
    "__llm_kind__",
];
pub const FOREIGN_PART_TYPES: &[&str] = &[
    "image_url",
    "input_audio",
    "file",
    "refusal",
    "function",
    "input_text",
    "output_text",
    "input_image",
    "input_file",
    "function_call",
    "function_call_output",
    "tool_use",
    "redacted_thinking",
    "server_tool_use",
    "web_search_tool_result",
];

#[inline]
pub fn is_among(word: &[u8], words: &[&str]) -> bool {
    words.iter().any(|known| known.as_bytes() == word)
}

/// Whether `text` is canonical base64: the standard alphabet, padded, with zeros in the unused
/// bits.
pub fn is_base64(text: &[u8]) -> bool {
    let (digits, last_is_clean) = match text {
        [digits @ .., last, b'=', b'='] => (digits, b"AQgw".contains(last)),
        [digits @ .., last, b'='] => (digits, b"AEIMQUYcgkosw048".contains(last)),
        _ => (text, true),
    };
    text.len().is_multiple_of(4)
        && last_is_clean
        && digits.chunks(1024).all(|chunk| kernels().are_base64_digits(chunk))
}
