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

# By the suite's revision and the upstream's era: each check that cannot pass, and why.
IMPOSSIBLE = {}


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
        fixture.behind_remit().door("serve") as remit,
        relay(remit) as server,
    ):
        found = shortfalls(revision, server, tmp_path)

    impossible = IMPOSSIBLE.get((revision, upstream_era), {})
    assert {check: why for check, why in found.items() if check not in impossible} == {}
    assert found.keys() == impossible.keys(), "a check that is listed as impossible passed"

    # Some scenarios accept any answer, even a refusal, so see that their calls arrived.
    called = {call["name"] for call in fixture.received("tools/call")}
    assert {"test_simple_text", "test_error_handling"} <= called
