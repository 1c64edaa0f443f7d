"""`remit stdio`, in front of a server that also speaks stdio."""

import json
from collections.abc import Callable

from ..checks import expect, holds, text_of
from ..site import Site
from ..timing import Clock, Job, Jobs, Row
from ..wire import Lines, rpc, tool_call
from .common import offer


def _configure(site: Site, tools: int, text: str = "") -> None:
    desk = f"upstreams.desk.command = {json.dumps(site.upstream('stdio'))}\n"
    desk += f"upstreams.desk.env.PYTHONPATH = {json.dumps(site.environment['PYTHONPATH'])}\n"
    site.configure(offer(site, tools, text) + desk + "upstreams.desk.internal = true\n")


def _direct(site: Site) -> Lines:
    return site.start(*site.upstream("stdio")).greet()


def call(site: Site, size: int) -> Jobs:
    _configure(site, 1, text := site.inputs.text(size))

    def through(server: Lines) -> Job:
        def job(clock: Clock) -> None:
            request = tool_call("read_0", id=f"A{clock.turn}")
            with clock:
                answer = server.ask(request)
            holds(text_of(json.loads(answer)["result"]), text)

        return job

    return through(site.stdio()), through(_direct(site))


def start(site: Site, tools: int) -> Jobs:
    _configure(site, tools)

    def starting(server: Callable[[Site], Lines]) -> Job:
        def job(clock: Clock) -> None:
            with site.briefly(), clock:
                answer = server(site).ask(rpc("tools/list"))
            expect(len(json.loads(answer)["result"]["tools"]) == min(tools, 1000), answer)

        return job

    return starting(Site.stdio), starting(_direct)


ROWS = [
    Row("stdio: call", "The upstream, directly", call),
    Row("stdio: start and list", "The upstream, directly", start, 10, 1000, "tools"),
]
