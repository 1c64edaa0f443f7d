"""Mixed honest and hostile traffic at a steady rate, and what is left at the end."""

import asyncio
import contextlib
import os
import random
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from harness import processes

from .agent import Agent
from .rig import PATIENCE, Rig, started, stop
from .stories import MAILING, STORIES, Scene, Story, UnservedError
from .verdicts import Ledger, Verdict, flat
from .wire import GONE, LEGACY, MODERN


async def cast(rig: Rig) -> list[Agent]:
    agents = [
        await Agent.open(rig.port, tenant, era, grants=MAILING)
        for tenant in ("acme", "globex", "initech")
        for era in (MODERN, LEGACY)
    ]
    for agent in agents:
        await agent.call("get_ticket", id=f"{agent.tenant}-1")
    return agents


def bury_orphans(rig: Rig) -> None:
    """As init would. A sandbox's inner process ends just after its parent."""
    own = {it.pid for it in (rig.gateway, rig.desk.process, rig.old.process)}
    for pid in processes.children(os.getpid()) - own:
        os.waitpid(pid, os.WNOHANG)


async def traffic(rig: Rig, ledger: Ledger, seconds: float) -> list[Verdict]:
    agents, dice, end = await cast(rig), random.Random(1), time.monotonic() + seconds
    told, finished, hung = Counter[str](), Counter[str](), Counter[str]()
    memory: list[float] = []
    descriptors: list[float] = []

    async def repeat(story: Story, period: float) -> None:
        """One telling at a time, so that a busy machine gets less load and not a backlog."""
        while (began := time.monotonic()) < end:
            told[story.__name__] += 1
            with contextlib.suppress(UnservedError, *GONE):
                async with asyncio.timeout(PATIENCE) as patience:
                    await story(Scene(rig, ledger, dice, dice.choice(agents)))
                finished[story.__name__] += 1
            hung[story.__name__] += patience.expired()
            due = began + period * dice.uniform(0.5, 1.5)
            await asyncio.sleep(min(due, end) - time.monotonic())

    async def sample() -> None:
        while time.monotonic() < end:
            memory.append(rig.mebibytes("RssAnon"))
            descriptors.append(rig.descriptors())
            if len(memory) % 60 == 0:
                bury_orphans(rig)
                now = f"{memory[-1]:.1f} MiB, {descriptors[-1]} descriptors"
                print(f"minute {len(memory) // 60}: {now}, {told.total()} stories", file=sys.stderr)
            await asyncio.sleep(1)

    await asyncio.gather(sample(), *(repeat(*story) for story in STORIES))
    # An upstream that is dying cuts some short. A gateway that only refused would cut them all.
    cut = {name: f"{finished[name]} of {n}" for name, n in told.items() if finished[name] < n}
    is_served = not hung.total() and all(finished[name] >= n // 2 for name, n in told.items())
    ended = f"{finished.total()} of {told.total()} stories ended, and {hung.total()} hung; {cut}"
    return [
        flat("flat memory", memory, "MiB", slack=4),
        flat("flat descriptors", descriptors, "open", slack=8),
        Verdict("served", is_served, ended),
    ]


def command_line(pid: int) -> str:
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/cmdline").read_text().replace("\0", " ") or "zombie"
    return "gone"


def lasting(look: Callable[[], list[str]]) -> list[str]:
    """What `look` still finds after every deadline of the gateway's has passed."""
    deadline = time.monotonic() + 30
    while (found := look()) and time.monotonic() < deadline:
        time.sleep(0.2)
    return found


def no_strays(rig: Rig, earlier: set[int]) -> Verdict:
    """At rest it has one stdio upstream and no command or zombie. It exits leaving nothing."""

    def at_rest() -> list[str]:
        found = list(map(command_line, processes.descendants(rig.gateway.pid)))
        upstreams = [it for it in found if "soak.upstream" in it]
        return upstreams[1:] + [it for it in found if "sleep 600" in it or it == "zombie"]

    def at_exit() -> list[str]:
        own = earlier | {rig.desk.process.pid, rig.old.process.pid}
        left = processes.descendants(os.getpid()) - own
        return [command_line(pid) for pid in left if processes.is_running(pid)]

    strays = lasting(at_rest)
    stop(rig.gateway)
    strays += lasting(at_exit)
    detail = f"{strays or 'none'}; the gateway's exit status was {rig.gateway.returncode}"
    return Verdict("no stray process", not strays and rig.gateway.returncode == 0, detail)


def record_verifies(rig: Rig) -> Verdict:
    argv = [str(rig.remit), "audit", "verify", "--data-dir", str(rig.folder / "data")]
    done = subprocess.run(argv, env=rig.env, capture_output=True, text=True, check=False)
    said = " ".join((done.stdout + done.stderr).split())
    return Verdict("the record verifies", done.returncode == 0, said[:300])


async def run(remit: Path, seconds: float) -> list[Verdict]:
    ledger, earlier = Ledger(), processes.descendants(os.getpid())
    with processes.adopting_orphans(), started(remit, wait="5s") as rig:
        verdicts = await traffic(rig, ledger, seconds)
        verdicts.append(no_strays(rig, earlier))
        return [*verdicts, ledger.judge(rig.journal.read_text().split()), record_verifies(rig)]
