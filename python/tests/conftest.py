import contextlib
import json
import os
import socket
import sqlite3
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
import remit

ROOT = Path(__file__).resolve().parents[2]
# Last, so that nothing in it shadows an installed package.
sys.path.append(str(ROOT / "tests"))

from harness.programs import REMIT, Command, eventually, reserved_port, running  # noqa: E402

NO_TELEMETRY = {
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
    "LANGSMITH_TRACING_V2": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "OTEL_SDK_DISABLED": "true",
}
os.environ.update(NO_TELEMETRY)


@pytest.fixture(scope="session", autouse=True)
def own_home(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("REMIT_")]:
            patch.delenv(name)
        patch.setenv("REMIT_BINARY", str(REMIT))
        patch.setenv("REMIT_DATA_DIR", str(tmp_path_factory.mktemp("data")))
        yield


@pytest.fixture
def start(tmp_path):
    """`remit.start` on a store of the test's own."""
    with contextlib.ExitStack() as started:
        yield lambda *config, **options: started.enter_context(
            remit.start(*config, data_dir=tmp_path / "data", **options)
        )


@pytest.fixture
def bare_env(tmp_path):
    """The whole environment of a program that uses the package."""
    places = {"HOME": tmp_path, "PYTHONPATH": ROOT / "python", "REMIT_BINARY": REMIT}
    return {name: str(path) for name, path in places.items()} | {"PATH": os.defpath} | NO_TELEMETRY


@dataclass
class Desk:
    """The support desk behind a gateway."""

    gateway: remit.EmbeddedGateway
    folder: Path
    host_env: dict[str, str]

    def open_task(self, request):
        sam = {"projects": ["printers"], "groups": ["support"]}
        return self.gateway.open_task(
            "sam", "acme", request, attributes=sam, view="complete", grants={"send_email": 5}
        )

    def mailed(self):
        lines = (self.folder / "outbox.jsonl").read_text().splitlines()
        return [json.loads(line)["to"] for line in lines]

    def refunded(self):
        with contextlib.closing(sqlite3.connect(self.folder / "desk.sqlite")) as database:
            return dict(
                database.execute("SELECT id, refunded_cents FROM invoices WHERE refunded_cents")
            )

    def approve_only_refunds_while(self, program):
        """Gives the tools that a person was asked about."""
        approver, asked = self.gateway.approver, []
        while program.poll() is None:
            for waiting in approver.pending(wait=0.2):
                asked.append(waiting.tool)
                answer = approver.approve if waiting.tool == "refund_invoice" else approver.deny
                answer(approver.show(waiting.id))
        return asked


@pytest.fixture
def desk(tmp_path, start):
    def is_listening(port):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    folder = tmp_path / "desk"
    with reserved_port() as smtp, reserved_port() as web:
        env = {
            "DESK_DATABASE": str(folder / "desk.sqlite"),
            "DESK_SMTP": f"127.0.0.1:{smtp}",
            "DESK_WEB": f"127.0.0.1:{web}",
            "REMIT_HOST_KEY": os.urandom(32).hex(),
        }
        argv = [REMIT.with_name("support-desk"), "--journal", folder]
        argv += ["--sqlite", env["DESK_DATABASE"], "--smtp", env["DESK_SMTP"]]
        with running(Command([*argv, "--listen", env["DESK_WEB"]], {})):
            eventually("the desk", lambda: is_listening(web))
            gateway = start(ROOT / "examples/support-desk/remit.toml", env=env)
            host_env = {"REMIT_URL": gateway.url, "REMIT_HOST_KEY": env["REMIT_HOST_KEY"]}
            yield Desk(gateway, folder, host_env)


@pytest.fixture
def run_program(tmp_path, bare_env):
    """Runs a program, and `meanwhile` beside it. Gives its output, and what `meanwhile` gave."""

    def run(argv, env=None, meanwhile=lambda program: None):
        output = tmp_path / "output"
        with output.open("w") as sink:
            program = subprocess.Popen(argv, env=bare_env | (env or {}), stdout=sink, cwd=tmp_path)
        try:
            found = meanwhile(program)
            assert program.wait() == 0
        finally:
            program.kill()
            program.wait()
        return output.read_text(), found

    return run
