"""A temporary folder, with the gateway and servers that one measurement needs."""

import contextlib
import functools
import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from .checks import expect
from .inputs import Inputs, cut, encode
from .wire import Http, Lines

TOP = Path(__file__).resolve().parents[2]
HOST_KEY, APPROVER_KEY = secrets.token_hex(32), secrets.token_hex(32)
PERMIT = "permit (principal, action, resource);"
COMMON = """\
policy = "policy.cedar"
hosts.app.key.env = "REMIT_HOST_KEY"
approvers.lead.key.env = "REMIT_APPROVER_KEY"
"""


@dataclass(frozen=True)
class Setup:
    remit: Path
    library: Path
    inputs: Inputs


class Site:
    def __init__(self, setup: Setup, stack: contextlib.ExitStack) -> None:
        self.remit, self.inputs, self.stack = setup.remit, setup.inputs, stack
        self._library = setup.library
        # Not in /tmp, which may be in memory, where a commit would cost nothing.
        (TOP / "target").mkdir(exist_ok=True)
        folder = tempfile.TemporaryDirectory(dir=TOP / "target", ignore_cleanup_errors=True)
        self.top = Path(stack.enter_context(folder)).resolve()
        self.app = self.top / "app"
        self.app.mkdir()
        self.environment = {
            "HOME": str(self.top),
            "PATH": f"{os.environ['PATH']}:{TOP}/target/test-tools/bubblewrap/bin",
            "PYTHONPATH": str(TOP / "bench"),
            "REMIT_CONFIG": str(self.top / "remit.toml"),
            "REMIT_DATA_DIR": str(self.top / "data"),
            "REMIT_HOST_KEY": HOST_KEY,
            "REMIT_APPROVER_KEY": APPROVER_KEY,
        }

    def put(self, name: str, content: str | bytes) -> Path:
        file = self.top / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    def configure(self, config: str, policy: str = PERMIT) -> None:
        self.put("remit.toml", COMMON + config)
        self.put("policy.cedar", policy)

    def page(self, size: int) -> str:
        """So many bytes of HTML."""
        if self.inputs.html_from:
            return cut(self.inputs.html_from.read_text(), size)
        return cut(self.in_rust("convert", self.inputs.text(size))[1], size)

    def program(self, name: str) -> str:
        if found := shutil.which(name, path=self.environment["PATH"]):
            return found
        raise FileNotFoundError(f"{name} is not on PATH")

    def run(self, *argv: str | Path, given: Path = Path(os.devnull)) -> str:
        """The output of a program that must succeed. `subprocess` would add to its time."""
        take, taken = os.pipe()
        files: list[tuple[Any, ...]] = [
            (os.POSIX_SPAWN_OPEN, 0, given, os.O_RDONLY, 0),
            (os.POSIX_SPAWN_DUP2, taken, 1),
        ]
        with os.fdopen(take, "rb", buffering=0) as output:
            try:
                pid = os.posix_spawn(argv[0], argv, self.environment, file_actions=files)
            finally:
                os.close(taken)
            answer = output.readall().decode(errors="replace")
        expect(os.waitpid(pid, 0)[1] == 0, answer)
        return answer

    def start(self, *argv: str | Path, log: IO[bytes] | None = None) -> Lines:
        """A program that runs until the measurement ends."""
        pipe = subprocess.PIPE
        process = subprocess.Popen(argv, env=self.environment, stdin=pipe, stdout=pipe, stderr=log)
        self.stack.enter_context(process)
        self.stack.callback(process.terminate)
        assert process.stdin and process.stdout
        return Lines(process.stdin, process.stdout)

    @contextlib.contextmanager
    def briefly(self) -> Iterator[None]:
        """What starts inside ends with the block."""
        outer = self.stack
        try:
            with contextlib.ExitStack() as self.stack:
                yield
        finally:
            self.stack = outer

    def upstream(self, kind: str) -> list[str]:
        return [sys.executable, "-S", "-m", "doors.upstream", kind, str(self.top)]

    def port_of(self, kind: str) -> int:
        return int(self.start(*self.upstream(kind)).taken.readline())

    @functools.cached_property
    def web(self) -> Http:
        return self._connect(self.port_of("http"))

    def in_rust(self, job: str, text: str) -> tuple[float, str]:
        """How long src/main.rs took over a job, and its answer."""
        seconds, answer = json.loads(self._rust.ask(encode([job, text])))
        return seconds, answer

    @functools.cached_property
    def _rust(self) -> Lines:
        return self.start(self._library, self.top / "embedded")

    def stdio(self) -> Lines:
        return self.start(self.remit, "stdio", "--log", "error").greet()

    def serve(self, config: str = "") -> "Api":
        self.configure(config)
        log = self.top / "log"
        with log.open("wb") as written:
            self.start(self.remit, "serve", "--listen", "127.0.0.1:0", log=written)
        deadline = time.monotonic() + 60
        while not (found := re.search(r"listening on http://\S+:(\d+)\s", said := log.read_text())):
            expect(time.monotonic() < deadline and "rror" not in said, said)
            time.sleep(0.005)
        return Api(self._connect(int(found[1])))

    def _connect(self, port: int) -> Http:
        return self.stack.enter_context(contextlib.closing(Http(port)))


@dataclass(frozen=True)
class Task:
    id: str
    token: str


@dataclass(frozen=True)
class Api:
    http: Http

    def open_task(self, request: str = "Help me.", granted: str | None = None) -> Task:
        opened = self.http.send("/v1/tasks", HOST_KEY, new_task(request, granted)).json()
        return Task(opened["id"], opened["token"])


def new_task(request: str, granted: str | None = None) -> bytes:
    grants = [{"tool": granted, "max": 1000}] if granted else []
    who = {"user": "sam", "tenant": "acme", "view": "complete"}
    return encode(who | {"request": request, "grants": grants})
