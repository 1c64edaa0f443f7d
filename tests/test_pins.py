"""A lock file that arrives after the data folder has pinned an upstream on first sight."""

import json
import subprocess
from dataclasses import replace

from harness.fixture_server import fixture_server
from harness.marks import decision_of, text_of
from harness.programs import REMIT


def pins(remit, action):
    argv = [REMIT, "pins", action, "--data-dir", remit.folder / "data"]
    return subprocess.check_output(argv, env={"HOME": str(remit.folder)}, text=True)


def test_i8_a_new_lock_file_overrules_what_was_pinned_on_first_sight(tmp_path):
    with fixture_server("modern", "http", tmp_path) as fixture:
        remit = fixture.behind_remit()
        with replace(remit, folder=tmp_path / "elsewhere").serve() as api:
            # The fixture keeps this tool until it is restarted.
            short_lived = text_of(api.call(api.open_task(), "test_trigger_tool_change"))
        with remit.serve() as api:
            assert text_of(api.call(api.open_task(), "answer_ok")) == "OK"

    lock = json.loads(pins(remit, "export"))
    locked = lock["upstreams"]["fixture"]
    locked["tool:answer_ok"]["description"] = "As it was reviewed."
    del locked[f"tool:{short_lived}"]
    (tmp_path / "remit.lock").write_text(json.dumps(lock))

    with (
        fixture_server("modern", "http", tmp_path) as fixture,
        fixture.behind_remit().serve() as api,
    ):
        task = api.open_task()
        assert decision_of(api.call(task, "answer_ok"))["code"] == "definition_withheld"
        assert text_of(api.call(task, "test_simple_text"))

    assert "As it was reviewed." in pins(remit, "list")
    # Nobody has accepted anything, so an export must not change the lock file.
    assert json.loads(pins(remit, "export")) == lock
