"""Input past each limit and just under it, alone and many at once, under a memory cap."""

import asyncio
import itertools
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from pathlib import Path

from . import shapes
from .agent import SERIALS, Agent, Answer, bearing, exchange
from .rig import APPROVER_KEY, CAP, HOST_KEY, Rig, started
from .upstream import endlessly
from .verdicts import Verdict
from .wire import LEGACY, chunk, head

AT_ONCE = 32
SIZE, DEPTH, NODES = "16777216 bytes", "128 levels", "1000000 JSON nodes"
PAGE_SIZE, COMPRESSED, BUDGET = "8388608 bytes", "compressed", "bytes_in_flight"
PAST = {"large": SIZE, "deep": DEPTH, "nodes": NODES, "bomb": COMPRESSED}
PAST |= {"endless": SIZE, "endless_lines": SIZE}
# These name no limit, since they are within all of them.
UNDER = {"largest": "", "most_nodes": "", "most_escapes": ""}


async def to_door(agent: Agent, shape: str, door: str) -> Answer:
    def start(length: int | None) -> bytes:
        coding = {"content-encoding": "gzip"} if shape == "bomb" else {}
        return head(f"POST {door} HTTP/1.1", agent.headers | coding, length)

    if shape.startswith("endless"):
        return await agent.send(itertools.chain([start(None)], map(chunk, endlessly(shape, b"{"))))
    if shape == "bomb":
        return await agent.send([start(len(shapes.bomb())), shapes.bomb()])
    arguments = [b'{"data":', shapes.value(shape), b"}"]
    as_api = [b'{"tool":"consume","arguments":', *arguments, b"}"]
    body = agent.body("consume", arguments) if door == "/mcp" else as_api
    return await agent.send([start(sum(map(len, body))), *body])


async def to_person(rig: Rig, agent: Agent, shape: str) -> Answer:
    """The call is stored until a person answers, and they list all that are waiting."""
    asked = await agent.send(agent.request("refund", b'{"memo":', shapes.value(shape), b"}"))
    if asked.outcome != "awaiting_approval":
        return asked
    listing = head("GET /v1/approvals HTTP/1.1", bearing(APPROVER_KEY), 0)
    listed = await exchange(rig.port, [listing])
    return Answer("ran", "") if listed.status == 200 else Answer.of(listed)


async def to_store(rig: Rig, agent: Agent, shape: str) -> Answer:
    """An effect's result is stored, and its host then looks it up many times at once."""
    agent = replace(agent, headers=agent.headers | {"idempotency-key": "once"})
    first = await agent.call("write_produce", shape=shape)
    if first.outcome != "ran":
        return first
    route = f"GET /v1/tasks/{agent.task}/operations/once HTTP/1.1"
    looks = [exchange(rig.port, [head(route, bearing(HOST_KEY), 0)]) for _ in range(AT_ONCE)]
    refused = [Answer.of(it) for it in await asyncio.gather(*looks) if it.status != 200]
    return next((it for it in refused if BUDGET not in it.text), first)


Attempt = Callable[[Rig, Agent, str], Awaitable[Answer]]


def asking(tool: str) -> Attempt:
    return lambda _, agent, shape: agent.call(tool, shape=shape)


def page(rig: Rig, shape: str) -> str:
    return f"http://{rig.desk.address}/pages/{shape}"


@dataclass(frozen=True)
class Case:
    source: str
    shape: str
    limit: str
    attempt: Attempt

    def __str__(self) -> str:
        return f"{self.source}-{self.shape}"


PAGES = dict.fromkeys(["large", "endless", "endless_lines", "bomb"], PAGE_SIZE) | {"8000000": ""}
OVER_STDIO = {shape: limit for shape, limit in (PAST | UNDER).items() if shape != "bomb"}
SOURCES: list[tuple[str, Attempt, dict[str, str]]] = [
    ("mcp_client", lambda _, agent, shape: to_door(agent, shape, "/mcp"), PAST | UNDER),
    ("api_client", lambda _, agent, shape: to_door(agent, shape, "/v1/calls"), PAST | UNDER),
    ("approval", to_person, {"largest": "", "most_escapes": BUDGET}),
    ("http_upstream", asking("produce"), PAST | UNDER | {"endless_comments": SIZE}),
    ("stored_result", to_store, UNDER),
    ("stdio_upstream", asking("pipe_produce"), OVER_STDIO),
    ("rest_upstream", asking("get_page"), PAGES | {"most_nodes": ""}),
    ("fetched_page", lambda rig, agent, shape: agent.call("fetch", url=page(rig, shape)), PAGES),
]
CASES = [Case(name, *past, attempt) for name, attempt, all in SOURCES for past in all.items()]


async def recovers(rig: Rig, agent: Agent, case: Case) -> bool:
    """A child that babbles is started again, and until then its calls are `unavailable`."""
    is_piped, deadline = case.source == "stdio_upstream", time.monotonic() + 60
    while True:
        answer = await agent.call("pipe_produce" if is_piped else "produce", shape="200")
        if answer.outcome == "ran" or not is_piped or time.monotonic() > deadline:
            return answer.outcome == "ran" and rig.gateway.poll() is None
        await asyncio.sleep(0.05)


async def judge(rig: Rig, case: Case, at_once: int = AT_ONCE) -> Verdict:
    async def new_agent() -> Agent:
        grant = {"tool": "fetch", "max": 9, "values": {"url": [page(rig, case.shape)]}}
        user = f"user{next(SERIALS)}"
        return await Agent.open(rig.port, "acme", LEGACY, user=user, grants=[grant])

    def is_right(answer: Answer, is_alone: bool) -> bool:
        named = [case.limit] * bool(case.limit) + [BUDGET] * (not is_alone)
        return any(it in answer.text for it in named) or (
            not case.limit and answer.outcome == "ran"
        )

    wrong, figures = [], []
    # A pipe gives one reply at a time, so more would only take longer.
    for count in (1, min(at_once, 6) if case.source == "stdio_upstream" else at_once):
        agents = [await new_agent() for _ in range(count)]
        logged = rig.log.stat().st_size
        rig.forget_peak()
        began = time.monotonic()
        answers = await asyncio.gather(*(case.attempt(rig, it, case.shape) for it in agents))
        took, peak = time.monotonic() - began, rig.mebibytes("VmHWM")
        ran = sum(answer.outcome == "ran" for answer in answers)
        figures.append(f"{count} in {took * 1000:4.0f} ms, {ran:2} ran, peak {peak:3.0f} MiB")
        wrong += [str(answer)[:400] for answer in answers if not is_right(answer, count == 1)][:1]
        wrong += ["memory passed the cap"] * (peak * shapes.MIB > CAP)
        wrong += ["the next honest call failed"] * (not await recovers(rig, agents[0], case))
        wrong += ["the store failed"] * (b"store is unavailable" in rig.log.read_bytes()[logged:])
    return Verdict(f"{case!s:30}", not wrong, "; ".join(figures + wrong))


async def run(remit: Path, only: str) -> list[Verdict]:
    with started(remit) as rig:
        return [await judge(rig, case) for case in CASES if only in str(case)]
