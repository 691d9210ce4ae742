"""What an invoker raises, and the processor's warning."""

from chatcodec.errors import ChatCodecError
from chatcodec.message import Message


class BaseInvokerError(ChatCodecError):
    """A model call failed. A `FallbackLMRequestProcessor` moves on after any of these.

    `status_code` is the HTTP status, and `partial` what had arrived of the reply; or `None`.
    """

    def __init__(
        self, *args: object, status_code: int | None = None, partial: Message | None = None
    ) -> None:
        super().__init__(*args)
        self.status_code = status_code
        self.partial = partial


class ProviderInvalidArgsError(BaseInvokerError):
    """The request was refused as malformed."""


class ContextOverflowError(BaseInvokerError):
    """The conversation is longer than the model takes."""


class ProviderAuthError(BaseInvokerError):
    """The key is missing, wrong, or not allowed to do this."""


class ProviderRateLimitError(BaseInvokerError):
    """A rate limit or a quota was reached."""


class ProviderInternalError(BaseInvokerError):
    """The provider failed."""


class ProviderOverloadedError(BaseInvokerError):
    """The provider has no capacity for now."""


class ProviderConflictError(BaseInvokerError):
    """The request clashes with another."""


class ModelNotFoundError(BaseInvokerError):
    """The provider has no such model, or no such endpoint."""


class APIConnectionError(BaseInvokerError):
    """The provider could not be reached, or its reply was cut short."""


class APITimeoutError(BaseInvokerError):
    """The provider did not answer in time."""


class InvokerRuntimeError(BaseInvokerError):
    """The reply could not be read, or the call failed in a way that has no class of its own."""


class StructuredOutputError(InvokerRuntimeError, ValueError):
    """The reply, which is in `partial`, does not fit the response schema."""


class FileOperationError(BaseInvokerError):
    """For your own invokers: work on a file that the provider holds failed."""


class SkillOperationError(BaseInvokerError):
    """For your own invokers: work on a skill that the provider holds failed."""


class PendingToolCallsWarning(UserWarning):
    """Calls were not run: `max_lm_calls` was reached, or their reply did not finish."""
