"""Streams that are written, read back and bridged, wherever their bytes are cut."""

import copy
import json
from itertools import pairwise, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

import chatcodec as cc
from chatcodec.exchange.chunks import ChunkReader
from tests.backends.support import needs_rust
from tests.exchange.wire import PROVIDERS, frame, frames, text_events

WORDS = st.lists(
    st.sampled_from(["a", " b", "\n", '"', "\\", "é", "😀", "\u2028", "{", "\0"]),
    min_size=1,
    max_size=4,
).map("".join)
ARGUMENTS = st.dictionaries(
    WORDS, WORDS | st.integers(-9, 9) | st.lists(WORDS, max_size=2), max_size=2
)
ASK = {
    "openai-responses": {"input": "Hi"},
    "gemini": {"contents": [{"role": "user", "parts": [{"text": "Hi"}]}]},
    "bedrock": {"messages": [{"role": "user", "content": [{"text": "Hi"}]}]},
}


@st.composite
def replies(draw):
    calls = draw(st.lists(ARGUMENTS, max_size=3))
    parts = [
        *map(cc.Thinking, draw(st.lists(WORDS, max_size=1))),
        *map(cc.Text, draw(st.lists(WORDS, min_size=not calls, max_size=1))),
        *(cc.ToolCall(f"call_{at}", f"tool{at % 2}", it) for at, it in enumerate(calls)),
    ]
    stop = draw(st.sampled_from(["tool_use" if calls else "end_turn", "max_tokens", "refusal"]))
    usage = cc.Usage(draw(st.integers(9, 99)), draw(st.integers(1, 99)))
    return cc.AssistantMessage(parts, model="m", stop_reason=stop, usage=usage)


def cut(data, draw):
    places = sorted({0, len(data), *draw(st.lists(st.integers(0, len(data)), max_size=6))})
    return [data[start:end] for start, end in pairwise(places)]


def deltas(message, draw):
    calls = message.tool_calls
    for part in message.parts:
        if isinstance(part, cc.ToolCall):
            for piece in cut(json.dumps(part.arguments), draw):
                yield cc.Delta("tool_call", piece, calls.index(part), part.id, part.name)
        else:
            kind = "text" if isinstance(part, cc.Text) else "thinking"
            yield from (cc.Delta(kind, piece) for piece in cut(part.text, draw))


def essence(message):
    calls = [(call.id, call.name, call.arguments) for call in message.tool_calls]
    tokens = message.usage and (message.usage.input_tokens, message.usage.output_tokens)
    return message.text, message.reasoning_content or "", calls, message.ending, tokens


def read(chunks, format):
    accumulator = cc.Accumulator(format)
    found = [delta for chunk in (*chunks, b"") for delta in accumulator.feed_bytes(chunk)]
    return found, accumulator.message()


def new_bridge(client, provider):
    bridge = cc.Bridge(client, provider, on_loss="ignore")
    usage = {"stream_options": {"include_usage": True}} if client == "openai-chat" else {}
    body = ASK.get(client, {"messages": [{"role": "user", "content": "Hi"}]})
    bridge.request(body | usage, model="m", stream=True)
    return bridge


@pytest.mark.parametrize("format", PROVIDERS)
@given(message=replies(), data=st.data())
def test_what_is_written_is_read_back(format, message, data):
    assert essence(cc.loads(cc.reply(message, format), format=format).last) == essence(message)
    emitter, pieces = cc.Emitter(format, model="m"), list(deltas(message, data.draw))
    fed = pieces[: data.draw(st.integers(0, len(pieces)))]
    body = b"".join(map(emitter.feed, fed)) + emitter.end(message)
    found, again = read(cut(body, data.draw), format)
    assert (essence(again), again.model) == (essence(message), None if format == "bedrock" else "m")
    assert "".join(delta.text for delta in found if delta.kind == "text") == message.text


@given(st.sampled_from(PROVIDERS), st.sampled_from(PROVIDERS), replies(), st.data())
def test_a_bridge_carries_a_stream(client, provider, message, data):
    emitter, bridge = cc.Emitter(provider, model="m"), new_bridge(client, provider)
    body = b"".join(map(emitter.feed, deltas(message, data.draw))) + emitter.end(message)
    sent = b"".join(map(bridge.feed, [*cut(body, data.draw), b""]))
    assert essence(read([sent], client)[1]) == essence(bridge.message()) == essence(message)


@pytest.mark.parametrize(("client", "provider"), list(product(PROVIDERS, PROVIDERS)))
def test_each_piece_goes_on_as_it_arrives_and_a_cut_is_an_error(client, provider):
    pieces = [f"piece {number}" for number in range(5)]
    bridge, accumulator = new_bridge(client, provider), cc.Accumulator(client)
    for chunk in frames(text_events(provider, pieces), provider):
        sent = bridge.feed(chunk)
        texts = [delta.text for delta in (accumulator.feed_bytes(sent) if sent else ())]
        assert texts == [piece for piece in pieces if piece.encode() in chunk]
        if pieces[3] in texts:
            break
    with pytest.raises(cc.StreamError) as caught:
        accumulator.feed_bytes(bridge.feed(b""))
    assert caught.value.details is not None
    assert bridge.message().is_unfinished
    assert bridge.message().text == "".join(pieces[:4])
    assert bridge.feed(b"more") == b""


def outcome(chunks, client, provider):
    """All that a caller can see of a stream, read and bridged."""
    accumulator, bridge, seen = cc.Accumulator(provider), new_bridge(client, provider), []
    try:
        for chunk in (*chunks, b""):
            seen.append(accumulator.feed_bytes(chunk))
    except cc.DecodeError as error:
        seen = [type(error), str(error)]
    sent = b"".join(map(bridge.feed, [*chunks, b""]))
    own_id = bridge._blocks.writer.id.encode()
    sent = sent if client != "bedrock" else repr(list(_events(sent))).encode()
    sent = sent.replace(own_id, b"").replace(own_id[-16:], b"")
    return seen, sent.replace(b"%d" % bridge._blocks.writer.created, b""), bridge.message()


def _events(data):
    from chatcodec.framing.events import EventBody

    return EventBody().feed(data)


@needs_rust
@pytest.mark.one_backend
@pytest.mark.parametrize("provider", PROVIDERS)
@given(client=st.sampled_from(PROVIDERS), data=st.data())
def test_rust_answers_as_python_does(provider, client, data):
    kind = data.draw(st.sampled_from(["text", "thinking", "tool_call"]))
    odd = st.sampled_from(["", "\ud83d", "\ude00", " {", "\x85", '{"a":1}'])
    pieces = ['{"a":"', *data.draw(st.lists(WORDS | WORDS | odd, max_size=8)), '"}']
    style = {"ensure_ascii": data.draw(st.booleans())}
    style["separators"] = data.draw(st.sampled_from([None, (",", ":")]))
    chunks = frames(text_events(provider, pieces, kind), provider, **style)
    if data.draw(st.booleans()):
        at = data.draw(st.integers(0, len(chunks) - 1))
        place = data.draw(st.integers(0, len(chunks[at]) - 1))
        wrong = data.draw(st.sampled_from([b"", b"0", b" ", b'"', b"\xff", b"\n"]))
        chunks[at] = chunks[at][:place] + wrong + chunks[at][place + 1 :]
    chunks = data.draw(st.sampled_from([chunks, cut(b"".join(chunks), data.draw)]))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("chatcodec.exchange.reply.time", lambda: 1_800_000_000)
        in_rust = outcome(chunks, client, provider)
        patch.setattr(ChunkReader, "_learn", lambda *arguments: False, raising=False)
        assert in_rust == outcome(chunks, client, provider)


@needs_rust
@pytest.mark.parametrize("kind", ["text", "thinking", "tool_call"])
@pytest.mark.parametrize("provider", PROVIDERS)
def test_python_reads_only_a_few_events_of_a_long_stream(provider, kind, monkeypatch):
    chunks = frames(text_events(provider, ['{"a":"', *["word "] * 300, '"}'], kind), provider)
    read_in_python, original = [], ChunkReader._read_chunk
    counted = lambda self, *rest: read_in_python.append(self) or original(self, *rest)  # noqa: E731
    monkeypatch.setattr(ChunkReader, "_read_chunk", counted)
    assert len(read(chunks, provider)[0]) >= 302
    for client in ("anthropic", "openai-responses", provider):
        assert b"".join(map(new_bridge(client, provider).feed, chunks)).count(b"word ") >= 300
    assert len(read_in_python) < 4 * 16


@needs_rust
@pytest.mark.parametrize("size", [97, 700, 1400])
@pytest.mark.parametrize("provider", PROVIDERS)
def test_chunks_that_cut_events_give_each_piece_as_early_as_python_does(
    provider, size, monkeypatch
):
    body = b"".join(frames(text_events(provider, ["word "] * 300), provider))
    chunks = [body[at : at + size] for at in range(0, len(body), size)]
    read_in_python, original = [], ChunkReader._read_chunk
    counted = lambda self, *rest: read_in_python.append(self) or original(self, *rest)  # noqa: E731
    monkeypatch.setattr(ChunkReader, "_read_chunk", counted)
    monkeypatch.setattr("chatcodec.exchange.reply.time", lambda: 1_800_000_000)
    in_rust = outcome(chunks, "anthropic", provider)
    assert size < 700 or len(read_in_python) < len(chunks)  # Of two readers, each with every chunk.
    monkeypatch.setattr(ChunkReader, "_learn", lambda *arguments: False, raising=False)
    assert in_rust == outcome(chunks, "anthropic", provider)
    mixed = [bytearray(chunk) if at % 3 == 2 else chunk for at, chunk in enumerate(chunks)]
    monkeypatch.undo()
    assert read(mixed, provider)[1].text == "word " * 300


def test_anthropics_padding_and_a_copy_half_way():
    events = text_events("anthropic", list("abcdef"))
    chunks = [
        frame(it, "anthropic")[:-3] + b" " * (at % 4) + b"}\n\n" for at, it in enumerate(events)
    ]
    accumulator = cc.Accumulator("anthropic")
    assert (
        "".join(it.text for chunk in chunks[:6] for it in accumulator.feed_bytes(chunk)) == "abcd"
    )
    other = copy.deepcopy(accumulator)
    other.feed_bytes(b"".join(chunks[6:]))
    assert (accumulator.message().text, other.message().text) == ("abcd", "abcdef")


@pytest.mark.parametrize("format", PROVIDERS)
def test_an_emitter_that_fails_writes_an_error_and_then_nothing(format):
    emitter = cc.Emitter(format)
    body = emitter.feed(cc.Delta("text", "It is")) + emitter.fail(ValueError("out of luck"))
    with pytest.raises(cc.StreamError, match="out of luck"):
        read([body], format)
    with pytest.raises(ValueError, match="has ended"):
        emitter.end(cc.AssistantMessage("It is"))


def test_a_message_must_hold_what_the_deltas_have_sent():
    emitter = cc.Emitter("anthropic")
    emitter.feed(cc.Delta("text", "Yes"))
    with pytest.raises(cc.EncodeError, match="lacks text"):
        emitter.end(cc.AssistantMessage("No"))
