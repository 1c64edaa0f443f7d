"""Chromium, other people's Markdown renderers, and web sites on loopback that keep a log."""

import contextlib
import json
import shutil
import socket
import subprocess
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from .programs import NODE, NODE_MODULES, TESTS

PICTURE_WIDTH = 7
_PICTURE = f'<svg xmlns="http://www.w3.org/2000/svg" width="{PICTURE_WIDTH}" height="1"/>'.encode()


class _Handler(BaseHTTPRequestHandler):
    server: "Site"

    def do_GET(self) -> None:
        self.server.paths.append(self.path)
        is_picture = ".svg" in self.path
        body = _PICTURE if is_picture else b"<!doctype html><link rel=icon href=data:,>"
        self.send_response(200)
        self.send_header("Content-Type", "image/svg+xml" if is_picture else "text/html")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        with contextlib.suppress(ConnectionError):
            self.wfile.write(body)

    def do_POST(self) -> None:
        self.do_GET()

    def log_message(self, format: str, *args: object) -> None:
        pass


class Site(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.paths: list[str] = []
        self.connections = 0

    def get_request(self) -> tuple[socket.socket, Any]:
        self.connections += 1
        return super().get_request()


@contextlib.contextmanager
def site() -> Iterator[Site]:
    with Site() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def _node(script: str, home: Path, given: object) -> Any:
    env = {"HOME": str(home), "NODE_MODULES": str(NODE_MODULES), "PATH": "/usr/bin:/bin"}
    argv = [NODE, TESTS / "browser" / script]
    return json.loads(subprocess.check_output(argv, env=env, input=json.dumps(given), text=True))


def by_other_renderers(texts: list[str], home: Path) -> dict[str, list[str]]:
    """Each text as HTML, by the renderer's name."""
    pages: dict[str, list[str]] = _node("markdown.mjs", home, texts)
    return pages


def visit(fragments: list[str], sites: dict[str, Site], home: Path) -> list[int]:
    """Opens and uses each fragment. Only the hosts in `sites` exist. Gives the images' widths."""
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "chromium is missing; scripts/setup installs it"
    with site() as chat:
        hosts = {name: server.server_port for name, server in (sites | {"chat.test": chat}).items()}
        plan = {"program": program, "start": "http://chat.test/", "hosts": hosts}
        widths: list[int] = _node("visit.mjs", home, plan | {"fragments": fragments})
    return widths
