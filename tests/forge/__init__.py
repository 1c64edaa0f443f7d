"""A stand-in for GitHub's MCP server, over stdio, with repositories from a JSON file."""

import json
import shlex
import shutil
import sys
from pathlib import Path
from typing import Any

SAMPLE_STATE = Path(__file__).with_name("state.json")


def install(bin_dir: Path, state: Path, log: Path) -> Path:
    """Writes a `github-mcp-server` that needs no environment. A new `state` is the sample."""
    if not state.exists():
        shutil.copyfile(SAMPLE_STATE, state)
    command = [sys.executable, "-B", "-m", "forge", "--state", str(state), "--log", str(log)]
    tests = shlex.quote(str(Path(__file__).parent.parent))
    bin_dir.mkdir(parents=True, exist_ok=True)
    program = bin_dir / "github-mcp-server"
    program.write_text(f'#!/bin/sh\nPYTHONPATH={tests} exec {shlex.join(command)} "$@"\n')
    program.chmod(0o755)
    return program


def received(log: Path) -> list[dict[str, Any]]:
    """Each call that reached the server, as its `name` and `arguments`."""
    return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []
