#!/usr/bin/env python3
"""Times /bin/true, `remit --version` and each kind of hook call, taking turns.

Usage: bench/hook/hook_timing.py target/release/remit [ROUNDS]
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

CONFIG = """
policy = "policy.cedar"
local.person = true
hooks = {}
workspaces.app = { root = "app", exec = {} }
"""
SOURCE = "def add(left: int, right: int) -> int:\n    return left + right\n" * 64
WARM_UP = 20


@dataclass
class Case:
    name: str
    argv: list[str]
    event: Callable[[int], object]
    # What the answer must hold, so that a quick failure is never timed as a success.
    expected: str
    times: list[float] = field(default_factory=list)

    def run(self, turn: int, environment: dict[str, str]) -> float:
        given, give = os.pipe()
        take, taken = os.pipe()
        os.write(give, json.dumps(self.event(turn)).encode())
        os.close(give)
        pipes = [(os.POSIX_SPAWN_DUP2, given, 0), (os.POSIX_SPAWN_DUP2, taken, 1)]
        began = time.perf_counter()
        _, status = os.waitpid(
            os.posix_spawn(self.argv[0], self.argv, environment, file_actions=pipes), 0
        )
        took = time.perf_counter() - began
        os.close(given)
        os.close(taken)
        with os.fdopen(take) as output:
            answer = output.read()
        if (
            status != 0
            or self.expected not in answer
            or "hook_failed" in answer
            or (answer and not self.expected)
        ):
            sys.exit(f"{self.name} ended with {status}: {answer}")
        return took * 1000


def cases(remit: str, top: Path) -> list[Case]:
    hook = [
        remit,
        "hook",
        "--agent",
        "claude-code",
        "--config",
        f"{top}/remit.toml",
        "--data-dir",
        f"{top}/data",
    ]
    source = f"{top}/app/main.py"

    def event(tool: str, turn: int, given: dict[str, str], **more: object) -> object:
        common = {"session_id": "bench", "cwd": f"{top}/app", "hook_event_name": "PreToolUse"}
        return (
            common | {"tool_name": tool, "tool_input": given, "tool_use_id": f"use-{turn}"} | more
        )

    def write(turn: int) -> object:
        return event("Write", turn, {"file_path": source, "content": f"{SOURCE}# {turn}\n"})

    def result(turn: int) -> object:
        response = {"type": "text", "file": {"filePath": source, "content": SOURCE}}
        return event(
            "Read",
            turn,
            {"file_path": source},
            hook_event_name="PostToolUse",
            tool_response=response,
        )

    return [
        Case("/bin/true", ["/bin/true"], lambda _: None, ""),
        Case("remit --version", [remit, "--version"], lambda _: None, "remit"),
        Case(
            "Allowed read", hook, lambda turn: event("Read", turn, {"file_path": source}), '"allow"'
        ),
        Case(
            "Rewritten command",
            hook,
            lambda turn: event("Bash", turn, {"command": "make test"}),
            " exec ",
        ),
        Case("Write of 4 KB", hook, write, '"allow"'),
        Case(
            "Denial",
            hook,
            lambda turn: event("Read", turn, {"file_path": f"{top}/app/.env"}),
            "secret path",
        ),
        Case("Result of 4 KB", hook, result, ""),
    ]


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    remit, rounds = str(Path(sys.argv[1]).resolve()), int(sys.argv[2]) if len(sys.argv) > 2 else 500
    target = Path(__file__).resolve().parents[2] / "target"
    # Not in /tmp, which may be in memory, where a commit would cost nothing.
    with tempfile.TemporaryDirectory(dir=target) as folder:
        top = Path(folder).resolve()
        (top / "app").mkdir()
        (top / "app/main.py").write_text(SOURCE)
        (top / "remit.toml").write_text(CONFIG)
        (top / "policy.cedar").write_text("permit (principal, action, resource);")
        environment = {
            "HOME": folder,
            "PATH": f"{os.environ['PATH']}:{target}/test-tools/bubblewrap/bin",
        }
        subprocess.run(["git", "init", "-q", top / "app"], env=environment, check=True)
        timed = cases(remit, top)
        first = timed[2].run(0, environment)
        for turn in range(WARM_UP + rounds):
            for case in timed:
                case.times.append(case.run(turn, environment))
    medians = [statistics.median(case.times[WARM_UP:]) for case in timed]
    print("| | Median, ms | 95th percentile, ms | Against `/bin/true` | Against `--version` |")
    print("|---|---|---|---|---|")
    for case, median in zip(timed, medians, strict=True):
        slow = statistics.quantiles(case.times[WARM_UP:], n=20)[-1]
        ratios = f"{median / medians[0]:.1f} | {median / medians[1]:.1f}"
        print(f"| {case.name} | {median:.2f} | {slow:.2f} | {ratios} |")
    print(f"\nOf {rounds} rounds. The first hook, which starts the gateway, took {first:.0f} ms.")


if __name__ == "__main__":
    main()
