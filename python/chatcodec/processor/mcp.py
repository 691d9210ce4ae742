"""An MCP server's tools, as the processor's."""

import inspect
from typing import Any

from chatcodec._extras import require
from chatcodec.codec.sdk_objects import plain_data
from chatcodec.declarations.fields import Names
from chatcodec.declarations.names import renamings
from chatcodec.message import ToolCall, ToolResult
from chatcodec.processor.tools import Tool


async def mcp_tools(client: Any) -> list[Tool]:
    """The tools of a connected `mcp.Client` or `ClientSession`, which must stay connected.

    A tool whose name providers refuse is renamed for the model. The server still gets its own name.
    """
    listed = await _listed(client)
    names = renamings([each["name"] for each in listed], Names(64, "_-"))
    return [_tool(client, each, names.get(each["name"], each["name"])) for each in listed]


async def _listed(client: Any) -> list[dict[str, Any]]:
    page = await client.list_tools()
    listed, seen = [], set()
    while True:
        data = plain_data(page)
        listed += data["tools"]
        if not (cursor := data.get("nextCursor")):
            return listed
        if cursor in seen:
            raise ValueError("the MCP server's pages of tools go round in a circle")
        seen.add(cursor)
        if "cursor" in inspect.signature(client.list_tools).parameters:
            page = await client.list_tools(cursor=cursor)
        else:
            params = require("mcp.types", "mcp").PaginatedRequestParams(cursor=cursor)
            page = await client.list_tools(params=params)


def _tool(client: Any, definition: dict[str, Any], name: str) -> Tool:
    async def call(**arguments: Any) -> ToolResult:
        result = await client.call_tool(definition["name"], arguments)
        # `Tool.run` fills in the call's id.
        return ToolResult.from_mcp(ToolCall(None, name), result)

    description = definition.get("description") or definition.get("title") or ""
    return Tool(call, name=name, description=description, parameters=definition["inputSchema"])
