"""The gateway, through either of its MCP doors."""

import contextlib
import http.client
import json
import secrets
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fixture.protocol import Json

from .programs import (
    PATIENCE_SECONDS,
    REMIT,
    Command,
    Endpoint,
    Url,
    eventually,
    reserved_port,
    running,
)

HOST_KEY = secrets.token_hex(32)
APPROVER_KEY = secrets.token_hex(32)

DOORS = ["stdio", "serve"]


def tool_call(tool: str, **params: object) -> Json:
    return {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, **params}}


@dataclass(frozen=True)
class Api:
    """A running `remit serve`."""

    port: int
    process: subprocess.Popen[str]

    def request(self, verb: str, path: str, key: str, body: Json | None = None) -> tuple[int, Any]:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_SECONDS)
        headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
        with contextlib.closing(connection):
            connection.request(verb, path, json.dumps(body) if body else None, headers)
            response = connection.getresponse()
            text = response.read().decode()
        is_json = "json" in response.getheader("Content-Type", "")
        return response.status, json.loads(text) if is_json else text

    def open_task(self) -> Url:
        task = {"user": "dana", "tenant": "acme", "request": "Tidy up the project."}
        task["view"] = "complete"
        status, opened = self.request("POST", "/v1/tasks", HOST_KEY, task)
        assert status == 201, opened
        return Url(f"http://127.0.0.1:{self.port}/mcp", opened["token"])

    def call(self, task: Url, tool: str, **params: object) -> Any:
        """A tool call with no SDK and no session: its result, or the text of its event stream."""
        status, reply = self.request("POST", "/mcp", task.token or "", tool_call(tool, **params))
        assert status == 200, reply
        return reply if isinstance(reply, str) else reply["result"]

    def _is_healthy(self) -> bool:
        assert self.process.poll() is None, "remit serve exited; see its stderr"
        with contextlib.suppress(ConnectionError):
            return self.request("GET", "/healthz", "")[0] == 200
        return False


@dataclass(frozen=True)
class Remit:
    """A configuration, the variables that it reads, and a folder for data and HOME."""

    config: Path
    variables: dict[str, str]
    folder: Path

    @contextlib.contextmanager
    def serve(self) -> Iterator[Api]:
        with (
            reserved_port() as port,
            running(self.command("serve", "--listen", f"127.0.0.1:{port}")) as process,
        ):
            api = Api(port, process)
            eventually("remit serve to be healthy", api._is_healthy)
            yield api

    @contextlib.contextmanager
    def door(self, name: str) -> Iterator[Endpoint]:
        if name == "stdio":
            yield self.command("stdio")
        else:
            with self.serve() as api:
                yield api.open_task()

    def command(self, *arguments: str) -> Command:
        keys = {"REMIT_HOST_KEY": HOST_KEY, "REMIT_APPROVER_KEY": APPROVER_KEY}
        return Command(
            [REMIT, *arguments, "--config", self.config, "--data-dir", self.folder / "data"],
            {"HOME": str(self.folder)} | keys | self.variables,
        )
