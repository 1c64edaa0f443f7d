"""The processes and connections that the gateway holds, and what is left when it ends."""

import contextlib
import json
import signal
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from harness.agent import connect
from harness.fixture_server import fixture_server
from harness.marks import decision_of, text_of
from harness.processes import adopting_orphans, children, descendants, exists, is_running
from harness.programs import PATIENCE_SECONDS, eventually, running
from harness.remit import tool_call


@pytest.fixture(autouse=True)
def orphans():
    with adopting_orphans():
        yield


@pytest.fixture
def child(tmp_path):
    with fixture_server("legacy", "stdio", tmp_path) as fixture:
        yield fixture


def described(api, task):
    return json.loads(text_of(api.call(task, "describe_process")))


def wait_until_none_runs(pids):
    eventually(f"the end of {pids}", lambda: not any(map(is_running, pids)))


def test_f10_ten_agents_start_and_stop_and_leave_no_process(child, tmp_path):
    # They share one data folder, as one person's agents do, and race to create it.
    remit = child.behind_remit()
    with contextlib.ExitStack() as stack, ThreadPoolExecutor(10) as pool:

        def start(number):
            command = remit.command("stdio", "--client", f"agent-{number}")
            agent = stack.enter_context(connect("typescript-legacy", command, tmp_path))
            return agent, int(text_of(agent.call("start_stubborn_helper")))

        agents, helpers = zip(*pool.map(start, range(10)), strict=True)
        started = {pid for agent in agents for pid in descendants(agent.pid)}
        assert len(set(helpers) & started) == 10

        *leaving, last = agents
        for agent in leaving:
            agent.close()
        assert text_of(last.call("answer_ok")) == "OK"
        last.close()
        wait_until_none_runs(started)

    # Only a helper's own parent could have reaped it.
    assert set(filter(exists, started)) <= set(helpers)


@pytest.mark.parametrize("ending", ["end-of-input", "SIGTERM", "SIGINT", "SIGKILL"])
def test_f10_however_remit_stdio_ends_it_leaves_no_process(child, ending):
    with running(child.behind_remit().command("stdio")) as remit:
        print(json.dumps(tool_call("start_stubborn_helper")), file=remit.stdin, flush=True)
        helper = int(text_of(json.loads(remit.stdout.readline())["result"]))
        started = descendants(remit.pid)
        assert helper in started

        if ending == "end-of-input":
            remit.stdin.close()
        else:
            remit.send_signal(signal.Signals[ending])
        assert remit.wait(PATIENCE_SECONDS) == (-signal.SIGKILL if ending == "SIGKILL" else 0)
        wait_until_none_runs(started)
        if ending != "SIGKILL":
            assert set(filter(exists, started)) <= {helper}


def test_f10_killing_remit_serve_mid_call_leaves_no_process_and_it_starts_again(child, tmp_path):
    remit = child.behind_remit()
    with remit.serve() as api, connect("typescript-modern", api.open_task(), tmp_path) as agent:
        helper = int(text_of(agent.call("start_stubborn_helper")))
        agent.start("tools/call", name="run_until_cancelled", arguments={})
        agent.event("progress")
        started = descendants(api.process.pid)
        assert helper in started

        api.process.kill()
        wait_until_none_runs(started)

    with remit.serve() as api:
        assert text_of(api.call(api.open_task(), "answer_ok")) == "OK"


def test_f10_a_child_that_dies_is_reaped_with_its_helper_and_replaced(child):
    with child.behind_remit().serve() as api:
        task = api.open_task()
        helper = int(text_of(api.call(task, "start_stubborn_helper")))
        first, earlier = described(api, task)["pid"], children(api.process.pid)
        assert first in earlier

        assert decision_of(api.call(task, "crash"))["outcome"] == "unavailable"
        assert described(api, task)["pid"] in children(api.process.pid) - earlier
        assert not any(map(exists, earlier))
        wait_until_none_runs({helper})

    # The call may have had its effect before the crash, so the new child is not sent it.
    assert [call["name"] for call in child.received("tools/call")].count("crash") == 1


def test_f10_ten_tasks_share_one_child(child):
    with child.behind_remit().serve() as api:
        assert len({described(api, api.open_task())["pid"] for _ in range(10)}) == 1


@pytest.mark.parametrize("replies", [[], ["--sse", "plain"]], ids=["json", "events"])
@pytest.mark.parametrize("era", ["legacy", "modern"])
def test_f10_ten_tasks_reuse_the_upstream_connections(era, replies, tmp_path):
    with (
        fixture_server(era, "http", tmp_path, *replies) as fixture,
        fixture.behind_remit().serve() as api,
    ):
        for task in [api.open_task() for _ in range(10)] * 10:
            assert text_of(api.call(task, "answer_ok")) == "OK"

    assert len(fixture.received("tools/call")) == 100
    # One holds the stream of changes, and a call may start before the last one's is free again.
    assert 2 <= sum("connected" in entry for entry in fixture.log()) <= 10


def test_p8_a_child_gets_its_own_variables_and_none_of_the_gateways_secrets(child, tmp_path):
    remit = child.behind_remit('env.API_KEY = "${FOR_CHILD}"')
    variables = {"FOR_CHILD": "its own", "CLOUD_SECRET": "not its own", "LANG": "C.UTF-8"}
    with replace(remit, variables=variables).serve() as api:
        seen = described(api, api.open_task())["env"]
    assert seen == {"API_KEY": "its own", "HOME": str(tmp_path), "LANG": "C.UTF-8"}
