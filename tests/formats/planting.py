"""Plants a unique word in each string of a document, and finds those that vanish unreported."""

import base64
import json
import re
from collections import defaultdict

import chatcodec as cc
from chatcodec.declarations import WRITTEN
from chatcodec.errors import format_path

_WORD = re.compile(r"zq\d+qz")
_TAGS = ("type", "part_kind", "kind", "content_type", "role")


def planted(value, is_wanted, words, place=""):
    """A copy with a word after each wanted string. `words` gets the place of each.

    A place is the path with each object's type in it, such as `/messages/<user>content/<text>text`.
    """
    if isinstance(value, list):
        return [planted(item, is_wanted, words, place) for item in value]
    if isinstance(value, dict):
        tag = next((f"<{value[key]}>" for key in _TAGS if isinstance(value.get(key), str)), "")
        return {k: planted(v, is_wanted, words, f"{place}/{tag}{k}") for k, v in value.items()}
    if not isinstance(value, str) or not value.strip():
        return value
    if (inner := _json_in(value)) is not None:
        return json.dumps(planted(inner, is_wanted, words, place))
    if not is_wanted(place):
        return value
    words[word := f"zq{len(words)}qz"] = place
    return value + word


def _json_in(text):
    try:
        return json.loads(text) if text[0] in "[{" else None
    except ValueError:
        return None


def vanished(document, format, words):
    """For each place, the formats at which its word neither arrives nor is reported."""
    history = cc.loads(cc.dumps(cc.loads(json.dumps(document), format=format)))
    # What a log's user took back is no part of the dialogue.
    abandoned = _words_in(repr(history.metadata.get(format, {}).get("branches")))
    owners, missing = _owners(history), {place: set() for place in words.values()}
    # A generated raw block need not be one that its provider's reader takes.
    own_formats = {format, *(p.provider for m in history for p in _parts(m) if type(p) is cc.Raw)}
    for target in WRITTEN[1:]:
        losses = []
        data = cc.dumps(history, format=target, on_loss=losses.append)
        if target in own_formats:
            # A server has its own calls already, and takes none of them back.
            arrived = _words_in(data.decode() + repr([_served(m) for m in history]))
        else:
            arrived = {word for m in cc.loads(data, format=target) for word in _dialogue(m)}
        reported = {loss.path for loss in losses}
        arrived |= _words_in(repr(json.loads(data).get("tools"))) if data[:1] == b"{" else set()
        for word in words.keys() - arrived - abandoned:
            if reported.isdisjoint(owners[word]):
                missing[words[word]].add(target)
    return missing


def _owners(history):
    """For each word, the paths at which a loss would account for it.

    No loss accounts for what is only in the extensions of a message, a text, a call or a result.
    """
    owners = defaultdict(set)
    for index, message in enumerate(history):
        opaque = [
            p for p in _parts(message) if not isinstance(p, cc.Text | cc.ToolCall | cc.ToolResult)
        ]
        for word in _dialogue(message) | _words_in(
            repr([_served(message), *(p.extensions for p in opaque)])
        ):
            owners[word].add(f"$[{index}]")
    for format, parameters in history.metadata.items():
        for key, value in parameters.items() if isinstance(parameters, dict) else ():
            for word in _words_in(repr(value)):
                owners[word].add(format_path(("metadata", format, key)))
    return owners


def _served(message):
    """The calls that a Chat Completions server ran. They have no part, and are one loss."""
    return message.extensions.get("openai-chat", {}).get("$reply", {}).get("executed_tools")


def _parts(message):
    for part in message.parts:
        yield part
        if isinstance(part, cc.ToolResult) and not isinstance(part.content, str | None):
            yield from part.content


def _dialogue(message):
    """The words in a message's name and parts, outside their extensions."""
    stored = message.to_dict()
    said = [stored.get(key) for key in ("name", "content", "reasoning_content", "tools")]
    return _words_in(repr(_without_extensions(said)))


def _without_extensions(value):
    if isinstance(value, list):
        return list(map(_without_extensions, value))
    if not isinstance(value, dict):
        return value
    if value.get("type") == "document" and "data" in value:
        value = value | {"data": base64.b64decode(value["data"])}
    return {k: _without_extensions(v) for k, v in value.items() if k != "extensions"}


def _words_in(text):
    return set(_WORD.findall(text))
