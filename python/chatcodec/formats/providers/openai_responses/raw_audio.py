"""Audio with no header, which Responses takes only with its rate of samples."""

import re

from chatcodec.formats.interface import Json
from chatcodec.formats.shared.media import essence_of

_RATE = re.compile(r"; *rate=([0-9]{4,5})(?=;|\Z)")


def is_raw(audio: Json) -> bool:
    return essence_of(audio) in ("audio/pcm", "audio/l16")


def sample_rate(audio: Json) -> int | None:
    """The rate in a type such as `audio/pcm;rate=24000`, if Responses takes it."""
    found = _RATE.search(audio.get("mime_type", "")) if essence_of(audio) == "audio/pcm" else None
    return int(found[1]) if found and 8000 <= int(found[1]) <= 48000 else None
