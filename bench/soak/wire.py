"""Just enough HTTP/1.1, so that a peer can also misbehave in it."""

import asyncio
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]

MODERN, LEGACY = "2026-07-28", "2025-11-25"
GONE = (OSError, EOFError)


@dataclass(frozen=True)
class Message:
    start: list[str]
    headers: dict[str, str]
    body: bytes

    @property
    def status(self) -> int:
        return int(self.start[1])


def head(start: str, headers: dict[str, str], length: int | None) -> bytes:
    """With no length, the body is chunked."""
    framing = "transfer-encoding: chunked" if length is None else f"content-length: {length}"
    lines = [start, *(f"{name}: {value}" for name, value in headers.items()), framing, "", ""]
    return "\r\n".join(lines).encode()


def chunk(data: bytes) -> bytes:
    return b"%x\r\n%b\r\n" % (len(data), data)


async def receive(reader: asyncio.StreamReader) -> Message:
    start, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
    headers = {name.lower(): value for name, _, value in (it.partition(": ") for it in lines)}
    if "transfer-encoding" not in headers:
        body = await reader.readexactly(int(headers.get("content-length", 0)))
        return Message(start.split(), headers, body)
    pieces = []
    while size := int(await reader.readuntil(b"\n"), 16):
        pieces.append((await reader.readexactly(size + 2))[:-2])
    await reader.readexactly(2)
    return Message(start.split(), headers, b"".join(pieces))
