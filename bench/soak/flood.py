"""One tenant floods the gateway while another makes a small call every 2 ms."""

import asyncio
import contextlib
import itertools
import multiprocessing
import os
import socket
import statistics
import time
from multiprocessing.connection import Connection
from pathlib import Path

from . import shapes
from .agent import Agent, bearing, connection
from .rig import started
from .upstream import send
from .verdicts import Verdict
from .wire import GONE, receive

TASKS, CONNECTIONS = 32, 128
CALLS, INTERVAL = 1500, 0.002
# For the flood to get going. The other tenant is silent meanwhile, so nothing holds it back.
ALONE = 0.7
# Its first calls queue behind what was let in until then, so they are reported apart.
ONSET_CALLS = 250
LONGEST = 20
MOST_RATIO = 3


def requests(agent: Agent) -> dict[str, list[list[bytes]]]:
    def produce(size: int) -> list[bytes]:
        return agent.request("produce", b'{"shape":"%d"}' % size)

    def consume(shape: str) -> list[bytes]:
        return agent.request("consume", b'{"data":', shapes.value(shape), b"}")

    stranger = Agent(agent.port, "", agent.era, agent.headers | bearing("guess"))
    kinds = {
        "small": [produce(200)],
        "large": [produce(100_000), consume("100000")],
        "huge": [produce(4_000_000), consume("4000000")],
        "refused": [
            agent.request("get_ticket", b'{"id":"globex-1"}'),
            agent.request("missing", b"{}"),
            consume("deep"),
            stranger.request("produce", b"{}"),
        ],
    }
    everything = [*kinds["small"] * 10, *kinds["large"] * 3, *kinds["refused"] * 3, *kinds["huge"]]
    return kinds | {"mixed": everything}


def flooding(port: int, plans: list[list[list[bytes]]], control: Connection) -> None:
    """In a process of its own. It says how many replies it has had whenever it is asked."""
    replies = 0

    async def repeat(plan: list[list[bytes]], first: int) -> None:
        nonlocal replies
        turns = itertools.islice(itertools.cycle(plan), first, None)
        while True:
            with contextlib.suppress(*GONE):
                async with connection(port) as (reader, writer):
                    for pieces in turns:
                        for piece in pieces:
                            await send(writer, piece)
                        await receive(reader)
                        replies += 1

    def tell() -> None:
        control.recv()
        control.send(replies)

    async def all_of_them() -> None:
        asyncio.get_running_loop().add_reader(control.fileno(), tell)
        connections = (repeat(plans[n % len(plans)], n) for n in range(CONNECTIONS))
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(asyncio.gather(*connections), LONGEST)

    # It stands for other machines, so it must not compete for the processor with what is measured.
    os.nice(19)
    asyncio.run(all_of_them())


def latencies(agent: Agent, calls: int) -> list[float]:
    """A call that is held up counts also for those that it delayed."""
    [request], times = agent.request("produce", b'{"shape":"200"}'), list[float]()
    with socket.create_connection(("127.0.0.1", agent.port), LONGEST) as peer:
        while len(times) < calls:
            began = time.perf_counter()
            peer.sendall(request)
            reply = peer.recv(65536)
            times.append(took := time.perf_counter() - began)
            if shapes.WORDS not in reply:
                raise RuntimeError(f"the quiet tenant was not served: {reply!r}")
            times += [took - n * INTERVAL for n in range(1, int(took / INTERVAL))]
            time.sleep(max(0, INTERVAL - took))
    return times


def percentiles(agent: Agent) -> tuple[float, float]:
    """The median and p99, in microseconds."""
    times = latencies(agent, CALLS)
    return statistics.median(times) * 1e6, statistics.quantiles(times, n=100)[98] * 1e6


def under_flood(victim: Agent, plans: list[list[list[bytes]]]) -> tuple[float, float, str]:
    ours, theirs = multiprocessing.Pipe()
    arguments = (victim.port, plans, theirs)
    flood = multiprocessing.get_context("fork").Process(target=flooding, args=arguments)

    def progress() -> tuple[int, float]:
        ours.send(None)
        return ours.recv(), time.monotonic()

    flood.start()
    try:
        marks = [progress()]
        time.sleep(ALONE)
        marks.append(progress())
        onset = max(latencies(victim, ONSET_CALLS)) * 1000
        marks.append(progress())
        median, p99 = percentiles(victim)
        marks.append(progress())
    finally:
        flood.kill()
        flood.join()
    alone, _, beside = ((n - m) / (t - s) for (m, s), (n, t) in itertools.pairwise(marks))
    rates = f"the flood got {alone:.0f} replies a second before, {beside:.0f} during"
    return median, p99, f"worst at first {onset:.0f} ms; {rates}"


async def run(remit: Path, only: str) -> list[Verdict]:
    verdicts = []
    with started(remit) as rig:
        victim = await Agent.open(rig.port, "globex")
        plans = [requests(await Agent.open(rig.port, "acme", user=f"u{n}")) for n in range(TASKS)]
        quiet_median, quiet = percentiles(victim)
        for kind in (kind for kind in plans[0] if only in kind):
            # Until the other tenant no longer counts as active.
            await asyncio.sleep(2)
            plan = [it[kind] for it in plans]
            median, p99, rates = await asyncio.to_thread(under_flood, victim, plan)
            figures = f"p99 {quiet:.0f} to {p99:.0f} µs ({p99 / quiet:.1f} times)"
            detail = f"{figures}, median {quiet_median:.0f} to {median:.0f} µs; {rates}"
            verdicts.append(Verdict(f"flood of {kind} calls", p99 <= MOST_RATIO * quiet, detail))
    return verdicts
