"""Messages as HTML. Their text is always escaped, and nothing is loaded from the network."""

from collections.abc import Iterable, Iterator, Sequence
from html import escape
from typing import Any

from chatcodec._backend import current_backend
from chatcodec.message.inline_media import as_base64
from chatcodec.message.media_files import guess_mime_type
from chatcodec.message.parts import Media, Part, Raw, Text, Thinking, ToolCall, ToolResult

STYLE = """<style>
.chatcodec{font:14px/1.45 system-ui,sans-serif;text-align:left;max-width:60em}
.chatcodec .message{border-left:3px solid #8888;margin:.6em 0;padding:.1em .8em}
.chatcodec .user{border-color:#3b82f6}
.chatcodec .assistant{border-color:#10b981}
.chatcodec .tool{border-color:#f59e0b}
.chatcodec .note,.chatcodec summary{opacity:.7;font-size:.9em;overflow-wrap:anywhere}
.chatcodec .text,.chatcodec pre{white-space:pre-wrap;overflow-wrap:anywhere;margin:.2em 0}
.chatcodec pre{font:12px/1.4 ui-monospace,monospace;background:#8881;padding:.5em}
.chatcodec summary{cursor:pointer;display:list-item}
.chatcodec .error>summary{color:#dc2626;opacity:1}
.chatcodec img{max-width:min(100%,32em);max-height:24em;display:block;margin:.3em 0}
</style>"""

# A notebook saves what it shows, so it gets only the ends of a long history or text.
_NOTEBOOK_ENDS = 25
_NOTEBOOK_CHARACTERS = 5000
_NOTEBOOK_IMAGE_BYTES = 1_000_000
_PREVIEW_CHARACTERS = 80
_SHOWN_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")


def notebook_view(messages: Sequence[Any]) -> str:
    left_out = len(messages) - 2 * _NOTEBOOK_ENDS
    shown = [*messages[:_NOTEBOOK_ENDS], *messages[-_NOTEBOOK_ENDS:]] if left_out > 0 else messages
    blocks = [message_html(message, is_brief=True) for message in shown]
    if left_out > 0:
        blocks.insert(_NOTEBOOK_ENDS, _note(f"... {left_out} more messages ..."))
    # The two other classes stop Jupyter from typesetting what stands between dollar signs.
    classes = "chatcodec tex2jax_ignore mathjax_ignore"
    return f'{STYLE}<div class="{classes}">{"".join(blocks) or _note("no messages")}</div>'


def message_html(message: Any, *, is_brief: bool = False) -> str:
    """One message, with thinking, calls and results folded. It needs `STYLE`."""
    usage = message.usage
    facts = (
        message.name,
        message.model,
        message.is_compaction and "summary",
        message.is_unfinished and f"unfinished: {message.stop_reason}",
        usage and f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out",
    )
    role = message.role if message.role in ("user", "assistant", "tool") else "other"
    about = f'<span class="note">{as_html(" · ".join(filter(None, facts)))}</span>'
    parts = "".join(_parts(message.parts, is_brief, "div"))
    return f'<div class="message {role}"><b>{as_html(message.role)}</b> {about}{parts}</div>'


def _parts(parts: Iterable[Part], is_brief: bool, tag: str) -> Iterator[str]:
    def block(text: str, tag: str = "pre") -> str:
        if is_brief and (more := len(text) - _NOTEBOOK_CHARACTERS) > 0:
            text = f"{text[:_NOTEBOOK_CHARACTERS]}\n... {more:,} more characters"
        return f'<{tag} class="text" dir="auto">{as_html(text)}</{tag}>'

    for part in parts:
        match part:
            case Text(text):
                yield block(text, tag)
            case Thinking(text):
                yield _folded("thinking", text, block(text or "(not shown by the provider)", "div"))
            case ToolCall(_, name, arguments):
                text = part.raw_arguments or _json(arguments)
                yield _folded(f"call {name}", text, block(text))
            case ToolResult(_, name, value):
                inner = "".join(_parts(part.content or (), is_brief, "pre"))
                if value is not None:
                    inner += block(value if isinstance(value, str) else _json(value))
                title = f"{'error' if part.is_error else 'result'} {name or ''}".rstrip()
                yield _folded(title, part.text, inner, part.is_error)
            case Media():
                yield _media(part, is_brief)
            case Raw(provider, data):
                yield _folded(f"{provider} block", text := _json(data), block(text))
            case _:
                yield _folded("unknown part", "", block(_json(part._stored())))


def _media(media: Media, is_brief: bool) -> str:
    data, place = media.data, media.filename or media.url or media.path or media.file_id or ""
    # The type is taken from the bytes, so that no SVG or HTML gets in under another name.
    mime_type = guess_mime_type(data)
    if data and mime_type in _SHOWN_IMAGES and not (is_brief and len(data) > _NOTEBOOK_IMAGE_BYTES):
        return f'<img alt="{as_html(place)}" src="data:{mime_type};base64,{as_base64(data)}">'
    facts = (media._type, place[:200], media.mime_type, f"{len(data):,} bytes" if data else None)
    return _note(f"[{', '.join(filter(None, facts))}]")


def _folded(title: str, text: str, inner: str, is_error: bool = False) -> str:
    preview = " ".join(text[: 2 * _PREVIEW_CHARACTERS].split())
    if len(preview) > _PREVIEW_CHARACTERS:
        preview = f"{preview[:_PREVIEW_CHARACTERS]}..."
    opening = '<details class="error">' if is_error else "<details>"
    return (
        f"{opening}<summary><b>{as_html(title)}</b> {as_html(preview)}</summary>{inner}</details>"
    )


def _note(text: str) -> str:
    return f'<div class="note">{as_html(text)}</div>'


def as_html(text: str) -> str:
    return escape(text.encode(errors="backslashreplace").decode()).replace("\0", "\ufffd")


def _json(value: object) -> str:
    return current_backend.encode_json(value).decode()
