"""The official SDK clients and the reference servers give the same answers through Remit."""

import contextlib
from dataclasses import dataclass

import pytest
from harness.agent import CLIENTS, connect
from harness.marks import decision_of, source_of, without_execution, without_marks
from harness.real_servers import Project
from harness.remit import APPROVER_KEY, DOORS

SERVERS = ["files", "memory", "git"]
WORKS, FAILS = False, True


def steps(root):
    """A working session: the server, the tool, its arguments, and whether it ends in an error."""
    readme, notes, moved = (f"{root}/{name}" for name in ("README.md", "notes.md", "docs/notes.md"))
    prose = 'Naïve café, 潮汐, 🌊, "quotes", back\\slash, tab\t and line\u2028separator\n'
    edit = [{"oldText": "the tide", "newText": "high and low tide"}]
    moon = {"name": "Moon", "entityType": "body", "observations": ["Pulls the sea"]}
    sea = {"name": "Sea", "entityType": "body", "observations": [prose]}
    pull = {"from": "Moon", "to": "Sea", "relationType": "pulls"}

    def files(tool, fails=WORKS, **arguments):
        return "files", tool, arguments, fails

    def memory(tool, fails=WORKS, **arguments):
        return "memory", tool, arguments, fails

    def git(tool, fails=WORKS, **arguments):
        return "git", tool, {"repo_path": str(root), **arguments}, fails

    return [
        files("list_allowed_directories"),
        files("read_text_file", path=readme),
        files("read_text_file", path=readme, head=1),
        files("read_media_file", path=f"{root}/logo.png"),
        files("read_multiple_files", paths=[readme, f"{root}/src/tides.py"]),
        files("write_file", path=notes, content=prose * 4000),
        files("read_text_file", path=notes),
        files("write_file", path=notes, content=prose),
        files("edit_file", path=readme, edits=edit, dryRun=True),
        files("edit_file", path=readme, edits=edit),
        files("create_directory", path=f"{root}/docs"),
        files("move_file", source=notes, destination=moved),
        files("list_directory", path=str(root)),
        files("list_directory_with_sizes", path=f"{root}/docs", sortBy="size"),
        files("directory_tree", path=str(root), excludePatterns=[".git"]),
        files("search_files", path=str(root), pattern="**/*.md"),
        files("read_text_file", FAILS, path=notes),
        files("get_file_info", FAILS, path=notes),
        files("read_text_file", FAILS, path=f"{root.parent}/outside.txt"),
        files("edit_file", FAILS, path=readme, edits=edit),
        memory("create_entities", entities=[moon, sea]),
        memory("create_relations", relations=[pull]),
        memory("add_observations", observations=[{"entityName": "Moon", "contents": ["Is far"]}]),
        memory(
            "add_observations", FAILS, observations=[{"entityName": "Sun", "contents": ["Hot"]}]
        ),
        memory("search_nodes", query="pulls"),
        memory("open_nodes", names=["Sea"]),
        memory("read_graph"),
        git("git_status"),
        git("git_diff_unstaged", context_lines=1),
        git("git_create_branch", branch_name="fix/wording"),
        git("git_checkout", branch_name="fix/wording"),
        git("git_add", files=["README.md"]),
        git("git_reset"),
        git("git_add", files=["README.md", "docs/notes.md"]),
        git("git_diff_staged"),
        git("git_commit", message="Say which tides\n\nAnd add notes."),
        git("git_log", max_count=5),
        git("git_diff", target="main"),
        git("git_show", revision="HEAD"),
        git("git_branch", branch_type="local"),
        git("git_checkout", FAILS, branch_name="no-such-branch"),
        git("git_show", FAILS, revision="no-such-revision"),
    ]


@dataclass
class Observed:
    tools: dict
    answers: list
    sources: list
    graph: dict
    disk: dict


def work(project, agents):
    """Run the session, with `agents` giving the connection that reaches each server."""
    listed = [tool for a in set(agents.values()) for tool in a.list_all("tools/list", "tools")]
    tools = {tool["name"]: without_marks(tool) for tool in listed}
    assert len(tools) == len(listed)

    answers, sources = [], []
    for server, tool, arguments, fails in steps(project.root):
        outcome = agents[server].outcome("tools/call", name=tool, arguments=arguments)
        failed = "error" in outcome or outcome["result"].get("isError", False)
        assert failed == fails, (tool, outcome)
        answers.append((tool, outcome.get("error") or without_marks(outcome["result"])))
        if "result" in outcome:
            sources.append((f"{server}/{tool}", source_of(outcome["result"])))

    graph = agents["memory"].request("resources/read", uri="memory://knowledge-graph")
    return Observed(tools, answers, sources, without_marks(graph), project.snapshot())


@pytest.fixture(scope="module", params=CLIENTS)
def client(request):
    return request.param


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    # Answers hold absolute paths, so every run uses the same folder.
    return Project(tmp_path_factory.mktemp("state"))


@pytest.fixture(scope="module")
def direct(client, project, tmp_path_factory):
    project.reset()
    home = tmp_path_factory.mktemp("home")
    with contextlib.ExitStack() as stack:
        agents = {
            name: stack.enter_context(connect(client, command, home))
            for name, command in project.servers(home).items()
        }
        return work(project, agents)


@pytest.mark.parametrize("door", DOORS)
def test_a_session_through_remit_equals_the_same_session_made_directly(
    client, door, direct, project, tmp_path
):
    project.reset()
    with (
        project.behind_remit(tmp_path).door(door) as remit,
        connect(client, remit, tmp_path) as agent,
    ):
        assert client.endswith(agent.era)
        through_remit = work(project, dict.fromkeys(SERVERS, agent))

    shown = without_execution if client == "typescript-modern" else dict
    assert through_remit.tools == {name: shown(tool) for name, tool in direct.tools.items()}
    for answer, expected in zip(through_remit.answers, direct.answers, strict=True):
        assert answer == expected
    # Every result is untrusted, so each must have reached the client marked with its source.
    for tool, source in through_remit.sources:
        assert (source["trust"], source["source"]) == ("untrusted", tool)
    assert through_remit.graph == direct.graph
    assert through_remit.disk == direct.disk
    assert b"high and low tide" in direct.disk["project/README.md"]


def test_p6_a_deletion_waits_for_approval_and_then_runs_once(client, project, tmp_path):
    project.reset()
    moon = {"name": "Moon", "entityType": "body", "observations": []}

    def delete():
        return agent.call("delete_entities", entityNames=["Moon"])

    def held(result):
        decision = decision_of(result)
        assert decision["outcome"] == "awaiting_approval"
        assert "Moon" in project.memory.read_text()
        return f"/v1/approvals/{decision['approval']}"

    with project.behind_remit(tmp_path).serve() as api:
        task = api.open_task()
        with connect(client, task, tmp_path) as agent:
            agent.call("create_entities", entities=[moon])
            approval = held(delete())

            status, shown = api.request("GET", approval, APPROVER_KEY)
            assert status == 200
            verdict = {"verdict": "approve", "digest": shown["digest"]}
            assert api.request("POST", approval, task.token, verdict)[0] in (401, 403)
            assert held(delete()) == approval

            assert api.request("POST", approval, APPROVER_KEY, verdict)[0] == 200
            assert not delete().get("isError")
            assert "Moon" not in project.memory.read_text()

            # A second run of the approved call would now show, by deleting the new entity.
            agent.call("create_entities", entities=[moon])
            api.request("POST", approval, APPROVER_KEY, verdict)
            assert held(delete()) != approval
