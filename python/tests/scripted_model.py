"""An OpenAI-compatible server on loopback, whose model follows a script and does not stream."""

import contextlib
import json
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]
# An answer, or the calls of one turn: each a tool and its arguments.
Turn = str | list[tuple[str, Json]]


@dataclass
class Model:
    url: str = ""
    requests: list[Json] = field(default_factory=list)

    @property
    def env(self) -> dict[str, str]:
        return {"OPENAI_BASE_URL": self.url, "OPENAI_API_KEY": "scripted"}

    @property
    def results(self) -> list[str]:
        """What the tools gave, as the model last saw it."""
        last = self.requests[-1]
        items = last.get("messages") or last["input"]
        results = [one for one in items if "tool_call_id" in one or "output" in one]
        return [str(one.get("content") or one.get("output")) for one in results]


@contextlib.contextmanager
def serving(handler: type[BaseHTTPRequestHandler]) -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextlib.contextmanager
def scripted(script: Iterable[Turn]) -> Iterator[Model]:
    model, turns = Model(), iter(script)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            model.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            dialect = _response if self.path.endswith("/responses") else _chat_completion
            body = json.dumps(dialect(str(len(model.requests)), next(turns))).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with serving(Handler) as url:
        model.url = f"{url}/v1"
        yield model


def _calls(number: str, turn: list[tuple[str, Json]]) -> Iterator[tuple[str, Json]]:
    for place, (tool, arguments) in enumerate(turn):
        yield f"call_{number}_{place}", {"name": tool, "arguments": json.dumps(arguments)}


def _chat_completion(number: str, turn: Turn) -> Json:
    message: Json = {"role": "assistant", "content": turn}
    if not isinstance(turn, str):
        calls = [{"id": id, "type": "function", "function": f} for id, f in _calls(number, turn)]
        message |= {"content": None, "tool_calls": calls}
    finish = "stop" if isinstance(turn, str) else "tool_calls"
    head = {"id": f"chat_{number}", "object": "chat.completion", "created": 1, "model": "scripted"}
    return head | {"choices": [{"index": 0, "message": message, "finish_reason": finish}]}


def _response(number: str, turn: Turn) -> Json:
    output: list[Json]
    if isinstance(turn, str):
        content = [{"type": "output_text", "text": turn, "annotations": []}]
        output = [{"type": "message", "id": f"m{number}", "role": "assistant", "content": content}]
    else:
        calls = _calls(number, turn)
        output = [{"type": "function_call", "id": f"f{id}", "call_id": id} | f for id, f in calls]
    head = {"id": f"resp_{number}", "object": "response", "created_at": 1, "model": "scripted"}
    done = {"status": "completed"}
    return head | done | {"output": [one | done for one in output]}
