"""LangChain's own runner, on our history and on its in-memory one."""

import pytest
from langchain_core.chat_history import InMemoryChatMessageHistory
from langchain_core.language_models import BaseChatModel
from langchain_core.load import dumpd
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables.history import RunnableWithMessageHistory

import chatcodec as cc
from chatcodec.langchain import ChatMessageHistory

pytestmark = [pytest.mark.anyio, pytest.mark.filterwarnings("ignore::DeprecationWarning")]

USAGE = {"input_tokens": 5, "output_tokens": 2, "total_tokens": 7}
IMAGE = {"type": "image_url", "image_url": {"url": "https://example.com/a.png"}}
ASKED = [
    HumanMessage([{"type": "text", "text": "Here?"}, IMAGE], name="kim"),
    ToolMessage("4", tool_call_id="c1", artifact={"raw": [4]}),
    HumanMessage("Sure?"),
]
REPLIES = [
    AIMessage("", id="a", tool_calls=[{"id": "c1", "name": "weather", "args": {"city": "Oslo"}}]),
    AIMessage("Cold.", id="b", usage_metadata=USAGE, response_metadata={"model_name": "m"}),
    # As a reply from LangChain's cache does, it has an earlier one's id.
    AIMessage("Cold.", id="b"),
]


class Scripted(BaseChatModel):
    seen: list

    @property
    def _llm_type(self):
        return "scripted"

    def _generate(self, messages, *_, **__):
        self.seen.append(messages)
        return ChatResult(generations=[ChatGeneration(message=REPLIES[len(self.seen) - 1])])


async def talk(history, is_awaited):
    model, config = Scripted(seen=[]), {"configurable": {"session_id": "chat"}}
    chain = RunnableWithMessageHistory(model, lambda session_id: history)
    for message in ASKED:
        await chain.ainvoke([message], config) if is_awaited else chain.invoke([message], config)
    return model.seen, await history.aget_messages() if is_awaited else history.messages


@pytest.mark.parametrize("is_awaited", [False, True])
async def test_the_model_sees_what_it_sees_with_langchains_history(either_store, is_awaited):
    history = ChatMessageHistory("chat", either_store)
    seen, kept = await talk(history, is_awaited)
    assert (seen, kept) == await talk(InMemoryChatMessageHistory(), is_awaited)
    assert len(kept) == 6
    await history.aclear() if is_awaited else history.clear()
    assert history.messages == []


async def test_it_keeps_ordinary_messages(store):
    store.append("chat", cc.MessageList([cc.SystemMessage("Be brief.")], {"title": "t"}))
    history = ChatMessageHistory("chat", store)
    await talk(history, False)
    stored = store.load("chat")
    assert (stored.check(), stored.usage) == ([], cc.Usage(5, 2))
    assert cc.render(stored, "anthropic", on_loss="ignore")["system"] == "Be brief."
    history.messages = history.messages[:2]
    history.add_ai_message("Hello.")
    assert [message.text for message in store.load("chat")] == ["Be brief.", "Here?", "Hello."]
    assert store.load("chat").metadata == {"title": "t"}


@pytest.mark.parametrize("spell", [dumpd, lambda given: [each.model_dump() for each in given]])
def test_a_conversation_opens_whichever_spelling_it_came_in(store, spell):
    given = [*ASKED, *REPLIES[:2], HumanMessage("Hi", additional_kwargs={"a": {"lc": 1}})]
    store.append("kim", cc.parse(spell(given)))
    history = ChatMessageHistory("kim", store)
    history.add_user_message("More.")
    assert history.messages == [*given, HumanMessage("More.")]
