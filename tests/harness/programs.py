"""Where the programs under test are, and how to run one."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

TESTS = Path(__file__).resolve().parent.parent
TOOLS = TESTS.parent / "target/test-tools"
NODE_MODULES = TOOLS / "npm/node_modules"
MCP_PACKAGES = NODE_MODULES / "@modelcontextprotocol"

REMIT = TESTS.parent / os.environ.get("CARGO_TARGET_DIR", "target") / "debug/remit"
NODE = TOOLS / "bin/node"
PYTHON = Path(sys.executable)
GIT = Path(shutil.which("git") or "git")

PATIENCE_SECONDS = 30

T = TypeVar("T")


@dataclass(frozen=True)
class Command:
    """A program, with the whole of its environment."""

    argv: list[str | Path]
    env: dict[str, str]


@dataclass(frozen=True)
class Url:
    url: str
    token: str | None = None


Endpoint = Command | Url


@contextlib.contextmanager
def running(command: Command) -> Iterator[subprocess.Popen[str]]:
    """The process, which is stopped on exit with all that it started. pytest shows its stderr."""
    with subprocess.Popen(
        command.argv,
        env=command.env,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        process_group=0,
    ) as process:
        try:
            yield process
        finally:
            try:
                process.terminate()
                process.wait(PATIENCE_SECONDS)
            finally:
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)


@contextlib.contextmanager
def reserved_port() -> Iterator[int]:
    """A loopback port that refuses connections until a server is told to listen on it.

    It stays bound, so the system gives it to nobody else meanwhile.
    """
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def eventually(what: str, look: Callable[[], T | None]) -> T:
    """Wait until `look` finds something."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := look()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {PATIENCE_SECONDS} s for {what}")
        time.sleep(0.01)
    return found
