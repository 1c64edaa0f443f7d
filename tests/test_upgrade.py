"""What an earlier release stored means the same today."""

import contextlib
import json
import sqlite3
import subprocess

from harness.marks import decision_of, text_of
from harness.programs import PYTHON, REMIT, TESTS, Url
from harness.remit import APPROVER_KEY, HOST_KEY, Remit


def test_p10_tasks_grants_labels_and_approvals_of_0_1_0_carry_on(tmp_path):
    data, calls = tmp_path / "data", tmp_path / "calls"
    data.mkdir()
    with contextlib.closing(sqlite3.connect(data / "remit.db")) as store:
        store.executescript((TESTS / "stores/0.1.0.sql").read_text())
    variables = {"PYTHON": str(PYTHON), "CALLS": str(calls)}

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
