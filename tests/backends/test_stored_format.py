"""The shape of the stored format, byte for byte: key order, one spelling, and room to grow."""

import json
from decimal import Decimal

import pytest

import chatcodec as cc
from tests.backends.support import on_both_backends

pytestmark = [pytest.mark.one_backend, on_both_backends]

EVERY_KEY = (
    b'{"id":"m","role":"assistant","content":"a","reasoning_content":"r","compaction":true,'
    b'"instructions":true,"tools":[{"id":"c","name":"f","arguments":{},"extensions":{"p":1}}],'
    b'"usage":{"input_tokens":1,"output_tokens":2,"reasoning_tokens":3,"input_audio_tokens":4,'
    b'"output_audio_tokens":5,"input_image_tokens":6,"cache_read_tokens":7,'
    b'"cache_write_tokens":8,"total_tokens":9,"cost_nano_usd":10},"name":"n","model":"x",'
    b'"stop_reason":"s","annotations":[1],"metadata":{"k":1},"extensions":{"p":1},"later":1}'
)
CALL = cc.ToolCall("c", "f", {"b": 1, "a": 2})
CALL_KEYS = b'"id":"c","name":"f","arguments":{"b":1,"a":2}'


def assistant(keys):
    return b'{"id":"m","role":"assistant",%b}' % keys


def backwards(value):
    if isinstance(value, dict):
        return {key: backwards(value[key]) for key in reversed(value)}
    return [backwards(item) for item in value] if isinstance(value, list) else value


def test_a_document_is_an_array_an_envelope_or_lines(backend):
    first = b'{"id":"1","role":"user","content":"a"}'
    second = b'{"id":"2","role":"ui","content":null}'
    array = b"[%b,%b]" % (first, second)
    envelope = b'{"messages":%b,"metadata":{"k":1}}' % array
    messages = [backend.UserMessage("a", id="1"), backend.Message("ui", id="2")]
    assert backend.dumps([]) == b"[]"
    assert backend.dumps(cc.MessageList(messages, {})) == array
    assert backend.dumps(cc.MessageList(messages, {"k": 1})) == envelope
    for given, written in {
        array: array,
        envelope: envelope,
        b'{"metadata":{"k":1},"messages":%b}' % array: envelope,
        b'{"messages":%b,"metadata":{}}' % array: array,
        b"%b\n%b\n" % (first, second): array,
        first: b"[%b]" % first,
    }.items():
        assert backend.dumps(backend.loads(given)) == written


@pytest.mark.parametrize("options", [{"separators": (",", ":")}, {}, {"indent": "\t"}])
def test_keys_are_put_in_order(backend, options):
    given = json.dumps([backwards(json.loads(EVERY_KEY))], **options)
    assert backend.dumps(backend.loads(given)) == b"[%b]" % EVERY_KEY


def test_any_two_keys_that_changed_places_are_put_back(backend):
    members = list(json.loads(EVERY_KEY).items())
    for index in range(len(members) - 1):
        swapped = [*members[:index], members[index + 1], members[index], *members[index + 2 :]]
        given = json.dumps([dict(swapped)], separators=(",", ":"))
        assert backend.dumps(backend.loads(given)) == b"[%b]" % EVERY_KEY


@pytest.mark.parametrize(
    ("parts", "keys"),
    [
        ([], b'"content":null'),
        ([""], b'"content":""'),
        ([cc.Text("a")], b'"content":"a"'),
        (["a", "b"], b'"content":["a","b"]'),
        ([cc.Thinking("r")], b'"content":null,"reasoning_content":"r"'),
        ([cc.Thinking("")], b'"content":null,"reasoning_content":""'),
        (
            [cc.Thinking("r"), cc.Thinking("s")],
            b'"content":[{"type":"thinking","text":"s"}],"reasoning_content":"r"',
        ),
        (["a", cc.Thinking("r")], b'"content":["a",{"type":"thinking","text":"r"}]'),
        (
            [cc.Thinking("r", extensions={"p": 1})],
            b'"content":[{"type":"thinking","text":"r","extensions":{"p":1}}]',
        ),
        (
            [cc.Thinking("r"), "a", CALL, CALL],
            b'"content":"a","reasoning_content":"r","tools":[{%b},{%b}]' % (CALL_KEYS, CALL_KEYS),
        ),
        (
            [CALL, "a", CALL],
            b'"content":[{"type":"tool_call",%b},"a"],"tools":[{%b}]' % (CALL_KEYS, CALL_KEYS),
        ),
        ([cc.ToolCall(None, "f")], b'"content":null,"tools":[{"name":"f","arguments":{}}]'),
        (
            [cc.ToolCall("c", "f", '{"a":')],
            rb'"content":null,"tools":[{"id":"c","name":"f","raw_arguments":"{\"a\":"}]',
        ),
    ],
)
def test_parts_are_divided_among_reasoning_content_and_tools(backend, parts, keys):
    assert backend.AssistantMessage(parts, id="m").to_json() == assistant(keys)
    expected = tuple(cc.Text(part) if isinstance(part, str) else part for part in parts)
    assert backend.loads(assistant(keys))[0].parts == expected


@pytest.mark.parametrize(
    ("part", "stored"),
    [
        (cc.Text("a", extensions={"p": 1}), b'{"type":"text","text":"a","extensions":{"p":1}}'),
        (
            cc.Image(b"\xfb\xff", filename="n", mime_type="t", extensions={"p": 1}),
            b'{"type":"image","data":"+/8=","mime_type":"t","filename":"n","extensions":{"p":1}}',
        ),
        (cc.Image(b""), b'{"type":"image","data":""}'),
        (cc.Audio(b"\0"), b'{"type":"audio","data":"AA=="}'),
        (cc.Video(url="https://a/b"), b'{"type":"video","url":"https://a/b"}'),
        (cc.Document(path="a/b"), b'{"type":"document","path":"a/b"}'),
        (cc.Document(file_id="f"), b'{"type":"document","file_id":"f"}'),
        (cc.ToolResult(None), b'{"type":"tool_result"}'),
        (cc.ToolResult("c", value=False), b'{"type":"tool_result","id":"c","value":false}'),
        (
            cc.ToolResult("c", "f", 0, content="a", is_error=True),
            b'{"type":"tool_result","id":"c","name":"f","value":0,"content":"a","is_error":true}',
        ),
        (
            cc.ToolResult("c", content=["a", cc.Image(url="u")]),
            b'{"type":"tool_result","id":"c","content":["a",{"type":"image","url":"u"}]}',
        ),
        (cc.Raw("p", {"type": "x"}), b'{"type":"raw","provider":"p","data":{"type":"x"}}'),
    ],
)
def test_a_part_has_its_type_first_and_then_its_fields(backend, part, stored):
    expected = assistant(b'"content":[%b]' % stored)
    assert backend.AssistantMessage(part, id="m").to_json() == expected
    for given in (expected, json.dumps(backwards(json.loads(expected)))):
        (message,) = backend.loads(given)
        assert (message.to_json(), message.parts) == (expected, (part,))


@pytest.mark.parametrize(
    ("usage", "stored"),
    [
        (cc.Usage(), b"{}"),
        (cc.Usage(input_tokens=0, output_tokens=9), b'{"output_tokens":9,"total_tokens":9}'),
        (cc.Usage(cost=Decimal("1.000000002")), b'{"cost_nano_usd":1000000002}'),
        (cc.Usage(cost=Decimal(0)), b'{"cost_nano_usd":0}'),
    ],
)
def test_usage_leaves_out_zero_counts(backend, usage, stored):
    expected = assistant(b'"content":null,"usage":%b' % stored)
    assert backend.AssistantMessage(usage=usage, id="m").to_json() == expected
    assert backend.loads(expected)[0].usage == usage


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        (b'"name":"n"', b'"content":null,"name":"n"'),
        (b'"content":[]', b'"content":null'),
        (b'"content":["a"]', b'"content":"a"'),
        (b'"content":[{"type":"text","text":"a","extensions":{}}]', b'"content":"a"'),
        (b'"content":["a",{"type":"text","text":"b"}]', b'"content":["a","b"]'),
        (rb'"c\u006fntent":"\u0061\/"', b'"content":"a/"'),
        (b'"content":"a","name":null,"usage":null,"reasoning_content":null', b'"content":"a"'),
        (b'"content":"a","compaction":false', b'"content":"a"'),
        (b'"content":"a","instructions":false', b'"content":"a"'),
        (b'"content":"a","tools":[]', b'"content":"a"'),
        (b'"content":"a","annotations":[]', b'"content":"a"'),
        (b'"content":"a","metadata":{}', b'"content":"a"'),
        (b'"content":"a","extensions":{}', b'"content":"a"'),
        (
            b'"content":[{"type":"thinking","text":"r"},"a"]',
            b'"content":"a","reasoning_content":"r"',
        ),
        (
            b'"content":["a",{"type":"tool_call",%b}]' % CALL_KEYS,
            b'"content":"a","tools":[{%b}]' % CALL_KEYS,
        ),
        (
            rb'"content":null,"tools":[{"id":"c","name":"f","arguments":"{\"b\": 1, \"a\": 2}"}]',
            b'"content":null,"tools":[{%b}]' % CALL_KEYS,
        ),
        (
            b'"content":null,"tools":[{"name":"f","raw_arguments":""}]',
            b'"content":null,"tools":[{"name":"f","arguments":{}}]',
        ),
        (
            b'"content":[{"type":"tool_result","value":null,"content":["a"],"is_error":false}]',
            b'"content":[{"type":"tool_result","content":"a"}]',
        ),
        (
            b'"content":null,"usage":{"input_tokens":2,"output_tokens":0}',
            b'"content":null,"usage":{"input_tokens":2,"total_tokens":2}',
        ),
    ],
)
def test_another_form_becomes_the_canonical_one(backend, given, stored):
    document = b"[%b,%b,%b]" % (assistant(stored), assistant(given), assistant(stored))
    assert backend.dumps(backend.loads(document)) == b"[%b]" % b",".join([assistant(stored)] * 3)
    assert backend.Message.from_json(assistant(given)).to_json() == assistant(stored)


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        *(("AI", "assistant"), ("model", "assistant"), ("Human", "user"), ("SYSTEM", "system")),
        *((role, role) for role in ("ui", "content-stream", "ui-waiting", "Critic", "uſer")),
    ],
)
def test_every_role_is_saved(backend, given, stored):
    document = '[{"id":"m","role":"%s","content":"a"}]'
    assert backend.dumps(backend.loads(document % given)) == (document % stored).encode()
    assert backend.dumps([backend.Message(given, "a", id="m")]) == (document % stored).encode()


LATER = (
    b'{"id":"m","role":"assistant","content":[{"type":"hologram","z":null,"a":{"b":[]}},'
    b'{"type":"text","text":"a","tone":false},{"type":"image","url":"u","alt":""},'
    b'{"type":"tool_result","content":[{"type":"scent"}],"took":1.0}],'
    b'"tools":[{"id":"c","name":"f","arguments":{},"mode":"x"}],'
    b'"usage":{"input_tokens":1,"total_tokens":1,"video_tokens":0},"z":null,"a":{}}'
)


def test_unknown_keys_and_part_types_are_written_back(backend):
    for given in (LATER, json.dumps(json.loads(LATER), indent=1)):
        assert backend.dumps(backend.loads(given)) == b"[%b]" % LATER
    assert backend.Message.from_dict(json.loads(LATER)).to_json() == LATER


def test_unknown_keys_come_last_in_their_own_order(backend):
    given = b'{"z":1,"id":"m","a":2,"content":[{"y":1,"type":"new","b":2}],"role":"user"}'
    stored = b'{"id":"m","role":"user","content":[{"type":"new","y":1,"b":2}],"z":1,"a":2}'
    assert backend.loads(given)[0].to_json() == stored


def test_unknown_keys_and_part_types_survive_replace(backend):
    (message,) = backend.loads(LATER)
    named = LATER.replace(b'},"z":null', b'},"name":"n","z":null')
    assert message.replace(name="n").to_json() == named
    for field in ("parts", "content", "tool_calls", "usage"):
        assert message.replace(name="n", **{field: getattr(message, field)}).to_json() == named
    assert message.replace(content=[*message.contents, "b"]).to_json() == LATER.replace(
        b'}],"tools"', b'},"b"],"tools"'
    )
    assert message.with_metadata(k=1).to_json() == LATER.replace(
        b'},"z":null', b'},"metadata":{"k":1},"z":null'
    )


def test_unknown_keys_count_in_equality(backend):
    assert backend.loads(LATER) != backend.loads(LATER.replace(b'"a":{}}', b'"a":[]}'))
    assert backend.loads(LATER) == backend.loads(LATER.replace(b'"took":1.0', b'"took":1'))
