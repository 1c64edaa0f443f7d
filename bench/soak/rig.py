"""A gateway under a memory cap, with upstreams of its own, all on loopback."""

import contextlib
import functools
import os
import re
import resource
import secrets
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness.programs import TOOLS, eventually

from .shapes import MIB
from .wire import LEGACY, MODERN

HERE = Path(__file__).resolve().parent
CAP = 512 * MIB
PATIENCE = 120
HOST_KEY, APPROVER_KEY = secrets.token_hex(32), secrets.token_hex(32)


def stop(process: subprocess.Popen[bytes]) -> None:
    with process:
        process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(PATIENCE)
        process.kill()


class Upstream:
    """Its socket outlives it, so that no other program can get its port when it dies."""

    def __init__(self, era: str, journal: Path, env: dict[str, str]) -> None:
        self.socket = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self.socket.getsockname()[1]}"
        self.arguments, self.env = [era, str(journal), str(self.socket.fileno())], env
        self.process = self.start()

    def start(self) -> subprocess.Popen[bytes]:
        argv, kept = [sys.executable, "-m", "soak.upstream", *self.arguments], self.socket.fileno()
        return subprocess.Popen(argv, env=self.env, stdin=subprocess.PIPE, pass_fds=[kept])

    def restart(self) -> None:
        stop(self.process)
        self.process = self.start()

    def close(self) -> None:
        stop(self.process)
        self.socket.close()


class Rig:
    def __init__(
        self, remit: Path, folder: Path, stack: contextlib.ExitStack, wait: str, more: str
    ) -> None:
        self.remit, self.folder = remit, folder
        self.journal, self.config, self.log = (
            folder / it for it in ("journal", "remit.toml", "log")
        )
        self.env = {
            "PATH": f"{os.defpath}:{TOOLS}/bubblewrap/bin",
            "HOME": str(folder),
            "PYTHONPATH": str(HERE.parent),
            "PYTHONDONTWRITEBYTECODE": "1",
        }
        self.desk, self.old = (
            stack.enter_context(contextlib.closing(Upstream(era, self.journal, dict(self.env))))
            for era in (MODERN, LEGACY)
        )
        self.env |= {
            "DESK": self.desk.address,
            "OLD": self.old.address,
            "PYTHON": sys.executable,
            "JOURNAL": str(self.journal),
            "PATIENCE": wait,
            "REMIT_HOST_KEY": HOST_KEY,
            "REMIT_APPROVER_KEY": APPROVER_KEY,
        }
        (folder / "work").mkdir()
        (folder / "policy.cedar").write_text("permit (principal, action, resource);")
        self.config.write_text((HERE / "remit.toml").read_text() + more)
        with self.log.open("wb") as log:
            argv = self.command("serve", "--listen", "127.0.0.1:0")
            self.gateway = subprocess.Popen(argv, env=self.env, stderr=log, preexec_fn=capped)
        stack.callback(stop, self.gateway)
        self.port = eventually("the gateway to listen", self._port)

    def command(self, *words: str) -> list[str]:
        places = ["--config", str(self.config), "--data-dir", str(self.folder / "data")]
        return [str(self.remit), *words, *places]

    def _port(self) -> int | None:
        log = self.log.read_text()
        if self.gateway.poll() is not None:
            raise RuntimeError(f"the gateway did not start:\n{log}")
        found = re.search(r"listening on http://127.0.0.1:(\d+)\s", log)
        return int(found[1]) if found else None

    def mebibytes(self, field: str) -> float:
        status = Path(f"/proc/{self.gateway.pid}/status").read_text()
        found = re.search(rf"{field}:\s+(\d+)", status)
        if not found:
            raise RuntimeError(f"the gateway has died:\n{self.log.read_text()[-2000:]}")
        return int(found[1]) / 1024

    def forget_peak(self) -> None:
        Path(f"/proc/{self.gateway.pid}/clear_refs").write_text("5")

    def descriptors(self) -> int:
        return len(list(Path(f"/proc/{self.gateway.pid}/fd").iterdir()))


# It counts all private writable memory, touched or not, so it is stricter than a container's limit.
capped = functools.partial(resource.setrlimit, resource.RLIMIT_DATA, (CAP, CAP))


@contextlib.contextmanager
def started(remit: Path, wait: str = "60s", more: str = "") -> Iterator[Rig]:
    """`wait` is the timeout of the two upstreams that may die. `more` is configuration."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with (
        tempfile.TemporaryDirectory(prefix="remit-soak-") as folder,
        contextlib.ExitStack() as stack,
    ):
        yield Rig(remit, Path(folder), stack, wait, more)
