"""What one server asks beyond the rules of its format. Each rule names its source."""

from typing import Literal, NamedTuple


class Server(NamedTuple):
    format: str = ""
    # "nine": exactly nine letters or digits. "none": calls and results pair by position.
    call_ids: Literal["any", "nine", "none"] = "any"
    # Where thinking goes: where it came from, in one field, in Mistral's own parts, or nowhere.
    thinking: Literal["as_given", "reasoning_content", "reasoning", "own_parts", "none"] = (
        "as_given"
    )
    # What stands in that field of a turn that makes calls and has no thinking.
    thinking_stand_in: str | None = None
    has_developer_role: bool = True
    has_speaker_names: bool = True
    has_result_names: bool = True
    has_cache_marks: bool = True
    # Whether the user may speak directly after results, or the assistant must speak between.
    lets_user_follow_results: bool = True
    # Whether a final assistant message must say `"prefix": true`.
    marks_prefill: bool = False
    # Whether every message item of the assistant must say `"type": "message"`.
    types_answers: bool = False
    # Whether it takes the older `max_tokens` of OpenAI chat, and not `max_completion_tokens`.
    has_older_limit: bool = False


SERVERS = {
    "openai": Server(
        "openai-chat",
        # openai 3.76, types/chat/: the message and content part params have none of these.
        thinking="none",
        has_result_names=False,
        has_cache_marks=False,
    ),
    "mistral": Server(
        "openai-chat",
        call_ids="nine",  # https://github.com/karthink/gptel/issues/1203
        lets_user_follow_results=False,  # https://github.com/avante-corp/avante.nvim/pull/2695
        marks_prefill=True,  # https://github.com/0xPlaygrounds/rig/pull/1130
        # mistralai 3.12, client/models/: the request and its messages have none of these.
        thinking="own_parts",
        has_developer_role=False,
        has_speaker_names=False,
        has_older_limit=True,
        has_cache_marks=False,
    ),
    "groq": Server(
        "openai-chat",
        # groq 1.7, types/chat/: the assistant's, the tool's and the text part's params.
        thinking="reasoning",
        has_result_names=False,
        has_cache_marks=False,
    ),
    "cerebras": Server(
        "openai-chat",
        # cerebras-cloud-sdk 2.0, types/chat/completion_create_params.py.
        thinking="reasoning",
        has_cache_marks=False,
    ),
    "deepseek": Server(
        "openai-chat",
        # https://api-docs.deepseek.com/guides/thinking_mode
        thinking="reasoning_content",
        thinking_stand_in="",
        # Its own error: "unknown variant `developer`".
        has_developer_role=False,
        # pydantic-ai 2.82, providers/deepseek.py
        has_older_limit=True,
    ),
    "moonshot": Server(
        "openai-chat",
        # https://github.com/spacedriveapp/spacebot/pull/364
        thinking="reasoning_content",
        thinking_stand_in="(no reasoning)",
    ),
    # Its own error, in build 9222: "Cannot determine type of 'item'".
    "llama.cpp": Server("openai-responses", types_answers=True),
    # https://github.com/charmbracelet/fantasy/issues/265
    "vertex": Server("gemini", call_ids="none"),
    "llama": Server(
        "bedrock",
        # pydantic-ai 2.82, providers/bedrock.py: the profile of Meta's models has no caching.
        has_cache_marks=False,
        # https://github.com/strands-agents/harness-sdk/issues/1223
        lets_user_follow_results=False,
    ),
}
_ANY_SERVER = Server()


def server_named(name: str | None, format: str) -> Server:
    if name is None:
        return _ANY_SERVER
    server = SERVERS.get(name) if isinstance(name, str) else None
    if server is None or server.format != format:
        known = ", ".join(f"{known} ({row.format})" for known, row in SERVERS.items())
        raise ValueError(f"expected a server for {format}, found {name!r}; the servers are {known}")
    return server
