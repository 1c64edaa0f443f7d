"""The reference filesystem, memory and git servers, on a small project that can be reset."""

import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from .programs import GIT, MCP_PACKAGES, NODE, PYTHON, TESTS, Command
from .remit import Remit

# With the people and dates fixed, the same steps make the same commit ids.
GIT_ENV = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (
        ("NAME", "test"),
        ("EMAIL", "test@example.com"),
        ("DATE", "1700000000 +0000"),
    )
} | {"PATH": str(GIT.parent), "GIT_CONFIG_NOSYSTEM": "1"}


@dataclass(frozen=True)
class Project:
    """Everything that the three servers can change lies under `state`."""

    state: Path

    @property
    def root(self) -> Path:
        return self.state / "project"

    @property
    def memory(self) -> Path:
        return self.state / "memory.jsonl"

    def reset(self) -> None:
        shutil.rmtree(self.state)
        (self.root / "src").mkdir(parents=True)
        (self.root / "README.md").write_text("# Tides\n\nPredicts the tide.\n")
        (self.root / "src/tides.py").write_text("PERIOD_HOURS = 12.42\n")
        (self.root / "logo.png").write_bytes(bytes(range(256)))
        (self.state / "outside.txt").write_text("Beyond the filesystem server's root.\n")
        self.git("init", "--initial-branch=main")
        self.git("add", ".")
        self.git("commit", "--message=Start")

    def git(self, *arguments: str) -> str:
        return subprocess.check_output([GIT, "-C", self.root, *arguments], env=GIT_ENV, text=True)

    def snapshot(self) -> dict[str, object]:
        """Every file and folder, with the repository as git reports it: its index holds times."""
        paths = (path for path in self.state.rglob("*") if ".git" not in path.parts)
        files = {str(p.relative_to(self.state)): p.is_file() and p.read_bytes() for p in paths}
        return files | {
            "git refs": self.git("show-ref", "--head"),
            "git index": self.git("ls-files", "--stage"),
            "git status": self.git("status", "--porcelain", "--branch"),
        }

    def servers(self, home: Path) -> dict[str, Command]:
        """The commands that `configs/real_servers.toml` gives Remit."""
        env = {"HOME": str(home)}
        files, memory = (
            MCP_PACKAGES / f"server-{n}/dist/index.js" for n in ("filesystem", "memory")
        )
        return {
            "files": Command([NODE, files, self.root], env),
            "memory": Command([NODE, memory], env | {"MEMORY_FILE_PATH": str(self.memory)}),
            "git": Command([PYTHON, "-m", "mcp_server_git", "-r", self.root], env | GIT_ENV),
        }

    def behind_remit(self, folder: Path) -> Remit:
        paths = {
            "NODE": NODE,
            "PYTHON": PYTHON,
            "MCP_PACKAGES": MCP_PACKAGES,
            "PROJECT": self.root,
            "MEMORY_FILE": self.memory,
        }
        variables = GIT_ENV | {name: str(path) for name, path in paths.items()}
        return Remit(TESTS / "configs/real_servers.toml", variables, folder)
