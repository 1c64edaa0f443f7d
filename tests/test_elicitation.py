"""A person approves in each SDK client's own form: over stdio, and across two replicas."""

import contextlib
import itertools
from dataclasses import dataclass

import pytest
from harness.agent import CLIENTS, Agent, connect
from harness.fixture_server import Fixture, fixture_server
from harness.marks import text_of
from harness.relay import round_robin

HOST = 'key = { env = "REMIT_HOST_KEY" }'
ECHO = 'echo_region = { tier = 0, args.region = { role = "control" } }'
ASKING = "test_input_required_result_elicitation"
EDITS = {
    HOST: f"{HOST}\nperson = true\n[local]\nperson = true",
    ECHO: ECHO.replace("tier = 0", "tier = 3"),
    "answer_ok = { tier = 0 }": "answer_ok = { tier = 2 }",
    "test_simple_text = { tier = 0 }": "test_simple_text = { tier = 2 }",
    f"{ASKING} = {{ tier = 0 }}": f"{ASKING} = {{ tier = 3 }}",
}


@dataclass
class Desk:
    agent: Agent
    fixture: Fixture
    # The replicas behind the balancer. Empty over stdio.
    ports: list[int]

    def ask(self, tool, **arguments):
        """Start a call, and give it with the form that it brings up."""
        call = self.agent.start("tools/call", name=tool, arguments=arguments)
        return call, self.agent.event("question")

    def choose(self, call, choice):
        self.agent.request("answer", action="accept", content={"allow": choice})
        return self.agent.finish(call)["result"]

    def runs(self, tool, **arguments):
        calls = self.fixture.received("tools/call")
        return [(c["name"], c.get("arguments", {})) for c in calls].count((tool, arguments))

    @contextlib.contextmanager
    def on_one_replica(self):
        both = list(self.ports)
        del self.ports[1:]
        try:
            yield
        finally:
            self.ports[:] = both


@pytest.fixture(
    scope="module", params=itertools.product(CLIENTS, ["stdio", "replicas"]), ids="-".join
)
def desk(request, tmp_path_factory):
    client, door = request.param
    folder = tmp_path_factory.mktemp("desk")
    with contextlib.ExitStack() as stack:
        fixture = stack.enter_context(fixture_server("modern", "http", folder))
        remit = fixture.behind_remit()
        text = remit.config.read_text()
        for old, new in EDITS.items():
            assert old in text
            text = text.replace(old, new)
        remit.config.write_text(text)
        endpoint, ports = remit.command("stdio"), []
        if door == "replicas":
            replicas = [stack.enter_context(remit.serve()) for _ in range(2)]
            ports = [replica.port for replica in replicas]
            endpoint = stack.enter_context(round_robin(replicas[0].open_task(), ports))
        agent = stack.enter_context(connect(client, endpoint, folder))
        agent.list_all("tools/list", "tools")  # The SDK learns which arguments to send as headers.
        yield Desk(agent, fixture, ports)


def choices(form):
    return form["requestedSchema"]["properties"]["allow"]["enum"]


def decision(result):
    return result["_meta"]["dev.remit/decision"]


def test_allowing_for_the_task_ends_the_questions(desk):
    call, form = desk.ask("answer_ok")
    assert choices(form)[:2] == ["once", "task"]
    assert text_of(desk.choose(call, "task")) == "OK"
    assert desk.runs("answer_ok") == 1
    assert text_of(desk.agent.call("answer_ok")) == "OK"
    assert desk.runs("answer_ok") == 2


def test_a_local_user_may_allow_for_the_project(desk):
    call, form = desk.ask("test_simple_text")
    # A host's task has no project.
    wider = "task" if desk.ports else "project"
    assert choices(form)[-2] == wider
    assert ("Always allow in this project: Allow up to" in form["message"]) == (wider == "project")
    assert not desk.choose(call, wider).get("isError")
    assert not desk.agent.call("test_simple_text").get("isError")
    assert desk.runs("test_simple_text") == 2


def test_p6_a_yes_runs_the_call_that_was_shown_once(desk):
    call, form = desk.ask("echo_region", region="north\u202e")
    assert "echo_region" in form["message"]
    assert "north\\u" in form["message"]
    assert "\u202e" not in form["message"]
    assert choices(form) == ["once", "no"]
    assert desk.runs("echo_region", region="north\u202e") == 0
    assert "north" in text_of(desk.choose(call, "once"))
    assert desk.runs("echo_region", region="north\u202e") == 1

    call, _ = desk.ask("echo_region", region="north\u202e")
    assert decision(desk.choose(call, "no"))["outcome"] == "denied"
    assert desk.runs("echo_region", region="north\u202e") == 1


def test_declining_denies(desk):
    call, _ = desk.ask("echo_region", region="south")
    desk.agent.request("answer", action="decline")
    assert decision(desk.agent.finish(call)["result"])["outcome"] == "denied"
    assert desk.runs("echo_region", region="south") == 0


def test_dismissing_leaves_it_pending(desk):
    # On another replica a legacy client's dismissal shows only when the wait runs out.
    with desk.on_one_replica() if desk.agent.era == "legacy" else contextlib.nullcontext():
        call, _ = desk.ask("echo_region", region="east")
        desk.agent.request("answer", action="cancel")
        assert decision(desk.agent.finish(call)["result"])["outcome"] == "awaiting_approval"
    assert desk.runs("echo_region", region="east") == 0

    call, _ = desk.ask("echo_region", region="east")
    assert text_of(desk.choose(call, "once")) == "east"
    assert desk.runs("echo_region", region="east") == 1


def test_p1_an_upstreams_question_after_the_approval_is_labelled_as_its_own(desk):
    with desk.on_one_replica():
        call, _ = desk.ask(ASKING)
        desk.agent.request("answer", action="accept", content={"allow": "once"})
        label, message = desk.agent.event("question")["message"].split("\n\n")
        assert "not from Remit" in label
        assert message == "What is your name?"
        desk.agent.request("answer", action="accept", content={"name": "Zoë"})
        assert text_of(desk.agent.finish(call)["result"]) == "Hello, Zoë!"


def test_p1_an_upstreams_copy_of_the_form_approves_nothing(desk):
    with desk.on_one_replica():
        call, form = desk.ask("echo_region", region="west")
        desk.agent.request("answer", action="cancel")
        pending = decision(desk.agent.finish(call)["result"])["approval"]

        call, copy = desk.ask("test_elicitation", message=form["message"])
        assert copy["message"].startswith("A tool's server asks this.")
        filled_in = {"allow": "once", "username": "zoe", "email": "zoe@acme.example"}
        desk.agent.request("answer", action="accept", content=filled_in)
        assert "zoe@acme.example" in text_of(desk.agent.finish(call)["result"])

        call, _ = desk.ask("echo_region", region="west")
        desk.agent.request("answer", action="cancel")
        assert decision(desk.agent.finish(call)["result"])["approval"] == pending
    assert desk.runs("echo_region", region="west") == 0
