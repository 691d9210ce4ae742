"""A user's program, for mypy. Each ignore marks a mistake that it must catch."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import TYPE_CHECKING, Any, assert_type

import chatcodec as cc

if TYPE_CHECKING:
    from openai import OpenAI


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


def drop_in(client: "OpenAI") -> None:
    history = cc.load("chat.json")
    history.append({"role": "user", "content": "Hi"})
    if old := history.overflow(1000):
        history.append(cc.Message.summary(old.text, through=old.last))
    reply = client.chat.completions.create(model="m", messages=history.fit(1000).to_dicts())
    history.append(reply.choices[0].message)
    for call in history[-1].get("tool_calls", []):
        history += [{"role": "tool", "tool_call_id": call["id"], "content": history[0]["content"]}]
    assert_type(history.map_text(str.strip), cc.MessageList)
    assert_type(cc.UserMessage("Hi").map_text(str.strip), cc.UserMessage)
    assert_type(cc.render(history, "anthropic"), dict[str, Any])
    assert_type(cc.render(history, "langchain"), list[dict[str, Any]])
    assert_type(cc.dumps([{"role": "user", "content": "Hi"}], envelope=False), bytes)
    cc.save("chat.json", history, format="openai-chat", envelope=False)


def misuse(message: cc.Message) -> None:
    cc.UserMessage(3)  # type: ignore[arg-type]
    cc.UserMessage("x", metdata={})  # type: ignore[call-arg]
    cc.Message()  # type: ignore[call-arg]
    message.role = "user"  # type: ignore[misc]
    cc.MessageList().append("Hi")  # type: ignore[arg-type]
    message.metadata["k"] = 1  # type: ignore[index]
    message["role"] = "user"  # type: ignore[index, assignment]
