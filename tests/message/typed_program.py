"""A user's program, for mypy. Each ignore marks a mistake that it must catch."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import assert_type

import chatcodec as cc


@cc.extension("test.typed")
@dataclass
class Pin:
    rank: int


def add(x: int) -> int:
    return x + 1


def use() -> cc.MessageList:
    call = cc.ToolCall("c1", "add", {"x": 1})
    prompt = cc.UserMessage(["Look:", [cc.Image(url="u")]], metadata={"k": 1})
    history = cc.MessageList([cc.Message("system", "Be brief."), prompt])
    history.append(cc.Message("assistant", None, tool_calls=[call], usage=cc.Usage(21, 9)))
    history.append(cc.ToolMessage([bound() for bound in history[-1].functions([add])]))
    history += [cc.AssistantMessage("2")]
    assert_type(prompt.with_metadata(k=2), cc.UserMessage)
    assert_type(prompt.with_extension(Pin(1)).extension(Pin), Pin | None)
    assert_type(prompt.created_at, datetime | None)
    assert_type(history[1:] + history.repair().trim(max_messages=3), cc.MessageList)
    assert_type(history.cost().total, Decimal)
    assert_type([problem.index for problem in history.check()], list[int])
    assert_type(cc.ToolMessage.builder().result(cc.ToolResult("c1")).build(), cc.ToolMessage)
    for message in history:
        match message:
            case cc.ToolMessage():
                assert_type(message.responses, tuple[cc.ToolResponse, ...])
            case cc.Message(role, (cc.Text(text), *_)):
                assert_type(role + text, str)
    return history


def misuse(message: cc.Message) -> None:
    cc.UserMessage(3)  # type: ignore[arg-type]
    cc.UserMessage("x", metdata={})  # type: ignore[call-arg]
    cc.Message()  # type: ignore[call-arg]
    message.role = "user"  # type: ignore[misc]
    message.metadata["k"] = 1  # type: ignore[index]
