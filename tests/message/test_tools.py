"""Running calls, and building the message of their results."""

from dataclasses import dataclass

import pytest

import chatcodec as cc

A, B = cc.ToolResult("a", "f", content="1"), cc.ToolResult("b", "f", content="2")


def add(x, y=1):
    return x + y


def run(tool, arguments=None):
    [bound] = cc.Message.with_tools([cc.ToolCall("a", "f", arguments)]).functions({"f": tool})
    return bound()


def test_each_call_is_bound_to_its_tool():
    calls = [cc.ToolCall("a", "add", {"x": 1}), cc.ToolCall("b", "add", {"x": 2, "y": 5})]
    message = cc.AssistantMessage(tool_calls=calls, available_tools=[add])
    first, second = message.functions()
    assert (first.id, first.name, first.arguments) == ("a", "add", {"x": 1})
    assert (first(), second()) == (cc.ToolResult("a", "add", 2), cc.ToolResult("b", "add", 7))
    assert message.functions({"add": lambda x: -x})[0]().value == -1
    assert cc.UserMessage("x").functions([add]) == ()


@pytest.mark.parametrize(
    ("tool", "arguments", "kind"),
    [
        (None, {}, "NoSuchToolError"),
        (add, '{"x": ', "InvalidArgumentsError"),
        (add, {"z": 1}, "TypeError"),
        (lambda: 1 / 0, {}, "ZeroDivisionError"),
        (lambda: {"when": object()}, {}, "EncodeError"),
    ],
)
def test_failures_become_error_results(tool, arguments, kind):
    result = run(tool, arguments)
    assert (result.id, result.name, result.is_error) == ("a", "f", True)
    assert (result.value["error"], result.value["type"]) == (True, kind)
    assert result.value["message"]


def test_an_interrupt_is_not_swallowed():
    def interrupted():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(interrupted)


def test_a_tool_may_give_parts_or_a_result():
    content = ["See:", cc.Image(b"x")]
    assert run(lambda: content) == cc.ToolResult("a", "f", content=content)
    failed = run(lambda: cc.ToolResult(None, value=1, is_error=True))
    assert failed == cc.ToolResult("a", "f", 1, is_error=True)


def test_responses_reduce_results_to_text():
    results = [
        cc.ToolResult("a", "f", content=["1", cc.Image(b"x"), "2"], is_error=True),
        cc.ToolResult(None, content=cc.Image(b"x")),
        cc.ToolResult("c", value={"k": 1}),
    ]
    responses = cc.ToolMessage(["skipped", results]).responses
    assert responses == (("a", "f", "12"), (None, None, None), ("c", None, '{"k":1}'))
    assert responses[0].response_data == "12"


@pytest.mark.parametrize(("data", "content"), [(None, None), ("", (cc.Text(""),))])
def test_a_response_becomes_one_text_or_none(data, content):
    response = cc.ToolResponse("a", "f", data)
    message = cc.ToolMessage.builder().responses([response]).build()
    assert (message.tool_results[0].content, message.responses) == (content, (response,))


def test_the_builder_appends_parts_and_replaces_metadata():
    builder = cc.ToolMessage.builder()
    assert builder.build() == cc.ToolMessage()
    builder.result(A).parts([cc.Text("x")]).results([B]).metadata({"a": 1}).metadata({"b": 2})
    assert builder.build() == cc.ToolMessage([A, "x", B], metadata={"b": 2})


@pytest.mark.parametrize(
    ("parts", "responses", "expected"),
    [
        ([cc.Text("x"), A, cc.Text("y"), A], [("b", "f", "2")], ["x", B, "y"]),
        ([cc.Text("x")], [("b", "f", "2")], ["x", B]),
        ([A, cc.Text("x")], [], ["x"]),
    ],
)
def test_the_last_responses_stand_in_for_all_results(parts, responses, expected):
    builder = cc.ToolMessage.builder().responses([cc.ToolResponse("z", None, "first")])
    builder.responses(cc.ToolResponse(*response) for response in responses).parts(parts)
    assert builder.build() == cc.ToolMessage(expected)


@pytest.mark.parametrize("method", ["result", "results", "parts", "responses", "metadata"])
@pytest.mark.parametrize("value", [None, [None]])
def test_the_builder_refuses_none(method, value):
    with pytest.raises(cc.EncodeError):
        getattr(cc.ToolMessage.builder(), method)(value)


def test_mutate_starts_from_the_message_and_leaves_it_alone():
    message = cc.ToolMessage(A, name="n", metadata={"k": 1})
    changed = message.mutate().result(B).build()
    assert changed == cc.ToolMessage([A, B], name="n", metadata={"k": 1})
    assert (changed.id, message.parts) == (message.id, (A,))


@pytest.mark.parametrize("name", ["responses", "builder", "mutate"])
def test_only_tool_messages_have_these(name):
    assert not hasattr(cc.UserMessage("x"), name)


def test_a_tool_may_give_a_dataclass():
    @dataclass
    class Weather:
        celsius: int

    assert run(lambda: [Weather(4)]).value == [{"celsius": 4}]


@pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
def test_an_async_tool_is_pointed_to_the_processor():
    async def later(): ...

    with pytest.raises(TypeError, match=r"f is async.*processor\.Tool"):
        run(later)


def test_a_response_stands_for_its_result_and_not_for_three_texts():
    response = cc.ToolResponse("a", "f", "1")
    assert cc.ToolMessage([response]) == cc.Message("user", response) == cc.ToolMessage(A)
    assert cc.ToolMessage(B).replace(content=[response]).tool_results == (A,)
    assert cc.Message.tool_reply("x", "g", "1").replace(parts=[response]).parts == (A,)
    assert run(lambda: cc.ToolResponse(None, None, "1")) == A


@pytest.mark.parametrize("value", [4, 0.5, False, None, [], [1, "a"], [{"k": 1}], {"k": 1}])
def test_a_reply_of_json_is_a_value(value):
    assert cc.Message.tool_reply("a", "f", value).parts == (cc.ToolResult("a", "f", value),)


@pytest.mark.parametrize("content", ["", ["1", "2"], cc.Image(b"x"), ["1", [cc.Image(b"x")]]])
def test_a_reply_of_text_or_parts_is_content(content):
    [result] = cc.Message.tool_reply("a", "f", content).parts
    assert result == cc.ToolResult("a", "f", content=content)
