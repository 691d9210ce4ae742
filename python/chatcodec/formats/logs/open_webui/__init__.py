"""A chat of Open WebUI's export: a tree of messages under `history`."""

from typing import Any

from chatcodec.errors import Report
from chatcodec.formats.interface import Conversation, Json
from chatcodec.formats.logs.open_webui.replies import NAME, read_content, read_output, read_usage
from chatcodec.formats.logs.shared.log import Log, refuse, sole_conversation
from chatcodec.formats.logs.shared.parts import (
    as_text,
    in_turns,
    label_calls,
    last_reply,
    media_at,
    named_upload,
    read_role,
)
from chatcodec.formats.logs.shared.records import Record, as_tree, conversation_of, digest
from chatcodec.formats.shared.nodes import Node, get_as, without_blanks
from chatcodec.formats.shared.stored_dicts import keep_extra, objects_in, texts_of

_ROLES = {role: role for role in ("user", "assistant", "system")}
# The others are the state of the page, or repeat the content.
_KEPT = ("annotation", "error", "sources", "citations")


class OpenWebUi(Log):
    name = NAME

    def read(self, value: Any, report: Report = refuse) -> Conversation:
        row = sole_conversation(value)
        chat = Node(row.take("chat"), (*row.path, "chat")) if row.has("chat") else row
        history = chat.child("history", required=True)
        chat.drop("messages")  # It repeats the current branch.
        records, parents = [], []
        for key, item in history.required("messages", dict).items():
            members = item if isinstance(item, dict) else {}
            # The page's bookkeeping for a message that was deleted leaves such a stub behind.
            is_stub = isinstance(item, dict) and not (item.get("role") or item.get("content"))
            record = Record((*history.path, "messages", key), key, members.get("timestamp"))
            records.append(record if is_stub else record.read(item, _read_message, report))
            parents.append(get_as(members, "parentId", str))
        leaf = history.optional("currentId", str) or ""
        if not any(record.name == leaf and record.messages for record in records):
            leaf = next((it.name for it in reversed(records) if it.messages), "")
        tree = as_tree(records, parents, leaf, "parentId", report)
        prompt = get_as(get_as(chat.value, "params", dict), "system", str)
        if prompt := prompt or get_as(chat.value, "system", str):
            name = digest("system", [record.name for record in tree[:1]])
            tree.insert(0, Record(chat.path, name, None, [{"role": "system", "content": prompt}]))
        return conversation_of(NAME, tree, chat.rest() | row.rest(), report)


def _read_message(node: Node) -> list[Json]:
    role, members = read_role(node, "role", _ROLES), node.value
    content = members.get("content")
    text = "".join(texts_of(content)) if type(content) is list else node.optional("content", str)
    files = objects_in(members.get("files"))
    uploads = [media_at(it["url"], None) | {"type": "image"} for it in files if _is_inline(it)]
    others = [
        get_as(it, "name", str) or get_as(it, "url", str) for it in files if not _is_inline(it)
    ]
    extra = without_blanks({key: members.get(key) for key in _KEPT})
    uploads += [named_upload(NAME, name) for name in others]
    if role != "assistant":
        return [keep_extra({"role": role, "content": as_text(text) + uploads}, NAME, extra)]
    parts = read_output(node) or read_content(text or "")
    model = node.optional("model", str)
    messages = in_turns(label_calls(parts + uploads, get_as(members, "id", str)), model=model)
    reply = last_reply(messages, model=model)
    reply["usage"] = read_usage(node)
    reply["stop_reason"] = "error" if members.get("error") else None
    keep_extra(reply, NAME, extra)
    return messages


def _is_inline(file: Json) -> bool:
    """Whether it is an image that can be opened without the server that stored it."""
    return file.get("type") == "image" and get_as(file, "url", str).startswith(("data:", "http"))


FORMAT = OpenWebUi()
