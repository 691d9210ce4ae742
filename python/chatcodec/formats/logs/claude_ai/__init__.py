"""A conversation of claude.ai's data export. A reply has its calls' results among its blocks."""

from typing import Any

from chatcodec.errors import Report
from chatcodec.formats.interface import Conversation, Json
from chatcodec.formats.logs.shared.log import Log, refuse, sole_conversation
from chatcodec.formats.logs.shared.parts import (
    as_text,
    in_turns,
    label_calls,
    last_reply,
    named_upload,
    read_block,
    read_role,
    text_document,
)
from chatcodec.formats.logs.shared.records import Record, as_tree, conversation_of, digest
from chatcodec.formats.shared.nodes import Node, get_as
from chatcodec.formats.shared.stored_dicts import objects_in, parts_in, text_part

NAME = "claude-ai"

_ROLES = {"human": "user", "assistant": "assistant"}
_PARENT = "parent_message_uuid"
_ROOT = "00000000-0000-4000-8000-000000000000"


class ClaudeAi(Log):
    name = NAME

    def read(self, value: Any, report: Report = refuse) -> Conversation:
        chat = sole_conversation(value)
        model = get_as(chat.value, "model", str) or None
        records: list[Record] = []
        parents = []
        for at, item in enumerate(chat.required("chat_messages", list)):
            members = item if isinstance(item, dict) else {}
            name = get_as(members, "uuid", str) or digest(chat.value.get("uuid"), at)
            record = Record((*chat.path, "chat_messages", at), name, members.get("created_at"))
            # Older exports name no parents, and are a list.
            parent = get_as(members, _PARENT, str) or (records[-1].name if records else "")
            parents.append("" if parent == _ROOT else parent)
            records.append(record.read(item, lambda node: _read_message(node, model), report))
        leaf = chat.optional("current_leaf_message_uuid", str) or ""
        tree = as_tree(records, parents, leaf, _PARENT, report)
        return conversation_of(NAME, tree, chat.rest(), report)


def _read_message(node: Node, model: str | None) -> list[Json]:
    role = read_role(node, "sender", _ROLES)
    blocks = parts_in(node, _read_block)
    parts = [part for part in blocks if part and (part["type"] != "text" or part["text"])]
    # `text` repeats the blocks, if there are any.
    parts = parts or as_text(node.optional("text", str) or None)
    attached = [
        text_document(text, file.optional("file_name", str))
        for file in node.items("attachments")
        if (text := file.optional("extracted_content", str))
    ]
    parts = label_calls(attached + parts, get_as(node.value, "uuid", str))
    if role == "user":
        lists = (objects_in(node.value.get(key)) for key in ("files", "files_v2", "attachments"))
        names = dict.fromkeys(get_as(file, "file_name", str) for files in lists for file in files)
        read = {part["filename"] for part in attached}
        parts += [named_upload(NAME, name) for name in names if name not in read]
        return [{"role": role, "content": parts}] if parts else []
    if messages := in_turns(parts, model=model):
        last_reply(messages)["stop_reason"] = node.optional("stop_reason", str)
    return messages


def _read_block(block: Node) -> Json:
    """Empty for bookkeeping."""
    kind = block.value.get("type")
    if kind == "token_budget":
        return {}
    if kind == "voice_note":
        return text_part(block.optional("text", str) or "")
    return read_block(block, NAME, None)


FORMAT = ClaudeAi()
