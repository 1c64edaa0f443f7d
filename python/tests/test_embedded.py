"""Starting and stopping the embedded gateway."""

import os
import signal
import socket
import sys
import tempfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import remit
from harness.processes import children, is_running
from harness.programs import Command, eventually, running

CONFIG = """\
policy = "policy.cedar"
hosts.app.key.env = "REMIT_HOST_KEY"
upstreams.app.host.definitions = "${REMIT_TOOLS}"
upstreams.app.tools.greet = { tier = 0, result.trust = "trusted" }
"""


def greet(name: str) -> str:
    return f"Hello, {name}."


def write(folder, config):
    folder.mkdir(exist_ok=True)
    (folder / "policy.cedar").write_text("permit (principal, action, resource);")
    (folder / "remit.toml").write_bytes(config.encode())
    return folder / "remit.toml"


@pytest.fixture
def leaves_nothing(tmp_path, monkeypatch):
    scratch, before = tmp_path / "scratch", children(os.getpid())
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    return lambda: children(os.getpid()) <= before and not any(scratch.iterdir())


@pytest.mark.parametrize("config", [CONFIG, "\ufeff" + CONFIG.replace("\n", "\r\n")])
def test_a_configuration_file_holds_the_contracts(start, tmp_path, config):
    gateway = start(write(tmp_path / "mes règles", config), tools=[remit.tool()(greet)])
    assert gateway.open_task("sam", "acme").call("greet", {"name": "Zoë"}).text == "Hello, Zoë."


def test_a_contract_that_would_not_bind_is_refused(start, tmp_path):
    strict = remit.tool(tier=3)(greet)
    with pytest.raises(remit.Error, match="contract beside greet"):
        start(write(tmp_path, CONFIG), tools=[strict])
    with pytest.raises(remit.Error, match="contract beside greet"):
        remit.connect("http://127.0.0.1:1", "key", tools=[strict])
    with pytest.raises(remit.Error, match=r"tools\.greet\.tier` is set already"):
        start(tools=[strict], settings={"upstreams": {"app": {"tools": {"greet": {"tier": 0}}}}})


def test_a_written_configuration_says_what_was_given_and_serves(start, tmp_path):
    odd = 'a "b".c\\ é😀\x7f\n'
    cases = [{"when": {"name": odd}, "tier": 0, "result": {"trust": "trusted"}}]
    tools = [remit.tool(cases=cases)(greet)]
    config = remit.write_config(tmp_path / "out", tools, settings={"flow": {"plan": False}})
    assert tomllib.loads(config.read_text())["upstreams"]["app"]["tools"]["greet"]["cases"] == cases

    task = start(config, tools=tools, exported=True).open_task("sam", "acme")
    assert task.call("greet", {"name": odd}).text == f"Hello, {odd}."
    assert task.call("greet", {"name": "Bo"}).waits_for


@pytest.mark.parametrize(
    ("contract", "options", "said"),
    [
        ({"teir": 0}, {}, r"(?s)unknown field `teir`.*tools\.greet\.teir.*fix: .*tier"),
        ({"tier": 2}, {}, r"(?s)`name`.*role"),
        ({"tier": 0}, {"policy": "permit"}, r"policy\.cedar:1"),
        ({}, {"settings": {"readers": {"sites": ["${UNSET_NAME}"]}}}, "`UNSET_NAME` is not set"),
    ],
)
def test_a_wrong_configuration_is_explained(start, leaves_nothing, contract, options, said):
    with pytest.raises(remit.StartError, match=said):
        start(tools=[remit.tool(**contract)(greet)], **options)
    assert leaves_nothing()


def test_a_missing_file_host_or_program_is_explained(start, tmp_path, leaves_nothing, monkeypatch):
    with pytest.raises(remit.StartError, match=r"absent\.toml"):
        start(tmp_path / "absent.toml")
    with pytest.raises(remit.StartError, match=r"\[hosts.app\]"):
        start(write(tmp_path, 'policy = "policy.cedar"'))
    monkeypatch.setenv("REMIT_BINARY", str(tmp_path / "absent"))
    with pytest.raises(remit.StartError, match="cannot run"):
        start()
    assert leaves_nothing()


def test_p8_keys_are_fresh_and_stay_out_of_this_process(start, monkeypatch):
    monkeypatch.setenv("REMIT_HOST_KEY", "inherited")
    first, second = start(), start()
    assert first.url.startswith("http://127.0.0.1:")
    assert os.environ["REMIT_HOST_KEY"] == "inherited" and "REMIT_APPROVER_KEY" not in os.environ

    key = first._host.key.expose()
    assert key not in Path(f"/proc/{first.pid}/cmdline").read_text()
    assert remit.connect(first.url, key).open_task("sam", "acme").id
    for url, wrong in [(second.url, key), (first.url, "inherited")]:
        with pytest.raises(remit.ApiError, match="401"):
            remit.connect(url, wrong).open_task("sam", "acme")
    with pytest.raises(remit.ApiError, match="401"):
        remit.Approver(first.url, key).pending()


def test_p10_a_task_and_its_approval_outlast_a_restart(start, leaves_nothing):
    tools = [remit.tool()(greet)]
    with start(tools=tools) as first:
        task = first.open_task("sam", "acme")
        approval = task.call("greet", {"name": "Bo"}).waits_for
    assert leaves_nothing()

    second = start(tools=tools)
    second.approver.approve(second.approver.show(approval))
    assert "Hello, Bo." in second.resume_task(task.id).call("greet", {"name": "Bo"}).text


def test_p2_whoever_takes_a_dead_gateways_port_is_not_asked(start):
    gateway = start(tools=[remit.tool(tier=0)(greet)])
    task = gateway.open_task("sam", "acme")
    os.kill(gateway.pid, signal.SIGKILL)
    eventually("its end to be noticed", gateway._process.ended.is_set)
    gateway.close()
    with socket.create_server(("127.0.0.1", int(gateway.url.rpartition(":")[2]))) as squatter:
        for ask in (lambda: task.call("greet", {"name": "Bo"}), gateway.approver.pending):
            with pytest.raises(remit.UnreachableError, match="has stopped"):
                ask()
        squatter.setblocking(False)
        with pytest.raises(BlockingIOError):
            squatter.accept()


def test_the_environments_log_settings_do_not_hide_the_port(start):
    gateway = start(env={"REMIT_LOG": "error", "REMIT_LOG_FORMAT": "json"})
    assert gateway.open_task("sam", "acme").show()["status"] == "open"


def test_the_gateway_outlives_the_thread_that_started_it(start):
    with ThreadPoolExecutor(1) as thread:
        gateway = thread.submit(start).result()
    assert gateway.open_task("sam", "acme").show()["status"] == "open"


PARENT = """
import os, sys, remit
gateway = remit.start()
gateway.open_task("sam", "acme")
if (leaver := os.fork()) == 0:
    gateway.open_task("sam", "acme")
    sys.exit()
assert os.waitpid(leaver, 0)[1] == 0
if os.fork() == 0:
    os.execlp("sleep", "sleep", "600") if sys.argv[1] == "exec" else __import__("time").sleep(600)
gateway.open_task("sam", "acme")
print(gateway.pid, flush=True)
sys.stdin.readline()
"""


@pytest.mark.parametrize(("end", "child"), [("exit", "fork"), ("kill", "fork"), ("kill", "exec")])
def test_the_gateway_ends_with_its_parent_and_not_with_a_fork(bare_env, tmp_path, end, child):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    command = Command([sys.executable, "-c", PARENT, child], bare_env | {"TMPDIR": str(scratch)})
    with running(command) as parent:
        pid = int(parent.stdout.readline())
        assert is_running(pid)
        if end == "kill":
            parent.send_signal(signal.SIGKILL)
        else:
            print(file=parent.stdin, flush=True)
        eventually("the gateway to end", lambda: not is_running(pid))
        eventually("its files to go", lambda: not any(scratch.iterdir()))
