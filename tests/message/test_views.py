import base64

import pytest

import chatcodec as cc

CALL = cc.ToolCall("c1", "f")
LINK = cc.Image(url="https://example.com/a.png")
PNG = b"\x89PNG\r\n\x1a\n\xff"
FLAGS = [
    "system",
    "user",
    "assistant",
    "tool",
    "llm",
    "content",
    "thinking",
    "stream",
    "stream_end",
    "done",
    "hidden",
]


@pytest.mark.parametrize(
    ("given", "content", "contents"),
    [
        (None, None, ()),
        ([], None, ()),
        ("", "", (cc.Text(""),)),
        ([cc.Text("a")], "a", (cc.Text("a"),)),
        (LINK, (LINK,), (LINK,)),
        (["a", "b"], (cc.Text("a"), cc.Text("b")), (cc.Text("a"), cc.Text("b"))),
        ([cc.Thinking("hm"), CALL, "a"], "a", (cc.Text("a"),)),
    ],
)
def test_content_never_has_thinking_or_calls(given, content, contents):
    message = cc.AssistantMessage(given)
    assert (message.content, message.contents) == (content, contents)


def test_parts_keep_their_order():
    parts = (cc.Thinking("1"), cc.Text("a"), CALL, cc.Thinking("2"), cc.ToolCall("c2", "f"))
    [message] = cc.loads(cc.dumps([cc.AssistantMessage(parts)]))
    assert message.parts == parts
    assert (message.reasoning_content, message.tool_calls) == ("1\n2", (parts[2], parts[4]))


def test_keywords_and_parts_spell_the_same_message():
    by_keyword = cc.AssistantMessage("a", id="m", reasoning_content="hm", tool_calls=[CALL])
    by_part = cc.AssistantMessage([cc.Thinking("hm"), "a", CALL], id="m")
    assert by_keyword.to_json() == by_part.to_json()


@pytest.mark.parametrize(
    ("role", "content", "text"),
    [
        ("user", None, ""),
        ("user", ["a", "", LINK, "b"], "a\n\nb"),
        ("assistant", ["a", "b"], "ab"),
        ("assistant", [cc.Thinking("hm"), "a", CALL, "b"], "a\nb"),
        ("tool", [cc.ToolResult("a", value={"k": 1}), "b"], '{"k":1}\nb'),
    ],
)
def test_text(role, content, text):
    assert cc.Message(role, content).text == text


def test_images_by_url_and_files():
    files = (cc.Image(PNG), cc.Image(path="a.png"), cc.Document(file_id="f"), cc.Audio(url="u"))
    message = cc.UserMessage(["x", LINK, files])
    assert (message.image_urls, message.files) == ((LINK,), files)
    assert (cc.UserMessage(LINK).has_image_url, cc.UserMessage(LINK).has_file) == (True, False)
    assert (cc.UserMessage(files).has_image_url, cc.UserMessage(files).has_file) == (False, True)


def test_calls_and_results_are_flagged_by_what_is_held():
    result = cc.ToolResult("c1")
    assert cc.ToolMessage(["x", result]).tool_results == (result,)
    messages = [cc.Message.with_tools([CALL]), cc.ToolMessage(result), cc.ToolMessage("plain")]
    flags = [(message.is_tool_call, message.is_tool_return) for message in messages]
    assert flags == [(True, False), (False, True), (False, False)]


ROLE_FLAGS = {
    "system": "system",
    "user": "user",
    "user-sent": "user hidden ui_visible",
    "assistant": "assistant llm",
    "tool": "tool",
    "content-stream": "content stream hidden ui_visible",
    "content-non-stream": "content hidden ui_visible",
    "think-stream": "thinking stream hidden ui_visible",
    "end-stream": "stream_end hidden",
    "done": "done hidden",
    **dict.fromkeys(["ui", "ui-warning", "summary"], "hidden ui_visible"),
    **dict.fromkeys(["ui-waiting", "ui-waiting-bg"], "hidden ui_visible transient"),
    **dict.fromkeys(["project", "agent-stage", "agent-issues"], "hidden"),
    **dict.fromkeys(["developer", "my-plugin"], ""),
}


@pytest.mark.parametrize(("role", "flags"), ROLE_FLAGS.items())
def test_flags_follow_from_the_role_alone(role, flags):
    [message] = cc.loads(cc.dumps([cc.UserMessage("x").replace(role=role)]))
    names = [*FLAGS, "ui_visible", "transient"]
    assert {name for name in names if getattr(message, f"is_{name}")} == set(flags.split())


def test_parse_json_takes_any_value():
    assert cc.AssistantMessage(['{"a": [1', ", 2]}"]).parse_json() == {"a": [1, 2]}
    assert cc.AssistantMessage(" 3 ").parse_json() == 3


@pytest.mark.parametrize("content", [None, "{", "NaN", "1 2"])
def test_parse_json_refuses_the_rest(content):
    with pytest.raises(cc.DecodeError):
        cc.AssistantMessage(content).parse_json()


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("```py\na\n```\nand\n```c\nb\nc\n```\nend", "b\nc"),
        ("```\n\na\n\n\n```", "\na"),
        ("```\r\na\r\n```", "a\r"),
        ("```\n```", ""),
        ("```\na\n```\nprose\n```\nb", "prose"),
        ("```\nunclosed", None),
        (" ```\na\n ```", None),
        ("~~~\na\n~~~", None),
        (None, None),
    ],
)
def test_extract_last_code(text, code):
    assert cc.AssistantMessage(text).extract_last_code() == code


def serialized(*images, **options):
    request = {"images": ["old"], "role": "user"}
    cc.UserMessage(["x", images]).serialize_images(request, **options)
    return request


def test_serialize_images_gives_plain_base64_last():
    encoded = base64.b64encode(PNG).decode()
    request = serialized(cc.Image(PNG), cc.Image(url=f"data:image/png;base64,{encoded}"))
    assert list(request.items()) == [("role", "user"), ("images", [encoded, encoded])]


def test_serialize_images_takes_the_type_from_the_name_else_the_bytes(tmp_path):
    files = {"text.png": b"text", "bare": PNG, "notes.txt": b"notes"}
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    images = [cc.Image(path=name) for name in [*files, "missing.png", "nul\x00.png", "."]]
    encoded = serialized(*images, file_root=tmp_path)["images"]
    assert list(map(base64.b64decode, encoded)) == [b"text", PNG]


def test_serialize_images_removes_the_key_when_none_is_valid():
    invalid = LINK, cc.Image(b"junk"), cc.Image(url="data:image/png;base64,é"), cc.Document(PNG)
    assert serialized(*invalid) == {"role": "user"}


def test_serialize_images_reads_nothing_outside_the_root(tmp_path):
    root, outside = tmp_path / "root", tmp_path / "root-outside.png"
    root.mkdir()
    outside.write_bytes(PNG)
    (root / "link.png").symlink_to(outside)
    images = [cc.Image(path=path) for path in (outside, "../root-outside.png", "link.png")]
    assert serialized(*images, file_root=root) == serialized(*images) == {"role": "user"}


def test_repr_is_short():
    assert repr(cc.UserMessage("hi", id="m")) == "UserMessage('hi', id='m')"
    assert repr(cc.Message("ui", id="m")) == "Message('ui', None, id='m')"
    assert len(repr(cc.AssistantMessage(["x" * 9999, cc.Image(bytes(9999)), [CALL] * 99]))) < 260


def test_match_on_messages():
    def describe(message):
        match message:
            case cc.UserMessage(str(text)):
                return text
            case cc.AssistantMessage(tool_calls=[cc.ToolCall(_, name), *_]):
                return name
            case cc.ToolMessage([cc.ToolResult(value=value)]):
                return value
            case cc.Message(role, None):
                return role

    messages = [cc.UserMessage("hi"), cc.Message.with_tools([CALL]), cc.Message("done")]
    messages.append(cc.ToolMessage(cc.ToolResult("c1", value=4)))
    assert list(map(describe, messages)) == ["hi", "f", "done", 4]
