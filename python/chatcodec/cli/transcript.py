"""One message, laid out for reading."""

import json

from chatcodec.cli.terminal import Span, Terminal
from chatcodec.message import Media, Message, Part, Raw, Text, Thinking, ToolCall, ToolResult

_COLOURS = {"system": "magenta", "user": "green", "assistant": "cyan", "tool": "yellow"}
_INDENT = "  "
_LONGEST_LINK = 200


def show_message(terminal: Terminal, index: int, message: Message) -> None:
    # Not the time: a message that came with none has the time at which it was loaded.
    details = [message.name, message.model]
    if usage := message.usage:
        details.append(f"{usage.input_tokens:,} in, {usage.output_tokens:,} out")
        if usage.cost is not None:
            details.append(f"${usage.cost.normalize():f}")
    heading: list[Span] = [
        (f"[{index}] ", "dim"),
        (message.role, f"bold {_COLOURS.get(message.role, 'blue')}"),
    ]
    if any(details):
        heading.append((f"  {' | '.join(filter(None, details))}", "dim"))
    terminal.line(*heading)
    for part in _joined_prose(message):
        _show_part(terminal, part, _INDENT)


def _joined_prose(message: Message) -> list[Part]:
    """An assistant's adjacent texts are one run of prose, cut where a citation begins or ends."""
    parts: list[Part] = []
    for part in message.parts:
        previous = parts[-1] if parts and message.is_assistant else None
        if isinstance(part, Text) and isinstance(previous, Text):
            parts[-1] = Text(previous.text + part.text)
        else:
            parts.append(part)
    return parts


def _show_part(terminal: Terminal, part: Part, margin: str) -> None:
    inner = margin + _INDENT
    match part:
        case Text(text):
            if text:
                terminal.block(text.rstrip("\n"), margin=margin)
        case Thinking(text):
            terminal.line(margin, ("thinking" if text else "thinking (hidden)", "bold dim"))
            if text:
                terminal.block(text.rstrip("\n"), "dim italic", inner)
        case ToolCall():
            flag = None if part.is_valid else "invalid arguments"
            terminal.line(margin, *_tool_heading("call", part, flag))
            arguments = part.raw_arguments or json.dumps(part.arguments, ensure_ascii=False)
            terminal.block(arguments, margin=inner)
        case ToolResult():
            terminal.line(
                margin, *_tool_heading("result", part, "error" if part.is_error else None)
            )
            if (value := part.value) is not None and not _is_repeated_in_content(part):
                text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
                _show_part(terminal, Text(text), inner)
            for item in part.content or ():
                _show_part(terminal, item, inner)
        case Media():
            terminal.block(f"[{_describe_media(part)}]", "blue", margin)
        case Raw(provider, data):
            terminal.line(margin, (f"[{provider} block{_kind_of_block(data)}]", "blue"))
        case _:
            terminal.line(margin, (f"[{getattr(part, 'type', 'unknown')} part]", "blue"))


def _kind_of_block(data: object) -> str:
    """The block's type, or else its first key, which names the block in some formats."""
    if not isinstance(data, dict):
        return ""
    kind = data.get("type") or data.get("kind") or next(iter(data), None)
    return f": {kind}" if isinstance(kind, str) else ""


def _is_repeated_in_content(result: ToolResult) -> bool:
    if not any(isinstance(item, Text) for item in result.content or ()):
        return False
    try:
        return bool(result.value == result.text or result.value == json.loads(result.text))
    except (ValueError, RecursionError):
        return False


def _tool_heading(kind: str, part: ToolCall | ToolResult, flag: str | None) -> list[Span]:
    spans: list[Span] = [(kind, "yellow")]
    if part.name:
        spans.append((f" {part.name}", "bold yellow"))
    if part.id:
        spans.append((f" ({part.id})", "dim"))
    if flag:
        spans.append((f" {flag}", "bold red"))
    return spans


def _describe_media(media: Media) -> str:
    source = media.url or media.path or media.file_id or f"{len(media.data or b''):,} bytes"
    if len(source) > _LONGEST_LINK:
        source = f"{source[:_LONGEST_LINK]}..."
    facts = filter(None, (media.filename, media.mime_type, source))
    return f"{type(media).__name__.lower()}: {', '.join(facts)}"
