"""Tells the keys beside the messages that matter to a model from those that are bookkeeping."""

from collections.abc import Iterator
from typing import Any

from chatcodec.declarations import FORMATS, LOGS
from chatcodec.errors import LossError, format_path
from chatcodec.formats.shared.nodes import get_as
from chatcodec.formats.table import format_named
from chatcodec.formats.tool_definitions import format_of_metadata
from chatcodec.history import MessageList

# Values that count as empty. ShareGPT has its tools as JSON inside a string.
NOTHING: tuple[object, ...] = (None, "", "[]", [], {})
# What a model reads or made, and what changes how it answers or what it is trained on.
CONTENT_KEYS = frozenset(
    """
    system system_prompt instruction instructions prompt question context input history documents
    answer answers output response completion solution target reference ground_truth choices options
    outputs reply ideal expected expected_output reasoning rationale explanation thinking
    chosen rejected rejected_response
    preferred_output non_preferred_output image images audio audios video videos
    label labels kto_tag weight reward score chat_template_kwargs
    temperature top_p top_k min_p seed stop stop_sequences max_tokens max_completion_tokens
    max_output_tokens frequency_penalty presence_penalty repetition_penalty logit_bias
    reasoning_effort verbosity response_format output_format output_config think
    tool_choice parallel_tool_calls function_call web_search_options search_settings mcp_servers
    modalities prediction context_management previous_response_id
    """.split()  # noqa: SIM905
)


def is_content(format: str, key: str) -> bool:
    """Whether a key of `metadata[format]` is content or a setting, as against an id or a note."""
    return key in CONTENT_KEYS or key in format_of_metadata(format).declaration.request.settings


def lost_parameters(history: MessageList, to: str) -> Iterator[LossError]:
    """A loss for each tool list, setting or other content that is kept for another format."""
    for name, parameters in history.metadata.items():
        if name == to or name not in FORMATS or type(parameters) is not dict:
            continue
        target = format_named(to)
        own = target.adopted_parameters(history) | get_as(history.metadata, to, dict)
        for key, value in parameters.items():
            if value in NOTHING or key in own:
                continue
            # A log's other keys are its program's notes, whatever they are called.
            if name not in LOGS and is_content(name, key):
                is_lost = not _is_said(value, history)
            else:
                has_tools = (key == "tools" and name not in LOGS) or format_of_metadata(
                    name
                ).read_tools({key: value})
                is_lost = bool(has_tools) and not target.read_tools(own)
            if is_lost:
                reason = f"{to} has no place for another format's parameters"
                yield LossError(reason, format_path(("metadata", name, key)))


def _is_said(value: Any, history: MessageList) -> bool:
    return isinstance(value, str) and any(message.text == value for message in history)
