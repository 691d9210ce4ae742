"""A node's `content` to stored parts."""

from chatcodec.formats.interface import Json
from chatcodec.formats.shared.nodes import Node, get_as
from chatcodec.formats.shared.stored_dicts import keep_extra, raw_part, text_part, thinking_part

NAME = "chatgpt"

# The members that hold the text, in the order in which the model read them.
_TEXT_KEYS = {
    "code": ("text",),
    "execution_output": ("text",),
    "system_error": ("name", "text"),
    "tether_quote": ("title", "url", "text"),
    "sonic_webpage": ("title", "url", "text"),
    "tether_browsing_display": ("summary", "result"),
    "user_editable_context": ("user_profile", "user_instructions"),
    "model_editable_context": ("model_set_context", "repo_summary"),
}
_MEDIA = {
    "image_asset_pointer": "image",
    "audio_asset_pointer": "audio",
    "video_container_asset_pointer": "video",
}


def parts_of(content: Node, kind: str) -> list[Json]:
    if kind == "thoughts":
        return [_thought(thought) for thought in content.items("thoughts")]
    if kind == "reasoning_recap":
        return []  # "Thought for 5 seconds" is for display.
    if content.has("parts"):
        listed = enumerate(content.required("parts", list))
        return [_part(part, content, at) for at, part in listed if part not in ("", None)]
    if kind in _TEXT_KEYS or isinstance(content.value.get("text"), str):
        texts = [content.optional(key, str) for key in _TEXT_KEYS.get(kind, ("text",))]
        return [text_part("\n".join(filter(None, texts)))] if any(texts) else []
    held = content.rest()
    content.drop(*held)
    return [raw_part(NAME, content.value)] if held else []


def _thought(thought: Node) -> Json:
    # The chunks are the content again, cut up for display.
    thought.drop("chunks", "finished")
    text = thought.optional("content", str) or thought.optional("summary", str)
    return keep_extra(thinking_part(text), NAME, thought.rest())


def _part(value: object, content: Node, index: int) -> Json:
    if isinstance(value, str):
        return text_part(value)
    part = Node(value, (*content.path, "parts", index), "a string or an object")
    kind = part.optional("content_type", str)
    if kind == "audio_transcription":
        return keep_extra(text_part(part.optional("text", str) or ""), NAME, part.rest())
    if kind == "real_time_user_audio_video_asset_pointer":
        audio = get_as(part.value, "audio_asset_pointer", dict)
        if get_as(audio, "asset_pointer", str) and not part.has("video_container_asset_pointer"):
            url = part.child("audio_asset_pointer").take("asset_pointer")
            return keep_extra({"type": "audio", "url": url}, NAME, part.rest(), mark=True)
    if kind in _MEDIA and get_as(part.value, "asset_pointer", str):
        media = {"type": _MEDIA[kind], "url": part.take("asset_pointer")}
        return keep_extra(media, NAME, part.rest(), mark=True)
    return raw_part(NAME, value)
