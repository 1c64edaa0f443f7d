"""A model server on loopback that follows a script."""

import contextlib
import json
import secrets
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .dialects import DIALECTS, Json, ToolCall


@dataclass
class Model:
    """The script is drawn from once a turn, so a generator can act between two calls."""

    script: Iterator[ToolCall]
    url: str = ""
    requests: list[Json] = field(default_factory=list)

    def next_call(self, request: Json) -> ToolCall | None:
        self.requests.append(request)
        # Agents also ask for titles and summaries, and offer no tools then.
        return next(self.script, None) if request.get("tools") else None

    @property
    def seen(self) -> str:
        """All that the agent has sent to the model."""
        return json.dumps(self.requests, ensure_ascii=False)


@contextlib.contextmanager
def scripted(script: Iterable[ToolCall]) -> Iterator[Model]:
    model = Model(iter(script))

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["Content-Length"]))
            path = self.path.partition("?")[0]
            dialect = next((one for end, one in DIALECTS.items() if path.endswith(end)), None)
            if dialect is None:
                self.send_error(404)
                return
            call = model.next_call(json.loads(body))
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for event in dialect(secrets.token_hex(8), call):
                name = f"event: {event['type']}\n" if "type" in event else ""
                self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

        def log_message(self, *_: object, **__: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        model.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield model
        finally:
            server.shutdown()
