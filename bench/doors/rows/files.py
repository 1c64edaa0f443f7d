"""A workspace's file tools and commands, through `remit stdio`."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..checks import expect, holds, text_of
from ..site import Site
from ..timing import Clock, Jobs, Row
from ..wire import tool_call
from .common import printing

NEEDLE = "needle_[0-9]+"


def _tool(site: Site, name: str) -> Callable[..., Any]:
    site.configure('workspaces.app = { root = "app", exec = {} }')
    server = site.stdio()

    def call(clock: Clock, **arguments: object) -> Any:
        request = tool_call(name, **arguments)
        with clock:
            answer = server.ask(request)
        text_of(result := json.loads(answer)["result"])
        return result

    return call


def _sync(file: Path) -> None:
    with file.open() as opened:
        os.fsync(opened.fileno())


def read(site: Site, size: int) -> Jobs:
    file = site.put("app/notes.md", text := site.inputs.text(size))
    call = _tool(site, "read_file")

    def job(clock: Clock) -> None:
        holds(text_of(call(clock, path=file.name)), text)

    return job, printing(site, text, "cat", str(file))


def write(site: Site, size: int) -> Jobs:
    call, dd = _tool(site, "write_file"), site.program("dd")

    def text(turn: int) -> str:
        """Each version has other lines than the last, or the same ones elsewhere."""
        return site.inputs.text(2 * size, turn)[size * (turn % 2) :][:size]

    def job(clock: Clock) -> None:
        call(clock, path="notes.md", content=text(clock.turn))
        expect((site.app / "notes.md").read_text() == text(clock.turn), "another content")

    def direct(clock: Clock) -> None:
        given, file = site.put("given.md", text(clock.turn)), site.top / "notes.md"
        with clock:
            site.run(dd, f"of={file}", "bs=1M", "conv=fsync", "status=none", given=given)
        expect(file.read_text() == text(clock.turn), "another content")

    return job, direct


def edit(site: Site, size: int) -> Jobs:
    ours, other = (site.put(name, site.inputs.text(size)) for name in ("app/notes.md", "notes.md"))
    call, sed = _tool(site, "edit_file"), site.program("sed")

    def job(clock: Clock) -> None:
        call(
            clock, path=ours.name, old=f"was turn {clock.turn}.", new=f"was turn {clock.turn + 1}."
        )
        expect(ours.read_text().endswith(f"turn {clock.turn + 1}.\n"), "no edit")

    def direct(clock: Clock) -> None:
        with clock:
            site.run(sed, "-i", f"s/was turn {clock.turn}[.]/was turn {clock.turn + 1}./", other)
            _sync(other)
        expect(other.read_text().endswith(f"turn {clock.turn + 1}.\n"), "no edit")

    return job, direct


def list_files(site: Site, count: int) -> Jobs:
    site.inputs.plant(site.app, count)
    names = " ".join(file.name for file in site.app.rglob("*"))
    call = _tool(site, "list_files")

    def job(clock: Clock) -> None:
        holds(text_of(call(clock, path=".", depth=16)), names)

    return job, printing(site, names, "find", str(site.app), "-printf", r"%P %y %s\n")


def search(site: Site, count: int) -> Jobs:
    site.inputs.plant(site.app, count - 1)
    site.put("app/last.txt", "needle_42\n")
    call = _tool(site, "search_files")

    def job(clock: Clock) -> None:
        holds(text_of(call(clock, pattern=NEEDLE)), "last.txt needle_42")

    return job, printing(site, "last.txt needle_42", "grep", "-rnE", NEEDLE, str(site.app))


def command(site: Site, size: int) -> Jobs:
    file = site.put("app/notes.md", text := site.inputs.text(size))
    call = _tool(site, "run_command")

    def job(clock: Clock) -> None:
        holds(call(clock, command=["cat", file.name])["structuredContent"]["stdout"], text)

    bare = "--unshare-all", "--ro-bind", "/", "/"
    return job, printing(site, text, "bwrap", *bare, "cat", str(file))


ROWS = [
    Row("Files: read", "`cat`", read, 2500, 250_000),
    Row("Files: write", "`dd conv=fsync`", write, 2500, 250_000),
    Row("Files: edit", "`sed -i`, and a sync", edit, 2500, 250_000),
    Row("Files: list", "`find`", list_files, 15, 1500, "files"),
    Row("Files: search", "`grep -r`", search, 30, 3000, "files"),
    Row("Command: `cat`", "Bare bubblewrap", command, 200, 500_000),
]
