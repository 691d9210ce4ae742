"""The formats by name. Each is imported when it is first used."""

from functools import cache
from importlib import import_module

from chatcodec.errors import FormatError
from chatcodec.formats.base import Format

STORED = "chatcodec"

# When two formats read a document alike, the earlier one names it.
_MODULES = {
    "openai-chat": "openai_chat",
    "openai-responses": "openai_responses",
    "anthropic": "anthropic",
    "gemini": "gemini",
    "ollama": "ollama",
    "bedrock": "bedrock",
    "llmrb": "llmrb",
    "loom": "loom",
    "ollmchat": "ollmchat",
    "spring-ai": "spring_ai",
    "langchain": "langchain",
    "pydantic-ai": "pydantic_ai",
    "sharegpt": "sharegpt",
}

NAMES = (STORED, *_MODULES)
PROVIDERS = frozenset(
    ("openai-chat", "openai-responses", "anthropic", "gemini", "ollama", "bedrock")
)


def format_named(name: str) -> Format:
    """Any format but the stored one, which the twins read and write."""
    if name not in _MODULES:
        raise FormatError(f"expected one of the formats {', '.join(NAMES)}, found {name!r}")
    found: Format = import_module(f"chatcodec.formats.{_MODULES[name]}").FORMAT
    return found


@cache
def foreign_formats() -> tuple[Format, ...]:
    return tuple(map(format_named, _MODULES))
