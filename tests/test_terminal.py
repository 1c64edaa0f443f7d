"""The commands that loosen a rule ask a person at a terminal, and do only what they answer."""

import contextlib
import os
import re
import resource
import socket
import subprocess
import urllib.request

import pytest
from harness.fixture_server import fixture_server
from harness.programs import PATIENCE_SECONDS, REMIT
from harness.remit import HOST_KEY


@pytest.fixture
def api(tmp_path):
    with (
        fixture_server("modern", "http", tmp_path) as fixture,
        fixture.behind_remit().serve() as api,
    ):
        yield api


def at_a_terminal(folder, typed, *arguments):
    keyboard, terminal = os.openpty()
    argv = [REMIT, *arguments, "--data-dir", folder / "data"]
    with (
        os.fdopen(keyboard, "w") as keys,
        os.fdopen(terminal) as stdin,
        subprocess.Popen(argv, stdin=stdin, stderr=subprocess.PIPE, env={}) as command,
    ):
        # What is typed before the question appears does not count.
        shown = b""
        while b"[y/N]" not in shown and (more := command.stderr.read1()):
            shown += more
        print(typed, file=keys, flush=True)
        return command.wait(PATIENCE_SECONDS)


def test_p1_a_running_gateways_task_is_reset_only_on_a_yes(api, tmp_path):
    _, opened = api.request(
        "POST", "/v1/tasks", HOST_KEY, {"user": "dana", "tenant": "acme", "view": "complete"}
    )
    path = f"/v1/tasks/{opened['id']}"
    api.request("POST", f"{path}/events", HOST_KEY, {"type": "read", "source": "inbox"})

    for typed, status, exposed in [("", 1, True), ("n", 1, True), ("y", 0, False)]:
        assert at_a_terminal(tmp_path, typed, "tasks", "reset", opened["id"]) == status
        assert api.request("GET", path, HOST_KEY)[1]["exposed"] == exposed


def test_p1_a_stores_labels_are_cleared_only_on_a_yes(api, tmp_path, capfd):
    task = api.open_task()
    api.call(task, "answer_ok")
    api.call(task, "trigger_resource_change")

    for typed, status, labelled in [("n", 1, True), ("y", 0, False)]:
        clear = ["labels", "clear", "fixture", "--tenant", "acme"]
        assert at_a_terminal(tmp_path, typed, *clear) == status
        capfd.readouterr()
        assert at_a_terminal(tmp_path, "", "labels", "--tenant", "acme") == 0
        assert ("fixture/answer_ok" in capfd.readouterr().out) == labelled


def test_the_console_outlasts_running_out_of_descriptors(api, tmp_path):
    screen, terminal = os.openpty()
    argv = [REMIT, "console", "--data-dir", tmp_path / "data"]
    streams = {"stdin": terminal, "stdout": terminal, "stderr": subprocess.PIPE}
    with (
        os.fdopen(screen) as shown,
        subprocess.Popen(argv, env={}, text=True, **streams) as console,
        contextlib.ExitStack() as at_the_end,
    ):
        os.close(terminal)
        at_the_end.callback(console.terminate)
        link = next(found for line in shown if (found := re.search(r"http://.*:(\d+)/\S+", line)))
        resource.prlimit(console.pid, resource.RLIMIT_NOFILE, (64, 64))
        with contextlib.ExitStack() as crowd:
            for _ in range(64):
                crowd.enter_context(socket.create_connection(("127.0.0.1", int(link[1]))))
            assert "cannot accept a connection" in console.stderr.readline()
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(link[0], timeout=PATIENCE_SECONDS) as page:
            assert page.status == 200
