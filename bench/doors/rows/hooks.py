"""`remit hook`, from start to exit, with the gateway that its first run starts."""

from collections.abc import Callable

from ..checks import expect
from ..inputs import encode
from ..site import Site
from ..timing import Clock, Job, Jobs, Row
from .common import printing

CONFIG = """
local.person = true
hooks = {}
workspaces.app = { root = "app", exec = {} }
"""
VERSION = "`remit --version`"


def _version(site: Site) -> Job:
    return printing(site, "remit", str(site.remit), "--version")


def _hook(site: Site, tool: str, wanted: str, fields: Callable[[int], dict[str, object]]) -> Jobs:
    site.configure(CONFIG)
    site.run(site.program("git"), "init", "-q", site.app)
    common = {"session_id": "bench", "cwd": str(site.app), "hook_event_name": "PreToolUse"}

    def job(clock: Clock) -> None:
        use = {"tool_name": tool, "tool_use_id": f"use-{clock.turn}"}
        event = site.put("event.json", encode(common | use | fields(clock.turn)))
        with clock:
            answer = site.run(site.remit, "hook", "--agent", "claude-code", given=event)
        expect(wanted in answer and "hook_failed" not in answer, answer)

    return job, _version(site)


def start(site: Site, _: int) -> Jobs:
    return _version(site), printing(site, "", "true")


def read(site: Site, size: int) -> Jobs:
    given = {"file_path": str(site.put("app/notes.md", site.inputs.text(size)))}
    return _hook(site, "Read", '"allow"', lambda _: {"tool_input": given})


def deny(site: Site, size: int) -> Jobs:
    given = {"file_path": str(site.app / ".env"), "content": site.inputs.text(size)}
    return _hook(site, "Write", "secret path", lambda _: {"tool_input": given})


def command(site: Site, size: int) -> Jobs:
    words = "".join(filter(lambda one: one.isalnum() or one.isspace(), site.inputs.text(2 * size)))
    given = {"command": f"wc -w <<'END'\n{words[:size]}\nEND"}
    return _hook(site, "Bash", " exec ", lambda _: {"tool_input": given})


def write(site: Site, size: int) -> Jobs:
    file = str(site.put("app/notes.md", site.inputs.text(size)))

    def fields(turn: int) -> dict[str, object]:
        return {"tool_input": {"file_path": file, "content": site.inputs.text(size, turn + 1)}}

    return _hook(site, "Write", '"allow"', fields)


def result(site: Site, size: int) -> Jobs:
    # The answer is empty unless something is masked, which would not show that it was read.
    text = site.inputs.text(size) + "DB_PASSWORD=horse7battery\n"
    file = str(site.put("app/notes.md", text))
    fields: dict[str, object] = {
        "hook_event_name": "PostToolUse",
        "tool_input": {"file_path": file},
        "tool_response": {"type": "text", "file": {"filePath": file, "content": text}},
    }
    return _hook(site, "Read", "DB_PASSWORD=[masked:", lambda _: fields)


ROWS = [
    Row(f"Hook: {VERSION}", "`true`", start, 0, 0, target=5),
    Row("Hook: allow a read", VERSION, read, 4000, 400_000, target=3),
    Row("Hook: rewrite a command", VERSION, command, 40, 40_000, target=3),
    Row("Hook: allow a write", VERSION, write, 4000, 400_000, target=3),
    Row("Hook: deny a write", VERSION, deny, 4000, 400_000, target=3),
    Row("Hook: mask a result", VERSION, result, 4000, 400_000, target=3),
]
