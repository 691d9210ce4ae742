"""What Cline keeps in a second file: version 3's counts, and version 4's title and directory."""

from typing import Any

from chatcodec.formats.logs.cline.reader import NAME, request_counts
from chatcodec.formats.logs.shared.ids import stable_ids
from chatcodec.formats.logs.shared.records import digest
from chatcodec.formats.shared.building import build_messages
from chatcodec.formats.shared.nodes import Node, get_as, json_in, nodes, without_blanks
from chatcodec.formats.shared.stored_dicts import json_text
from chatcodec.history import MessageList
from chatcodec.vocabulary import BRANCHES

_BILLED = ("api_req_started", "deleted_api_reqs", "subagent_usage")
_KEYS = ("tokensIn", "tokensOut", "cacheReads", "cacheWrites")


def add_session(messages: MessageList, companion: Any) -> None:
    session = Node(companion).value
    about = {"title": get_as(session, "metadata", dict).get("title"), "cwd": session.get("cwd")}
    messages.metadata.setdefault(NAME, {}).update(without_blanks(about))


def add_requests(messages: MessageList, shown: list[Any]) -> None:
    """Give each reply its request's counts and time, from the lines that the user was shown.

    Counts with no reply, as of a deleted or a subagent's request, go on another branch.
    """
    lines = [line for line in nodes(shown, ()) if line.value.get("say") in _BILLED]
    times = json_text([line.value.get("ts") for line in lines]).encode()
    ids = stable_ids(times, [digest(line.value).encode() for line in lines])
    unclaimed = {at for at, message in enumerate(messages) if message.is_assistant}
    in_order, replies, others = iter(sorted(unclaimed)), {}, []
    for line, id in zip(lines, ids, strict=True):
        request = Node(json_in(get_as(line.value, "text", str), {}), (*line.path, "text"))
        usage = request_counts(*map(request.count, _KEYS)).stored(request.take("cost"))
        at = None
        if line.value["say"] == _BILLED[0]:
            # The index is that of the last message before the request's prompt.
            index = line.value.get("conversationHistoryIndex")
            at = index + 2 if type(index) is int else next(in_order, None)
        if usage is None:
            continue
        [counted] = build_messages([{"id": id, "role": "assistant", "usage": usage}])
        if at is not None and at in unclaimed:
            unclaimed.remove(at)
            reply = messages[at]
            replies[at] = reply.replace(
                usage=counted.usage, id=reply.id if reply.created_at else id
            )
        else:
            others.append(counted.to_dict())
    # The lines count every request, so a reply that none of them names must not count again.
    for at in unclaimed if replies or others else ():
        replies[at] = messages[at].replace(usage=None)
    for at, reply in replies.items():
        messages[at] = reply
    if others:
        messages.metadata.setdefault(NAME, {})[BRANCHES] = others
