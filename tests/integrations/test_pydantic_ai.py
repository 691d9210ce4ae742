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


def test_messages_of_one_moment_get_stable_ids_of_their_own():
    def ids(run_id):
        time = {"timestamp": "2026-03-02T10:00:00Z"}
        part = {"part_kind": "user-prompt", "content": "Hi"} | time
        request = {"kind": "request", "parts": [part, part], "run_id": run_id} | time
        messages = cc.parse([request, request], "pydantic-ai")
        assert {m.created_at.isoformat() for m in messages} == {"2026-03-02T10:00:00+00:00"}
        return [message.id for message in messages]

    assert ids("a") == ids("a")
    assert len({*ids("a"), *ids("b")}) == 8
