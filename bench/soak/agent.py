"""Clients of the gateway: a host, an approver, and an agent in either era."""

import asyncio
import contextlib
import itertools
import json
from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass, field

from .rig import HOST_KEY
from .shapes import MIB
from .upstream import send
from .wire import GONE, LEGACY, MODERN, Json, Message, head, receive

Connection = tuple[asyncio.StreamReader, asyncio.StreamWriter]
SERIALS = itertools.count(1)
META = {
    "io.modelcontextprotocol/protocolVersion": MODERN,
    "io.modelcontextprotocol/clientCapabilities": {},
}


@contextlib.asynccontextmanager
async def connection(port: int) -> AsyncIterator[Connection]:
    reader, writer = await asyncio.open_connection("127.0.0.1", port, limit=MIB)
    try:
        yield reader, writer
    finally:
        writer.transport.abort()


async def exchange(port: int, pieces: Iterable[bytes]) -> Message:
    """On a new connection. Sending stops when the answer has come."""

    async def sending(writer: asyncio.StreamWriter) -> None:
        with contextlib.suppress(*GONE):
            for piece in pieces:
                await send(writer, piece)

    async with connection(port) as (reader, writer):
        sender = asyncio.create_task(sending(writer))
        try:
            return await receive(reader)
        finally:
            sender.cancel()


def bearing(key: str) -> dict[str, str]:
    headers = {"host": "127.0.0.1", "content-type": "application/json"}
    return headers | {"authorization": f"Bearer {key}"}


async def api(port: int, key: str, route: str, body: Json | None = None) -> tuple[int, Json]:
    data = b"" if body is None else json.dumps(body).encode()
    reply = await exchange(port, [head(f"{route} HTTP/1.1", bearing(key), len(data)) + data])
    return reply.status, json.loads(reply.body)


@dataclass(frozen=True)
class Answer:
    """`outcome` is `ran`, `failed`, `refused` for the request itself, or the decision's."""

    outcome: str
    text: str
    approval: str = ""

    @staticmethod
    def of(reply: Message) -> "Answer":
        if reply.status != 200:
            return Answer("refused", f"{reply.status} {reply.body.decode()}")
        if len(reply.body) > MIB:
            return Answer("ran", reply.body[:1000].decode())
        text = reply.body.decode()
        last = text.rpartition("data: ")[2] if text.startswith(("event:", ":")) else text
        result = json.loads(last or "{}").get("result")
        if result is None:
            return Answer("refused", text)
        if decision := result.get("_meta", {}).get("dev.remit/decision"):
            return Answer(decision["outcome"], text, decision.get("approval", ""))
        return Answer("failed" if result.get("isError") else "ran", text)


@dataclass
class Agent:
    port: int
    tenant: str
    era: str
    headers: dict[str, str] = field(repr=False)
    task: str = ""

    @staticmethod
    async def open(
        port: int, tenant: str, era: str = MODERN, user: str = "dana", **more: object
    ) -> "Agent":
        task = {"user": user, "tenant": tenant, "request": "Help.", "view": "complete"} | more
        status, opened = await api(port, HOST_KEY, "POST /v1/tasks", task)
        if status != 201:
            raise ConnectionError(f"no task was opened: {opened}")
        headers = bearing(opened["token"]) | {"mcp-protocol-version": era}
        agent = Agent(port, tenant, era, headers, opened["id"])
        if era == LEGACY:
            hello = {"protocolVersion": era, "capabilities": {}, "clientInfo": {"name": "soak"}}
            reply = await agent.post({"id": 0, "method": "initialize", "params": hello})
            agent.headers["mcp-session-id"] = reply.headers["mcp-session-id"]
            await agent.post({"method": "notifications/initialized"})
        return agent

    def head(self, tool: str, length: int | None) -> bytes:
        named = {"mcp-method": "tools/call", "mcp-name": tool} if self.era == MODERN else {}
        return head("POST /mcp HTTP/1.1", self.headers | named, length)

    def body(self, tool: str, arguments: list[bytes], serial: int = 0) -> list[bytes]:
        start = b'{"jsonrpc":"2.0","id":%d,"method":"tools/call",' % (serial or next(SERIALS))
        meta = b'"_meta":%b,' % json.dumps(META).encode() if self.era == MODERN else b""
        return [
            start + b'"params":{"name":"%b",%b"arguments":' % (tool.encode(), meta),
            *arguments,
            b"}}",
        ]

    def request(self, tool: str, *arguments: bytes, serial: int = 0) -> list[bytes]:
        """A call whose arguments are these bytes, whatever they are."""
        body = self.body(tool, list(arguments), serial)
        pieces = [self.head(tool, length := sum(map(len, body))), *body]
        return pieces if length > MIB else [b"".join(pieces)]

    async def post(self, message: Json) -> Message:
        data = json.dumps({"jsonrpc": "2.0"} | message).encode()
        return await exchange(self.port, [self.head("", len(data)) + data])

    async def send(self, pieces: Iterable[bytes]) -> Answer:
        return Answer.of(await exchange(self.port, pieces))

    async def call(self, tool: str, **arguments: object) -> Answer:
        return await self.send(self.request(tool, json.dumps(arguments).encode()))
