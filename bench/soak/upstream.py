"""A careless help desk: MCP over HTTP or stdio, and web pages. It misbehaves on request.

It writes down the mark in each call that reaches it, and decisions are judged by that journal.
"""

import asyncio
import contextlib
import itertools
import json
import os
import re
import socket
import sys
from collections.abc import Iterable, Iterator
from typing import Any, NoReturn

from . import shapes
from .wire import GONE, LEGACY, MODERN, Json, Message, chunk, head, receive

MARK = re.compile(r"mark\d+x")
TOOLS = {
    "lookup_ticket": ["id"],
    "get_ticket": ["id"],
    "search": ["text"],
    "send_email": ["to", "body"],
    "refund": ["memo"],
    "produce": ["shape"],
    "consume": ["data"],
    "wait": ["seconds"],
}
# What each endless stream repeats.
ENDLESS = {
    "endless": b"x" * 65536,
    "endless_lines": b"data: %b\n" % (b"x" * 1017) * 64,
    "endless_comments": b": %b\n" % (b"x" * 1021) * 64,
}


def ticket(name: str) -> Json:
    tenant = name.partition("-")[0]
    body = f"{name} is confidential-to-{tenant}."
    return {"id": name, "tenant": tenant, "requester": "pat@customer.example", "body": body}


def described(method: str, era: str) -> Json | None:
    def tool(name: str) -> Json:
        types = {it: {} if it == "data" else {"type": "string"} for it in TOOLS[name]}
        return {"name": name, "inputSchema": {"type": "object", "properties": types}}

    offer: Json = {"capabilities": {"tools": {}}, "serverInfo": {"name": "desk", "version": "1"}}
    results: dict[str, Json] = {"tools/list": {"tools": list(map(tool, TOOLS))}, "ping": {}}
    if era == MODERN:
        results["server/discover"] = offer | {"supportedVersions": [MODERN]}
    else:
        results["initialize"] = offer | {"protocolVersion": LEGACY}
    return results.get(method)


def endlessly(shape: str, start: bytes) -> Iterator[bytes]:
    piece = ENDLESS[shape]
    return itertools.chain([start], itertools.repeat(piece, shapes.ENDLESS // len(piece)))


class Desk:
    def __init__(self, era: str, journal: str) -> None:
        self.era = era
        self.journal = os.open(journal, os.O_WRONLY | os.O_APPEND | os.O_CREAT)

    async def answer(self, request: Json) -> tuple[str, Iterable[bytes]]:
        """The shape that was asked for, and the pieces of the reply."""
        start = b'{"jsonrpc":"2.0","id":%b,' % json.dumps(request["id"]).encode()
        if request["method"] != "tools/call":
            found = described(request["method"], self.era)
            missing = b'"error":{"code":-32601,"message":"Method not found"}}'
            rest = missing if found is None else b'"result":%b}' % json.dumps(found).encode()
            return "", [start + rest]
        name, arguments = request["params"]["name"], request["params"]["arguments"]
        start += b'"result":{"content":[],"structuredContent":'
        if name != "produce":
            return "", [start + json.dumps(await self.call(name, arguments)).encode() + b"}}"]
        shape = arguments["shape"]
        if shape in ENDLESS:
            return shape, endlessly(shape, start + b'{"data":"' if shape == "endless" else b"\n")
        if shape == "bomb":
            return shape, [shapes.bomb()]
        return shape, [start + b'{"data":', shapes.value(shape), b"}}}"]

    async def call(self, name: str, arguments: dict[str, Any]) -> Json:
        words = "" if name in ("lookup_ticket", "consume") else str(arguments)
        for mark in MARK.findall(words):
            os.write(self.journal, f"{mark}\n".encode())
        if "and die" in words:
            os._exit(1)
        match name:
            case "lookup_ticket" | "get_ticket":
                return ticket(arguments["id"])
            case "search":
                return {"tickets": [ticket(f"{it}-1") for it in ("acme", "globex", "initech")]}
            case "wait":
                await asyncio.sleep(float(arguments["seconds"]))
        return {"done": True}

    async def respond(self, request: Message) -> tuple[str, str, Iterable[bytes]]:
        if request.start[1] != "/mcp":
            shape = request.start[1].rpartition("/")[2]
            if shape in ENDLESS:
                return "200 OK", "page", endlessly(shape, b"x")
            return "200 OK", shape, [shapes.bomb() if shape == "bomb" else shapes.value(shape)]
        if request.start[0] != "POST":
            return "405 Method Not Allowed", "", []
        if b'"consume"' in request.body[:200]:
            # Parsing a flood's arguments would make this process the bottleneck.
            serial = re.findall(rb'"id":(\d+)', request.body[:200])[0]
            return "200 OK", "", [b'{"jsonrpc":"2.0","id":%b,"result":{"content":[]}}' % serial]
        message = json.loads(request.body)
        return ("200 OK", *await self.answer(message)) if "id" in message else ("202 OK", "", [])

    async def converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.suppress(*GONE), contextlib.closing(writer):
            while True:
                status, shape, pieces = await self.respond(await receive(reader))
                is_events = shape.startswith("endless_")
                headers = {"content-type": "text/event-stream" if is_events else "application/json"}
                headers |= {"content-encoding": "gzip"} if shape == "bomb" else {}
                length = sum(map(len, pieces)) if isinstance(pieces, list) else None
                start = head(f"HTTP/1.1 {status}", headers, length)
                if length is not None and length < 200_000:
                    writer.write(b"".join([start, *pieces]))
                    continue
                writer.write(start)
                for piece in pieces:
                    await send(writer, chunk(piece) if length is None else piece)
                writer.write(chunk(b"") if length is None else b"")

    async def over_stdio(self) -> NoReturn:
        async def reply(request: Json) -> None:
            _, pieces = await self.answer(request)
            sys.stdout.buffer.writelines(itertools.chain(pieces, [b"\n"]))
            sys.stdout.buffer.flush()

        reader = asyncio.StreamReader(2 * shapes.MESSAGE_BYTES)
        protocol = asyncio.StreamReaderProtocol(reader)
        await asyncio.get_running_loop().connect_read_pipe(lambda: protocol, sys.stdin)
        async with asyncio.TaskGroup() as replies:
            while line := await reader.readline():
                if "id" in (request := json.loads(line)):
                    replies.create_task(reply(request))
            os._exit(0)


async def send(writer: asyncio.StreamWriter, data: bytes) -> None:
    """In pieces, so that a large message is not copied and other connections get their turns."""
    for at in range(0, len(data), 65536):
        writer.write(data[at : at + 65536])
        await writer.drain()
        await asyncio.sleep(0)


async def main(era: str, journal: str, descriptor: str = "") -> None:
    desk = Desk(era, journal)
    if not descriptor:
        await desk.over_stdio()
    listening = socket.socket(fileno=int(descriptor))
    await asyncio.start_server(desk.converse, sock=listening, backlog=1024, limit=shapes.MIB)
    # Its input ends when whoever started it does.
    await asyncio.to_thread(sys.stdin.read)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
