"""The official Python SDK, given only Remit's address.

It signs in, calls a tool, and prints the result. Its arguments are those of `oauth/client.cjs`.
"""

import asyncio
import json
import sys

import httpx2
from mcp import Client
from mcp.client.oauth import BrowserAuth
from mcp.client.streamable_http import streamable_http_client


async def browse(url: str) -> None:
    """The provider's script stands in for the person."""
    async with httpx2.AsyncClient(timeout=None) as browser:
        login = httpx2.URL((await browser.get(url)).headers["location"])
        callback = await browser.post(login.join("/test/browse"), json={"url": str(login)})
        await browser.get(callback.json())


async def main(address: str, tool: str, arguments: str) -> None:
    async with asyncio.TaskGroup() as browsing:

        async def open_url(url: str) -> None:
            browsing.create_task(browse(url))

        auth = BrowserAuth("signing-in", open_url=open_url)
        async with (
            httpx2.AsyncClient(auth=auth, timeout=None) as http,
            Client(streamable_http_client(address, http_client=http)) as client,
        ):
            print((await client.call_tool(tool, json.loads(arguments))).model_dump_json())


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[2:]))
