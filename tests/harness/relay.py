"""Gives a task token to a client that cannot send one, or spreads its requests over replicas.

The relay adds one header to each request. Every other byte passes as it comes, in both
directions, and so does the end of a connection.
"""

import contextlib
import itertools
import re
import socket
import socketserver
import threading
from collections.abc import Callable, Iterator
from urllib.parse import urlsplit

from .programs import Url


@contextlib.contextmanager
def relay(target: Url) -> Iterator[Url]:
    parts = urlsplit(target.url)
    authorization = f"Authorization: Bearer {target.token}\r\n".encode()
    with _listening(lambda: parts.port or 80, authorization) as address:
        yield Url(address + parts.path)


@contextlib.contextmanager
def round_robin(task: Url, ports: list[int]) -> Iterator[Url]:
    """Each request goes to the next of `ports`, which may be changed meanwhile."""
    turns = itertools.count()
    with _listening(lambda: ports[next(turns) % len(ports)], b"Connection: close\r\n") as address:
        yield Url(address + urlsplit(task.url).path, task.token)


@contextlib.contextmanager
def _listening(next_port: Callable[[], int], header: bytes) -> Iterator[str]:
    class Connection(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            with socket.create_connection(("127.0.0.1", next_port())) as server:
                responses = threading.Thread(target=_copy, args=(server, self.request), daemon=True)
                responses.start()
                with _then_hanging_up(server):
                    _copy_requests(self.request, server, header)
                responses.join()

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Connection) as listener:
        listener.daemon_threads = True
        threading.Thread(target=listener.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{listener.server_address[1]}"
        finally:
            listener.shutdown()


def _copy_requests(client: socket.socket, server: socket.socket, header: bytes) -> None:
    with client.makefile("rb") as requests:
        while head := requests.readline():
            while (line := requests.readline()).strip():
                head += line
            if re.search(rb"(?im)^transfer-encoding:", head):
                raise NotImplementedError("the relay finds a request's end by Content-Length only")
            length = re.search(rb"(?im)^content-length:\s*(\d+)", head)
            server.sendall(head + header + line + requests.read(int(length[1]) if length else 0))


def _copy(source: socket.socket, sink: socket.socket) -> None:
    with _then_hanging_up(sink):
        while data := source.recv(65536):
            sink.sendall(data)


@contextlib.contextmanager
def _then_hanging_up(peer: socket.socket) -> Iterator[None]:
    try:
        with contextlib.suppress(ConnectionError):
            yield
    finally:
        with contextlib.suppress(OSError):
            peer.shutdown(socket.SHUT_RDWR)
