"""The OpenAI Agents SDK's own runner, on our session and on its `SQLiteSession`."""

import asyncio
import json

import agents
import httpx2
import openai
import pytest

import chatcodec as cc
from chatcodec.agents import Session
from chatcodec.declarations import PROVIDERS
from tests.formats.providers.rules import check_rules

pytestmark = pytest.mark.anyio
RESPONSES = "openai-responses"


def reasoning(n):
    return {"type": "reasoning", "id": f"rs_{n}", "summary": [], "encrypted_content": f"e{n}"}


def answer(n, text):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    item = {"type": "message", "id": f"msg_{n}", "role": "assistant", "status": "completed"}
    return item | {"content": content}


def call(n, city):
    item = {"type": "function_call", "id": f"fc_{n}", "call_id": f"call_{n}", "name": "weather"}
    return item | {"arguments": f'{{"city":"{city}"}}', "status": "completed"}


def result(n):
    return {"type": "function_call_output", "call_id": f"call_{n}", "output": "4"}


REPLIES = [
    [reasoning(1), answer(1, "Looking."), call(1, "Oslo"), call(2, "Bergen")],
    [reasoning(2), answer(2, "Cold in both.")],
    [answer(3, "Yes.")],
    [answer(4, "Still yes.")],
]
ITEMS = [{"role": "user", "content": "Oslo?"}, *REPLIES[0], result(1), result(2), *REPLIES[1]]


@agents.function_tool
def weather(city: str) -> str:
    """The temperature in a city."""
    return "4"


async def talk(session):
    """The requests of three runs, the last of which takes the place of the second."""
    sent = []

    def respond(request):
        sent.append(json.loads(request.content))
        reply = {"id": f"resp_{len(sent)}", "object": "response", "status": "completed"}
        return httpx2.Response(200, json=reply | {"output": REPLIES[len(sent) - 1]})

    transport = httpx2.AsyncClient(transport=httpx2.MockTransport(respond))
    client = openai.AsyncOpenAI(api_key="made-up", http_client=transport)
    agent = agents.Agent("A", tools=[weather], model=agents.OpenAIResponsesModel("m", client))
    config = agents.RunConfig(tracing_disabled=True)
    for question in ("Oslo?", "Sure?"):
        await agents.Runner.run(agent, question, session=session, run_config=config)
    popped = [await session.pop_item(), await session.pop_item()]
    await agents.Runner.run(agent, "Really?", session=session, run_config=config)
    return sent, popped, await session.get_items()


@pytest.mark.parametrize("limit", [None, 3])
async def test_the_runner_sends_what_it_sends_with_its_own_session(either_store, limit):
    settings = {"session_settings": agents.SessionSettings(limit=limit)}
    ours, theirs = (
        Session("chat", either_store, **settings),
        agents.SQLiteSession("chat", **settings),
    )
    assert isinstance(ours, agents.memory.Session)
    sent, *rest = await talk(ours)
    assert (sent, *rest) == await talk(theirs)
    assert len(sent) == 4
    theirs.close()


async def test_any_provider_can_continue_it(store):
    await talk(Session("chat", store))
    history = store.load("chat")
    assert history.check() == []
    assert [call.arguments["city"] for call in history[1].tool_calls] == ["Oslo", "Bergen"]
    for format in PROVIDERS:
        request = cc.render(history, format, on_loss="ignore")
        check_rules(request, format)
        assert "Cold in both." in cc.parse(request, format).text


UNUSUAL = [
    {"role": "system", "content": "First."},
    {"role": "developer", "content": "Second."},
    {"role": "assistant", "content": "One."},
    {"role": "assistant", "content": ""},
    {"role": "assistant", "content": "Two."},
    {"type": "web_search_call", "id": "ws_1", "status": "searching"},
    {"type": "function_call", "call_id": "c" * 200, "name": "a.b", "arguments": "{cut"},
    {"type": "function_call_output", "call_id": "c" * 200, "output": "x"},
    {"type": "custom_tool_call", "call_id": "call_1", "name": "sh", "input": "ls"},
    {"type": "custom_tool_call_output", "call_id": "call_1", "output": "a"},
    call(1, "again"),
    result(1),
    {"type": "computer_call_output", "call_id": "nobody", "output": {"type": "screenshot"}},
    result(9),
    {"type": "from_the_future", "x": [1]},
    reasoning(1),
    {"role": "user", "content": ""},
    reasoning(2),
]


@pytest.mark.parametrize("items", [ITEMS, UNUSUAL], ids=["usual", "unusual"])
@pytest.mark.parametrize("at_a_time", [1, 100])
async def test_items_come_back_one_for_one(store, items, at_a_time):
    session = Session("chat", store)
    for start in range(0, len(items), at_a_time):
        await session.add_items(items[start : start + at_a_time])
    for limit in range(1, len(items) + 2):
        assert await session.get_items(limit) == items[-limit:]
    assert await session.get_items(0) == []
    for end in reversed(range(len(items))):
        assert await session.pop_item() == items[end]
        assert await session.get_items() == items[:end]
    assert await session.pop_item() is None


async def test_recorded_items_come_back_one_for_one(store, recorded):
    inputs = [case["request"].get("input") for case in recorded(RESPONSES)]
    lists = [items for items in inputs if isinstance(items, list) and len(items) > 1]
    assert len(lists) > 20
    for items in lists:
        session = Session("chat", store)
        await session.add_items(items)
        back = await session.get_items()
        assert len(back) == len(items)
        assert cc.parse({"input": back}, RESPONSES).text == store.load("chat").text
        assert [await session.pop_item() for _ in items] == back[::-1]
        assert store.load("chat") == []


async def test_pops_at_once_lose_and_repeat_nothing(either_store):
    session = Session("chat", either_store)
    await session.add_items(ITEMS)
    popped = await asyncio.gather(*(session.pop_item() for _ in ITEMS))
    assert sorted(map(ITEMS.index, popped)) == list(range(len(ITEMS)))


async def test_it_continues_a_conversation_from_elsewhere(store):
    signed = cc.Thinking("Hm.", extensions={"anthropic": {"signature": "s"}})
    reply = cc.AssistantMessage([signed, "Looking.", cc.ToolCall(None, "f")], usage=cc.Usage(1, 2))
    waiting = [cc.Message("ui-waiting") for _ in range(3)]
    store.append("chat", [cc.UserMessage("Q"), reply, cc.ToolMessage(cc.ToolResult(None, "f", 1))])
    store.append("chat", waiting)
    session = Session("chat", store)
    with pytest.warns(cc.LossWarning, match="thinking"):
        *_, made, answered = await session.get_items(2)
    assert made["call_id"] == answered["call_id"]
    assert (await session.pop_item())["output"] == "1"
    assert (await session.pop_item())["name"] == "f"
    assert store.load("chat")[-1].to_json() == reply.replace(parts=reply.parts[:2]).to_json()
    await session.clear_session()
    assert store.conversations() == []


async def test_bad_input_adds_nothing(store):
    with pytest.raises(cc.DecodeError, match=r"input\[1\]"):
        await Session("chat", store).add_items([ITEMS[0], 7])
    assert store.conversations() == []
    with pytest.raises(TypeError, match="expected a store"):
        Session("chat", "chats.db")


SPELLED = [
    {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Oslo?"}]},
    reasoning(1) | {"content": [], "status": None},
    call(1, "Oslo") | {"arguments": '{"city": "Oslo"}'},
    result(1),
    answer(1, "") | {"content": [answer(1, "Cold.")["content"][0] | {"logprobs": []}]},
]


async def test_items_come_back_in_the_form_that_they_came_in_until_they_are_edited(store):
    session = Session("chat", store)
    await session.add_items(SPELLED)
    assert await session.get_items() == SPELLED
    assert await session.pop_item() == SPELLED[-1]
    first, *rest = store.load("chat")
    store.replace("chat", [first.replace(content="Bergen?"), *rest])
    assert await session.get_items() == [{"role": "user", "content": "Bergen?"}, *SPELLED[1:-1]]
    assert b"Oslo?" not in cc.dumps(store.load("chat"))


@pytest.mark.parametrize("outputs", [[SPELLED[4:]], [SPELLED[1:3], SPELLED[4:]]])
async def test_the_sdk_compacts_a_session_by_itself(store, outputs):
    paths = []

    def respond(request):
        paths.append(request.url.path)
        if paths[-1].endswith("/compact"):
            summary = {"id": "cmp_1", "type": "compaction", "encrypted_content": "opaque"}
            reply = {"object": "response.compaction", "output": [summary]}
        else:
            reply = {"object": "response", "status": "completed", "output": outputs[len(paths) - 1]}
        return httpx2.Response(200, json={"id": f"resp_{len(paths)}"} | reply)

    transport = httpx2.AsyncClient(transport=httpx2.MockTransport(respond))
    client = openai.AsyncOpenAI(api_key="made-up", http_client=transport)
    agent = agents.Agent("A", tools=[weather], model=agents.OpenAIResponsesModel("m", client))
    session = agents.OpenAIResponsesCompactionSession(
        "chat", Session("chat", store), client=client, should_trigger_compaction=lambda _: True
    )
    config = agents.RunConfig(tracing_disabled=True)
    await agents.Runner.run(agent, "Oslo?", session=session, run_config=config)
    assert paths == ["/v1/responses"] * len(outputs) + ["/v1/responses/compact"]
