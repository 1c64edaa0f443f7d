"""What an earlier release stored means the same today."""

import contextlib
import json
import sqlite3
import subprocess

import pytest
from harness.marks import decision_of, text_of
from harness.programs import PYTHON, REMIT, TESTS, Url
from harness.remit import APPROVER_KEY, HOST_KEY, Remit

ROOT_KEY = "a-root-key-that-is-for-this-test-alone"


def run_sql(data, script):
    with contextlib.closing(sqlite3.connect(data / "remit.db")) as store:
        store.executescript(script)


@pytest.mark.parametrize("store", ["0.1.0", "format-4"])
def test_p10_stored_tasks_grants_labels_and_approvals_carry_on(tmp_path, store):
    data, calls = tmp_path / "data", tmp_path / "calls"
    data.mkdir()
    run_sql(data, (TESTS / f"stores/{store}.sql").read_text())
    variables = {"PYTHON": str(PYTHON), "CALLS": str(calls), "ROOT_KEY": ROOT_KEY}

    with Remit(TESTS / "stores/remit.toml", variables, tmp_path).serve() as api:
        tasks = {}
        for task in api.request("GET", "/v1/tasks", APPROVER_KEY)[1]["tasks"]:
            renewed = api.request("POST", f"/v1/tasks/{task['id']}/tokens", HOST_KEY)[1]
            tasks[task["user"]] = Url("", renewed["token"])

        def send(user, body):
            mail = {"to": "bo@partner.example", "body": body}
            return api.call(tasks[user], "send", arguments=mail)

        def erase(name):
            return api.call(tasks["sender"], "erase", arguments={"id": name})

        [pending] = api.request("GET", "/v1/approvals", APPROVER_KEY)[1]["approvals"]
        path = f"/v1/approvals/{pending['id']}"
        yes = {"verdict": "approve", "digest": api.request("GET", path, APPROVER_KEY)[1]["digest"]}
        assert api.request("POST", path, APPROVER_KEY, yes)[1]["status"] == "done"
        assert "pending" in text_of(erase("pending"))
        assert "finished" in text_of(erase("finished"))
        assert decision_of(erase("denied"))["code"] == "declined"

        # One of the sender's two mails was sent then, and the reader has read restricted data.
        assert "two" in text_of(send("sender", "two"))
        assert decision_of(send("sender", "three"))["code"] == "approval_needed"
        assert decision_of(send("reader", "leak"))["code"] == "approval_needed"

    assert [json.loads(line) for line in calls.read_text().splitlines()] == [
        ["erase", {"id": "pending"}],
        ["send", {"to": "bo@partner.example", "body": "two"}],
    ]
    subprocess.run([REMIT, "audit", "verify", "--data-dir", data], env={}, check=True)


@pytest.fixture
def upgraded(tmp_path):
    """Ingrid and Oswald have each sent a letter, read a note, written a file and asked to erase."""
    for folder in ["data", "project"]:
        (tmp_path / folder).mkdir()
    (tmp_path / "project/o.txt").write_text("diary of oswald")
    run_sql(tmp_path / "data", (TESTS / "stores/format-2.sql").read_text())
    variables = {"PYTHON": str(PYTHON), "CALLS": str(tmp_path / "calls")}
    variables["WORKSPACE"] = str(tmp_path / "project")
    variables["ROOT_KEY"] = ROOT_KEY
    return Remit(TESTS / "stores/format-2.toml", variables, tmp_path)


def run(remit, line, code=0):
    command = remit.command(*line.split())
    ran = subprocess.run(
        command.argv, env=command.env, cwd=remit.folder, capture_output=True, text=True, check=False
    )
    assert ran.returncode == code, ran.stderr
    return ran.stderr if code else ran.stdout


def stored_bytes(remit):
    return b"".join(file.read_bytes() for file in (remit.folder / "data").iterdir())


def test_p9_a_store_of_format_2_opens_whole_and_loses_nothing_by_default(upgraded):
    assert run(upgraded, "audit verify") == "The record is whole. Records: 16. Chains: 2.\n"
    with upgraded.serve() as api:
        assert len(api.request("GET", "/v1/approvals", APPROVER_KEY)[1]["approvals"]) == 2
    found = run(upgraded, "audit export --user ingrid --resource note-of-ingrid").splitlines()
    assert [json.loads(line)["action"] for line in found] == ["read"]
    assert run(upgraded, "audit verify") == "The record is whole. Records: 16. Chains: 2.\n"
    for text in [b"letter of ingrid", b"diary of ingrid", b"Write to friend-of-ingrid"]:
        assert text in stored_bytes(upgraded)


def test_p9_a_user_is_forgotten_from_a_store_of_format_2(upgraded):
    key = run(upgraded, "audit checkpoint --public-key").strip()
    run(upgraded, "audit checkpoint --out before")
    report = json.loads(run(upgraded, "forget --user ingrid --yes --json"))
    assert [(copy["kind"], copy["tool"]) for copy in report["copies"]] == [
        ("message", "send"),
        ("file", "write_file"),
    ]
    assert b"ingrid" not in stored_bytes(upgraded)
    assert "records erased: 8" in run(upgraded, f"audit verify --key {key} --checkpoint before")

    with upgraded.serve() as api:
        [pending] = api.request("GET", "/v1/approvals", APPROVER_KEY)[1]["approvals"]
        token = api.request("POST", f"/v1/tasks/{pending['task']}/tokens", HOST_KEY)[1]["token"]
        letter = {"to": "friend-of-oswald@partner.example", "body": "letter of oswald"}
        repeat = {"tool": "send", "arguments": letter, "operation_id": "first"}
        assert "letter of oswald" in str(api.request("POST", "/v1/calls", token, repeat)[1])
    assert not (upgraded.folder / "calls").exists()

    # With no salt, only the record of the erasure covers what is left.
    edit = "UPDATE audit_records SET record = replace(record, 'awaiting_approval', 'allowed')"
    run_sql(upgraded.folder / "data", f"{edit} WHERE chain = 1")
    assert "chain 1, position 8: the record was blanked" in run(upgraded, "audit verify", 1)
