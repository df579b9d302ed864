"""The MCP Python client 1.x."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta

import httpx
from anthropic.types import ToolParam
from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client
from mcp.types import CallToolResult

from mcp_run import Json, main


@asynccontextmanager
async def connect(url: str, headers: Json) -> AsyncIterator[ClientSession]:
    async with (
        httpx.AsyncClient(headers=headers, timeout=10) as http,
        streamable_http_client(url, http_client=http) as (read, write, _),
        ClientSession(read, write, read_timeout_seconds=timedelta(seconds=15)) as session,
    ):
        await session.initialize()
        yield session


class Mcp:
    async def list_tools(self, url: str, headers: Json) -> list[ToolParam]:
        async with connect(url, headers) as client:
            tools = (await client.list_tools()).tools
        return [ToolParam(name=it.name, description=it.description or "", input_schema=it.inputSchema) for it in tools]

    async def call_tool(self, url: str, headers: Json, name: str, arguments: Json, meta: Json) -> CallToolResult:
        async with connect(url, headers) as client:
            return await client.call_tool(name, arguments, meta=meta)


if __name__ == "__main__":
    main(Mcp())
