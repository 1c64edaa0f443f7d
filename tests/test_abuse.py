"""The gateway under a 512 MiB cap, abused by the clients and upstreams of bench/soak."""

import asyncio
import contextlib
import itertools
import subprocess
from socket import SO_RCVBUF, SOL_SOCKET

import pytest
from harness.programs import REMIT
from soak import refusals, shapes, soak, verdicts
from soak.agent import Agent, connection
from soak.rig import capped, started
from soak.upstream import endlessly
from soak.wire import GONE, receive


@pytest.fixture(scope="module")
def rig():
    with started(REMIT, wait="150s") as rig:
        yield rig


async def until(is_so):
    while not await is_so():
        await asyncio.sleep(0.05)


async def is_served(agent, size=200):
    return (await agent.call("produce", shape=str(size))).outcome == "ran"


@pytest.mark.parametrize("case", refusals.CASES, ids=str)
def test_input_at_or_past_a_limit_gets_its_answer_and_the_next_call_works(rig, case):
    # Counting a million nodes is slow in a debug build, and a refusal frees them at once.
    at_once = 4 if case.shape == "nodes" else refusals.AT_ONCE
    verdict = asyncio.run(refusals.judge(rig, case, at_once))
    assert verdict.holds, verdict


def test_a_client_on_stdio_is_refused_by_name_and_then_served(rig):
    agent = Agent(0, "", "2025-11-25", {})

    def call(shape):
        return [*agent.body("consume", [b'{"data":', shapes.value(shape), b"}"]), b"\n"]

    start = b"".join(call("1"))[:60]
    endless = [*itertools.islice(endlessly("endless", start), 2000), b"\n"]
    sent = [(call(shape), refusals.PAST[shape]) for shape in ("large", "deep", "nodes")]
    sent += [(endless, refusals.SIZE), (call("200"), '"content":[]')]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(rig.command("stdio"), env=rig.env, preexec_fn=capped, **pipes) as remit:
        for pieces, expected in sent:
            remit.stdin.writelines(pieces)
            remit.stdin.flush()
            assert expected in remit.stdout.readline().decode()


@pytest.mark.parametrize("slowly", ["sending", "reading"])
def test_a_tenants_slow_client_holds_only_its_own_share(slowly):
    async def scene(port):
        slow, other = [await Agent.open(port, tenant) for tenant in ("acme", "globex")]

        def sending(size):
            return slow.request("consume", b'{"data":', shapes.value(size), b"}")

        async def has_room():
            return (await slow.send(sending("2000000"))).outcome == "ran"

        async with connection(port) as (reader, writer):
            if slowly == "sending":
                writer.write(sending("8000000")[0][:-2] + b"expect: 100-continue\r\n\r\n")
            else:
                writer.get_extra_info("socket").setsockopt(SOL_SOCKET, SO_RCVBUF, 65536)
                writer.writelines(slow.request("produce", b'{"shape":"8000000"}'))
            # From here on, the gateway holds the memory.
            await reader.readuntil(b"\r\n\r\n")
            writer.transport.pause_reading()
            assert "limit of 60000000 bytes in flight" in (await slow.send(sending("2000000"))).text
            assert await is_served(other, 1_000_000)
        await until(has_room)

    with started(REMIT, more="[limits]\nbytes_in_flight = 60_000_000") as rig:
        asyncio.run(scene(rig.port))


def test_connections_with_no_credential_make_way_for_a_caller(rig):
    async def scene():
        agent = await Agent.open(rig.port, "acme")
        [call] = agent.request("produce", b'{"shape":"200"}')
        async with contextlib.AsyncExitStack() as stack:
            known, asking = await stack.enter_async_context(connection(rig.port))
            asking.write(call)
            assert (await receive(known)).status == 200
            strangers = []
            for _ in range(2000):
                reader, writer = await stack.enter_async_context(connection(rig.port))
                writer.write(b"POST /mcp HTTP/1.1\r\nx: " + b"x" * 100_000)
                strangers.append(reader)
            with contextlib.suppress(*GONE):
                assert await strangers[0].read() == b""
            asking.write(call)
            assert (await receive(known)).status == 200
            assert await is_served(agent)
            assert rig.descriptors() < 1500

    asyncio.run(scene())


def test_one_tenant_cannot_have_all_of_an_upstreams_slots(rig):
    async def scene():
        agents = [await Agent.open(rig.port, "acme") for _ in range(5)]
        other = await Agent.open(rig.port, "globex")
        calls = [asyncio.create_task(it.call("wait", seconds="150")) for it in agents * 52]
        first_refusals = itertools.islice(asyncio.as_completed(calls), 260 - 242)
        for refusal in first_refusals:
            assert "of its 256 `slots` are in use" in (await refusal).text
        assert await is_served(other)
        for call in calls:
            call.cancel()
        await until(lambda: is_served(agents[0]))

    asyncio.run(scene())


def test_a_short_soak_decides_rightly_and_leaves_nothing_behind():
    judged = {verdict.name: verdict for verdict in asyncio.run(soak.run(REMIT, 5))}
    for name in ("no wrong decision", "no stray process", "the record verifies"):
        assert judged[name].holds, judged[name]


def test_a_story_that_hangs_once_fails_the_soak(rig, monkeypatch):
    pauses = iter([0, 0, 60])

    async def story(_):
        await asyncio.sleep(next(pauses, 0))

    monkeypatch.setattr(soak, "STORIES", [(story, 0.01)])
    monkeypatch.setattr(soak, "PATIENCE", 0.1)
    *_, served = asyncio.run(soak.traffic(rig, verdicts.Ledger(), 2))
    assert served.holds is False, served


def test_the_soaks_verdicts_can_fail():
    assert verdicts.flat("", [50.0] * 200, "", slack=4).holds
    assert verdicts.flat("", [50 + n / 10 for n in range(200)], "", slack=4).holds is False
    ledger = verdicts.Ledger()
    forbidden, answered = ledger.mark(0), ledger.mark(1)
    ledger.ran(answered)
    assert ledger.judge([answered]).holds
    for journal in ([], [answered, answered], [answered, forbidden]):
        assert not ledger.judge(journal).holds
