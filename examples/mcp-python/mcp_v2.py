"""The MCP Python client 2.x."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import cast

import httpx2
from anthropic.types import ToolParam
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import CallToolResult, RequestParamsMeta

from mcp_run import Json, main


@asynccontextmanager
async def connect(url: str, headers: Json) -> AsyncIterator[Client]:
    async with (
        httpx2.AsyncClient(headers=headers, timeout=10) as http,
        Client(streamable_http_client(url, http_client=http), read_timeout_seconds=15) as client,
    ):
        yield client


class Mcp:
    async def list_tools(self, url: str, headers: Json) -> list[ToolParam]:
        async with connect(url, headers) as client:
            tools = (await client.list_tools()).tools
        return [ToolParam(name=it.name, description=it.description or "", input_schema=it.input_schema) for it in tools]

    async def call_tool(self, url: str, headers: Json, name: str, arguments: Json, meta: Json) -> CallToolResult:
        async with connect(url, headers) as client:
            return await client.call_tool(name, arguments, meta=cast(RequestParamsMeta, meta))


if __name__ == "__main__":
    main(Mcp())
