"""A real server of the `mcp` package, in this process."""

import json

import mcp
import pytest
from mcp import types
from mcp.server import MCPServer, Server
from pydantic import BaseModel

import chatcodec as cc
from chatcodec.declarations import PROVIDERS
from chatcodec.processor import Tool, mcp_tools
from tests.formats.providers.rules import check_rules
from tests.processor import providers
from tests.processor.scripted import Scripted, calling, processor_on

pytestmark = pytest.mark.anyio

CALL = cc.ToolCall("c1", "f")
PNG, PNG_TEXT = b"\x89PNG\r\n\x1a\n", "iVBORw0KGgo="


class Weather(BaseModel):
    celsius: int
    warning: str | None = None


def weather_server():
    server = MCPServer("weather")

    @server.tool(name="weather.now")
    def now(city: str) -> Weather:
        """The weather in a city."""
        return Weather(celsius=len(city))

    @server.tool()
    def weather_now(self: str) -> str:
        return f"Hello {self}"

    @server.tool()
    def cities() -> list[str]:
        return ["Oslo", "Bergen"]

    @server.tool()
    def radar():
        return ["Rain.", types.ImageContent(data=PNG_TEXT, mime_type="image/png")]

    @server.tool()
    def broken() -> str:
        raise ValueError("no")

    return server


async def test_a_tool_loop_on_a_servers_tools():
    async with mcp.Client(weather_server()) as client:
        tools = await mcp_tools(client)
        dotted = tools[0].name
        assert (tools[0].description, tools[1].name) == ("The weather in a city.", "weather_now")
        assert tools[0].parameters["required"] == ["city"]
        reply = calling(
            *((dotted, {"city": "Oslo"}), ("weather_now", {"self": "Kim"}), ("cities", {})),
            *(("radar", {}), ("broken", {}), (dotted, {"city": 7}), (dotted, {})),
        )
        output = await processor_on(Scripted(reply, "Done.", tools=tools)).process(question="Q")
    now, greeting, cities, radar, *failed = [m.tool_results[0] for m in output.messages[2:-1]]
    assert (json.loads(now.text), now.value) == ({"celsius": 4, "warning": None}, None)
    assert greeting == cc.ToolResult("c1", "weather_now", content="Hello Kim")
    assert cities == cc.ToolResult("c2", "cities", content=["Oslo", "Bergen"])
    assert radar.content == (cc.Text("Rain."), cc.Image(PNG, mime_type="image/png"))
    assert [result.is_error for result in (now, *failed)] == [False, True, True, True]
    for format in PROVIDERS:
        body = cc.request(output.messages, format, tools=tools, on_loss="raise")
        check_rules(json.loads(body), format)
        assert body.count(b"celsius") == body.count(b"Hello Kim") == 1


@pytest.mark.parametrize("provider", providers.PROVIDERS, ids=repr)
async def test_every_invoker_offers_a_ready_schema(provider, server):
    schema = {"type": "object", "properties": {"city": {"type": "string"}, "anything": True}}
    server.replies.append(provider.text("Hi"))
    tool = Tool(lambda **arguments: None, name="f", parameters=schema)
    await provider.invoker(server.url, tools=[tool]).invoke([cc.UserMessage("Q")])
    assert '"anything"' in json.dumps(server.requests[0]["tools"])


@pytest.mark.parametrize("as_session", [False, True])
async def test_every_page_of_tools_is_read(as_session):
    async def list_tools(context, params):
        page = int(params.cursor) if params and params.cursor else 0
        tool = types.Tool(name=f"t{page}", input_schema={"type": "object"})
        return types.ListToolsResult(tools=[tool], next_cursor=str(page + 1) if page < 2 else None)

    async with mcp.Client(Server("paged", on_list_tools=list_tools)) as client:
        tools = await mcp_tools(client.session if as_session else client)
    assert [tool.name for tool in tools] == ["t0", "t1", "t2"]


async def test_a_ready_schema_is_kept_and_arguments_come_as_they_are():
    def book(day: int, seats=1):
        """Books seats."""
        return [day, seats]

    schema = {"type": "object", "properties": {"day": {"enum": ["1"]}}, "required": ["day"]}
    tool = Tool(Tool(book, parameters=schema), name="reserve")
    assert (tool.parameters, tool.description) == (schema, "Books seats.")
    assert (await tool.run(cc.ToolCall("c", "reserve", {"day": "1"}))).value == ["1", 1]
    for arguments in ({}, {"day": "1", "other": 2}):
        refusal = await tool.run(cc.ToolCall("c", "reserve", arguments))
        assert refusal.value["type"] == "InvalidArgumentsError"
    with pytest.raises(TypeError, match="expected a JSON schema"):
        Tool(book, parameters="day")


def test_every_kind_of_content_as_an_object_and_as_a_dict():
    blob = {"uri": "file:///a/report.pdf", "mimeType": "application/pdf", "blob": "JVBERg=="}
    link = {"type": "resource_link", "uri": "file:///big.csv", "name": "big"}
    blocks = [
        {"type": "text", "text": "Two rows.", "annotations": {"priority": 1}},
        {"type": "audio", "data": "AAE=", "mimeType": "audio/wav"},
        {"type": "resource", "resource": {"uri": "file:///a.py", "text": "pass"}},
        {"type": "resource", "resource": blob},
        link,
    ]
    wire = {"content": blocks, "structuredContent": {"rows": [1, None]}, "isError": True}
    theirs = types.CallToolResult.model_validate(wire)
    result = cc.ToolResult.from_mcp(CALL, wire)
    assert result == cc.ToolResult.from_mcp(CALL, theirs)
    assert result == cc.ToolResult.from_mcp(CALL, theirs.model_dump())
    assert (result.id, result.name, result.is_error) == ("c1", "f", True)
    assert result.value == {"rows": [1, None]}
    text, audio, code, report, linked = (
        cc.loads(cc.dumps(cc.ToolMessage(result)))[0].parts[0].content
    )
    assert (text.text, text.extensions) == ("Two rows.", {"mcp": {"annotations": {"priority": 1}}})
    assert audio == cc.Audio(b"\0\1", mime_type="audio/wav")
    assert (code.text, code.extensions["mcp"]["resource"]) == ("pass", {"uri": "file:///a.py"})
    assert (type(report), report.data, report.filename) == (cc.Document, b"%PDF", "report.pdf")
    assert json.loads(linked.text) == link
    later = {"type": "hologram", "depth": 3}
    assert cc.ToolResult.from_mcp(CALL, {"content": [later]}).content == (cc.Raw("mcp", later),)


@pytest.mark.parametrize(
    ("texts", "value", "is_repeated"),
    [
        (["Found:", '{ "b": 2.0, "a": 1 }'], {"a": 1, "b": 2}, True),
        (["4"], {"result": 4}, True),
        (['{"a":1}', '{"a":2}'], {"result": [{"a": 1}, {"a": 2}]}, True),
        (['{"a":1}'], {"a": True}, False),
        (["a"], {"result": ["a", "b"]}, False),
        ([], {"result": []}, False),
    ],
)
def test_structured_content_is_left_out_only_if_the_text_repeats_it(texts, value, is_repeated):
    blocks = [{"type": "text", "text": text} for text in texts]
    result = cc.ToolResult.from_mcp(CALL, {"content": blocks, "structuredContent": value})
    assert (result.text, result.value) == (
        "\n".join(texts) or '{"result":[]}',
        None if is_repeated else value,
    )


@pytest.mark.parametrize(
    ("result", "path"),
    [
        ("text", "$"),
        ({"error": {"code": 1}}, "$"),
        ({"content": "text"}, "$.content"),
        ({"content": [{"type": "text"}]}, "$.content[0].text"),
        ({"content": [{"type": "image", "data": "?"}]}, "$.content[0].data"),
        ({"content": [{"type": "resource"}]}, "$.content[0].resource"),
    ],
)
def test_what_is_no_result_is_refused_with_its_place(result, path):
    with pytest.raises(cc.FormatError) as caught:
        cc.ToolResult.from_mcp(CALL, result)
    assert caught.value.path == path
