"""A Chromium that a test uses as a person would."""

import contextlib
import json
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .programs import NODE, NODE_MODULES, TESTS, Command, running


@dataclass(frozen=True)
class Chromium:
    process: subprocess.Popen[str]

    def __call__(self, method: str, *values: object) -> Any:
        """Calls one of Playwright's methods, such as `page.click`, or one of `drive.mjs`."""
        assert self.process.stdin
        assert self.process.stdout
        print(json.dumps([method, *values]), file=self.process.stdin, flush=True)
        answer = json.loads(self.process.stdout.readline())
        assert "error" not in answer, answer["error"]
        return answer.get("value")

    def follow(self, selector: str) -> None:
        """Clicks, and waits for the page that it leads to."""
        self("page.click", selector)
        self("page.waitForLoadState")

    def text(self, selector: str = "main") -> str:
        return str(self("page.innerText", selector))


@contextlib.contextmanager
def chromium(home: Path) -> Iterator[Chromium]:
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "chromium is missing; scripts/setup installs it"
    env = {"HOME": str(home), "NODE_MODULES": str(NODE_MODULES), "PATH": "/usr/bin:/bin"}
    with running(Command([NODE, TESTS / "browser/drive.mjs", program], env)) as process:
        assert process.stdin
        try:
            yield Chromium(process)
        finally:
            process.stdin.close()
            process.wait()
