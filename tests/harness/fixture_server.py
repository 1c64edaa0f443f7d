"""The fixture server, alone or as Remit's upstream."""

import contextlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from fixture.protocol import Json

from .programs import PATIENCE_SECONDS, PYTHON, TESTS, Command, Endpoint, Url, running
from .remit import Remit


@dataclass(frozen=True)
class Fixture:
    endpoint: Endpoint
    folder: Path
    # Over stdio, the client starts the process.
    pid: int | None = None

    def log(self) -> list[Json]:
        """Every message received so far, and a `{"cancelled": ...}` for each request stopped."""
        *whole_lines, _ = (self.folder / "fixture.log").read_text().split("\n")
        return [json.loads(line) for line in whole_lines]

    def received(self, method: str) -> list[Json]:
        return [entry.get("params", {}) for entry in self.log() if entry.get("method") == method]

    def behind_remit(
        self,
        settings: str = "",
        *,
        beside: Endpoint | None = None,
        page_size: int = 1000,
        startup_wait: int = PATIENCE_SECONDS,
    ) -> Remit:
        """`settings` join the upstream's table. A second fixture `beside` it is named `other`."""
        template = (TESTS / "configs/fixture.toml").read_text()
        text = template.replace('url = "${FIXTURE_URL}"', f"{_address(self.endpoint)}\n{settings}")
        text += f'\n[limits]\npage_size = {page_size}\nstartup_wait = "{startup_wait}s"\n'
        if beside:
            text += f'\n[upstreams.other]\n{_address(beside)}\nprefix = "other_"\ninternal = true\n'
            text += "tools.answer_ok.tier = 0\ntools.test_elicitation_sep1034_defaults.tier = 0\n"
        config = self.folder / "remit.toml"
        config.write_text(text)
        (self.folder / "policy.cedar").write_text((TESTS / "configs/policy.cedar").read_text())
        return Remit(config, {}, self.folder)


def _address(endpoint: Endpoint) -> str:
    if isinstance(endpoint, Url):
        return f"url = {json.dumps(endpoint.url)}"
    return f"command = {json.dumps(endpoint.argv, default=str)}"


@contextlib.contextmanager
def fixture_server(
    era: str, transport: str, folder: Path, *options: str, port: int = 0
) -> Iterator[Fixture]:
    folder.mkdir(exist_ok=True)
    log = folder / "fixture.log"
    log.touch()
    argv: list[str | Path] = [PYTHON, TESTS / "fixture", "--era", era, "--log", log, *options]
    if transport == "stdio":
        yield Fixture(Command(argv, {}), folder)
        return
    with running(Command([*argv, "--http", str(port)], {})) as process:
        assert process.stdout
        yield Fixture(Url(process.stdout.readline().strip()), folder, process.pid)
