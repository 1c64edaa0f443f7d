"""The servers behind Remit, which the yardsticks call directly. They answer from a folder.

`python -m doors.upstream stdio|http|smtp FOLDER`; the last two print their port.
"""

import contextlib
import functools
import json
import os
import socketserver
import sys
from pathlib import Path
from typing import IO, cast

from .inputs import encode
from .wire import HELLO, Message

TYPES = {".html": "text/html", ".json": "application/json"}


@functools.cache
def content(name: str) -> bytes:
    return Path(name).read_bytes()


def mcp(line: bytes) -> bytes:
    request = json.loads(line)
    if "id" not in request:
        return b""
    match request["method"]:
        case "initialize":
            hello = {"protocolVersion": HELLO["protocolVersion"], "serverInfo": HELLO["clientInfo"]}
            answer = b'"result":' + encode(hello | {"capabilities": {"tools": {}}})
        case "tools/list":
            answer = b'"result":{"tools":%b}' % content("tools.json")
        case "tools/call":
            answer = b'"result":' + content("result.json")
        case _:
            answer = b'"error":{"code":-32601,"message":"No such method."}'
    return b'{"jsonrpc":"2.0","id":%b,%b}\n' % (encode(request["id"]), answer)


class Web(socketserver.StreamRequestHandler):
    """Serves MCP at /mcp, syncs what is posted to /keep and echoes it, and else gives a file."""

    disable_nagle_algorithm = True

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError), Path("kept").open("ab", buffering=0) as kept:
            while True:
                request = Message.read(cast(IO[bytes], self.rfile))
                name, status, kind = Path(request.start[1]).name, 200, TYPES[".json"]
                if name == "mcp":
                    body = request.body and mcp(request.body)
                    status = 200 if body else 202 if request.body else 405
                elif name == "keep":
                    kept.write(body := request.body)
                    os.fsync(kept.fileno())
                else:
                    body, kind = content(name), TYPES.get(Path(name).suffix, "text/plain")
                head = f"HTTP/1.1 {status} -\r\ncontent-type: {kind}\r\ncontent-length: {len(body)}"
                self.wfile.write(f"{head}\r\n\r\n".encode() + body)


class Mail(socketserver.StreamRequestHandler):
    """Keeps the latest mail in `mail.eml`."""

    disable_nagle_algorithm = True

    def handle(self) -> None:
        self.wfile.write(b"220 ready\r\n")
        while (verb := self.rfile.readline()[:4].upper()) not in (b"", b"QUIT"):
            if verb == b"DATA":
                self.wfile.write(b"354 go on\r\n")
                mail = bytearray()
                while not mail.endswith(b"\r\n.\r\n") and (more := self.request.recv(1 << 20)):
                    mail += more
                Path("mail.eml").write_bytes(mail)
            self.wfile.write(b"250 ok\r\n")
        with contextlib.suppress(ConnectionError):
            self.wfile.write(b"221 bye\r\n")


def main() -> None:
    _, kind, folder = sys.argv
    os.chdir(folder)
    if kind == "stdio":
        for line in sys.stdin.buffer:
            sys.stdout.buffer.write(mcp(line))
            sys.stdout.buffer.flush()
        return
    with socketserver.ThreadingTCPServer(
        ("127.0.0.1", 0), Web if kind == "http" else Mail
    ) as server:
        print(server.server_address[1], flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main()
