import chatcodec as cc


def rich_history(*, awkward=False):
    """With `awkward`, it also has what pydantic's JSON and msgpack cannot hold."""
    call = cc.ToolCall("c1", "look", {"n": 2**70, "x": 1.0, "none": None})
    messages = [
        cc.UserMessage(["Nul \x00 and 😀", cc.Image(b"\x89PNG\xff", mime_type="image/png")]),
        cc.AssistantMessage(cc.Thinking("hm"), tool_calls=[call], usage=cc.Usage(1, 2, cost="0.1")),
        cc.ToolMessage(cc.ToolResult("c1", "look", [1], is_error=True), metadata={"k": None}),
        cc.Message.from_dict({"id": "m4", "role": "critic", "later": {"a": 1}}),
    ]
    if awkward:
        messages.append(cc.UserMessage("half \ud83d"))
    return cc.MessageList(messages, metadata={"title": "Trip", "big": 2**70})


def assert_whole(got, sent):
    assert type(got) is cc.MessageList
    assert cc.dumps(got) == cc.dumps(sent)
