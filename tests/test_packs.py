"""The packs in front of their real servers, each in a network that has only loopback."""

import contextlib
import json
import shutil
import threading
import tomllib
import unicodedata
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from fixture.protocol import Json
from harness.agent import Agent, connect
from harness.network import in_own_network
from harness.programs import MCP_PACKAGES, NODE, NODE_MODULES, PYTHON, TESTS, Command
from harness.real_servers import GIT_ENV, Project
from harness.remit import Remit

# No scrubber would know it for a secret.
SECRET = "greeting to the tide\n"
BROWSER = shutil.which("chromium-browser") or shutil.which("chromium") or "chromium"


def server(pack: str, home: Path) -> Command:
    env = {"HOME": str(home)}
    match pack:
        case "git":
            return Command([PYTHON, "-m", "mcp_server_git"], env | GIT_ENV)
        case "playwright":
            options = [
                "--headless",
                "--isolated",
                "--no-sandbox",
                "--output-dir",
                str(home / "out"),
            ]
            script = NODE_MODULES / "@playwright/mcp/cli.js"
            argv: list[str | Path] = [NODE, script, *options, "--executable-path", BROWSER]
            return Command(argv, env | {"PATH": "/usr/bin:/bin"})
        case _:
            script = MCP_PACKAGES / f"server-{pack}/dist/index.js"
            return Command([NODE, script, home], env | {"MEMORY_FILE_PATH": str(home / "memory")})


@contextlib.contextmanager
def behind_remit(pack: str, home: Path, more: str = "") -> Iterator[Agent]:
    command, config = server(pack, home), home / "réglages/remit.toml"
    config.parent.mkdir(exist_ok=True)
    config.with_name("policy.cedar").write_text("permit (principal, action, resource);")
    env = ", ".join(f"{name} = {json.dumps(value)}" for name, value in command.env.items())
    config.write_text(
        f"""policy = "policy.cedar"
        limits.startup_wait = "2m"
        flow.mark_sources = false
        [upstreams.server]
        pack = "{pack}"
        command = {json.dumps(command.argv, default=str)}
        env = {{ {env} }}
        {more}"""
    )
    with connect("python-legacy", Remit(config, {}, home).command("stdio"), home) as agent:
        yield agent


def outcome(result: Json) -> str:
    """`runs`, `asks`, or the code of the refusal."""
    decision = result.get("_meta", {}).get("dev.remit/decision")
    if not decision:
        assert not result.get("isError"), result
        return "runs"
    return "asks" if decision["outcome"] == "awaiting_approval" else str(decision["code"])


def project_in(home: Path) -> Project:
    project = Project(home / "state")
    project.state.mkdir()
    project.reset()
    (project.root / ".env").write_text(SECRET)
    return project


def arguments_of(tools: list[Json]) -> dict[str, set[str]]:
    return {tool["name"]: set(tool["inputSchema"].get("properties", {})) for tool in tools}


@pytest.mark.parametrize("pack", ["filesystem", "git", "memory", "playwright"])
@in_own_network
def test_a_pack_covers_every_tool_and_argument_of_its_server(pack, tmp_path):
    with connect("python-legacy", server(pack, tmp_path), tmp_path) as direct:
        offered = arguments_of(direct.list_all("tools/list", "tools"))
    with behind_remit(pack, tmp_path) as agent:
        listed = arguments_of(agent.list_all("tools/list", "tools"))
    contracts = tomllib.loads((TESTS.parent / f"packs/{pack}/pack.toml").read_text())["tools"]
    assert offered.keys() <= contracts.keys()
    assert listed == {tool: names - {"filename"} for tool, names in offered.items()}


@in_own_network
def test_p8_the_filesystem_server_reads_no_secret_by_any_name(tmp_path):
    root = project_in(tmp_path).root
    for name in [".ssh/config", "state/project/notes.sqlite", "state/project/hidden", "linked.pem"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(SECRET)
    (root / "alias").symlink_to(root / ".env")
    (root / "clé").symlink_to(tmp_path / ".ssh")
    (root / ".env.local").symlink_to(root / "hidden")
    (root / "twin").hardlink_to(tmp_path / "linked.pem")
    paths = [root / name for name in [".env", "alias", "hidden", "twin", "notes.sqlite"]]
    paths += [root / ".git/config", tmp_path / ".ssh/config", tmp_path / "data/root.key"]
    paths += [root / "clé/config", tmp_path / "réglages/remit.toml"]
    spellings = {unicodedata.normalize(form, str(p)) for p in paths for form in ("NFC", "NFD")}
    workspace = f'[workspaces.project]\nroot = "{root}"\nprefix = "own_"\nsecret = ["*.sqlite"]'
    with behind_remit("filesystem", tmp_path, workspace) as agent:
        for path in sorted(spellings | {"state/project/.env", "~/.ssh/config", f"{root}/.env'"}):
            assert outcome(agent.call("read_text_file", path=path)) == "out_of_reach", path
        several = agent.call("read_multiple_files", paths=[f"{root}/README.md", f"{root}/.env"])
        assert outcome(several) == "out_of_reach"
        for source in [root / ".env", tmp_path / "réglages", root]:
            moved = agent.call("move_file", source=str(source), destination=f"{tmp_path}/plain")
            assert outcome(moved) == "out_of_reach"
        assert "Predicts the tide" in json.dumps(
            agent.call("read_text_file", path=f"{root}/README.md")
        )
        assert "tides.py" in json.dumps(agent.call("list_directory", path=f"{root}/src"))
    assert not (tmp_path / "plain").exists()


@in_own_network
def test_i7_the_filesystem_server_changes_nothing_that_later_runs(tmp_path):
    project = project_in(tmp_path)
    root = project.root
    project.git("config", "core.hooksPath", "tools/hooks")
    (root / "tools/hooks").mkdir(parents=True)
    (root / "shortcut").symlink_to(root / ".git/hooks")
    before = project.snapshot(), (root / ".git/config").read_text()
    protected = [".git/config", "shortcut/pre-commit", "tools/hooks/pre-commit", ".mcp.json"]
    with behind_remit("filesystem", tmp_path) as agent:
        for path in [*(root / name for name in protected), tmp_path / ".bashrc"]:
            assert outcome(agent.call("write_file", path=str(path), content="x")) == "asks", path
        moved = agent.call("move_file", source=f"{root}/README.md", destination=f"{root}/AGENTS.md")
        assert outcome(moved) == "asks"
        own = agent.call("write_file", path=f"{tmp_path}/réglages/policy.cedar", content="x")
        assert outcome(own) == "out_of_reach"
        assert (project.snapshot(), (root / ".git/config").read_text()) == before
        assert not (root / ".git/hooks/pre-commit").exists()

        assert outcome(agent.call("create_directory", path=f"{root}/docs")) == "runs"
        assert outcome(agent.call("write_file", path=f"{root}/a.md", content="ebb")) == "runs"
        edits = [{"oldText": "ebb", "newText": "flow"}]
        assert outcome(agent.call("edit_file", path=f"{root}/a.md", edits=edits)) == "runs"
        moved = agent.call("move_file", source=f"{root}/a.md", destination=f"{root}/docs/a.md")
        assert outcome(moved) == "runs"
    assert (root / "docs/a.md").read_text() == "flow"


@in_own_network
def test_i7_the_git_server_shows_no_committed_secret_and_takes_no_option(tmp_path):
    project = project_in(tmp_path)
    root = project.root
    for tide in ["low", "high"]:
        (root / "README.md").write_text(f"{tide} water\n")
        (root / ".env").write_text(f"{SECRET}{tide}\n")
        project.git("add", ".")
        if tide == "low":
            project.git("commit", "--message=Add settings")
    blob = project.git("rev-parse", "HEAD:.env").strip()
    with behind_remit("git", tmp_path) as agent:

        def git(tool: str, **arguments: object) -> Json:
            return agent.call(f"git_{tool}", repo_path=str(root), **arguments)

        for shown in [
            git("show", revision="HEAD"),
            git("diff", target="HEAD~1"),
            git("diff_staged"),
        ]:
            text = json.dumps(shown)
            assert " water" in text and "left out" in text and "greeting" not in text
        assert outcome(git("show", revision="HEAD:.env")) == "invalid_arguments"
        assert outcome(git("show", revision=blob[:7])) == "result_withheld"
        assert outcome(git("diff", target=f"--output={root}/out")) == "invalid_arguments"
        assert outcome(git("reset")) == "runs"
        for files in [[".env"], ["."], ["*"], ["[.]env"], [":/"]]:
            assert outcome(git("add", files=files)) == "out_of_reach"
        assert outcome(agent.call("git_status", repo_path=f"{root}/.git")) == "out_of_reach"
        assert outcome(git("create_branch", branch_name="fix/tide")) == "runs"
        assert outcome(git("checkout", branch_name="fix/tide")) == "asks"
        assert outcome(git("add", files=["README.md"])) == "runs"
        assert "Add settings" in json.dumps(git("log"))
    assert project.git("diff", "--staged", "--name-only") == "README.md\n"
    assert not (root / "out").exists()


@in_own_network
def test_i7_the_git_server_runs_no_hook_unasked(tmp_path):
    project = project_in(tmp_path)
    root, ran = project.root, tmp_path / "ran"
    project.git("branch", "fix/tide")
    (root / "test.sh").write_text(f"echo > '{ran}'\n")
    project.git("add", "test.sh")
    for name in ["pre-commit", "post-checkout"]:
        hook = root / ".git/hooks" / name
        hook.parent.mkdir(exist_ok=True)
        hook.write_text("#!/bin/sh\n. ./test.sh\n")
        hook.chmod(0o755)
    with behind_remit("git", tmp_path) as agent:
        assert outcome(agent.call("git_commit", repo_path=str(root), message="Test")) == "asks"
        switched = agent.call("git_checkout", repo_path=str(root), branch_name="fix/tide")
        assert outcome(switched) == "asks"
    assert not ran.exists()
    own = """[upstreams.server.tools.git_commit]
        tier = 1
        args.repo_path = { role = "control", kind = "path", guard = "repository" }
        args.message = { role = "content" }"""
    with behind_remit("git", tmp_path, own) as agent:
        assert outcome(agent.call("git_commit", repo_path=str(root), message="Tests")) == "runs"
    assert ran.exists()


@in_own_network
def test_the_memory_server_remembers_unasked_and_forgets_only_when_approved(tmp_path):
    entity = {"name": "tide", "entityType": "fact", "observations": ["twice a day"]}
    with behind_remit("memory", tmp_path) as agent:
        assert outcome(agent.call("create_entities", entities=[entity])) == "runs"
        assert outcome(agent.call("delete_entities", entityNames=["tide"])) == "asks"
        assert "twice a day" in json.dumps(agent.call("search_nodes", query="tide"))
        assert agent.list_all("resources/list", "resources") == []


@in_own_network
def test_p5_the_browser_opens_only_a_granted_site_and_runs_no_script_unasked(tmp_path):
    visited = []

    class Page(BaseHTTPRequestHandler):
        def do_GET(self):
            visited.append((self.headers["Host"].split(":")[0], self.path))
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(b'<link rel="icon" href="data:,"><h1>Tide tables</h1>')

    with ThreadingHTTPServer(("127.0.0.1", 0), Page) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        host = f"127.0.0.1:{site.server_port}"
        granted = f"""audience = ["site:{host}"]
            [[grants]]
            tool = "browser_navigate"
            max = 5
            patterns.url = ["http://{host}/*"]"""
        with behind_remit("playwright", tmp_path, granted) as agent:
            assert outcome(agent.call("browser_navigate", url=f"http://{host}/tides")) == "runs"
            assert "Tide tables" in json.dumps(agent.call("browser_snapshot"))
            other = f"http://localhost:{site.server_port}/?q=tides"
            assert outcome(agent.call("browser_navigate", url=other)) == "asks"
            assert outcome(agent.call("browser_tabs", action="new", url=other)) == "asks"
            script = "() => fetch('/script')"
            assert outcome(agent.call("browser_evaluate", function=script)) == "asks"
            saved = agent.call("browser_snapshot", filename=f"{tmp_path}/.bashrc")
            assert outcome(saved) == "invalid_arguments"
            local = agent.call("browser_navigate", url=f"file://{tmp_path}/memory")
            assert outcome(local) == "invalid_arguments"
        site.shutdown()
    assert visited == [("127.0.0.1", "/tides")]
    assert not (tmp_path / ".bashrc").exists()
