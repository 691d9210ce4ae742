"""What a role says about a message. Display roles are saved and shown, never sent to a model."""

from typing import TYPE_CHECKING

STREAM_ROLES = frozenset(("content-stream", "think-stream"))
CONTENT_ROLES = frozenset(("content-stream", "content-non-stream"))
TRANSIENT_ROLES = frozenset(("ui-waiting", "ui-waiting-bg"))
UI_VISIBLE_ROLES = (
    STREAM_ROLES | CONTENT_ROLES | TRANSIENT_ROLES | {"user-sent", "ui", "ui-warning", "summary"}
)
HIDDEN_ROLES = UI_VISIBLE_ROLES | {"end-stream", "done", "project", "agent-stage", "agent-issues"}


class RoleFlags:
    """The flags of a message that follow from its role alone."""

    __slots__ = ()

    if TYPE_CHECKING:

        @property
        def role(self) -> str: ...

    @property
    def is_system(self) -> bool:
        return self.role == "system"

    @property
    def is_user(self) -> bool:
        return self.role in ("user", "user-sent")

    @property
    def is_assistant(self) -> bool:
        return self.role == "assistant"

    @property
    def is_tool(self) -> bool:
        return self.role == "tool"

    @property
    def is_llm(self) -> bool:
        """Whether this is a model's finished reply."""
        return self.role == "assistant"

    @property
    def is_content(self) -> bool:
        """Whether this is reply text kept for display."""
        return self.role in CONTENT_ROLES

    @property
    def is_thinking(self) -> bool:
        """Whether this is reasoning kept for display."""
        return self.role == "think-stream"

    @property
    def is_stream(self) -> bool:
        return self.role in STREAM_ROLES

    @property
    def is_stream_end(self) -> bool:
        return self.role == "end-stream"

    @property
    def is_done(self) -> bool:
        return self.role == "done"

    @property
    def is_hidden(self) -> bool:
        """Whether this is hidden from the model."""
        return self.role in HIDDEN_ROLES

    @property
    def is_ui_visible(self) -> bool:
        """Whether this is a display role that an interface shows."""
        return self.role in UI_VISIBLE_ROLES

    @property
    def is_transient(self) -> bool:
        """Whether this is a waiting placeholder."""
        return self.role in TRANSIENT_ROLES
