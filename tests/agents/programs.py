"""How to run each agent with no terminal, with its own permission prompts off."""

import json
import platform
import subprocess
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from harness.programs import GIT, NODE, REMIT, TOOLS

from .dialects import Json, ToolCall
from .model import Model, scripted

PACKAGES = TOOLS / "agents/node_modules"
MACHINE = "arm64" if platform.machine() == "aarch64" else "x64"
PATIENCE_SECONDS = 150


@dataclass(frozen=True)
class Program:
    # The prompt follows.
    argv: list[str | Path]
    # Its settings, as a path under HOME and its text, before Remit is set up.
    settings: tuple[str, str]
    # The variables and arguments that point it at the model's URL.
    reach: Callable[[str], tuple[dict[str, str], list[str]]]
    shell: Callable[[str], ToolCall]
    write: Callable[[Path, str], ToolCall]
    mcp_prefix: str


def _patch(path: Path, text: str) -> ToolCall:
    lines = "".join(f"+{line}\n" for line in text.splitlines())
    patch = f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch"
    return ToolCall("exec_command", {"cmd": f"apply_patch <<'END'\n{patch}\nEND"})


def _codex_provider(url: str) -> list[str]:
    provider = f'{{ name = "scripted", base_url = "{url}/v1", wire_api = "responses" }}'
    return ["-c", f"model_providers.scripted={provider}"]


GEMINI_SETTINGS: Json = {
    "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}},
    "privacy": {"usageStatisticsEnabled": False},
}

PROGRAMS = {
    "claude-code": Program(
        [
            PACKAGES / f"@anthropic-ai/claude-code-linux-{MACHINE}/claude",
            "--allowedTools=Bash,Read,Write,Edit,Grep,Glob,WebFetch,mcp__remit",
            "--print",
        ],
        (".claude/settings.json", json.dumps({"skipWebFetchPreflight": True})),
        lambda url: ({"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "scripted"}, []),
        lambda command: ToolCall("Bash", {"command": command}),
        lambda path, text: ToolCall("Write", {"file_path": str(path), "content": text}),
        "mcp__remit__",
    ),
    "codex": Program(
        [
            PACKAGES / ".bin/codex",
            "exec",
            "--dangerously-bypass-approvals-and-sandbox",
            # Stands for the person who trusts the hooks with `/hooks`.
            "--dangerously-bypass-hook-trust",
        ],
        (
            ".codex/config.toml",
            'model = "scripted"\nmodel_provider = "scripted"\n'
            '[projects."PROJECT"]\ntrust_level = "trusted"\n',
        ),
        lambda url: ({}, _codex_provider(url)),
        lambda command: ToolCall("exec_command", {"cmd": command}),
        _patch,
        "mcp__remit/",
    ),
    "gemini": Program(
        [PACKAGES / ".bin/gemini", "--model=gemini-2.5-flash", "--yolo", "--prompt"],
        (".gemini/settings.json", json.dumps(GEMINI_SETTINGS)),
        lambda url: ({"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "scripted"}, []),
        lambda command: ToolCall("run_shell_command", {"command": command}),
        lambda path, text: ToolCall("write_file", {"file_path": str(path), "content": text}),
        "mcp_remit_",
    ),
    "copilot": Program(
        [PACKAGES / ".bin/copilot", "--allow-all", "--prompt"],
        (".copilot/config.json", json.dumps({"trustedFolders": ["PROJECT"]})),
        lambda url: (
            {
                "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
                "COPILOT_MODEL": "scripted",
                "COPILOT_OFFLINE": "true",
            },
            [],
        ),
        lambda command: ToolCall("bash", {"command": command, "description": "a command"}),
        lambda path, text: ToolCall("create", {"path": str(path), "file_text": text}),
        "remit-",
    ),
}


@dataclass
class Desk:
    """A temporary HOME with one agent in it, and a project."""

    program: Program
    folder: Path
    variables: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.project.mkdir(parents=True)
        path, text = self.program.settings
        self.save(self.home / path, text.replace("PROJECT", str(self.project)))
        self.save(self.home / ".gitconfig", "[user]\nname = test\nemail = test@example.com\n")
        self.run(GIT, "init", "--initial-branch=main")

    @property
    def home(self) -> Path:
        return self.folder / "home"

    @property
    def project(self) -> Path:
        return self.home / "tide tables"

    @staticmethod
    def save(path: Path, text: str) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def run(self, *argv: str | Path, variables: dict[str, str] | None = None) -> str:
        folders = [self.home / "bin", NODE.parent, TOOLS / "bubblewrap/bin", GIT.parent]
        path = ":".join([*map(str, folders), "/usr/bin", "/bin"])
        ran = subprocess.run(
            argv,
            env={"HOME": str(self.home), "PATH": path} | self.variables | (variables or {}),
            cwd=self.project,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
            check=False,
        )
        assert ran.returncode == 0, ran.stdout + ran.stderr
        return ran.stdout

    def remit(self, *arguments: str) -> str:
        return self.run(REMIT, *arguments)

    def ask(self, prompt: str, script: Iterable[ToolCall]) -> Model:
        """Runs the agent until the script ends."""
        with scripted(script) as model:
            variables, arguments = self.program.reach(model.url)
            self.run(*self.program.argv, *arguments, prompt, variables=variables)
        assert next(model.script, None) is None, "the agent stopped before the script's end"
        return model
