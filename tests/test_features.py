"""Each MCP feature, from every SDK client through Remit to the fixture, in every pairing."""

import itertools
from dataclasses import dataclass

import pytest
from harness.agent import CLIENTS, Agent, connect
from harness.fixture_server import Fixture, fixture_server
from harness.marks import text_of, without_marks
from harness.programs import eventually
from harness.remit import DOORS

WATCHED = "test://watched-resource"
UNWATCHED = "test://static-text"
LISTS = {
    "tools/list": "tools",
    "prompts/list": "prompts",
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
}

PAIRINGS = list(itertools.product(CLIENTS, DOORS, ["legacy", "modern"], ["stdio", "http"]))


@dataclass
class Pairing:
    agent: Agent
    fixture: Fixture


@pytest.fixture(scope="module", params=PAIRINGS, ids="{0[0]}-{0[1]}-to-{0[2]}-{0[3]}".format)
def pairing(request, tmp_path_factory):
    client, door, era, transport = request.param
    folder = tmp_path_factory.mktemp("pairing")
    with (
        fixture_server(era, transport, folder, "--page-size", "2") as fixture,
        fixture.behind_remit(page_size=3).door(door) as remit,
        connect(client, remit, folder) as agent,
    ):
        assert client.endswith(agent.era)
        yield Pairing(agent, fixture)


@pytest.fixture
def agent(pairing):
    pairing.agent.forget_events()
    return pairing.agent


@pytest.fixture
def fixture(pairing):
    return pairing.fixture


@pytest.fixture
def watching(agent):
    agent.request("watch", uri=WATCHED)
    yield
    agent.request("unwatch", uri=WATCHED)


@pytest.fixture(scope="module")
def whole_lists(tmp_path_factory):
    folder = tmp_path_factory.mktemp("direct")
    with (
        fixture_server("legacy", "stdio", folder) as fixture,
        connect("typescript-legacy", fixture.endpoint, folder) as agent,
    ):
        return {method: agent.request(method)[key] for method, key in LISTS.items()}


def by_name(entries):
    # Other tests make the fixture add copies.
    originals = [entry for entry in entries if "-copy-" not in entry.get("uri", "")]
    return sorted(map(without_marks, originals), key=lambda entry: entry["name"])


def test_lists_are_whole_though_both_sides_turn_pages(agent, fixture, whole_lists):
    for method, key in LISTS.items():
        assert by_name(agent.list_all(method, key)) == by_name(whole_lists[method])
    assert any("cursor" in params for params in fixture.received("tools/list"))


def test_prompts_resources_and_completions(agent):
    name = "test_prompt_with_arguments"
    prompt = agent.request("prompts/get", name=name, arguments={"arg1": "é", "arg2": "b"})
    assert text_of(prompt) == "Prompt with arguments: arg1='é', arg2='b'"

    resource = agent.request("resources/read", uri="test://template/7/data")
    assert "Data for ID: 7" in text_of(resource)

    for ref, argument in (
        ({"type": "ref/prompt", "name": name}, "arg1"),
        ({"type": "ref/resource", "uri": "test://template/{id}/data"}, "id"),
    ):
        typed = {"name": argument, "value": "par"}
        offered = agent.request("completion/complete", ref=ref, argument=typed)
        assert offered["completion"]["values"] == ["paris", "park", "party"]


def test_an_argument_that_travels_as_a_header_arrives(agent):
    agent.list_all("tools/list", "tools")  # The SDK learns from the schema to send the header.
    assert text_of(agent.call("echo_region", region="Île-de-France")) == "Île-de-France"


def test_progress_arrives_in_order(agent):
    assert text_of(agent.call("test_tool_with_progress")) == "Reported progress."
    reports = [agent.event("progress") for _ in range(3)]
    assert [(r["progress"], r["total"]) for r in reports] == [(0, 100), (50, 100), (100, 100)]


def test_f4_progress_arrives_mid_call_and_cancelling_stops_the_upstream(agent, fixture):
    def stopped():
        requests = [entry["cancelled"] for entry in fixture.log() if "cancelled" in entry]
        return [r["params"]["name"] for r in requests if r["method"] == "tools/call"]

    call = agent.start("tools/call", name="run_until_cancelled", arguments={})
    assert agent.event("progress")["progress"] == 1
    assert stopped() == []

    agent.request("cancel", id=call)
    assert eventually("the fixture to stop the call", stopped) == ["run_until_cancelled"]
    assert text_of(agent.call("answer_ok")) == "OK"


def test_f4_a_question_arrives_mid_call_and_its_answer_reaches_the_upstream(agent):
    call = agent.start("tools/call", name="test_input_required_result_elicitation", arguments={})
    assert agent.event("question")["message"] == "What is your name?"
    assert text_of(agent.call("answer_ok")) == "OK"

    agent.request("answer", action="accept", content={"name": "Zoë"})
    assert text_of(agent.finish(call)["result"]) == "Hello, Zoë!"


@pytest.mark.usefixtures("watching")
def test_only_a_subscribed_resource_reports_updates(agent):
    agent.call("touch_resource", uri=UNWATCHED)
    agent.call("touch_resource", uri=WATCHED)
    assert agent.event("notifications/resources/updated")["uri"] == WATCHED


@pytest.mark.usefixtures("watching")
def test_a_new_resource_is_announced_and_listed(agent):
    added = text_of(agent.call("trigger_resource_change"))
    agent.event("notifications/resources/list_changed")
    assert added in [entry["uri"] for entry in agent.list_all("resources/list", "resources")]


@pytest.mark.usefixtures("watching")
@pytest.mark.parametrize(("kind", "use"), [("tool", "tools/call"), ("prompt", "prompts/get")])
def test_a_new_definition_is_announced_but_withheld(agent, fixture, kind, use):
    before = agent.list_all(f"{kind}s/list", f"{kind}s")
    added = text_of(agent.call(f"test_trigger_{kind}_change"))
    agent.event(f"notifications/{kind}s/list_changed")
    assert agent.list_all(f"{kind}s/list", f"{kind}s") == before

    outcome = agent.outcome(use, name=added, arguments={})
    assert "error" in outcome or outcome["result"]["isError"]
    assert added not in [params["name"] for params in fixture.received(use)]
