"""Every SDK client, with each request sent to the next of two processes on one data folder."""

import pytest
from harness.agent import CLIENTS, connect
from harness.fixture_server import fixture_server
from harness.marks import text_of
from harness.relay import round_robin


@pytest.fixture
def fixture(tmp_path):
    with fixture_server("legacy", "http", tmp_path) as fixture:
        yield fixture


def calls(fixture):
    return [params["name"] for params in fixture.received("tools/call")]


@pytest.mark.parametrize("client", CLIENTS)
def test_p10_a_client_works_across_replicas_and_their_restart(client, fixture, tmp_path):
    remit = fixture.behind_remit()
    with remit.serve() as first, remit.serve() as second:
        ports = [first.port, second.port]
        with round_robin(first.open_task(), ports) as url, connect(client, url, tmp_path) as agent:
            assert client.endswith(agent.era)

            def work():
                for _ in ports:
                    assert text_of(agent.call("test_tool_with_progress")) == "Reported progress."
                    assert [agent.event("progress")["progress"] for _ in range(3)] == [0, 50, 100]
                for _ in ports:
                    assert "answer_ok" in [t["name"] for t in agent.list_all("tools/list", "tools")]

            work()
            with remit.serve() as third, remit.serve() as fourth:
                ports[:] = [third.port, fourth.port]
                first.process.kill()
                second.process.kill()
                work()
                agent.close()
    assert calls(fixture) == ["test_tool_with_progress"] * 4


@pytest.mark.parametrize("client", CLIENTS)
def test_p10_an_upstreams_question_fails_across_replicas_and_runs_once(client, fixture, tmp_path):
    remit = fixture.behind_remit('timeout = "10s"')
    asking = "test_input_required_result_elicitation"
    with remit.serve() as first, remit.serve() as second:
        ports = [first.port]
        with round_robin(first.open_task(), ports) as url, connect(client, url, tmp_path) as agent:
            call = agent.start("tools/call", name=asking, arguments={})
            agent.event("question")
            ports[:] = [second.port]
            agent.request("answer", action="accept", content={"name": "Zoë"})
            outcome = agent.finish(call)
            if agent.era == "modern":
                assert "another replica" in outcome["error"]["message"]
            else:
                assert outcome["result"]["_meta"]["dev.remit/decision"]["outcome"] == "unavailable"
            assert text_of(agent.call("answer_ok")) == "OK"
    assert calls(fixture) == [asking, "answer_ok"]
