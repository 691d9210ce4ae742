from pydantic_ai import Agent
from pydantic_ai.messages import ModelMessagesTypeAdapter
from pydantic_ai.models.test import TestModel as Scripted

import chatcodec as cc


def test_the_recipe_saves_each_turn_once(store):
    def weather(city: str) -> int:
        return 4

    agent = Agent(Scripted(), instructions="Be brief.", tools=[weather])
    said = []
    for question in ("Oslo?", "Sure?"):
        earlier = ModelMessagesTypeAdapter.validate_json(
            cc.dumps(store.load("chat"), format="pydantic-ai")
        )
        assert earlier == said
        result = agent.run_sync(question, message_history=earlier)
        assert store.append("chat", cc.loads(result.new_messages_json())) > 0
        assert store.append("chat", cc.loads(result.new_messages_json())) == 0
        said = result.all_messages()
    assert store.load("chat").check() == []
