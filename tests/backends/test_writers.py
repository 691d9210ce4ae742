"""Rust's writers give the bytes and the losses of the providers' Python modules."""

import io
import json
import sys
from itertools import islice, product
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

import chatcodec as cc
from chatcodec import _pure
from chatcodec._backend import current_backend
from chatcodec.declarations import PROVIDERS
from chatcodec.formats.shared.media import _OTHER_IMAGES, BY_SUFFIX
from chatcodec.message.media_files import _SIGNATURES
from chatcodec.testing import histories
from tests.backends import documents as docs
from tests.formats.providers.building import SERVERS
from tests.formats.providers.generating import TANGLED
from tests.golden.providers import inputs
from tests.golden.providers.histories import HISTORIES
from tests.golden.providers.results import HERE

pytestmark = pytest.mark.skipif(cc.BACKEND != "rust", reason="compares Rust with Python")

TARGETS = [(name, None) for name in PROVIDERS] + [(it, name) for name, it in SERVERS.items()]
LONG = ("text", "content", "value", "name", "url", "filename", "file_id", "signature")
TOOLS = [cc.ToolSpec(name, "Looks.", {"type": "object"}) for name in ("f", "g.h")]


def golden_histories():
    yield from map(cc.MessageList, HISTORIES.values())
    for format, cases in inputs.INPUTS.items():
        for case in cases.values():
            try:
                yield cc.parse(case, format)
            except cc.ChatCodecError:
                continue


GOLDEN = list(golden_histories())
MESSAGES = [message for history in GOLDEN for message in history]
PARTS = [part for message in MESSAGES for part in message.parts]
# What providers have said of their parts, to be put on any other.
EXTENSIONS = [part.extensions for part in PARTS if part.extensions]


def everything_written(history, format, server):
    losses = []
    options = {"on_loss": losses.append, "file_root": HERE, "server": server}
    written = [
        cc.dumps(history, format=format, **options),
        repr(cc.render(history, format, **options)),
        cc.request(history, format, tools=TOOLS, cache=True, **options),
    ]
    if server is None:
        lines = io.BytesIO()
        lines.name = "history.jsonl"
        cc.save(lines, history, format=format, on_loss=losses.append, file_root=HERE)
        written += [lines.getvalue(), cc.dumps(history, format=format, on_loss="ignore")]
    return written, list(map(str, losses))


def assert_written_alike(history, targets=TARGETS):
    for format, server in targets:
        declined = AssertionError("Rust left the history to Python")
        with mock.patch(
            "chatcodec.formats.providers.shared.provider.make_plan", side_effect=declined
        ):
            in_rust = everything_written(history, format, server)
        with mock.patch.object(current_backend, "write_request", _pure.write_request):
            assert in_rust == everything_written(history, format, server), (format, server)


def test_the_golden_histories():
    for history in GOLDEN:
        assert_written_alike(history)
        assert_written_alike(history.repair())


@pytest.mark.parametrize("format", PROVIDERS)
def test_recorded_exchanges(recorded, format):
    for case in recorded(format):
        history = cc.parse(case["request"], format)
        if case.get("response"):
            history += cc.parse(case["response"], format)
        assert_written_alike(history, [t for t in TARGETS if t[1] is None or t[0] == format])


some_targets = st.lists(st.sampled_from(TARGETS), min_size=3, max_size=3)


@given(histories() | histories(paired=True) | TANGLED, some_targets)
def test_any_history(history, targets):
    assert_written_alike(history, targets)


@given(docs.serialized(docs.message_dicts()), some_targets)
def test_any_stored_document(data, targets):
    try:
        history = cc.loads(data, format="chatcodec")
    except cc.DecodeError:
        return
    assert_written_alike(history, targets)


@st.composite
def altered(draw, extensions):
    """A provider's own words about a part, with one value made arbitrary."""
    format, said = draw(st.sampled_from(list(extensions.items())))
    if isinstance(said, dict) and said and draw(st.booleans()):
        said = draw(altered(said)) if draw(st.booleans()) else said
    elif draw(st.booleans()):
        said = draw(docs.free_json)
    return extensions | {format: said}


@st.composite
def shuffled_messages(draw):
    message = draw(st.sampled_from(MESSAGES))
    parts = [*message.parts, *draw(st.lists(st.sampled_from(PARTS), max_size=2))]
    stored = cc.Message(message.role, parts, name=message.name).to_dict()
    listed = [*stored.get("tools", ()), *(stored["content"] or ())]
    for part in (part for part in listed if isinstance(part, dict) and draw(st.booleans())):
        extensions = part.get("extensions") or draw(st.sampled_from(EXTENSIONS))
        part["extensions"] = draw(altered(extensions))
    if extensions := message.extensions:
        stored["extensions"] = draw(st.just(extensions) | altered(extensions))
    return cc.loads(json.dumps([stored]), format="chatcodec")[0]


@given(st.lists(shuffled_messages(), max_size=6), some_targets)
def test_the_providers_own_parts_in_any_order_and_state(history, targets):
    assert_written_alike(history, targets)


@st.composite
def dialogues(draw):
    roles = draw(st.permutations([cc.UserMessage, cc.AssistantMessage]))
    return [roles[n % 2](f"Turn {n} ") for n in range(draw(st.integers(0, 8)))]


@given(
    st.lists(st.tuples(dialogues(), st.integers(0, 3)), max_size=4),
    st.sampled_from(GOLDEN) | TANGLED,
    some_targets,
)
def test_plain_dialogue_amid_anything(stretches, others, targets):
    history, rest = [], iter(others)
    for dialogue, count in stretches:
        history += [*islice(rest, count), *dialogue]
    assert_written_alike([*history, *rest], targets)


def test_plain_dialogue_at_each_place_of_the_golden_histories():
    dialogue = [role("Words") for role in (cc.UserMessage, cc.AssistantMessage) * 4]
    for history in GOLDEN:
        for at, start in product(range(1, len(history)), (0, 1)):
            mixed = [*history[:at], *dialogue[start:], *history[at:]]
            assert_written_alike(mixed, [TARGETS[(at + start + len(history)) % len(TARGETS)]])


def test_long_texts_stay_in_their_places():
    def lengthened(value):
        if isinstance(value, dict):
            return {
                k: v * 200 if k in LONG and isinstance(v, str) else lengthened(v)
                for k, v in value.items()
            }
        return list(map(lengthened, value)) if isinstance(value, list) else value

    for history in GOLDEN:
        data = json.dumps(lengthened(json.loads(cc.dumps(history))))
        assert_written_alike(cc.loads(data, format="chatcodec"))


def test_every_known_media_type_and_suffix():
    kinds = {"image": cc.Image, "audio": cc.Audio, "video": cc.Video}
    for suffix, mime_type in BY_SUFFIX.items():
        kind = kinds.get(mime_type.partition("/")[0], cc.Document)
        parts = [
            kind(b"words", mime_type=mime_type),
            kind(url=f"https://example.com/a.{suffix.upper()}?b=c.png#d"),
            kind(url=f"s3://bucket/a.{suffix}"),
            cc.Document(b"words", filename=f"a.{suffix}"),
            cc.Document(b"\xff", mime_type=mime_type),
        ]
        assert_written_alike([cc.UserMessage(parts)], TARGETS[: len(PROVIDERS)])


HEADS = [
    # A RIFF file has its type at offset 8.
    *(b"RIFF\0\0\0\0"[:offset] + signature for offset, signature, _ in _SIGNATURES),
    *_OTHER_IMAGES,
    *(b"", b"PK\3\4"),
]


@pytest.mark.parametrize("head", HEADS)
def test_media_is_known_by_the_same_first_bytes(head):
    kinds = (cc.Image, cc.Audio, cc.Video, cc.Document)
    types = (None, "application/octet-stream", "IMAGE/JPG", "audio/x-wav; rate=1")
    for data in (head, head[:-1], head + bytes(12)):
        parts = [kind(data, mime_type=mime_type) for kind in kinds for mime_type in types]
        assert_written_alike(list(map(cc.UserMessage, parts)), TARGETS[: len(PROVIDERS)])


@pytest.mark.parametrize("format", PROVIDERS)
def test_python_does_no_more_for_more_messages(format):
    def calls(history):
        events = []
        sys.setprofile(lambda *event: events.append(event[1]))
        try:
            cc.dumps(history, format=format, on_loss="ignore")
        finally:
            sys.setprofile(None)
        return len(events)

    calls(MESSAGES)
    assert calls(MESSAGES * 5) == calls(MESSAGES)
