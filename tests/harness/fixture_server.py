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

    def log(self) -> list[Json]:
        """Every message received so far, and a `{"cancelled": ...}` for each request stopped."""
        *whole_lines, _ = (self.folder / "fixture.log").read_text().split("\n")
        return [json.loads(line) for line in whole_lines]

    def received(self, method: str) -> list[Json]:
        return [entry.get("params", {}) for entry in self.log() if entry.get("method") == method]

    def behind_remit(self, page_size: int = 1000) -> Remit:
        if isinstance(self.endpoint, Url):
            address = f"url = {json.dumps(self.endpoint.url)}"
        else:
            address = f"command = {json.dumps(self.endpoint.argv, default=str)}"
        template = (TESTS / "configs/fixture.toml").read_text()
        config = self.folder / "remit.toml"
        limits = f'\n[limits]\npage_size = {page_size}\nstartup_wait = "{PATIENCE_SECONDS}s"\n'
        config.write_text(template.replace('url = "${FIXTURE_URL}"', address) + limits)
        (self.folder / "policy.cedar").write_text((TESTS / "configs/policy.cedar").read_text())
        return Remit(config, {}, self.folder)


@contextlib.contextmanager
def fixture_server(era: str, transport: str, folder: Path, *options: str) -> Iterator[Fixture]:
    log = folder / "fixture.log"
    log.touch()
    argv: list[str | Path] = [PYTHON, TESTS / "fixture", "--era", era, "--log", log, *options]
    if transport == "stdio":
        yield Fixture(Command(argv, {}), folder)
        return
    with running(Command([*argv, "--http", "0"], {})) as process:
        assert process.stdout
        yield Fixture(Url(process.stdout.readline().strip()), folder)
