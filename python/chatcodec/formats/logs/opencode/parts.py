"""What both versions of OpenCode spell alike."""

from chatcodec.formats.frameworks.shared.stored_dicts import with_redaction, with_signature
from chatcodec.formats.interface import Json
from chatcodec.formats.logs.shared.usage import Counts
from chatcodec.formats.shared.nodes import Node, get_as

NAME = "opencode"


def read_usage(tokens: Node, cost: object) -> Json | None:
    cache = tokens.child("cache")
    read, written, reasoning = cache.count("read"), cache.count("write"), tokens.count("reasoning")
    given, made = tokens.count("input") + read + written, tokens.count("output")
    # Some versions count reasoning in `output` too, which the total then shows.
    if tokens.count("total") != given + made or reasoning > made:
        made += reasoning
    return Counts(given, made, read, written, reasoning).stored(cost)


def signed(part: Json, node: Node) -> Json:
    by_provider = get_as(node.value, "metadata", dict) or get_as(node.value, "native", dict)
    claude, google = get_as(by_provider, "anthropic", dict), get_as(by_provider, "google", dict)
    part = with_signature(part, "anthropic", claude.get("signature"))
    part = with_redaction(part, "anthropic", claude.get("redactedData"))
    return with_signature(part, "gemini", google.get("thoughtSignature"))
