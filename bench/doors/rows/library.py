"""Guarded functions, in Rust and in Python."""

import asyncio
import functools
import json
import os

import remit

from ..checks import expect, holds, text_of
from ..inputs import encode
from ..site import Site
from ..timing import Clock, Job, Jobs, Row

UNGUARDED = "The function, and its result as JSON"


def rust(site: Site, size: int) -> Jobs:
    text = site.inputs.text(size)

    def doing(name: str) -> Job:
        def job(clock: Clock) -> None:
            clock.seconds, answer = site.in_rust(name, text)
            holds(text_of(json.loads(answer)), text)

        return job

    return doing("guarded"), doing("unguarded")


def python(site: Site, count: int, is_async: bool = False) -> Jobs:
    result = {"rows": site.inputs.records(count)}

    def read() -> object:
        return result

    os.environ["REMIT_BINARY"] = str(site.remit)
    guarded = remit.tool(tier=0, result={"audience": ["everyone"]})(read)
    gateway = site.stack.enter_context(remit.start(tools=[guarded], data_dir=site.top / "data"))
    task = gateway.open_task("sam", "acme", view="complete")
    runner = site.stack.enter_context(asyncio.Runner())

    async def call(clock: Clock) -> None:
        with clock:
            outcome = await task.acall("read") if is_async else task.call("read")
        expect(not outcome.is_error and len(outcome.data["rows"]) == count, outcome)

    def direct(clock: Clock) -> None:
        with clock:
            answer = encode(read())
        expect(json.loads(answer) == result, answer)

    return lambda clock: runner.run(call(clock)), direct


ROWS = [
    Row("Rust library: call", UNGUARDED, rust),
    Row("Python: `call`", UNGUARDED, python, 1, 1000, "records"),
    Row("Python: `acall`", UNGUARDED, functools.partial(python, is_async=True), 1, 1000, "records"),
]
