"""Runs a conversation: prompt, model, tools, parser and fallback.

An SDK, or pydantic, is imported only when something that needs it is made.
"""

from chatcodec.processor.errors import (
    APIConnectionError,
    APITimeoutError,
    BaseInvokerError,
    ContextOverflowError,
    FileOperationError,
    InvokerRuntimeError,
    ModelNotFoundError,
    PendingToolCallsWarning,
    ProviderAuthError,
    ProviderConflictError,
    ProviderInternalError,
    ProviderInvalidArgsError,
    ProviderOverloadedError,
    ProviderRateLimitError,
    SkillOperationError,
    StructuredOutputError,
)
from chatcodec.processor.events import Event, EventEmitter
from chatcodec.processor.fallback import FallbackLMRequestProcessor
from chatcodec.processor.invokers.anthropic import AnthropicInvoker
from chatcodec.processor.invokers.base import BaseLMInvoker
from chatcodec.processor.invokers.gemini import GeminiInvoker
from chatcodec.processor.invokers.ollama import OllamaInvoker
from chatcodec.processor.invokers.openai import OpenAIChatInvoker, OpenAIResponsesInvoker
from chatcodec.processor.mcp import mcp_tools
from chatcodec.processor.output import LMOutput
from chatcodec.processor.parsers import BaseOutputParser, JSONOutputParser
from chatcodec.processor.prompt import PromptBuilder
from chatcodec.processor.request import LMRequestProcessor
from chatcodec.processor.tools import Tool

__all__ = [
    "APIConnectionError",
    "APITimeoutError",
    "AnthropicInvoker",
    "BaseInvokerError",
    "BaseLMInvoker",
    "BaseOutputParser",
    "ContextOverflowError",
    "Event",
    "EventEmitter",
    "FallbackLMRequestProcessor",
    "FileOperationError",
    "GeminiInvoker",
    "InvokerRuntimeError",
    "JSONOutputParser",
    "LMOutput",
    "LMRequestProcessor",
    "ModelNotFoundError",
    "OllamaInvoker",
    "OpenAIChatInvoker",
    "OpenAIResponsesInvoker",
    "PendingToolCallsWarning",
    "PromptBuilder",
    "ProviderAuthError",
    "ProviderConflictError",
    "ProviderInternalError",
    "ProviderInvalidArgsError",
    "ProviderOverloadedError",
    "ProviderRateLimitError",
    "SkillOperationError",
    "StructuredOutputError",
    "Tool",
    "mcp_tools",
]
