"""What a stop reason says of a reply, in any provider's or framework's words.

A reason that is not listed here counts as a finished reply.
"""

from collections.abc import Mapping
from typing import Any, Literal, TypeAlias

Ending: TypeAlias = Literal["cut off", "refused", "failed", "paused"]

_REASONS: dict[Ending, tuple[str, ...]] = {
    "cut off": (
        # OpenAI's two APIs. Ollama and the frameworks say `length` too, and Mistral the last.
        *("length", "max_output_tokens", "max_messages", "reasoning_deadline_exceeded", "steered"),
        *("incomplete", "cancelled", "model_length"),
        # Anthropic, Bedrock and Gemini.
        *("max_tokens", "model_context_window_exceeded", "server_timeout"),
        *("schema_enforcement_failed", "continuation", "too_many_tool_calls"),
        # pydantic-ai, and servers that imitate OpenAI's.
        *("interrupted", "abort", "aborted", "repetition"),
    ),
    "refused": (
        *("content_filter", "refusal", "content_filtered", "guardrail_intervened", "sensitive"),
        # Gemini, for a reply and for a prompt.
        *("safety", "recitation", "language", "blocklist", "prohibited_content", "spii"),
        *("image_safety", "image_prohibited_content", "image_recitation", "escalation"),
        *("model_armor", "pup_limited_disabled", "jailbreak", "blocked_reason_unspecified"),
        *("other", "image_other", "no_image"),
    ),
    "failed": (
        *("error", "failed", "timeout", "network_error", "insufficient_system_resource"),
        *("malformed_model_output", "malformed_tool_use", "malformed_function_call"),
        *("malformed_response", "unexpected_tool_call", "missing_thought_signature"),
    ),
    # Anthropic's server goes on with these when it is sent the reply.
    "paused": ("pause_turn", "compaction"),
}
_ENDINGS = {reason: ending for ending, reasons in _REASONS.items() for reason in reasons}


def ending_of(stop_reason: str | None) -> Ending | None:
    """How a reply ended, or `None` if it finished. Frameworks change the case and the dashes."""
    return _ENDINGS.get(stop_reason.lower().replace("-", "_")) if stop_reason else None


def reason_of(stop_reason: str | None, extensions: Mapping[str, Any]) -> str | None:
    """The stop reason, unless a framework says elsewhere that the reply was cut short."""
    said = None
    match extensions:
        case {"langchain": {"response_metadata": {"incomplete_details": {"reason": str(why)}}}}:
            said = why if is_unfinished(why) else "incomplete"
        case {"langchain": {"response_metadata": {"status": str(status)}}}:
            said = status
        case {"pydantic-ai": {"state": str(state)}}:
            said = state
    return said if is_unfinished(said) and not is_unfinished(stop_reason) else stop_reason


def is_unfinished(stop_reason: str | None) -> bool:
    return ending_of(stop_reason) not in (None, "paused")
