"""Clients that do little, since their time is in both sides of each ratio."""

import json
import socket
from dataclasses import dataclass
from typing import IO, Any

from .checks import expect
from .inputs import encode

HELLO = {
    "protocolVersion": "2025-11-25",
    "capabilities": {},
    "clientInfo": {"name": "bench", "version": "1"},
}


def rpc(method: str, **params: object) -> bytes:
    return encode({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})


def tool_call(tool: str, /, **arguments: object) -> bytes:
    return rpc("tools/call", name=tool, arguments=arguments)


@dataclass(frozen=True)
class Message:
    """An HTTP request or response."""

    start: list[str]
    headers: dict[str, str]
    body: bytes

    @classmethod
    def read(cls, stream: IO[bytes]) -> "Message":
        if not (start := stream.readline().decode().split()):
            raise ConnectionError("the other end hung up")
        headers = {}
        while line := stream.readline().decode().strip():
            name, _, value = line.partition(":")
            headers[name.lower()] = value.strip()
        if "transfer-encoding" not in headers:
            return cls(start, headers, stream.read(int(headers.get("content-length", 0))))
        chunks = []
        while size := int(stream.readline(), 16):
            chunks.append(stream.read(size + 2)[:-2])
        stream.readline()
        return cls(start, headers, b"".join(chunks))

    def text(self) -> str:
        expect(self.start[1] in ("200", "201"), self)
        return self.body.decode()

    def json(self) -> Any:
        return json.loads(self.text())


class Http:
    """One connection to a port on loopback."""

    def __init__(self, port: int) -> None:
        self.port = port
        self.url = f"http://127.0.0.1:{port}"
        self._socket = socket.create_connection(("127.0.0.1", port))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._stream = self._socket.makefile("rb")

    def send(self, path: str, key: str = "", body: bytes | None = None, **more: str) -> Message:
        headers = {"content-type": "application/json", "authorization": f"Bearer {key}"} | more
        head = f"{'GET' if body is None else 'POST'} {path} HTTP/1.1\r\n"
        head += f"host: 127.0.0.1:{self.port}\r\ncontent-length: {len(body or b'')}\r\n"
        head += "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        self._socket.sendall(f"{head}\r\n".encode() + (body or b""))
        return Message.read(self._stream)

    def close(self) -> None:
        self._stream.close()
        self._socket.close()


@dataclass(frozen=True)
class Lines:
    """A program that answers each line of its input with one line."""

    given: IO[bytes]
    taken: IO[bytes]

    def tell(self, line: bytes) -> None:
        self.given.write(line + b"\n")
        self.given.flush()

    def ask(self, line: bytes) -> bytes:
        self.tell(line)
        return self.taken.readline()

    def greet(self) -> "Lines":
        answer = self.ask(rpc("initialize", **HELLO))
        expect(b"serverInfo" in answer, answer)
        self.tell(encode({"jsonrpc": "2.0", "method": "notifications/initialized"}))
        return self
