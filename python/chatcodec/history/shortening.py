"""Shortens the tool results of a message to a number of tokens, keeping their starts and ends."""

from chatcodec._backend import current_backend
from chatcodec.history.tokens import Counter
from chatcodec.message import Document, Media, Message, Part, Raw, Text, ToolResult
from chatcodec.message.inline_media import as_base64, text_of_document
from chatcodec.message.values import make
from chatcodec.message.words import Rewriter

_MEDIA_NOTICE = "[media left out]"


def has_results(message: Message) -> bool:
    return message.role == "tool" or message.is_tool_return


def shortened(message: Message, max_tokens: float, count: Counter) -> Message:
    """The longest form that fits, or else the shortest. Media goes only if it must."""
    parts = message.parts

    def keeping(characters: int, keeps_media: bool) -> Message:
        return message.replace(parts=[_clipped(part, characters, keeps_media) for part in parts])

    keeps_media = count(keeping(0, True)) <= max_tokens
    fitting, too_long, size = 0, max(int(max_tokens), 1), len(message.to_json())
    # Doubling first spares a tokenizer the whole of a huge result.
    while too_long < size and count(keeping(too_long, keeps_media)) <= max_tokens:
        fitting, too_long = too_long, too_long * 2
    while too_long - fitting > 1 + fitting // 100:
        middle = (fitting + too_long) // 2
        if count(keeping(middle, keeps_media)) <= max_tokens:
            fitting = middle
        else:
            too_long = middle
    return keeping(fitting, keeps_media)


def _clipped(part: Part, characters: int, keeps_media: bool) -> Part:
    if isinstance(part, Raw):
        return part.replace(data=Rewriter(lambda text: _clip(text, characters)).free(part.data))
    if isinstance(part, Media) and not keeps_media:
        return make(Text, _MEDIA_NOTICE)
    if not isinstance(part, ToolResult):
        return part
    content = [_clipped_content(item, characters, keeps_media) for item in part.content or ()]
    if (value := part.value) is not None:
        text = value if isinstance(value, str) else current_backend.encode_json(value).decode()
        if (short := _clip(text, characters)) is not text:
            value = None
            if all(not isinstance(item, Text) or item.text != short for item in content):
                content.append(make(Text, short))
    if len(content) > 1 + characters // 100 and sum(map(_length, content)) > characters:
        content = _joined(content, characters)
    return part.replace(value=value, content=content)


def _clipped_content(part: Part, characters: int, keeps_media: bool) -> Part:
    if isinstance(part, Text):
        return part.replace(text=_clip(part.text, characters))
    if isinstance(part, Document) and part.data is not None:
        text = text_of_document(as_base64(part.data))
        if text is not None:
            return part if len(text) <= characters else make(Text, _clip(text, characters))
    return _clipped(part, characters, keeps_media)


def _length(part: Part) -> int:
    return len(part.text) if isinstance(part, Text) else len(part._data) if type(part) is Raw else 0


def _joined(content: list[Part], characters: int) -> list[Part]:
    """Many short items are shortened as one text, since each by itself is short enough."""
    texts = [
        part.text if isinstance(part, Text) else part._data.decode()
        for part in content
        if isinstance(part, Text | Raw)
    ]
    others = [part for part in content if not isinstance(part, Text | Raw)]
    return [make(Text, _clip("\n".join(texts), characters)), *others]


def _clip(text: str, characters: int) -> str:
    left_out = len(text) - characters
    notice = f"\n[... {left_out} characters left out ...]\n"
    if left_out <= len(notice):
        return text
    start = (characters + 1) // 2
    return text[:start] + notice + text[start + left_out :]
