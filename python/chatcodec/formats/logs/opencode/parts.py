"""What both versions of OpenCode spell alike."""

from chatcodec.formats.frameworks.shared.stored_dicts import with_redaction, with_signature
from chatcodec.formats.interface import Json
from chatcodec.formats.logs.shared.usage import Counts
from chatcodec.formats.shared.nodes import Node, get_as
from chatcodec.formats.shared.stored_dicts import text_part, thinking_part

NAME = "opencode"
PROSE = ("text", "reasoning")


def read_usage(tokens: Node, cost: object) -> Json | None:
    cache = tokens.child("cache")
    read, written, reasoning = cache.count("read"), cache.count("write"), tokens.count("reasoning")
    given, made = tokens.count("input") + read + written, tokens.count("output")
    # Some versions count reasoning in `output` too, which the total then shows.
    if tokens.count("total") != given + made or reasoning > made:
        made += reasoning
    return Counts(given, made, read, written, reasoning).stored(cost)


def read_prose(node: Node, kind: str) -> list[Json]:
    if kind == "reasoning":
        return [signed(thinking_part(node.optional("text", str)), node)]
    text = node.required("text", str)
    return [signed(text_part(text), node)] if text else []


def signed(part: Json, node: Node) -> Json:
    by_provider = get_as(node.value, "metadata", dict) or get_as(node.value, "native", dict)
    claude, google = get_as(by_provider, "anthropic", dict), get_as(by_provider, "google", dict)
    part = with_signature(part, "anthropic", claude.get("signature"))
    part = with_redaction(part, "anthropic", claude.get("redactedData"))
    return with_signature(part, "gemini", google.get("thoughtSignature"))
