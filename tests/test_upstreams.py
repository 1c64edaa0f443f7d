"""Upstreams that are unusual, slow, down or behind TLS."""

import contextlib
import json
import re
import socket

import pytest
from fixture.sse import STYLES
from harness.agent import connect
from harness.certificates import ELSEWHERE, LOOPBACK, Authority
from harness.fixture_server import fixture_server
from harness.marks import decision_of, text_of
from harness.processes import frozen
from harness.programs import Url, eventually, reserved_port

ERAS = ["legacy", "modern"]


@pytest.fixture
def agent_beside(tmp_path):
    """Connects an agent to Remit, in front of a healthy fixture and the upstream `other`."""
    with contextlib.ExitStack() as stack:

        def start(other, **limits):
            healthy = stack.enter_context(fixture_server("modern", "http", tmp_path / "healthy"))
            remit = stack.enter_context(healthy.behind_remit(beside=other, **limits).door("serve"))
            return stack.enter_context(connect("typescript-modern", remit, tmp_path))

        yield start


def tool_names(agent):
    return [tool["name"] for tool in agent.list_all("tools/list", "tools")]


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("era", ERAS)
def test_f3_an_odd_event_stream_is_parsed_and_filtered_all_the_same(era, style, tmp_path):
    with (
        fixture_server(era, "http", tmp_path, "--sse", style) as fixture,
        fixture.behind_remit().serve() as api,
    ):
        stream = api.call(api.open_task(), "list_tickets", _meta={"progressToken": "p"})

    for hidden in ("B1", "globex", "Merger", "staff only"):
        assert hidden not in stream
    events = re.fullmatch(r"event: message\ndata: (.*)\n\n" * 2, stream.replace(":\n\n", ""))
    progress, response = map(json.loads, events.groups())
    assert progress["params"] == {"progressToken": "p", "progress": 1}
    kept = {"tickets": [{"id": "A1", "subject": "Printer on fire"}]}
    assert response["result"]["structuredContent"] == kept
    assert json.loads(text_of(response["result"])) == kept


@pytest.mark.parametrize("era", ERAS)
def test_f4_only_an_upstream_that_is_allowed_to_may_ask(era, agent_beside, tmp_path):
    asks = "test_elicitation_sep1034_defaults"
    with fixture_server(era, "stdio", tmp_path / "other") as other:
        agent = agent_beside(other.endpoint)
        # Nobody answers, so this would never end if the question were relayed.
        refusal = agent.outcome("tools/call", name=f"other_{asks}", arguments={})
        assert "lacks a capability" in refusal["error"]["message"]

        call = agent.start("tools/call", name=asks, arguments={})
        agent.event("question")
        agent.request("answer", action="decline")
        assert "decline" in text_of(agent.finish(call)["result"])


@pytest.mark.parametrize("era", ERAS)
def test_f9_an_upstream_that_is_down_spoils_nothing_and_is_used_once_it_is_up(
    era, agent_beside, tmp_path
):
    with reserved_port() as port:
        agent = agent_beside(Url(f"http://127.0.0.1:{port}/mcp"))
        # First it has never been seen, and then it has gone away.
        for _ in range(2):
            assert decision_of(agent.call("other_answer_ok"))["outcome"] == "unavailable"
            assert "answer_ok" in tool_names(agent)
            assert text_of(agent.call("answer_ok")) == "OK"

            with fixture_server(era, "http", tmp_path / "other", port=port) as other:
                assert text_of(agent.call("other_answer_ok")) == "OK"
                assert "other_answer_ok" in tool_names(agent)
    assert len(other.received("tools/call")) == 2


@pytest.mark.parametrize("era", ERAS)
def test_f9_an_upstream_that_hangs_holds_up_nobody_else(era, agent_beside, tmp_path):
    with fixture_server(era, "http", tmp_path / "other") as other:
        with frozen(other.pid):
            agent = agent_beside(other.endpoint, startup_wait=1)
            assert text_of(agent.call("answer_ok")) == "OK"
            assert "other_answer_ok" not in tool_names(agent)
        assert text_of(agent.call("other_answer_ok")) == "OK"

        with frozen(other.pid):
            waiting = agent.start("tools/call", name="other_answer_ok", arguments={})
            assert text_of(agent.call("answer_ok")) == "OK"
            assert {"answer_ok", "other_answer_ok"} <= set(tool_names(agent))
        assert text_of(agent.finish(waiting)["result"]) == "OK"


def test_f9_a_call_that_times_out_before_the_handshake_is_known_not_to_have_run(tmp_path):
    with contextlib.ExitStack() as stack:
        port = stack.enter_context(reserved_port())
        with fixture_server("modern", "http", tmp_path, port=port) as fixture:
            api = stack.enter_context(fixture.behind_remit('timeout = "3s"').serve())
        task = api.open_task()
        down = decision_of(api.call(task, "answer_ok"))

        # It comes back far enough to take a connection, and no further.
        with socket.create_server(("127.0.0.1", port)) as listener, listener.accept()[0]:
            assert decision_of(api.call(task, "trigger_resource_change"))["code"] == down["code"]

        with fixture_server("modern", "http", tmp_path, port=port):
            eventually("a new handshake", lambda: not api.call(task, "answer_ok").get("isError"))
            assert "-copy-" in text_of(api.call(task, "trigger_resource_change"))


def test_f9_a_call_that_times_out_waiting_for_its_turn_is_known_not_to_have_run(tmp_path):
    with (
        fixture_server("legacy", "stdio", tmp_path) as fixture,
        fixture.behind_remit('timeout = "5s"').serve() as api,
        connect("typescript-modern", api.open_task(), tmp_path) as holder,
    ):
        task = api.open_task()
        assert text_of(api.call(task, "answer_ok")) == "OK"
        # The child never confirms the cancellation, so this turn outlasts the next call's time.
        holder.start("tools/call", name="run_until_cancelled", arguments={})
        holder.event("progress")
        assert decision_of(api.call(task, "trigger_resource_change"))["code"] == "upstream_down"

        assert "-copy-" in text_of(api.call(task, "trigger_resource_change"))
    called = [call["name"] for call in fixture.received("tools/call")]
    assert called.count("trigger_resource_change") == 1


@pytest.mark.parametrize("era", ERAS)
def test_f9_a_banner_on_stdout_is_skipped(era, agent_beside, tmp_path):
    banner = '\x1b[1mFixture 1.0\x1b[0m\n\n{"level": "info", "message": "ready"}\n[1, 2]\n{half'
    with fixture_server(era, "stdio", tmp_path / "other", "--banner", banner) as other:
        assert text_of(agent_beside(other.endpoint).call("other_answer_ok")) == "OK"


@pytest.mark.parametrize(
    ("ca", "name", "trusted"),
    [
        pytest.param("issuer.pem", LOOPBACK, True, id="its-authority"),
        pytest.param(None, LOOPBACK, False, id="no-authority"),
        pytest.param("stranger.pem", LOOPBACK, False, id="another-authority"),
        pytest.param("issuer.pem", ELSEWHERE, False, id="another-host"),
    ],
)
def test_an_https_upstream_is_sent_nothing_unless_its_certificate_holds(
    ca, name, trusted, tmp_path
):
    identity = tmp_path / "server.pem"
    Authority(tmp_path / "issuer.pem").issue(name, identity)
    Authority(tmp_path / "stranger.pem")
    with (
        fixture_server("modern", "http", tmp_path, "--tls", str(identity)) as fixture,
        fixture.behind_remit(f'ca = "{ca}"' if ca else "").serve() as api,
    ):
        result = api.call(api.open_task(), "answer_ok")

    if trusted:
        assert text_of(result) == "OK"
    else:
        assert decision_of(result)["outcome"] == "unavailable"
        assert fixture.log() == []
