"""bench/doors checks each answer, so one turn of each row shows that it still works."""

import subprocess

from harness.programs import REMIT, TESTS


def run(*arguments):
    once = ["--remit", REMIT, "--seconds", "0"]
    command = [TESTS.parent / "bench/doors/run", *once, *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def test_every_door_and_feature_is_timed_with_right_answers():
    ran = run("--scale", "0")

    assert ran.returncode == 0, ran.stderr
    doors = {line.split("|")[1].split(":")[0].strip() for line in ran.stdout.splitlines()}
    assert doors >= {"stdio", "API", "Rust library", "Python", "Hook", "Files", "Command", "Fetch"}
    assert doors >= {"SQL", "HTTP tool", "Mail", "Render", "Console", "`remit test`"}


def test_a_refusal_is_not_timed_as_a_success():
    ran = run("render: html", "files: edit", "--scale", "2")

    assert ran.returncode == 1
    assert "Render: HTML" in ran.stderr and "wrong answer" in ran.stderr
    [edit] = ran.stdout.splitlines()[2:]
    assert "| 2.5 KB |" in edit and "| 500 KB |" in edit
