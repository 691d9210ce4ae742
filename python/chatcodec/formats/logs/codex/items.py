"""Handles the items in which Codex differs from the Responses API."""

from chatcodec._backend import current_backend
from chatcodec.formats.interface import Json
from chatcodec.formats.logs.codex.lines import PRIVATE_KEY
from chatcodec.formats.logs.shared.columns import decoded
from chatcodec.formats.shared.nodes import get_as
from chatcodec.formats.shared.stored_dicts import objects_in, texts_of

# No model gets these.
NOT_SENT = (b'"ghost_snapshot"', b'"other"')
# A user's message with one of these prefixes was written by Codex, and starts no turn.
_CONTEXT = (
    *("<environment_context>", "<user_instructions>", "# AGENTS.md instructions", "<skill>"),
    *("<turn_aborted>", "<user_shell_command>", "<subagent_notification>"),
)
_WITHOUT_PRIVATE = b',"%b":null}' % PRIVATE_KEY.encode()


def without_private(item: bytes) -> bytes:
    """Remove the private key by appending it as null, since the last of a repeated key wins."""
    return item[:-1] + _WITHOUT_PRIVATE


def as_function_call(shell_call: bytes) -> bytes:
    """A shell call as a function call. Codex answers it as one, so any provider takes the pair."""
    call = decoded(shell_call)
    arguments = current_backend.encode_json(get_as(call, "action", dict)).decode()
    call_id = call.get("call_id") or call.get("id")
    return current_backend.encode_json(
        {"type": "function_call", "call_id": call_id, "name": "local_shell", "arguments": arguments}
    )


def from_another_agent(item: bytes) -> tuple[bytes, Json]:
    """An `agent_message` as a user's message, since the model reads it; and who sent it to whom."""
    sent = decoded(item)
    message = {"type": "message", "role": "user", "content": sent.get("content")}
    route = {key: sent[key] for key in ("author", "recipient") if key in sent}
    return current_backend.encode_json(message), route


def opens_a_turn(item: bytes) -> bool:
    texts = texts_of(decoded(item).get("content"))
    return not any(text.lstrip().startswith(_CONTEXT) for text in texts)


def summary_of(compacted: Json) -> Json | None:
    """The item that summarises all before a compaction: a text, or an encrypted item."""
    if text := get_as(compacted, "message", str):
        return {"type": "message", "role": "user", "content": text}
    kept = objects_in(compacted.get("replacement_history"))
    sealed = [
        item for item in kept if "encrypted_content" in item and item.get("type") != "reasoning"
    ]
    return next(reversed(sealed or [item for item in kept if item.get("role") == "user"]), None)


def is_resent(item: Json, summary: Json | None) -> bool:
    """Whether an item that a compaction keeps goes to the model, and is not its summary."""
    if item is summary or current_backend.encode_json(item.get("type")) in NOT_SENT:
        return False
    text = get_as(summary or {}, "content", str)
    return not text or text not in "".join(texts_of(item.get("content")))
