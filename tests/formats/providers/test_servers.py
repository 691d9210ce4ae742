"""`server=` adds one server's own rules."""

import json
import re

import pytest

import chatcodec as cc
from chatcodec import reference
from tests.formats.providers.building import SERVERS, rendered
from tests.formats.providers.rules import check_rules

MARK = {
    "openai-chat": {"cache_control": {"type": "ephemeral"}},
    "anthropic": {"cache_control": {"type": "ephemeral"}},
}
HISTORY = cc.MessageList(
    [
        cc.Message("developer", "Be brief."),
        cc.UserMessage(cc.Text("Weather?", extensions=MARK), name="ada"),
        cc.AssistantMessage(reasoning_content="Look.", tool_calls=[cc.ToolCall("call_1", "look")]),
        cc.ToolMessage(cc.ToolResult("call_1", "look", "Cloud.")),
        cc.AssistantMessage(
            tool_calls=[cc.ToolCall("call_2", "look"), cc.ToolCall("abcDEF123", "look")]
        ),
        cc.ToolMessage(
            [cc.ToolResult("abcDEF123", value="Second."), cc.ToolResult("call_2", value="First.")]
        ),
        cc.UserMessage("Well?"),
    ]
)


def chat(server, history=HISTORY):
    request, losses = rendered(history, "openai-chat", server=server)
    return request["messages"], [loss.path for loss in losses]


@pytest.mark.parametrize("server", SERVERS)
def test_every_way_of_writing_gives_one_valid_request(server, tmp_path):
    history = [*HISTORY, cc.AssistantMessage("Cloud."), cc.UserMessage("Thanks.")]
    options = {"format": SERVERS[server], "server": server, "on_loss": "ignore"}
    request = cc.render(history, **options)
    check_rules(request, options["format"])
    cc.save(tmp_path / "a.json", history, **options)
    assert (
        cc.dumps(history, **options)
        == reference.dumps(history, **options)
        == (tmp_path / "a.json").read_bytes()
    )
    assert json.loads(cc.dumps(history, **options)) == request
    assert request != cc.render(history, options["format"], on_loss="ignore")


def test_openai_gets_only_its_own_fields():
    messages, losses = chat("openai")
    assert not re.search("reasoning|cache_control", json.dumps(messages))
    assert "name" not in messages[3]
    assert losses == ["$[2]"]


def test_mistral_gets_short_ids_and_its_order_of_roles():
    messages, losses = chat("mistral")
    ids = [call["id"] for message in messages for call in message.get("tool_calls", ())]
    assert all(re.fullmatch("[a-zA-Z0-9]{9}", each) for each in ids)
    assert (len(set(ids)), ids[2]) == (3, "abcDEF123")
    roles = "system user assistant tool assistant tool tool assistant user"
    assert [message["role"] for message in messages] == roles.split()
    assert losses == ["$[1]", "$[2]"]
    assert chat("mistral", HISTORY[:4])[0] == messages[:4]
    assert chat("mistral", [cc.UserMessage("A"), cc.AssistantMessage("B")])[0][-1]["prefix"] is True


@pytest.mark.parametrize(
    ("server", "field", "stand_in"),
    [
        ("groq", "reasoning", None),
        ("cerebras", "reasoning", None),
        ("deepseek", "reasoning_content", ""),
        ("moonshot", "reasoning_content", "(no reasoning)"),
    ],
)
def test_thinking_goes_in_the_servers_own_field(server, field, stand_in):
    messages, losses = chat(server)
    assert {key: text for key, text in messages[2].items() if "reasoning" in key} == {
        field: "Look."
    }
    assert (messages[4].get(field), losses) == (stand_in, [])


def test_vertex_gets_no_ids_and_so_results_in_their_calls_order():
    history = cc.parse(cc.render(HISTORY, "gemini", on_loss="ignore"))
    history[5] = history[5].replace(parts=history[5].parts[::-1])
    sent = json.dumps(cc.render(history, "gemini", server="vertex"))
    assert '"id"' not in sent
    assert sent.index("First.") < sent.index("Second.")


def test_llama_cpp_is_told_the_type_of_each_answer():
    history = [role("Words") for role in (cc.UserMessage, cc.AssistantMessage) * 4]
    request, _ = rendered(history, "openai-responses", server="llama.cpp")
    answer = {"type": "message", "role": "assistant", "content": "Words"}
    assert request["input"] == [{"role": "user", "content": "Words"}, answer] * 4


def test_llama_gets_no_cache_points_and_results_apart_from_text():
    request, _ = rendered(HISTORY, "bedrock", server="llama")
    kinds = [
        {key for block in message["content"] for key in block} for message in request["messages"]
    ]
    assert kinds[0] == {"text"}
    assert kinds[-3:] == [{"toolResult"}, {"text"}, {"text"}]


@pytest.mark.parametrize("format", ["anthropic", "openai-chat", "chatcodec", "langchain"])
@pytest.mark.parametrize("server", ["acme", "vertex", ""])
def test_an_unknown_server_is_an_error_that_lists_the_known_ones(format, server, tmp_path):
    for write in (cc.render, cc.dumps, lambda *a, **k: cc.save(tmp_path / "a.jsonl", *a, **k)):
        with pytest.raises(ValueError, match=r"mistral \(openai-chat\).*llama \(bedrock\)"):
            write(HISTORY, format=format, server=server)
