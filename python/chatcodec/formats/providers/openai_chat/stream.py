"""Chat Completions chunks to one reply."""

from binascii import a2b_base64
from collections import defaultdict
from typing import Any

from chatcodec.errors import Path
from chatcodec.formats.interface import Json
from chatcodec.formats.providers.openai_chat.reader import NAME, THINKING_FIELDS, read_reply
from chatcodec.formats.providers.openai_chat.stream_calls import Call, Calls
from chatcodec.formats.shared.media import take_base64, to_base64
from chatcodec.formats.shared.nodes import Node, get_as, mismatch, nodes, without_blanks
from chatcodec.formats.shared.stored_dicts import objects_in, text_part, texts_of
from chatcodec.formats.streaming import (
    Delta,
    Stream,
    provider_error,
    text_deltas,
    with_counts,
)

_HELPER_EVENTS = ("chunk", "content.", "refusal.", "tool_calls.", "logprobs.")
_REPLY_KEYS = ("id", "model", "service_tier", "citations", "usage", "x_groq", "error")
_PROSE_IN_DETAILS = ("text", "summary")


class _Detail:
    """An item of `reasoning_details`, or of a `reasoning` part's summary."""

    def __init__(self) -> None:
        self._members: Json = {}
        self._pieces: defaultdict[str, list[str]] = defaultdict(list)

    @property
    def id(self) -> str:
        return get_as(self._members, "id", str)

    def is_over(self, following: Node) -> bool:
        signature = self._members.get("signature")
        has_more = any(following.value.get(key) for key in _PROSE_IN_DETAILS)
        is_signed_anew = following.value.get("signature") not in (None, "", signature)
        return following.has("data") or bool(signature and (has_more or is_signed_anew))

    def feed(self, detail: Node) -> str:
        text = ""
        for key in _PROSE_IN_DETAILS:
            if (piece := detail.optional(key, str)) is not None:
                self._pieces[key].append(text := piece)
        self._members |= detail.rest()
        return text

    def assemble(self) -> Json:
        return self._members | {key: "".join(texts) for key, texts in self._pieces.items()}


class ChatStream(Stream):
    changing_keys = ("created", "obfuscation", "p", "usage")
    may_interleave = True

    def __init__(self) -> None:
        self._reply: Json = {}
        self._finish_reason: str | None = None
        self._fields: defaultdict[str, list[str]] = defaultdict(list)
        # Runs of ("text" or "thinking", pieces), and any other part as (None, [part]).
        self._content: list[tuple[str | None, list[Any]]] = []
        self._calls = Calls()
        self._legacy_call: Call | None = None
        self._details: list[_Detail] = []
        self._open_details: dict[tuple[str, str], _Detail] = {}
        self._details_by_id: dict[tuple[str, str], _Detail] = {}
        self._audio: Json = {}
        self._audio_data = bytearray()
        self._rest: Json = {}

    def is_whole_reply(self, value: Json) -> bool:
        choices = value.get("choices")
        first = choices[0] if choices and type(choices) is list else None
        return type(first) is dict and "delta" not in first and bool(first.get("message"))

    @property
    def has_ended(self) -> bool:
        return bool(self._finish_reason)

    def path_of_piece(self, event: Json) -> Path | None:
        match event:
            case {"choices": [{"delta": dict(delta)} as choice]} if not choice.get("finish_reason"):
                given = without_blanks(delta, ("role",))
            case _:
                return None
        if given.keys() in ({"content"}, *({key} for key in THINKING_FIELDS)):
            return ("choices", 0, "delta", *given)
        match given:
            case {"tool_calls": [{"index": int(index), "function": dict(function)} as call]}:
                is_bare = without_blanks(call, ("type",)).keys() == {"index", "function"}
                if len(given) == 1 and is_bare and without_blanks(function).keys() == {"arguments"}:
                    path = ("choices", 0, "delta", "tool_calls", 0, "function", "arguments")
                    return path if self._calls.passes_on(index) else None
        return None

    def feed(self, event: Node) -> list[Delta]:
        if str(event.value.get("type")).startswith(_HELPER_EVENTS):
            # The SDK's helper wraps each chunk, and adds events that repeat it.
            return self.feed(event.child("chunk")) if event.has("chunk") else []
        if event.value.get("type") == "error":
            raise provider_error(NAME, event.value.get("error") or event.value)
        if event.value.keys().isdisjoint(("choices", "usage", "error", "object")):
            raise mismatch("an array", None, (*event.path, "choices"))
        usage = event.optional("usage", dict) or event.child("x_groq").optional("usage", dict)
        given = {
            "id": event.take("id"),
            "model": event.optional("model", str),
            "citations": event.take("citations"),
            "service_tier": event.take("service_tier"),
            "usage": usage and with_counts(self._reply.get("usage", {}), usage),
        }
        self._reply |= {key: value for key, value in given.items() if value}
        deltas = []
        for choice in event.items("choices"):
            if not choice.optional("index", int):
                deltas += self._feed_delta(choice.child("delta"))
                if reason := choice.optional("finish_reason", str):
                    deltas += self._finish(reason)
                if choice.value.get("error"):
                    self._finish_reason = self._finish_reason or "error"
                    raise provider_error(NAME, choice.value["error"])
        if event.value.get("error"):
            raise provider_error(NAME, event.value["error"])
        return deltas

    def feed_fast(self, value: Any) -> Delta | None:
        """The fast path for a chunk with text and nothing else that is new."""
        choices = value.get("choices") if type(value) is dict else None
        if type(choices) is not list or len(choices) != 1 or type(choice := choices[0]) is not dict:
            return None
        delta = choice.get("delta")
        text = delta.get("content") if type(delta) is dict and len(delta) == 1 else None
        if type(text) is not str or not text:
            return None
        if choice.get("index") or choice.get("finish_reason") or choice.get("error"):
            return None
        for key in _REPLY_KEYS:
            if key in value and value[key] is not None and value[key] != self._reply.get(key):
                return None
        self._add_prose("text", text)
        return Delta("text", text)

    def _finish(self, reason: str) -> list[Delta]:
        self._finish_reason = reason
        ends = map(Call.end, self._calls.all, self._calls.have_ended(reason))
        legacy = self._legacy_call.end(True) if self._legacy_call else []
        return [delta for end in ends for delta in end] + legacy

    def _feed_delta(self, delta: Node) -> list[Delta]:
        delta.drop("role", "channel")
        if delta.value.get("reasoning_content") == "":
            self._fields["reasoning_content"].append("")
        thoughts = [self._feed_field(delta, key) for key in THINKING_FIELDS]
        thoughts += [self._feed_detail(detail) for detail in delta.items("reasoning_details")]
        deltas = text_deltas("thinking", next(filter(None, thoughts), None))
        deltas += self._feed_content(delta)
        deltas += text_deltas("text", self._feed_field(delta, "refusal"))
        deltas += [self._calls.feed(call) for call in delta.items("tool_calls")]
        if any((function := delta.child("function_call")).value.values()):
            self._legacy_call = self._legacy_call or Call(0)
            deltas.append(self._legacy_call.feed(function))
        if delta.has("audio"):
            self._feed_audio(delta.child("audio"))
        for key, value in delta.rest().items():
            if isinstance(value, list) and isinstance(self._rest.get(key), list):
                self._rest[key] += value
            else:
                self._rest[key] = value
        return deltas

    def _feed_field(self, node: Node, key: str) -> str | None:
        if piece := node.optional(key, str):
            self._fields[key].append(piece)
        return piece

    def _feed_content(self, delta: Node) -> list[Delta]:
        content, path = delta.take("content"), (*delta.path, "content")
        if isinstance(content, str):
            self._add_prose("text", content)
            return text_deltas("text", content)
        if not isinstance(content, list | None):
            raise mismatch("a string or an array", content, path)
        deltas = []
        for part in nodes(content or [], path):
            if part.value.get("type") == "text":
                self._add_prose("text", text := part.required("text", str))
                deltas += text_deltas("text", text)
            elif part.value.get("type") == "thinking":
                self._add_prose("thinking", text := "".join(texts_of(part.take("thinking"))))
                deltas += text_deltas("thinking", text)
            elif part.value.get("type") == "reasoning" and objects_in(part.value.get("summary")):
                for item in part.items("summary"):
                    deltas += text_deltas("thinking", self._feed_summary(item))
            else:
                self._content.append((None, [part.value]))
        return deltas

    def _feed_summary(self, item: Node) -> str:
        kind, details = self._content[-1] if self._content else (None, [])
        if kind != "reasoning" or details[0].is_over(item):
            self._content.append(("reasoning", details := [_Detail()]))
        text: str = details[0].feed(item)
        return text

    def _add_prose(self, kind: str, text: str) -> None:
        if text and self._content and self._content[-1][0] == kind:
            self._content[-1][1].append(text)
        elif text:
            self._content.append((kind, [text]))

    def _feed_detail(self, detail: Node) -> str:
        """A detail continues the last of its type and index, unless that one is signed already."""
        kind, given_id = str(detail.value.get("type")), get_as(detail.value, "id", str)
        key = (kind, str(detail.value.get("index")))
        open_one = self._open_details.get(key)
        if open_one is not None and not detail.has("index") and open_one is not self._details[-1]:
            open_one = None
        # Some gateways give every detail the same index, and only the ids differ.
        if open_one is not None and given_id and open_one.id not in ("", given_id):
            open_one = self._details_by_id.get((kind, given_id))
        if open_one is None or open_one.is_over(detail):
            self._details.append(open_one := _Detail())
        self._open_details[key] = self._details_by_id[kind, given_id] = open_one
        return open_one.feed(detail)

    def _feed_audio(self, audio: Node) -> None:
        if audio.has("data"):
            self._audio_data += a2b_base64(take_base64(audio, "data"))
        self._feed_field(audio, "transcript")
        self._audio |= {key: audio.take(key) for key in ("id", "expires_at") if audio.has(key)}

    def message(self) -> Json:
        fields: Json = {key: "".join(pieces) for key, pieces in self._fields.items()}
        transcript = fields.pop("transcript", None)
        body = self._rest | fields
        body["content"] = [_whole_part(kind, pieces) for kind, pieces in self._content]
        ended = self._calls.have_ended(self._finish_reason)
        body["tool_calls"] = list(map(Call.assemble, self._calls.all, ended))
        body["reasoning_details"] = [detail.assemble() for detail in self._details]
        body["audio"] = self._audio | {
            "data": to_base64(bytes(self._audio_data)),
            "transcript": transcript,
        }
        if self._legacy_call is not None:
            is_finished = self._finish_reason not in (None, "length", "content_filter", "error")
            body["function_call"] = self._legacy_call.function(is_finished)
        choice = {"message": body, "finish_reason": self._finish_reason}
        return read_reply(Node(self._reply | {"choices": [choice]}))


def _whole_part(kind: str | None, pieces: list[Any]) -> Any:
    if kind is None:
        return pieces[0]
    if kind == "reasoning":
        return {"type": kind, "summary": [pieces[0].assemble()]}
    text = text_part("".join(pieces))
    return text if kind == "text" else {"type": "thinking", "thinking": [text]}
