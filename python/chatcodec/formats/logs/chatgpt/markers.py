"""Replaces the markers that ChatGPT's page turns into citations and widgets."""

import re

from chatcodec.formats.interface import Json
from chatcodec.formats.shared.nodes import get_as, json_in

# A kind and its arguments between private-use characters, the marks around a cited passage, or an
# older citation. A reply that was stopped may end inside a marker.
_MARKER = re.compile(
    "\ue200(?P<body>[^\ue200\ue201]*)(?:\ue201|\\Z)|[\ue200-\ue206]|【\\d+(?::\\d+)?†[^【】\n]*】"
)


def without_markers(text: str, references: list[Json]) -> str:
    """Each marker becomes the Markdown that the export gives for it, or else the name it shows."""
    if not _MARKER.search(text):
        return text
    shown = {get_as(it, "matched_text", str): get_as(it, "alt", str) for it in references}
    return _MARKER.sub(lambda found: shown.get(found[0]) or _name_in(found["body"] or ""), text)


def _name_in(body: str) -> str:
    """Some markers stand for words of the sentence, such as a place or a link's title."""
    kind, _, arguments = body.partition("\ue202")
    first = arguments.partition("\ue202")[0]
    if kind in ("url", "link_title", "video"):
        return first
    match kind, json_in(first):
        case "entity" | "product_entity", [_, str(name), *_]:
            return name
    return ""
