"""The invokers fit tools and requests to the provider, as `request` does."""

import json

import pytest

import chatcodec as cc
from chatcodec.processor import Tool
from tests.formats.providers.building import values_of
from tests.processor.providers import ANTHROPIC, CHAT, GEMINI, PROVIDERS
from tests.processor.scripted import Recorder, processor_on

pytestmark = pytest.mark.anyio
each_provider = pytest.mark.parametrize("provider", PROVIDERS, ids=repr)
PAGED = {"type": "object", "properties": {"page[size]": {"type": "integer"}}}
COUNT = Tool(lambda **arguments: arguments, name="3d", parameters=PAGED)


@each_provider
async def test_a_call_under_changed_names_runs_the_users_tool(provider, server):
    name = "_3d" if provider is GEMINI else "3d"
    argument = "page_size_" if provider is ANTHROPIC else "page[size]"
    server.replies += [provider.call(name, {argument: 5}), provider.text("Five.")]
    invoker = provider.invoker(server.url, tools=[COUNT], on_loss="ignore")
    output = await processor_on(invoker).process(question="How many?")

    assert output.messages[2].tool_results[0].value == {"page[size]": 5}
    for request in server.requests:
        assert set(values_of("name", request)) == {name}
        assert list(values_of("properties", request["tools"])[0]) == [argument]


@each_provider
async def test_an_applications_ids_and_times_are_not_sent(provider, server):
    [items] = cc.render([cc.UserMessage("Q")], provider.format).values()
    stamped = [items[0] | {"id": "mine-1", "created_at": "2026-03-01T10:00:00Z"}]
    server.replies.append(provider.text("A"))
    await provider.invoker(server.url).invoke(cc.parse(stamped, provider.format))
    assert not any(text in json.dumps(server.requests[0]) for text in ("mine-1", "2026"))


@pytest.mark.parametrize(("name", "is_sent"), [(None, True), ("mistral", False)])
async def test_mistral_is_not_sent_stream_options(server, name, is_sent):
    server.replies.append(CHAT.stream(CHAT.events()))
    await CHAT.invoker(server.url, server=name).invoke([cc.UserMessage("Q")], None, Recorder())
    assert ("stream_options" in server.requests[0]) == is_sent
