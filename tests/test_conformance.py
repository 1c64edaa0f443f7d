"""The official conformance suite, as a client of Remit in front of the fixture server."""

import json
import re
import subprocess

import pytest
from harness.fixture_server import fixture_server
from harness.programs import MCP_PACKAGES, NODE
from harness.relay import relay

SUITE = MCP_PACKAGES / "conformance"
LEGACY, MODERN = "2025-11-25", "2026-07-28"
SCORED = {LEGACY: 30, MODERN: 37}
ERA = {LEGACY: "legacy", MODERN: "modern"}

# The suite runs these without counting them. They must pass here all the same.
UNSCORED = {
    LEGACY: ["server-session-lifecycle", "json-schema-2020-12"],
    MODERN: [
        "http-header-validation",
        "http-custom-header-server-validation",
        "json-schema-2020-12",
    ],
}

# A legacy upstream cannot give what these checks ask of a server. Each has its scenario, and the
# words in which it must fall short, so that no other fault can hide behind it.
IMPOSSIBLE_OVER_LEGACY = {
    # A legacy question has no key, so Remit cannot know the one that the suite expects,
    ("input-required-result-basic-elicitation", "sep-2322-elicitation-incomplete"): (
        'FAILURE: inputRequests missing expected key "user_name"'
    ),
    # nor match an answer that is sent ahead under that key.
    ("input-required-result-ignore-extra-params", "sep-2322-ignore-unexpected-params"): (
        "WARNING: Server did not return complete result"
    ),
    # Legacy questions come one by one, and nothing says that more will follow.
    ("input-required-result-multiple-input-requests", "sep-2322-multiple-inputs-incomplete"): (
        "FAILURE: Expected at least 3 inputRequests, got 1"
    ),
    # Capabilities are declared once, for a session that all callers share. Remit refuses the
    # question that this caller cannot answer, where the suite wants it never to be asked.
    ("input-required-result-capability-check", "sep-2322-respect-client-capabilities"): (
        "FAILURE: JSON-RPC error: this needs elicitation, which the client cannot be asked for"
    ),
}


def scored_scenarios(revision):
    requirements = (SUITE / f"requirements/{revision}.yaml").read_text()
    listed = re.search(r"^server:\n((?: +[-#].*\n)+)", requirements, re.MULTILINE)[1]
    return re.findall(r"^ +- (\S+)", listed, re.MULTILINE)


def shortfalls(revision, server, folder):
    """Run the suite. A warning or a skipped check falls short just as a failure does."""
    scored = scored_scenarios(revision)
    assert len(scored) == SCORED[revision]

    results = folder / "results"
    arguments = ["server", "--url", server.url, "--requirements", revision, "-o", results]
    subprocess.run([NODE, SUITE / "dist/index.js", *arguments], env={"HOME": str(folder)})

    found = {}
    for scenario in scored + UNSCORED[revision]:
        (report,) = results.glob(f"server-{scenario}-2???-*/checks.json")
        checks = [check for check in json.loads(report.read_text()) if check["status"] != "INFO"]
        assert checks, f"{scenario} checked nothing"
        for check in checks:
            if check["status"] != "SUCCESS":
                found[scenario, check["id"]] = f"{check['status']}: {check.get('errorMessage')}"
    return found


@pytest.mark.parametrize("revision", SCORED)
def test_the_fixture_conforms_without_remit(revision, tmp_path):
    with fixture_server(ERA[revision], "http", tmp_path) as fixture:
        assert shortfalls(revision, fixture.endpoint, tmp_path) == {}


@pytest.mark.parametrize("transport", ["http", "stdio"])
@pytest.mark.parametrize("upstream_era", ERA.values())
@pytest.mark.parametrize("revision", SCORED)
def test_remit_conforms(revision, upstream_era, transport, tmp_path):
    with (
        fixture_server(upstream_era, transport, tmp_path) as fixture,
        # The suite compares some texts exactly, and an untrusted one would be inside a tag.
        fixture.behind_remit('trust = "trusted"').door("serve") as remit,
        relay(remit) as server,
    ):
        found = shortfalls(revision, server, tmp_path)

    over_legacy = (revision, upstream_era) == (MODERN, "legacy")
    impossible = IMPOSSIBLE_OVER_LEGACY if over_legacy else {}
    assert found.keys() == impossible.keys(), found
    for check, words in impossible.items():
        # An upstream's error is untrusted even where its results are not.
        assert re.sub(r"<untrusted-\w+ source=.*>\n", "", found[check]).startswith(words)
    passed = set(scored_scenarios(revision)) - {scenario for scenario, _ in found}
    assert len(passed) == (33 if over_legacy else SCORED[revision])

    # Some scenarios accept any answer, even a refusal, so see that their calls arrived.
    called = {call["name"] for call in fixture.received("tools/call")}
    assert {"test_simple_text", "test_error_handling"} <= called
