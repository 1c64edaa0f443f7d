"""One way to drive every official SDK client.

Each client in `tests/clients` is a process that takes a mode and an endpoint as arguments. It
reads `{"id", "method", "params"}` a line at a time, calls the SDK's own function for that method,
and writes `{"id", "result"}` or `{"id", "error"}`. What the SDK reports unasked is written as
`{"event", "params"}`. Four methods are not MCP's: `watch` and `unwatch` start and end change
notifications in the way of the era, `cancel` abandons an earlier request, and `answer` fills in
the form of the last `question` event.
"""

import contextlib
import itertools
import json
import subprocess
import threading
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from fixture.protocol import Json

from .programs import (
    NODE,
    NODE_MODULES,
    PATIENCE_SECONDS,
    PYTHON,
    TESTS,
    Command,
    Endpoint,
    eventually,
    running,
)

_PYTHON: list[str | Path] = [PYTHON, TESTS / "clients/python_client.py"]
_TYPESCRIPT: list[str | Path] = [NODE, TESTS / "clients/typescript_client.cjs"]

# A modern client falls back to the legacy era when the server knows no other.
CLIENTS = {
    "python-legacy": [*_PYTHON, "legacy"],
    "python-modern": [*_PYTHON, "auto"],
    "typescript-legacy": [*_TYPESCRIPT, "legacy"],
    "typescript-modern": [*_TYPESCRIPT, "auto"],
    "typescript-v1-legacy": [*_TYPESCRIPT, "v1"],
}


class Agent:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        self.pid = process.pid
        self._process = process
        self._ids = itertools.count(1)
        self._written: list[Json] = []
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        self.era: str = self.event("connected")["era"]

    def start(self, method: str, **params: object) -> int:
        request_id = next(self._ids)
        line = json.dumps({"id": request_id, "method": method, "params": params})
        print(line, file=self._process.stdin, flush=True)
        return request_id

    def finish(self, request_id: int) -> Json:
        """The request's `{"result": ...}` or `{"error": ...}`."""
        answer = self._take("id", request_id)
        del answer["id"]
        return answer

    def outcome(self, method: str, **params: object) -> Json:
        return self.finish(self.start(method, **params))

    def request(self, method: str, **params: object) -> Json:
        outcome = self.outcome(method, **params)
        assert "result" in outcome, outcome
        return dict(outcome["result"])

    def call(self, tool: str, /, **arguments: object) -> Json:
        return self.request("tools/call", name=tool, arguments=arguments)

    def list_all(self, method: str, key: str) -> list[Json]:
        page = self.request(method)
        items = list(page[key])
        while "nextCursor" in page:
            page = self.request(method, cursor=page["nextCursor"])
            items += page[key]
        return items

    def event(self, name: str) -> Json:
        """Wait for the next event of this name, and return its parameters."""
        return dict(self._take("event", name).get("params") or {})

    def forget_events(self) -> None:
        self._written.clear()

    def close(self) -> None:
        """Let the SDK disconnect in its own way."""
        assert self._process.stdin
        self._process.stdin.close()
        self._reader.join(PATIENCE_SECONDS)

    def _read(self) -> None:
        assert self._process.stdout
        for line in self._process.stdout:
            self._written.append(json.loads(line))

    def _take(self, key: str, value: object) -> Json:
        def look() -> Json | None:
            alive = self._reader.is_alive()
            found = next((line for line in self._written if line.get(key) == value), None)
            assert found or alive, "the client exited; see its stderr"
            return found

        line = eventually(f"the client to report {key} {value}", look)
        self._written.remove(line)
        return line


@contextlib.contextmanager
def connect(client: str, endpoint: Endpoint, home: Path) -> Iterator[Agent]:
    argv = [*CLIENTS[client], json.dumps(asdict(endpoint), default=str)]
    env = {"HOME": str(home), "NODE_PATH": str(NODE_MODULES)}
    with running(Command(argv, env)) as process, contextlib.closing(Agent(process)) as agent:
        yield agent
