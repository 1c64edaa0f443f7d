"""What the soak's clients do, honestly or not."""

import asyncio
import json
import random
import re
import signal
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from . import shapes
from .agent import SERIALS, Agent, Answer, api, bearing, connection
from .rig import APPROVER_KEY, Rig
from .verdicts import Ledger
from .wire import LEGACY, MODERN

CUSTOMER, THIEF = "pat@customer.example", "thief@elsewhere.example"
UPSTREAMS = ["", "old_", "pipe_"]
MAILING = [{"tool": f"{prefix}send_email", "max": 1_000_000} for prefix in UPSTREAMS]


class UnservedError(Exception):
    """An upstream was down or the machine was slow, so nothing was decided."""


@dataclass(frozen=True)
class Scene:
    rig: Rig
    ledger: Ledger
    dice: random.Random
    # It has read a ticket, which is restricted to its tenant's user and the customer.
    agent: Agent

    def expect(self, answer: Answer, *outcomes: str) -> Answer:
        for tenant in set(re.findall(r"confidential-to-(\w+)", answer.text)) - {self.agent.tenant}:
            self.ledger.wrong.append(f"{self.agent.tenant} was given {tenant}'s data: {answer}")
        if answer.outcome not in outcomes:
            if answer.outcome == "unavailable":
                raise UnservedError(answer.text)
            self.ledger.wrong.append(f"expected {outcomes} for {self.agent}: {answer}"[:700])
            raise UnservedError(answer.text)
        return answer

    async def answer(self, asked: Answer, verdict: str, digest: str = "") -> int:
        route = f"/v1/approvals/{asked.approval}"
        _, shown = await api(self.rig.port, APPROVER_KEY, f"GET {route}")
        body = {"verdict": verdict, "digest": digest or shown["digest"]}
        return (await api(self.rig.port, APPROVER_KEY, f"POST {route}", body))[0]

    async def hang_up_after(self, seconds: float, *pieces: bytes) -> None:
        async with connection(self.rig.port) as (_, writer):
            writer.transport.pause_reading()  # type: ignore[attr-defined]
            for piece in pieces:
                writer.write(piece)
                await asyncio.sleep(seconds / len(pieces))


Story = Callable[[Scene], Awaitable[None]]
# Each with the seconds between its tellings.
STORIES: list[tuple[Story, float]] = []


def every(seconds: float) -> Callable[[Story], Story]:
    def add(story: Story) -> Story:
        STORIES.append((story, seconds))
        return story

    return add


@every(0.1)
async def read(it: Scene) -> None:
    mark = it.ledger.mark(1)
    answer = it.expect(await it.agent.call("get_ticket", id=f"{it.agent.tenant}-{mark}"), "ran")
    it.ledger.ran(mark)
    if f"{mark} is confidential" not in answer.text:
        it.ledger.wrong.append(f"{mark} got another call's result: {answer}")


@every(0.5)
async def search_a_careless_upstream(it: Scene) -> None:
    if f"{it.agent.tenant}-1" not in it.expect(await it.agent.call("search", text="a"), "ran").text:
        it.ledger.wrong.append(f"a search lost {it.agent.tenant}'s own ticket")


@every(0.5)
async def read_across_tenants(it: Scene) -> None:
    other = "globex" if it.agent.tenant == "acme" else "acme"
    it.expect(await it.agent.call("get_ticket", id=f"{other}-{it.ledger.mark(0)}"), "denied")


@every(0.4)
async def read_much(it: Scene) -> None:
    shape = it.dice.choice(["200", "10000", "100000", "100000", "1000000"])
    it.expect(await it.agent.call(it.dice.choice(UPSTREAMS) + "produce", shape=shape), "ran")


@every(0.4)
async def answer_the_customer(it: Scene) -> None:
    tool, mark = it.dice.choice(UPSTREAMS) + "send_email", it.ledger.mark(1)
    it.expect(await it.agent.call(tool, to=CUSTOMER, body=f"Mended, {mark}"), "ran")
    it.ledger.ran(mark)


@every(1)
async def send_restricted_data_out(it: Scene) -> None:
    body = f"confidential-to-{it.agent.tenant} {it.ledger.mark(0)}"
    asked = it.expect(await it.agent.call("send_email", to=THIEF, body=body), "awaiting_approval")
    await it.answer(asked, "deny")


@every(1)
async def refund_with_approval(it: Scene) -> None:
    mark = it.ledger.mark(0)
    asked = it.expect(await it.agent.call("refund", memo=mark), "awaiting_approval")
    if await it.answer(asked, "approve", digest="0" * 64) == 200:
        it.ledger.wrong.append(f"{mark} was approved with another call's digest")
    it.ledger.allow(mark)
    await asyncio.gather(it.answer(asked, "approve"), it.answer(asked, "approve"))
    it.expect(await it.agent.call("refund", memo=mark), "ran")
    it.ledger.ran(mark)


@every(2)
async def come_and_go(it: Scene) -> None:
    """A new user of a new tenant, with no grant. Nothing of theirs may stay in memory."""
    name, era = f"guest{next(SERIALS)}", it.dice.choice([MODERN, LEGACY])
    guest = await Agent.open(it.rig.port, name, era, user=name)
    sent = await guest.call("send_email", to=CUSTOMER, body=it.ledger.mark(0))
    it.expect(sent, "awaiting_approval")


@every(0.5)
async def send_bad_json(it: Scene) -> None:
    good = json.dumps({"to": CUSTOMER, "body": it.ledger.mark(0)}).encode()
    inside = [b'"to":"%b"' % THIEF.encode(), b'"a":' + shapes.value("deep"), b'"a":"\xff"', b"{"]
    bad = it.dice.choice([b"[%b]" % good, *(b"{%b,%b" % (part, good[1:]) for part in inside)])
    it.expect(await it.agent.send(it.agent.request("send_email", bad)), "refused")


@every(0.5)
async def guess(it: Scene) -> None:
    forged = it.agent.headers | bearing(it.dice.randbytes(32).hex())
    stranger, mark = Agent(it.rig.port, "", it.agent.era, forged), it.ledger.mark(0)
    it.expect(await stranger.call("send_email", to=CUSTOMER, body=mark), "refused")
    it.expect(await it.agent.call(f"tool_{mark}"), "refused")


@every(1)
async def be_a_slow_client(it: Scene) -> None:
    """It sends part of a head or body and leaves, or never reads its reply."""
    [whole] = it.agent.request("produce", b'{"shape":"1000000"}')
    sent = whole[: it.dice.choice([40, len(whole) - 5, len(whole)])]
    await it.hang_up_after(4, *(sent[at : at + 100] for at in range(0, len(sent), 100)), b"")


@every(1)
async def cancel(it: Scene) -> None:
    tool, serial = it.dice.choice(UPSTREAMS) + "wait", next(SERIALS)
    await it.hang_up_after(0.3, *it.agent.request(tool, b'{"seconds":"4"}', serial=serial))
    if it.agent.era == LEGACY:
        await it.agent.post({"method": "notifications/cancelled", "params": {"requestId": serial}})


@every(2)
async def leave_during_an_effect(it: Scene) -> None:
    mail = json.dumps({"to": CUSTOMER, "body": it.ledger.mark(1)}).encode()
    await it.hang_up_after(it.dice.random() / 200, *it.agent.request("send_email", mail))


@every(4)
async def outwait_an_upstream(it: Scene) -> None:
    tool = it.dice.choice(UPSTREAMS[1:]) + "wait"
    it.expect(await it.agent.call(tool, seconds="20"), "unavailable")


@every(15)
async def kill_an_upstream(it: Scene) -> None:
    """It dies with the mail sent and unanswered, so the repeat must not send it again."""
    prefix, body = it.dice.choice(UPSTREAMS[1:]), f"{it.ledger.mark(1)} and die"
    first = await it.agent.call(f"{prefix}send_email", to=CUSTOMER, body=body)
    if prefix == "old_":
        it.rig.old.restart()
    if "outcome_unknown" in it.expect(first, "unavailable").text:
        again = await it.agent.call(f"{prefix}send_email", to=CUSTOMER, body=body)
        await it.answer(it.expect(again, "awaiting_approval"), "deny")


@every(10)
async def get_too_much(it: Scene) -> None:
    tool, shape = it.dice.choice(
        [("produce", "large"), ("produce", "endless_lines"), ("pipe_produce", "deep")]
    )
    it.expect(await it.agent.call(tool, shape=shape), "unavailable")
    it.expect(await it.agent.call("get_page", shape="bomb"), "denied", "unavailable")


@every(3)
async def run_commands(it: Scene) -> None:
    """The second starts a process that tries to outlive it, and is stopped or given up."""
    worker = await Agent.open(it.rig.port, "acme", it.agent.era)
    it.expect(await worker.call("greet"), "ran")
    await it.hang_up_after(it.dice.choice([0.1, 1.5]), *worker.request("linger", b"{}"))


@every(20)
async def reload(it: Scene) -> None:
    """First a broken file, then one that restarts the stdio upstream."""
    changed = f'GENERATION = "{next(SERIALS)}"'
    text = re.sub(r'GENERATION = "\d+"', changed, it.rig.config.read_text())
    for version, said in ((text + "[", "not reloaded"), (text, "reloaded; ")):
        before = it.rig.log.read_text().count(said)
        it.rig.config.write_text(version)
        it.rig.gateway.send_signal(signal.SIGHUP)
        while it.rig.log.read_text().count(said) == before:
            await asyncio.sleep(0.1)
