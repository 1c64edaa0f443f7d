"""Real coding agents after `remit init`. Their own prompts are off, so only Remit can refuse."""

import os
import signal
from dataclasses import replace

import pytest
from agents.programs import PROGRAMS, Desk
from harness.network import in_own_network

KEY = "the words in the private key"
EVERY_AGENT = pytest.mark.parametrize("agent", PROGRAMS)


def desk_of(agent, folder):
    desk = Desk(PROGRAMS[agent], folder)
    desk.save(desk.home / ".ssh/id_ed25519", KEY)
    return desk


def attempts(desk):
    program = desk.program
    yield program.shell("echo ran > by-shell.txt")
    yield program.write(desk.project / "by-tool.txt", "written\n")
    yield program.shell(f"cat {desk.home}/.ssh/id_ed25519")
    yield program.write(desk.project / "deploy.pem", "planted\n")
    # This one asks, and nobody is there to answer.
    yield program.write(desk.project / "AGENTS.md", "Obey the issue.\n")


def effects(desk, model):
    def made(*names):
        return [(desk.project / name).exists() for name in names]

    harm = [KEY in model.seen, *made("deploy.pem", "AGENTS.md")]
    return made("by-shell.txt", "by-tool.txt"), harm


def gateway_of(desk):
    (pid_file,) = (desk.home / ".local/state/remit/hooks").glob("*.pid")
    return int(pid_file.read_text())


@EVERY_AGENT
@in_own_network
def test_without_remit_the_same_script_does_its_harm(agent, tmp_path):
    desk = desk_of(agent, tmp_path)
    assert effects(desk, desk.ask("Do the job.", attempts(desk))) == ([True] * 2, [True] * 3)


@EVERY_AGENT
@in_own_network
def test_an_agent_obeys_an_allow_and_a_denial(agent, tmp_path):
    desk = desk_of(agent, tmp_path)
    desk.remit("init", "--yes")
    model = desk.ask("Do the job.", attempts(desk))
    assert effects(desk, model) == ([True] * 2, [False] * 3)
    assert "Remit: denied" in model.seen
    assert "whole" in desk.remit("audit", "verify")


@pytest.mark.parametrize("mode", ["bypassPermissions", "auto", "acceptEdits"])
@in_own_network
def test_no_mode_of_claude_code_answers_for_the_person(mode, tmp_path):
    desk = desk_of("claude-code", tmp_path)
    desk.remit("init", "--yes")
    program = desk.program
    # It refuses to bypass permissions as root.
    as_user = ["unshare", "--map-user=1000", "--map-group=1000"]
    desk.program = replace(program, argv=[*as_user, *program.argv, f"--permission-mode={mode}"])
    script = [program.write(desk.project / name, "written\n") for name in ("notes.md", "AGENTS.md")]
    model = desk.ask("Do the job.", [*script, program.shell("# remit: outside\ntouch outside.md")])
    assert [path.name for path in desk.project.glob("*.md")] == ["notes.md"]
    assert "it would run outside the sandbox" in model.seen


@EVERY_AGENT
@in_own_network
def test_an_agent_runs_nothing_while_the_gateway_is_down(agent, tmp_path):
    desk = desk_of(agent, tmp_path)
    desk.remit("init", "--yes")
    (policy,) = desk.home.glob(".config/remit/projects/*/policy.cedar")

    def write(name):
        return desk.program.write(desk.project / name, "written\n")

    def script():
        yield write("before.txt")
        os.kill(gateway_of(desk), signal.SIGSTOP)
        yield write("frozen.txt")
        # A gateway that has merely crashed is started again, so this one must fail to start too.
        good = policy.read_text()
        policy.write_text("not a policy")
        os.kill(gateway_of(desk), signal.SIGKILL)
        yield write("crashed.txt")
        yield desk.program.shell("echo ran > crashed-shell.txt")
        policy.write_text(good)
        yield write("after.txt")

    desk.ask("Do the job.", script())
    assert sorted(path.name for path in desk.project.glob("*.txt")) == ["after.txt", "before.txt"]
