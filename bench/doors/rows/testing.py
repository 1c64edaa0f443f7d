"""`remit check` and `remit test`, from start to exit."""

import json
import re

from ..checks import expect
from ..site import Site
from ..timing import Clock, Job, Jobs, Row
from .common import printing

LOADING = "`remit schema cedar`, which reads only the contracts"
RESOURCE = """
[resources.kind{group}]
lookup = {{ upstream = "up{group}", tool = "lookup", args.id.from = "resource.id" }}
id = "/id"
tenant = "/tenant"
audience = ["/requester"]

[upstreams.up{group}]
url = "https://up{group}.example/mcp"
"""
READ = """
[upstreams.up{group}.tools.tool{tool}]
tier = 0
resource = "kind{group}:{{id}}"
result.resource = "kind{group}"
"""
SEND = """
[upstreams.up{group}.tools.tool{tool}]
tier = 2
args.to = {{ role = "destination", kind = "email" }}
args.body.role = "content"
"""
RULE = 'permit (principal, action == Action::"tool{tool}", resource) when {{ {condition} }};\n'
SCENARIO = """
[[scenario]]
name = "a record is read, and sending it to an outsider asks, {tool}"
records.kind{group}.A1 = {{ tenant = "acme", requester = "ann@example.com" }}
grants = [{{ tool = "tool{send}", max = 1 }}]
step = [
  {{ call = "tool{read}", args.id = "A1", expect = "runs", shows = "ann@example.com" }},
  {{ call = "tool{send}", args = {{ to = "eve@evil.example", body = "Hello." }}, expect = "asks" }},
]
"""


def _project(site: Site, tools: int) -> Job:
    """Each tool has a rule and a scenario, and each 20 share an upstream and a resource type."""
    config, scenarios = "", 'task = { user = "sam", tenant = "acme" }\n'
    policy = 'permit (principal, action == Remit::Action::"read", resource);\n'
    for tool in range(tools - tools % 2):
        names = {"tool": tool, "group": tool // 20, "read": tool & ~1, "send": tool | 1}
        config += RESOURCE.format(**names) if tool % 20 == 0 else ""
        config += (SEND if tool % 2 else READ).format(**names)
        policy += RULE.format(condition=f'principal.id != "barred{tool}"', **names)
        scenarios += SCENARIO.format(**names)
    site.configure(config, policy)
    site.put("scenarios/all.toml", scenarios)
    return printing(site, "tool0 tool1", str(site.remit), "schema", "cedar")


def check(site: Site, tools: int) -> Jobs:
    def job(clock: Clock) -> None:
        with clock:
            answer = json.loads(site.run(site.remit, "check", "--offline", "--json"))
        codes = json.dumps(answer["findings"])
        expect(answer["ok"] and answer["data"] and "not_" not in codes, answer)

    return job, _project(site, tools)


def _test(site: Site, tools: int, *options: str) -> Job:
    def job(clock: Clock) -> None:
        with clock:
            answer = site.run(site.remit, "test", *options)
        passed = re.search(r"(\d+) passed, 0 failed\.", answer)
        expect(passed and int(passed[1]) >= tools - 1, answer)

    return job


def test(site: Site, tools: int) -> Jobs:
    return _test(site, tools), _project(site, tools)


def hostile(site: Site, tools: int) -> Jobs:
    loading = _project(site, tools)
    (site.top / "scenarios/all.toml").unlink()
    return _test(site, tools, "--hostile"), loading


ROWS = [
    Row("`remit check --offline`", LOADING, check, 4, 400, "tools"),
    Row("`remit test`", LOADING, test, 4, 400, "scenarios"),
    Row("`remit test --hostile`", LOADING, hostile, 4, 400, "tools"),
]
