import copy
import json
import pickle
from pathlib import Path

import pytest

import chatcodec as cc

MEDIA = [cc.Image, cc.Audio, cc.Video, cc.Document]
MAKERS = [
    lambda **rest: cc.Text("a", **rest),
    lambda **rest: cc.Thinking("a", **rest),
    *(lambda cls=cls, **rest: cls(b"\xff", mime_type="a/b", **rest) for cls in MEDIA),
    lambda **rest: cc.ToolCall("a", "f", {"x": [1]}, **rest),
    lambda **rest: cc.ToolCall(None, "f", "{", **rest),
    lambda **rest: cc.ToolResult("a", "f", 0, content=cc.Image(url="u"), is_error=True, **rest),
    lambda **rest: cc.Raw("anthropic", {"type": "new"}, **rest),
]


@pytest.mark.parametrize("make", MAKERS)
def test_parts_are_values(make):
    part, marked = make(), make(extensions={"acme": {"signature": "s"}})
    assert (part, hash(part)) == (make(), hash(make()))
    assert [other() == part for other in MAKERS].count(True) == 1
    assert (part.extensions, marked.extensions) == ({}, {"acme": {"signature": "s"}})
    assert part != marked
    assert pickle.loads(pickle.dumps(marked)) == copy.deepcopy(marked) == marked
    assert cc.loads(cc.dumps([cc.AssistantMessage([part, marked])]))[0].parts == (part, marked)
    with pytest.raises(AttributeError):
        part.text = "b"
    with pytest.raises(TypeError):
        marked.extensions["acme"] = 1


def test_match_on_parts():
    def fields(part):
        match part:
            case cc.Text(text) | cc.Thinking(text):
                return text
            case cc.Image(data, mime_type=mime_type):
                return data, mime_type
            case cc.ToolCall(id, name, value) | cc.ToolResult(id, name, value):
                return id, name, value
            case cc.Raw(provider, data):
                return provider, data

    assert [fields(make()) for make in MAKERS] == [
        *("a", "a", (b"\xff", "a/b"), None, None, None),
        *(("a", "f", {"x": [1]}), (None, "f", None), ("a", "f", 0)),
        ("anthropic", {"type": "new"}),
    ]


@pytest.mark.parametrize("cls", MEDIA)
@pytest.mark.parametrize("sources", [{}, {"data": b"", "url": "u"}, {"path": "p", "file_id": "f"}])
def test_media_has_exactly_one_source(cls, sources):
    with pytest.raises(cc.EncodeError, match="exactly one"):
        cls(**sources)


def test_a_link_given_as_data_gets_advice():
    with pytest.raises(cc.EncodeError, match="url="):
        cc.Image("https://example.com/a.png")


def test_media_guesses_nothing_and_copies_its_bytes():
    data = bytearray(b"%PDF-1")
    document = cc.Document(data)
    data.clear()
    assert (document.data, document.mime_type) == (b"%PDF-1", None)


def test_from_file_reads_now_and_a_path_is_a_reference(tmp_path):
    (tmp_path / "a.pdf").write_bytes(b"%PDF-1")
    expected = cc.Document(b"%PDF-1", mime_type="application/pdf", filename="a.pdf")
    assert cc.Document.from_file(tmp_path / "a.pdf") == expected
    assert cc.Document(path=Path("missing.pdf")).path == "missing.pdf"
    with pytest.raises(FileNotFoundError):
        cc.Document.from_file(tmp_path / "missing.pdf")


def reloaded(part):
    return cc.Message.from_json(cc.AssistantMessage(part).to_json()).parts[0]


@pytest.mark.parametrize(
    ("given", "arguments"), [(None, {}), ("", {}), (" \n", {}), ('{"a": 1, "a": 2}', {"a": 2})]
)
def test_argument_text_becomes_a_dict(given, arguments):
    for call in (cc.ToolCall("a", "f", given), cc.ToolCall("a", "f", raw_arguments=given)):
        assert (call.arguments, call.raw_arguments, call.is_valid) == (arguments, None, True)
        assert reloaded(call) == call


DEEP = '{"a":' + "[" * 256 + "]" * 256 + "}"


@pytest.mark.parametrize(
    "text", ['{"a": ', "[1]", '"{}"', "null", '{"a": NaN}', '{"a":1e400}', DEEP]
)
def test_other_text_stays_raw(text):
    for call in (cc.ToolCall("a", "f", text), reloaded(cc.ToolCall("a", "f", text))):
        assert (call.arguments, call.raw_arguments, call.is_valid) == (None, text, False)


@pytest.mark.parametrize(
    ("keywords", "text"),
    [
        ({}, ""),
        ({"value": "a"}, "a"),
        ({"value": False}, "false"),
        ({"value": {"é": [1, None]}}, '{"é":[1,null]}'),
        ({"value": 1, "content": ["a", cc.Image(b"x"), "b"]}, "a\nb"),
        ({"value": 1, "content": cc.Image(b"x")}, "1"),
    ],
)
def test_a_results_text(keywords, text):
    result = cc.ToolResult("a", **keywords)
    assert result.text == reloaded(result).text == cc.ToolMessage(result).text == text


def test_bytes_in_a_result_point_to_document():
    with pytest.raises(cc.EncodeError, match="Document") as caught:
        cc.ToolResult("a", "f", {"raw": bytes.fromhex("fbfffe0080686472")})
    assert caught.value.path == "$.value.raw"


@pytest.mark.parametrize(
    "make",
    [
        lambda: cc.Text(None),
        lambda: cc.Text("a", extensions=[1]),
        lambda: cc.ToolCall("a", None),
        lambda: cc.ToolCall("a", "f", [1]),
        lambda: cc.ToolCall("a", "f", {}, raw_arguments="{"),
        lambda: cc.ToolCall("a", "f", json.loads(DEEP)),
        lambda: cc.ToolResult("a", content=cc.ToolCall("a", "f")),
        lambda: cc.ToolResult("a", is_error="yes"),
        lambda: cc.Raw("x", {1}),
    ],
)
def test_a_bad_part_cannot_be_built(make):
    with pytest.raises(cc.EncodeError):
        make()


@pytest.mark.parametrize(
    ("part", "fields", "expected"),
    [
        (cc.Text("a", extensions={"k": 1}), {"text": "b"}, cc.Text("b", extensions={"k": 1})),
        (cc.Thinking("a", extensions={"k": 1}), {"extensions": None}, cc.Thinking("a")),
        (cc.Image(b"1", mime_type="m"), {"url": "u"}, cc.Image(url="u", mime_type="m")),
        (cc.Document(b"1"), {"filename": "f"}, cc.Document(b"1", filename="f")),
        (cc.ToolCall("c", "f", "{cut"), {"name": "g"}, cc.ToolCall("c", "g", "{cut")),
        (cc.ToolCall("c", "f", "{cut"), {"arguments": {"a": 1}}, cc.ToolCall("c", "f", {"a": 1})),
        (cc.ToolCall("c", "f", {"a": 1}), {"raw_arguments": "{"}, cc.ToolCall("c", "f", "{")),
        (
            cc.ToolResult("c", "f", 1, content="a"),
            {"value": None},
            cc.ToolResult("c", "f", content="a"),
        ),
        (cc.Raw("p", [1]), {"provider": "q"}, cc.Raw("q", [1])),
    ],
)
def test_replace(part, fields, expected):
    assert part.replace(**fields) == expected != part
    assert part.replace() == part
    with pytest.raises(TypeError, match="no field 'colour'"):
        part.replace(colour=1)


def test_replace_checks_values_and_keeps_a_later_versions_keys():
    data = (
        b'{"id":"m","role":"user","content":[{"type":"text","text":"a","later":1},{"type":"new"}]}'
    )
    [message] = cc.loads(data)
    text, unknown = message.parts
    changed = message.replace(parts=[text.replace(text="b"), unknown.replace()])
    assert changed.to_json() == data.replace(b'"a"', b'"b"')
    with pytest.raises(cc.EncodeError, match=r"\$\.text"):
        text.replace(text=7)
