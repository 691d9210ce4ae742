"""A data set's tool definitions, translated between formats when it is converted."""

from collections.abc import Mapping
from typing import Any

from chatcodec.formats.table import format_named
from chatcodec.vocabulary import FORMATS, STORED


def translate_tool_definitions(metadata: Mapping[str, Any], target_format: str) -> dict[str, Any]:
    """A copy of a list's metadata that also defines its tools the way `target_format` does.

    Nothing is added if the target has definitions of its own, or has no place for any.
    """
    translated = dict(metadata)
    if target_format == STORED:
        return translated
    target = format_named(target_format)
    own = metadata.get(target_format)
    own = own if isinstance(own, dict) else {}
    if target.read_tools(own):
        return translated
    for name, beside in metadata.items():
        if name in FORMATS and name != target_format and isinstance(beside, dict):
            # An envelope with no mark of any format keeps its keys under the stored one's name.
            functions = format_named("openai-chat" if name == STORED else name).read_tools(beside)
            if functions and (keys := target.write_tools(functions)):
                translated[target_format] = own | keys
                break
    return translated
