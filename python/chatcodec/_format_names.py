"""The formats' and servers' names as types, for editors. `scripts/format-names` writes this."""

from typing import Literal, TypeAlias

# By what `render` gives.
ObjectFormat: TypeAlias = Literal[
    "openai-chat",
    "openai-responses",
    "anthropic",
    "gemini",
    "ollama",
    "bedrock",
    "llmrb",
    "ollmchat",
    "sharegpt",
    "huggingface",
    "atif",
]
ListFormat: TypeAlias = Literal[
    "loom",
    "spring-ai",
    "langchain",
    "pydantic-ai",
    "vercel-ai",
    "otel",
]
# These allow any string too, so that a name may come from a program's settings.
_ProviderName: TypeAlias = Literal[
    "openai-chat",
    "openai-responses",
    "anthropic",
    "gemini",
    "ollama",
    "bedrock",
]
ProviderName: TypeAlias = _ProviderName | str
_ServerName: TypeAlias = Literal[
    "openai",
    "mistral",
    "groq",
    "cerebras",
    "deepseek",
    "moonshot",
    "llama.cpp",
    "vertex",
    "llama",
]
ServerName: TypeAlias = _ServerName | str
WrittenFormat: TypeAlias = Literal["chatcodec"] | ObjectFormat | ListFormat | str
_ReadFormat: TypeAlias = Literal[
    "auto",
    "alpaca",
    "claude-code",
    "codex",
    "pi",
    "gemini-cli",
    "opencode",
    "copilot-cli",
    "cursor",
    "droid",
    "cline",
    "chatgpt",
    "claude-ai",
    "open-webui",
]
ReadFormat: TypeAlias = _ReadFormat | WrittenFormat
